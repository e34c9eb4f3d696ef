"""Learning what each agent offers its model, with one greeting for a whole suite or campaign."""

import asyncio
from collections.abc import Sequence

from parity.base.event_loops import gather_or_cancel
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.scenario.step import Step
from parity.suite.pool import Pool

# Tools are always learned from this prompt, so that no scenario is adapted by whichever run ended first.
GREETING = Scenario(prompt="Say hello.", model=[Step(text="Hello.")], may_fail=True)


class Greetings:
    """Each agent's run of `GREETING`, which is made when it is first needed."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._runs: list[Recording] = []

    @property
    def are_known(self) -> bool:
        return bool(self._runs)

    async def runs(self, runners: Sequence[Runner], pool: Pool) -> list[Recording]:
        async with self._lock:
            if not self._runs:
                self._runs = await gather_or_cancel(*(pool.run(runner, GREETING) for runner in runners))
        return self._runs
