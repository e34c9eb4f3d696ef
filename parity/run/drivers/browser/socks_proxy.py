"""The page's only way out: a SOCKS5 proxy that leads to the agent and its services, and nowhere else."""

import asyncio
import socket
from contextlib import suppress

from parity.run.process.launch import Process
from parity.run.services.relay import Streams, join
from parity.run.services.service_set import ServiceSet

_OWN_HOSTS = ("127.0.0.1", "localhost")
_CONNECT_BY_NAME = b"\5\1\0\3"
_NO_LOGIN = b"\5\0"
_GRANTED = b"\5\0\0\1" + bytes(6)
_REFUSED = b"\5\2\0\1" + bytes(6)


class PageProxy:
    """One page's proxy. It connects from within the agent's network, so it also leads into a sandbox."""

    def __init__(self, process: Process, services: ServiceSet) -> None:
        self._process = process
        self._ports = services.network.ports
        self._proxy = services.proxy

    def allows(self, host: str, port: int) -> bool:
        if host in _OWN_HOSTS:
            return port in self._ports
        return self._proxy is not None and host in self._proxy.hosts

    async def serve_connection(self, connection: socket.socket) -> None:
        client = await asyncio.open_connection(sock=connection.dup())
        reader, writer = client
        try:
            with suppress(asyncio.IncompleteReadError):
                _version, login_method_count = await reader.readexactly(2)
                await reader.readexactly(login_method_count)
                writer.write(_NO_LOGIN)
                # Chromium sends every host as a name, an address too.
                if await reader.readexactly(4) != _CONNECT_BY_NAME:
                    return
                [host_length] = await reader.readexactly(1)
                host = (await reader.readexactly(host_length)).decode(errors="replace")
                port = int.from_bytes(await reader.readexactly(2))
                if not self.allows(host, port):
                    writer.write(_REFUSED)
                    return
                server = await self._connect(host, port)
                writer.write(_GRANTED)
                await join(client, server)
        finally:
            writer.close()

    async def _connect(self, host: str, port: int) -> Streams:
        if host in _OWN_HOSTS or not self._proxy:
            return await self._process.connect(port)
        reader, writer = await self._process.connect(self._proxy.port)
        writer.write(f"CONNECT {host}:{port} HTTP/1.1\r\n\r\n".encode())
        await reader.readuntil(b"\r\n\r\n")
        return reader, writer
