"""`Agent`."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from parity.api.arguments import Masks, ScenarioLike, make_rules, named_scenario
from parity.api.trace import BehaviorTrace, public
from parity.base.errors import ParityError
from parity.base.event_loops import Background
from parity.base.userfile import Strict, validate
from parity.config.agent import AgentConfig
from parity.config.services import ServiceConfig, ServiceName
from parity.run.drivers.function import AgentFunction, FunctionAgent
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.suite.safety_checks import WorkspaceCheck, why_not_allowed
from parity.trace.masking import Mask
from parity.versions.release import release_of


class _Declared(Strict):
    services: dict[ServiceName, ServiceConfig]


class Agent:
    """A command, or a function of `(prompt, base_url, workspace)` that returns its final text.

    `settings` are the keys of an agent in `parity.toml`. `root` is what `{root}` stands for.
    `services` is the config's table of that name. A function gets their addresses in the keyword `services`.
    """

    def __init__(
        self,
        start: Sequence[str | os.PathLike[str]] | AgentFunction,
        /,
        *,
        name: str | None = None,
        root: str | os.PathLike[str] = ".",
        services: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        agent: AgentConfig | FunctionAgent
        if callable(start):
            name = name or getattr(start, "__name__", type(start).__name__)
            if keys := settings.keys() & AgentConfig.model_fields - FunctionAgent.model_fields.keys():
                raise ParityError(
                    f'{name}: "{min(keys)}" is for programs. A function runs in this process.'
                    " Leave that key out."
                )
            agent = validate(FunctionAgent, settings | {"function": start, "loop": None}, name or "agent")
        else:
            words = [*map(os.fspath, start)] if isinstance(start, list | tuple) else start
            agent = validate(AgentConfig, settings | {"command": words}, name or "agent")
        declared = validate(_Declared, {"services": services or {}}, name or "agent").services
        name, root = name or "agent", Path(root).resolve()
        release = release_of(name, agent, root) if isinstance(agent, AgentConfig) else None
        self._runner = Runner(name, agent, root, services=declared, release=release)

    @property
    def name(self) -> str:
        return self._runner.name

    def run(self, scenario: ScenarioLike, *, masks: Masks = ()) -> BehaviorTrace:
        """The normalized trace of one run. It blocks, and may be called in an event loop."""
        return public(self._start(scenario, masks, None).result().trace)

    async def run_async(self, scenario: ScenarioLike, *, masks: Masks = ()) -> BehaviorTrace:
        """Like `run`. An async function runs on the caller's loop."""
        return public((await self._start(scenario, masks, asyncio.get_running_loop()).result_async()).trace)

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"

    @classmethod
    def _of(cls, runner: Runner) -> Self:
        agent = cls.__new__(cls)
        agent._runner = runner
        return agent

    def _ready(self, masks: Sequence[Mask], loop: asyncio.AbstractEventLoop | None) -> Runner:
        runner = replace(self._runner, masks=masks)
        if isinstance(runner.agent, FunctionAgent):
            runner = replace(runner, agent=runner.agent.model_copy(update={"loop": loop}))
        runner.check()
        return runner

    def _start(
        self, scenario: ScenarioLike, masks: Masks, loop: asyncio.AbstractEventLoop | None
    ) -> Background[Recording]:
        runner = self._ready([*self._runner.masks, *make_rules(masks=masks).masks], loop)
        _, script = named_scenario(scenario)
        if reason := runner.why_not(script):
            raise ParityError(
                f"The scenario cannot be played: {reason}. Use another scenario, or change the agent."
            )
        return Background(_run(runner, script))


async def _run(runner: Runner, scenario: Scenario) -> Recording:
    runner.check_origin(scenario)
    reason = why_not_allowed(scenario, [runner.agent], [])
    reason = reason or await WorkspaceCheck().why_not(scenario, runner, Runner.run, is_reference=False)
    if reason:
        raise ParityError(f"The scenario is not played: {reason.text}.")
    return await runner.run(scenario)
