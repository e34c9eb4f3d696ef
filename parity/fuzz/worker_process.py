"""A worker in a process of its own. Each message on the socket between the two is a length and a pickle."""

import asyncio
import io
import itertools
import pickle
import socket
import subprocess
import sys
from contextlib import redirect_stderr, suppress
from typing import Any

from parity.base.errors import ParityError
from parity.base.event_loops import in_thread, run_to_end, wait_for_first
from parity.fuzz.worker import Job, Outcome, Setup, Worker

_LENGTH_BYTES = 8
# The folder that the command runs in must not come ahead of `parity` itself.
_START = "import sys; sys.path[:] = sys.argv[2:]; from parity.fuzz.worker_process import main; main()"


class WorkerProcess:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._numbers = itertools.count()
        self._answers: dict[int, asyncio.Future[Outcome | Exception]] = {}

    async def start(self) -> None:
        ours, theirs = socket.socketpair()
        reader, self._writer = await asyncio.open_connection(sock=ours)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, str(theirs.fileno()), *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                # Ctrl-C goes to the command alone, which then closes the socket.
                start_new_session=True,
            )
        _send(self._writer, self._setup)
        self._receiving = asyncio.create_task(self._receive_answers(reader))

    async def play(self, job: Job) -> Outcome:
        number = next(self._numbers)
        self._answers[number] = asyncio.get_running_loop().create_future()
        answer = self._answers[number]
        _send(self._writer, (number, job))
        try:
            await wait_for_first(asyncio.shield(answer), asyncio.shield(self._receiving))
        finally:
            del self._answers[number]
            if not (answer.done() or self._receiving.done()):
                _send(self._writer, (number, None))
        if not answer.done():
            raise ParityError(
                "A process of the search has died. If memory ran out, run fewer at once, with -j."
            )
        outcome = answer.result()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def close(self) -> None:
        """End the process, which first ends its agents."""
        self._receiving.cancel()
        self._writer.transport.abort()
        await in_thread(self._process.wait)

    async def _receive_answers(self, reader: asyncio.StreamReader) -> None:
        while message := await _receive(reader):
            number, outcome = message
            if number in self._answers:
                self._answers[number].set_result(outcome)


def main() -> None:
    # The command's own process has printed the same notices.
    with suppress(KeyboardInterrupt), redirect_stderr(io.StringIO()):
        run_to_end(_serve(socket.socket(fileno=int(sys.argv[1]))))


async def _serve(channel: socket.socket) -> None:
    """Play each job as it comes, until the socket closes. A message with no job cancels an earlier one."""
    channel.set_inheritable(False)
    reader, writer = await asyncio.open_connection(sock=channel)
    setup = await _receive(reader)
    if setup is None:
        return
    worker = Worker(setup)
    tasks: dict[int, asyncio.Task[None]] = {}

    async def answer(number: int, job: Job) -> None:
        try:
            _send(writer, (number, await worker.play(job)))
        except Exception as error:
            _send(writer, (number, error))
        finally:
            del tasks[number]

    try:
        while message := await _receive(reader):
            number, job = message
            if job:
                tasks[number] = asyncio.create_task(answer(number, job))
            elif number in tasks:
                tasks[number].cancel()
    finally:
        for task in tasks.values():
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*tasks.values(), return_exceptions=True)
        await worker.close()


def _send(writer: asyncio.StreamWriter, message: object) -> None:
    data = pickle.dumps(message)
    if not writer.is_closing():
        writer.write(len(data).to_bytes(_LENGTH_BYTES) + data)


async def _receive(reader: asyncio.StreamReader) -> Any:
    """Return the next message, or None if the other side has gone."""
    try:
        length = int.from_bytes(await reader.readexactly(_LENGTH_BYTES))
        return pickle.loads(await reader.readexactly(length))
    except (asyncio.IncompleteReadError, ConnectionError):
        return None
