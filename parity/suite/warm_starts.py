"""One agent's warm runs: its fork servers, and the check that a warm run equals a cold one."""

import asyncio
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from parity.compare.evidence import Evidence, reached_model
from parity.compare.facets.shared import Finding
from parity.compare.races import race_advice
from parity.compare.verdict import Judge
from parity.config.project import Rules
from parity.run.process.launch import Slot
from parity.run.process.warm.fork_server import ForkServer, NotWarm
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.run.single_run import SingleRun
from parity.scenario.model import Scenario, Turn
from parity.scenario.step import Step
from parity.suite.throttle import usable_cores

_NO_SCENARIO = Scenario(prompt="", model=[])
_TWO_LAUNCHES = Scenario(turns=[Turn(prompt="Say hello.", model=[Step(text="Hello.")])] * 2, may_fail=True)
_MAX_RACING_RUNS = 3


class ColdRuns:
    """The cold runs of one scenario that another run is compared with. Each is made when it is needed."""

    def __init__(self, runner: Runner, scenario: Scenario, slot: Slot) -> None:
        self.scenario = scenario
        self._runner = runner
        self._slot = slot
        self._runs: list[Recording] = []

    async def first(self) -> Recording:
        if not self._runs:
            await self._add_run()
        return self._runs[0]

    async def where_differs(self, other: Recording, *, may_lack: Collection[str] = ()) -> str | None:
        """Return the first place at which the other run differs, apart from the agent's noise.

        It may lack entries of the facets in `may_lack`, as a process does that had them when it started.
        """
        await self.first()
        if len(self._runs) < 2 and self._first_difference(other, may_lack):
            await self._add_run()
        return self._first_difference(other, may_lack)

    async def _add_run(self) -> None:
        self._runs.append(await self._runner.run(self.scenario, self._slot))

    def _first_difference(self, other: Recording, may_lack: Collection[str]) -> str | None:
        judge = Judge(Rules(masks=list(self._runner.masks)))
        judgement = judge.judge([Evidence(run.trace) for run in self._runs], [Evidence(other.trace)])
        for finding in judgement.findings:
            # What overlaps in a run depends on timing, however the agent was started.
            is_noise = finding.flaky or (finding.level == "note" and finding.path.parts[-1] == "concurrency")
            if not (is_noise or (finding.facet in may_lack and _only_lacks(finding))):
                return str(finding.path)
        return None


def lacks_first_lines(whole: str | None, part: str | None) -> bool:
    """Return whether a text is another without its first lines, as when a library warns only once."""
    return bool(whole and part and whole.endswith(f"\n{part}"))


def _only_lacks(finding: Finding) -> bool:
    if finding.facet == "final_text":
        return lacks_first_lines(str(finding.reference), str(finding.candidate))
    return finding.kind == "missing"


class ForkServerPool:
    def __init__(self, runner: Runner, slot: Slot, on_giving_up: Callable[[str], None]) -> None:
        """`on_giving_up` is told why the agent starts cold."""
        self.is_trusted = False
        self._runner = runner
        self._on_giving_up = on_giving_up
        self._slot = slot
        # The libraries that a fork server imports.
        self._modules: list[str] = []
        # Whether they load in the same way when they find the files that they made in an earlier launch.
        self._may_find_made = True
        self._idle: list[ForkServer] = []
        self._busy = 0
        self._is_calibrated = False
        self._racing_runs = 0
        self._calibration_lock = asyncio.Lock()
        self._queue = asyncio.Lock()
        self._server_freed = asyncio.Event()
        self._startup_seconds = 0.0

    async def run(self, scenario: Scenario) -> Recording:
        """Run the scenario warm, or cold until warm runs have been found to be the same."""
        # Calibration plays its scenario three times, while the others wait.
        async with self._calibration_lock:
            if not (self._is_calibrated or scenario.may_wait or may_race(scenario)):
                cold_runs = ColdRuns(self._runner, scenario, self._slot)
                cold = await cold_runs.first()
                # Requests that race for their replies do so differently in each run.
                if race_advice(cold.trace) and self._racing_runs < _MAX_RACING_RUNS:
                    self._racing_runs += 1
                else:
                    await self.calibrate(cold_runs)
                return cold
        if self.is_trusted:
            try:
                return await self._run_warm(scenario)
            except NotWarm as error:
                self._give_up(error)
        return await self._runner.run(scenario, self._slot)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    async def calibrate(self, cold_runs: ColdRuns) -> None:
        """Learn what the agent imports, and compare a warm run with a cold one."""
        self._is_calibrated = True
        scenario = cold_runs.scenario
        cold = await cold_runs.first()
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
            has_made_files = bool(self._checked_server().noted("made"))
            path = await cold_runs.where_differs(warm)
            if path:
                raise NotWarm(f"a warm run differs from a cold one, at {path}")
            if has_made_files:
                await self._check_second_launch()
            self.is_trusted = True
        except NotWarm as error:
            self._give_up(error)

    async def _check_second_launch(self) -> None:
        """Have later turns start cold if a library acts otherwise once its files are there."""
        cold_runs = ColdRuns(self._runner, _TWO_LAUNCHES, self._slot)
        if await cold_runs.where_differs(await self._run_warm(_TWO_LAUNCHES)):
            self._may_find_made = False
            self.close()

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
            if not server.is_open:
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
            self._busy += 1
            if self._idle:
                return self._idle.pop()
            return ForkServer(self._modules, may_find_made=self._may_find_made)

    def _give_up(self, error: NotWarm) -> None:
        self.is_trusted = False
        self.close()
        self._on_giving_up(str(error))


def may_race(scenario: Scenario) -> bool:
    """Return whether two cold runs of the scenario may well differ."""
    return any(len(step.calls) > 1 or step.interrupt for step in scenario.steps)
