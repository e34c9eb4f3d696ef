"""Both agents against the real model, many times."""

from dataclasses import dataclass, replace

from parity.base.event_loops import together
from parity.run.recording import Recording
from parity.run.runner import Run, Runner
from parity.run.upstream.client import Client
from parity.scenario.model import Scenario
from parity.store.cassettes.record import Forwarding


@dataclass(frozen=True)
class LiveModel:
    client: Client
    trials: int

    async def rounds(self, runners: list[Runner], scenario: Scenario, run: Run) -> list[list[Recording]]:
        """In step, so that a model that changes, or a cap that is reached, meets both sides alike."""

        async def one(runner: Runner) -> Recording:
            forwarding = Forwarding(self.client, scenario)
            return replace(await run(*forwarding.of(runner)), void=forwarding.trouble)

        rounds: list[list[Recording]] = []
        while len(rounds) < self.trials and not self.client.why_spent and not _is_hopeless(rounds):
            rounds.append(await together(*map(one, runners)))
        return rounds


def _is_hopeless(rounds: list[list[Recording]]) -> bool:
    """A wrong key or address would otherwise be tried until the cap."""
    return len(rounds) >= 2 and all(run.void for runs in rounds[-2:] for run in runs)
