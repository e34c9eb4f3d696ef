"""Opens the server's socket, serves on it, and shuts down cleanly at a signal."""

import asyncio
import resource
import socket
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from aiohttp import web

from parity.base.errors import ParityError
from parity.base.event_loops import on_stop_signal
from parity.server.access import Access, authority
from parity.server.dispatcher import Dispatcher, JsonErrorProtocol
from parity.server.limits import Limits

# A run needs its folder's lock, the client's and the agent's connections, and those that their pools keep.
_DESCRIPTORS_PER_RUN = 5
_SPARE_DESCRIPTORS = 256
# How long the requests under way may take once the server is told to stop.
_GRACE_SECONDS = 1


def listen(host: str, port: int, access: Access) -> socket.socket:
    """Return a listening socket. Raises ParityError if the address is unusable, or needs a token."""
    try:
        # `min` prefers IPv4. Clients differ on what `localhost` is, but all of them can reach 127.0.0.1.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        access.check_address(str(address[0]))
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise ParityError(
            f"Cannot listen on {host} port {port}: {reason}. Choose another --host or --port."
        ) from None


def url_of(listener: socket.socket) -> str:
    """Return the URL at which a client on this machine reaches the listener."""
    host, port, *_ = listener.getsockname()
    address = ip_address(host)
    if address.is_unspecified:
        host = "127.0.0.1" if address.version == 4 else "::1"
    return f"http://{authority(host, port)}"


async def serve_until_signalled(
    listener: socket.socket, config: Path | None, access: Access, limits: Limits, ready: Callable[[], None]
) -> None:
    """Serve until a signal ends the process. `ready` is called once requests are accepted."""
    _raise_descriptor_limit(limits.runs * _DESCRIPTORS_PER_RUN + _SPARE_DESCRIPTORS)
    loop = asyncio.get_running_loop()
    stop = asyncio.Event()
    on_stop_signal(stop.set)
    dispatcher = Dispatcher(config, access, limits)
    server = web.Server(dispatcher.handle, handler_cancellation=True)
    socket_server = await loop.create_server(
        lambda: JsonErrorProtocol(server, loop=loop), sock=listener, backlog=socket.SOMAXCONN
    )
    try:
        ready()
        await stop.wait()
    finally:
        socket_server.close()
        dispatcher.runs.abandon_all()
        server.pre_shutdown()
        await server.shutdown(_GRACE_SECONDS)
        # A request under way may have opened one more run.
        dispatcher.runs.abandon_all()


def _raise_descriptor_limit(wanted: int) -> None:
    """Raise the soft limit on open files. The usual ones, 256 and 1,024, are below what the runs may need."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(OSError, ValueError, OverflowError):
            allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
