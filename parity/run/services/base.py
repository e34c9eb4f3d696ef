"""What a kind of service must do."""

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
from parity.run.services.calls import CallLog
from parity.run.services.network import Network
from parity.run.services.rows import Tables
from parity.scenario.services import Routes, ServiceReply


@dataclass(frozen=True)
class Site:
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
    # While it is being served, for a request that came by its `host`.
    handle: Handler | None = None

    def __init__(self, name: str, config: ServiceConfig, root: Path) -> None:
        self.name, self.config, self.root = name, config, root

    def check(self) -> None:
        """Raise now for a set-up in which no run could start. Slow imports are done here too."""
        self.config.read_file(self.root)
        try:
            if self.extra:
                importlib.import_module(self.extra[0])
        except ImportError:
            assert self.extra
            raise self.error(f"it needs an extra: pip install 'agent-parity[{self.extra[1]}]'") from None

    def why_absent(self) -> str | None:
        """The program that this machine lacks for it, and how to install that."""
        return None

    @abstractmethod
    async def open(self, site: Site, script: str | Routes | None) -> dict[str, str]:
        """Make it fresh. Returns what follows `{services.NAME` in each placeholder, and its value."""

    def tables(self) -> Tables | None:
        """All that a database holds now. It may block."""
        return None

    def error(self, problem: object) -> ParityError:
        return ParityError(f"services.{self.name}: {str(problem).strip().rstrip('.')}.")


class Replies:
    """A scenario's routes come ahead of the config's."""

    def __init__(self, script: str | Routes | None, config: ServiceConfig) -> None:
        own = script if isinstance(script, dict) else {}
        self._routes = own | {route: each for route, each in config.routes.items() if route not in own}
        self._played: Counter[str] = Counter()

    def next(self, fits: Callable[[str], bool]) -> ServiceReply | None:
        if (route := next(filter(fits, self._routes), None)) is None:
            return None
        self._played[route] += 1
        return self._routes[route][: self._played[route]][-1]
