"""Interrupting or stopping an agent when the script or the clock says so."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from parity.model.exchange import Exchange
from parity.model.script import Script
from parity.run.clock import sleep_active_time
from parity.run.folders import has_no_symlinks
from parity.scenario.step import Interrupt

Signal = Literal["sigint", "kill"]
_POLL_SECONDS = 0.02


class Watchdog:
    """Signals the agent of one turn when it times out, runs away or is to be interrupted."""

    def __init__(self, script: Script, workspace: Path, timeout: float, send: Callable[[Signal], None]):
        self._script = script
        self._workspace = workspace
        self._send = send
        self._interrupted = False
        self._timed_out = False
        self._tasks = [asyncio.create_task(self._time_out(timeout))]

    def react(self, exchange: Exchange) -> None:
        """Stop the agent, or schedule its interrupt, if the exchange just answered calls for that."""
        if self._script.should_stop_agent:
            self._send("kill")
        elif exchange.step and exchange.step.interrupt:
            self._tasks.append(asyncio.create_task(self._interrupt(exchange.step.interrupt)))

    def stop(self) -> None:
        self._send("kill")

    def phase(self, own_phase: str) -> str:
        """Return how the turn settled. That is `own_phase` unless the agent was made to end."""
        if self._timed_out:
            return "timeout"
        if self._script.overruns:
            return "runaway"
        return "interrupted" if self._interrupted else own_phase

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        # A cancelled task's traceback leads back here, and that cycle would keep the whole run in memory.
        self._tasks.clear()

    async def _time_out(self, seconds: float) -> None:
        await sleep_active_time(seconds)
        self._timed_out = True
        self._send("kill")

    async def _interrupt(self, interrupt: Interrupt) -> None:
        while interrupt.once_exists and not _exists(self._workspace / interrupt.once_exists):
            await asyncio.sleep(_POLL_SECONDS)
        await asyncio.sleep(interrupt.after)
        self._interrupted = True
        self._send(interrupt.signal)


def _exists(path: Path) -> bool:
    return has_no_symlinks(path.parent) and os.path.lexists(path)
