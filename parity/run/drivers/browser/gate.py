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
_GRANTED, _REFUSED = (b"\5" + code + b"\0\1" + bytes(6) for code in (b"\0", b"\2"))


class PageGate:
    """It connects from within the agent's network, so it also leads into a sandbox."""

    def __init__(self, process: Process, services: ServiceSet) -> None:
        self._process, self._ports, self._proxy = process, services.network.ports, services.proxy

    def admits(self, host: str, port: int) -> bool:
        if host in _OWN_HOSTS:
            return port in self._ports
        return self._proxy is not None and host in self._proxy.hosts

    async def talk(self, connection: socket.socket) -> None:
        reader, writer = near = await asyncio.open_connection(sock=connection.dup())
        try:
            with suppress(asyncio.IncompleteReadError):
                await reader.readexactly((await reader.readexactly(2))[1])
                writer.write(_NO_LOGIN)
                # Chromium sends every host as a name, an address too.
                if await reader.readexactly(4) != _CONNECT_BY_NAME:
                    return
                host = (await reader.readexactly((await reader.readexactly(1))[0])).decode(errors="replace")
                port = int.from_bytes(await reader.readexactly(2))
                if not self.admits(host, port):
                    writer.write(_REFUSED)
                    return
                far = await self._connect(host, port)
                writer.write(_GRANTED)
                await join(near, far)
        finally:
            writer.close()

    async def _connect(self, host: str, port: int) -> Streams:
        if host in _OWN_HOSTS or not self._proxy:
            return await self._process.connect(port)
        reader, writer = await self._process.connect(self._proxy.port)
        writer.write(f"CONNECT {host}:{port} HTTP/1.1\r\n\r\n".encode())
        await reader.readuntil(b"\r\n\r\n")
        return reader, writer
