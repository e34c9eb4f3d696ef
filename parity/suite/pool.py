"""Running agents in parallel, within a limit."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from typing import Self, TypeVar

from parity.base.event_loops import together
from parity.config.project import ProjectFolder
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.run.stage import scripted
from parity.scenario.model import Scenario
from parity.store.run_cache import RunCache
from parity.suite.other_model_guard import ModelWatch
from parity.suite.throttle import Throttle, Turnstile
from parity.suite.warm_starts import ForkServerPool

T = TypeVar("T")
R = TypeVar("R")
# A run that was crowded for this share of its time limit may have timed out through that.
_CROWDED_SHARE = 0.1


class Pool:
    """Where runs take place: here, with at most `jobs` agent processes at once."""

    # Only then can it be seen whether an agent has changed.
    is_local = True

    def __init__(self, jobs: int | None, *, adapts: bool = False, is_suite: bool = True) -> None:
        """With `adapts` and no `jobs`, more than one a core run while the processor is idle.

        A suite is stopped where an agent talks to another model.
        """
        self._model_watch = ModelWatch() if is_suite else None
        self._throttle = Throttle(jobs, adapts=adapts)
        self._warmths: dict[str, ForkServerPool] = {}
        self._ports: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.memory: RunCache | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        for warmth in self._warmths.values():
            warmth.close()

    def check(self, runner: Runner) -> None:
        runner.check()

    def runner(self, project: ProjectFolder, name: str) -> Runner:
        """Raises for an agent that could not start."""
        runner = Runner.of(project, name)
        self.check(runner)
        return runner

    async def run(self, runner: Runner, scenario: Scenario) -> Recording:
        return await (
            self.memory.run(runner, scenario, self.run_anew)
            if self.memory
            else self.run_anew(runner, scenario)
        )

    async def run_anew(self, runner: Runner, scenario: Scenario) -> Recording:
        if self._model_watch:
            return await self._model_watch.run(runner, scenario, self._run_at_its_port)
        return await self._run_at_its_port(runner, scenario)

    async def _run_at_its_port(self, runner: Runner, scenario: Scenario) -> Recording:
        port = runner.shared_port
        async with self._ports[port] if port else nullcontext():
            return await self._execute(runner, scenario)

    async def map(
        self,
        work: Callable[[T], Awaitable[R]],
        items: Sequence[T],
        on_outcome: Callable[[R], object] = lambda outcome: None,
    ) -> list[R]:
        """Only a few items are under way at a time, so only their recordings are in memory."""
        outcomes: dict[int, R] = {}
        queue, under_way = deque(enumerate(items)), Turnstile(self._throttle.limit)

        async def worker() -> None:
            while queue:
                async with under_way:
                    if queue:
                        index, item = queue.popleft()
                        outcomes[index] = await work(item)
                        on_outcome(outcomes[index])

        await together(*(worker() for _ in range(self._throttle.most)))
        return [outcomes[index] for index in range(len(items))]

    async def _execute(self, runner: Runner, scenario: Scenario) -> Recording:
        throttle, crowded = self._throttle, self._throttle.crowded_seconds
        recording = await self._launch(runner, scenario)
        was_crowded = throttle.crowded_seconds - crowded > _CROWDED_SHARE * runner.agent.timeout
        if was_crowded and recording.has_timed_out and runner.model is scripted:
            throttle.hold_back()
            return await self._launch(runner, scenario)
        return recording

    async def _launch(self, runner: Runner, scenario: Scenario) -> Recording:
        if not runner.in_mode_for(scenario).may_be_warm or runner.model is not scripted:
            return await runner.run(scenario, self._throttle.agents)
        warmth = self._warmths.setdefault(runner.name, ForkServerPool(runner, self._throttle.agents))
        return await warmth.run(scenario)
