"""Splitting a suite over machines, and joining the results again."""

import hashlib
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path
from typing import get_args

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.safe_text import some
from parity.base.storage import shown
from parity.base.userfile import plain
from parity.compare.facets.shared import Role
from parity.config.project import ProjectFolder
from parity.scenario.kinds import Tier
from parity.suite.aggregate import tally
from parity.suite.history import RunFolder, finished_runs, kept_runs, last_run_was_cut_short
from parity.suite.origins import Origins, stored_inputs
from parity.suite.plan import Plan, make_plan
from parity.suite.results import AgentInfo, Results, Shard, Used, load_results
from parity.trace.model import Trace


def split(plan: Plan, index: int, total: int, *, baseline: bool) -> Plan:
    """Dealt in turn by name, so that the slow scenarios of one folder do not all land on one machine."""
    if loose := [entry.file.path for entry in plan.entries if entry.file.loose]:
        raise ParityError(
            f"--shard splits the project's scenarios, and {shown(loose[0])} is not one."
            " Run that file by itself."
        )
    shard = Shard(index=index, total=total, inputs=inputs_digest(plan, baseline))
    return replace(plan, entries=plan.entries[index - 1 :: total], shard=shard)


def inputs_digest(plan: Plan, baseline: bool) -> str:
    """A digest of all but the agents that decides the verdicts. It holds nothing of the machine."""
    config, digest = plan.project.config, hashlib.sha256()
    waivers = [plain(waiver) | {"expires": str(waiver.expires)} for waiver in config.waivers]
    head = [version("agent-parity"), baseline, plain(config) | {"waivers": waivers}]
    digest.update(jsontext.canonical(head).encode())
    for entry in plan.entries:
        stored = stored_inputs(plan.project, entry.name, baseline=baseline)
        digest.update(jsontext.canonical([entry.name, plain(entry.scenario), stored]).encode())
    return digest.hexdigest()


@dataclass(frozen=True)
class Stored:
    """Results, and the run folders in which their traces may be."""

    results: Results
    folders: list[RunFolder]
    is_joined: bool = False
    _times: dict[RunFolder, dict[str, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, results: Results, root: Path, folders: list[RunFolder]) -> "Stored":
        """Results that were judged again have their traces in the runs that they name."""
        return cls(results, kept_runs(root) if results.judged else folders)

    def trace(self, scenario: str, role: Role) -> Trace | None:
        return next(filter(None, (each.trace(scenario, role) for each in self._holding(scenario))), None)

    def picture(self, scenario: str, role: Role, capture: str) -> bytes | None:
        pictures = (each.picture(scenario, role, capture) for each in self._holding(scenario))
        return next(filter(None, pictures), None)

    def seconds(self, scenario: str) -> float:
        """Zero where only the results were kept."""
        times = (self._seconds(each).get(scenario) for each in self._holding(scenario))
        return next(filter(None, times), 0)

    def _holding(self, scenario: str) -> list[RunFolder]:
        judged = self.results.judged
        return [each for each in self.folders if not judged or each.path.name == judged.runs.get(scenario)]

    def _seconds(self, folder: RunFolder) -> dict[str, float]:
        if folder not in self._times:
            origins = folder.origins() or Origins()
            self._times[folder] = {name: each.seconds for name, each in origins.scenarios.items()}
        return self._times[folder]


def stored_results(project: ProjectFolder, paths: Sequence[Path] = ()) -> Stored:
    """The results in `paths`, or else the last run's. Shards are joined, and must make a whole."""
    files = [file for path in paths for file in _results_files(path)] or _last_results(project.root)
    if not paths and last_run_was_cut_short(project.root):
        raise ParityError(
            "The last run did not finish, so it has no results. Run it again, "
            f"or report the one before it with: parity report {shlex.join(map(shown, files))}"
        )
    loaded = [(file, load_results(file)) for file in files]
    folders = [RunFolder(file.parent) for file in files]
    if len(loaded) == 1 and loaded[0][1].shard is None:
        return Stored.of(loaded[0][1], project.root, folders)
    shards = _whole_set(loaded)
    first, outcomes = loaded[0][1], {each.scenario: each for _, part in loaded for each in part.results}
    plan = make_plan(project.with_agents(first.reference.name, first.candidate.name), tiers=get_args(Tier))
    plan = replace(plan, entries=[entry for entry in plan.entries if entry.name in outcomes])
    if inputs_digest(plan, first.from_baseline) != shards[0].inputs:
        raise ParityError(
            "The shards are from other inputs: the config, a scenario, a stored trace or the version of "
            "parity is not what it is here. Run them again."
        )
    # A shard of baselines names only the versions that its own were recorded from.
    versions = {each for _, part in loaded for each in (part.reference.version or "").split(", ") if each}
    reference = AgentInfo(name=first.reference.name, version=", ".join(sorted(versions)) or None)
    joined = {
        "results": [outcomes[entry.name] for entry in plan.entries],
        "reference": reference if first.from_baseline else first.reference,
        "shard": None,
    }
    usage = Used.of([shard.usage for shard in shards])
    return Stored(tally(first.model_copy(update=joined), plan, usage), folders, is_joined=True)


def _whole_set(loaded: list[tuple[Path, Results]]) -> list[Shard]:
    def identity(results: Results) -> object:
        reference = results.reference.name if results.from_baseline else results.reference
        shard = results.shard
        return shard and (shard.total, shard.inputs, reference, results.candidate, results.options)

    for file, results in loaded:
        if results.shard is None:
            raise ParityError(
                f"{shown(file)}: these results are not a shard's, so they cannot be joined."
                " Give them alone, or give only shards."
            )
        if identity(results) != identity(loaded[0][1]):
            raise ParityError(
                f"{shown(file)} and {shown(loaded[0][0])} are shards from other inputs: their number, "
                "the options, the config, the scenarios or an agent's version differs."
                " Run them all again from one checkout."
            )
    shards = [results.shard for _, results in loaded if results.shard]
    total, counts = shards[0].total, Counter(shard.index for shard in shards)
    if doubled := [f"{index}/{total}" for index, count in counts.items() if count > 1]:
        raise ParityError(f"A shard is doubled: {some(doubled)}. Give each once.")
    if missing := [f"{index}/{total}" for index in range(1, total + 1) if index not in counts]:
        raise ParityError(f"A shard is missing: {some(missing, 10)}. Run it, and give every shard's results.")
    return shards


def _results_files(path: Path) -> list[Path]:
    """A folder is searched, since CI downloads each shard's artifact into a folder of its own."""
    if not path.is_dir():
        return [path]
    if found := sorted(path.rglob(RunFolder(path).results_file.name)) or sorted(path.glob("*.json")):
        return found
    raise ParityError(
        f"{shown(path)}: there are no results in this folder. Name the folder or file that holds them."
    )


def _last_results(root: Path) -> list[Path]:
    """The last run, and where that is a shard, the others that ran just before it."""
    runs = finished_runs(root)
    if (last := runs[0].results().shard) is None:
        return [runs[0].results_file]
    shards = ((run.results().shard, run.results_file) for run in runs)
    recent = list(takewhile(lambda each: each[0] and each[0].total == last.total, shards))
    files: dict[int, Path] = {}
    for shard, file in reversed(recent):
        assert shard is not None
        # A shard that comes again begins another round, in which the agents may be others.
        if shard.index in files:
            files = {}
        files[shard.index] = file
    return list(files.values())
