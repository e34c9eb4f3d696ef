"""The loop of a campaign: examples are drawn, played and examined side by side.

A seed gives the same examples and causes however many run at once. So steering learns from the examples in
their order and at a fixed distance, and they are examined in their order.
"""

import asyncio
import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from parity.base import jsontext
from parity.base.event_loops import gather_or_cancel, task_group
from parity.fuzz.attempts import Attempt, Attempts
from parity.fuzz.causes import Causes
from parity.fuzz.steering import Lesson, Steering
from parity.generate.draft import Example

# An example is drawn once steering has learned from all but the last quarter, within these bounds.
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
        steering: Steering,
        on_example: Callable[[Attempt, Lesson], None],
    ) -> None:
        self._attempts = attempts
        self._causes = causes
        self._steering = steering
        self._on_example = on_example
        # By number, the examples that show something unknown and have not been examined.
        self._waiting: dict[int, Attempt] = {}
        self._one_was_examined = asyncio.Event()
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

    async def _try_until(self, most: int | None, deadline: float) -> None:
        seconds_left = None if math.isinf(deadline) else deadline - time.monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds_left), task_group() as group:
                await self._start_examples(group, most)
        self._started.put_nowait(None)

    async def _start_examples(self, group: asyncio.TaskGroup, most: int | None) -> None:
        unlearned: deque[asyncio.Task[Lesson]] = deque()
        has_cold_starts = any(start.kind == "cold" for start in self._attempts.starts.values())
        if has_cold_starts and (most is None or most > _SHORTEST_DISTANCE):
            unlearned.append(group.create_task(self._try_long_run()))
        for number, example in enumerate(itertools.islice(self._new_examples(), most)):
            has_started = asyncio.Event()
            task = group.create_task(self._try(number, example, has_started.set))
            self._started.put_nowait(task)
            # The first is played cold, and the others should not have to wait for it.
            if number:
                unlearned.append(task)
            await has_started.wait()
            while len(unlearned) >= min(max(number // 4, _SHORTEST_DISTANCE), _LONGEST_DISTANCE):
                self._steering.learn(await asyncio.shield(unlearned.popleft()))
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
        lesson = Lesson.of(example, attempt)
        self._on_example(attempt, lesson)
        return lesson

    async def _try_long_run(self) -> Lesson:
        """Find out how long an example can be, since each cold start should serve as many replies."""
        return Lesson.of_long_run(await self._attempts.run_quickly(self._steering.long_run()))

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

    def _new_examples(self) -> Iterator[Example]:
        """Yield examples that have not been tried, until no new one can be made."""
        tried: set[str] = set()
        repeats = 0
        for example in self._steering.examples():
            digest = jsontext.digest(example.scenario.behaviour())
            repeats = repeats + 1 if digest in tried else 0
            if repeats > _MAX_REPEATS:
                return
            if not repeats:
                tried.add(digest)
                yield example
