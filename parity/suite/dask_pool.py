"""A pool whose runs take place on Dask workers. Judging and storing stay here."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from typing import Any, Self, TypeVar

from parity.base.errors import ParityError
from parity.coverage.sources import texts_for
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.suite.pool import Pool
from parity.suite.throttle import Throttle

R = TypeVar("R")
_CONNECT_SECONDS = 10
# Long enough for a cluster to start its workers, or to replace the last one.
_WORKERLESS_SECONDS = 120


class DaskPool(Pool):
    """Runs agents on a cluster. A run whose worker dies is made again from empty folders, and counts once."""

    is_local = False

    def __init__(self, address: str, jobs: int | None) -> None:
        super().__init__(jobs)
        self._address = address
        self._client: Any = None

    def check(self, runner: Runner) -> None:
        """Check nothing here. The agents need not be on this machine, so each worker checks for itself."""

    async def __aenter__(self) -> Self:
        try:
            from distributed import Client
        except ImportError:
            raise ParityError(
                "--scheduler needs Dask. Install parity with its extra: pip install '.[dask]'"
            ) from None
        # Dask logs a traceback for each error that is raised here in plain words.
        logging.getLogger("distributed.client").disabled = True
        try:
            self._client = await Client(  # type: ignore[no-untyped-call]
                self._address, asynchronous=True, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise ParityError(
                f"There is no Dask scheduler at {self._address}: {error}."
                " Check the address, or start one with: dask scheduler"
            ) from None
        try:
            threads = await self._wait_for_workers()
        except BaseException:
            await self._client.close()
            raise
        self._throttle = Throttle(self.jobs or threads)
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._client.close()

    async def _execute(self, runner: Runner, scenario: Scenario) -> Recording:
        async with self.slot:
            return await self.call([runner], _run, runner, scenario)

    async def call_everywhere(self, function: Callable[..., object], *arguments: object) -> None:
        """Call the function on each worker that can still be reached."""
        with suppress(OSError, RuntimeError, CancelledError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                if self._client.status == "running":
                    await self._client.run(function, *arguments, on_error="ignore")

    async def call(self, runners: Sequence[Runner], function: Callable[..., R], *arguments: object) -> R:
        """Call the function on a worker, which first checks that it can run these agents."""
        from distributed import KilledWorker

        # Not pure, or a second run of the reference would be answered with the first.
        task = _Task(partial(function, *arguments), runners, _own_release())
        future = self._client.submit(_call_on_worker, task, pure=False)
        outcome = asyncio.ensure_future(future.result())
        try:
            while not outcome.done():
                await asyncio.wait([outcome], timeout=_CONNECT_SECONDS)
                if not outcome.done():
                    await self._wait_for_workers()
            result: R = outcome.result()
        except KilledWorker:
            names = " and ".join(runner.name for runner in runners)
            raise ParityError(
                f"Every worker that ran {names} on one scenario died."
                " Look at the workers' logs, or run it without --scheduler."
            ) from None
        except ImportError as error:
            raise ParityError(
                f"A worker lacks parity or what it needs: {error}. Install that there."
            ) from None
        except (OSError, CancelledError):
            raise ParityError(
                f"The scheduler at {self._address} was lost. Start it again, and repeat the command."
            ) from None
        finally:
            outcome.cancel()
        return result

    async def _wait_for_workers(self) -> int:
        """Wait until there is a worker, and return how many runs the workers take at once."""
        for _ in range(_WORKERLESS_SECONDS):
            threads_by_worker = await self._client.nthreads()
            threads = sum(threads_by_worker.values())
            if threads:
                return int(threads)
            await asyncio.sleep(1)
        raise ParityError(
            f"The scheduler at {self._address} has had no worker for {_WORKERLESS_SECONDS} seconds."
            " Start one with: dask worker ADDRESS"
        )


class _Task:
    """One call to make. It is no dataclass, since Dask takes those apart among a task's arguments."""

    def __init__(self, work: Callable[[], Any], runners: Sequence[Runner], release: str) -> None:
        self.work = work
        self.runners = runners
        self.release = release


def _call_on_worker(task: _Task) -> Any:
    release = _own_release()
    if release != task.release:
        raise ParityError(
            f"A worker has parity {release}, and this is {task.release}. Install the same release on both."
        )
    for runner in task.runners:
        if not runner.root.is_dir():
            raise ParityError(
                f"A worker has no folder {runner.root}. Each needs the project at that path. Put it there."
            )
        runner.check()
    return task.work()


@cache
def _own_release() -> str:
    return version("agent-parity")


def _run(runner: Runner, scenario: Scenario) -> Recording:
    recording = asyncio.run(runner.run(scenario))
    # A release is installed only here.
    return replace(recording, sources=texts_for(recording.hits)) if recording.hits else recording
