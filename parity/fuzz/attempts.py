"""Running generated scenarios on the pair, each only once."""

from dataclasses import dataclass, replace
from functools import cached_property

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.compare.evidence import steps_served
from parity.compare.facets.shared import Role
from parity.compare.judgement import Judgement, Reason
from parity.config.project import ProjectFolder
from parity.fuzz.symptoms import Symptom, symptoms
from parity.run.recording import Recording
from parity.scenario.model import Scenario, Turn
from parity.suite.pool import Pool
from parity.suite.trial import Sides, Trial


@dataclass(frozen=True)
class Attempt:
    trial: Trial
    judgement: Judgement

    @property
    def scenario(self) -> Scenario:
        """As it is written, so with answers that are not yet fitted to an output schema."""
        return self.trial.written

    @property
    def runs(self) -> list[Recording]:
        """The reference's first, and the candidate's. Empty if it was not played."""
        return [run for role in Role for run in self.trial.runs[role][:1]]

    @cached_property
    def symptoms(self) -> list[Symptom]:
        """Waived and flaky ones too, which their findings tell apart."""
        return symptoms(self.scenario, self.judgement.findings, [run.stderr_tail for run in self.runs])

    @property
    def served(self) -> list[int]:
        if not self.runs:
            return [0] * len(self.scenario.all_turns)
        counts = (steps_served(self.trial.scenario, run.trace) for run in self.runs)
        return [min(pair) for pair in zip(*counts, strict=True)]


class Attempts:
    def __init__(self, project: ProjectFolder, pool: Pool, name: str) -> None:
        """Waivers see each generated scenario under `name`."""
        config = project.config
        self.pool, self.runs, self._name = pool, 0, name
        reference, candidate = (
            replace(pool.runner(project, each), may_be_warm=pool.is_local and config.agents[each].warm)
            for each in (config.reference, config.candidate)
        )
        self._sides = Sides(pool, config, reference, candidate)
        if reason := Trial(self._sides, name, Scenario(prompt="", model=[])).obstacle:
            raise ParityError(
                f"Only scenarios with a prompt are generated, and those would be skipped: {reason.text}."
                " Write scenarios for this agent, and use: parity run"
            )
        self._tried: set[str] = set()
        self._kept: dict[str, Attempt] = {}

    def can_drive(self, turn: Turn) -> bool:
        return not Trial(self._sides, self._name, Scenario(turns=[turn])).obstacle

    async def why_unsafe(self, scenario: Scenario) -> Reason | None:
        trial = Trial(self._sides, self._name, scenario)
        await trial.take_precautions()
        return trial.obstacle

    def claim(self, scenario: Scenario) -> bool:
        """Whether it is new. From now on it is not."""
        is_new = (key := jsontext.digest(scenario.behaviour())) not in self._tried
        self._tried.add(key)
        return is_new

    async def run(self, scenario: Scenario, name: str | None = None) -> Attempt:
        """What warm runs show is played again cold."""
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
        """For shrinking, where different causes lead to the same small scenarios."""
        if (key := jsontext.digest(scenario.behaviour())) not in self._kept:
            self._tried.add(key)
            self._kept[key] = await self.run(scenario)
        return self._kept[key]

    async def with_noise_marked(self, attempt: Attempt) -> Attempt:
        self.runs += 1
        return Attempt(attempt.trial, await attempt.trial.confirm())

    async def repeat(self, attempt: Attempt) -> Attempt:
        """A new run of both, with the first run of the reference to tell noise."""
        trial = (await self.run(attempt.scenario)).trial
        trial.runs[Role.REFERENCE].append(attempt.runs[0])
        return Attempt(trial, trial.judgement())
