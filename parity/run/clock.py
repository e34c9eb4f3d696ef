"""Time limits that count only the time in which `parity` could answer.

Reading one agent's huge output or workspace blocks the event loop, and so the model of every other run. By
the wall clock those runs would time out through no fault of their own.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_TICK_SECONDS = 0.25


async def sleep_active_time(seconds: float) -> None:
    """Sleep for `seconds`, counting a blocked event loop as one tick however long it was blocked."""
    while seconds > 0:
        await asyncio.sleep(min(seconds, _TICK_SECONDS))
        seconds -= _TICK_SECONDS


@asynccontextmanager
async def time_limit(seconds: float) -> AsyncIterator[None]:
    """Act like `asyncio.timeout`, but count time as `sleep_active_time` does."""

    async def expire(limit: asyncio.Timeout) -> None:
        await sleep_active_time(seconds)
        limit.reschedule(0)

    async with asyncio.timeout(None) as limit:
        timer = asyncio.create_task(expire(limit))
        try:
            yield
        finally:
            timer.cancel()
