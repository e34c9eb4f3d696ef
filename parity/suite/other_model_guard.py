"""Stopping a suite whose agent talks to some other model, which may cost money and can order anything."""

import asyncio
import re
from collections import defaultdict
from contextlib import AsyncExitStack
from dataclasses import replace

from parity.base.errors import ParityError
from parity.base.printable_text import visible
from parity.run.recording import Recording
from parity.run.runner import Run, Runner
from parity.run.stage import scripted_model
from parity.scenario.model import Scenario
from parity.scenario.step import Step
from parity.trace.known_hosts import is_provider

_GREETING = Scenario(prompt="Say hello.", model=[Step(text="Hello.")])
_REFUSED_KEY = re.compile(
    r"(?i)\b401\b|(incorrect|invalid)[ _](x-)?api[ _-]key|API key not valid|authentication_error"
)


class OtherModelError(ParityError):
    pass


class OtherModelGuard:
    """Watches each agent until it has once asked parity's model."""

    def __init__(self) -> None:
        self._has_asked: set[str] = set()
        self._has_run: set[str] = set()
        # By agent, why it seems to talk to another model.
        self._evidence: dict[str, str] = {}
        self._first_run_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def run(self, runner: Runner, scenario: Scenario, run: Run) -> Recording:
        """Make the run, or raise if the agent seems to talk to another model."""
        name = runner.name
        if name in self._has_asked or not scenario.steps:
            return await run(runner, scenario)
        async with AsyncExitStack() as stack:
            if not runner.sandbox:
                # Without a sandbox nothing stops the agent's requests, so its first run goes alone.
                await stack.enter_async_context(self._first_run_locks[name])
                if name in self._has_run:
                    await stack.aclose()
            if name not in self._evidence:
                recording = await run(runner, scenario)
                await self._examine(runner, scenario, recording, run)
                self._has_run.add(name)
        if name in self._evidence:
            raise OtherModelError(
                f"{name} seems to talk to another model, so nothing more is run."
                f" It asked parity's model nothing, and {visible(self._evidence[name])}."
                " Point it at {base_url} with env or home_files, and check that with: parity doctor"
            )
        return recording

    async def _examine(self, runner: Runner, scenario: Scenario, recording: Recording, run: Run) -> None:
        evidence = None if runner.name in self._has_asked else _find_evidence(recording, scenario, runner)
        if evidence and not scenario.actions:
            # An agent may answer some prompts without a model, so try one that needs the model.
            plain_runner = replace(runner, model=scripted_model, sources={}, may_be_warm=False)
            recording = await run(plain_runner, _GREETING)
            evidence = _find_evidence(recording, _GREETING, runner)
        if evidence:
            self._evidence[runner.name] = evidence
        elif not recording.trace.never_asked:
            self._has_asked.add(runner.name)


def _find_evidence(recording: Recording, scenario: Scenario, runner: Runner) -> str | None:
    """Return what shows that the run talked to another model, if anything does."""
    trace = recording.trace
    if not trace.never_asked:
        return None
    hosts = [each.target for each in trace.aside.refusals if each.action == "connect"]
    hosts += trace.refused_hosts or []
    providers = [host for host in hosts if is_provider(host)]
    if providers:
        return f"tried to reach {providers[0]}"
    # A terminal or a page may only be stuck at a question, while it checks for updates.
    if hosts and not scenario.actions:
        return f"tried to reach {hosts[0]}"
    if runner.sandbox:
        return None
    if _REFUSED_KEY.search(f"{recording.stderr_tail}\n{trace.final_text or ''}"):
        return "something refused its key"
    if trace.settle_phase == "completed" and trace.final_text:
        return f'still answered "{trace.final_text[:80]}"'
    return None
