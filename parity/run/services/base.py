"""The base class of every kind of service, and the scripted replies that some kinds play."""

import importlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from parity.base.errors import ParityError
from parity.config.services import ServiceConfig
from parity.model.server import Handler
from parity.run.folders import Folders
from parity.run.services.call_log import CallLog
from parity.run.services.database_rows import Tables
from parity.run.services.network import Network
from parity.scenario.services import Routes, ServiceReply


@dataclass(frozen=True)
class RunResources:
    """What the services of one run share."""

    folders: Folders
    network: Network
    log: CallLog
    # What is undone when the run ends.
    stack: AsyncExitStack


class Service(ABC):
    """One declared service. Each run has its own instance."""

    # The module that it needs, and the extra of this package that brings it.
    extra: tuple[str, str] | None = None
    # Answers a request that came through the proxy for the service's `host`, while it is being served.
    handle: Handler | None = None

    def __init__(self, name: str, config: ServiceConfig, root: Path) -> None:
        self.name = name
        self.config = config
        self.root = root

    def check(self) -> None:
        """Raise now for a set-up in which no run could start. Slow imports are done here too."""
        self.config.read_file(self.root)
        if self.extra is None:
            return
        module, extra_name = self.extra
        try:
            importlib.import_module(module)
        except ImportError:
            raise self.error(f"it needs an extra: pip install 'agent-parity[{extra_name}]'") from None

    def why_absent(self) -> str | None:
        """Return which program this machine lacks for the service and how to install it, or None."""
        return None

    @abstractmethod
    async def open(self, resources: RunResources, script: str | Routes | None) -> dict[str, str]:
        """Set the service up afresh, and return its placeholders' values.

        A key is what follows `{services.NAME` in the placeholder, such as "" or ".port".
        """

    def tables(self) -> Tables | None:
        """Return all that a database holds now, or None for another kind of service. It may block."""
        return None

    def error(self, problem: object) -> ParityError:
        return ParityError(f"services.{self.name}: {str(problem).strip().rstrip('.')}.")


class ScriptedReplies:
    """Plays each route's replies in order. A scenario's routes come ahead of the config's."""

    def __init__(self, script: str | Routes | None, config: ServiceConfig) -> None:
        own = script if isinstance(script, dict) else {}
        self._routes = own | {route: each for route, each in config.routes.items() if route not in own}
        self._played: Counter[str] = Counter()

    def next(self, matches: Callable[[str], bool]) -> ServiceReply | None:
        """Return the next reply of the first route that matches. A route's last reply repeats."""
        for route, replies in self._routes.items():
            if matches(route):
                index = min(self._played[route], len(replies) - 1)
                self._played[route] += 1
                return replies[index]
        return None
