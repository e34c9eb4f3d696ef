"""Mapping an app for the doctor, and calling each of its tools twice to see what they need."""

from parity.base import Json
from parity.compare.facets.service_calls import call_label
from parity.compare.facets.shared import Role
from parity.config.project import Config
from parity.generate.adaptation import DiscoveredApp
from parity.generate.app_map import AppMap
from parity.generate.explorer import GREETING
from parity.generate.pair import Pair
from parity.generate.tours import CallMaker, as_sessions, ways_with_sound_calls
from parity.run.runner import Runner
from parity.scenario.conversations import Conversation
from parity.scenario.model import Scenario
from parity.suite.app_discovery import AppDiscovery
from parity.suite.pool import Pool
from parity.suite.sides import Sides
from parity.suite.trial import Trial
from parity.trace.model import Trace

_TOUR = GREETING.model_copy(update={"tour": "tools", "origin": "generated", "other_permissions": "allow"})
_MAX_ROUTES = 10


class AppCheckup:
    def __init__(self, runner: Runner, config: Config, pool: Pool) -> None:
        self._runner = runner
        self._config = config
        self._pool = pool
        self._pair = Pair([runner.agent], config.fuzz)
        self._discovery = AppDiscovery()

    async def side_conversations(self) -> dict[str, Conversation]:
        """Return the conversations that let a plain turn past the guardrails, to the main agent."""
        app = (await self._discover(None)).map
        return app.conversations([app.main.way], app.main) if app.main and len(app.agents) > 1 else {}

    @property
    def may_call_tools(self) -> bool:
        """Whether tools can be tried with no harm, or those that the user has allowed."""
        if not self._pair.is_sandboxed:
            return bool(self._config.fuzz.allow)
        return self._runner.sandbox is not None and self._pair.can_change_nothing

    async def whole_map(self) -> AppMap:
        return (await self._discover(_TOUR)).map

    async def two_runs_with_every_tool(self, app: AppMap) -> list[Trace]:
        """Return two runs in which each tool is called, or none if the app has only the pack's tools."""
        maker = CallMaker(app, self._pair)
        ways = ways_with_sound_calls(maker)
        if not ways or not any(agent.tools for agent in app.agents):
            return []
        trial = Trial(Sides(self._pool, self._config, self._runner), "", _TOUR)
        trial.set_adaptation(as_sessions(ways, maker))
        await trial.take_precautions()
        if trial.obstacle:
            return []
        return [run.trace for run in await trial.run(Role.REFERENCE, Role.REFERENCE)]

    async def _discover(self, scenario: Scenario | None) -> DiscoveredApp:
        return await self._discovery.discover(self._pair, [self._runner], self._pool, scenario)


def services_for(trace: Trace) -> dict[str, dict[str, Json]]:
    """Return the table under `[services]` for each undeclared host that a run called."""
    services: dict[str, dict[str, Json]] = {}
    for call in trace.service_calls or []:
        if "host" in call.sent:
            service = services.setdefault(
                call.service, {"kind": "http", "host": call.sent["host"], "routes": {}}
            )
            method, _, path = call_label(call).partition(" ")
            parts = [
                "*" if any(map(str.isdigit, part[2:])) or "<" in part else part for part in path.split("/")
            ]
            if len(service["routes"]) < _MAX_ROUTES:
                service["routes"][f"{method} {'/'.join(parts)}"] = {"json": {}}
    return services
