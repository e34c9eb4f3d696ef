"""One scenario on two sides: the runs that are made of it, and the verdict on them."""

from collections.abc import Iterator

from parity.base.event_loops import gather_or_cancel
from parity.compare.causes import find_causes
from parity.compare.evidence import Evidence
from parity.compare.facets.shared import Role
from parity.compare.facets.shared.event_order import has_events_in_another_order
from parity.compare.facets.shared.readings import CHOSEN_DURATION, hinges_on_readings
from parity.compare.judgement import PASSING, Judgement, Reason, ReasonCode
from parity.compare.live_verdict import passed
from parity.compare.migrations.baselines import as_recorded
from parity.compare.pass_ratios import OVERALL
from parity.compare.verdict import Judge
from parity.config.agent import AgentConfig
from parity.config.project import Config
from parity.generate.adaptation import needs_adapting
from parity.model.tool_mapping import in_scenario_names
from parity.run.drivers.repl import with_prompts_on_one_line
from parity.run.process.tracers.borrowed_code import check_load_own_copies
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.scenario.adaptation import ANY_TOOL, Adaptation
from parity.scenario.model import Scenario
from parity.store.baselines import Baselines, recorded_adaptation
from parity.store.cassettes.format import Cassette
from parity.suite.live_model import LiveModel
from parity.suite.older_baselines import with_model_of
from parity.suite.safety_checks import why_not_allowed
from parity.suite.sides import Sides

# With this many more runs, a race that goes each way as often escapes the reference once in 32 times.
RUNS_FOR_A_RACE = 4
# A stopwatch may give the same reading twice. It has this many more runs to give another.
RUNS_FOR_A_STOPWATCH = 2


class Trial:
    def __init__(self, sides: Sides, name: str, scenario: Scenario, cassette: Cassette | None = None) -> None:
        """`cassette` takes the place of the stored one."""
        self.runs: dict[Role, list[Recording]] = {role: [] for role in Role}
        # For each live run that was not made, why not.
        self.unplayed: list[str] = []
        self._sides = sides
        self._name = name
        self._replaying = None
        # Which of the candidate's runs the findings are from.
        self._judged_run = 0
        agents = [side.agent for side in (sides.reference, sides.candidate) if side]
        scenario = in_scenario_names(scenario, [agent.tools for agent in agents])
        # A baseline is recorded for the candidate too.
        pair = sides.rules.pair if isinstance(sides.rules, Config) else agents
        has_repl = any(isinstance(agent, AgentConfig) and agent.driver == "repl" for agent in pair)
        if has_repl and scenario.origin == "built-in":
            scenario = with_prompts_on_one_line(scenario)
        # Why there is nothing to run.
        self.obstacle = self._why_unplayable(scenario)

        if not self.obstacle and scenario.tier == "cassette" and sides.cassettes:
            found = cassette or sides.cassettes.load(name)
            if isinstance(found, Reason):
                self.obstacle = found
            else:
                self._replaying = sides.cassettes.replaying(found, scenario)
                scenario = found.script(scenario)

        adaptation = None
        if not self.obstacle and isinstance(sides.reference, Baselines):
            baseline = sides.reference.usable(name, scenario)
            if isinstance(baseline, Reason):
                self.obstacle = baseline
            else:
                self.runs[Role.REFERENCE].append(Recording(baseline))
                scenario = as_recorded(scenario, baseline)
                adaptation = recorded_adaptation(baseline)

        # The scenario before it is adapted. `self.scenario` is the one that is played.
        self.written = scenario
        self.set_adaptation(adaptation)

    def set_adaptation(self, adaptation: Adaptation | None) -> None:
        self.adaptation = adaptation
        self.scenario = self.written.adapted(adaptation)
        agents = [side.agent for side in (self._sides.reference, self._sides.candidate) if side]
        self.judge = Judge(self._sides.rules, self._name, self.scenario, agents)

    def take_runs_of(self, other: "Trial") -> None:
        """Take over what a trial of the same behaviour has played."""
        self.runs = other.runs
        self._judged_run = other._judged_run
        self.set_adaptation(other.adaptation)

    async def play(self) -> Judgement:
        """Make the runs that a verdict needs, and no more. What only warm runs have shown is played cold."""
        sides = self._sides
        judgement = await self._play()
        if not any(runner.may_be_warm for runner in sides.runners.values()):
            return judgement
        if self.has_warm_runs:
            if not self._needs_cold_runs(judgement):
                return judgement
            self._sides = sides.cold
            for role in sides.runners:
                self.runs[role] = []
            judgement = await self._play()
        sides.seen_cold.update(self._causes(judgement))
        return judgement

    @property
    def has_warm_runs(self) -> bool:
        return any(run.is_warm for runs in self.runs.values() for run in runs)

    def _needs_cold_runs(self, judgement: Judgement) -> bool:
        if judgement.verdict in (*PASSING, "skipped"):
            return False
        causes = self._causes(judgement)
        return not causes or not causes <= self._sides.seen_cold

    def _causes(self, judgement: Judgement) -> set[str]:
        if judgement.verdict != "diverged":
            return set()
        causes = find_causes({self._name: judgement.findings})
        return {each.edit.cause for cause in causes for each in cause.own}

    async def _play(self) -> Judgement:
        await self.take_precautions()
        if self.obstacle:
            return self.judgement()
        if self._sides.live and self.scenario.tier == "live":
            await self._run_live(self._sides.live)
            return self.judgement()

        await self._make_first_runs()
        if self.obstacle:
            return self.judgement()
        if self.runs[Role.CANDIDATE] and self._sides.trials > 1:
            more_runs = list(self._sides.runners) * (self._sides.trials - 1)
            await self.run(*more_runs)
            return self.judgement()
        judgement = self.judgement()
        if self._needs_confirming(judgement):
            judgement = await self._look_for_stopwatch(await self.confirm())
            judgement = await self._look_for_shared_race(judgement)
            if judgement.is_steady and not self.has_warm_runs:
                self._sides.confirmed.update(self._causes(judgement))
        return judgement

    async def _run_live(self, live: LiveModel) -> None:
        runners = list(self._sides.runners.values())
        rounds = await live.rounds(runners, self.scenario, self._sides.pool.run)
        for side, role in enumerate(Role):
            self.runs[role] = [each[side] for each in rounds]
        why_unplayed = live.client.why_spent or "the upstream kept failing"
        unplayed_rounds = live.trials - len(rounds)
        self.unplayed = [why_unplayed] * (unplayed_rounds * len(Role))

    async def _make_first_runs(self) -> None:
        """Run each side once, but not the candidate where the reference alone decides the verdict."""
        if Role.REFERENCE in self._sides.runners:
            # With `requires`, the reference may show that the candidate need not run at all.
            # A tour is too long to wait for that.
            roles = [Role.REFERENCE] if self.scenario.requires and not self.scenario.tour else list(Role)
            await self.begin(*roles)
        if self.obstacle or self.runs[Role.CANDIDATE]:
            return
        if not self.judge.judge_reference(self.evidence(Role.REFERENCE)):
            await self.run(Role.CANDIDATE)

    def _needs_confirming(self, judgement: Judgement) -> bool:
        """Whether only a second run of both sides can tell noise, or whether their ids are random."""
        if judgement.verdict not in (*PASSING, "diverged"):
            return False
        reference, candidate = (self.evidence(role)[0] for role in Role)
        if judgement.verdict in PASSING:
            return self.judge.hinges_on_ids(reference, candidate)
        causes = self._causes(judgement)
        is_confirmed = bool(causes) and causes <= self._sides.confirmed
        # Once its causes are accepted, `parity judge` would need the second run for the ids.
        is_settled = reference.has_ids_of(candidate) and not hinges_on_readings(
            reference.trace, candidate.trace
        )
        return not (is_confirmed and is_settled)

    async def _look_for_stopwatch(self, judgement: Judgement) -> Judgement:
        """Run both a few more times while a duration that has not varied yet tells them apart."""
        for _ in range(RUNS_FOR_A_STOPWATCH):
            if not any(each.blocks and each.context == CHOSEN_DURATION for each in judgement.findings):
                break
            judgement = await self.confirm()
        return judgement

    async def _look_for_shared_race(self, judgement: Judgement) -> Judgement:
        """Run the reference a few more times, since a candidate that varies may only share its race.

        So may a candidate that steadily does the same things in another order.
        """
        if Role.REFERENCE not in self._sides.runners:
            return judgement
        for _ in range(RUNS_FOR_A_RACE):
            reference, candidate = (self.runs[role][0].trace for role in Role)
            is_unsteady = judgement.verdict == "diverged" and not judgement.is_steady
            is_reordered = judgement.verdict not in PASSING and (
                any(each.blocks and each.kind == "order" for each in judgement.findings)
                or has_events_in_another_order(reference, candidate)
            )
            if not (is_unsteady or is_reordered):
                break
            await self.run(Role.REFERENCE)
            judgement = self.judgement()
        return judgement

    async def take_precautions(self) -> None:
        """Set `obstacle` where calls that the user did not write could do harm. Call this before any run."""
        if not self.obstacle and self.scenario.origin != "user":
            self.obstacle = await self._why_unsafe()

    async def _why_unsafe(self) -> Reason | None:
        sides = self._sides
        if sides.pool.is_local:
            for runner in sides.runners.values():
                runner.check_origin(self.scenario)

        agents = [runner.agent for runner in sides.runners.values()]
        allow = sides.rules.fuzz.allow if isinstance(sides.rules, Config) else []
        not_allowed = why_not_allowed(self.scenario, agents, allow)
        if not_allowed:
            return not_allowed

        check = sides.workspace_check.why_not
        checks = [
            check(self.scenario, runner, sides.pool.run, is_reference=role is Role.REFERENCE)
            for role, runner in sides.runners.items()
        ]
        for reason in await gather_or_cancel(*checks):
            if reason:
                return reason
        return None

    async def begin(self, *roles: Role) -> list[Recording]:
        """Make the first runs, the reference's first. They are made again if the scenario needs adapting."""
        written = self.written
        if not self._may_need_adapting:
            return await self.run(*roles)

        runs = []
        # Most agents need no adapting, and should not pay for a greeting to show that.
        if not (self._sides.discovery.has_begun or written.tour or ANY_TOOL in written.requires):
            runs = await self.run(*roles)
            if not needs_adapting(written, runs[0].trace, self._sides.reference.agent):
                return runs

        await self._adapt()
        if runs and not self.adaptation:
            return runs
        self.runs = {role: [] for role in Role}
        if self.obstacle:
            return []
        return await self.run(*roles)

    async def prepare(self) -> None:
        """Adapt the scenario and take the precautions, for runs that are made elsewhere."""
        await self.take_precautions()
        if self._may_need_adapting and not self.obstacle:
            await self._adapt()

    async def _adapt(self) -> None:
        discovered = await self._sides.discover(self.written)
        self.set_adaptation(discovered.adapt(self.written))
        await self.take_precautions()

    @property
    def _may_need_adapting(self) -> bool:
        written = self.written
        return written.tier == "scripted" and bool(written.own_tools or written.fit_answers or written.tour)

    async def confirm(self) -> Judgement:
        """Run both again, to tell the reference's noise and whether the candidate is steady."""
        await self.run(*self._sides.runners)
        return self.judgement()

    async def run(self, *roles: Role) -> list[Recording]:
        """Make one more run for each of `roles`, all at the same time."""
        launches = [self._launch_for(role) for role in roles]
        pool = self._sides.pool
        recordings = await gather_or_cancel(*(pool.run(runner, scenario) for runner, scenario in launches))
        for role, recording in zip(roles, recordings, strict=True):
            self.runs[role].append(recording)
        self._check_two_copies()
        return recordings

    def _check_two_copies(self) -> None:
        sides = self._sides
        reference, candidate = (runs[-1].hits if runs else None for runs in self.runs.values())
        if reference and candidate and sides.candidate:
            check_load_own_copies((sides.reference.name, sides.candidate.name), reference, candidate)

    def _launch_for(self, role: Role) -> tuple[Runner, Scenario]:
        runner = self._sides.runners[role]
        if self._replaying:
            return self._replaying.of(runner)
        if isinstance(self._sides.reference, Baselines) and self.runs[Role.REFERENCE]:
            runner = with_model_of(self.runs[Role.REFERENCE][0].trace, runner, self.scenario)
        return runner, self.scenario

    def judgement(self) -> Judgement:
        """Judge the runs that have been made so far."""
        if self.obstacle:
            return Judgement.of(self.obstacle)
        judgement = self.judge.judge(
            self.evidence(Role.REFERENCE), self.evidence(Role.CANDIDATE), self.unplayed
        )
        self._judged_run = judgement.repeats.shown - 1 if judgement.repeats else 0
        return judgement

    def evidence(self, role: Role) -> list[Evidence]:
        evidence = []
        for run in self.runs[role]:
            first_miss = run.misses[0] if run.misses else None
            evidence.append(Evidence(run.trace, first_miss, run.void, run.stderr_tail))
        return evidence

    def shown(self, role: Role) -> Recording | None:
        """Return the run that the findings are from, or of live runs the first that failed."""
        runs = self.runs[role]
        if self.scenario.tier == "live":
            return min(runs, key=lambda run: passed(self.scenario, run.trace)[OVERALL], default=None)
        index = self._judged_run if role is Role.CANDIDATE else 0
        return runs[index] if index < len(runs) else None

    def named_runs(self) -> Iterator[tuple[str, Recording]]:
        """Yield each run with the name that it is stored under."""
        for role, runs in self.runs.items():
            shown = self.shown(role)
            if shown:
                yield role, shown
            if self.scenario.tier == "live":
                for number, run in enumerate(runs, 1):
                    yield f"{role}-trial-{number}", run
                continue
            repeats = [run for run in runs if run is not shown]
            for number, run in enumerate(repeats, 1):
                suffix = f"-{number}" if number > 1 else ""
                yield f"{role}-again{suffix}", run

    def _is_for_other_agents(self, scenario: Scenario) -> bool:
        """Return whether the scenario is a built-in one that needs another kind of agent."""
        runners = self._sides.runners.values()
        return scenario.origin == "built-in" and not all(
            each.is_of_the_kind_for(scenario) for each in runners
        )

    def _why_unplayable(self, scenario: Scenario) -> Reason | None:
        runners = self._sides.runners
        for runner in runners.values():
            problem = runner.why_not(scenario)
            if problem:
                return Reason(ReasonCode.CANNOT_DRIVE, problem, self._is_for_other_agents(scenario))
        if scenario.tier != "live":
            return None
        live = self._sides.live
        if live is None or Role.REFERENCE not in runners:
            return Reason(
                ReasonCode.NO_REAL_MODEL,
                "a live scenario runs only with: parity run --tier live, and no --baseline",
            )
        if live.client.why_absent:
            return Reason(ReasonCode.NO_REAL_MODEL, live.client.why_absent)
        return None
