"""Keeps the open runs, limits their number, and abandons those that sit idle."""

import asyncio

from parity.server.limits import Limits
from parity.server.open_run import OpenRun
from parity.server.refusal import Refusal, refused_as
from parity.server.run_spec import RunSpec


class RunRegistry:
    """The open runs. Looking a run up restarts its idle timer."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._by_id: dict[str, OpenRun] = {}
        self._by_model_key: dict[str, OpenRun] = {}
        self._idle_timers: dict[str, asyncio.TimerHandle] = {}

    def __len__(self) -> int:
        return len(self._by_id)

    def open(self, spec: RunSpec, host: str, port: int) -> OpenRun:
        if len(self) >= self._limits.runs:
            raise Refusal(
                "too_many_runs", f"The limit of open runs is {len(self)}. Close one, or raise --max-runs."
            )
        with refused_as("invalid"):
            run = OpenRun(spec, host, port)
        self._by_id[run.id] = run
        self._by_model_key[run.model_key] = run
        self.restart_idle_timer(run)
        return run

    def get_by_id(self, run_id: str) -> OpenRun:
        return self._get(self._by_id, run_id)

    def get_by_model_key(self, model_key: str) -> OpenRun:
        return self._get(self._by_model_key, model_key)

    def restart_idle_timer(self, run: OpenRun) -> None:
        """Count the run's idle time from now. Does nothing if the run is no longer open."""
        if run.id in self._idle_timers:
            self._idle_timers[run.id].cancel()
        if run.id in self._by_id:
            loop = asyncio.get_running_loop()
            self._idle_timers[run.id] = loop.call_later(self._limits.idle_seconds, self._expire, run)

    def remove(self, run: OpenRun) -> None:
        """Hide the run from further requests. The caller must discard it."""
        del self._by_id[run.id]
        del self._by_model_key[run.model_key]
        self._idle_timers.pop(run.id).cancel()

    def abandon(self, run: OpenRun) -> None:
        self.remove(run)
        run.discard()

    def abandon_all(self) -> None:
        for run in list(self._by_id.values()):
            self.abandon(run)

    def _expire(self, run: OpenRun) -> None:
        if run.is_answering:
            self.restart_idle_timer(run)
        else:
            self.abandon(run)

    def _get(self, runs: dict[str, OpenRun], key: str) -> OpenRun:
        run = runs.get(key)
        if run is None:
            raise Refusal(
                "not_found",
                "There is no such run. One is gone once it is closed, abandoned "
                f"or idle for {self._limits.idle_seconds:g} seconds.",
            )
        self.restart_idle_timer(run)
        return run
