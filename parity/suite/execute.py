"""Running a plan: both agents on each scenario, and a verdict on each."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from parity.base.errors import ParityError
from parity.base.printable_text import print_notice
from parity.compare.evidence import offered_tools, reached_model, replay_scripts
from parity.compare.facets.shared import Role
from parity.compare.inputs import last_reply_before_failure
from parity.compare.judgement import Judgement
from parity.compare.run_checks import unexpected_failures
from parity.config.project import ProjectFolder
from parity.run.recording import Recording
from parity.run.runner import NO_VERSION, Runner
from parity.run.upstream.client import UpstreamClient
from parity.scenario.model import Scenario
from parity.store.baselines import Baselines, recorded_version
from parity.store.cassettes.folder import CassetteFolder
from parity.store.fingerprint import Fingerprint
from parity.store.run_cache import RunCache
from parity.store.runs import Manifest, RunFolder, RunRecord, ScenarioRecord, new_folder
from parity.store.snapshot import Snapshot
from parity.suite.aggregate import tally
from parity.suite.app_discovery import AppDiscovery
from parity.suite.history import save_results
from parity.suite.lines import SuiteLines, watching_the_change
from parity.suite.live_model import LiveModel
from parity.suite.plan import Entry, Plan
from parity.suite.pool import Pool
from parity.suite.results import AgentInfo, Result, Results, RunInfo, Usage
from parity.suite.scenario_fingerprint import entry_parts
from parity.suite.scenario_order import by_urgency
from parity.suite.sides import Sides
from parity.suite.stored_results import StoredResults
from parity.suite.trial import Trial
from parity.trace.model import Trace
from parity.versions.release import release_in

# Warming up costs three launches.
_FEWEST_TO_WARM = 4


@dataclass(frozen=True)
class PlayedAlready:
    """The runs of a campaign, which are stored in the place of new ones."""

    # From before the first of them.
    snapshot: Snapshot
    discovery: AppDiscovery
    # By scenario. One that has a judgement and no trial is stored without runs.
    judgements: Mapping[str, Judgement]
    trials: Mapping[str, Trial]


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
        played: PlayedAlready | None = None,
    ) -> None:
        project = plan.project
        config = project.config
        self._plan = plan
        self._from_baseline = baseline
        self._is_fresh = fresh
        self._played = played
        # Trials are there to show how runs vary, so they are neither reused nor warm.
        self._may_reuse = pool.is_local and not (interactive or played) and (trials or 1) == 1
        self._usage: dict[str, Usage] = {}
        self._baseline_versions: set[str] = set()

        def make_runner(name: str) -> Runner:
            is_warm = self._may_reuse and config.agents[name].warm and len(plan.entries) >= _FEWEST_TO_WARM
            return replace(pool.runner(project, name), interactive=interactive, may_be_warm=is_warm)

        live = None
        if any(entry.scenario.tier == "live" for entry in plan.entries):
            live = LiveModel(UpstreamClient(project.upstream), trials or config.live.trials)
        reference = Baselines(project) if baseline else make_runner(config.reference)
        self._candidate = make_runner(config.candidate)
        if isinstance(reference, Runner):
            reference, self._candidate = watching_the_change(reference, self._candidate)
        self._lines = SuiteLines(self._plan.project, self._plan.names, baseline=self._from_baseline)
        self._sides = Sides(
            pool, config, reference, self._candidate, CassetteFolder(project), live, trials or 1
        )
        if played:
            self._sides = replace(self._sides, discovery=played.discovery)
        self._runners = {runner.name: runner for runner in self._sides.runners.values()}
        if pool.is_local:
            for runner in self._runners.values():
                for entry in plan.entries:
                    runner.check_origin(entry.scenario)
        self._snapshot = played.snapshot if played else Snapshot(project, self._runners)
        if self._may_reuse:
            for name in self._runners:
                self._snapshot.check_inputs(name)

    async def execute(self, options: list[str], on_result: Callable[[Result], object]) -> StoredResults:
        """Run and store every scenario. `options` are the words that a rerun needs."""
        plan = self._plan
        shard = plan.shard
        with new_folder(plan.project.root, plan.has_scenario, shard.total if shard else 1) as folder:
            cache = self._prepare(folder)
            try:
                results = await self._run(folder, cache, on_result)
            except BaseException:
                self._close(folder, cache, is_finished=False)
                raise
            fingerprint = self._close(folder, cache, is_finished=True)
            usage = Usage.of(list(self._usage.values()))
            lines = self._lines.table()
            folder.save_lines(lines)
            if self._sides.discovery.whole_map:
                folder.save_map(self._sides.discovery.whole_map.to_document())
            if shard:
                shard = shard.with_runs(usage, lines, fingerprint)
            results = results.model_copy(update={"options": options, "shard": shard})
            results = tally(results, plan, usage, lines)
            return StoredResults(results, [save_results(folder, results)])

    def _prepare(self, folder: RunFolder) -> RunCache:
        """Note in the folder what its runs will be made from, and find the stored runs to reuse."""
        plan = self._plan
        config = plan.project.config
        folder.save_fingerprint(self._snapshot.fingerprint)
        manifest = Manifest(
            reference=config.reference,
            candidate=config.candidate,
            from_baseline=self._from_baseline,
            ignore=plan.ignored_paths,
        )
        folder.save_manifest(manifest)
        runners = self._runners.values() if self._may_reuse else []
        cache = RunCache(plan.project, folder, runners, self._snapshot)
        if self._is_fresh:
            cache.discard_stored_runs()
        else:
            cache.find_stored_runs(entry.name for entry in plan.entries)
        return cache

    def _close(self, folder: RunFolder, cache: RunCache, *, is_finished: bool) -> Fingerprint:
        """Look for edits that were made during the runs, and return the fingerprint with those marked."""
        try:
            now = Snapshot(self._plan.project, self._runners)
            cache.close(now, is_finished=is_finished)
        except (OSError, ValueError):
            cache.close(None, is_finished=is_finished)
            return self._snapshot.fingerprint
        fingerprint = self._snapshot.with_edits_marked(now)
        if is_finished and fingerprint != self._snapshot.fingerprint:
            folder.save_fingerprint(fingerprint)
        return fingerprint

    async def _run(
        self, folder: RunFolder, cache: RunCache, on_result: Callable[[Result], object]
    ) -> Results:
        async with self._sides.pool as pool:
            reference, candidate = await pool.map(self._describe, [self._sides.reference, self._candidate])
            outcomes = await self._run_scenarios(folder, cache, on_result)
            installed_reference = await self._installed_reference()
        if self._from_baseline:
            versions = ", ".join(sorted(self._baseline_versions))
            reference = AgentInfo(name=reference.name, version=versions or None)
        return Results(
            results=outcomes,
            reference=reference,
            candidate=candidate,
            from_baseline=self._from_baseline,
            installed_reference=installed_reference,
        )

    async def _run_scenarios(
        self, folder: RunFolder, cache: RunCache, on_result: Callable[[Result], object]
    ) -> list[Result]:
        pool = self._sides.pool
        entries = by_urgency(self._plan, self._snapshot.fingerprint)
        run_scenario = partial(self._run_scenario, folder, cache)
        pool.cache = cache
        try:
            outcomes = await pool.map(run_scenario, entries, on_result)
            problem = await cache.spot_check(pool.run_anew)
            if problem:
                folder.discard_runs()
                print_notice(f"All scenarios run again, since {problem}.")
                self._sides = replace(self._sides, discovery=AppDiscovery())
                self._lines = SuiteLines(self._plan.project, self._plan.names, baseline=self._from_baseline)
                outcomes = await pool.map(run_scenario, entries)
        finally:
            pool.cache = None
        by_name = {result.scenario: result for result in outcomes}
        return [by_name[entry.name] for entry in self._plan.entries]

    async def _run_scenario(self, folder: RunFolder, cache: RunCache, entry: Entry) -> Result:
        parts = entry_parts(self._plan, entry, baseline=self._from_baseline)
        start = time.monotonic()
        trial = Trial(self._sides, entry.name, entry.scenario)
        with cache.collect() as reusable_runs:
            judgement = await self._play(trial, entry.name)
        runs, judged = _save_runs(folder, entry.name, trial, reusable_runs)
        for role, own_runs in trial.runs.items():
            for run in own_runs:
                if run.hits:
                    self._lines.add(entry.name, role, run.hits, run.sources)

        offered: list[str] = []
        called: list[str] = []
        reached: list[str] = []
        app = self._sides.discovery.whole_map
        reference = trial.shown(Role.REFERENCE)
        if reference:
            offered = sorted(offered_tools(reference.trace) | (app.tools if app else set()))
            if app and judgement.verdict != "skipped":
                reached = sorted(app.reached_in(reference.trace))
            called = _called_tools(trial.scenario, reference.trace, judgement)
            version = recorded_version(reference.trace)
            if version:
                self._baseline_versions.add(version)
        record = ScenarioRecord(
            scenario=entry.name,
            file=entry.file.word if entry.file.loose else None,
            parts=parts,
            runs=runs,
            judged=judged,
            unplayed=trial.unplayed,
            offered_tools=offered,
            called_tools=called,
            agents=[agent.name for agent in app.agents] if app else [],
            reached_agents=reached,
            has_partial_map=bool(app and app.is_partial),
            adaptation=trial.adaptation,
            seconds=round(time.monotonic() - start, 3),
        )
        folder.save_scenario(record)
        self._usage[entry.name] = Usage.in_scenario(record)
        return result_of(trial, judgement, milestone=entry.milestone, file=record.file)

    async def _play(self, trial: Trial, name: str) -> Judgement:
        if self._played is None:
            return await trial.play()
        if name in self._played.trials:
            trial.take_runs_of(self._played.trials[name])
        return self._played.judgements[name]

    async def _describe(self, side: Runner | Baselines) -> AgentInfo:
        version = await side.version(self._sides.pool.run) if isinstance(side, Runner) else None
        return AgentInfo(name=side.name, version=version)

    async def _installed_reference(self) -> str | None:
        """Return the version of the reference on this machine, if some baseline is from another."""
        if not self._from_baseline or not self._baseline_versions:
            return None
        version = await installed_version(self._plan.project, self._sides.reference.name, self._sides.pool)
        return None if self._baseline_versions == {version} else version


def _save_runs(
    folder: RunFolder, scenario: str, trial: Trial, reusable_runs: list[Recording]
) -> tuple[list[RunRecord], dict[Role, list[str]]]:
    """Store the trial's runs, and return their records and the names of those that each side was judged on.

    A run that was only a step on the way, such as one that learned the agent's tools, is stored for reuse.
    """
    records = []
    names = {}
    for name, run in trial.named_runs():
        records.append(folder.save_run(scenario, name, run))
        names[id(run)] = name
    preparatory_runs = [run for run in reusable_runs if id(run) not in names]
    for number, run in enumerate(preparatory_runs, 1):
        records.append(folder.save_run(scenario, f"preparation-{number}", run))
    return records, {role: [names[id(run)] for run in runs] for role, runs in trial.runs.items()}


def _called_tools(scenario: Scenario, trace: Trace, judgement: Judgement) -> list[str]:
    """Return the tools that the scenario really tried. A call that failed by accident does not count."""
    if judgement.verdict == "skipped":
        return []
    calls = trace.tool_calls or []
    if any(warning.check == "tool_failed" for warning in judgement.warnings):
        failed = unexpected_failures(scenario, trace)
        calls = [call for index, call in enumerate(calls) if index not in failed]
    refused = {refusal.tool for refusal in trace.sandbox_refusals}
    return sorted({*(call.name for call in calls), *_retold_calls(scenario, trace)} - refused)


def _retold_calls(scenario: Scenario, trace: Trace) -> set[str]:
    """Return the tools of the calls that an agent sends back in words of its own, and not as calls."""
    if trace.tool_calls:
        return set()
    requests = trace.requests or []
    retold = [each.text or "" for request in requests for each in request.added if each.role == "assistant"]
    served = (step for script in replay_scripts(scenario, trace) for step in script.served)
    return {call.tool for step in served for call in step.calls if any(call.tool in text for text in retold)}


async def installed_version(project: ProjectFolder, name: str, pool: Pool) -> str | None:
    """Return the agent's version, or None where the agent is not on this machine or does not say."""
    try:
        release = release_in(project, name)
        if release and release.version:
            # Baselines are there so that the reference need not be installed.
            return release.version
        version = await pool.runner(project, name).version(pool.run)
    except ParityError:
        return None
    return None if version == NO_VERSION else version


def result_of(trial: Trial, judgement: Judgement, **more: str | None) -> Result:
    runs = {}
    for role in Role:
        run = trial.shown(role)
        if run:
            reused = sum(each.is_reused for each in trial.runs[role])
            runs[f"{role}_run"] = run_info(run, trial.scenario, reused)
    return Result.judged(judgement, trial.judge.name, trial.scenario, **runs, **more)


def run_info(recording: Recording, scenario: Scenario, reused: int = 0) -> RunInfo:
    trace = recording.trace
    needs_model = bool(scenario.steps) or scenario.tier in ("cassette", "live")
    return RunInfo(
        settle_phase=trace.settle_phase,
        exit_code=trace.exit_code,
        reached_model=reached_model(trace) or not needs_model,
        stderr_tail=recording.stderr_tail,
        last_reply=last_reply_before_failure(scenario, trace),
        side_calls=recording.side_calls,
        reused=reused,
    )
