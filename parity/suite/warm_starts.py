"""One agent's warm runs: learning what it imports, checking a warm run against a cold one, and its lanes."""

import asyncio
import sys
import time
from contextlib import suppress

from parity.base.safe_text import tell
from parity.compare.evidence import Evidence, reached_model
from parity.compare.verdict import Judge
from parity.config.project import Rules
from parity.run.process.launch import Slot
from parity.run.process.warm.fork_server import ForkServer, NotWarm
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.suite.throttle import usable_cores


class ForkServerPool:
    def __init__(self, runner: Runner, slot: Slot) -> None:
        self._runner, self._slot = runner, slot
        self._modules: list[str] = []
        self._idle: list[ForkServer] = []
        self._is_tried = self._is_trusted = False
        self._trying, self._queue, self._freed = asyncio.Lock(), asyncio.Lock(), asyncio.Event()
        self._busy, self._opening_seconds = 0, 0.0

    async def run(self, scenario: Scenario) -> Recording:
        """Cold, until warm runs have been found to be the same."""
        # The trial of warm runs plays its scenario three times, while the others wait.
        async with self._trying:
            if not (self._is_tried or scenario.may_wait or _may_race(scenario)):
                self._is_tried = True
                return await self._try(scenario)
        if self._is_trusted:
            try:
                return await self._run_warm(scenario)
            except NotWarm as error:
                self._give_up(error)
        return await self._runner.run(scenario, self._slot)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    async def _try(self, scenario: Scenario) -> Recording:
        cold = await self._runner.run(scenario, self._slot)
        try:
            if sys.platform != "linux":
                raise NotWarm("that is safe only on Linux")
            if not reached_model(cold.trace):
                raise NotWarm("its first run did not reach the model")
            await self._run_warm(scenario)
            self._modules = self._take_notes().noted("import")
            self.close()
            if not self._modules:
                raise NotWarm("it loads no library before it sets a variable or its folder")
            warm = await self._run_warm(scenario)
            self._take_notes()
            judge = Judge(Rules(masks=[*self._runner.masks]))
            for finding in judge.judge([Evidence(cold.trace)], [Evidence(warm.trace)]).findings:
                raise NotWarm(f"a warm run differs from a cold one, at {finding.path}")
            self._is_trusted = True
        except NotWarm as error:
            self._give_up(error)
        return cold

    def _take_notes(self) -> ForkServer:
        """The one lane that there is during the trial."""
        if not self._idle:
            raise NotWarm("a run ended the process that it was forked from")
        self._idle[0].check()
        return self._idle[0]

    async def _run_warm(self, scenario: Scenario) -> Recording:
        lane, is_fit = await self._take_lane(), False
        try:
            if not lane.port:
                start = time.monotonic()
                await self._runner.open(lane, self._slot)
                self._opening_seconds = time.monotonic() - start
                lane.renew()
            recording = await self._runner.run(scenario, self._slot, lane)
            is_fit = lane.renew()
            return recording
        finally:
            self._busy -= 1
            self._freed.set()
            if is_fit:
                self._idle.append(lane)
            else:
                lane.close()

    async def _take_lane(self) -> ForkServer:
        """A new one imports all again. So past one a core, it is opened only if none comes free sooner."""
        async with self._queue:
            if not self._idle and self._busy >= usable_cores():
                self._freed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._opening_seconds):
                        await self._freed.wait()
            lane = self._idle.pop() if self._idle else ForkServer(self._modules)
            self._busy += 1
            return lane

    def _give_up(self, error: NotWarm) -> None:
        self._is_trusted = False
        self.close()
        tell(f"{self._runner.name} starts cold, since {error}.")


def _may_race(scenario: Scenario) -> bool:
    """Two cold runs of it may differ too, so it cannot show that a warm one does."""
    return bool(scenario.conversations) or any(
        len(step.calls) > 1 or step.interrupt for step in scenario.steps
    )
