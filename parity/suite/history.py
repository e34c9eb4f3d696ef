"""`.parity/runs/`: the raw material and results of recent runs.

An older run that is still the newest of some scenario moves to `.parity/older/`.
"""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import ulid

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.locks import locked
from parity.base.storage import MB, clear_drafts, read_text, shown, write_atomically
from parity.base.userfile import parse_json, plain, validate
from parity.run.folders import remove_tree
from parity.store.state_folder import state_folder
from parity.suite.origins import Origins
from parity.suite.results import Results, load_results
from parity.trace.model import Trace

_KEPT_RUNS = 10
_RESULTS = "results.json"
_ORIGINS = "origins.json"
_WRITTEN_FOLDERS = (".", "reports", "traces/**", "cassettes/**", "scenarios/**", ".parity/proposed/**")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def results_file(self) -> Path:
        return self.path / _RESULTS

    @property
    def has_runs(self) -> bool:
        """That of `parity judge` holds only results."""
        return (self.path / _ORIGINS).exists() or (self.path / "scenarios").exists()

    def keep(self, scenario: str, run: str, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            write_atomically(self.folder(scenario, run) / name, content)

    def forget_runs(self) -> None:
        remove_tree(self.path / "scenarios")

    def folder(self, scenario: str, run: str) -> Path:
        # The run is part of the last name, so that the scenarios `a` and `a/reference` do not collide.
        return self.path / "scenarios" / f"{scenario}.{run}"

    def trace_file(self, scenario: str, run: str) -> Path:
        return self.folder(scenario, run) / "trace.json"

    def trace(self, scenario: str, run: str) -> Trace | None:
        path = self.trace_file(scenario, run)
        return Trace.from_file(path) if path.is_file() else None

    def picture(self, scenario: str, run: str, capture: str) -> bytes | None:
        folder = self.folder(scenario, run)
        # The name comes from a file, and may be a path.
        return next((path.read_bytes() for path in folder.glob("*.png") if path.stem == capture), None)

    def finish(self, results: Results, origins: Origins | None = None) -> None:
        """The results are written last, so that a run that was cut short has none."""
        if origins:
            write_atomically(self.path / _ORIGINS, jsontext.dumps(plain(origins)))
        write_atomically(self.results_file, results.to_json())

    def results(self) -> Results:
        return load_results(self.results_file)

    def origins(self) -> Origins | None:
        if not (path := self.path / _ORIGINS).is_file():
            return None
        return validate(Origins, parse_json(read_text(path, max_bytes=1024 * MB), shown(path)), shown(path))


def clear_project_drafts(root: Path) -> None:
    for folders in _WRITTEN_FOLDERS:
        clear_drafts(root, folders)


@contextmanager
def new_run(root: Path, suite: Collection[str], shards: int = 1) -> Iterator[RunFolder]:
    """Also removes old runs, and those that ended without results. Shards go a whole round at a time."""
    clear_project_drafts(root)
    # With the lock on all runs, none can be between being made and being locked.
    (folder := state_folder(root) / "runs").mkdir(exist_ok=True)
    with ExitStack() as stack:
        with locked(folder, wait=True):
            _retire(root, suite, kept=shards * ceil(_KEPT_RUNS / shards) - 1)
            for path in (
                path for path in _runs(root) + _runs(root, "older") if not (path / _RESULTS).exists()
            ):
                # One that is going on in another terminal holds its own lock.
                with suppress(OSError), locked(path):
                    if not (path / _RESULTS).exists():
                        remove_tree(path)
            (path := folder / ulid.new().str).mkdir()
            stack.enter_context(locked(path))
        yield RunFolder(path)


def _retire(root: Path, suite: Collection[str], kept: int) -> None:
    if len(runs := kept_runs(root)) <= kept:
        return
    seen: set[tuple[object, str]] = set()
    for age, run in enumerate(runs):
        own = set()
        with suppress(ParityError):
            if results := run.has_runs and run.results():
                own = {
                    (results.sides, each.file or each.scenario)
                    for each in results.results
                    if (_is_still_there(each.file) if each.file else each.scenario in suite)
                }
        if age >= kept and own - seen:
            (older := root / ".parity" / "older").mkdir(exist_ok=True)
            run.path.rename(older / run.path.name)
        elif age >= kept:
            # First, so that a removal that is cut short leaves nothing that looks complete.
            run.results_file.unlink(missing_ok=True)
        seen |= own


def _is_still_there(file: str) -> bool:
    """Of a scenario from outside the suite. Without its run, `parity judge` would pass on the rest."""
    return file.startswith("pack:") or Path(file).exists()


def older_failures(root: Path) -> list[Results]:
    """The first release kept only this of the runs that it removed: what had last failed in them."""
    return [load_results(path) for path in sorted((root / ".parity" / "failed").glob("*.json"))]


def kept_runs(root: Path) -> list[RunFolder]:
    """Every run that has results, newest first."""
    paths = sorted(_runs(root) + _runs(root, "older"), key=lambda path: path.name, reverse=True)
    return [RunFolder(path) for path in paths if (path / _RESULTS).exists()]


def finished_runs(root: Path) -> list[RunFolder]:
    """Newest first. There is at least one."""
    if runs := kept_runs(root):
        return runs
    raise ParityError("There are no results yet. First: parity run")


def last_run_was_cut_short(root: Path) -> bool:
    """Whether a run has ended without results since the last one that has them."""
    for path in reversed(_runs(root)):
        if (path / _RESULTS).exists():
            return False
        # One that is still going on holds its lock.
        with suppress(OSError), locked(path.parent, wait=True), locked(path):
            return not (path / _RESULTS).exists()
    return False


def _runs(root: Path, folder: str = "runs") -> list[Path]:
    """Oldest first. Anything not named by a ULID is not ours, and is left alone."""
    runs = []
    for path in sorted((root / ".parity" / folder).glob("*")):
        try:
            ulid.from_str(path.name)
        except ValueError:
            continue
        runs.append(path)
    return runs
