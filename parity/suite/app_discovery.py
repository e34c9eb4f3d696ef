"""Making the map of the reference, once for a whole suite or campaign, and only as far as it is needed."""

import asyncio
from collections.abc import Sequence

from parity.base import Json
from parity.base.event_loops import gather_or_cancel
from parity.generate.adaptation import DiscoveredApp
from parity.generate.app_map import AppMap, Way
from parity.generate.explorer import Explorer
from parity.generate.pair import Pair
from parity.generate.seen_requests import seen_turns
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.suite.pool import Pool
from parity.trace.model import Trace


class AppDiscovery:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._explorer: Explorer | None = None
        self._candidate_tools: dict[str, Json] = {}
        # The map, once every tool has been tried.
        self.whole_map: AppMap | None = None

    @property
    def has_begun(self) -> bool:
        return self._explorer is not None or self._lock.locked()

    async def discover(
        self, pair: Pair, runners: Sequence[Runner], pool: Pool, scenario: Scenario | None = None
    ) -> DiscoveredApp:
        """Return as much of the app as adapting `scenario` takes. With none, no tool is called."""
        async with self._lock:
            if self._explorer is None:
                self._explorer = await self._greet(pair, runners, pool)
            discovered = DiscoveredApp(pair, self._explorer.app, self._candidate_tools)
            if scenario and self.whole_map is None and discovered.needs_whole_map_for(scenario):
                await self._explorer.crawl()
                self.whole_map = self._explorer.app
            return discovered

    async def _greet(self, pair: Pair, runners: Sequence[Runner], pool: Pool) -> Explorer:
        """Find the main agent of each side. `runners` has the reference first."""

        async def play(scenarios: Sequence[Scenario]) -> list[Trace]:
            runs = await gather_or_cancel(*(pool.run(runners[0], scenario) for scenario in scenarios))
            return [run.trace for run in runs]

        explorer = Explorer(pair, play)
        greeting = explorer.scenario_along(Way())
        runs = await gather_or_cancel(*(pool.run(runner, greeting) for runner in runners))
        await explorer.find_entrance(runs[0].trace)
        main = explorer.app.main
        for runner, run in zip(runners[1:], runs[1:], strict=True):
            requests = seen_turns(run.trace)[0].main
            if not requests and main and not main.is_aside and len(explorer.app.agents) > 1:
                run = await pool.run(runner, explorer.scenario_along(main.way))
                requests = seen_turns(run.trace)[0].main
            self._candidate_tools = requests[0].tools if requests else {}
        return explorer
