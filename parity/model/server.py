"""The HTTP server that puts a player on a loopback port. The mock services use its plumbing too."""

import asyncio
import logging
import socket
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol, TypeVar
from weakref import WeakSet

from aiohttp import web
from aiohttp.http import HttpProcessingError

from parity.base.errors import ParityError
from parity.base.storage import MB
from parity.model import http_response, websocket
from parity.model.exchange import Exchange
from parity.model.http_request import MAX_REQUEST_BYTES, QUERY, HttpRequest
from parity.model.http_response import HttpResponse
from parity.model.player import HandledRequest, Player

# How many bodies over a MB are read at a time. The others wait in their sockets.
_MAX_LARGE_BODIES = 2
_HTTP2_PREFACE_START = b"PRI "
_DISMISSED = "The run is over."

_T = TypeVar("_T")
# Returns the protocol for one HTTP/2 connection, or None if HTTP/2 is not served.
_Http2Factory = Callable[[], asyncio.Protocol | None]
Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Hide the traceback for a request that is not HTTP. That is the agent's fault, and it gets a 400."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError)


_LOG = logging.getLogger(__name__)
_LOG.addFilter(_is_worth_logging)


class RequestResponder(Protocol):
    """What the server asks for each response: a `Player`, or a stand-in for one."""

    def answer(self, method: str, path: str, headers: dict[str, str], data: bytes) -> HandledRequest: ...


@dataclass(frozen=True)
class ServerHooks:
    """Callbacks through which the caller follows the server's requests."""

    # Called with the method, path and body of every request as it arrives.
    on_request: Callable[[str, str, bytes], None] = lambda method, path, body: None
    # Called for each exchange, once its response is sent or withheld.
    on_exchange: Callable[[Exchange], None] = lambda exchange: None
    # Awaited before an exchange's response is sent.
    hold: Callable[[Exchange], Awaitable[None]] | None = None
    # Called for an exchange whose connection was closed before its response was complete.
    on_hang_up: Callable[[Exchange], None] = lambda exchange: None
    # Once it is set, each request gets an error, also one whose response has been withheld.
    dismissal: asyncio.Event = field(default_factory=asyncio.Event)


def listen(port: int = 0) -> socket.socket:
    return socket.create_server(("127.0.0.1", port))


def headers_of(request: web.BaseRequest) -> dict[str, str]:
    """Return the headers by lower-case name, and the query under `QUERY`. Repeated headers are joined."""
    lines = defaultdict(list)
    for name, value in request.headers.items():
        lines[name.lower()].append(value)
    headers = {name: ", ".join(values) for name, values in lines.items()}
    if request.query_string:
        headers[QUERY] = request.query_string
    return headers


@asynccontextmanager
async def serve(
    player: RequestResponder, listener: socket.socket, hooks: ServerHooks | None = None
) -> AsyncIterator[Handler]:
    """Answer requests on `listener` while the block runs. The caller still owns the socket."""
    endpoint = _ModelEndpoint(player, hooks or ServerHooks())
    try:
        async with http_server(endpoint.handle_http1, listener, endpoint.new_http2_protocol):
            yield endpoint.handle_http1
    finally:
        # aiohttp's server refers to itself. Through the hooks it would keep the run and its output in
        # memory until a full garbage collection.
        endpoint.hooks = ServerHooks()
    if endpoint.errors:
        raise endpoint.errors[0]


class _ModelEndpoint:
    """Passes the requests of either HTTP version to a player, and calls the hooks."""

    def __init__(self, player: RequestResponder, hooks: ServerHooks) -> None:
        self._player = player
        # A stand-in gets the upgrade as it gets any other request.
        self._serves_websockets = isinstance(player, Player) and not player.refuses_websockets
        self._large_body_slots = asyncio.Semaphore(_MAX_LARGE_BODIES)
        self.hooks = hooks
        # Faults in the config that only a request brings out. `serve` raises the first to its caller.
        self.errors: list[ParityError] = []

    async def handle_http1(self, request: web.BaseRequest) -> web.StreamResponse:
        headers = headers_of(request)
        if self._serves_websockets and websocket.handles(request.method, request.path, headers):
            return await websocket.ResponsesSocket(request, request.path, headers, self._respond).serve()
        # The body is bound to no name here, so that `_respond` can free it.
        return await self._respond(
            request.method,
            HttpRequest(request.path, headers, await read_body(request, self._large_body_slots)),
            partial(http_response.send, request),
        )

    def new_http2_protocol(self) -> asyncio.Protocol | None:
        try:
            from parity.model.http2 import Http2Protocol
        except ImportError:
            message = "The agent speaks HTTP/2, which needs an extra: pip install 'agent-parity[http2]'."
            self.errors.append(ParityError(message))
            return None
        return Http2Protocol(self._respond)

    async def _respond(
        self, method: str, request: HttpRequest, send: Callable[[HttpResponse], Awaitable[_T]]
    ) -> _T:
        if self.hooks.dismissal.is_set():
            return await send(_refusal(_DISMISSED))
        try:
            if self.errors:
                raise self.errors[0]
            self.hooks.on_request(method, request.path, request.data)
            answer, exchange = self._player.answer(method, request.path, request.headers, request.data)
        except ParityError as error:
            self.errors.append(error)
            return await send(_refusal(str(error)))
        # A request that is left waiting should not hold its body.
        del request
        try:
            if exchange is not None and self.hooks.hold:
                await self.hooks.hold(exchange)
            if answer is not None:
                if not isinstance(answer, HttpResponse):
                    answer = await answer
                return await send(answer)
        except asyncio.CancelledError:
            if exchange is not None:
                self.hooks.on_hang_up(exchange)
            raise
        finally:
            if exchange is not None:
                self.hooks.on_exchange(exchange)
        # The response is withheld, and this task is mostly cancelled when the connection closes.
        await self.hooks.dismissal.wait()
        return await send(_refusal(_DISMISSED))


def _refusal(text: str) -> HttpResponse:
    return http_response.whole_response(f"parity: {text}", {"content-type": "text/plain"}, status=400)


class _HttpVersionDetector(asyncio.Protocol):
    """Hands a connection to the HTTP/1.1 or the HTTP/2 protocol, once its first bytes show which it is."""

    def __init__(
        self, server: web.Server, http2: _Http2Factory, transports: WeakSet[asyncio.Transport]
    ) -> None:
        self._server = server
        self._http2 = http2
        self._transports = transports
        self._first_bytes = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport
        self._transports.add(transport)

    def data_received(self, data: bytes) -> None:
        self._first_bytes += data
        if len(self._first_bytes) < len(_HTTP2_PREFACE_START):
            return
        protocol = None
        if self._first_bytes.startswith(_HTTP2_PREFACE_START):
            protocol = self._http2()
        if protocol is None:
            protocol = self._server()
        self._transport.set_protocol(protocol)
        protocol.connection_made(self._transport)
        protocol.data_received(self._first_bytes)


@asynccontextmanager
async def http_server(
    handle: Handler, listener: socket.socket | None, http2: _Http2Factory = lambda: None
) -> AsyncIterator[web.Server]:
    """Serve HTTP while the block runs, and abort every connection at its end.

    Without a listener, the caller hands connections to the server that is yielded.
    """
    server = web.Server(handle, access_log=None, logger=_LOG, handler_cancellation=True)
    transports = WeakSet[asyncio.Transport]()
    acceptor = None
    if listener:
        new_protocol = partial(_HttpVersionDetector, server, http2, transports)
        acceptor = await asyncio.get_running_loop().create_server(new_protocol, sock=listener.dup())
    try:
        yield server
    finally:
        if acceptor:
            acceptor.close()
        http1_transports = {connection.transport for connection in server.connections}
        for transport in http1_transports.union(transports):
            if transport:
                transport.abort()
        await asyncio.sleep(0)
        await server.shutdown(timeout=0.1)


async def read_body(request: web.BaseRequest, large_body_slots: asyncio.Semaphore) -> bytes:
    """Return the body, cut just past the size limit, or empty if it cannot be decoded.

    The player refuses the request in both of those cases.
    """
    if request.headers.get("expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    data = bytearray()
    try:
        async with AsyncExitStack() as stack:
            async for chunk in request.content.iter_any():
                becomes_large = len(data) <= MB < len(data) + len(chunk)
                if becomes_large:
                    await stack.enter_async_context(large_body_slots)
                data += chunk
                if len(data) > MAX_REQUEST_BYTES:
                    break
    except (web.RequestPayloadError, ConnectionError):
        return b""
    return bytes(data)
