"""Results together with the stored runs behind them, from the last command or from files."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from parity.base import Json
from parity.base.errors import ParityError
from parity.base.storage import display_path
from parity.compare.facets.shared import Role
from parity.compare.gaps import with_skip_allowed
from parity.config.project import ProjectFolder
from parity.coverage.table import LineTable
from parity.store.runs import RESULTS_FILE
from parity.suite.history import FinishedRun, finished_runs, kept_runs, last_run_was_stopped
from parity.suite.results import Results, Shard, load_results
from parity.suite.sharding import join, lines_of
from parity.trace.model import Trace


@dataclass(frozen=True)
class StoredResults:
    """Results, and the run folders in which their traces may be."""

    results: Results
    folders: list[FinishedRun]
    # The shards that the results were joined from, if any.
    shards: Sequence[Shard] = ()

    @classmethod
    def of(cls, results: Results, root: Path, folders: list[FinishedRun]) -> "StoredResults":
        # Results that were judged again have their traces in the runs that they name.
        return cls(results, kept_runs(root) if results.judged else folders)

    @property
    def lines(self) -> LineTable | None:
        """The line table of the runs behind the results, if all of those are at hand."""
        if self.shards:
            return lines_of(self.shards)
        scenarios: dict[FinishedRun, set[str]] = defaultdict(set)
        for result in self.results.results:
            folders = self._folders_for(result.scenario)
            if not folders:
                return None
            scenarios[folders[0]].add(result.scenario)
        tables = [folder.lines.only(names) for folder, names in scenarios.items() if folder.lines]
        return LineTable.joined(tables) if len(tables) == len(scenarios) else None

    @property
    def app_map(self) -> Json:
        """The newest map of the reference that a run behind the results has made, if any."""
        used = {folder for name in self.results.by_name for folder in self._folders_for(name)}
        return next(filter(None, (folder.app_map() for folder in self.folders if folder in used)), None)

    def trace(self, scenario: str, role: Role) -> Trace | None:
        for folder in self._folders_for(scenario):
            trace = folder.trace(scenario, role)
            if trace:
                return trace
        return None

    def picture(self, scenario: str, role: Role, capture: str) -> bytes | None:
        for folder in self._folders_for(scenario):
            picture = folder.picture(scenario, role, capture)
            if picture:
                return picture
        return None

    def seconds(self, scenario: str) -> float:
        """Return how long the scenario took, or zero where only the results were kept."""
        for folder in self._folders_for(scenario):
            record = folder.scenario(scenario)
            if record:
                return record.seconds
        return 0

    def _folders_for(self, scenario: str) -> list[FinishedRun]:
        judged = self.results.judged
        if judged is None:
            return self.folders
        return [folder for folder in self.folders if folder.path.name == judged.runs.get(scenario)]


def stored_results(project: ProjectFolder, paths: Sequence[Path] = ()) -> StoredResults:
    """Return the results in `paths`, or else the last run's. Shards are joined, and must make a whole."""
    if paths:
        files = [file for path in paths for file in _results_files(path)]
    else:
        files = _last_results_files(project.root)
        if last_run_was_stopped(project.root):
            raise ParityError(
                "The last run did not finish, so it has no results. Run it again, "
                f"or report the one before it with: parity report {shlex.join(map(display_path, files))}"
            )
    loaded = [(file, load_results(file)) for file in files]
    folders = [FinishedRun(file.parent) for file in files]
    _, first = loaded[0]
    if len(loaded) == 1 and first.shard is None:
        policy = project.config.gate
        outcomes = [with_skip_allowed(result, result.scenario, policy) for result in first.results]
        coverage = first.coverage and first.coverage.model_copy(update={"min_coverage": policy.min_coverage})
        results = first.model_copy(update={"results": outcomes, "coverage": coverage})
        return StoredResults.of(results, project.root, folders)
    results, shards = join(project, loaded)
    return StoredResults(results, folders, shards)


def _results_files(path: Path) -> list[Path]:
    """Return the file, or those in a folder, since CI downloads each shard's artifact into one of its own."""
    if not path.is_dir():
        return [path]
    files = sorted(path.rglob(RESULTS_FILE)) or sorted(path.glob("*.json"))
    if not files:
        raise ParityError(
            f"{display_path(path)}: there are no results in this folder. "
            "Name the folder or file that holds them."
        )
    return files


def _last_results_files(root: Path) -> list[Path]:
    """Return the last run's results file, and where that is a shard, those of the rest of its round."""
    runs = finished_runs(root)
    last = runs[0].results().shard
    if last is None:
        return [runs[0].results_file]
    recent = []
    for run in runs:
        shard = run.results().shard
        if shard is None or shard.total != last.total:
            break
        recent.append((shard.index, run.results_file))
    files: dict[int, Path] = {}
    for index, file in reversed(recent):
        # A shard that comes again begins another round, in which the agents may be others.
        if index in files:
            files = {}
        files[index] = file
    return list(files.values())
