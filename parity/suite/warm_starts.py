"""One agent's warm runs: its fork servers, and the check that a warm run equals a cold one."""

import asyncio
import sys
import time
from contextlib import suppress

from parity.base.printable_text import print_notice
from parity.compare.evidence import Evidence, reached_model
from parity.compare.races import race_advice
from parity.compare.verdict import Judge
from parity.config.project import Rules
from parity.run.process.launch import Slot
from parity.run.process.warm.fork_server import ForkServer, NotWarm
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.run.single_run import SingleRun
from parity.scenario.model import Scenario
from parity.suite.throttle import usable_cores

_NO_SCENARIO = Scenario(prompt="", model=[])
_MAX_RACING_RUNS = 3


class ForkServerPool:
    def __init__(self, runner: Runner, slot: Slot) -> None:
        self._runner = runner
        self._slot = slot
        # The libraries that a fork server imports.
        self._modules: list[str] = []
        self._idle: list[ForkServer] = []
        self._busy = 0
        self._is_calibrated = False
        self._is_trusted = False
        self._racing_runs = 0
        self._calibration_lock = asyncio.Lock()
        self._queue = asyncio.Lock()
        self._server_freed = asyncio.Event()
        self._startup_seconds = 0.0

    async def run(self, scenario: Scenario) -> Recording:
        """Run the scenario warm, or cold until warm runs have been found to be the same."""
        # Calibration plays its scenario three times, while the others wait.
        async with self._calibration_lock:
            if not (self._is_calibrated or scenario.may_wait or _may_race(scenario)):
                cold = await self._runner.run(scenario, self._slot)
                # Requests that race for their replies do so differently in each run.
                if race_advice(cold.trace) and self._racing_runs < _MAX_RACING_RUNS:
                    self._racing_runs += 1
                else:
                    self._is_calibrated = True
                    await self._calibrate(scenario, cold)
                return cold
        if self._is_trusted:
            try:
                return await self._run_warm(scenario)
            except NotWarm as error:
                self._give_up(error)
        return await self._runner.run(scenario, self._slot)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    async def _calibrate(self, scenario: Scenario, cold: Recording) -> None:
        """Learn what the agent imports, and compare a warm run with the cold one."""
        try:
            if sys.platform != "linux":
                raise NotWarm("that is safe only on Linux")
            if not reached_model(cold.trace):
                raise NotWarm("its first run did not reach the model")
            await self._run_warm(scenario)
            self._modules = self._checked_server().noted("import")
            self.close()
            if not self._modules:
                raise NotWarm("it loads no library before it sets a variable or its folder")
            warm = await self._run_warm(scenario)
            self._checked_server()
            judge = Judge(Rules(masks=list(self._runner.masks)))
            findings = judge.judge([Evidence(cold.trace)], [Evidence(warm.trace)]).findings
            if findings:
                raise NotWarm(f"a warm run differs from a cold one, at {findings[0].path}")
            self._is_trusted = True
        except NotWarm as error:
            self._give_up(error)

    def _checked_server(self) -> ForkServer:
        """Return the one fork server that there is during calibration, or raise if it is not sound."""
        if not self._idle:
            raise NotWarm("a run ended the process that it was forked from")
        server = self._idle[0]
        server.check()
        return server

    async def _run_warm(self, scenario: Scenario) -> Recording:
        server = await self._acquire_server()
        is_reusable = False
        try:
            if not server.port:
                start = time.monotonic()
                await SingleRun(self._runner, _NO_SCENARIO, self._slot, server).open_fork_server()
                self._startup_seconds = time.monotonic() - start
                server.renew()
            recording = await self._runner.run(scenario, self._slot, server)
            is_reusable = server.renew()
            return recording
        finally:
            self._busy -= 1
            self._server_freed.set()
            if is_reusable:
                self._idle.append(server)
            else:
                server.close()

    async def _acquire_server(self) -> ForkServer:
        """Return an idle fork server, or a new one.

        A new one imports everything again. So past one a core, it is made only if none comes free sooner.
        """
        async with self._queue:
            if not self._idle and self._busy >= usable_cores():
                self._server_freed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._startup_seconds):
                        await self._server_freed.wait()
            server = self._idle.pop() if self._idle else ForkServer(self._modules)
            self._busy += 1
            return server

    def _give_up(self, error: NotWarm) -> None:
        self._is_trusted = False
        self.close()
        print_notice(f"{self._runner.name} starts cold, since {error}.")


def _may_race(scenario: Scenario) -> bool:
    """Return whether two cold runs of the scenario may differ, which makes it useless for calibration."""
    return any(len(step.calls) > 1 or step.interrupt for step in scenario.steps)
