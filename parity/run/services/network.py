"""The loopback ports of one run, on this machine or in its sandbox's private network."""

import asyncio
import random
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    closing,
    contextmanager,
    suppress,
)
from itertools import count

from parity.base.errors import ParityError
from parity.model.server import listen
from parity.run.process.sandbox.confinement import DEFAULT_PORT

Serving = Callable[[socket.socket], AbstractAsyncContextManager[object]]
# Below the ports of outgoing connections, one of which could take a port before its owner binds it.
_SPARE_PORTS = range(20_000, 32_000)
_TRIES = 100
_promised: set[int] = set()


class Network:
    def __init__(self, stack: AsyncExitStack, *, is_private: bool, taken: int | None) -> None:
        """`taken` is the port that the agent's config fixes for the model."""
        self.ports: list[int] = []
        # In a private network, each launch brings its own.
        self.listeners: dict[int, socket.socket] = {}
        self.servings: dict[int, Serving] = {}
        self._stack = stack
        self.is_private = is_private
        self._private = (port for port in count(DEFAULT_PORT + 1) if port != taken)
        self._open_to_all: set[int] = set()

    def serve_on(self, serving: Serving, *, to_all: bool = False) -> int:
        """A new port. With `to_all` it also serves the scenario's own commands, and not only the agent."""
        if self.is_private:
            port = next(self._private)
        else:
            listener = self._stack.enter_context(listen())
            self.listeners[port := listener.getsockname()[1]] = listener
        self.servings[port] = serving
        self.ports.append(port)
        self._open_to_all |= {port} if to_all else set()
        return port

    def for_agent(self) -> int:
        """A port that the agent is to listen on."""
        self.ports.append(next(self._private) if self.is_private else self._stack.enter_context(spare_port()))
        return self.ports[-1]

    @asynccontextmanager
    async def serving(self, *, is_agent: bool) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for port, serving in self.servings.items():
                if is_agent or port in self._open_to_all:
                    await stack.enter_async_context(serving(self.listeners[port]))
            yield


@contextmanager
def spare_port() -> Iterator[int]:
    """One that is free now, for another program to bind."""
    for port in random.SystemRandom().sample(_SPARE_PORTS, _TRIES):
        if port not in _promised and _is_free(port):
            _promised.add(port)
            try:
                yield port
            finally:
                _promised.discard(port)
            return
    raise ParityError(
        f"No port from {_SPARE_PORTS.start} to {_SPARE_PORTS.stop} is free. Run fewer at once, with -j."
    )


def _is_free(port: int) -> bool:
    with suppress(OSError), listen(port):
        return True
    return False


@asynccontextmanager
async def accepting(
    talk: Callable[[socket.socket], Awaitable[None]], listener: socket.socket
) -> AsyncIterator[None]:
    """`talk` is given each connection, and is cancelled when the block ends."""
    loop, tasks = asyncio.get_running_loop(), set[asyncio.Task[None]]()

    async def one(connection: socket.socket) -> None:
        with suppress(OSError), connection:
            await talk(connection)

    async def accept() -> None:
        listener.setblocking(False)
        with suppress(OSError):
            while True:
                tasks.add(task := asyncio.create_task(one((await loop.sock_accept(listener))[0])))
                task.add_done_callback(tasks.discard)

    tasks.add(asyncio.create_task(accept()))
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def pour(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        with suppress(OSError):
            while data := await reader.read(65_536):
                writer.write(data)
                await writer.drain()
    finally:
        writer.close()


async def join(near: Streams, far: Streams) -> None:
    """Passes bytes both ways until one end closes."""
    await asyncio.gather(pour(near[0], far[1]), pour(far[0], near[1]))


Joining = Callable[[Streams, Streams], Awaitable[None]]


def relaying(connect: Callable[[], Awaitable[Streams]], joining: Joining = join) -> Serving:
    async def talk(connection: socket.socket) -> None:
        far = await connect()
        with closing(far[1]):
            near = await asyncio.open_connection(sock=connection.dup())
            with closing(near[1]), suppress(asyncio.IncompleteReadError):
                await joining(near, far)

    return lambda listener: accepting(talk, listener)


def relay_to(host: str, port: int, joining: Joining = join) -> Serving:
    """Passes bytes on to a server that is outside the sandbox. A path is a Unix socket."""
    if host[0] in "/\0":
        return relaying(lambda: asyncio.open_unix_connection(host), joining)
    return relaying(lambda: asyncio.open_connection(host, port), joining)
