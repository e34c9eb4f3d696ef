"""A project's `cassettes/` folder, which holds what a real model said to the reference in each scenario."""

from dataclasses import dataclass
from pathlib import Path

from parity.compare.cassette_miss import record_command
from parity.compare.judgement import Reason, ReasonCode
from parity.config.project import ProjectFolder
from parity.scenario.model import Scenario
from parity.store.cassettes.format import Cassette, load_cassette
from parity.store.cassettes.replay import CassetteReplay
from parity.store.cassettes.request_matching import RequestMatcher


@dataclass(frozen=True)
class CassetteFolder:
    project: ProjectFolder

    def path(self, name: str) -> Path:
        return self.project.root / "cassettes" / f"{name}.json"

    def load(self, name: str) -> Cassette | Reason:
        """Return the cassette of that scenario, or the reason for the verdict if there is none."""
        path = self.path(name)
        if path.exists():
            return load_cassette(path)
        message = f"there is no cassette cassettes/{name}.json. Make it with: {record_command(name)}"
        return Reason(ReasonCode.NO_CASSETTE, message)

    def replaying(self, cassette: Cassette, scenario: Scenario) -> CassetteReplay:
        """Return a replay of the cassette that matches requests by the project's masks and `ignore`."""
        config = self.project.config
        matcher = RequestMatcher(config.masks, config.cassettes.ignore, scenario)
        return CassetteReplay(cassette, scenario, matcher)
