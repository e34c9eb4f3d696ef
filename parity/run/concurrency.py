"""Holding the model's answers back, to make two turns overlap and to see what an agent does at once."""

import asyncio
from collections import Counter

from parity.model.player import Exchange, Player
from parity.run.clock import pass_time
from parity.run.services.calls import HOLD_SECONDS, CallLog

_TICK_SECONDS = 0.05


class Concurrency:
    def __init__(self, player: Player, log: CallLog) -> None:
        # What was under way at once, in pairs.
        self.overlaps: set[str] = set()
        # Set once the held turn has asked the model.
        self.is_holding = asyncio.Event()
        # By id: the exchanges whose answers are being sent, and those that the agent hung up on.
        self.answering: set[int] = set()
        self.hung_up: set[int] = set()
        self._player, self._log = player, log
        self._held_turn: int | None = None
        self._released = asyncio.Event()
        self._waiting: Counter[str] = Counter()

    def hold_turn(self) -> None:
        """The model does not answer the latest turn until `release`."""
        self._held_turn, self.is_holding, self._released = self._player.turn, asyncio.Event(), asyncio.Event()

    def release(self) -> None:
        self._held_turn = None
        self._released.set()

    async def hold(self, exchange: Exchange) -> None:
        self.answering.add(id(exchange))
        if exchange.turn == self._held_turn:
            self.is_holding.set()
            await self._released.wait()
        if (name := exchange.conversation) and len(self._player.conversations) > 1:
            self.overlaps |= {
                " and ".join(sorted([name, other])) for other in +self._waiting if other != name
            }
            self._waiting[name] += 1
            try:
                await pass_time(HOLD_SECONDS)
            finally:
                self._waiting[name] -= 1

    def note_hang_up(self, exchange: Exchange) -> None:
        self.hung_up.add(id(exchange))

    def note_answered(self, exchange: Exchange) -> None:
        self.answering.discard(id(exchange))

    @property
    def is_under_way(self) -> bool:
        """Whether the model or a service still owes the agent an answer."""
        return bool(self.answering or self._log.under_way)

    async def quiet(self, seconds: float) -> None:
        """Returns when the agent has asked nothing of the model or a service for that long."""
        silent, last = 0.0, self.activity()
        while silent < seconds:
            await asyncio.sleep(_TICK_SECONDS)
            now = self.activity()
            silent, last = silent + _TICK_SECONDS if now == last and not self._log.under_way else 0, now

    def activity(self) -> int:
        return len(self._player.exchanges) + len(self._player.inputs) + len(self._log.calls)
