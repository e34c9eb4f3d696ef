"""The loop of a campaign: examples are drawn and played side by side.

What a seed gives does not depend on how many examples run at once. So the search learns from them in their
order, with a lag that depends only on their number. It waits for all but one that leaves the cores idle.
"""

import asyncio
import itertools
import math
import statistics
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from parity.base import jsontext
from parity.base.event_loops import task_group, wait_for_first
from parity.fuzz.attempts import Attempt, Attempts
from parity.fuzz.backlog import PATIENCE_SECONDS, Backlog
from parity.fuzz.erratic_tools import without_tools
from parity.fuzz.evolution import Drawn, Evolution, Lesson
from parity.scenario.model import Scenario

# An example is drawn once the search has learned from all but the last eighth, within these bounds.
_SHORTEST_DISTANCE = 16
_LONGEST_DISTANCE = 1024
# With so few tools and families that nothing new can be made, the campaign ends early.
_MAX_REPEATS = 30
# An agent may finish its command after an interrupt, and then have to start anew.
_LONGEST_INTERRUPT_SECONDS = 20
# An example is overdue once it has taken this long, and so many times as long as most do.
_OVERDUE_SECONDS = 10
_OVERDUE_FACTOR = 5


class Search:
    def __init__(
        self,
        attempts: Attempts,
        backlog: Backlog,
        evolution: Evolution,
        on_example: Callable[[Drawn, Attempt], None],
    ) -> None:
        self._attempts = attempts
        self._backlog = backlog
        self._evolution = evolution
        self._on_example = on_example
        self._tried: set[str] = set()
        self._unlearned: deque[asyncio.Task[Lesson]] = deque()
        # Those that the others do not wait for: the first, which is played cold, and any that hangs.
        self._learned_last: list[asyncio.Task[Lesson]] = []
        # Each example that has not ended, with the time at which it started.
        self._under_way: dict[asyncio.Task[Lesson], tuple[Scenario, float]] = {}
        self._seconds: list[float] = []
        # Then each interrupt would hold a resident until its timeout, so no more are tried.
        self.hangs_at_interrupts = False

    async def run(self, most: int | None, deadline: float, *, until_exhausted: bool) -> None:
        """Try at most so many examples, none of them after the deadline."""
        seconds_left = None if math.isinf(deadline) else deadline - time.monotonic()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds_left), task_group() as group:
                    await self._start_examples(group, most, until_exhausted=until_exhausted)
        finally:
            self._backlog.expect_no_more()
            for task in [*self._unlearned, *self._learned_last]:
                if task.done() and not task.cancelled() and not task.exception():
                    self._evolution.learn(task.result())

    def overdue(self) -> list[Scenario]:
        """Return the examples that were cut off by the deadline long after they should have ended."""
        usual = statistics.median(self._seconds or [0])
        latest_start = time.monotonic() - max(_OVERDUE_SECONDS, _OVERDUE_FACTOR * usual)
        return [scenario for scenario, started in self._under_way.values() if started < latest_start]

    async def _start_examples(
        self, group: asyncio.TaskGroup, most: int | None, *, until_exhausted: bool
    ) -> None:
        unlearned = self._unlearned
        has_cold_starts = any(start.kind == "cold" for start in self._attempts.starts.values())
        if has_cold_starts and (most is None or most > _SHORTEST_DISTANCE):
            unlearned.append(group.create_task(self._try_long_run()))
        for number in itertools.islice(itertools.count(), most):
            drawn = await self._new_example()
            if drawn is None or (until_exhausted and self._evolution.is_exhausted):
                return
            has_started = asyncio.Event()
            task = group.create_task(self._try(number, drawn, has_started.set))
            self._backlog.expect(task)
            (unlearned if number else self._learned_last).append(task)
            await has_started.wait()
            self._under_way[task] = drawn.scenario, time.monotonic()
            task.add_done_callback(self._note_end)
            while len(unlearned) >= min(max(number // 8, _SHORTEST_DISTANCE), _LONGEST_DISTANCE):
                await self._learn_from_oldest()
            await self._backlog.wait_for_room()

    def _note_end(self, task: asyncio.Task[Lesson]) -> None:
        if not task.cancelled():
            _, started = self._under_way.pop(task)
            self._seconds.append(time.monotonic() - started)

    async def _learn_from_oldest(self) -> None:
        oldest, *later = self._unlearned
        if later:
            await wait_for_first(asyncio.wait([oldest]), asyncio.wait(later))
        await asyncio.wait([oldest], timeout=PATIENCE_SECONDS if later else None)
        self._unlearned.popleft()
        if oldest.done():
            self._evolution.learn(oldest.result())
        else:
            self._learned_last.append(oldest)

    async def _try(self, number: int, drawn: Drawn, on_start: Callable[[], None]) -> Lesson:
        scenario = drawn.scenario
        if number:
            attempt = await self._attempts.run_quickly(scenario, on_start)
        else:
            on_start()
            attempt = await self._try_cold(scenario)
        self._backlog.add(number, attempt)
        lesson = self._evolution.lesson_of(scenario, attempt)
        self._on_example(drawn, attempt)
        return lesson

    async def _try_cold(self, scenario: Scenario) -> Attempt:
        """A difference in what the agents do as they start shows only when both are started cold."""
        cold = await self._attempts.run_cold(scenario)
        if cold.judgement.verdict != "diverged":
            return cold
        # What a cold run has shown is shrunk with cold runs, for which the whole search would wait.
        quick = await self._attempts.run_quickly(scenario)
        return quick if _places(quick) >= _places(cold) else cold

    async def _try_long_run(self) -> Lesson:
        """Find out how long an example can be, since each cold start should serve as many replies."""
        return Lesson.of_long_run(await self._attempts.run_quickly(self._evolution.long_run()))

    async def _new_example(self) -> Drawn | None:
        """Return an example that has not been tried, or None if no new one can be made."""
        self.hangs_at_interrupts |= any(
            _has_interrupt(scenario) and task not in self._unlearned
            for task, (scenario, started) in self._under_way.items()
            if time.monotonic() - started > _LONGEST_INTERRUPT_SECONDS
        )
        for _ in range(_MAX_REPEATS):
            drawn = await self._evolution.next_example()
            scenario = drawn and without_tools(drawn.scenario, self._backlog.erratic_tools)
            if not (drawn and scenario) or (self.hangs_at_interrupts and _has_interrupt(scenario)):
                continue
            digest = jsontext.digest(scenario.behaviour())
            if digest not in self._tried:
                self._tried.add(digest)
                return Drawn(scenario, drawn.source)
        return None


def _has_interrupt(scenario: Scenario) -> bool:
    return any(step.interrupt for step in scenario.steps)


def _places(attempt: Attempt) -> set[tuple[str, ...]]:
    return {symptom.place for symptom in attempt.symptoms}
