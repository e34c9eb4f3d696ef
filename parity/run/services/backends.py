"""All the services of one run."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from urllib.parse import unquote, urlsplit

from parity.base import Json
from parity.base.event_loops import in_thread
from parity.config.agent import AgentConfig, Traits
from parity.model.server import Handler
from parity.run.folders import Folders
from parity.run.services.base import Service, Site
from parity.run.services.calls import CallLog
from parity.run.services.network import Network
from parity.run.services.proxy import Proxy
from parity.run.services.rows import Tables, Unreadable, changed_rows
from parity.scenario.model import Scenario
from parity.trace.masking import Masker


class Backends:
    def __init__(
        self, agent: Traits, folders: Folders, stack: AsyncExitStack, *, is_private: bool = False
    ) -> None:
        """With `is_private`, the run has a network of its own."""
        self._agent = agent if isinstance(agent, AgentConfig) else None
        self.network, self.log = Network(stack, is_private=is_private, taken=agent.port), CallLog()
        # What the placeholders stand for, and the variables that lead to the proxy.
        self.values: dict[str, str] = {}
        self.environment: dict[str, str] = {}
        # Of the user's own servers.
        self.passwords: list[str] = []
        self.proxy: Proxy | None = None
        # The hosts that its page was refused. None if it has no page that we could watch.
        self.refused_to_page: set[str] | None = None
        self._site = Site(folders, self.network, self.log, stack)
        self._services: list[Service] = []
        self._model: Handler | None = None
        self._looks: list[dict[str, Tables | None]] = []

    async def open(self, services: list[Service], scenario: Scenario) -> None:
        self._services = services
        hosts: dict[str, Callable[[], Handler | None]] = {}
        for service in services:
            values = await service.open(self._site, scenario.services.get(service.name))
            self.values |= {f"services.{service.name}{suffix}": value for suffix, value in values.items()}
            if service.config.url and (password := urlsplit(values[""]).password):
                self.passwords += [password, unquote(password)]
            if service.config.host:
                hosts[service.config.host] = partial(getattr, service, "handle")
        if self._agent and self._agent.driver in ("http", "browser"):
            self.values["listen_port"] = str(self.network.for_agent())
        if self._agent and (hosts := hosts | dict.fromkeys(self._agent.model_hosts, lambda: self._model)):
            self.proxy = Proxy(self._site, hosts)
            self.environment = self.proxy.environment

    @asynccontextmanager
    async def serving(self, model: Handler | None) -> AsyncIterator[None]:
        """With no model it is not the agent that runs, and only the databases are served."""
        self._model = model
        async with self.network.serving(is_agent=model is not None):
            yield

    async def snapshot_databases(self) -> None:
        """At the databases: once before the agent starts, and once when it has ended."""
        self._looks.append(await in_thread(self._databases) if self._services else {})

    @property
    def refused_hosts(self) -> list[str] | None:
        if not self.proxy and self.refused_to_page is None:
            return None
        return sorted({*(self.proxy.refused if self.proxy else ()), *(self.refused_to_page or ())})

    def changed_rows(self, masker: Masker) -> dict[str, Json]:
        before, after = self._looks or [{}, {}]
        return {name: changed_rows(before[name], after[name], masker) for name in before}

    def _databases(self) -> dict[str, Tables | None]:
        found: dict[str, Tables | None] = {}
        for service in self._services:
            try:
                if (tables := service.tables()) is not None:
                    found[service.name] = tables
            except Unreadable:
                found[service.name] = None
        return found
