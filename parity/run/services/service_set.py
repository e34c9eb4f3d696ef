"""All the services of one run: opening them, serving them and reading their databases."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from urllib.parse import unquote, urlsplit

from parity.base import Json
from parity.base.event_loops import in_thread
from parity.config.agent import AgentConfig, AgentTraits
from parity.model.server import Handler
from parity.run.folders import Folders
from parity.run.process.sandbox.guard.event_log import CONNECT
from parity.run.process.sandbox.refusals import GuardEvent
from parity.run.services.base import RunResources, Service
from parity.run.services.call_log import CallLog
from parity.run.services.database_rows import Tables, Unreadable, changed_rows
from parity.run.services.host_proxy import Proxy
from parity.run.services.network import Network
from parity.run.services.undeclared_hosts import is_answered
from parity.scenario.model import Scenario
from parity.trace.masking import Masker


class ServiceSet:
    def __init__(
        self, agent: AgentTraits, folders: Folders, stack: AsyncExitStack, *, is_private: bool = False
    ) -> None:
        """With `is_private`, the run has a network of its own."""
        self._agent = agent if isinstance(agent, AgentConfig) else None
        self.network = Network(stack, is_private=is_private, model_port=agent.port)
        self.log = CallLog()
        # What the placeholders stand for.
        self.values: dict[str, str] = {}
        # The variables that lead to the proxy.
        self.environment: dict[str, str] = {}
        # The passwords of the user's own servers.
        self.passwords: list[str] = []
        self.proxy: Proxy | None = None
        self.answers_undeclared_hosts = True
        # None if the agent has no page that we could watch.
        self.hosts_refused_to_page: set[str] | None = None
        self._resources = RunResources(folders, self.network, self.log, stack)
        self._services: list[Service] = []
        self._model: Handler | None = None
        self._database_snapshots: list[dict[str, Tables | None]] = []

    async def open(self, services: list[Service], scenario: Scenario, *, with_proxy: bool = False) -> None:
        """`with_proxy` asks for the proxy also where the config declares no host."""
        self._services = services
        hosts: dict[str, Callable[[], Handler | None]] = {}
        for service in services:
            values = await service.open(self._resources, scenario.services.get(service.name))
            self.values |= {f"services.{service.name}{suffix}": value for suffix, value in values.items()}
            password = urlsplit(values[""]).password if service.config.url else None
            if password:
                self.passwords += [password, unquote(password)]
            if service.config.host:
                # Looked up for each request, since a service may set its handler only once it is served.
                hosts[service.config.host] = partial(getattr, service, "handle")
        if self._agent is None:
            return
        if self._agent.driver in ("http", "browser"):
            self.values["listen_port"] = str(self.network.reserve_agent_port())
        hosts |= dict.fromkeys(self._agent.model_hosts, lambda: self._model)
        if hosts or with_proxy:
            answers_other = partial(is_answered, agent=self._agent)
            self.proxy = Proxy(
                self._resources, hosts, answers_other if self.answers_undeclared_hosts else lambda host: False
            )
            self.environment = self.proxy.environment

    @asynccontextmanager
    async def serving(self, model: Handler | None) -> AsyncIterator[None]:
        """Serve the services while the block runs.

        With no model it is not the agent that runs, and only the databases are served.
        """
        self._model = model
        async with self.network.serving(is_agent=model is not None):
            yield

    async def snapshot_databases(self) -> None:
        """Read the databases. Call it once before the agent starts, and once when the agent has ended."""
        snapshot = await in_thread(self._read_databases) if self._services else {}
        self._database_snapshots.append(snapshot)

    @property
    def refused_hosts(self) -> list[str] | None:
        # A proxy that only this run has must not show what the sandbox refuses unseen in others.
        proxy = self.proxy if self.proxy and self.proxy.hosts else None
        if not proxy and self.hosts_refused_to_page is None:
            return None
        refused = set(self.hosts_refused_to_page or ())
        if proxy:
            refused |= proxy.refused.keys()
        return sorted(host for host in refused if not (self._agent and self._agent.ignores_host(host)))

    @property
    def refused_as_by_sandbox(self) -> list[GuardEvent]:
        """What a proxy that only this run has refused. In other runs, the sandbox refuses the same."""
        if not self.proxy or self.proxy.hosts:
            return []
        refused = self.proxy.refused
        return [GuardEvent(time, CONNECT, host) for host in refused for time in refused[host]]

    def changed_rows(self, masker: Masker) -> dict[str, Json]:
        before, after = self._database_snapshots or [{}, {}]
        return {name: changed_rows(before[name], after[name], masker) for name in before}

    def _read_databases(self) -> dict[str, Tables | None]:
        """Return the tables of each database, or None for one that cannot be read."""
        found: dict[str, Tables | None] = {}
        for service in self._services:
            try:
                tables = service.tables()
                if tables is not None:
                    found[service.name] = tables
            except Unreadable:
                found[service.name] = None
        return found
