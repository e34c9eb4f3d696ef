"""The base class of every driver."""

import socket
from abc import ABC, abstractmethod

from parity.run.stage import Stage
from parity.scenario.model import Scenario


class Driver(ABC):
    """One way of putting a scenario's turns to an agent."""

    @abstractmethod
    def check(self) -> None:
        """Raise now for a set-up in which no run could start."""

    @abstractmethod
    def why_not(self, scenario: Scenario) -> str | None:
        """Return why the scenario cannot be played this way, in words that follow the agent's name."""

    @abstractmethod
    async def play(self, stage: Stage, listener: socket.socket | None) -> None:
        """Play every turn. `listener` is the model's; None in a private network, which gets its own."""
