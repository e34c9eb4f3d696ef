"""Recording a reference's baselines."""

from collections.abc import Callable

from parity.compare.diff import diff
from parity.compare.facets.shared import Role
from parity.compare.normalize import with_constant_ids
from parity.store.baseline_proposals import Proposals
from parity.store.baselines import Baselines
from parity.store.cassettes.folder import Cassettes
from parity.suite.execute import run_info
from parity.suite.history import clear_project_drafts
from parity.suite.plan import Entry, Plan
from parity.suite.pool import Pool
from parity.suite.results import Outcome
from parity.suite.trial import Sides, Trial
from parity.trace.model import Trace


def baseline_status(outcomes: list[Outcome]) -> int:
    states = {outcome.state for outcome in outcomes}
    return 1 if "proposed" in states else 3 if "refused" in states or not states - {"skipped"} else 0


async def record_baselines(plan: Plan, pool: Pool, on_outcome: Callable[[Outcome], None]) -> list[Outcome]:
    project = plan.project
    runner, baselines = pool.runner(project, project.config.reference), Baselines(project)
    sides = Sides(pool, project.config, runner, cassettes=Cassettes(project))
    clear_project_drafts(project.root)
    for entry in plan.entries:
        runner.check_origin(entry.scenario)
    version = await runner.version()

    async def record(entry: Entry) -> Outcome:
        return await _record(entry.name, Trial(sides, entry.name, entry.scenario), baselines, version)

    return await pool.map(record, plan.entries, on_outcome)


async def _record(name: str, trial: Trial, baselines: Baselines, version: str | None) -> Outcome:
    stored, proposals = baselines.load(name), Proposals(baselines)
    await trial.take_precautions()
    if not trial.obstacle:
        await trial.begin(Role.REFERENCE)
    if reason := trial.obstacle:
        return Outcome(name, "skipped" if reason.verdict == "skipped" else "refused", [reason.text])
    [recording] = trial.runs[Role.REFERENCE]
    trace = _with_recurring_ids(
        baselines.stamp(recording.trace, trial.written, version, trial.adaptation), stored
    )
    if stored and stored.screens and trace.screens and not _screens_differ(stored, trace):
        # A masked value may have another width, which is other bytes and no change.
        trace = trace.model_copy(update={"screens": stored.screens})
    refusal = trial.judge.why_no_baseline(trial.evidence(Role.REFERENCE))
    if not refusal and stored != trace:
        [again] = await trial.run(Role.REFERENCE)
        trace = _with_recurring_ids(trace, again.trace)
        refusal = trial.judge.why_no_baseline(trial.evidence(Role.REFERENCE))
    if refusal:
        run = run_info(recording, trial.scenario)
        return Outcome(name, "refused", [refusal.reason or ""], masks=refusal.proposed_masks, run=run)
    if stored is None:
        proposals.accept(name, trace)
        return Outcome(name, "new")
    if stored == trace and stored.recorded_from == trace.recorded_from:
        proposals.reject(name)
        return Outcome(name, "unchanged")
    proposals.propose(name, trace)
    return Outcome(name, "proposed")


def _with_recurring_ids(trace: Trace, other_run: Trace | None) -> Trace:
    """A baseline cannot be run again, so it says which of its ids are the same in every run."""
    return with_constant_ids([trace, *filter(None, [other_run])])[0][0]


def _screens_differ(stored: Trace, trace: Trace) -> bool:
    """Also where only one of them has links or images."""
    found = diff(stored, trace)
    return any(
        name.startswith("screens") for name in [*found.not_compared, *(f.facet for f in found.findings)]
    )
