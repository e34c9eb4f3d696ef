"""The base class of the test kit's HTTP servers."""

import asyncio
import socket
from abc import ABC, abstractmethod
from typing import Self

from parity.base.event_loops import BackgroundTask
from parity.model.server import RequestResponder, listen, serve


class LocalServer(ABC):
    """A server on loopback. It runs on a thread of its own, and so serves sync and async tests alike."""

    _running: tuple[socket.socket, BackgroundTask[None]] | None = None

    @property
    def base_url(self) -> str:
        """The server's URL, without `/v1`. The server starts when this is first read."""
        if self._running is None:
            listener = listen()
            self._running = listener, BackgroundTask(self._serve(listener))
        listener, _ = self._running
        port = listener.getsockname()[1]
        return f"http://127.0.0.1:{port}"

    def close(self) -> None:
        """Stop the server, if it is running. Leaving a `with` block does this too."""
        if self._running is None:
            return
        listener, server = self._running
        self._running = None
        server.cancel()
        # This waits until the server has ended.
        server.ended.exception()
        listener.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @abstractmethod
    def _answerer(self) -> RequestResponder: ...

    async def _serve(self, listener: socket.socket) -> None:
        async with serve(self._answerer(), listener):
            await asyncio.Event().wait()
