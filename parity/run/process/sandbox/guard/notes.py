"""The two files, in a run's folder, through which the guard and `parity` tell each other things."""

import os
import time
from contextlib import suppress

# The guard's notes. Each is a time, a kind and a target, and ends in NUL.
NOTES = "parity-refusals"
# Two lines of port numbers: the run's own, and those that `parity` has reserved for the agent's helpers.
PORTS = "parity-ports"

WRITE = "write"
CONNECT = "connect"
# What was refused has been reached after all, as a helper is once it has started.
REACHED = "reached"
# Where runs share the machine's network: the agent has a port of its choice, or another run has that port.
BOUND = "bound"
CONTESTED = "contested"
_MAX_BYTES = 1_000_000


class Notebook:
    def __init__(self, run: str) -> None:
        self._run = run

    def note(self, kind: str, target: str) -> None:
        with suppress(OSError), open(f"{self._run}/{NOTES}", "ab") as file:
            if file.tell() < _MAX_BYTES:
                file.write(os.fsencode(f"{time.monotonic()} {kind} {target}\0"))

    def ports(self) -> tuple[list[int], list[int]]:
        """The run's own, and the reserved ones. A warm agent's guard sees many runs, so it reads anew."""
        with suppress(OSError, ValueError), open(f"{self._run}/{PORTS}", "rb") as file:
            own, reserved = file.read().split(b"\n")
            return [*map(int, own.split())], [*map(int, reserved.split())]
        return [], []


def port_lock(port: int) -> str:
    """An abstract socket's name. Whoever has bound it may use the port, and it goes with its process."""
    return f"\0parity-port-{port}"
