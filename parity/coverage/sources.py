"""The source files of one side: what its runs loaded, under names that are the same on both sides."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from parity.base.storage import MB
from parity.coverage.counts import FileCounts, Scenarios, Spectra, mapped_offsets, own_offsets
from parity.coverage.line_outline import outline_by_lines
from parity.coverage.outline import PYTHON, Outline, Statement, language_of, outline_of
from parity.coverage.source_maps import SourceMap, map_path, read_source_map
from parity.run.process.tracers.hits import Hits, Layout
from parity.run.process.tracers.layout import split_package_path

_MAX_FILE_BYTES = 128 * MB
_BOM = b"\xef\xbb\xbf"
# In code that people wrote, lines are on average a seventh of this.
_MINIFIED_LINE_BYTES = 300
_MINIFIED_PUNCTUATION = 20
_IMPORT_ENDINGS = ("", ".py", "/__init__.py", ".ts", ".js", "/index.ts", "/index.js")


@dataclass
class Source:
    """A file as its author wrote it."""

    path: str
    name: str
    text: bytes
    is_own: bool
    language: str | None
    # Each loaded file that holds its code, with the source map and the index in it that lead there.
    origins: list[tuple[FileCounts, SourceMap | None, int]] = field(default_factory=list)
    # For a dependency, of which only the changed lines matter: the other side's text.
    other_version: bytes = b""

    @property
    def is_minified(self) -> bool:
        lines = self.text.count(b"\n") + 1
        # A long prompt makes long lines too, but has few of these.
        punctuation = self.text.count(b";") + self.text.count(b"{")
        is_dense = (
            len(self.text) > _MINIFIED_LINE_BYTES * lines and punctuation > _MINIFIED_PUNCTUATION * lines
        )
        return is_dense and self.language != PYTHON

    @cached_property
    def outline(self) -> Outline:
        text = self.text.removeprefix(_BOM)
        if self.language:
            return outline_of(text, self.language, self.other_version)
        return outline_by_lines(text, {line for counts, _, _ in self.origins for line in counts.lines})

    @cached_property
    def spectra(self) -> Spectra:
        """Where each statement ran. It leaves out those of which no tracer could tell."""
        outline = self.outline
        spectra = Spectra()
        if not self.origins:
            spectra.ran.update(dict.fromkeys(outline.statements, 0))
        for counts, source_map, index in self.origins:
            if counts.is_from_lcov:
                counts.count_lcov(outline, spectra)
            elif self.language == PYTHON:
                counts.count_python(outline, spectra, is_in_package=bool(split_package_path(self.path)))
            else:
                counts.count_node(self._offsets(counts, source_map, index), spectra)
        return spectra

    def places(self) -> Iterator[tuple[FileCounts, dict[Statement, int]]]:
        """Yield each loaded file that holds its code, with the line or offset of each statement there."""
        for counts, source_map, index in self.origins:
            if counts.is_from_lcov or self.language == PYTHON:
                yield counts, {statement: statement.line for statement in self.outline.statements}
            else:
                yield counts, self._offsets(counts, source_map, index)

    def _offsets(self, counts: FileCounts, source_map: SourceMap | None, index: int) -> dict[Statement, int]:
        if source_map:
            return mapped_offsets(self.outline, source_map.places.get(index, []))
        return own_offsets(self.outline, self._bom_length(counts))

    def _bom_length(self, counts: FileCounts) -> int:
        """Return 1 if V8 was given the byte order mark, as it is by `require` in some versions of Node."""
        if not self.text.startswith(_BOM):
            return 0
        ends = [memoryview(packed).cast("d")[1] for packed, _ in counts.ranges if packed]
        return int(max(ends, default=0) == len(self.text.decode(errors="replace").encode("utf-16-le")) // 2)


class SideCode:
    """Gathers the hits of one side's runs, and then gives its sources."""

    def __init__(self) -> None:
        self.layout = Layout()
        self.why_none: str | None = None
        self.counts: dict[str, FileCounts] = defaultdict(FileCounts)
        self._texts: dict[str, bytes | None] = {}

    def add(self, hits: Hits, scenario: Scenarios, sent_texts: Mapping[str, bytes]) -> None:
        self.layout = hits.layout
        self.why_none = hits.why_none or self.why_none
        self._texts.update(sent_texts)
        for path, file in hits.python.items():
            self.counts[path].add_python(file, scenario)
        for path, lines in hits.lcov.items():
            self.counts[path].add_lcov(lines, scenario)
        for script in hits.node:
            self.counts[script.path].add_node(script, scenario)
        for path in hits.paths:
            # At once, since the user may go on editing while the suite runs.
            self.read(path)

    def read(self, path: str) -> bytes | None:
        if path not in self._texts:
            self._texts[path] = read_source(path)
        return self._texts[path]

    @cached_property
    def own_packages(self) -> set[str]:
        """The packages that are the agent's own code, although they lie among its dependencies."""
        own = set(self.layout.local_packages)
        outside = {path for path in self.counts if not split_package_path(path)}
        # A console script only imports its package.
        if self.layout.program_package and outside <= set(self.layout.named_files):
            own.add(self.layout.program_package)
        return own

    def is_own(self, path: str) -> bool:
        package = split_package_path(path)
        return not package or package[1] in self.own_packages

    def name_of(self, path: str) -> str:
        package = split_package_path(path)
        if package:
            folder, _, inner = package
            return f"{'node_modules' if folder.endswith('node_modules') else 'site-packages'}/{inner}"
        for home in self.layout.homes:
            if path.startswith(f"{home}/"):
                return path.removeprefix(f"{home}/")
        return "/".join(path.split("/")[-2:])

    def path_of(self, name: str) -> str | None:
        """Return the path of this side's file of a name, which its runs need not have loaded."""
        kind, _, inner = name.partition("/")
        paths = [f"{home}/{name}" for home in self.layout.homes[:1]]
        if kind in ("node_modules", "site-packages"):
            paths = [f"{folder}/{inner}" for folder in self.layout.package_folders]
        return next((path for path in paths if self.read(path) is not None), None)

    def loaded(self) -> dict[str, str]:
        """Return the path of each loaded file, by its name."""
        paths: dict[str, str] = {}
        for path in sorted(self.counts, key=lambda path: (len(path), path)):
            name = self.name_of(path)
            # A second copy of a package goes by its whole way from the first folder of packages.
            paths[path[path.find("node_modules/") :] if name in paths else name] = path
        return paths

    def sources(self, paths: Mapping[str, str]) -> dict[str, Source]:
        """Return the sources of the files, by name. A script that has a source map stands for its sources."""
        sources: dict[str, Source] = {}
        for name, path in paths.items():
            for source, source_map, index in self._sources_of(name, path):
                source = sources.setdefault(source.name, source)
                if path in self.counts:
                    source.origins.append((self.counts[path], source_map, index))
        return sources

    def _sources_of(self, name: str, path: str) -> Iterator[tuple[Source, SourceMap | None, int]]:
        text = self.read(path)
        if text is None:
            return
        counts = self.counts.get(path, FileCounts())
        language = language_of(path)
        if counts.is_from_lcov:
            language = None
        elif counts.ranges and language in (None, PYTHON):
            language = "javascript"
        source = Source(path, name, text, self.is_own(path), language)
        if counts.compiled:
            yield source, SourceMap(counts.compiled.mappings, counts.compiled.line_lengths), 0
            return
        source_map = read_source_map(path, text, self.read) if language == "javascript" else None
        if not source_map:
            yield source, None, 0
            return
        for index, (original, original_text) in enumerate(source_map.sources):
            language = language_of(original)
            if original_text and language not in (None, PYTHON):
                is_own = source.is_own and self.is_own(original)
                yield (
                    Source(original, self.name_of(original), original_text, is_own, language),
                    source_map,
                    index,
                )

    def imported_by(self, source: Source) -> Iterator[str]:
        """Yield the paths of the own files that a source may import later, or that it needs if not loaded."""
        folder = Path(source.path).parent
        for module, is_late in source.outline.imports:
            if source.origins and not is_late:
                continue
            folders = [folder]
            if not module.startswith("."):
                folders = [folder, *folder.parents] if source.language == PYTHON else []
                folders = [each for each in folders if any(map(each.is_relative_to, self.layout.homes))]
                folders += [each / "src" for each in folders]
            stems = [
                os.path.normpath(each / name)
                for each in folders
                for name in (module, module.removesuffix(".js"))
            ]
            paths = (stem + ending for stem in stems for ending in _IMPORT_ENDINGS)
            found = next((path for path in paths if Path(path).suffix and self.read(path) is not None), None)
            if found and language_of(found) and self.is_own(found):
                yield found


def read_source(path: str) -> bytes | None:
    with suppress(OSError, ValueError):
        if Path(path).is_file() and Path(path).stat().st_size <= _MAX_FILE_BYTES:
            return Path(path).read_bytes()
    return None


def texts_for(hits: Hits) -> dict[str, bytes]:
    """Return the files that the hits are about, with their source maps, for a machine that lacks them."""
    texts = {}
    for path in hits.paths:
        text = read_source(path) or b""
        texts[path] = text
        source_map = map_path(path, text)
        if source_map:
            texts[source_map] = read_source(source_map) or b""
    return texts
