"""One agent's runs in the search, by the quickest start that gives the same trace as a cold one."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Literal, get_args

from parity.compare.evidence import reached_model
from parity.config.agent import UNUSED_BY
from parity.run.process.launch import NO_LIMIT
from parity.run.process.resident.resident import Resident
from parity.run.process.warm.fork_server import NotWarm
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.suite.warm_starts import ColdRuns, ForkServerPool, lacks_first_lines, may_race

Kind = Literal["resident", "forked", "cold"]
# More than one, so that others run while one waits for the model.
MOST_RESIDENTS = 2
# After this many runs, a resident plays the probe again and its memory is measured.
_RUNS_BETWEEN_CHECKS = 100
# An example is also played cold after this many runs, and again each time their number has grown fourfold.
_FIRST_COLD_CHECK = 250
# An agent stays resident until it has drifted this often, and more than once in so many runs.
_MOST_DRIFTS = 3
_RUNS_FOR_A_DRIFT = 200
# A resident that needs this many times as long for the probe as a cold run is stuck.
_PATIENCE = 5
_SHORTEST_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Start:
    """How an agent is started in the search, and why not in a quicker way."""

    kind: Kind
    reason: str | None = None

    @property
    def slowness(self) -> int:
        return get_args(Kind).index(self.kind)


class QuickStarts:
    def __init__(self, runner: Runner, probe: Scenario) -> None:
        """`probe` is the scenario on which each kind of start is compared with a cold one."""
        self.start = Start("cold")
        self._runner = replace(runner, known_install=runner.install)
        # The same, but deaf to the hosts that a library calls in the background of a process that lasts.
        self._resident_runner = self._runner
        self._checked_hosts: set[str] = set()
        # The facets in which a process shows something only in its first run.
        self._facets_of_start = {"service_calls"} if runner.program.agent.driver == "http" else set()
        self._probe = ColdRuns(runner, probe, NO_LIMIT)
        self._forks = ForkServerPool(runner, NO_LIMIT, self._start_cold)
        self._idle: list[Resident] = []
        self._runs_since_check: dict[Resident, int] = {}
        self._room = asyncio.Semaphore(MOST_RESIDENTS)
        self._runs = 0
        self._next_cold_check = _FIRST_COLD_CHECK
        self._drifts = 0

    async def calibrate(self) -> None:
        """Find the quickest start."""
        agent = self._runner.program.agent
        if "warm" in agent.model_fields_set and not agent.warm:
            self._start_cold("it has warm = false")
        elif sys.platform != "linux":
            self._start_cold("other starts are safe only on Linux")
        elif agent.driver not in ("headless", "http"):
            await self._fall_back(f'it has driver = "{agent.driver}"')
        else:
            try:
                await self._check_resident()
                self.start = Start("resident")
            except NotWarm as error:
                await self._fall_back(str(error))

    async def run(self, scenario: Scenario) -> Recording:
        if self.start.kind == "cold":
            return await self._runner.run(scenario)
        if self.start.kind == "forked":
            return await self._forks.run(scenario)
        try:
            return await self._run_resident(scenario)
        except NotWarm:
            # This scenario makes it need something of its sandbox that only a cold run gets.
            return await self._runner.run(scenario)

    async def note_drift(self, why: str) -> None:
        """Have each resident checked at its next run, since one has not behaved as a cold run does."""
        self._drifts += 1
        self._runs_since_check = dict.fromkeys(self._runs_since_check, _RUNS_BETWEEN_CHECKS)
        is_too_often = self._drifts >= max(_MOST_DRIFTS, self._runs / _RUNS_FOR_A_DRIFT)
        if is_too_often and self.start.kind == "resident":
            await self._fall_back(why)
        elif is_too_often and self.start.kind == "forked":
            self._start_cold(why)

    async def close(self) -> None:
        self._forks.close()
        await self._close_idle()

    async def _check_resident(self) -> None:
        """Raise unless the probe gives the same trace twice in one process as in a cold run."""
        began = time.monotonic()
        cold = await self._probe.first()
        patience = max(_PATIENCE * (time.monotonic() - began), _SHORTEST_PATIENCE_SECONDS)
        if not reached_model(cold.trace):
            raise NotWarm("its first run did not reach the model")
        async with self._resident() as resident:
            for when in ("first", "second"):
                try:
                    async with asyncio.timeout(patience):
                        recording = await self._play(resident, self._probe.scenario)
                except TimeoutError:
                    raise NotWarm(f"its {when} run in one process does not end") from None
                if not resident.is_running:
                    raise NotWarm("its process does not outlast a run")
                if cold.trace.tracebacks != recording.trace.tracebacks:
                    # A library fails at something as it loads, such as fetching a list of models.
                    self._facets_of_start.add("tracebacks")
                    if when == "first":
                        continue
                answers = (run.trace.endings[0].final_text for run in (cold, recording))
                if when == "second" and lacks_first_lines(*answers):
                    self._facets_of_start.add("final_text")
                may_lack = self._facets_of_start if when == "second" else ()
                path = await self._probe.where_differs(recording, may_lack=may_lack)
                if path:
                    raise NotWarm(f"its {when} run in one process differs from a cold one, at {path}")

    async def _fall_back(self, reason: str) -> None:
        self._start_cold(reason)
        self._drifts = 0
        await self._close_idle()
        install = self._runner.install
        is_python = bool(install and install.entry.python)
        if is_python and "warm" not in UNUSED_BY[self._runner.program.agent.driver]:
            await self._forks.calibrate(self._probe)
            if self._forks.is_trusted:
                self.start = Start("forked", reason)

    def _start_cold(self, reason: str) -> None:
        self.start = Start("cold", reason)

    async def _run_resident(self, scenario: Scenario) -> Recording:
        self._runs += 1
        is_to_be_checked = self._runs >= self._next_cold_check and not (
            may_race(scenario) or scenario.may_wait
        )
        if is_to_be_checked:
            self._next_cold_check *= 4
        path = None
        async with self._resident() as resident:
            if self._facets_of_start and not resident.is_running:
                # What it does at its start must not be in an example, which the other agent plays without.
                await self._play(resident, self._probe.scenario)
            recording = await self._play(resident, scenario)
            if is_to_be_checked:
                cold_runs = ColdRuns(self._runner, scenario, NO_LIMIT)
                path = await cold_runs.where_differs(recording, may_lack=self._facets_of_start)
            self._runs_since_check[resident] = self._runs_since_check.get(resident, 0) + 1
            if not path and self._runs_since_check[resident] >= _RUNS_BETWEEN_CHECKS:
                self._runs_since_check[resident] = 0
                probed = await self._play(resident, self._probe.scenario)
                path = await self._probe.where_differs(probed, may_lack=self._facets_of_start)
                if resident.has_grown():
                    await resident.stop()
            if path:
                await resident.stop()
        if path:
            await self.note_drift(f"its later runs in one process differ from cold ones, at {path}")
            return await self._runner.run(scenario)
        return recording

    async def _play(self, resident: Resident, scenario: Scenario) -> Recording:
        if not resident.renew():
            await resident.move()
        recording = await self._resident_runner.run(scenario, host=resident)
        hosts = _hosts_refused_to_tools(recording) - self._checked_hosts
        if not hosts:
            return recording
        in_background = hosts - _hosts_refused_to_tools(await self._runner.run(scenario))
        self._checked_hosts |= hosts
        if not in_background:
            return recording
        agent = self._resident_runner.program.agent
        ignored = [*agent.ignore_hosts, *in_background]
        self._resident_runner = replace(
            self._runner, agent=agent.model_copy(update={"ignore_hosts": ignored})
        )
        return await self._play(resident, scenario)

    @asynccontextmanager
    async def _resident(self) -> AsyncIterator[Resident]:
        async with self._room:
            resident = self._idle.pop() if self._idle else Resident()
            try:
                yield resident
            finally:
                self._idle.append(resident)
        if self.start.reason:
            await self._close_idle()

    async def _close_idle(self) -> None:
        while self._idle:
            await self._idle.pop().close()


def _hosts_refused_to_tools(recording: Recording) -> set[str]:
    return {each.target for each in recording.trace.sandbox_refusals if each.action == "connect"}
