"""A supervisor that a fork server forks, seen as asyncio sees a child process."""

import asyncio
import os
import socket
from contextlib import ExitStack, suppress
from functools import partial


class ForkedSupervisor(asyncio.SubprocessTransport):
    def __init__(self, protocol: asyncio.SubprocessProtocol, server: socket.socket, server_id: int) -> None:
        super().__init__()
        self._protocol = protocol
        self._server = server
        self._server_id = server_id
        self._pipes: dict[int, asyncio.BaseTransport] = {}
        self._open_outputs = {1, 2}
        self._returncode: int | None = None

    async def start(self, control: int, *, has_stdin: bool) -> None:
        """Hand the server the supervisor's ends of the three streams and of the control socket."""
        loop = asyncio.get_running_loop()
        with ExitStack() as given:
            if has_stdin:
                reader, writer = os.pipe()
                self._pipes[0], _ = await loop.connect_write_pipe(
                    asyncio.Protocol, os.fdopen(writer, "wb", 0)
                )
            else:
                reader = os.open(os.devnull, os.O_RDONLY)
            given.callback(os.close, reader)
            descriptors = [reader]
            for stream in (1, 2):
                reader, writer = os.pipe()
                given.callback(os.close, writer)
                descriptors.append(writer)
                new_pipe = partial(_OutputPipe, self, stream)
                self._pipes[stream], _ = await loop.connect_read_pipe(new_pipe, os.fdopen(reader, "rb", 0))
            with suppress(ConnectionError):
                socket.send_fds(self._server, [b"\0"], [*descriptors, control])
        self._waiting = asyncio.create_task(self._wait_for_end())

    def get_pid(self) -> int:
        """Return the id of the server, which has no other child."""
        return self._server_id

    def get_returncode(self) -> int | None:
        return self._returncode

    def get_pipe_transport(self, fd: int) -> asyncio.BaseTransport | None:
        return self._pipes.get(fd)

    def close(self) -> None:
        self._waiting.cancel()
        for pipe in self._pipes.values():
            pipe.close()

    def receive(self, stream: int, data: bytes) -> None:
        """Pass on what came on stdout or stderr. No data stands for its end."""
        if data:
            self._protocol.pipe_data_received(stream, data)
            return
        self._protocol.pipe_connection_lost(stream, None)
        self._open_outputs.discard(stream)
        if not self._open_outputs:
            self._protocol.connection_lost(None)

    async def _wait_for_end(self) -> None:
        status = b""
        with suppress(ConnectionError):
            status = await asyncio.get_running_loop().sock_recv(self._server, 1)
        self._returncode = int(status != b"\0")
        self._protocol.process_exited()


class _OutputPipe(asyncio.Protocol):
    def __init__(self, supervisor: ForkedSupervisor, stream: int) -> None:
        self._supervisor = supervisor
        self._stream = stream

    def data_received(self, data: bytes) -> None:
        self._supervisor.receive(self._stream, data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._supervisor.receive(self._stream, b"")
