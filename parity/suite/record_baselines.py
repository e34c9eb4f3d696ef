"""Recording a reference's baselines."""

from collections.abc import Callable
from dataclasses import replace

from parity.compare.diff import diff
from parity.compare.facets.shared import Role
from parity.compare.facets.shared.readings import hinges_on_readings
from parity.compare.migrations.baselines import as_recorded, holds_credential, is_same_under_older_rules
from parity.compare.normalize import with_constant_ids
from parity.compare.verdict import pooled
from parity.scenario.model import Scenario
from parity.store.baseline_proposals import Proposals
from parity.store.baselines import Baselines, recorded_adaptation, recorded_version
from parity.store.cassettes.folder import CassetteFolder
from parity.store.state_folder import clear_project_drafts
from parity.suite.execute import run_info
from parity.suite.plan import Entry, Plan
from parity.suite.pool import Pool
from parity.suite.results import Outcome
from parity.suite.sides import Sides
from parity.suite.trial import RUNS_FOR_A_RACE, RUNS_FOR_A_STOPWATCH, Trial
from parity.trace.model import Trace
from parity.trace.readings import FACETS_WITH_READINGS, steady_readings

CREDENTIAL_IN_CLEAR = (
    "the stored baseline holds a credential in clear, which the new one hides."
    " If the baseline was committed or shared, revoke that credential"
)


def baseline_status(outcomes: list[Outcome]) -> int:
    """Return the exit status of `parity record`."""
    states = {outcome.state for outcome in outcomes}
    if "proposed" in states:
        return 1
    if "refused" in states or states <= {"skipped"}:
        return 3
    return 0


async def record_baselines(plan: Plan, pool: Pool, on_outcome: Callable[[Outcome], None]) -> list[Outcome]:
    project = plan.project
    runner = pool.runner(project, project.config.reference)
    sides = Sides(pool, project.config, runner, cassettes=CassetteFolder(project))
    clear_project_drafts(project.root)
    for entry in plan.entries:
        runner.check_origin(entry.scenario)
    recorder = _Recorder(sides, Baselines(project), await runner.version())
    return await pool.map(recorder.record, plan.entries, on_outcome)


class _Recorder:
    def __init__(self, sides: Sides, baselines: Baselines, version: str | None) -> None:
        self._sides = sides
        self._baselines = baselines
        self._proposals = Proposals(baselines)
        self._version = version

    async def record(self, entry: Entry) -> Outcome:
        name = entry.name
        stored = self._baselines.load(name)
        scenario = as_recorded(entry.scenario, stored) if stored else entry.scenario
        trial = Trial(self._sides, name, scenario)
        await trial.take_precautions()
        if not trial.obstacle:
            await trial.begin(Role.REFERENCE)
        if trial.obstacle:
            state = "skipped" if trial.obstacle.verdict == "skipped" else "refused"
            return Outcome(name, state, [trial.obstacle.text])

        [recording] = trial.runs[Role.REFERENCE]
        trace = self._baselines.stamp(recording.trace, trial.written, self._version, trial.adaptation)
        trace = _aligned_with(trace, stored)
        supplied = trial.written.behaviour()
        has_credential = stored is not None and holds_credential(stored, supplied, self._baselines.secrets)
        refusal = trial.judge.why_no_baseline(trial.evidence(Role.REFERENCE))
        if stored and not has_credential:
            is_unchanged = (
                not refusal
                and stored.recorded_from == trace.recorded_from
                and _is_same_behaviour(stored, trace, trial.written)
                and await _has_same_readings(stored, trial)
            )
            if is_unchanged or await self._holds_with_its_own_steps(entry, stored, trial):
                self._proposals.reject(name)
                return Outcome(name, "unchanged")

        if not refusal and (stored != trace or trace.aside.readings):
            await _run_until_readings_are_known(trial)
            trace = _with_recurring_ids(trace, trial.runs[Role.REFERENCE][1].trace)
            await _run_until_races_are_known(trial)
            seen = _pooled_run(trial).aside
            changes = {"readings": seen.readings, "racing_events": seen.racing_events}
            trace = trace.model_copy(update={"aside": trace.aside.model_copy(update=changes)})
            refusal = trial.judge.why_no_baseline(trial.evidence(Role.REFERENCE))
        if refusal:
            run = run_info(recording, trial.scenario)
            return Outcome(name, "refused", [refusal.reason or ""], masks=refusal.proposed_masks, run=run)
        if stored is None:
            self._proposals.accept(name, trace)
            return Outcome(name, "new")
        self._proposals.propose(name, trace)
        return Outcome(name, "proposed", [CREDENTIAL_IN_CLEAR] if has_credential else [])

    async def _holds_with_its_own_steps(self, entry: Entry, stored: Trace, trial: Trial) -> bool:
        """Return whether the reference still gives the baseline, with the steps adapted as they were then.

        Another release of parity may invent other calls for the same tools, which is no change in the agent.
        """
        if recorded_adaptation(stored) == trial.adaptation or recorded_version(stored) != self._version:
            return False
        runner = self._sides.runners[Role.REFERENCE]
        sides = replace(self._sides, reference=self._baselines, candidate=runner)
        replay = Trial(sides, entry.name, entry.scenario)
        await replay.take_precautions()
        if replay.obstacle:
            return False
        [recording] = await replay.run(Role.CANDIDATE)
        if replay.judge.why_no_baseline(replay.evidence(Role.CANDIDATE)):
            return False
        return _is_same_behaviour(stored, _aligned_with(recording.trace, stored), replay.written)


async def _has_same_readings(stored: Trace, trial: Trial) -> bool:
    """Return whether the reference still chooses the baseline's durations and expiries."""
    [recording] = trial.runs[Role.REFERENCE]
    if stored.normalized != recording.trace.normalized:
        return True
    if hinges_on_readings(stored, recording.trace):
        await _run_until_readings_are_known(trial)
    if not (stored.aside.readings or recording.trace.aside.readings):
        return True
    findings = diff(stored, _aligned_with(_pooled_run(trial), stored)).findings
    return not any(finding.facet in FACETS_WITH_READINGS for finding in findings)


async def _run_until_readings_are_known(trial: Trial) -> None:
    """Make sure of a second run, and make more while a duration has not varied, since it may yet."""
    runs = trial.runs[Role.REFERENCE]
    while len(runs) < 2 + RUNS_FOR_A_STOPWATCH:
        constants = steady_readings(_pooled_run(trial).aside.readings).values()
        if len(runs) > 1 and not any(each.durations for each in constants):
            return
        await trial.run(Role.REFERENCE)


async def _run_until_races_are_known(trial: Trial) -> None:
    """Make more runs of an agent whose events race, since a baseline cannot show more of its orders later."""
    if _pooled_run(trial).aside.racing_events:
        await trial.run(*[Role.REFERENCE] * RUNS_FOR_A_RACE)


def _pooled_run(trial: Trial) -> Trace:
    return pooled([run.trace for run in trial.runs[Role.REFERENCE]])[0]


def _is_same_behaviour(stored: Trace, trace: Trace, scenario: Scenario) -> bool:
    if stored.aside.racing_events:
        return not diff(stored, trace).findings
    return stored == trace or is_same_under_older_rules(stored, trace, scenario.behaviour())


def _aligned_with(trace: Trace, stored: Trace | None) -> Trace:
    """Return the new trace with the stored one's spelling of what is no change."""
    trace = _with_recurring_ids(trace, stored)
    if stored and stored.screens and trace.screens and not _screens_differ(stored, trace):
        # A masked value may have another width, which is other bytes and no change.
        return trace.model_copy(update={"screens": stored.screens})
    return trace


def _with_recurring_ids(trace: Trace, other_run: Trace | None) -> Trace:
    """Name the ids that are the same in both runs. A baseline cannot be run again to show which those are."""
    runs = [trace, other_run] if other_run else [trace]
    [named_runs] = with_constant_ids(runs)
    return named_runs[0]


def _screens_differ(stored: Trace, trace: Trace) -> bool:
    """Return whether the screens differ, which they also do where only one has links or images."""
    found = diff(stored, trace)
    facets = [*found.not_compared, *(finding.facet for finding in found.findings)]
    return any(name.startswith("screens") for name in facets)
