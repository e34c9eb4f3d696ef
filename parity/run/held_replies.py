"""Holding the model's answers back, to make two turns overlap and to see what an agent does at once."""

import asyncio
from collections import Counter

from parity.model.exchange import Exchange
from parity.model.player import Player
from parity.run.clock import sleep_active_time
from parity.run.process.resident.skipped_waits import SkippedWaits
from parity.run.services.call_log import HOLD_SECONDS, CallLog
from parity.scenario.step import Step

_TICK_SECONDS = 0.05


class Concurrency:
    """Delays the model's answers in one run, and tracks which requests were in progress together."""

    def __init__(self, player: Player, log: CallLog, waits: SkippedWaits | None = None) -> None:
        """With `waits`, the agent may skip its back-off after a fault."""
        # The pairs of conversations or turns that were in progress at the same time.
        self.overlaps: set[str] = set()
        # Set once the held turn has asked the model.
        self.is_holding = asyncio.Event()
        # By id: the exchanges whose answers are being sent, and those that the agent hung up on.
        self.answering: set[int] = set()
        self.hung_up: set[int] = set()
        # Set to refuse all requests, in a way that no agent retries.
        self.dismissal = asyncio.Event()
        self._waits = waits
        self._player = player
        self._log = log
        self._held_turn: int | None = None
        self._released = asyncio.Event()
        self._waiting: Counter[str] = Counter()

    def hold_turn(self) -> None:
        """Keep the model from answering the latest turn until `release` is called."""
        self._held_turn = self._player.turn
        self.is_holding = asyncio.Event()
        self._released = asyncio.Event()

    def release(self) -> None:
        self._held_turn = None
        self._released.set()

    async def hold(self, exchange: Exchange) -> None:
        """Delay one answer: until its turn is released, and briefly to see other conversations."""
        self.answering.add(id(exchange))
        if self._waits and exchange.step and self._fails_at_once(exchange.step):
            self._waits.allow()
        if exchange.turn == self._held_turn:
            self.is_holding.set()
            await self._released.wait()
        name = exchange.conversation
        if name and len(self._player.conversations) > 1:
            for other, waiting in self._waiting.items():
                if waiting and other != name:
                    self.overlaps.add(" and ".join(sorted([name, other])))
            self._waiting[name] += 1
            try:
                await sleep_active_time(HOLD_SECONDS)
            finally:
                self._waiting[name] -= 1

    def note_request(self) -> None:
        if self._waits:
            self._player.count_as_waited(self._waits.collect())

    def note_hang_up(self, exchange: Exchange) -> None:
        self.hung_up.add(id(exchange))

    def note_answered(self, exchange: Exchange) -> None:
        self.answering.discard(id(exchange))
        if self._waits and exchange.step and exchange.step.cut:
            self._waits.allow()

    def _fails_at_once(self, step: Step) -> bool:
        """Return whether the agent may begin its back-off before we know that the answer has been sent.

        While a slower answer is under way, a timer that watches over it must not be taken for a back-off.
        """
        if not step.cut:
            return bool(step.status)
        return not (step.cut.how == "reset" or self._player.pace or step.stream.pace or step.stream.split)

    @property
    def is_in_progress(self) -> bool:
        """Whether the model or a service still owes the agent an answer."""
        return bool(self.answering or self._log.in_progress)

    async def wait_until_quiet(self, seconds: float) -> None:
        """Wait until the agent has asked nothing of the model or a service for `seconds`."""
        silent_seconds = 0.0
        last_count = self.request_count()
        tick = min(seconds, _TICK_SECONDS)
        while silent_seconds < seconds:
            await asyncio.sleep(tick)
            count = self.request_count()
            if count == last_count and not self._log.in_progress:
                silent_seconds += tick
            else:
                silent_seconds = 0
            last_count = count

    def request_count(self) -> int:
        """Return how many requests the agent has made to the model and the services."""
        return len(self._player.exchanges) + len(self._player.inputs) + len(self._log.calls)
