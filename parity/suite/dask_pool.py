"""A pool whose runs take place on Dask workers. Judging and storing stay here."""

import asyncio
import logging
from concurrent.futures import CancelledError
from importlib.metadata import version
from typing import Any, Self

from parity.base.errors import ParityError
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.suite.pool import Pool
from parity.suite.throttle import Throttle

_CONNECT_SECONDS = 10
# Long enough for a cluster to start its workers, or to replace the last one.
_WORKERLESS_SECONDS = 120


class Cluster(Pool):
    """A run whose worker dies is run again from empty folders, and only one outcome of it comes back."""

    is_local = False

    def __init__(self, address: str, jobs: int | None) -> None:
        super().__init__(jobs)
        self._address, self._asked_jobs = address, jobs
        self._version = version("agent-parity")
        self._client: Any = None

    def check(self, runner: Runner) -> None:
        """The agents need not be on this machine, so each worker checks for itself."""

    async def __aenter__(self) -> Self:
        try:
            from distributed import Client
        except ImportError:
            raise ParityError(
                "--scheduler needs Dask. Install parity with its extra: pip install '.[dask]'"
            ) from None
        # It logs a traceback for each error that is raised here in plain words.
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
            threads = await self._threads()
        except BaseException:
            await self._client.close()
            raise
        self._throttle = Throttle(self._asked_jobs or threads)
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._client.close()

    async def _execute(self, runner: Runner, scenario: Scenario) -> Recording:
        async with self._throttle.agents:
            return await self._submit(runner, scenario)

    async def _submit(self, runner: Runner, scenario: Scenario) -> Recording:
        from distributed import KilledWorker

        # Not pure, or a second run of the reference would be answered with the first.
        future = self._client.submit(_run_here, _Job(runner, scenario, self._version), pure=False)
        outcome = asyncio.ensure_future(future.result())
        try:
            while not (await asyncio.wait([outcome], timeout=_CONNECT_SECONDS))[0]:
                await self._threads()
            recording: Recording = outcome.result()
        except KilledWorker:
            raise ParityError(
                f"Every worker that ran {runner.name} on one scenario died."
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
        return recording

    async def _threads(self) -> int:
        """How many runs the workers take at once. It waits for there to be a worker."""
        for _ in range(_WORKERLESS_SECONDS):
            if threads := sum((await self._client.nthreads()).values()):
                return int(threads)
            await asyncio.sleep(1)
        raise ParityError(
            f"The scheduler at {self._address} has had no worker for {_WORKERLESS_SECONDS} seconds."
            " Start one with: dask worker ADDRESS"
        )


class _Job:
    """Opaque to Dask, which takes dataclasses and lists among a task's arguments apart."""

    def __init__(self, runner: Runner, scenario: Scenario, release: str) -> None:
        self.runner, self.scenario, self.release = runner, scenario, release


def _run_here(job: _Job) -> Recording:
    if (release := version("agent-parity")) != job.release:
        raise ParityError(
            f"A worker has parity {release}, and this is {job.release}. Install the same release on both."
        )
    if not job.runner.root.is_dir():
        raise ParityError(
            f"A worker has no folder {job.runner.root}. Each needs the project at that path. Put it there."
        )
    job.runner.check()
    return asyncio.run(job.runner.run(job.scenario))
