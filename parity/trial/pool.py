"""Running agents in parallel, within a limit."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from typing import Self, TypeVar

from parity.base.loops import together
from parity.config.project import ProjectFolder
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.trial.reuse.memory import Memory

T = TypeVar("T")
R = TypeVar("R")


class Pool:
    """Where runs take place: here, with at most `jobs` agent processes at once."""

    # Only then can it be seen whether an agent has changed.
    is_local = True

    def __init__(self, jobs: int | None) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self._resize(jobs or min(max(cores or 2, 2), 16))
        self._ports: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.memory: Memory | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        return None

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
        queue = enumerate(items)

        async def worker() -> None:
            for index, item in queue:
                outcomes[index] = await work(item)
                on_outcome(outcomes[index])

        await together(*(worker() for _ in range(self._jobs)))
        return [outcomes[index] for index in range(len(items))]

    async def _execute(self, runner: Runner, scenario: Scenario) -> Recording:
        return await runner.run(scenario, self._slots)

    def _resize(self, jobs: int) -> None:
        self._jobs, self._slots = jobs, asyncio.Semaphore(jobs)
