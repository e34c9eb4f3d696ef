"""A proxy for addresses that are built into an agent. It serves the given hosts, and forwards nothing."""

import asyncio
import socket
import ssl
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from aiohttp import web

from parity.base.event_loops import wait_until_ready
from parity.model.server import Handler, http_server
from parity.run.folders import put_file
from parity.run.services import undeclared_hosts
from parity.run.services.base import RunResources
from parity.run.services.relay import accept_connections

if TYPE_CHECKING:
    import trustme

_CONNECT = b"CONNECT "
_TLS_HANDSHAKE = b"\x16"
_MAX_HEAD_BYTES = 16_384
_MAX_REFUSED = 100
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "DENO_CERT")
_DIRECT_HOSTS = "127.0.0.1,localhost,::1"


@cache
def certificate_authority() -> "trustme.CA":
    """Return the CA that signs the hosts' certificates. Its key never leaves this process."""
    import trustme

    return trustme.CA()


@lru_cache(maxsize=256)
def _tls_context(host: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate_authority().issue_cert(host).configure_cert(context)
    return context


class Proxy:
    def __init__(
        self,
        resources: RunResources,
        hosts: Mapping[str, Callable[[], Handler | None]],
        answers_other: Callable[[str], bool],
    ) -> None:
        """`answers_other` says whether a call to a host that is not among `hosts` is answered."""
        self.hosts = hosts
        self._answers_other = answers_other
        self._log = resources.log
        # The other hosts that the agent asked for, with when, and those to which it got a request through.
        self._wanted: dict[str, list[float]] = {}
        self._answered: set[str] = set()
        put_file(resources.folders.services, "ca.pem", certificate_authority().cert_pem.bytes())
        self.port = resources.network.serve_on(self._serving)
        address = f"http://127.0.0.1:{self.port}"
        self.environment = (
            dict.fromkeys(_PROXY_VARIABLES, address)
            | dict.fromkeys(_CA_VARIABLES, str(resources.folders.services / "ca.pem"))
            | {"NO_PROXY": _DIRECT_HOSTS, "no_proxy": _DIRECT_HOSTS, "NODE_USE_ENV_PROXY": "1"}
        )

    @property
    def refused(self) -> dict[str, list[float]]:
        """The hosts to which no request got through, each with the monotonic times of the attempts."""
        return {host: times for host, times in self._wanted.items() if host not in self._answered}

    @asynccontextmanager
    async def _serving(self, listener: socket.socket) -> AsyncIterator[None]:
        async with (
            http_server(self._handle, None) as server,
            accept_connections(lambda connection: self._serve_connection(connection, server), listener),
        ):
            yield

    async def _serve_connection(self, connection: socket.socket, server: web.Server) -> None:
        """Answer a CONNECT request if there is one, and then hand the connection to the HTTP server."""
        loop = asyncio.get_running_loop()
        tls = None
        start = await _peek(connection)
        if start and _CONNECT.startswith(start):
            host = await _read_connect_host(connection)
            if host is None:
                return
            if not self._check_host(host):
                await loop.sock_sendall(connection, b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n")
                return
            await loop.sock_sendall(connection, b"HTTP/1.1 200 OK\r\n\r\n")
            # Node tunnels plain HTTP too.
            if (await _peek(connection)).startswith(_TLS_HANDSHAKE):
                tls = _tls_context(host)
        await loop.connect_accepted_socket(server, connection.dup(), ssl=tls)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        host = request.url.host or ""
        if self._check_host(host) and host not in self.hosts:
            self._answered.add(host)
            return await undeclared_hosts.answer(self._log, request)
        handle = self.hosts[host]() if host in self.hosts else None
        if handle:
            return await handle(request)
        return web.Response(status=403, text=f"parity: no service has the host {host}.")

    def _check_host(self, host: str) -> bool:
        """Return whether the host is served, and note it if no service has it."""
        if host not in self.hosts and len(self._wanted) < _MAX_REFUSED:
            self._wanted.setdefault(host[:255], []).append(time.monotonic())
        return host in self.hosts or (len(host) < 255 and self._answers_other(host))


async def _read_connect_host(connection: socket.socket) -> str | None:
    """Read a CONNECT request and no byte more. Return its host, or None if it is cut short or too long."""
    loop = asyncio.get_running_loop()
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        if len(head) > _MAX_HEAD_BYTES:
            return None
        byte = await loop.sock_recv(connection, 1)
        if not byte:
            return None
        head += byte
    target = head.removeprefix(_CONNECT).partition(b" ")[0].decode(errors="replace")
    return target.rpartition(":")[0].lower()


async def _peek(connection: socket.socket) -> bytes:
    """Return the next bytes without consuming them."""
    await wait_until_ready(connection.fileno())
    return connection.recv(len(_CONNECT), socket.MSG_PEEK)
