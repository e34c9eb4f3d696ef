"""`parity judge`: the newest stored run of each scenario, under today's rules."""

from dataclasses import dataclass
from functools import cached_property

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.printable_text import short_list
from parity.compare.evidence import Evidence
from parity.compare.facets.shared import Role
from parity.compare.judgement import PASSING, Judgement, Reason, ReasonCode
from parity.compare.migrations.baselines import as_recorded
from parity.compare.verdict import Judge
from parity.generate.adaptation import is_out_of_date
from parity.model.tool_mapping import in_scenario_names
from parity.store.cassettes.folder import CassetteFolder
from parity.store.fingerprint import Fingerprint, changed_parts
from parity.store.runs import Manifest, RunRecord, ScenarioRecord, new_folder
from parity.store.snapshot import Snapshot
from parity.suite.aggregate import tally
from parity.suite.history import FinishedRun, kept_runs, save_results
from parity.suite.plan import Entry, Plan
from parity.suite.results import Judged, Result, Results, Usage
from parity.suite.scenario_fingerprint import entry_parts, plan_parts
from parity.suite.stored_results import StoredResults

# No rule bears on these reasons, and the traces do not show them, so the stored verdict stands.
_FINAL_REASONS = {
    ReasonCode.CANNOT_DRIVE,
    ReasonCode.NO_REAL_MODEL,
    ReasonCode.NO_BASELINE,
    ReasonCode.NO_CASSETTE,
    ReasonCode.CANDIDATE_LEFT_CASSETTE,
    ReasonCode.REFERENCE_LEFT_CASSETTE,
    ReasonCode.NOT_ALLOWED,
    ReasonCode.OUTSIDE_WORKSPACE,
}


class _OutOfDate(Exception):
    """The stored runs of a scenario cannot be judged. The message says why."""


@dataclass
class _Source:
    """An earlier command that has the newest runs of some scenarios."""

    folder: FinishedRun
    manifest: Manifest
    fingerprint: Fingerprint
    results: Results

    @cached_property
    def by_name(self) -> dict[str, Result]:
        return self.results.by_name

    @property
    def versions(self) -> dict[str, str | None]:
        """The version of each agent that ran."""
        agents = [self.results.reference, self.results.candidate]
        return {agent.name: agent.version for agent in agents if agent.name in self.fingerprint.agents}

    def is_same_build(self, other: "_Source") -> bool:
        return self.versions == other.versions and not self.fingerprint.changes(other.fingerprint)


def rejudge(plan: Plan, *, baseline: bool, options: list[str]) -> Results:
    """Judge the plan's stored runs. A scenario that has none counts as not run."""
    config = plan.project.config
    sources = _find_sources(plan, baseline)
    if not sources:
        how = " from baselines" if baseline else ""
        raise ParityError(
            f"No stored run of these scenarios compares {config.reference}{how} with {config.candidate}. "
            "First: parity run"
        )
    plan = plan.only(sources)
    newest = max(sources.values(), key=lambda source: source.folder.path.name)
    outcomes = []
    # Only a run shows whether a mask matches anything, so one that is newer than the runs is taken to.
    usage = [Usage(masks=[mask for mask in config.masks if mask not in newest.results.unused_masks])]
    for entry in plan.entries:
        source = sources[entry.name]
        record = source.folder.scenario(entry.name)
        outcomes.append(_judge_entry(plan, entry, source, record))
        if record:
            usage.append(Usage.in_scenario(record))
    judged = _describe_sources(plan, sources, newest)
    update = {"results": outcomes, "options": options, "shard": None, "judged": judged}
    results = newest.results.model_copy(update=update)
    return tally(results, plan, Usage.of(usage), StoredResults.of(results, plan.project.root, []).lines)


def keep(plan: Plan, results: Results) -> None:
    """Store the results as the last ones, for `parity report` and `parity run --failed`."""
    with new_folder(plan.project.root, plan.has_scenario) as folder:
        save_results(folder, results)


def _find_sources(plan: Plan, baseline: bool) -> dict[str, _Source]:
    """Return, by scenario, the newest finished command that ran it with these agents."""
    config = plan.project.config
    is_loose = {entry.name: entry.file.loose for entry in plan.entries}
    sources: dict[str, _Source] = {}
    for folder in kept_runs(plan.project.root):
        if len(sources) == len(is_loose):
            break
        manifest = folder.manifest
        if manifest is None or manifest.sides != (config.reference, config.candidate, baseline):
            continue
        if folder.fingerprint is None:
            continue
        source = _Source(folder, manifest, folder.fingerprint, folder.results())
        for name, result in source.by_name.items():
            # A file that was named on the command line may share its name with a scenario of the suite.
            if is_loose.get(name) == bool(result.file):
                sources.setdefault(name, source)
    return sources


def _describe_sources(plan: Plan, sources: dict[str, _Source], newest: _Source) -> Judged:
    """Say what the runs were made from, and how that differs from what is there now."""
    now = Snapshot(plan.project, newest.fingerprint.agents).fingerprint
    distinct = {source.folder: source for source in sources.values()}
    changes = {folder: source.fingerprint.changes(now) for folder, source in distinct.items()}
    changed = list(dict.fromkeys(name for names in changes.values() for name in names))
    builds: list[_Source] = []
    for source in distinct.values():
        if not any(source.is_same_build(build) for build in builds):
            builds.append(source)

    doubts = []
    if len(builds) > 1:
        stale = sorted(name for name, source in sources.items() if changes[source.folder])
        detail = (
            f"out of date: {short_list(stale)}, since {short_list(changed)} changed"
            if stale
            else _versions(builds)
        )
        doubts.append(f"the runs are of {len(builds)} different builds ({detail})")
    elif changed:
        doubts.append(f"the runs are out of date: {short_list(changed)} changed since they were stored")

    suite = plan_parts(plan, baseline=newest.manifest.from_baseline)
    return Judged(
        inputs=jsontext.digest(suite),
        runs={name: source.folder.path.name for name, source in sources.items()},
        builds={name: now.digest(name) for name in now.agents},
        doubts=doubts,
        is_mixed=len(builds) > 1,
        fingerprint=newest.fingerprint.model_copy(update={"suite": suite}),
    )


def _versions(builds: list[_Source]) -> str:
    versions = [
        f"{name} {version}" for build in builds for name, version in build.versions.items() if version
    ]
    return f"versions {short_list(list(dict.fromkeys(versions)), 4)}"


def _judge_entry(plan: Plan, entry: Entry, source: _Source, record: ScenarioRecord | None) -> Result:
    stored = source.by_name[entry.name]
    try:
        if record is None:
            raise _OutOfDate("its record is damaged")
        judgement = _judge_runs(plan, entry, source, record)
    except _OutOfDate as reason:
        words = f"the stored run is out of date: {reason}. Run it again"
        judgement = Judgement.of(Reason(ReasonCode.OUT_OF_DATE, words))
    return Result.judged(
        judgement,
        entry.name,
        entry.scenario,
        milestone=entry.milestone,
        file=stored.file,
        reference_run=stored.reference_run,
        candidate_run=stored.candidate_run,
    )


def _judge_runs(plan: Plan, entry: Entry, source: _Source, record: ScenarioRecord) -> Judgement:
    config = plan.project.config
    scenario = in_scenario_names(entry.scenario, [agent.tools for agent in config.pair])
    stored = source.by_name[entry.name]
    from_baseline = source.manifest.from_baseline
    changed = changed_parts(record.parts, entry_parts(plan, entry, baseline=from_baseline))
    if changed:
        raise _OutOfDate(f"{' and '.join(changed)} changed")
    if is_out_of_date(record.adaptation, scenario, config):
        raise _OutOfDate('the way it adapts changed ("own_tools", "fit_answers", [fuzz] or "sandbox")')
    if stored.reason_code in _FINAL_REASONS:
        return Judgement(**{key: getattr(stored, key) for key in Judgement.model_fields})
    _check_nothing_was_hidden(plan, source.manifest, record)

    reference_runs = _load_evidence(source.folder, record, Role.REFERENCE)
    candidate_runs = _load_evidence(source.folder, record, Role.CANDIDATE)
    if scenario.tier == "cassette":
        cassette = CassetteFolder(plan.project).load(entry.name)
        if isinstance(cassette, Reason):
            return Judgement.of(cassette)
        scenario = cassette.script(scenario)
    if from_baseline and reference_runs:
        scenario = as_recorded(scenario, reference_runs[0].trace)
    judge = Judge(config, entry.name, scenario.adapted(record.adaptation), config.pair)
    if scenario.tier == "live":
        return judge.judge(reference_runs, candidate_runs, record.unplayed)
    if not reference_runs or not candidate_runs:
        # The reference alone may have settled it, as when it lacks a tool.
        settled = judge.judge_reference(reference_runs) if reference_runs else None
        if settled is None:
            raise _OutOfDate("it lacks a run that today's rules need")
        return settled

    judgement = judge.judge(reference_runs, candidate_runs)
    is_newly_passing = judgement.verdict in PASSING and stored.verdict not in PASSING
    is_unconfirmed = is_newly_passing and len(candidate_runs) == 1
    if is_unconfirmed and judge.hinges_on_ids(reference_runs[0], candidate_runs[0]):
        raise _OutOfDate("only a second run can tell whether its ids are random")
    return judgement


def _check_nothing_was_hidden(plan: Plan, manifest: Manifest, record: ScenarioRecord) -> None:
    """Raise if a mask or an `ignore` of the runs is gone, since their traces lack what that rule hid."""
    for path in manifest.ignore:
        if path not in plan.ignored_paths:
            raise _OutOfDate(f'it ignored "{path}", which the config no longer does')
    for mask in Usage.in_scenario(record).masks:
        if mask not in plan.project.config.masks:
            raise _OutOfDate(f"it had the mask '{mask.pattern}', which the config no longer has")


def _load_evidence(folder: FinishedRun, scenario: ScenarioRecord, role: Role) -> list[Evidence]:
    """Return one side's runs, or none if one is lost, since the others could pass for more than they show."""
    by_name = {run.name: run for run in scenario.runs}
    records = [by_name[name] for name in scenario.judged.get(role, [])]
    evidence: list[Evidence] = []
    for record in records:
        # Most reruns are the first run over again, and reading a trace is a fifth of judging it.
        if (
            evidence
            and _is_same_run(record, records[0])
            and folder.has_intact_trace(scenario.scenario, record)
        ):
            trace = evidence[0].trace
        else:
            recording = folder.load_run(scenario.scenario, record)
            if recording is None:
                return []
            trace = recording.trace
        evidence.append(Evidence(trace, None, record.void, record.stderr_tail))
    return evidence


def _is_same_run(one: RunRecord, other: RunRecord) -> bool:
    return one.trace_digest == other.trace_digest and one.aside == other.aside
