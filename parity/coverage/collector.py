"""Making the line table from the runs of a suite."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from parity.base.printable_text import counted, short_list
from parity.base.secret_masking import Secrets
from parity.base.storage import MB
from parity.compare.facets.shared import Role
from parity.coverage.aim import Aim
from parity.coverage.bundles import changed_in_bundles
from parity.coverage.change import changed_statements
from parity.coverage.file_lines import files_of_side
from parity.coverage.outline import Statement
from parity.coverage.settings import changed_settings
from parity.coverage.sources import SideCode, Source
from parity.coverage.table import LineTable
from parity.run.process.tracers.hits import Hits, Layout
from parity.run.process.tracers.layout import split_package_path
from parity.run.process.tracers.watch import SCRIPT_SUFFIXES, differing_files

# Reading takes about a second for each MB.
_MAX_BYTES_A_SIDE = 12 * MB
# Two programs are a program and its port unless each has this share of its statements in the other.
_SHARED_BY_SMALLER = 1 / 3
_SHARED_BY_LARGER = 1 / 20
_NOT_FOR_RUNNING = re.compile(r"(\b|_)(tests?|conftest|spec)(\b|_)|\.d\.[cm]?ts$")

_Sources = dict[Role, dict[str, Source]]


class LineCollector:
    def __init__(self, scenarios: list[str], root: Path, *, is_one_agent: bool) -> None:
        """With `is_one_agent`, the sides are two versions of one agent, however much they differ."""
        self._scenarios = scenarios
        self._bits = {name: 1 << index for index, name in enumerate(scenarios)}
        self._root = root
        self._is_one_agent = is_one_agent
        self._sides = {role: SideCode() for role in Role}
        self._left_out: dict[str, list[str]] = defaultdict(list)
        self._minified: dict[SideCode, list[bytes]] = {side: [] for side in self._sides.values()}

    def add(self, scenario: str, role: Role, hits: Hits, sources: Mapping[str, bytes]) -> None:
        self._sides[role].add(hits, self._bits[scenario], sources)

    def table(self, untraced: Mapping[Role, str], secrets: Secrets) -> LineTable:
        """Return the table. `untraced` says why a side was not to be traced at all."""
        reasons = {
            role: untraced.get(role) or side.why_none or "it did not run"
            for role, side in self._sides.items()
            if not side.counts
        }
        sources, is_port = self._read()
        for role in Role:
            if role not in reasons and self._left_out and not sources[role]:
                reasons[role] = "; ".join(self._left_out_sentences())
        shares_code = not (reasons or is_port)
        changed = self._changed(sources) if shares_code else set()
        if shares_code:
            self._note_unloaded(sources)
        files = []
        for role in Role:
            paths = {name: self._path(role, source) for name, source in sources[role].items()}
            files += files_of_side(role, sources[role], paths, changed, secrets)
        return LineTable(
            scenarios=self._scenarios,
            files=files,
            untraced=reasons,
            shares_code=shares_code,
            is_port=not shares_code and not self._is_one_agent,
            left_out=self._left_out_sentences(),
        )

    def aim(self, secrets: Secrets) -> Aim:
        """Return what a search should aim at. Ask for this or for the table, and add no run after that."""
        sources, is_port = self._read()
        changed = self._changed(sources) if all(sources.values()) and not is_port else set()
        aim = Aim()
        for role, side in self._sides.items():
            aim.add_side(side, sources[role].values(), changed, secrets)
        old_bundles, new_bundles = self._minified.values()
        in_bundles = changed_in_bundles(old_bundles, new_bundles, secrets)
        for value in (*changed_settings(*self._layouts, secrets), *in_bundles):
            aim.near.add_value(value)
        return aim

    @property
    def _layouts(self) -> tuple[Layout, Layout]:
        return self._sides[Role.REFERENCE].layout, self._sides[Role.CANDIDATE].layout

    def _read(self) -> tuple[_Sources, bool]:
        """Return the sources that matter, and whether the two sides are a program and its port."""
        found = self._sources()
        own = {role: _own_and_loaded(found[role]) for role in Role}
        is_port = not self._is_one_agent and not _have_much_in_common(own)
        wanted = own if is_port else found
        return {role: self._readable(self._sides[role], wanted[role]) for role in Role}, is_port

    def _sources(self) -> _Sources:
        """Return each side's own sources, and those of its dependencies that differ on the other."""
        paths = {role: side.loaded() for role, side in self._sides.items()}
        self._add_counterparts(paths)
        packages = [{_package_of(path) for path in own.values()} for own in paths.values()]
        shared_packages = packages[0] & packages[1]
        sources = {}
        for role, side in self._sides.items():
            other_side = self._sides[_other(role)]
            other_paths = paths[_other(role)]
            wanted = {}
            for name, path in paths[role].items():
                is_same = name in other_paths and side.read(path) == other_side.read(other_paths[name])
                if side.is_own(path) or (_package_of(path) in shared_packages and not is_same):
                    wanted[name] = path
            sources[role] = side.sources(wanted)
        for name in sources[Role.REFERENCE].keys() & sources[Role.CANDIDATE].keys():
            old, new = (sources[role][name] for role in Role)
            if old.is_own or new.is_own:
                continue
            old.other_version = new.text
            new.other_version = old.text
            if old.text == new.text:
                for role in Role:
                    del sources[role][name]
        return sources

    def _add_counterparts(self, paths: dict[Role, dict[str, str]]) -> None:
        """Give each side its own version of each file that only the other loaded, or it would seem new."""
        for role, side in self._sides.items():
            other = self._sides[_other(role)]
            if not side.counts:
                continue
            for name, path in list(paths[_other(role)].items()):
                counterpart = None if name in paths[role] else side.path_of(name)
                # Two agents in one folder each have only the files that they load.
                if counterpart and counterpart != path and not other.counts.get(counterpart):
                    paths[role][name] = counterpart

    def _readable(self, side: SideCode, sources: dict[str, Source]) -> dict[str, Source]:
        """Return the sources that can be read line by line, and the own ones that they import later."""
        readable = {}
        room = _MAX_BYTES_A_SIDE
        queue = sorted(sources.values(), key=lambda source: (not source.is_own, source.name))
        known = set(sources) | set(side.loaded())
        for source in queue:
            problem = "minified, with no source map" if source.is_minified else None
            if problem:
                self._minified[side].append(source.text)
            if len(source.text) > room:
                problem = problem or f"past the {_MAX_BYTES_A_SIDE // MB} MB of code that are read"
            if problem or not _can_be_parsed(source):
                self._left_out[problem or "nested too deeply"].append(source.name)
                continue
            room -= len(source.text)
            readable[source.name] = source
            for path in side.imported_by(source) if source.is_own else []:
                name = side.name_of(path)
                if name not in known:
                    known.add(name)
                    queue += side.sources({name: path}).values()
        return readable

    def _changed(self, sources: _Sources) -> set[Statement]:
        """Compare the own code of the two sides, and each dependency by itself."""
        left_out = {name for names in self._left_out.values() for name in names}
        groups: dict[str | None, dict[Role, list[Statement]]] = defaultdict(
            lambda: {role: [] for role in Role}
        )
        for role, own in sources.items():
            for name, source in sorted(own.items()):
                other = sources[_other(role)].get(name)
                if name not in left_out and not (other and other.text == source.text):
                    package = None if source.is_own else _package_of(source.path)
                    groups[package][role] += source.outline.statements
        changed: set[Statement] = set()
        for package, group in groups.items():
            # A bundle may hold a library that the other side's does not.
            if package is None or all(group.values()) or self._has_both(package):
                changed |= changed_statements(*group.values())
        return changed

    def _note_unloaded(self, sources: _Sources) -> None:
        """Name the changed scripts that no run loaded. A tool may still start one, or import it by name."""
        known = {name for side in self._sides.values() for name in side.loaded()}
        known.update(*sources.values(), *self._left_out.values())
        names = differing_files(*self._layouts, SCRIPT_SUFFIXES)
        unloaded = [name for name in names if name not in known and not _NOT_FOR_RUNNING.search(name)]
        if unloaded:
            self._left_out["changed, but loaded by no traced process"] = unloaded

    def _has_both(self, package: str) -> bool:
        return all(package in map(_package_of, side.counts) for side in self._sides.values())

    def _path(self, role: Role, source: Source) -> str:
        path = Path(source.path)
        twin = self._sides[role].layout.working_tree
        if twin and path.is_relative_to(twin[0]):
            path = twin[1] / path.relative_to(twin[0])
        return os.path.relpath(path, self._root.resolve()) if source.is_own else source.name

    def _left_out_sentences(self) -> list[str]:
        sentences = []
        for problem, names in self._left_out.items():
            distinct = sorted(set(names))
            subject = f"{distinct[0]} is"
            if len(distinct) > 1:
                subject = f"{counted(len(distinct), 'file')} ({short_list(distinct, 2)}) are"
            sentences.append(f"{subject} {problem}")
        return sentences


def _other(role: Role) -> Role:
    return Role.CANDIDATE if role is Role.REFERENCE else Role.REFERENCE


def _package_of(path: str) -> str:
    package = split_package_path(path)
    return package[1] if package else ""


def _can_be_parsed(source: Source) -> bool:
    try:
        return source.outline is not None
    except RecursionError:
        return False


def _own_and_loaded(sources: dict[str, Source]) -> dict[str, Source]:
    return {name: source for name, source in sources.items() if source.is_own and source.origins}


def _have_much_in_common(own: _Sources) -> bool:
    """Return whether the two sides load much the same code, or ran much the same.

    The second holds for a small agent with a large addition that no scenario reaches.
    """
    loaded = []
    ran = []
    for sources in own.values():
        plain = [each for each in sources.values() if not each.is_minified]
        files = [each for each in plain if len(each.text) <= _MAX_BYTES_A_SIDE and _can_be_parsed(each)]
        loaded.append([each for file in files for each in file.outline.statements])
        reached = [each for file in files for each, scenarios in file.spectra.ran.items() if scenarios]
        ran.append([each for each in reached if not each.is_function])
    return _are_alike(loaded) or _are_alike(ran)


def _are_alike(sides: list[list[Statement]]) -> bool:
    """A launcher that both sides have is not enough."""
    texts = [Counter(tuple(each.tokens) for each in statements) for statements in sides]
    shared = (texts[0] & texts[1]).total()
    smaller, larger = sorted(each.total() for each in texts)
    return shared > 0 and shared >= _SHARED_BY_SMALLER * smaller and shared >= _SHARED_BY_LARGER * larger
