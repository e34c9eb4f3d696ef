"""Running both agents against the real model, many times."""

from dataclasses import dataclass, replace

from parity.base.event_loops import gather_or_cancel
from parity.run.recording import Recording
from parity.run.runner import Run, Runner
from parity.run.upstream.client import UpstreamClient
from parity.scenario.model import Scenario
from parity.store.cassettes.record import UpstreamRecorder


@dataclass(frozen=True)
class LiveModel:
    client: UpstreamClient
    trials: int

    async def rounds(self, runners: list[Runner], scenario: Scenario, run: Run) -> list[list[Recording]]:
        """Return the runs of each round, in which every agent runs once.

        The agents go in step, so that a model that changes, or a cap that is reached, meets both alike.
        """

        async def run_once(runner: Runner) -> Recording:
            forwarding = UpstreamRecorder(self.client, scenario)
            recording = await run(*forwarding.of(runner))
            return replace(recording, void=forwarding.trouble)

        rounds: list[list[Recording]] = []
        while len(rounds) < self.trials and not self.client.why_spent and not _is_hopeless(rounds):
            rounds.append(await gather_or_cancel(*map(run_once, runners)))
        return rounds


def _is_hopeless(rounds: list[list[Recording]]) -> bool:
    """Return whether the last two rounds were lost. A wrong key would otherwise be tried until the cap."""
    if len(rounds) < 2:
        return False
    return all(run.void for run in [*rounds[-2], *rounds[-1]])
