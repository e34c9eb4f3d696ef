"""`parity judge`: the newest stored run of each scenario, under today's rules."""

import filecmp
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from parity.base.errors import ParityError
from parity.base.safe_text import some
from parity.compare.evidence import Evidence
from parity.compare.facets.shared import Role
from parity.compare.judgement import PASSING, Judgement, Reason, ReasonCode
from parity.compare.verdict import Judge
from parity.config.project import ProjectFolder
from parity.generate.adaptation import is_out_of_date
from parity.store.baselines import as_recorded
from parity.store.cassettes.folder import Cassettes
from parity.store.fingerprint import build_of
from parity.suite.aggregate import tally
from parity.suite.history import RunFolder, kept_runs, new_run
from parity.suite.origins import Origins, ScenarioOrigin, StoredRun, ignored, scenario_inputs
from parity.suite.plan import Entry, Plan
from parity.suite.results import AgentInfo, Judged, Result, Results, Used
from parity.suite.shards import inputs_digest
from parity.trace.masking import masks_stamp
from parity.trace.model import Trace

# No rule bears on these, and the traces do not show them.
_SETTLED = {ReasonCode.CANNOT_DRIVE, ReasonCode.NO_REAL_MODEL, ReasonCode.NO_BASELINE, ReasonCode.NO_CASSETTE}
_SETTLED |= {
    ReasonCode.CANDIDATE_LEFT_CASSETTE,
    ReasonCode.REFERENCE_LEFT_CASSETTE,
    ReasonCode.NOT_ALLOWED,
    ReasonCode.OUTSIDE_WORKSPACE,
}


@dataclass
class _Source:
    folder: RunFolder
    results: Results

    @cached_property
    def origins(self) -> Origins | None:
        """The first release did not store them."""
        return self.folder.origins()

    @cached_property
    def by_name(self) -> dict[str, Result]:
        return {each.scenario: each for each in self.results.results}

    def origin(self, name: str) -> ScenarioOrigin | None:
        return self.origins.scenarios.get(name) if self.origins else None


def rejudge(plan: Plan, *, baseline: bool, options: list[str]) -> Results:
    """Scenarios with no stored run count as not run."""
    project, config = plan.project, plan.project.config
    sources = _newest(plan, baseline)
    if not sources:
        how = " from baselines" if baseline else ""
        raise ParityError(
            f"No stored run of these scenarios compares {config.reference}{how} with {config.candidate}. "
            "First: parity run"
        )
    plan = replace(plan, entries=[entry for entry in plan.entries if entry.name in sources])
    newest = max(sources.values(), key=lambda source: source.folder.path.name).results
    ran = [config.candidate] if baseline else [config.reference, config.candidate]
    builds = {name: build_of(project, name) for name in ran}
    outcomes = [_result(project, entry, sources[entry.name], baseline) for entry in plan.entries]
    judged = Judged(
        inputs=inputs_digest(plan, baseline),
        runs={name: source.folder.path.name for name, source in sources.items()},
        builds=builds,
        doubts=list(_doubts(sources, builds)),
    )
    origins = [source.origin(name) for name, source in sources.items()]
    usage = Used.of([origin.usage for origin in origins if origin])
    # Only a run shows whether a mask matches anything, so one that is newer than the runs is taken to.
    masks = [mask for mask in config.masks if mask not in newest.unused_masks]
    fresh = {"results": outcomes, "options": options, "shard": None, "judged": judged}
    return tally(newest.model_copy(update=fresh), plan, Used.of([usage, Used(masks=masks)]))


def keep(plan: Plan, results: Results) -> None:
    """As the last results, for `parity report` and `parity run --failed`."""
    with new_run(plan.project.root, plan.suite) as folder:
        folder.finish(results)


def _newest(plan: Plan, baseline: bool) -> dict[str, _Source]:
    config, wanted = plan.project.config, {entry.name: entry.file.loose for entry in plan.entries}
    sources: dict[str, _Source] = {}
    for folder in kept_runs(plan.project.root):
        if len(sources) == len(wanted):
            break
        if folder.has_runs:
            source = _Source(folder, folder.results())
            if source.results.sides == (config.reference, config.candidate, baseline):
                # A file that was named on the command line may share its name with a scenario of the suite.
                own = [name for name, each in source.by_name.items() if wanted.get(name) == bool(each.file)]
                sources = dict.fromkeys(own, source) | sources
    return sources


def _doubts(sources: dict[str, _Source], builds: dict[str, str]) -> Iterator[str]:
    if unknown := sorted(name for name, source in sources.items() if not source.origins):
        yield f"an earlier release of parity stored {some(unknown)}, and did not note of which build"
    for agent, now in builds.items():
        seen = defaultdict[tuple[str, AgentInfo], list[str]](list)
        for name, source in sorted(sources.items()):
            if source.origins:
                results = source.results
                info = results.candidate if results.candidate.name == agent else results.reference
                seen[source.origins.builds.get(agent, ""), info].append(name)
        stale = sorted(name for (build, _), names in seen.items() if build != now for name in names)
        versions = [*dict.fromkeys(str(info.version) for _, info in seen)]
        if len(seen) > 1:
            which = f"versions {some(versions)}" if versions[1:] else f"out of date: {some(stale)}"
            yield f"the runs are of {len(seen)} different builds of {agent} ({which})"
        elif stale:
            yield f"the runs are out of date: the build of {agent} has changed since they were stored"


def _result(project: ProjectFolder, entry: Entry, source: _Source, baseline: bool) -> Result:
    stored = source.by_name[entry.name]
    judgement = _judgement(project, entry, source, baseline)
    if isinstance(judgement, str):
        words = f"the stored run is out of date: {judgement}. Run it again"
        judgement = Judgement.of(Reason(ReasonCode.OUT_OF_DATE, words))
    runs = {"reference_run": stored.reference_run, "candidate_run": stored.candidate_run}
    return Result.judged(
        judgement, entry.name, entry.scenario, milestone=entry.milestone, file=stored.file, **runs
    )


def _judgement(project: ProjectFolder, entry: Entry, source: _Source, baseline: bool) -> Judgement | str:
    """Or else why the stored run cannot be judged."""
    name, scenario, config = entry.name, entry.scenario, project.config
    stored, origin = source.by_name[name], source.origin(name)
    if origin and origin.inputs != scenario_inputs(project, name, scenario, baseline=baseline):
        return "the scenario, its services, its cassette or its baseline changed"
    if origin and is_out_of_date(origin.adaptation, scenario, config):
        return 'the way it adapts changed ("own_tools", "fit_answers", [fuzz] or "sandbox")'
    if stored.reason_code in _SETTLED:
        return Judgement(**{key: getattr(stored, key) for key in Judgement.model_fields})
    runs = origin.runs if origin else _first_release_runs(source.folder, stored)
    ours, theirs = (_evidence(source.folder, name, runs.get(role, [])) for role in Role)
    if why := _why_lossy(project, source, origin, [run.trace for run in ours + theirs]):
        return why
    if scenario.tier == "cassette":
        if isinstance(cassette := Cassettes(project).load(name), Reason):
            return Judgement.of(cassette)
        scenario = cassette.script(scenario)
    if baseline:
        scenario = as_recorded(scenario, ours[0].trace) if ours else scenario
    judge = Judge(config, name, scenario.adapted(origin.adaptation if origin else None), config.pair)
    if scenario.tier == "live":
        return judge.judge(ours, theirs, origin.unplayed) if origin else "its trials were not stored whole"
    if not ours or not theirs:
        return (judge.judge_reference(ours) if ours else None) or "it lacks a run that today's rules need"
    judgement = judge.judge(ours, theirs)
    is_unconfirmed = judgement.verdict in PASSING and stored.verdict not in PASSING and len(theirs) == 1
    if is_unconfirmed and judge.hinges_on_ids(ours[0], theirs[0]):
        return "only a second run can tell whether its ids are random"
    return judgement


def _why_lossy(
    project: ProjectFolder, source: _Source, origin: ScenarioOrigin | None, traces: list[Trace]
) -> str:
    """What a run masked or ignored is not in its traces, so a rule that is gone cannot be undone."""
    masks = project.config.masks
    if source.origins and (gone := sorted({*source.origins.ignore} - {*ignored(project)})):
        return f'it ignored "{gone[0]}", which the config no longer does'
    if origin:
        lost = [mask for mask in origin.usage.masks if mask not in masks]
        return f"it had the mask '{lost[0].pattern}', which the config no longer has" if lost else ""
    known = {None, *(masks_stamp(masks[:count])["masks"] for count in range(len(masks) + 1))}
    had = {(trace.recorded_from or {}).get("masks") for trace in traces}
    return "" if had <= known else "it had other masks"


def _first_release_runs(folder: RunFolder, stored: Result) -> dict[Role, list[StoredRun]]:
    name, stderr = stored.scenario, stored.candidate_run.stderr_tail if stored.candidate_run else ""

    def runs(role: Role) -> Iterator[StoredRun]:
        for suffix in ("", "-again", *(f"-again-{number}" for number in range(2, 1000))):
            if not folder.folder(name, role + suffix).is_dir():
                return
            yield StoredRun(name=role + suffix, stderr=stderr)

    return {role: [*runs(role)] for role in Role}


def _evidence(folder: RunFolder, name: str, runs: list[StoredRun]) -> list[Evidence]:
    evidence: list[Evidence] = []
    files = [folder.trace_file(name, run.name) for run in runs]
    # With one run lost, the others could pass for more than they show.
    if not all(file.is_file() for file in files):
        return []
    for run, file in zip(runs, files, strict=True):
        # Most reruns are the first run over again, and reading a trace is a fifth of judging it.
        if evidence and run.aside == runs[0].aside and filecmp.cmp(file, files[0], shallow=False):
            trace = evidence[0].trace
        else:
            trace = Trace.from_file(file)
            if "aside" in run.model_fields_set:
                trace = trace.model_copy(update={"aside": run.aside})
        evidence.append(Evidence(trace, None, run.void, run.stderr))
    return evidence
