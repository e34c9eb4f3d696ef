"""Finding scenarios, and reading them from their files."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from parity.base import yamltext
from parity.base.errors import ParityError, require_known, suggestion
from parity.base.storage import MB, display_path, read_text
from parity.base.validation import parse_json, validate
from parity.scenario.model import Scenario

PACKS = Path(__file__).parent.parent / "packs"
# The defaults of every built-in scenario. Such a scenario cannot know which of its calls an agent will ask
# about, or what form the agent's answers have.
BUILT_IN_DEFAULTS = {"other_permissions": "allow", "fit_answers": True, "origin": "built-in"}
_SUFFIXES = (".yaml", ".yml", ".json")
MAX_BYTES = 16 * MB
_MIN_FILES_FOR_PARALLEL = 300


@dataclass(frozen=True)
class ScenarioFile:
    name: str
    path: Path
    # Whether it was named on the command line, and is no part of the project's suite.
    loose: bool = False

    @property
    def word(self) -> str:
        """The command-line argument that names this scenario if it is no part of the suite."""
        is_packed = self.path.with_suffix("") == PACKS / self.name
        return f"pack:{self.name}" if is_packed else os.path.relpath(self.path)

    def load(self) -> Scenario:
        source = display_path(self.path)
        text = read_text(self.path, max_bytes=MAX_BYTES)
        if self.path.suffix.lower() == ".json":
            return validate(Scenario, parse_json(text, source), source)
        document, lines = yamltext.parse(text, source)
        if document is None:
            raise ParityError(
                f'{source}: the file is empty. A scenario needs "prompt" and "model".'
                " Write them, or delete the file."
            )
        if self.path.is_relative_to(PACKS):
            document = BUILT_IN_DEFAULTS | document
        return validate(Scenario, document, source, lines)


def load_all(files: Sequence[ScenarioFile]) -> list[Scenario | ParityError]:
    """Return each file's scenario, or its error.

    A large suite is read on several cores, since YAML takes as long to read as a run takes to judge.
    """
    # A fork is safe only on Linux, and only with no other thread.
    if len(files) < _MIN_FILES_FOR_PARALLEL or sys.platform != "linux" or threading.active_count() > 1:
        return [_load_or_error(file) for file in files]
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    workers = min(len(os.sched_getaffinity(0)), 4)
    with ProcessPoolExecutor(workers, get_context("fork")) as pool:
        return list(pool.map(_load_or_error, files, chunksize=25))


def _load_or_error(file: ScenarioFile) -> Scenario | ParityError:
    try:
        return file.load()
    except ParityError as error:
        return error


def discover(sources: Sequence[str], root: Path) -> list[ScenarioFile]:
    """Return every scenario in the config's files, folders and packs, less those after a `!`, by name."""
    listed = [source for source in sources if not source.startswith("!")]
    files = _unique_by_name(file for source in listed for file in _files_in_source(source, root))
    left_out = set()
    for source in sources:
        if source.startswith("!"):
            pattern = source.removeprefix("!").removeprefix("pack:").rstrip("/")
            matches = _matching(files, pattern)
            if not matches:
                hint = suggestion(pattern, (file.name for file in files))
                raise ParityError(f'"scenarios" leaves out "{pattern}", which matches none of them. {hint}')
            left_out.update(matches)
    return [file for file in files if file not in left_out]


def select(suite: list[ScenarioFile], wanted: Sequence[str]) -> list[ScenarioFile]:
    """Return the scenarios that the names, globs, files or folders pick out. With none, return the suite."""
    if not wanted:
        return suite
    return _unique_by_name(file for argument in wanted for file in _select_one(suite, argument))


def built_in_scenarios(wanted: Sequence[str]) -> list[ScenarioFile]:
    """Return the built-in scenarios that the names or globs pick out. With none, return them all."""
    built_in = _unique_by_name(_files_in_folder(PACKS, PACKS))
    return select(built_in, wanted)


def _files_in_source(source: str, root: Path) -> Iterable[ScenarioFile]:
    if source.startswith("pack:"):
        return _files_in_pack(source)
    path = root / source
    if path.is_dir():
        return _files_in_folder(path, path)
    if path.is_file():
        return [ScenarioFile(path.stem, path)]
    raise ParityError(
        f'{display_path(path)}: no such file or folder, but "scenarios" lists it.'
        " Create it, or take it off that list."
    )


def _files_in_pack(source: str) -> list[ScenarioFile]:
    """Return the scenarios of `pack:NAME`, or those that match `pack:NAME/PATTERN`."""
    pack, _, pattern = source.removeprefix("pack:").rstrip("/").partition("/")
    require_known("pack", [pack], [path.name for path in PACKS.iterdir() if path.is_dir()])
    files = list(_files_in_folder(PACKS / pack, PACKS))
    if not pattern:
        return files
    matches = _matching(files, f"{pack}/{pattern}")
    if not matches:
        hint = suggestion(f"{pack}/{pattern}", (file.name for file in files))
        raise ParityError(f'No built-in scenario matches "{source}". {hint}')
    return matches


def _files_in_folder(folder: Path, base: Path) -> Iterator[ScenarioFile]:
    """Yield the scenarios below `folder`, each named by its path from `base`."""
    for path in _walk(folder, {folder.resolve()}):
        if path.suffix.lower() in _SUFFIXES:
            name = path.relative_to(base).with_suffix("").as_posix()
            yield ScenarioFile(name, path)


def _walk(folder: Path, ancestors: set[Path]) -> Iterator[Path]:
    """Yield the files below `folder`. Follow links to folders, unless one leads back to an ancestor."""
    # Editors and macOS leave hidden files with the same extensions.
    for path in sorted(folder.glob("[!.]*")):
        if not path.is_dir():
            yield path
        elif path.resolve() not in ancestors:
            yield from _walk(path, ancestors | {path.resolve()})


def _select_one(suite: list[ScenarioFile], argument: str) -> list[ScenarioFile]:
    """Return what one argument picks out: as an exact name, as a glob, or else as a path or a pack."""
    exact = [file for file in suite if file.name == argument]
    if exact:
        return exact
    matches = _matching(suite, argument.removeprefix("pack:").rstrip("/"))
    if matches:
        return matches
    if argument.startswith("pack:") or Path(argument).exists():
        in_suite = {file.path.resolve(): file for file in suite}
        files = [
            in_suite.get(file.path.resolve(), replace(file, loose=True))
            for file in _files_in_source(argument, Path.cwd())
        ]
        if files:
            return files
    # Results name a built-in scenario without its prefix.
    if any(file.name == argument for file in _files_in_folder(PACKS, PACKS)):
        return _select_one(suite, f"pack:{argument}")
    hint = suggestion(argument, (file.name for file in suite))
    raise ParityError(f'No scenario matches "{argument}". {hint}')


def _matching(files: list[ScenarioFile], pattern: str) -> list[ScenarioFile]:
    """Return the files whose name matches the glob `pattern`, or that lie in a folder of that name."""
    return [file for file in files if fnmatchcase(file.name, pattern) or file.name.startswith(pattern + "/")]


def _unique_by_name(files: Iterable[ScenarioFile]) -> list[ScenarioFile]:
    by_name: dict[str, ScenarioFile] = {}
    for file in files:
        first = by_name.setdefault(file.name, file)
        if first.path != file.path and first.path.resolve() != file.path.resolve():
            raise ParityError(
                f"{display_path(file.path)}: {display_path(first.path)} also has "
                f'the name "{file.name}". Rename one.'
            )
    return [by_name[name] for name in sorted(by_name)]
