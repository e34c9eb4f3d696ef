"""One launch of an agent, under a supervisor that leaves no process behind."""

import asyncio
import fcntl
import json
import signal
import socket
import subprocess
import sys
import termios
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from parity.base import supervisor
from parity.base.event_loops import uninterrupted, wait_until_ready
from parity.base.supervisor import BARE_PYTHON
from parity.run.clock import time_limit
from parity.run.folders import end_strays
from parity.run.process.forked_supervisor import ForkedSupervisor
from parity.run.process.output import Output
from parity.run.process.output_terminal import OutputTerminal
from parity.run.watchdog import Signal

# Killing takes milliseconds. This only bounds the wait on a supervisor that the agent has stopped.
_CLEANUP_SECONDS = 5
# Held while an agent runs, to limit how many do.
Slot = AbstractAsyncContextManager[object]
NO_LIMIT: Slot = nullcontext()
Fork = Callable[[asyncio.SubprocessProtocol], ForkedSupervisor]


@dataclass(frozen=True)
class Command:
    argv: list[str]
    environment: dict[str, str]
    folder: Path
    has_stdin: bool = False
    # The arguments that put the supervisor into a sandbox, and the ports to listen on in there.
    sandbox: Sequence[str] = ()
    ports: Sequence[int] = ()
    # We connect to the agent, which in a sandbox takes sockets made in there.
    is_server: bool = False
    # Takes stdout as it comes, and then b"" at its end. `Process.stdout` stays empty.
    on_stdout: Callable[[bytes], None] | None = None
    # Where the agent keeps compiled code, which a sandbox must let it write.
    cache: Path | None = None
    # For a warm launch: has a fork server, already in its sandbox, fork the supervisor.
    fork: Fork | None = None
    # Makes the object that stands for the process, if that is no plain `Process`.
    new_process: Callable[[], "Process"] | None = None
    # Descriptors that the agent inherits.
    inherited: Sequence[int] = ()
    # Its stdout is a terminal, and not a pipe.
    has_terminal: bool = False


@dataclass
class Process(asyncio.SubprocessProtocol):
    """A running agent: its output, and the control socket to its supervisor."""

    stdout: Output = field(default_factory=Output)
    stderr: Output = field(default_factory=Output)
    # Why the program could not be started, once `wait` has returned.
    start_error: str | None = None
    # The sockets that listen inside the sandbox, by port. Empty if the sandbox did not start.
    listeners: dict[int, socket.socket] = field(default_factory=dict)
    # The agent was sent no signal, and its end was seen on a system that can tell what it left.
    has_ended_by_itself: bool = False
    # Processes that the agent started are still there. They are paused until `release`.
    has_leftovers: bool = False

    def __post_init__(self) -> None:
        self._control, self._supervisor_end = socket.socketpair()
        self._control.setblocking(False)
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()
        self._has_new_output = asyncio.Event()
        self._unread: bytes | None = None
        self._exit: asyncio.Task[int] | None = None
        self._was_signalled = False
        self._is_muted = False
        self._terminal: OutputTerminal | None = None
        # Through this the supervisor hands out sockets that were made inside the sandbox.
        self._socket_source: socket.socket | None = None

    async def _receive_listeners(self, ports: Sequence[int]) -> None:
        await wait_until_ready(self._control.fileno())
        with suppress(ConnectionError):
            _, descriptors, _, _ = socket.recv_fds(self._control, 16, len(ports) + 1)
            if descriptors:
                self._control.send(b"\0")
                received = [socket.socket(fileno=each) for each in descriptors]
                self.listeners = dict(zip(ports, received, strict=False))
                if len(received) > len(ports):
                    self._socket_source = received[len(ports)]

    def new_socket(self) -> socket.socket:
        """Return a new socket in the agent's network."""
        if self._socket_source is None:
            return socket.socket()
        self._socket_source.settimeout(_CLEANUP_SECONDS)
        self._socket_source.send(b"\0")
        _, descriptors, _, _ = socket.recv_fds(self._socket_source, 16, 1)
        if not descriptors:
            raise ConnectionResetError
        return socket.socket(fileno=descriptors[0])

    async def connect(self, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """Connect to a loopback port of the agent's network."""
        with self.new_socket() as connection:
            connection.setblocking(False)
            await asyncio.get_running_loop().sock_connect(connection, ("127.0.0.1", port))
            return await asyncio.open_connection(sock=connection.dup())

    @property
    def supervisor_id(self) -> int:
        return self._transport.get_pid()

    @property
    def exit(self) -> "asyncio.Task[int]":
        """The task that gives the exit code. Wait on it, but never cancel it."""
        assert self._exit is not None
        return self._exit

    def write(self, text: str) -> None:
        pipe = self._transport.get_pipe_transport(0)
        # asyncio logs a warning for writes to a pipe that the agent has closed.
        if isinstance(pipe, asyncio.WriteTransport) and not pipe.is_closing():
            pipe.write(text.encode("utf-8", "surrogateescape"))

    def close_stdin(self) -> None:
        pipe = self._transport.get_pipe_transport(0)
        if pipe:
            pipe.close()

    async def wait_for_output(self, text: str) -> None:
        """Wait for `text` on stdout or stderr, after whatever an earlier wait found."""
        wanted = text.encode()
        while wanted not in (self._unread or b""):
            self._unread = (self._unread or b"")[-len(wanted) :]
            self._has_new_output.clear()
            await self._has_new_output.wait()
        self._unread = (self._unread or b"").partition(wanted)[2]

    def signal(self, name: Signal | Literal["sigterm"]) -> None:
        self._was_signalled = True
        self._send({"sigint": signal.SIGINT, "sigterm": signal.SIGTERM, "kill": signal.SIGKILL}[name])

    async def wait(self, timeout: float) -> int:
        """Return the exit code, or minus the fatal signal. The caller must end the agent by `timeout`."""
        assert self._exit is not None
        with suppress(TimeoutError):
            async with time_limit(timeout + _CLEANUP_SECONDS):
                return await asyncio.shield(self._exit)
        return -signal.SIGKILL

    async def count_as_ended(self) -> None:
        """Tell a terminal's supervisor that the agent has ended.

        The leftovers are then the processes that are not below the terminal.
        """
        self._send(supervisor.COUNT_AS_ENDED)
        await self.wait(0)

    async def release(self, seconds: int) -> list[supervisor.ProcessInfo] | None:
        """Let the leftovers run for `seconds`, and then kill them.

        Return those that were still alive, or None if that could not be told.
        """
        self._send(supervisor.RELEASE + seconds)
        with suppress(TimeoutError):
            async with time_limit(seconds + _CLEANUP_SECONDS):
                report = await self._read_report()
                return json.loads(report) if report else None
        return None

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        if self._is_muted:
            return
        if fd == 1 and self._on_stdout:
            self._on_stdout(data)
            return
        output = self.stdout if fd == 1 else self.stderr
        output.add(data)
        if self._unread is not None:
            self._unread = self._unread[-1_000_000:] + data
            self._has_new_output.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1 and self._on_stdout and not self._is_muted:
            self._on_stdout(b"")

    def process_exited(self) -> None:
        self._exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()

    async def _start(self, command: Command) -> None:
        self._unread = b"" if command.has_stdin else None
        self._on_stdout = command.on_stdout
        if command.has_terminal:
            self._terminal = OutputTerminal(partial(self.pipe_data_received, 1))
        with self._supervisor_end:
            control = self._supervisor_end.fileno()
            if command.fork:
                forked = command.fork(self)
                await forked.start(control, has_stdin=command.has_stdin)
                self._transport: asyncio.SubprocessTransport = forked
                return
            self._transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: self,
                *(*command.sandbox, *BARE_PYTHON, supervisor.__file__, str(control)),
                stdin=subprocess.PIPE if command.has_stdin else subprocess.DEVNULL,
                stdout=self._terminal.writer if self._terminal else subprocess.PIPE,
                cwd=command.folder,
                env={},
                pass_fds=[control, *command.inherited],
                # Ctrl-C goes to `parity` alone, which then ends its agents in order.
                start_new_session=True,
            )

    async def _send_command(self, command: Command) -> None:
        order = supervisor.order(command.argv, command.environment, command.ports, command.is_server)
        with suppress(ConnectionError):
            await asyncio.get_running_loop().sock_sendall(self._control, order)
        if command.ports:
            await self._receive_listeners(command.ports)
        self._exit = asyncio.create_task(self._wait_for_exit())

    def _send(self, byte: int) -> None:
        with suppress(OSError):
            self._control.send(bytes([byte]))

    async def _read_report(self) -> str:
        """Return the supervisor's next line, or "" if the supervisor has gone."""
        line = bytearray()
        with suppress(ConnectionError):
            while data := await asyncio.get_running_loop().sock_recv(self._control, 65_536):
                line += data
                if line.endswith(b"\n"):
                    return line[:-1].decode()
        return ""

    async def _wait_for_exit(self) -> int:
        report = await self._read_report()
        word, _, rest = report.partition(" ")
        if word == "error":
            self.start_error = rest
            return 127
        if word not in ("exit", "left"):
            return -signal.SIGKILL
        has_ended_by_itself = sys.platform == "linux" and not self._was_signalled
        if self._terminal:
            self._terminal.drain()
        if word == "left":
            await self._mute()
        self.has_ended_by_itself = has_ended_by_itself
        self.has_leftovers = word == "left"
        return int(rest)

    async def _mute(self) -> None:
        """Read what is in the pipes and ignore the rest, since a child may hold them open after the agent."""
        await self._read_pipes()
        self._is_muted = True
        if self._on_stdout:
            self._on_stdout(b"")

    async def _read_pipes(self) -> None:
        while self._has_unread_output():
            await asyncio.sleep(0)
        # asyncio hands over what it has read in the next round of its loop.
        await asyncio.sleep(0)

    def _has_unread_output(self) -> bool:
        pipes = map(self._transport.get_pipe_transport, (1, 2))
        return any(_has_unread_data(pipe) for pipe in pipes if pipe)

    async def _end(self, command: Command, starting: "asyncio.Task[None]") -> None:
        await asyncio.wait([starting])
        if self._exit:
            self._exit.cancel()
            await asyncio.wait([self._exit])
        self._control.close()
        if self._socket_source:
            self._socket_source.close()
        if self._terminal:
            self._terminal.close()
        if not hasattr(self, "_transport"):
            return
        await _wait_briefly(self._exited)
        if sys.platform != "linux" or self._transport.get_returncode() != 0:
            end_strays(command.environment["TMPDIR"])
        await _wait_briefly(self._drained)
        self._transport.close()


def _has_unread_data(pipe: asyncio.BaseTransport) -> bool:
    if pipe.is_closing():
        return False
    byte_count = fcntl.ioctl(pipe.get_extra_info("pipe"), termios.FIONREAD, bytes(4))
    return any(byte_count)


async def _wait_briefly(event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with time_limit(_CLEANUP_SECONDS):
            await event.wait()


@asynccontextmanager
async def started(command: Command, slot: Slot) -> AsyncIterator[Process]:
    """Start the command. However the block ends, the agent and all that it started have then ended."""
    process = (command.new_process or Process)()
    starting = asyncio.ensure_future(process._start(command))
    async with AsyncExitStack() as stack:
        try:
            # Cancelling a start would lose the supervisor, which could then not be waited for.
            await asyncio.shield(starting)
            # The slot is taken after the start, so that the supervisor starts while other agents run.
            await stack.enter_async_context(slot)
            await process._send_command(command)
            yield process
        finally:
            # An error on the other side may cancel this run just as it ends.
            await uninterrupted(process._end(command, starting))
    # The next agent is started before this one's recording is made.
    await asyncio.sleep(0)


def settle_phase_of(exit_code: int) -> str:
    if exit_code < 0:
        return "crashed"
    return "failed" if exit_code else "completed"
