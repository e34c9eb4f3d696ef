"""One agent on one scenario, from empty folders to a recording."""

import socket
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from parity.base.errors import ParityError
from parity.base.secrets import redactor
from parity.config.agent import AgentConfig
from parity.config.project import ProjectFolder
from parity.config.services import Services, why_unmatched
from parity.model.server import listen
from parity.run import sandbox
from parity.run.commands import ScenarioCommands
from parity.run.drivers import DRIVERS
from parity.run.drivers.base import Driver
from parity.run.drivers.function import Function, FunctionAgent
from parity.run.environment import allow_absent, machine_folders
from parity.run.folders import throwaway_folders
from parity.run.process import NO_LIMIT, Slot
from parity.run.program import Program
from parity.run.recording import Recording
from parity.run.services.backends import Backends
from parity.run.services.base import Service
from parity.run.services.calls import ReplySource
from parity.run.services.proxy import authority
from parity.run.services.table import KINDS
from parity.run.stage import Model, Stage, scripted
from parity.run.warm.lane import Lane
from parity.scenario.model import Scenario
from parity.trace.masking import Mask
from parity.versions.release import Release, release_in

NO_VERSION = "unknown: the version command failed"


@dataclass(frozen=True)
class Runner:
    name: str
    agent: AgentConfig | FunctionAgent
    root: Path
    masks: Sequence[Mask] = ()
    # A person watches the terminal, and may type into it.
    interactive: bool = False
    model: Model = scripted
    # Takes a key that only `parity` holds out of all that is stored.
    hide: Callable[[str], str] = str
    services: Services = field(default_factory=dict)
    release: Release | None = None
    # Whoever sets this confirms cold what warm runs show.
    may_be_warm: bool = False
    # By service: what answers a call that no route does.
    sources: Mapping[str, ReplySource] = field(default_factory=dict)

    @classmethod
    def of(cls, project: ProjectFolder, name: str) -> Self:
        config, release = project.config, release_in(project, name)
        agent = config.agents[name]
        return cls(name, agent, project.root, config.masks, services=config.services, release=release)

    @property
    def driver(self) -> Driver:
        return self._driver(self._program)

    @property
    def shared_port(self) -> int | None:
        """Outside a sandbox a fixed port serves one run at a time."""
        return None if self._is_sandboxed else self.agent.port

    def check(self) -> None:
        """Raise now for a set-up in which no run could start."""
        if self.release:
            self.release.prepare()
        self.driver.check()
        for service in self._services:
            service.check()
            allow_absent(f"services.{service.name}:", service.why_absent())
        hosts = [each.host for each in self.services.values() if each.host]
        if hosts := hosts + (self.agent.model_hosts if isinstance(self.agent, AgentConfig) else []):
            if not self._is_sandboxed:
                raise ParityError(
                    f"agents.{self.name}: serving {hosts[0]} needs the sandbox. Without it, an agent "
                    "that ignores the proxy would reach the real host. Set sandbox = true."
                )
            authority()
        if self.shared_port:
            self._listen().close()

    def in_mode_for(self, scenario: Scenario) -> Self:
        if scenario.terminal and isinstance(self.agent, AgentConfig) and self.agent.terminal:
            return replace(self, agent=self.agent.in_terminal, may_be_warm=False)
        return self

    def why_not(self, scenario: Scenario) -> str | None:
        if (mode := self.in_mode_for(scenario)) is not self:
            return mode.why_not(scenario)
        driver = self.agent.driver if isinstance(self.agent, AgentConfig) else None
        if scenario.terminal and driver != "terminal":
            return f'{self.name} does not have driver = "terminal", or a "terminal" command'
        if scenario.browser and driver != "browser":
            return f'{self.name} does not have driver = "browser"'
        if any(turn.permissions for turn in scenario.all_turns) and driver != "acp":
            return f'{self.name} does not have driver = "acp", so it cannot be given "permissions"'
        if driver != "http" and scenario.needs_a_server:
            return (
                f'{self.name} does not have driver = "http", so it has no "session", "restart" or "overlap"'
            )
        if unsafe := self._why_unsafe(scenario):
            return unsafe
        if absent := next(filter(None, (service.why_absent() for service in self._services)), None):
            return absent
        reason = self.driver.why_not(scenario)
        return reason and f"{self.name} {reason}"

    async def run(self, scenario: Scenario, slot: Slot = NO_LIMIT, lane: Lane | None = None) -> Recording:
        if (mode := self.in_mode_for(scenario)) is not self:
            return await mode.run(scenario, slot)
        if scenario.tier in ("cassette", "live") and self.model is scripted:
            raise ParityError(
                f"A {scenario.tier} scenario has no script. Use parity run, or Project.compare with its name."
            )
        if problem := why_unmatched(scenario, self.services) or self._why_unsafe(scenario):
            raise ParityError(problem)
        async with self._staged(scenario, slot, lane) as (program, stage, listener):
            commands = ScenarioCommands(program, stage, listener)
            await commands.set_up()
            await stage.backends.look()
            await self._driver(program).play(stage, listener)
            await stage.backends.look()
            await commands.probe()
            return replace(stage.recording(), is_warm=lane is not None)

    async def open(self, lane: Lane, slot: Slot) -> None:
        """Start its forker, in the surroundings of a run that has no files."""
        async with self._staged(Scenario(prompt="", model=[]), slot, lane) as (program, stage, _), slot:
            command = program.command(stage, program.agent.command, "", has_stdin=False)
            lane.port = stage.port
            await lane.open(command, self.agent.timeout, is_sandboxed=self._is_sandboxed)

    @asynccontextmanager
    async def _staged(
        self, scenario: Scenario, slot: Slot, lane: Lane | None
    ) -> AsyncIterator[tuple[Program, Stage, socket.socket | None]]:
        agent = self.agent
        async with AsyncExitStack() as stack:
            folders = lane.folders if lane else stack.enter_context(throwaway_folders())
            listener = None if self._is_sandboxed else stack.enter_context(self._listen(lane))
            backends = Backends(agent, folders, stack)
            backends.log.sources = self.sources
            await backends.open(self._services, scenario)
            redact = redactor(agent.pass_env if isinstance(agent, AgentConfig) else [], backends.passwords)
            stage = Stage(
                agent,
                scenario,
                folders,
                listener.getsockname()[1] if listener else agent.port or sandbox.DEFAULT_PORT,
                masks=self.masks,
                machine=self._machine_folders,
                redact=lambda text: self.hide(redact(text)),
                model=self.model,
                slot=slot,
                uses_folders=True,
                runs_commands=True,
                backends=backends,
            )
            program = replace(self._program, forker=lane.door if lane else None)
            program.furnish_home(stage)
            yield program, stage, listener

    async def version(self, run: "Run | None" = None) -> str | None:
        """The first line that the `version` command prints, under the same limits as a run."""
        if self.release and self.release.version:
            return self.release.version
        if not isinstance(self.agent, AgentConfig) or self.agent.version is None:
            return None
        unused = dict.fromkeys(["final_text", "stdin", "request", "attach"])
        agent = self.agent.model_copy(update={"driver": "headless", "command": self.agent.version} | unused)
        recording = await (run or Runner.run)(
            replace(self, agent=agent, masks=(), services={}, may_be_warm=False),
            Scenario(prompt="", model=[]),
        )
        launch = recording.launches[0]
        lines = (launch.stdout.strip() or launch.stderr.strip()).splitlines()
        return lines[0][:100] if lines and launch.exit_code == 0 else NO_VERSION

    @property
    def _program(self) -> Program:
        """Beside a function, commands run as they would beside a program with no settings of its own."""
        agent = self.agent
        if isinstance(agent, FunctionAgent):
            agent = AgentConfig(command=[self.name], timeout=agent.timeout)
        elif self.release:
            agent = agent.installed_at(self.release.folder)
        return Program(self.name, agent, self.root, self.interactive)

    @property
    def _machine_folders(self) -> list[tuple[str, Path]]:
        command = self.agent.command if isinstance(self.agent, AgentConfig) else []
        return [*(self.release.places if self.release else []), *machine_folders(command, self.root)]

    @property
    def _services(self) -> list[Service]:
        return [KINDS[each.kind](name, each, self.root) for name, each in self.services.items()]

    @property
    def _is_sandboxed(self) -> bool:
        return isinstance(self.agent, AgentConfig) and self.agent.sandbox

    def _why_unsafe(self, scenario: Scenario) -> str | None:
        if not scenario.needs_sandbox or self._is_sandboxed:
            return None
        return f'its commands would really run. Give {self.name} sandbox = true, or remove "needs_sandbox"'

    def _driver(self, program: Program) -> Driver:
        if isinstance(self.agent, FunctionAgent):
            return Function(self.name, self.agent)
        return DRIVERS[self.agent.driver](program)

    def _listen(self, lane: Lane | None = None) -> socket.socket:
        if lane and lane.port:
            # Something else may have taken it since the lane's last run.
            with suppress(OSError):
                return listen(lane.port)
        try:
            return listen(self.agent.port or 0)
        except OSError as error:
            raise ParityError(
                f"agents.{self.name}: cannot listen on port {self.agent.port or 0}: "
                f"{(error.strerror or '').partition(' (')[0]}. "
                "Stop what is using it, or set sandbox = true to give the agent a private one."
            ) from None


# Carries out one run, here or elsewhere.
Run = Callable[[Runner, Scenario], Coroutine[None, None, Recording]]
