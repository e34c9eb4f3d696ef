"""`.parity/runs/`: the raw material and results of recent runs."""

import time
from dataclasses import dataclass
from pathlib import Path

import ulid

from parity.errors import ParityError
from parity.run.folders import remove_tree
from parity.storage import write_atomically
from parity.suite.results import Results, load_results
from parity.trace.model import BehaviorTrace, load_trace

_KEPT_RUNS = 10
# A run without results that is younger than this may still be going on in another terminal.
_ABANDONED_SECONDS = 86_400
_RESULTS = "results.json"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def keep(self, scenario: str, role: str, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            write_atomically(self.folder(scenario, role) / name, content)

    def folder(self, scenario: str, role: str) -> Path:
        # The role is part of the last name, so that the scenarios `a` and `a/reference` do not collide.
        return self.path / "scenarios" / f"{scenario}.{role}"

    def trace(self, scenario: str, role: str) -> BehaviorTrace | None:
        path = self.folder(scenario, role) / "trace.json"
        return load_trace(path) if path.is_file() else None

    def finish(self, results: Results) -> None:
        """Written last, so that a run that was cut short has no results."""
        write_atomically(self.path / _RESULTS, results.to_json())

    def results(self) -> Results:
        return load_results(self.path / _RESULTS)


def state_folder(root: Path) -> Path:
    if not (ignore := root / ".parity" / ".gitignore").exists():
        write_atomically(ignore, "*\n")
    return ignore.parent


def new_run(root: Path) -> RunFolder:
    runs = _runs(root)
    newest_finished = next((path for path in reversed(runs) if (path / _RESULTS).exists()), None)
    for path in runs[: -(_KEPT_RUNS - 1)]:
        age = time.time() - ulid.from_str(path.name).timestamp().timestamp
        if path != newest_finished and ((path / _RESULTS).exists() or age > _ABANDONED_SECONDS):
            remove_tree(path)
    return RunFolder(state_folder(root) / "runs" / ulid.new().str)


def last_run(root: Path) -> RunFolder:
    for path in reversed(_runs(root)):
        if (path / _RESULTS).exists():
            return RunFolder(path)
    raise ParityError("There are no results yet. First: parity run")


def _runs(root: Path) -> list[Path]:
    """Oldest first. Anything not named by a ULID is not ours, and is left alone."""
    runs = []
    for path in sorted((root / ".parity" / "runs").glob("*")):
        try:
            ulid.from_str(path.name)
        except ValueError:
            continue
        runs.append(path)
    return runs
