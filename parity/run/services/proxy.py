"""Built-in addresses: a proxy that serves the names it is given, and forwards nothing."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import cache
from typing import TYPE_CHECKING

from aiohttp import web

from parity.base.errors import ParityError
from parity.base.event_loops import ready
from parity.model.server import Handler, http_server
from parity.run.folders import put_file
from parity.run.services.base import Site
from parity.run.services.network import accepting

if TYPE_CHECKING:
    import trustme

_CONNECT = b"CONNECT "
_TLS_HANDSHAKE = b"\x16"
_MAX_HEAD_BYTES = 16_384
_MAX_REFUSED = 100
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "DENO_CERT")
_DIRECT = "127.0.0.1,localhost,::1"


@cache
def authority() -> "trustme.CA":
    """Its key never leaves this process."""
    try:
        import trustme
    except ImportError:
        raise ParityError("A built-in address needs an extra: pip install 'agent-parity[hosts]'.") from None
    return trustme.CA()


@cache
def _tls(host: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority().issue_cert(host).configure_cert(context)
    return context


class Proxy:
    def __init__(self, site: Site, hosts: Mapping[str, Callable[[], Handler | None]]) -> None:
        self.refused: set[str] = set()
        self.hosts = hosts
        put_file(site.folders.services, "ca.pem", authority().cert_pem.bytes())
        self.port = site.network.serve_on(self._serving)
        address = f"http://127.0.0.1:{self.port}"
        self.environment = (
            dict.fromkeys(_PROXY_VARIABLES, address)
            | dict.fromkeys(_CA_VARIABLES, str(site.folders.services / "ca.pem"))
            | {"NO_PROXY": _DIRECT, "no_proxy": _DIRECT, "NODE_USE_ENV_PROXY": "1"}
        )

    @asynccontextmanager
    async def _serving(self, listener: socket.socket) -> AsyncIterator[None]:
        async with (
            http_server(self._handle, None) as server,
            accepting(lambda c: self._talk(c, server), listener),
        ):
            yield

    async def _talk(self, connection: socket.socket, server: web.Server) -> None:
        loop, tls = asyncio.get_running_loop(), None
        if (start := await _peek(connection)) and _CONNECT.startswith(start):
            head = b""
            while not head.endswith(b"\r\n\r\n"):
                if len(head) > _MAX_HEAD_BYTES or not (byte := await loop.sock_recv(connection, 1)):
                    return
                head += byte
            target = head.removeprefix(_CONNECT).partition(b" ")[0].decode(errors="replace")
            if not self._admits(host := target.rpartition(":")[0].lower()):
                await loop.sock_sendall(connection, b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n")
                return
            await loop.sock_sendall(connection, b"HTTP/1.1 200 OK\r\n\r\n")
            # Node tunnels plain HTTP too.
            tls = _tls(host) if (await _peek(connection)).startswith(_TLS_HANDSHAKE) else None
        await loop.connect_accepted_socket(server, connection.dup(), ssl=tls)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        host = request.url.host or ""
        if self._admits(host) and (handle := self.hosts[host]()):
            return await handle(request)
        return web.Response(status=403, text=f"parity: no service has the host {host}.")

    def _admits(self, host: str) -> bool:
        if host not in self.hosts and len(self.refused) < _MAX_REFUSED:
            self.refused.add(host[:255])
        return host in self.hosts


async def _peek(connection: socket.socket) -> bytes:
    """The next bytes, which stay to be read."""
    await ready(connection.fileno())
    return connection.recv(len(_CONNECT), socket.MSG_PEEK)
