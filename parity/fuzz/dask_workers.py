"""The search on a Dask cluster. Each of its processes keeps a worker, and so its agents, between tasks."""

import asyncio
import secrets
import threading
import time

from parity.base.event_loops import BackgroundTask
from parity.fuzz.worker import Job, Outcome, Setup, Worker
from parity.suite.dask_pool import DaskPool

# A campaign that has sent nothing for this long may have been killed.
_IDLE_SECONDS = 120
_lock = threading.Lock()
# On a Dask worker, by the key of their campaign.
_kept: dict[str, "_KeptWorker"] = {}


class DaskWorkers:
    def __init__(self, pool: DaskPool, setup: Setup) -> None:
        self._pool = pool
        self._setup = setup
        self._key = secrets.token_hex()

    async def play(self, job: Job) -> Outcome:
        runners = [self._setup.reference, self._setup.candidate]
        return await self._pool.call(runners, _play, self._key, self._setup, job)

    async def close(self) -> None:
        await self._pool.call_everywhere(_close, self._key)


class _KeptWorker:
    """A worker on an event loop of its own, which all of a Dask worker's threads send their jobs to."""

    def __init__(self, key: str, setup: Setup) -> None:
        self._key = key
        self._worker = Worker(setup)
        self._jobs: set[asyncio.Task[Outcome]] = set()
        self.used_at = time.monotonic()
        self.task = BackgroundTask(self._keep())

    async def play(self, job: Job) -> Outcome:
        playing = asyncio.create_task(self._worker.play(job))
        self._jobs.add(playing)
        try:
            return await playing
        finally:
            self._jobs.discard(playing)
            self.used_at = time.monotonic()

    async def _keep(self) -> None:
        try:
            while not self._leave_if_idle():
                await asyncio.sleep(_IDLE_SECONDS / 10)
        finally:
            for playing in self._jobs:
                playing.cancel()
            await asyncio.gather(*self._jobs, return_exceptions=True)
            await self._worker.close()

    def _leave_if_idle(self) -> bool:
        with _lock:
            is_idle = not self._jobs and time.monotonic() - self.used_at > _IDLE_SECONDS
            if is_idle:
                _kept.pop(self._key, None)
            return is_idle


def _play(key: str, setup: Setup, job: Job) -> Outcome:
    with _lock:
        if key not in _kept:
            _kept[key] = _KeptWorker(key, setup)
        kept = _kept[key]
        kept.used_at = time.monotonic()
    return asyncio.run_coroutine_threadsafe(kept.play(job), kept.task.loop).result()


async def _close(key: str) -> None:
    with _lock:
        kept = _kept.pop(key, None)
    if kept:
        kept.task.cancel()
        await asyncio.to_thread(kept.task.ended.exception)
