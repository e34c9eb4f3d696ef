"""Running a plan: both agents on each scenario, and a verdict on each."""

import os
from collections.abc import Callable
from datetime import UTC, date, datetime

from parity.compare import evidence
from parity.compare.verdict import Judge, Judgement, Side
from parity.compare.waivers import covers
from parity.config.policy import Waiver, matches
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.suite.baselines import Baselines, recorded_version
from parity.suite.plan import Entry, Plan
from parity.suite.pool import Pool, runner_for, together
from parity.suite.results import AgentInfo, Result, Results, RunInfo, WaiverUse
from parity.suite.store import RunFolder, new_run
from parity.trace.masking import Mask


class SuiteRun:
    def __init__(self, plan: Plan, *, jobs: int | None = None, baseline: bool = False) -> None:
        project = plan.project
        self._plan, self._config = plan, project.config
        self._reference = None if baseline else runner_for(project, self._config.reference)
        self._candidate = runner_for(project, self._config.candidate)
        self._baselines = Baselines(project)
        self._pool = Pool(jobs)
        self._today = datetime.now(UTC).date()
        self._used_masks: set[Mask] = set()
        self._offered: set[str] = set()
        self._called: set[str] = set()
        self._baseline_versions: set[str] = set()
        self.folder: RunFolder = new_run(project.root)

    async def execute(self, options: list[str], on_result: Callable[[Result], None]) -> Results:
        async def one(entry: Entry) -> Result:
            result = await self._scenario(entry)
            on_result(result)
            return result

        reference, candidate = await self._pool.map(self._describe, [self._reference, self._candidate])
        outcomes = await self._pool.map(one, self._plan.entries)
        if self._reference is None:
            reference = reference.model_copy(
                update={"version": ", ".join(sorted(self._baseline_versions)) or None}
            )
        # A mask may be there for a scenario that was left out, or for a reference that did not run.
        judges_masks = not self._plan.not_run and self._reference is not None
        results = Results(
            results=outcomes,
            reference=reference,
            candidate=candidate,
            from_baseline=self._reference is None,
            options=options,
            not_run=self._plan.not_run,
            milestones=self._plan.milestones,
            waivers=[_use(waiver, outcomes, self._plan, self._today) for waiver in self._config.waivers],
            unused_masks=[
                mask for mask in self._config.masks if judges_masks and mask not in self._used_masks
            ],
            orphan_baselines=self._baselines.orphans(set(self._plan.suite)),
            tools_never_called=sorted(self._offered - self._called),
        )
        self.folder.finish(results)
        return results

    async def _describe(self, runner: Runner | None) -> AgentInfo:
        if runner is None:
            return AgentInfo(name=self._config.reference)
        return AgentInfo(name=runner.name, version=await runner.version())

    async def _scenario(self, entry: Entry) -> Result:
        judge = Judge(entry.name, entry.scenario, self._config, self._today)
        if self._reference is None:
            baseline = self._baselines.usable(entry.name, entry.scenario)
            if isinstance(baseline, str):
                return _result(entry, Judgement(verdict="inconclusive", reason=baseline))
            self._baseline_versions.update(filter(None, [recorded_version(baseline)]))
            self.folder.keep(entry.name, "reference", {"trace.json": baseline.to_json().encode()})
            reference, candidate = Recording(baseline), None
        elif entry.scenario.requires:
            # The reference may show that the candidate need not run at all.
            reference, candidate = await self._run(self._reference, entry, "reference"), None
        else:
            reference, candidate = await together(
                self._run(self._reference, entry, "reference"), self._run(self._candidate, entry, "candidate")
            )
        self._offered |= evidence.offered_tools(reference.trace)
        if early := judge.judge_reference(reference.trace):
            return _result(entry, early, reference, candidate)
        candidate = candidate or await self._run(self._candidate, entry, "candidate")
        self._called.update(call.name for call in reference.trace.tool_calls or [])
        sides = Side(reference.trace, reference.unknown_paths), Side(candidate.trace, candidate.unknown_paths)
        judgement = judge.judge(*sides)
        if judgement.verdict == "diverged" and self._reference is not None:
            judgement = judge.judge(
                *sides, (await self._run(self._reference, entry, "reference-again")).trace
            )
        return _result(entry, judgement, reference, candidate)

    async def _run(self, runner: Runner, entry: Entry, role: str) -> Recording:
        recording = await self._pool.run(runner, entry.scenario)
        self._used_masks |= recording.used_masks
        self.folder.keep(entry.name, role, recording.files())
        return recording


def _result(
    entry: Entry, judgement: Judgement, reference: Recording | None = None, candidate: Recording | None = None
) -> Result:
    return Result(
        **vars(judgement),
        scenario=entry.name,
        description=entry.scenario.description,
        milestone=entry.milestone,
        tags=entry.scenario.tags,
        file=os.path.relpath(entry.file.path) if entry.file.loose else None,
        reference_run=run_info(reference, entry.scenario) if reference else None,
        candidate_run=run_info(candidate, entry.scenario) if candidate else None,
    )


def run_info(recording: Recording, scenario: Scenario) -> RunInfo:
    trace = recording.trace
    return RunInfo(
        settle_phase=trace.settle_phase,
        exit_code=trace.exit_code,
        reached_model=evidence.reached_model(trace) or not scenario.steps,
        stderr_tail=recording.stderr_tail,
        side_calls=recording.side_calls,
    )


def _use(waiver: Waiver, results: list[Result], plan: Plan, today: date) -> WaiverUse:
    own = [result for result in results if matches(waiver.scenario, result.scenario)]
    covered = [r.scenario for r in own if any(covers(waiver, r.scenario, finding) for finding in r.findings)]
    compared = any(result.verdict not in ("skipped", "inconclusive") for result in own)
    # One that names no scenario of the project can never cover anything.
    is_stray = not own and not any(matches(waiver.scenario, name) for name in plan.suite)
    return WaiverUse(
        scenario=waiver.scenario,
        path=waiver.path,
        reason=waiver.reason,
        owner=waiver.owner,
        expires=waiver.expires.isoformat() if waiver.expires else None,
        state=(
            ("used" if waiver.in_force(today) else "expired")
            if covered
            else "unused"
            if compared or is_stray
            else "not run"
        ),
        covered=covered,
    )
