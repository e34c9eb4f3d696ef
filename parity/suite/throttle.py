"""How many agents run at once: one a core, and more while the processor is idle."""

import asyncio
import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from parity.base.storage import MB

_TICK_SECONDS = 0.25
# All that wait may wake at once, and each is then so many times slower.
_MOST_FOR_A_CORE = 6
_SPARE_MEMORY = 2048 * MB


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 2
    # A container may see many cores, and be given the time of a few.
    with suppress(OSError, ValueError):
        allowed, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(allowed / period))
    return cores


class Turnstile:
    """Lets in, in order, as many as `limit` says at the time."""

    def __init__(self, limit: Callable[[], int]) -> None:
        self.inside, self._limit = 0, limit
        self._queue, self._left = asyncio.Lock(), asyncio.Event()

    async def __aenter__(self) -> None:
        async with self._queue:
            while self.inside >= self._limit():
                self._left.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_TICK_SECONDS):
                        await self._left.wait()
            self.inside += 1

    async def __aexit__(self, *error: object) -> None:
        self._limit()
        self.inside -= 1
        self._left.set()


class Throttle:
    def __init__(self, jobs: int | None, *, adapts: bool = False) -> None:
        """A given number of `jobs` is kept to."""
        self._cores = usable_cores()
        self._limit = self._fewest = jobs or min(max(self._cores, 2), 16)
        self.most = self._fewest * (_MOST_FOR_A_CORE if adapts and not jobs else 1)
        self.agents = Turnstile(self.limit)
        # For how long more than the fewest have had to share a busy processor.
        self.crowded_seconds = 0.0
        self._looked, self._worked = time.monotonic(), math.nan

    def limit(self) -> int:
        if self.most > self._fewest and (passed := time.monotonic() - self._looked) >= _TICK_SECONDS:
            import psutil

            # The whole machine's, since other programs take from the agents too.
            times = psutil.cpu_times()
            worked = times.user + times.nice + times.system + getattr(times, "steal", 0)
            is_idle = (worked - self._worked) / passed < self._cores - 0.5
            self._looked, self._worked = self._looked + passed, worked
            if not is_idle and self.agents.inside > self._fewest:
                self.crowded_seconds += passed
            has_room = is_idle and psutil.virtual_memory().available > _SPARE_MEMORY
            self._limit = max(self._fewest, self.agents.inside + 1 if has_room else 0)
        return min(self._limit, self.most)

    def hold_back(self) -> None:
        """From now on, no more than the fewest."""
        self.most = self._fewest
