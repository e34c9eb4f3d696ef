"""Accepting connections, and passing their bytes on to a server."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress

from parity.run.services.network import ServeOnListener


@asynccontextmanager
async def accept_connections(
    handle: Callable[[socket.socket], Awaitable[None]], listener: socket.socket
) -> AsyncIterator[None]:
    """While the block runs, pass each new connection to `handle`, which is cancelled when the block ends."""
    loop = asyncio.get_running_loop()
    tasks: set[asyncio.Task[None]] = set()

    async def handle_and_close(connection: socket.socket) -> None:
        with suppress(OSError), connection:
            await handle(connection)

    async def accept() -> None:
        listener.setblocking(False)
        with suppress(OSError):
            while True:
                connection, _ = await loop.sock_accept(listener)
                task = asyncio.create_task(handle_and_close(connection))
                tasks.add(task)
                task.add_done_callback(tasks.discard)

    tasks.add(asyncio.create_task(accept()))
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def copy_stream(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, on_data: Callable[[bytes], None] | None = None
) -> None:
    """Copy from the reader to the writer until either fails or ends, and then close the writer."""
    try:
        with suppress(OSError):
            while data := await reader.read(65_536):
                if on_data:
                    on_data(data)
                writer.write(data)
                await writer.drain()
    finally:
        writer.close()


async def join(client: Streams, server: Streams, on_sent: Callable[[bytes], None] | None = None) -> None:
    """Pass bytes both ways until one end closes. `on_sent` is shown those of the client."""
    client_reader, client_writer = client
    server_reader, server_writer = server
    await asyncio.gather(
        copy_stream(client_reader, server_writer, on_sent), copy_stream(server_reader, client_writer)
    )


# Passes bytes between a client and a server, as `join` does, perhaps changing them.
Connector = Callable[[Streams, Streams], Awaitable[None]]


def relay_through(connect: Callable[[], Awaitable[Streams]], connector: Connector = join) -> ServeOnListener:
    """Return a server that joins each of its clients to a new connection from `connect`."""

    async def handle(connection: socket.socket) -> None:
        server = await connect()
        with closing(server[1]):
            client = await asyncio.open_connection(sock=connection.dup())
            with closing(client[1]), suppress(asyncio.IncompleteReadError):
                await connector(client, server)

    return lambda listener: accept_connections(handle, listener)


def relay_to(host: str, port: int, connector: Connector = join) -> ServeOnListener:
    """Return a server that passes bytes on to one outside the sandbox. A path names a Unix socket."""
    if host[0] in "/\0":
        return relay_through(lambda: asyncio.open_unix_connection(host), connector)
    return relay_through(lambda: asyncio.open_connection(host, port), connector)
