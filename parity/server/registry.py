"""The open runs: how many there may be, and how long one may sit idle."""

import asyncio

from parity.server.limits import Limits
from parity.server.refusal import Refusal, refused_as
from parity.server.run import OpenRun, Order


class Registry:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._by_id: dict[str, OpenRun] = {}
        self._by_key: dict[str, OpenRun] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def __len__(self) -> int:
        return len(self._by_id)

    def open(self, order: Order, host: str, port: int) -> OpenRun:
        if len(self) >= self._limits.runs:
            raise Refusal(
                "too_many_runs", f"The limit of open runs is {len(self)}. Close one, or raise --max-runs."
            )
        with refused_as("invalid"):
            run = OpenRun(order, host, port)
        self._by_id[run.id] = self._by_key[run.key] = run
        self.touch(run)
        return run

    def with_id(self, run_id: str) -> OpenRun:
        return self._found(self._by_id.get(run_id))

    def with_key(self, key: str) -> OpenRun:
        return self._found(self._by_key.get(key))

    def touch(self, run: OpenRun) -> None:
        """Start its idle time anew, if it is still open."""
        if timer := self._timers.get(run.id):
            timer.cancel()
        if run.id in self._by_id:
            loop = asyncio.get_running_loop()
            self._timers[run.id] = loop.call_later(self._limits.idle_seconds, self._expire, run)

    def withdraw(self, run: OpenRun) -> None:
        """No request finds it any more. Its folders are the caller's to discard."""
        del self._by_id[run.id], self._by_key[run.key]
        self._timers.pop(run.id).cancel()

    def abandon(self, run: OpenRun) -> None:
        self.withdraw(run)
        run.discard()

    def abandon_all(self) -> None:
        for run in list(self._by_id.values()):
            self.abandon(run)

    def _expire(self, run: OpenRun) -> None:
        if run.is_answering:
            self.touch(run)
        else:
            self.abandon(run)

    def _found(self, run: OpenRun | None) -> OpenRun:
        if run is None:
            raise Refusal(
                "not_found",
                "There is no such run. One is gone once it is closed, abandoned "
                f"or idle for {self._limits.idle_seconds:g} seconds.",
            )
        self.touch(run)
        return run
