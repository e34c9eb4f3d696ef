"""The HTTP face of a player."""

import asyncio
import logging
import socket
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar
from weakref import WeakSet

from aiohttp import web
from aiohttp.http import HttpProcessingError

from parity.base.errors import ParityError
from parity.base.storage import MB
from parity.model import delivery
from parity.model.delivery import Answer
from parity.model.player import MAX_REQUEST_BYTES, Answered, Exchange, Posted
from parity.model.rules.case import QUERY

# Bodies over a MB that are read at a time. The others wait in their sockets.
_LARGE_AT_ONCE = 2
_HTTP2 = b"PRI "
_LOG = logging.getLogger(__name__)
# What is not HTTP is answered with 400. It is the agent's fault, so its traceback is of no use.
_AGENTS_FAULTS = (HttpProcessingError, web.RequestPayloadError)
_LOG.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], _AGENTS_FAULTS)))


class Answerer(Protocol):
    def answer(self, method: str, path: str, headers: dict[str, str], data: bytes) -> Answered: ...


@dataclass(frozen=True)
class Listeners:
    # Told of every request as it arrives: method, path, body.
    on_request: Callable[[str, str, bytes], None] = lambda method, path, body: None
    # Told of each exchange, once its answer is sent or withheld.
    on_exchange: Callable[[Exchange], None] = lambda exchange: None
    # Awaited before an exchange's answer is sent.
    hold: Callable[[Exchange], Awaitable[None]] | None = None
    # Told of an exchange whose connection was closed before its answer was whole.
    on_hang_up: Callable[[Exchange], None] = lambda exchange: None


_T = TypeVar("_T")
# Gives what speaks HTTP/2 on one connection, or None where nothing does.
_Http2 = Callable[[], asyncio.Protocol | None]
Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


def listen(port: int = 0) -> socket.socket:
    return socket.create_server(("127.0.0.1", port))


def headers_of(request: web.BaseRequest) -> dict[str, str]:
    """By name in lower case. The lines of a repeated header are one list."""
    lines = defaultdict(list)
    for name, value in request.headers.items():
        lines[name.lower()].append(value)
    query = {QUERY: request.query_string} if request.query_string else {}
    return {name: ", ".join(values) for name, values in lines.items()} | query


@asynccontextmanager
async def serve(
    player: Answerer, listener: socket.socket, tell: Listeners | None = None
) -> AsyncIterator[Handler]:
    """Answer requests on `listener` while the block runs. The caller still owns the socket."""
    told = tell or Listeners()
    large = asyncio.Semaphore(_LARGE_AT_ONCE)
    # Faults in the config that only a request brings out. The caller is told, and not the agent.
    errors: list[ParityError] = []

    async def respond(method: str, posted: Posted, send: Callable[[Answer], Awaitable[_T]]) -> _T:
        try:
            if errors:
                raise errors[0]
            told.on_request(method, posted.path, posted.data)
            answer, exchange = player.answer(method, *posted)
        except ParityError as error:
            errors.append(error)
            return await send(delivery.whole(f"parity: {error}", {"content-type": "text/plain"}, status=400))
        # A request that is left waiting should not hold its body.
        del posted
        try:
            if exchange is not None and told.hold:
                await told.hold(exchange)
            if answer is not None:
                return await send(answer if isinstance(answer, Answer) else await answer)
        except asyncio.CancelledError:
            if exchange is not None:
                told.on_hang_up(exchange)
            raise
        finally:
            if exchange is not None:
                told.on_exchange(exchange)
        return await asyncio.Future[_T]()

    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        return await respond(
            request.method,
            Posted(request.path, headers_of(request), await read_body(request, large)),
            partial(delivery.send, request),
        )

    def http2() -> asyncio.Protocol | None:
        try:
            from parity.model.http2 import Http2
        except ImportError:
            errors.append(
                ParityError(
                    "The agent speaks HTTP/2, which needs an extra: pip install 'agent-parity[http2]'."
                )
            )
            return None
        return Http2(respond)

    try:
        async with http_server(handle, listener, http2):
            yield handle
    finally:
        # aiohttp's server refers to itself, and would keep the run and its output until a full collection.
        told = Listeners()
    if errors:
        raise errors[0]


class _EitherVersion(asyncio.Protocol):
    """Hands a connection on, once its first bytes have shown which HTTP it speaks."""

    def __init__(self, server: web.Server, http2: _Http2, transports: WeakSet[asyncio.Transport]) -> None:
        self._server, self._http2, self._transports, self._start = server, http2, transports, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport
        self._transports.add(transport)

    def data_received(self, data: bytes) -> None:
        self._start += data
        if len(self._start) >= len(_HTTP2):
            protocol = (self._start.startswith(_HTTP2) and self._http2()) or self._server()
            self._transport.set_protocol(protocol)
            protocol.connection_made(self._transport)
            protocol.data_received(self._start)


@asynccontextmanager
async def http_server(
    handle: Handler, listener: socket.socket | None, http2: _Http2 = lambda: None
) -> AsyncIterator[web.Server]:
    """Its connections are cut when the block ends. With no listener, the caller brings them."""
    server = web.Server(handle, access_log=None, logger=_LOG, handler_cancellation=True)
    transports = WeakSet[asyncio.Transport]()
    accept = partial(_EitherVersion, server, http2, transports)
    accepting = listener and await asyncio.get_running_loop().create_server(accept, sock=listener.dup())
    try:
        yield server
    finally:
        if accepting:
            accepting.close()
        for transport in {*transports, *(connection.transport for connection in server.connections)}:
            if transport:
                transport.abort()
        await asyncio.sleep(0)
        await server.shutdown(timeout=0.1)


async def read_body(request: web.BaseRequest, large: asyncio.Semaphore) -> bytes:
    """Cut just past the limit, or empty if it cannot be decoded. The player then refuses it."""
    if request.headers.get("expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    data = bytearray()
    try:
        async with AsyncExitStack() as stack:
            async for chunk in request.content.iter_any():
                if len(data) <= MB < len(data) + len(chunk):
                    await stack.enter_async_context(large)
                data += chunk
                if len(data) > MAX_REQUEST_BYTES:
                    break
    except (web.RequestPayloadError, ConnectionError):
        return b""
    return bytes(data)
