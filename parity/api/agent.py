"""`Agent`: a program or a Python function that can be run through a scenario."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from parity.api.arguments import Masks, ScenarioLike, make_rules, resolve_scenario
from parity.api.trace import BehaviorTrace, as_behavior_trace
from parity.base.errors import ParityError
from parity.base.event_loops import BackgroundTask
from parity.base.validation import StrictModel, validate
from parity.compare.facets.shared import Role
from parity.config.agent import AgentConfig
from parity.config.project import Rules
from parity.config.services import ServiceConfig, ServiceName
from parity.run.drivers.function import AgentFunction, FunctionAgent
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.suite.pool import Pool
from parity.suite.sides import Sides
from parity.suite.trial import Trial
from parity.trace.masking import Mask
from parity.versions.release import release_of

DEFAULT_AGENT_NAME = "agent"


class _ServicesTable(StrictModel):
    services: dict[ServiceName, ServiceConfig]


class Agent:
    """An agent to run against a scripted model: a program, or a Python function.

    A function, sync or async, is called once a turn with `(prompt, base_url, workspace)`, and returns its
    final text. It runs in this process, with no sandbox and with your real keys, so its client must be given
    `base_url`.

    Args:
        start: The program's command as a list of words, or the function.
        name: The agent's name in messages. A function's own name is the default.
        root: The folder that `{root}` stands for in the command and the settings.
        services: Mock services, as in the `[services]` table of `parity.toml`. A function is given their
            addresses in the keyword argument `services`.
        **settings: Any other keys of an agent in `parity.toml`, such as `env` or `tools`.

    Raises:
        ParityError: A setting is unknown or invalid.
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
        if not name and callable(start):
            name = getattr(start, "__name__", type(start).__name__)
        name = name or DEFAULT_AGENT_NAME
        config: AgentConfig | FunctionAgent
        if callable(start):
            config = _function_config(start, name, settings)
        else:
            config = _program_config(start, name, settings)
        service_configs = validate(_ServicesTable, {"services": services or {}}, name).services
        root = Path(root).resolve()
        release = release_of(name, config, root) if isinstance(config, AgentConfig) else None
        self._runner = Runner(name, config, root, services=service_configs, release=release)
        self._rules = Rules()

    @property
    def name(self) -> str:
        return self._runner.name

    def run(self, scenario: ScenarioLike, *, masks: Masks = ()) -> BehaviorTrace:
        """Run the agent through a scenario once, and return the normalized trace.

        A scenario of the pack is adapted to the agent's own tools, as by `parity run`, which may take a few
        more runs. The call blocks, and also works inside a running event loop.

        Args:
            scenario: A `Scenario`, a dict of its keys, or the path of a scenario file.
            masks: Regexes or `Mask`s for text to replace with a placeholder.

        Raises:
            ParityError: The scenario is invalid, or this agent cannot or may not play it.
        """
        recording = self._start_run(scenario, masks, loop=None).result()
        return as_behavior_trace(recording.trace)

    async def run_async(self, scenario: ScenarioLike, *, masks: Masks = ()) -> BehaviorTrace:
        """Do the same as `run` without blocking. An async function runs on the caller's event loop."""
        recording = await self._start_run(scenario, masks, asyncio.get_running_loop()).result_async()
        return as_behavior_trace(recording.trace)

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"

    @classmethod
    def _from_runner(cls, runner: Runner, rules: Rules) -> Self:
        agent = cls.__new__(cls)
        agent._runner = runner
        agent._rules = rules
        return agent

    def _prepare_runner(self, masks: Sequence[Mask], loop: asyncio.AbstractEventLoop | None) -> Runner:
        """Return a checked runner with exactly these masks. An async function will run on `loop`."""
        runner = replace(self._runner, masks=masks)
        if isinstance(runner.agent, FunctionAgent):
            runner = replace(runner, agent=runner.agent.model_copy(update={"loop": loop}))
        runner.check()
        return runner

    def _start_run(
        self, scenario: ScenarioLike, masks: Masks, loop: asyncio.AbstractEventLoop | None
    ) -> BackgroundTask[Recording]:
        all_masks = [*self._runner.masks, *make_rules(masks=masks).masks]
        runner = self._prepare_runner(all_masks, loop)
        name, scenario = resolve_scenario(scenario)
        reason = runner.why_not(scenario)
        if reason:
            raise ParityError(
                f"The scenario cannot be played: {reason}. Use another scenario, or change the agent."
            )
        sides = Sides(Pool(1, is_suite=False), self._rules, runner)
        return BackgroundTask(_run_once(Trial(sides, name, scenario)))


def _function_config(function: AgentFunction, name: str, settings: dict[str, Any]) -> FunctionAgent:
    program_only_keys = AgentConfig.model_fields.keys() - FunctionAgent.model_fields.keys()
    misplaced_keys = settings.keys() & program_only_keys
    if misplaced_keys:
        raise ParityError(
            f'{name}: "{min(misplaced_keys)}" is for programs. A function runs in this process.'
            " Leave that key out."
        )
    return validate(FunctionAgent, settings | {"function": function, "loop": None}, name)


def _program_config(
    command: Sequence[str | os.PathLike[str]], name: str, settings: dict[str, Any]
) -> AgentConfig:
    # Anything else, such as one string, is left for the validation to explain.
    if isinstance(command, list | tuple):
        command = [os.fspath(word) for word in command]
    return validate(AgentConfig, settings | {"command": command}, name)


async def _run_once(trial: Trial) -> Recording:
    await trial.take_precautions()
    if not trial.obstacle:
        await trial.begin(Role.REFERENCE)
    if trial.obstacle:
        raise ParityError(f"The scenario is not played: {trial.obstacle.text}.")
    return trial.runs[Role.REFERENCE][0]
