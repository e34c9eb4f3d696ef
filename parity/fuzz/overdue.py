"""Examples that have not ended when the search does. One agent may hang where the other does not."""

import asyncio
import time

from parity.base.event_loops import gather_or_cancel
from parity.compare.facets.shared import Role
from parity.fuzz.attempts import Attempt, Attempts
from parity.fuzz.causes import Causes
from parity.scenario.model import Scenario

# An agent hangs if it has had this much more than twice the time that the other took.
_MARGIN_SECONDS = 1


async def play_overdue(scenario: Scenario, attempts: Attempts, causes: Causes) -> Attempt:
    """Play the scenario cold. If that is cancelled when only one agent has ended, report the other."""
    trial = attempts.trial_of(scenario)
    await trial.prepare()
    began = time.monotonic()
    seconds: dict[Role, float] = {}

    async def run(role: Role) -> None:
        await trial.run(role)
        seconds[role] = time.monotonic() - began

    attempts.runs += len(Role)
    try:
        await gather_or_cancel(*map(run, Role))
    except asyncio.CancelledError:
        waited = time.monotonic() - began
        for role, took in seconds.items():
            if role.other not in seconds and waited > 2 * took + _MARGIN_SECONDS:
                why = f"the {role} ended in {took:.1f} s, and the {role.other} had not after {waited:.1f} s"
                causes.report_hang(trial, f"{why}, when the campaign's time ran out")
        raise
    return Attempt(trial, trial.judgement())
