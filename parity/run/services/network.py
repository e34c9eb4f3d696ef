"""The loopback ports of one run, on this machine or in its sandbox's private network."""

import random
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from itertools import count

from parity.base.errors import ParityError
from parity.model.server import listen
from parity.run.process.sandbox.confinement import DEFAULT_PORT

# Serves on a listening socket for as long as its context lasts.
ServeOnListener = Callable[[socket.socket], AbstractAsyncContextManager[object]]
# Below the ports of outgoing connections, one of which could take a port before its owner binds it.
_SPARE_PORTS = range(20_000, 32_000)
_TRIES = 100
_handed_out: set[int] = set()


class Network:
    def __init__(self, stack: AsyncExitStack, *, is_private: bool, model_port: int | None) -> None:
        """`model_port` is the port that the agent's config fixes for the model."""
        self.ports: list[int] = []
        # In a private network, each launch brings its own listeners.
        self.listeners: dict[int, socket.socket] = {}
        self.servers_by_port: dict[int, ServeOnListener] = {}
        self._stack = stack
        self.is_private = is_private
        self._private_ports = (port for port in count(DEFAULT_PORT + 1) if port != model_port)
        self._open_to_commands: set[int] = set()

    def serve_on(self, serving: ServeOnListener, *, serves_commands: bool = False) -> int:
        """Return a new port on which `serving` will answer the agent.

        With `serves_commands` the port also answers the scenario's own commands.
        """
        if self.is_private:
            port = next(self._private_ports)
        else:
            listener = self._stack.enter_context(listen())
            port = listener.getsockname()[1]
            self.listeners[port] = listener
        self.servers_by_port[port] = serving
        self.ports.append(port)
        if serves_commands:
            self._open_to_commands.add(port)
        return port

    def reserve_agent_port(self) -> int:
        """Return a port that the agent is to listen on."""
        port = next(self._private_ports) if self.is_private else self._stack.enter_context(spare_port())
        self.ports.append(port)
        return port

    @asynccontextmanager
    async def serving(self, *, is_agent: bool) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for port, serving in self.servers_by_port.items():
                if is_agent or port in self._open_to_commands:
                    await stack.enter_async_context(serving(self.listeners[port]))
            yield


@contextmanager
def spare_port() -> Iterator[int]:
    """Yield a port that is free now, for another program to bind."""
    for port in random.SystemRandom().sample(_SPARE_PORTS, _TRIES):
        if port not in _handed_out and _is_free(port):
            _handed_out.add(port)
            try:
                yield port
            finally:
                _handed_out.discard(port)
            return
    raise ParityError(
        f"No port from {_SPARE_PORTS.start} to {_SPARE_PORTS.stop} is free. Run fewer at once, with -j."
    )


def _is_free(port: int) -> bool:
    with suppress(OSError), listen(port):
        return True
    return False
