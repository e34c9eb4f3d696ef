"""What each agent's first request offers, learned once for a whole suite."""

import asyncio
from collections.abc import Sequence

from parity.base.event_loops import together
from parity.config.policy import Fuzz
from parity.config.project import Config, Rules
from parity.generate.adaptation import Pair, adaptation
from parity.run.runner import Runner
from parity.scenario.adapting import Adaptation
from parity.scenario.model import Scenario
from parity.scenario.step import Step
from parity.suite.pool import Pool
from parity.trace.model import Trace

GREETING = Scenario(prompt="Say hello.", model=[Step(text="Hello.")], may_fail=True)


class Greetings:
    """Always from the same prompt, so that no scenario is adapted by whichever run ended first."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._traces: list[Trace] = []

    @property
    def are_known(self) -> bool:
        return bool(self._traces)

    async def adapt(
        self, scenario: Scenario, runners: Sequence[Runner], pool: Pool, rules: Rules
    ) -> Adaptation | None:
        async with self._lock:
            if not self._traces:
                runs = await together(*(pool.run(runner, GREETING) for runner in runners))
                self._traces = [run.trace for run in runs]
        if isinstance(rules, Config):
            return adaptation(scenario, self._traces, Pair(rules.pair, rules.fuzz))
        return adaptation(scenario, self._traces, Pair([runner.agent for runner in runners], Fuzz()))
