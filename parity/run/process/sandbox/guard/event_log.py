"""The two files in a run's folder through which the guard and `parity` talk: events and ports."""

import os
import time
from contextlib import suppress

# Written by the guard. Each event is a time, a kind and a target, and ends in NUL.
EVENTS_FILE = "parity-refusals"
# Written by `parity`. Two lines of ports: the run's own, and those reserved for the agent's helpers.
PORTS_FILE = "parity-ports"

WRITE = "write"
CONNECT = "connect"
# What was refused has been reached after all, as a helper is once it has started.
REACHED = "reached"
# Where runs share the machine's network: the agent has a port of its choice, or another run has that port.
BOUND = "bound"
CONTESTED = "contested"
_MAX_BYTES = 1_000_000


class EventLog:
    def __init__(self, run_folder: str) -> None:
        self._run_folder = run_folder

    def write(self, kind: str, target: str) -> None:
        with suppress(OSError), open(f"{self._run_folder}/{EVENTS_FILE}", "ab") as file:
            if file.tell() < _MAX_BYTES:
                file.write(os.fsencode(f"{time.monotonic()} {kind} {target}\0"))

    def ports(self) -> tuple[list[int], list[int]]:
        """Return the run's own ports and the reserved ones.

        The file is read each time, since a warm agent's guard sees many runs.
        """
        with suppress(OSError, ValueError), open(f"{self._run_folder}/{PORTS_FILE}", "rb") as file:
            own, reserved = file.read().split(b"\n")
            return [*map(int, own.split())], [*map(int, reserved.split())]
        return [], []


def port_lock(port: int) -> str:
    """Return the name of the abstract socket that locks a port.

    Whoever has bound the socket may use the port. The lock ends with its process.
    """
    return f"\0parity-port-{port}"
