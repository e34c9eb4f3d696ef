"""`cassettes/`: what a real model said to the reference."""

from dataclasses import dataclass
from pathlib import Path

from parity.compare.cassette_miss import record_command
from parity.compare.judgement import Reason, ReasonCode
from parity.config.project import ProjectFolder
from parity.scenario.model import Scenario
from parity.store.cassettes.format import Cassette, load_cassette
from parity.store.cassettes.replay import Replaying
from parity.store.cassettes.request_matching import Matcher


@dataclass(frozen=True)
class Cassettes:
    project: ProjectFolder

    def path(self, name: str) -> Path:
        return self.project.root / "cassettes" / f"{name}.json"

    def load(self, name: str) -> Cassette | Reason:
        if self.path(name).exists():
            return load_cassette(self.path(name))
        words = f"there is no cassette cassettes/{name}.json. Make it with: {record_command(name)}"
        return Reason(ReasonCode.NO_CASSETTE, words)

    def replaying(self, cassette: Cassette, scenario: Scenario) -> Replaying:
        config = self.project.config
        return Replaying(cassette, scenario, Matcher(config.masks, config.cassettes.ignore, scenario))
