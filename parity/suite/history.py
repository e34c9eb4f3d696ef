"""The results of earlier commands, as the store of runs holds them."""

from pathlib import Path

from parity.base.errors import ParityError
from parity.base.storage import write_atomically
from parity.store.runs import RunFolder, run_folders
from parity.suite.results import Results, load_results


class FinishedRun(RunFolder):
    """The folder of a command that has results."""

    def results(self) -> Results:
        return load_results(self.results_file)


def save_results(folder: RunFolder, results: Results) -> FinishedRun:
    """Write the results, which marks the folder as finished. Write all else first."""
    write_atomically(folder.results_file, results.to_json())
    return FinishedRun(folder.path)


def kept_runs(root: Path) -> list[FinishedRun]:
    """Return every folder that has results, newest first."""
    return [FinishedRun(folder.path) for folder in run_folders(root) if folder.is_finished]


def finished_runs(root: Path) -> list[FinishedRun]:
    """Return what `kept_runs` does, or raise if there is none."""
    runs = kept_runs(root)
    if not runs:
        raise ParityError("There are no results yet. First: parity run")
    return runs


def last_run_was_stopped(root: Path) -> bool:
    """Return whether a command has ended without results since the last one that has them."""
    for folder in run_folders(root):
        if folder.is_finished:
            return False
        if folder.is_stopped:
            return True
    return False
