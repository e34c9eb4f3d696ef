"""The examples that have shown something unknown, until they are examined.

They are examined in the order in which they were drawn, so that a seed gives the same causes every time.
"""

import asyncio
from collections import Counter

from parity.fuzz.attempts import Attempt
from parity.fuzz.causes import Causes

# For so long, an example that has not ended may keep the later ones waiting.
PATIENCE_SECONDS = 3
# With this many examples waiting to be examined, no more are started, so that the cores go to shrinking.
_MOST_WAITING = 8
# Two bugs may look alike, so a known cause is examined again where more sets it off, but only this often.
_MOST_LOOKS_AT_A_KNOWN_CAUSE = 3


class Backlog:
    def __init__(self, causes: Causes) -> None:
        self._causes = causes
        # By the example's number.
        self._waiting: dict[int, Attempt] = {}
        # These can only add to a known cause, so they wait for all others.
        self._put_off: list[Attempt] = []
        self._looks: Counter[str] = Counter()
        self._one_was_examined = asyncio.Event()
        # Each example's task in order, and then None.
        self._expected: asyncio.Queue[asyncio.Task[object] | None] = asyncio.Queue()

    @property
    def erratic_tools(self) -> set[str]:
        return self._causes.erratic_tools

    def expect(self, task: asyncio.Task[object]) -> None:
        """Note the task of the next example, which will call `add`."""
        self._expected.put_nowait(task)

    def expect_no_more(self) -> None:
        self._expected.put_nowait(None)

    def add(self, number: int, attempt: Attempt) -> None:
        if self._causes.has_news(attempt):
            self._waiting[number] = attempt

    def put_off(self, attempt: Attempt) -> None:
        self._put_off.append(attempt)

    async def wait_for_room(self) -> None:
        while len(self._waiting) >= _MOST_WAITING:
            self._one_was_examined.clear()
            await self._one_was_examined.wait()

    async def examine_in_order(self) -> None:
        number = 0
        unfinished: list[asyncio.Task[object]] = []
        while task := await self._expected.get():
            # The order is given up only for an example that hangs while the search waits for room.
            while not task.done() and len(self._waiting) < _MOST_WAITING:
                await asyncio.wait([task], timeout=PATIENCE_SECONDS)
            await asyncio.wait([task], timeout=PATIENCE_SECONDS)
            if not task.done():
                unfinished.append(task)
            await self._examine_up_to(number)
            number += 1
        if unfinished:
            await asyncio.wait(unfinished)
        await self._examine_up_to(number)

    async def _examine_up_to(self, last: int) -> None:
        for number in sorted(each for each in self._waiting if each <= last):
            await self._examine_or_put_off(self._waiting[number])
            del self._waiting[number]
            self._one_was_examined.set()

    async def examine_the_rest(self) -> None:
        while self._put_off:
            await self._causes.examine(self._put_off[0])
            del self._put_off[0]

    def keep_as_it_is(self) -> None:
        """Report what is left, since the campaign has been stopped."""
        for attempt in [*(self._waiting[number] for number in sorted(self._waiting)), *self._put_off]:
            self._causes.keep_as_it_is(attempt)

    async def _examine_or_put_off(self, attempt: Attempt) -> None:
        cause = self._causes.repeated_cause(attempt)
        if cause is None:
            await self._causes.examine(attempt)
        elif self._looks[cause] < _MOST_LOOKS_AT_A_KNOWN_CAUSE:
            self._looks[cause] += 1
            self.put_off(attempt)
        else:
            self._causes.passed_over += 1
