"""Running agents in parallel, within a limit."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from typing import Self, TypeVar

from parity.base.event_loops import gather_or_cancel
from parity.base.printable_text import print_notice
from parity.config.project import ProjectFolder
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.run.stage import scripted_model
from parity.scenario.model import Scenario
from parity.store.run_cache import RunCache
from parity.suite.other_model_guard import OtherModelGuard
from parity.suite.throttle import AdaptiveSemaphore, Throttle
from parity.suite.warm_starts import ForkServerPool

T = TypeVar("T")
R = TypeVar("R")
# A run that was crowded for this share of its time limit may have timed out through that.
_CROWDED_SHARE = 0.1


class Pool:
    """Runs agents on this machine, with at most `jobs` agent processes at once."""

    # Only on this machine can it be seen whether an agent has changed.
    is_local = True

    def __init__(self, jobs: int | None, *, adapts: bool = False, is_suite: bool = True) -> None:
        """With `adapts` and no `jobs`, more than one agent a core run while the processor is idle.

        With `is_suite`, all runs are stopped if an agent talks to another model.
        """
        self.jobs = jobs
        self._model_guard = OtherModelGuard() if is_suite else None
        self._throttle = Throttle(jobs, adapts=adapts)
        self._fork_servers: dict[str, ForkServerPool] = {}
        self._port_locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.cache: RunCache | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        for fork_servers in self._fork_servers.values():
            fork_servers.close()

    @property
    def slot(self) -> AdaptiveSemaphore:
        """Hold this while an agent runs."""
        return self._throttle.agents

    def keep_between(self, fewest: int, most: int) -> None:
        self._throttle.keep_between(fewest, most)

    def check(self, runner: Runner) -> None:
        runner.check()

    def runner(self, project: ProjectFolder, name: str) -> Runner:
        """Return the agent's runner, or raise if the agent could not start."""
        runner = Runner.of(project, name)
        self.check(runner)
        return runner

    async def run(self, runner: Runner, scenario: Scenario) -> Recording:
        """Return a run of the scenario, which is a stored one where the cache allows that."""
        if self.cache:
            return await self.cache.run(runner, scenario, self.run_anew)
        return await self.run_anew(runner, scenario)

    async def run_anew(self, runner: Runner, scenario: Scenario) -> Recording:
        if self._model_guard:
            return await self._model_guard.run(runner, scenario, self._run_holding_port)
        return await self._run_holding_port(runner, scenario)

    async def map(
        self,
        work: Callable[[T], Awaitable[R]],
        items: Sequence[T],
        on_outcome: Callable[[R], object] = lambda outcome: None,
    ) -> list[R]:
        """Do the work for each item, and return the outcomes in order.

        Only a few items are under way at a time, so that only their recordings are in memory.
        """
        outcomes: dict[int, R] = {}
        queue = deque(enumerate(items))
        under_way = AdaptiveSemaphore(self._throttle.limit)

        async def worker() -> None:
            while queue:
                async with under_way:
                    if queue:
                        index, item = queue.popleft()
                        outcomes[index] = await work(item)
                        on_outcome(outcomes[index])

        await gather_or_cancel(*(worker() for _ in range(self._throttle.most)))
        return [outcomes[index] for index in range(len(items))]

    async def _run_holding_port(self, runner: Runner, scenario: Scenario) -> Recording:
        port = runner.shared_port
        async with self._port_locks[port] if port else nullcontext():
            return await self._execute(runner, scenario)

    async def _execute(self, runner: Runner, scenario: Scenario) -> Recording:
        """Make the run, and make it again if it may have timed out only because the machine was crowded."""
        crowded_before = self._throttle.crowded_seconds
        recording = await self._launch(runner, scenario)
        crowded_seconds = self._throttle.crowded_seconds - crowded_before
        was_crowded = crowded_seconds > _CROWDED_SHARE * runner.agent.timeout
        if was_crowded and recording.has_timed_out and runner.model is scripted_model:
            self._throttle.hold_back()
            return await self._launch(runner, scenario)
        return recording

    async def _launch(self, runner: Runner, scenario: Scenario) -> Recording:
        if not runner.in_mode_for(scenario).may_be_warm or runner.model is not scripted_model:
            return await runner.run(scenario, self.slot)
        if runner.name not in self._fork_servers:
            self._fork_servers[runner.name] = ForkServerPool(
                runner, self.slot, lambda reason: print_notice(f"{runner.name} starts cold, since {reason}.")
            )
        return await self._fork_servers[runner.name].run(scenario)
