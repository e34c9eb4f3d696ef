"""A loopback server that runs beside a test, be the test sync or async."""

import asyncio
import socket
from abc import ABC, abstractmethod
from typing import Self

from parity.base.event_loops import Background
from parity.model.server import Answerer, listen, serve


class LocalServer(ABC):
    _running: tuple[socket.socket, Background[None]] | None = None

    @property
    def base_url(self) -> str:
        """The address, without `/v1`. The server starts when this is first read."""
        if self._running is None:
            listener = listen()
            self._running = listener, Background(self._serve(listener))
        return f"http://127.0.0.1:{self._running[0].getsockname()[1]}"

    def close(self) -> None:
        if self._running:
            (listener, server), self._running = self._running, None
            server.cancel()
            server.ended.exception()
            listener.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @abstractmethod
    def _answerer(self) -> Answerer: ...

    async def _serve(self, listener: socket.socket) -> None:
        async with serve(self._answerer(), listener):
            await asyncio.Event().wait()
