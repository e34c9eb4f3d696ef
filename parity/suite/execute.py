"""Running a plan: both agents on each scenario, and a verdict on each."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from parity.base.errors import ParityError
from parity.base.safe_text import tell
from parity.compare.evidence import offered_tools, reached_model
from parity.compare.facets.shared import Role
from parity.compare.judgement import Judgement
from parity.compare.run_checks import unmeant_failures
from parity.config.project import ProjectFolder
from parity.run.recording import Recording
from parity.run.runner import NO_VERSION, Runner
from parity.run.upstream.client import Client
from parity.scenario.model import Scenario
from parity.store.baselines import Baselines, recorded_version
from parity.store.cassettes.folder import Cassettes
from parity.store.fingerprint import build_of
from parity.store.run_cache import RunCache
from parity.store.state_folder import state_folder
from parity.suite.aggregate import tally
from parity.suite.history import RunFolder, new_run
from parity.suite.live_model import LiveModel
from parity.suite.origins import Origins, ScenarioOrigin, StoredRun, ignored, scenario_inputs
from parity.suite.plan import Entry, Plan
from parity.suite.pool import Pool
from parity.suite.results import AgentInfo, Result, Results, RunInfo, Used
from parity.suite.scenario_order import by_urgency
from parity.suite.shards import Stored
from parity.suite.tool_discovery import Greetings
from parity.suite.trial import Sides, Trial
from parity.versions.release import release_in

# Warming up costs three launches.
_FEWEST_TO_WARM = 4


class SuiteRun:
    def __init__(
        self,
        plan: Plan,
        pool: Pool,
        *,
        baseline: bool = False,
        trials: int | None = None,
        interactive: bool = False,
        fresh: bool = False,
    ) -> None:
        project, config = plan.project, plan.project.config
        self._plan = plan

        # Trials are there to show how runs vary.
        is_kept = pool.is_local and not interactive and (trials or 1) == 1

        def runner(name: str) -> Runner:
            is_warm = is_kept and config.agents[name].warm and len(plan.entries) >= _FEWEST_TO_WARM
            return replace(pool.runner(project, name), interactive=interactive, may_be_warm=is_warm)

        live = None
        if any(entry.scenario.tier == "live" for entry in plan.entries):
            live = LiveModel(Client(project.upstream), trials or config.live.trials)
        reference = Baselines(project) if baseline else runner(config.reference)
        self._candidate = runner(config.candidate)
        self._sides = Sides(pool, config, reference, self._candidate, Cassettes(project), live, trials or 1)
        for side in self._sides.runners.values() if pool.is_local else []:
            for entry in plan.entries:
                side.check_origin(entry.scenario)
        runners = self._sides.runners.values() if is_kept else []
        self._memory = RunCache(state_folder(project.root) / "reuse", runners, config, fresh=fresh)
        self._origins: dict[str, ScenarioOrigin] = {}
        self._baseline_versions: set[str] = set()

    async def execute(self, options: list[str], on_result: Callable[[Result], object]) -> Stored:
        plan, sides, shard = self._plan, self._sides, self._plan.shard
        with new_run(plan.project.root, plan.suite, shard.total if shard else 1) as folder:
            builds = {each.name: build_of(plan.project, each.name) for each in sides.runners.values()}
            async with sides.pool as pool:
                reference, candidate = await pool.map(self._describe, [sides.reference, self._candidate])
                outcomes = await self._outcomes(folder, on_result)
                installed = await self._installed_reference()
            if from_baseline := isinstance(sides.reference, Baselines):
                versions = ", ".join(sorted(self._baseline_versions))
                reference = AgentInfo(name=reference.name, version=versions or None)
            usage = Used.of([origin.usage for origin in self._origins.values()])
            results = Results(
                results=outcomes,
                reference=reference,
                candidate=candidate,
                from_baseline=from_baseline,
                installed_reference=installed,
                options=options,
                shard=shard and shard.model_copy(update={"usage": usage}),
            )
            origins = Origins(builds=builds, ignore=ignored(plan.project), scenarios=self._origins)
            folder.finish(results := tally(results, plan, usage), origins)
        return Stored(results, [folder])

    async def _outcomes(self, folder: RunFolder, on_result: Callable[[Result], object]) -> list[Result]:
        pool, entries = self._sides.pool, by_urgency(self._plan)
        pool.memory = self._memory
        try:
            outcomes = await pool.map(partial(self._scenario, folder), entries, on_result)
            if problem := await self._memory.mismatch(pool.run_anew):
                tell(f"All scenarios run again, since {problem}.")
                folder.forget_runs()
                self._sides = replace(self._sides, greetings=Greetings())
                outcomes = await pool.map(partial(self._scenario, folder), entries)
            by_name = {each.scenario: each for each in outcomes}
            return [by_name[entry.name] for entry in self._plan.entries]
        finally:
            pool.memory = None
            self._memory.close()

    async def _describe(self, side: Runner | Baselines) -> AgentInfo:
        version = await side.version(self._sides.pool.run) if isinstance(side, Runner) else None
        return AgentInfo(name=side.name, version=version)

    async def _installed_reference(self) -> str | None:
        """Its version, where some baseline is from another."""
        if not isinstance(self._sides.reference, Baselines) or not self._baseline_versions:
            return None
        version = await installed_version(self._plan.project, self._sides.reference.name, self._sides.pool)
        return None if self._baseline_versions == {version} else version

    async def _scenario(self, folder: RunFolder, entry: Entry) -> Result:
        project, baseline = self._plan.project, isinstance(self._sides.reference, Baselines)
        inputs, start = (
            scenario_inputs(project, entry.name, entry.scenario, baseline=baseline),
            time.monotonic(),
        )
        trial = Trial(self._sides, entry.name, entry.scenario)
        judgement, usage, stored = await trial.play(), [], {}
        for name, run in trial.named_runs():
            usage.append(Used(masks=list(run.used_masks)))
            folder.keep(entry.name, name, run.files())
            stored[id(run)] = StoredRun(
                name=name, aside=run.trace.aside, void=run.void, stderr=run.stderr_tail
            )
        if reference := trial.shown(Role.REFERENCE):
            trace = reference.trace
            self._baseline_versions.update(filter(None, [recorded_version(trace)]))
            calls = [] if judgement.verdict == "skipped" else trace.tool_calls or []
            if any(warning.check == "tool_failed" for warning in judgement.warnings):
                failed = unmeant_failures(trial.scenario, trace)
                calls = [call for index, call in enumerate(calls) if index not in failed]
            refused = {refusal.tool for refusal in trace.sandbox_refusals}
            called = [call.name for call in calls if call.name not in refused]
            usage.append(Used(offered=[*offered_tools(trace)], called=called))
        self._origins[entry.name] = ScenarioOrigin(
            inputs=inputs,
            runs={role: [stored[id(run)] for run in runs] for role, runs in trial.runs.items()},
            unplayed=trial.unplayed,
            usage=Used.of(usage),
            adaptation=trial.adaptation,
            seconds=round(time.monotonic() - start, 3),
        )
        file = entry.file.word if entry.file.loose else None
        return result_of(trial, judgement, milestone=entry.milestone, file=file)


async def installed_version(project: ProjectFolder, name: str, pool: Pool) -> str | None:
    """None where the agent is not on this machine, or does not say."""
    try:
        if (release := release_in(project, name)) and release.version:
            # Baselines are there so that the reference need not be installed.
            return release.version
        version = await pool.runner(project, name).version(pool.run)
    except ParityError:
        return None
    return None if version == NO_VERSION else version


def result_of(trial: Trial, judgement: Judgement, **more: str | None) -> Result:
    runs = {
        f"{role}_run": run_info(
            run, trial.scenario, sum(bool(each.reused_files) for each in trial.runs[role])
        )
        for role in Role
        if (run := trial.shown(role))
    }
    return Result.judged(judgement, trial.judge.name, trial.scenario, **runs, **more)


def run_info(recording: Recording, scenario: Scenario, reused: int = 0) -> RunInfo:
    trace = recording.trace
    return RunInfo(
        settle_phase=trace.settle_phase,
        exit_code=trace.exit_code,
        reached_model=reached_model(trace) or not (scenario.steps or scenario.tier in ("cassette", "live")),
        stderr_tail=recording.stderr_tail,
        side_calls=recording.side_calls,
        reused=reused,
    )
