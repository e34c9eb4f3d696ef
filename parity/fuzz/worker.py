"""A worker of the search, which plays examples on both agents and judges them.

There is one in each process of the search: the command's own, one for each further core, and each of Dask's.
"""

import asyncio
import gc
from dataclasses import dataclass, replace

from parity.base.event_loops import gather_or_cancel
from parity.compare.facets.shared import Role
from parity.compare.judgement import Judgement
from parity.config.project import Config
from parity.fuzz.quick_starts import QuickStarts, Start
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.scenario.adaptation import Adaptation
from parity.scenario.model import Scenario
from parity.suite.pool import Pool
from parity.suite.sides import Sides
from parity.suite.trial import Trial

_NOT_SEEN_COLD = "differences of its runs did not show when it started cold"


@dataclass(frozen=True)
class Setup:
    """What all the jobs of a campaign share."""

    config: Config
    reference: Runner
    candidate: Runner
    # The name under which waivers see each example.
    name: str
    probe: Scenario
    # The two agents take turns, since the user has limited how many run at once.
    is_serial: bool


@dataclass(frozen=True)
class Job:
    """One scenario to play. All precautions for it have been taken."""

    scenario: Scenario
    adaptation: Adaptation | None
    # How many differences that the search has seen so far did not show in cold runs.
    false_leads: int


@dataclass(frozen=True)
class Outcome:
    runs: dict[Role, Recording]
    judgement: Judgement
    # By the agent's name.
    starts: dict[str, Start]


class Worker:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._pool = _QuickPool(setup)
        self._sides = Sides(self._pool, setup.config, setup.reference, setup.candidate)
        self._is_calibrated = False
        self._lock = asyncio.Lock()
        self._false_leads = 0

    async def play(self, job: Job) -> Outcome:
        agents = self._pool.agents
        async with self._lock:
            if not self._is_calibrated:
                await self._calibrate()
            if job.false_leads > self._false_leads:
                self._false_leads = job.false_leads
                for agent in agents.values():
                    await agent.note_drift(_NOT_SEEN_COLD)

        trial = Trial(self._sides, self._setup.name, job.scenario)
        trial.set_adaptation(job.adaptation)
        if self._setup.is_serial:
            for role in Role:
                await trial.run(role)
        else:
            await trial.run(*Role)
        runs = {role: _without_raw_material(trial.runs[role][0]) for role in Role}
        return Outcome(runs, trial.judgement(), {name: agent.start for name, agent in agents.items()})

    async def close(self) -> None:
        await gather_or_cancel(*(agent.close() for agent in self._pool.agents.values()))

    async def _calibrate(self) -> None:
        agents = self._pool.agents.values()
        if self._setup.is_serial or self._setup.reference.shared_port:
            for agent in agents:
                await agent.calibrate()
        else:
            await gather_or_cancel(*(agent.calibrate() for agent in agents))
        self._is_calibrated = True
        # All is loaded by now, and the collector would go through it again and again.
        gc.freeze()


class _QuickPool(Pool):
    """Runs all that it is given at once. Whoever sends the jobs limits their number."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(None, is_suite=False)
        runners = (setup.reference, setup.candidate)
        self.agents = {runner.name: QuickStarts(runner, setup.probe) for runner in runners}

    async def _execute(self, runner: Runner, scenario: Scenario) -> Recording:
        return await self.agents[runner.name].run(scenario)


def _without_raw_material(run: Recording) -> Recording:
    return replace(run, launches=[], exchanges=[], raw_requests=[])
