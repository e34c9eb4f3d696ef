"""The workers of one campaign, and which of them gets the next job."""

from collections import Counter

from parity.base.event_loops import gather_or_cancel, uninterrupted
from parity.fuzz.dask_workers import DaskWorkers
from parity.fuzz.quick_starts import MOST_RESIDENTS
from parity.fuzz.worker import Job, Outcome, Setup, Worker
from parity.fuzz.worker_process import WorkerProcess
from parity.suite.dask_pool import DaskPool
from parity.suite.pool import Pool
from parity.suite.throttle import usable_cores

# A process of its own takes a second to start, and starts both agents twice before it is of use.
_EXAMPLES_FOR_A_PROCESS = 100
# Each holds the memory of two agents.
_MOST_EXAMPLES_FOR_A_CORE = 4


class Workers:
    def __init__(self, pool: Pool, setup: Setup) -> None:
        self._pool = pool
        self._setup = setup
        first = DaskWorkers(pool, setup) if isinstance(pool, DaskPool) else Worker(setup)
        self._workers: list[Worker | WorkerProcess | DaskWorkers] = [first]
        self._jobs_under_way: Counter[object] = Counter()

    def __len__(self) -> int:
        return len(self._workers)

    async def spread_over_cores(self, examples: int | None) -> None:
        """Add a process for each further core, as far as that pays for so many examples."""
        # Runs that share a port take turns, which only one process can see to.
        if not self._pool.is_local or self._setup.reference.shared_port or self._setup.candidate.shared_port:
            return
        count = min(usable_cores(), self._pool.jobs or usable_cores())
        if examples is not None:
            count = min(count, examples // _EXAMPLES_FOR_A_PROCESS)
        for _ in range(count - 1):
            process = WorkerProcess(self._setup)
            await process.start()
            self._workers.append(process)

    def limit_examples(self, *, are_resident: bool) -> None:
        """Set how many examples are under way. A resident's runs are too short to follow the load."""
        # One more than there are residents is ready to go on while another is judged.
        fewest = (MOST_RESIDENTS + 1) * len(self._workers) if are_resident else 1
        self._pool.keep_between(fewest, _MOST_EXAMPLES_FOR_A_CORE * usable_cores())

    async def play(self, job: Job) -> Outcome:
        # Of two with as many jobs the later is taken, since the first also draws the examples.
        worker = min(reversed(self._workers), key=lambda each: self._jobs_under_way[each])
        self._jobs_under_way[worker] += 1
        try:
            return await worker.play(job)
        finally:
            self._jobs_under_way[worker] -= 1

    async def close(self) -> None:
        await uninterrupted(gather_or_cancel(*(worker.close() for worker in self._workers)))
