"""The loop of a campaign: examples are drawn, played and examined side by side.

What a seed gives does not depend on how many examples run at once. So the search learns from them in their
order and at a fixed distance, and they are examined in their order.
"""

import asyncio
import itertools
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from parity.base import jsontext
from parity.base.event_loops import gather_or_cancel, task_group
from parity.fuzz.attempts import Attempt, Attempts
from parity.fuzz.causes import Causes
from parity.fuzz.evolution import Evolution
from parity.fuzz.steering import Lesson
from parity.generate.draft import Example

# An example is drawn once the search has learned from all but the last eighth, within these bounds.
_SHORTEST_DISTANCE = 16
_LONGEST_DISTANCE = 1024
# With this many examples waiting to be examined, no more are started.
_MOST_WAITING = 64
# With so few moves that nothing new can be made, the campaign ends early.
_MAX_REPEATS = 30


class Search:
    def __init__(
        self,
        attempts: Attempts,
        causes: Causes,
        evolution: Evolution,
        on_example: Callable[[Attempt, Lesson], None],
    ) -> None:
        self._attempts = attempts
        self._causes = causes
        self._evolution = evolution
        self._on_example = on_example
        self._tried: set[str] = set()
        # By number, the examples that show something unknown and have not been examined.
        self._waiting: dict[int, Attempt] = {}
        self._one_was_examined = asyncio.Event()
        self._unlearned: deque[asyncio.Task[Lesson]] = deque()
        # Each example's task in order, and then None.
        self._started: asyncio.Queue[asyncio.Task[Lesson] | None] = asyncio.Queue()

    async def run(self, most: int | None, deadline: float) -> None:
        """Try at most so many examples, none of them after the deadline, and examine what they show."""
        try:
            await gather_or_cancel(self._try_until(most, deadline), self._examine_in_order())
        except asyncio.CancelledError:
            for number in sorted(self._waiting):
                self._causes.keep_as_it_is(self._waiting[number])
            raise
        finally:
            for task in self._unlearned:
                if task.done() and not task.cancelled() and not task.exception():
                    self._evolution.learn(task.result())

    async def _try_until(self, most: int | None, deadline: float) -> None:
        seconds_left = None if math.isinf(deadline) else deadline - time.monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds_left), task_group() as group:
                await self._start_examples(group, most)
        self._started.put_nowait(None)

    async def _start_examples(self, group: asyncio.TaskGroup, most: int | None) -> None:
        unlearned = self._unlearned
        has_cold_starts = any(start.kind == "cold" for start in self._attempts.starts.values())
        if has_cold_starts and (most is None or most > _SHORTEST_DISTANCE):
            unlearned.append(group.create_task(self._try_long_run()))
        for number in itertools.islice(itertools.count(), most):
            example = await self._new_example()
            if example is None:
                return
            has_started = asyncio.Event()
            task = group.create_task(self._try(number, example, has_started.set))
            self._started.put_nowait(task)
            # The first is played cold, and the others should not have to wait for it.
            if number:
                unlearned.append(task)
            await has_started.wait()
            while len(unlearned) >= min(max(number // 8, _SHORTEST_DISTANCE), _LONGEST_DISTANCE):
                self._evolution.learn(await asyncio.shield(unlearned.popleft()))
            while len(self._waiting) >= _MOST_WAITING:
                self._one_was_examined.clear()
                await self._one_was_examined.wait()

    async def _try(self, number: int, example: Example, on_start: Callable[[], None]) -> Lesson:
        if number:
            attempt = await self._attempts.run_quickly(example.scenario, on_start)
        else:
            # A difference in what the agents do as they start shows only when both are started cold.
            on_start()
            attempt = await self._attempts.run_cold(example.scenario)
        if self._causes.has_news(attempt):
            self._waiting[number] = attempt
        lesson = self._evolution.lesson_of(example, attempt)
        self._on_example(attempt, lesson)
        return lesson

    async def _try_long_run(self) -> Lesson:
        """Find out how long an example can be, since each cold start should serve as many replies."""
        return Lesson.of_long_run(await self._attempts.run_quickly(self._evolution.steering.long_run()))

    async def _examine_in_order(self) -> None:
        for number in itertools.count():
            task = await self._started.get()
            if task is None:
                return
            await asyncio.wait([task])
            if number in self._waiting:
                await self._causes.examine(self._waiting[number])
                del self._waiting[number]
                self._one_was_examined.set()

    async def _new_example(self) -> Example | None:
        """Return an example that has not been tried, or None if no new one can be made."""
        for _ in range(_MAX_REPEATS):
            example = await self._evolution.next_example()
            digest = jsontext.digest(example.scenario.behaviour())
            if digest not in self._tried:
                self._tried.add(digest)
                return example
        return None
