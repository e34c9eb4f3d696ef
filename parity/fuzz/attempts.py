"""Running generated scenarios on the pair: quickly while searching, and cold to confirm."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.event_loops import gather_or_cancel
from parity.compare.evidence import steps_served
from parity.compare.facets.shared import Role
from parity.compare.judgement import Judgement, Reason
from parity.config.project import ProjectFolder
from parity.fuzz.quick_starts import Start
from parity.fuzz.symptoms import Symptom, symptoms
from parity.fuzz.worker import Job, Setup
from parity.fuzz.workers import Workers
from parity.generate.adaptation import DiscoveredApp
from parity.generate.explorer import GREETING
from parity.run.recording import Recording
from parity.scenario.model import Scenario, Turn
from parity.scenario.step import Step
from parity.suite.app_discovery import AppDiscovery
from parity.suite.lines import watching_the_change
from parity.suite.pool import Pool
from parity.suite.sides import Sides
from parity.suite.trial import Trial

# The greeting as an example of a campaign, which the reference must play to its end.
_GREETING_EXAMPLE = Scenario(
    prompt=GREETING.prompt, model=[Step(text="Hello.")], fit_answers=True, origin="generated"
)


@dataclass(frozen=True)
class Attempt:
    """One scenario's runs on both agents, and the judgement on them."""

    trial: Trial
    judgement: Judgement

    @property
    def scenario(self) -> Scenario:
        """The scenario as it is written, with answers that are not yet fitted to an output schema."""
        return self.trial.written

    @property
    def runs(self) -> list[Recording]:
        """The first run of the reference and of the candidate, or none if the scenario was not played."""
        return [self.trial.runs[role][0] for role in Role if self.trial.runs[role]]

    @property
    def is_cold(self) -> bool:
        """Whether both agents were started in the ordinary way. Only then may a finding be reported."""
        return not self.trial.has_warm_runs

    @cached_property
    def symptoms(self) -> list[Symptom]:
        """Every symptom, also those whose findings are waived or flaky."""
        return symptoms(self.scenario, self.judgement.findings)

    @cached_property
    def served(self) -> list[int]:
        """For each turn, how many steps both agents were served."""
        if not self.runs:
            return [0] * len(self.scenario.all_turns)
        counts = [steps_served(self.trial.scenario, run.trace) for run in self.runs]
        return [min(pair) for pair in zip(*counts, strict=True)]


class Attempts:
    """Makes and counts the runs of a campaign."""

    def __init__(self, project: ProjectFolder, pool: Pool, name: str) -> None:
        """Waivers see each generated scenario under `name`."""
        config = project.config
        self.pool = pool
        self.runs = 0
        # How long the reference takes to start and answer once.
        self.cold_seconds = 0.0
        self._name = name
        # How many differences of quick runs did not show in cold ones.
        self.false_leads = 0
        # By the agent's name, the slowest start that a worker has had to use.
        self.starts: dict[str, Start] = {}
        self._config = config
        self._workers: Workers | None = None
        reference, candidate = watching_the_change(
            pool.runner(project, config.reference), pool.runner(project, config.candidate)
        )
        self._sides = Sides(pool, config, reference, candidate)
        # By the scenario's digest, and whether cold runs were asked for.
        self._kept: dict[tuple[str, bool], Attempt] = {}

        obstacle = Trial(self._sides, name, Scenario(prompt="", model=[])).obstacle
        if obstacle:
            raise ParityError(
                f"Only scenarios with a prompt are generated, and those would be skipped: {obstacle.text}."
                " Write scenarios for this agent, and use: parity run"
            )

    @property
    def discovery(self) -> AppDiscovery:
        return self._sides.discovery

    async def greet(self, allow: Sequence[str]) -> tuple[DiscoveredApp, Trial]:
        """Return what the agents offer, and a trial that shows whether the reference can answer at all.

        `allow` adds to the tools that the config allows.
        """
        trial = Trial(self._sides, "a plain greeting", _GREETING_EXAMPLE)
        await trial.take_precautions()
        self.runs += 3
        discovered = await self._sides.discover(also_allow=allow)
        began = time.monotonic()
        await trial.begin(Role.REFERENCE)
        self.cold_seconds = time.monotonic() - began
        return discovered, trial

    async def discover_for(self, scenario: Scenario, allow: Sequence[str]) -> DiscoveredApp:
        """Return as much of the app as adapting the scenario takes."""
        return await self._sides.discover(scenario, also_allow=allow)

    def trial_of(self, scenario: Scenario) -> Trial:
        return Trial(self._sides, self._name, scenario)

    def can_drive(self, turn: Turn) -> bool:
        return not self.trial_of(Scenario(turns=[turn])).obstacle

    async def why_unplayable(self, scenario: Scenario) -> Reason | None:
        trial = self.trial_of(scenario)
        await trial.take_precautions()
        return trial.obstacle

    async def start_workers(self, probe: Scenario, examples: int | None) -> Attempt:
        """Start the workers for so many examples, and return a greeting that they have played.

        They learn on the `probe` how each agent can be started.
        """
        trial = self.trial_of(probe)
        await trial.prepare()
        # A scenario that may not be played must not be the probe either.
        played = _GREETING_EXAMPLE if trial.obstacle else trial.scenario
        reference, candidate = self._sides.runners.values()
        setup = Setup(self._config, reference, candidate, self._name, played, self.pool.jobs is not None)
        self._workers = Workers(self.pool, setup)
        await self._workers.spread_over_cores(examples)
        # The first job of a worker finds out how the agents start.
        greetings = [self.run_quickly(_GREETING_EXAMPLE) for _ in range(len(self._workers))]
        greeting, *_ = await gather_or_cancel(*greetings)
        are_resident = all(start.kind == "resident" for start in self.starts.values())
        self._workers.limit_examples(are_resident=are_resident)
        return greeting

    async def close(self) -> None:
        if self._workers:
            await self._workers.close()

    async def run_cold(self, scenario: Scenario, name: str | None = None) -> Attempt:
        """Start both agents in the ordinary way."""
        self.runs += 2
        trial = Trial(self._sides, name or self._name, scenario)
        await trial.take_precautions()
        if not trial.obstacle:
            await trial.begin(*Role)
        return Attempt(trial, trial.judgement())

    async def play_cold(self, scenario: Scenario) -> Attempt:
        """Make as many cold runs as `parity run` makes for a verdict."""
        trial = self.trial_of(scenario)
        judgement = await trial.play()
        self.runs += sum(map(len, trial.runs.values()))
        return Attempt(trial, judgement)

    async def run_quickly(self, scenario: Scenario, on_start: Callable[[], None] = lambda: None) -> Attempt:
        """Start both agents in the quickest way, once there is room for them."""
        assert self._workers is not None
        trial = self.trial_of(scenario)
        await trial.prepare()
        async with self.pool.slot:
            on_start()
            if trial.obstacle:
                return Attempt(trial, trial.judgement())
            outcome = await self._workers.play(Job(scenario, trial.adaptation, self.false_leads))
        self.runs += 2
        for role, run in outcome.runs.items():
            trial.runs[role].append(run)
        for name, start in outcome.starts.items():
            self.starts[name] = max(self.starts.get(name, start), start, key=lambda each: each.slowness)
        return Attempt(trial, outcome.judgement)

    async def run_once(self, scenario: Scenario, *, is_cold: bool) -> Attempt:
        """Keep the outcome, since shrinking different causes leads to the same scenarios."""
        key = jsontext.digest(scenario.behaviour()), is_cold
        if key not in self._kept:
            self._kept[key] = await (self.run_cold(scenario) if is_cold else self.run_quickly(scenario))
        return self._kept[key]

    async def with_noise_marked(self, attempt: Attempt) -> Attempt:
        """Run the attempt's scenario again, so that findings that do not repeat are marked as flaky."""
        again = await (self.run_cold if attempt.is_cold else self.run_quickly)(attempt.scenario)
        trial = attempt.trial
        for role, run in zip(Role, again.runs, strict=False):
            trial.runs[role].append(run)
        return Attempt(trial, trial.judgement())

    async def repeat_cold(self, attempt: Attempt) -> Attempt:
        """Run both agents cold. A second cold run of the reference tells noise, and may be the attempt's."""
        trial = (await self.run_cold(attempt.scenario)).trial
        if attempt.is_cold:
            trial.runs[Role.REFERENCE].append(attempt.runs[0])
        elif not trial.obstacle:
            self.runs += 1
            await trial.run(Role.REFERENCE)
        return Attempt(trial, trial.judgement())
