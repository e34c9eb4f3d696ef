"""The two sides of a comparison, and what all trials on them share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from parity.compare.facets.shared import Role
from parity.config.policy import Fuzz
from parity.config.project import Config, Rules
from parity.generate.adaptation import DiscoveredApp
from parity.generate.pair import Pair
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.store.baselines import Baselines
from parity.store.cassettes.folder import CassetteFolder
from parity.suite.app_discovery import AppDiscovery
from parity.suite.live_model import LiveModel
from parity.suite.pool import Pool
from parity.suite.safety_checks import WorkspaceCheck


@dataclass(frozen=True)
class Sides:
    """Where the traces of all trials come from, and what the trials share.

    A baseline is recorded with no candidate.
    """

    pool: Pool
    rules: Rules
    reference: Runner | Baselines
    candidate: Runner | None = None
    cassettes: CassetteFolder | None = None
    live: LiveModel | None = None
    # How often each side plays a scenario that is not live.
    trials: int = 1
    discovery: AppDiscovery = field(default_factory=AppDiscovery)
    workspace_check: WorkspaceCheck = field(default_factory=WorkspaceCheck)
    # The causes that cold runs have shown.
    seen_cold: set[str] = field(default_factory=set)
    # The causes that a second run of both sides has shown again.
    confirmed: set[str] = field(default_factory=set)

    @property
    def runners(self) -> dict[Role, Runner]:
        """The sides that are run, and not read from a baseline."""
        sides = zip(Role, (self.reference, self.candidate), strict=True)
        return {role: side for role, side in sides if isinstance(side, Runner)}

    @property
    def cold(self) -> "Sides":
        """The same sides, with each agent started in the ordinary way."""
        runners = {role.value: replace(each, may_be_warm=False) for role, each in self.runners.items()}
        return replace(self, **runners)  # type: ignore[arg-type]

    async def discover(
        self, scenario: Scenario | None = None, also_allow: Sequence[str] = ()
    ) -> DiscoveredApp:
        """Return what the agents offer, as far as `scenario` needs. `also_allow` allows more tools."""
        if isinstance(self.rules, Config):
            limits = self.rules.fuzz.model_copy(update={"allow": [*self.rules.fuzz.allow, *also_allow]})
            pair = Pair(self.rules.pair, limits)
        else:
            pair = Pair([runner.agent for runner in self.runners.values()], Fuzz(allow=list(also_allow)))
        return await self.discovery.discover(pair, list(self.runners.values()), self.pool, scenario)
