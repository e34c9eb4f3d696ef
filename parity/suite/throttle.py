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
# Agents that are waiting may all wake at once, and each is then this many times slower.
_MOST_FOR_A_CORE = 6
_SPARE_MEMORY = 2048 * MB


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 2
    # A container may see many cores, and be given the time of a few.
    with suppress(OSError, ValueError):
        allowed, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(allowed / period))
    return cores


class AdaptiveSemaphore:
    """A semaphore whose size may change. Tasks enter in the order in which they came."""

    def __init__(self, limit: Callable[[], int]) -> None:
        self.inside = 0
        self._limit = limit
        self._queue = asyncio.Lock()
        self._someone_left = asyncio.Event()

    async def __aenter__(self) -> None:
        async with self._queue:
            while self.inside >= self._limit():
                self._someone_left.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_TICK_SECONDS):
                        await self._someone_left.wait()
            self.inside += 1

    async def __aexit__(self, *error: object) -> None:
        # Asking for the limit measures the load, which must count this task too.
        self._limit()
        self.inside -= 1
        self._someone_left.set()


class Throttle:
    def __init__(self, jobs: int | None, *, adapts: bool = False) -> None:
        """A given number of `jobs` is fixed, even with `adapts`."""
        self._cores = usable_cores()
        self._fewest = jobs or min(max(self._cores, 2), 16)
        self._limit = self._fewest
        self.most = self._fewest * _MOST_FOR_A_CORE if adapts and not jobs else self._fewest
        self.agents = AdaptiveSemaphore(self.limit)
        # For how long more agents than the fewest have had to share a busy processor.
        self.crowded_seconds = 0.0
        self._measured_at = time.monotonic()
        self._cpu_seconds = math.nan

    def limit(self) -> int:
        """Return how many agents may run now."""
        elapsed = time.monotonic() - self._measured_at
        if self.most > self._fewest and elapsed >= _TICK_SECONDS:
            self._adapt_to_load(elapsed)
        return min(self._limit, self.most)

    def keep_between(self, fewest: int, most: int) -> None:
        """Narrow the range in which the limit adapts."""
        self.most = max(self._fewest, min(most, self.most))
        self._fewest = max(self._fewest, min(fewest, self.most))
        self._limit = max(self._limit, self._fewest)

    def hold_back(self) -> None:
        """Run no more than the fewest agents from now on."""
        self.most = self._fewest

    def _adapt_to_load(self, elapsed: float) -> None:
        import psutil

        # The whole machine's times, since other programs take from the agents too.
        times = psutil.cpu_times()
        cpu_seconds = times.user + times.nice + times.system + getattr(times, "steal", 0)
        busy_cores = (cpu_seconds - self._cpu_seconds) / elapsed
        self._measured_at += elapsed
        self._cpu_seconds = cpu_seconds

        is_idle = busy_cores < self._cores - 0.5
        if not is_idle and self.agents.inside > self._fewest:
            self.crowded_seconds += elapsed
        if is_idle and psutil.virtual_memory().available > _SPARE_MEMORY:
            self._limit = max(self._fewest, self.agents.inside + 1)
        else:
            self._limit = self._fewest
