"""One scenario on two sides: the runs that are made of it, and the verdict on them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from parity.base.event_loops import together
from parity.compare.causes import find_causes
from parity.compare.evidence import Evidence
from parity.compare.facets.shared import Role
from parity.compare.judgement import PASSING, Judgement, Reason, ReasonCode
from parity.compare.live_verdict import passed
from parity.compare.pass_ratios import OVERALL
from parity.compare.verdict import Judge
from parity.config.project import Config, Rules
from parity.generate.adaptation import could_adapt
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.scenario.adapting import ANY_TOOL, Adaptation
from parity.scenario.model import Scenario
from parity.store.baselines import Baselines, as_recorded, recorded_adaptation
from parity.store.cassettes.folder import Cassettes
from parity.store.cassettes.format import Cassette
from parity.suite.live_model import LiveModel
from parity.suite.pool import Pool
from parity.suite.safety_checks import WorkspaceCheck, why_not_allowed
from parity.suite.tool_discovery import Greetings

# With these, a race that goes each way as often escapes the reference once in 32 times.
_RUNS_FOR_A_RACE = 4


@dataclass(frozen=True)
class Sides:
    """Where traces come from. A baseline is recorded with no candidate."""

    pool: Pool
    rules: Rules
    reference: Runner | Baselines
    candidate: Runner | None = None
    cassettes: Cassettes | None = None
    live: LiveModel | None = None
    # How often each side plays a scenario that is not live.
    trials: int = 1
    greetings: Greetings = field(default_factory=Greetings)
    workspace_check: WorkspaceCheck = field(default_factory=WorkspaceCheck)
    # The causes that runs which were not warm have shown.
    seen_cold: set[str] = field(default_factory=set)

    @property
    def runners(self) -> dict[Role, Runner]:
        sides = zip(Role, (self.reference, self.candidate), strict=True)
        return {role: side for role, side in sides if isinstance(side, Runner)}

    @property
    def cold(self) -> "Sides":
        runners = {role.value: replace(each, may_be_warm=False) for role, each in self.runners.items()}
        return replace(self, **runners)  # type: ignore[arg-type]


class Trial:
    def __init__(self, sides: Sides, name: str, scenario: Scenario, cassette: Cassette | None = None) -> None:
        """`cassette` takes the place of the stored one."""
        self.runs: dict[Role, list[Recording]] = {role: [] for role in Role}
        self._sides, self._replaying, self.unplayed = sides, None, list[str]()
        self._judged_run, self._name = 0, name
        adaptation = None
        # Why there is nothing to run.
        self.obstacle = self._why_not(scenario)
        if not self.obstacle and scenario.tier == "cassette" and sides.cassettes:
            if isinstance(found := cassette or sides.cassettes.load(name), Reason):
                self.obstacle = found
            else:
                self._replaying = sides.cassettes.replaying(found, scenario)
                scenario = found.script(scenario)
        if not self.obstacle and isinstance(sides.reference, Baselines):
            if isinstance(baseline := sides.reference.usable(name, scenario), Reason):
                self.obstacle = baseline
            else:
                self.runs[Role.REFERENCE].append(Recording(baseline))
                scenario = as_recorded(scenario, baseline)
                adaptation = recorded_adaptation(baseline)
        self.written = scenario
        self._take(adaptation)

    def _take(self, adaptation: Adaptation | None) -> None:
        self.adaptation, self.scenario = adaptation, self.written.adapted(adaptation)
        agents = [side.agent for side in (self._sides.reference, self._sides.candidate) if side]
        self.judge = Judge(self._sides.rules, self._name, self.scenario, agents)

    async def play(self) -> Judgement:
        """Make the runs that a verdict needs, and no more. What only warm runs have shown is played cold."""
        sides, judgement = self._sides, await self._play()
        if not any(runner.may_be_warm for runner in sides.runners.values()):
            return judgement
        if self.has_warm_runs:
            if (
                judgement.verdict in (*PASSING, "skipped")
                or set() < self._causes(judgement) <= sides.seen_cold
            ):
                return judgement
            self._sides = sides.cold
            self.runs |= {role: [] for role in sides.runners}
            judgement = await self._play()
        sides.seen_cold.update(self._causes(judgement))
        return judgement

    @property
    def has_warm_runs(self) -> bool:
        return any(run.is_warm for runs in self.runs.values() for run in runs)

    def _causes(self, judgement: Judgement) -> set[str]:
        causes = find_causes({self._name: judgement.findings}) if judgement.verdict == "diverged" else []
        return {each.edit.cause for cause in causes for each in cause.own}

    async def _play(self) -> Judgement:
        runners, live = self._sides.runners, self._sides.live
        await self.take_precautions()
        if self.obstacle:
            return self.judgement()
        if live and self.scenario.tier == "live":
            rounds = await live.rounds([*runners.values()], self.scenario, self._sides.pool.run)
            self.runs = {role: [each[side] for each in rounds] for side, role in enumerate(Role)}
            self.unplayed = [live.client.why_spent or "the upstream kept failing"] * (
                2 * (live.trials - len(rounds))
            )
            return self.judgement()
        if Role.REFERENCE in runners:
            # With `requires`, the reference may show that the candidate need not run at all.
            await self.begin(*([Role.REFERENCE] if self.scenario.requires else Role))
            if self.obstacle:
                return self.judgement()
        if not self.runs[Role.CANDIDATE] and not self.judge.judge_reference(self.evidence(Role.REFERENCE)):
            await self.run(Role.CANDIDATE)
        if self.runs[Role.CANDIDATE] and self._sides.trials > 1:
            await self.run(*(role for _ in range(self._sides.trials - 1) for role in runners))
            return self.judgement()
        judgement = self.judgement()
        firsts = (self.evidence(role)[0] for role in Role)
        if judgement.verdict == "diverged" or (
            judgement.verdict in PASSING and self.judge.hinges_on_ids(*firsts)
        ):
            return await self._seek_shared_race(await self.confirm())
        return judgement

    async def _seek_shared_race(self, judgement: Judgement) -> Judgement:
        """A candidate that varies may only have a race that two runs of the reference did not show."""
        for _ in range(_RUNS_FOR_A_RACE if Role.REFERENCE in self._sides.runners else 0):
            if judgement.verdict != "diverged" or judgement.is_steady:
                break
            await self.run(Role.REFERENCE)
            judgement = self.judgement()
        return judgement

    async def take_precautions(self) -> None:
        """Sets `obstacle` where calls that the user did not write could do harm. Call it before any run."""
        sides, scenario = self._sides, self.scenario
        if self.obstacle or scenario.origin == "user":
            return
        for runner in sides.runners.values() if sides.pool.is_local else []:
            runner.check_origin(scenario)
        allow = sides.rules.fuzz.allow if isinstance(sides.rules, Config) else []
        self.obstacle = why_not_allowed(scenario, [runner.agent for runner in sides.runners.values()], allow)
        if not self.obstacle:
            checks = (
                sides.workspace_check.why_not(
                    scenario, runner, sides.pool.run, is_reference=role is Role.REFERENCE
                )
                for role, runner in sides.runners.items()
            )
            self.obstacle = next(filter(None, await together(*checks)), None)

    async def begin(self, *roles: Role) -> list[Recording]:
        """The first runs, the reference's among them. They are made anew if it needs the scenario adapted."""
        written, sides = self.written, self._sides
        if written.tier != "scripted" or not (written.own_tools or written.fit_answers):
            return await self.run(*roles)
        # Most agents need no adapting, and should not pay a launch to show it.
        runs = [] if sides.greetings.are_known or ANY_TOOL in written.requires else await self.run(*roles)
        if runs and not could_adapt(written, runs[0].trace, sides.reference.agent):
            return runs
        self._take(await sides.greetings.adapt(written, [*sides.runners.values()], sides.pool, sides.rules))
        if runs and not self.adaptation:
            return runs
        self.runs = {role: [] for role in Role}
        await self.take_precautions()
        return [] if self.obstacle else await self.run(*roles)

    async def confirm(self) -> Judgement:
        """Run both again, to tell the reference's noise and whether the candidate is steady."""
        await self.run(*self._sides.runners)
        return self.judgement()

    async def run(self, *roles: Role) -> list[Recording]:
        """One more run for each of `roles`, at the same time."""
        runners = [self._sides.runners[role] for role in roles]
        orders = [self._replaying.of(each) if self._replaying else (each, self.scenario) for each in runners]
        recordings = await together(*(self._sides.pool.run(*order) for order in orders))
        for role, recording in zip(roles, recordings, strict=True):
            self.runs[role].append(recording)
        return recordings

    def judgement(self) -> Judgement:
        if self.obstacle:
            return Judgement.of(self.obstacle)
        judgement = self.judge.judge(
            self.evidence(Role.REFERENCE), self.evidence(Role.CANDIDATE), self.unplayed
        )
        self._judged_run = judgement.repeats.shown - 1 if judgement.repeats else 0
        return judgement

    def evidence(self, role: Role) -> list[Evidence]:
        return [Evidence(r.trace, next(iter(r.misses), None), r.void, r.stderr_tail) for r in self.runs[role]]

    def shown(self, role: Role) -> Recording | None:
        """The run that the findings are from, or of live ones the first that failed."""
        if self.scenario.tier == "live":
            return min(
                self.runs[role], key=lambda run: passed(self.scenario, run.trace)[OVERALL], default=None
            )
        return next(iter(self.runs[role][self._judged_run if role is Role.CANDIDATE else 0 :]), None)

    def named_runs(self) -> Iterator[tuple[str, Recording]]:
        """Each under the name that it is stored by."""
        for role, runs in self.runs.items():
            if shown := self.shown(role):
                yield role, shown
            if self.scenario.tier == "live":
                yield from ((f"{role}-trial-{number}", run) for number, run in enumerate(runs, 1))
                continue
            for number, run in enumerate((run for run in runs if run is not shown), 1):
                yield f"{role}-again{f'-{number}' if number > 1 else ''}", run

    def _why_not(self, scenario: Scenario) -> Reason | None:
        runners, live = self._sides.runners, self._sides.live
        if problem := next(filter(None, (runner.why_not(scenario) for runner in runners.values())), None):
            return Reason(ReasonCode.CANNOT_DRIVE, problem)
        if scenario.tier != "live":
            return None
        if live is None or Role.REFERENCE not in runners:
            return Reason(
                ReasonCode.NO_REAL_MODEL,
                "a live scenario runs only with: parity run --tier live, and no --baseline",
            )
        return Reason(ReasonCode.NO_REAL_MODEL, live.client.why_absent) if live.client.why_absent else None
