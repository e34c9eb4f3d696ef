"""The loopback ports of one run, on this machine or in its sandbox's private network."""

import random
import socket
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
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
        # The `ports` of a resident agent's last run, which this one takes again where it can.
        self.earlier_ports: Sequence[int] = ()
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
            listener = self._stack.enter_context(listen_preferring(self._earlier_port))
            port = listener.getsockname()[1]
            self.listeners[port] = listener
        self.servers_by_port[port] = serving
        self.ports.append(port)
        if serves_commands:
            self._open_to_commands.add(port)
        return port

    def reserve_agent_port(self) -> int:
        """Return a port that the agent is to listen on."""
        if self.is_private:
            port = next(self._private_ports)
        else:
            port = self._earlier_port or self._stack.enter_context(spare_port())
        self.ports.append(port)
        return port

    @property
    def _earlier_port(self) -> int:
        """The port that the last run took next, or 0."""
        return next(iter(self.earlier_ports[len(self.ports) :]), 0)

    @asynccontextmanager
    async def serving(self, *, is_agent: bool) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for port, serving in self.servers_by_port.items():
                if is_agent or port in self._open_to_commands:
                    await stack.enter_async_context(serving(self.listeners[port]))
            yield


def listen_preferring(port: int) -> socket.socket:
    """Listen on a port that an earlier run had, or on any if something has taken that since."""
    try:
        return listen(port)
    except OSError:
        return listen()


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
