"""The service's socket, from its opening to a clean stop."""

import asyncio
import resource
import socket
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

from aiohttp import web

from parity.base.errors import ParityError
from parity.base.event_loops import on_ending_signal
from parity.server.access import Access, authority
from parity.server.dispatch import Connection, Dispatcher
from parity.server.limits import Limits

# Its folder's lock, the client's connection, the agent's, and those that their pools keep.
_DESCRIPTORS_A_RUN = 5
_SPARE_DESCRIPTORS = 256
# For requests under way when the service is told to stop.
_GRACE_SECONDS = 1


def listen(host: str, port: int, access: Access) -> socket.socket:
    try:
        # IPv4 first: clients differ on what `localhost` is, but all of them can reach 127.0.0.1.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        access.check_address(str(address[0]))
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise ParityError(
            f"Cannot listen on {host} port {port}: {reason}. Choose another --host or --port."
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    address = ip_address(host)
    if address.is_unspecified:
        host = "127.0.0.1" if address.version == 4 else "::1"
    return f"http://{authority(host, port)}"


async def serve_until_signalled(
    listener: socket.socket, config: Path | None, access: Access, limits: Limits, ready: Callable[[], None]
) -> None:
    _allow_descriptors(limits.runs * _DESCRIPTORS_A_RUN + _SPARE_DESCRIPTORS)
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    on_ending_signal(stop.set)
    dispatcher = Dispatcher(config, access, limits)
    server = web.Server(dispatcher.answer, handler_cancellation=True)
    accepting = await loop.create_server(
        lambda: Connection(server, loop=loop), sock=listener, backlog=socket.SOMAXCONN
    )
    try:
        ready()
        await stop.wait()
    finally:
        accepting.close()
        dispatcher.runs.abandon_all()
        server.pre_shutdown()
        await server.shutdown(_GRACE_SECONDS)
        # A request under way may have opened one more.
        dispatcher.runs.abandon_all()


def _allow_descriptors(wanted: int) -> None:
    """The usual soft limits, 256 and 1,024, are below what the open runs may need."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(OSError, ValueError, OverflowError):
            allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
