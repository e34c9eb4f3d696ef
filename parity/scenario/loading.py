"""Finding scenarios, and reading them from their files."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from parity.base import yamltext
from parity.base.errors import ParityError, require_known, suggestion
from parity.base.storage import MB, read_text, shown
from parity.base.userfile import parse_json, validate
from parity.scenario.model import Scenario

PACKS = Path(__file__).parent.parent / "packs"
# A built-in scenario cannot know which of its calls an agent will ask about, or what form its answers have.
OF_EVERY_PACKED = {"other_permissions": "allow", "fit_answers": True, "origin": "built-in"}
_SUFFIXES = (".yaml", ".yml", ".json")
MAX_BYTES = 16 * MB
_FEWEST_TO_SHARE = 300


@dataclass(frozen=True)
class ScenarioFile:
    name: str
    path: Path
    # Named on the command line, and no part of the project's suite.
    loose: bool = False

    @property
    def word(self) -> str:
        """What names a loose one on the command line."""
        is_packed = self.path.with_suffix("") == PACKS / self.name
        return f"pack:{self.name}" if is_packed else os.path.relpath(self.path)

    def load(self) -> Scenario:
        source, text = shown(self.path), read_text(self.path, max_bytes=MAX_BYTES)
        if self.path.suffix.lower() == ".json":
            return validate(Scenario, parse_json(text, source), source)
        document, lines = yamltext.parse(text, source)
        if document is None:
            raise ParityError(
                f'{source}: the file is empty. A scenario needs "prompt" and "model".'
                " Write them, or delete the file."
            )
        if self.path.is_relative_to(PACKS):
            document = OF_EVERY_PACKED | document
        return validate(Scenario, document, source, lines)


def load_all(files: Sequence[ScenarioFile]) -> list[Scenario | ParityError]:
    """A large suite is read on several cores, since YAML takes as long to read as a run takes to judge."""
    # A fork is safe only on Linux, and only with no other thread.
    if len(files) < _FEWEST_TO_SHARE or sys.platform != "linux" or threading.active_count() > 1:
        return [*map(_loaded, files)]
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(min(len(os.sched_getaffinity(0)), 4), get_context("fork")) as pool:
        return [*pool.map(_loaded, files, chunksize=25)]


def _loaded(file: ScenarioFile) -> Scenario | ParityError:
    try:
        return file.load()
    except ParityError as error:
        return error


def discover(sources: Iterable[str], root: Path) -> list[ScenarioFile]:
    """Every scenario in the config's files, folders and packs, by name."""
    return _unique(file for source in sources for file in _in_source(source, root))


def select(suite: list[ScenarioFile], wanted: Sequence[str]) -> list[ScenarioFile]:
    """The scenarios that names, globs, files or folders pick out. With none, all."""
    return _unique(file for word in wanted for file in _picked(suite, word)) if wanted else suite


def packed(wanted: Sequence[str]) -> list[ScenarioFile]:
    """Built-in scenarios by name or glob. With none, all."""
    return select(_unique(_in_folder(PACKS, PACKS)), wanted)


def _in_source(source: str, root: Path) -> Iterator[ScenarioFile]:
    if source.startswith("pack:"):
        pack, _, part = source.removeprefix("pack:").rstrip("/").partition("/")
        require_known("pack", [pack], [path.name for path in PACKS.iterdir() if path.is_dir()])
        files = [*_in_folder(PACKS / pack, PACKS)]
        if part and not (found := _named(files, f"{pack}/{part}")):
            hint = suggestion(f"{pack}/{part}", (file.name for file in files))
            raise ParityError(f'No built-in scenario matches "{source}". {hint}')
        yield from found if part else files
    elif (root / source).is_dir():
        yield from _in_folder(root / source, root / source)
    elif (root / source).is_file():
        yield ScenarioFile((root / source).stem, root / source)
    else:
        raise ParityError(
            f'{shown(root / source)}: no such file or folder, but "scenarios" lists it.'
            " Create it, or take it off that list."
        )


def _in_folder(folder: Path, base: Path) -> Iterator[ScenarioFile]:
    for path in _below(folder, {folder.resolve()}):
        if path.suffix.lower() in _SUFFIXES:
            yield ScenarioFile(path.relative_to(base).with_suffix("").as_posix(), path)


def _below(folder: Path, above: set[Path]) -> Iterator[Path]:
    """Through links to folders too, except one that leads back to a folder `above`."""
    # Editors and macOS leave hidden files with the same extensions.
    for path in sorted(folder.glob("[!.]*")):
        if path.is_dir():
            yield from () if path.resolve() in above else _below(path, above | {path.resolve()})
        else:
            yield path


def _picked(suite: list[ScenarioFile], word: str) -> list[ScenarioFile]:
    if named := [file for file in suite if file.name == word]:
        return named
    if found := _named(suite, word.removeprefix("pack:").rstrip("/")):
        return found
    path = Path(word)
    if word.startswith("pack:") or path.exists():
        known = {file.path.resolve(): file for file in suite}
        files = _in_source(word, Path.cwd())
        if found := [known.get(f.path.resolve(), ScenarioFile(f.name, f.path, loose=True)) for f in files]:
            return found
    # Results name a built-in scenario without its prefix.
    if any(file.name == word for file in _in_folder(PACKS, PACKS)):
        return _picked(suite, f"pack:{word}")
    raise ParityError(f'No scenario matches "{word}". {suggestion(word, (file.name for file in suite))}')


def _named(files: list[ScenarioFile], pattern: str) -> list[ScenarioFile]:
    return [file for file in files if fnmatchcase(file.name, pattern) or file.name.startswith(pattern + "/")]


def _unique(files: Iterable[ScenarioFile]) -> list[ScenarioFile]:
    by_name: dict[str, ScenarioFile] = {}
    for file in files:
        first = by_name.setdefault(file.name, file)
        if first.path != file.path and first.path.resolve() != file.path.resolve():
            raise ParityError(
                f'{shown(file.path)}: {shown(first.path)} also has the name "{file.name}". Rename one.'
            )
    return [by_name[name] for name in sorted(by_name)]
