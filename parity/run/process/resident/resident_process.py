"""A running agent that takes one launch after another.

A script of ours in the agent's Python or Node reads orders from a socket, each a line of JSON, and answers
with lines:

1. An order for a launch has its `argv` after the interpreter, the `environment` that differs from the first
   launch's, its `folder`, the path of its `stdin`, the file of `waits`, and `is_server`.
2. The script reports `started`, and later the exit code.
3. A server's launch never ends. It gets that order again for each run.
4. The order `null` ends a run. The script saves what its tracer has seen, and reports `saved`.
"""

import asyncio
import json
import os
import re
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

from parity.base import Json
from parity.base.event_loops import wait_for_first
from parity.base.supervisor import state_and_parent
from parity.run.clock import time_limit
from parity.run.process.launch import Process
from parity.run.process.output import Output

# For a report that takes no work of the agent's, but may have to wait for Python or Node to start.
_REPORT_SECONDS = 20
_BUSY_SECONDS = 2
_POLL_SECONDS = 0.01


class ResidentProcess(Process):
    def __init__(self, channel: socket.socket | None) -> None:
        """A server that is neither Python nor Node has no `channel`."""
        super().__init__()
        # The last launch has ended, and the process can take another.
        self.is_free = False
        self._channel = channel
        self._reports = bytearray()
        self._stdin: asyncio.WriteTransport | None = None

    async def begin(self, order: dict[str, Json], stdin: Path | None) -> None:
        """Start a launch. With `stdin`, it reads from a named pipe that is made there."""
        if self.is_free:
            self.stdout, self.stderr = Output(), Output()
            self._is_muted = False
        self.is_free = self.has_ended_by_itself = self._was_signalled = False
        self._unread = b"" if stdin else None
        with ExitStack() as stack:
            if stdin:
                stdin.unlink(missing_ok=True)
                os.mkfifo(stdin)
                # Until both ends are open, this keeps either from waiting for the other.
                stack.callback(os.close, os.open(stdin, os.O_RDWR))
                writer = stdin.open("wb", buffering=0)
                self._stdin, _ = await asyncio.get_running_loop().connect_write_pipe(asyncio.Protocol, writer)
            await self._ask(order | {"stdin": stdin and str(stdin)}, "started")

    async def wait_until_asleep(self) -> None:
        """Wait until no thread has work to do, as a server has for a while after its response."""
        with suppress(TimeoutError):
            async with time_limit(_BUSY_SECONDS):
                # A thread that waits for room in a pipe sleeps too.
                while self._has_unread_output() or _is_any_thread_running(self.supervisor_id):
                    await asyncio.sleep(_POLL_SECONDS)

    async def leave_running(self) -> None:
        """End a server's part in this run, once all its output has been read."""
        await self._read_pipes()
        self.is_free = True

    async def end_run(self) -> bool:
        """Have the tracer save what it has seen, and return whether the process still answers."""
        return await self._ask(None, "saved")

    def ignore_output(self) -> None:
        """Drop what the agent prints until the next launch."""
        self._is_muted = True

    def write(self, text: str) -> None:
        if self._stdin and not self._stdin.is_closing():
            self._stdin.write(text.encode("utf-8", "surrogateescape"))

    def close_stdin(self) -> None:
        if self._stdin:
            self._stdin.close()

    def drop_stdin(self) -> None:
        if self._stdin and (not self._stdin.is_closing() or self._stdin.get_write_buffer_size()):
            self._stdin.abort()
        self._stdin = None

    async def wait(self, timeout: float) -> int:
        report = await self._next_report(r"-?\d+", timeout + _REPORT_SECONDS)
        if report is None:
            return await super().wait(0)
        await self._read_pipes()
        self.is_free = True
        self.has_ended_by_itself = not self._was_signalled
        return int(report)

    async def _ask(self, order: Json, answer: str) -> bool:
        """Send an order, and return whether it was answered."""
        if self._channel is None:
            return True
        with suppress(ConnectionError):
            await asyncio.get_running_loop().sock_sendall(self._channel, f"{json.dumps(order)}\n".encode())
        return await self._next_report(answer, _REPORT_SECONDS) is not None

    async def _next_report(self, pattern: str, seconds: float) -> str | None:
        """Return None if the process ends first, or the time does.

        Any other line answers an earlier order, for which nobody has waited to the end.
        """
        line = await self._next_line(seconds)
        while line is not None and not re.fullmatch(pattern, line):
            line = await self._next_line(seconds)
        return line

    async def _next_line(self, seconds: float) -> str | None:
        if b"\n" not in self._reports:
            with suppress(TimeoutError):
                async with time_limit(seconds):
                    await wait_for_first(self._receive_line(), asyncio.shield(self.exit))
        line, newline, self._reports = self._reports.partition(b"\n")
        return line.decode() if newline else None

    async def _receive_line(self) -> None:
        assert self._channel is not None
        with suppress(ConnectionError):
            while data := await asyncio.get_running_loop().sock_recv(self._channel, 64):
                self._reports += data
                if b"\n" in data:
                    return
        # The socket closes before the process has ended.
        await asyncio.shield(self.exit)


def _is_any_thread_running(process: int) -> bool:
    """Look at the process, and at those that its main thread has started."""
    threads = f"/proc/{process}/task"
    with suppress(OSError):
        for thread in os.listdir(threads):  # noqa: PTH208
            if state_and_parent(int(thread))[0] in b"RD":
                return True
        children = Path(threads, str(process), "children").read_text().split()
        return any(_is_any_thread_running(int(child)) for child in children)
    return False
