"""Running generated scenarios on the pair, each only once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.compare.evidence import steps_served
from parity.compare.facets.shared import Role
from parity.compare.judgement import Judgement, Reason
from parity.config.project import ProjectFolder
from parity.fuzz.symptoms import Symptom, symptoms
from parity.generate.adaptation import DiscoveredApp
from parity.generate.explorer import GREETING
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.scenario.model import Scenario, Turn
from parity.scenario.step import Step
from parity.suite.pool import Pool
from parity.suite.trial import Sides, Trial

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

    @cached_property
    def symptoms(self) -> list[Symptom]:
        """Every symptom, also those whose findings are waived or flaky."""
        return symptoms(self.scenario, self.judgement.findings)

    @property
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
        self._name = name
        reference = _runner(project, pool, config.reference)
        candidate = _runner(project, pool, config.candidate)
        self._sides = Sides(pool, config, reference, candidate)
        # Both hold scenarios by their digests.
        self._tried: set[str] = set()
        self._kept: dict[str, Attempt] = {}

        obstacle = Trial(self._sides, name, Scenario(prompt="", model=[])).obstacle
        if obstacle:
            raise ParityError(
                f"Only scenarios with a prompt are generated, and those would be skipped: {obstacle.text}."
                " Write scenarios for this agent, and use: parity run"
            )

    async def greet(self, allow: Sequence[str]) -> tuple[DiscoveredApp, Trial]:
        """Return what the agents offer, and a trial that shows whether the reference can answer at all.

        `allow` adds to the tools that the config allows.
        """
        trial = Trial(self._sides, "a plain greeting", _GREETING_EXAMPLE)
        await trial.take_precautions()
        self.runs += 3
        discovered = await self._sides.discover(also_allow=allow)
        await trial.begin(Role.REFERENCE)
        return discovered, trial

    def can_drive(self, turn: Turn) -> bool:
        return not Trial(self._sides, self._name, Scenario(turns=[turn])).obstacle

    async def why_unsafe(self, scenario: Scenario) -> Reason | None:
        trial = Trial(self._sides, self._name, scenario)
        await trial.take_precautions()
        return trial.obstacle

    def claim(self, scenario: Scenario) -> bool:
        """Mark `scenario` as tried, and return whether it was new."""
        digest = jsontext.digest(scenario.behaviour())
        is_new = digest not in self._tried
        self._tried.add(digest)
        return is_new

    async def run(self, scenario: Scenario, name: str | None = None) -> Attempt:
        """Run both agents. If warm runs diverge, the scenario is played again cold."""
        attempt = await self._run(self._sides, scenario, name)
        if attempt.trial.has_warm_runs and attempt.judgement.verdict == "diverged":
            return await self._run(self._sides.cold, scenario, name)
        return attempt

    async def _run(self, sides: Sides, scenario: Scenario, name: str | None) -> Attempt:
        self.runs += 2
        trial = Trial(sides, name or self._name, scenario)
        await trial.take_precautions()
        if not trial.obstacle:
            await trial.begin(*Role)
        return Attempt(trial, trial.judgement())

    async def run_once(self, scenario: Scenario) -> Attempt:
        """Like `run`, but keep the outcome, since shrinking different causes leads to the same scenarios."""
        digest = jsontext.digest(scenario.behaviour())
        if digest not in self._kept:
            self._tried.add(digest)
            self._kept[digest] = await self.run(scenario)
        return self._kept[digest]

    async def with_noise_marked(self, attempt: Attempt) -> Attempt:
        """Run the attempt's scenario again, so that findings that do not repeat are marked as flaky."""
        self.runs += 1
        return Attempt(attempt.trial, await attempt.trial.confirm())

    async def repeat(self, attempt: Attempt) -> Attempt:
        """Run both agents anew. The earlier run of the reference is added, to tell noise."""
        repeated = await self.run(attempt.scenario)
        trial = repeated.trial
        trial.runs[Role.REFERENCE].append(attempt.runs[0])
        return Attempt(trial, trial.judgement())


def _runner(project: ProjectFolder, pool: Pool, name: str) -> Runner:
    may_be_warm = pool.is_local and project.config.agents[name].warm
    return replace(pool.runner(project, name), may_be_warm=may_be_warm)
