"""The cover of a campaign: a few examples that run what all of them ran. They are played cold at its end."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from parity.base import jsontext
from parity.compare.judgement import PASSING
from parity.fuzz.attempts import Attempt, Attempts
from parity.fuzz.causes import Causes
from parity.fuzz.scenario_files import Saved, file_stem, save
from parity.scenario.model import Scenario
from parity.suite.throttle import usable_cores

_DESCRIPTION = "Made by parity fuzz, for the code and the tools that it reaches."
_NAMED_TOOLS = 3
_DIGEST_CHARACTERS = 8


class Cover:
    def __init__(
        self, attempts: Attempts, causes: Causes, suite_folder: Path | None, cache_folder: Path
    ) -> None:
        """Without a folder of the user's, the examples take the place of those in the cache's."""
        self.saved: list[Saved] = []
        self._attempts = attempts
        self._causes = causes
        self._folder = suite_folder or cache_folder
        self._cache_folder = cache_folder

    async def play(self, scenarios: Sequence[Scenario], on_attempt: Callable[[Attempt], object]) -> None:
        """Play the scenarios as `parity run` does, and save each that gets a verdict."""
        # The first matter most, and should end first if the time is short.
        room = asyncio.Semaphore(usable_cores() if self._attempts.pool.is_local else len(scenarios))

        async def play_one(scenario: Scenario) -> None:
            async with room:
                attempt = await self._attempts.play_cold(scenario)
            on_attempt(attempt)
            has_verdict = attempt.judgement.verdict in (*PASSING, "diverged")
            if has_verdict and not self._causes.reopens_a_waived_cause(attempt):
                path, written = save(attempt, _DESCRIPTION, self._folder, _stem_of(scenario))
                self.saved.append(Saved(path, written, attempt.judgement, attempt.trial))

        for path in self._cache_folder.glob("*.yaml"):
            path.unlink(missing_ok=True)
        await self._attempts.pool.map(play_one, scenarios)


def _stem_of(scenario: Scenario) -> str:
    tools = list(dict.fromkeys(call.tool for call in scenario.calls))[:_NAMED_TOOLS]
    digest = jsontext.digest(scenario.behaviour())[:_DIGEST_CHARACTERS]
    return f"{file_stem(tools) or 'answer'}-{digest}"
