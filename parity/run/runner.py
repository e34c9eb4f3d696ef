"""One agent on one scenario, from empty folders to a recording."""

import socket
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from parity.base.errors import ParityError
from parity.base.event_loops import in_thread
from parity.base.secrets import Secrets
from parity.config.agent import AgentConfig
from parity.config.project import ProjectFolder
from parity.config.services import Services, why_unmatched
from parity.model.server import listen
from parity.run.drivers import DRIVERS
from parity.run.drivers.base import Driver
from parity.run.drivers.function import Function, FunctionAgent
from parity.run.drivers.program import Program
from parity.run.folders import Folders, throwaway_folders
from parity.run.process.environment import allow_absent, given_secrets, machine_folders
from parity.run.process.launch import NO_LIMIT, Slot
from parity.run.process.sandbox.choice import no_sandbox_error, working_sandbox
from parity.run.process.sandbox.code_copy import link_surroundings, make_copy, make_private_tmp
from parity.run.process.sandbox.confinement import DEFAULT_PORT, Confinement, Sandbox
from parity.run.process.sandbox.needs import Needs, every_copy, known_needs, needs_shown, reserved
from parity.run.process.warm.fork_server import ForkServer, NotWarm
from parity.run.recording import Recording
from parity.run.scenario_commands import ScenarioCommands
from parity.run.services.backends import Backends
from parity.run.services.base import Service
from parity.run.services.calls import ReplySource
from parity.run.services.proxy import authority
from parity.run.services.table import KINDS
from parity.run.stage import Model, Stage, scripted
from parity.scenario.model import Scenario
from parity.trace.masking import Mask
from parity.versions.release import Release, release_in

NO_VERSION = "unknown: the version command failed"
# A run that shows one need of the sandbox may have ended before it showed the next.
_MOST_ATTEMPTS = 4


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
    # False where a run asks a real model or service, or learns from its calls.
    is_repeatable: bool = True

    @classmethod
    def of(cls, project: ProjectFolder, name: str) -> Self:
        config, release = project.config, release_in(project, name)
        agent = config.agents[name]
        return cls(name, agent, project.root, config.masks, services=config.services, release=release)

    @property
    def driver(self) -> Driver:
        return self._driver(self._program)

    @property
    def sandbox(self) -> Sandbox | None:
        """The one that it runs in on this machine."""
        return working_sandbox() if self.agent.wants_sandbox else None

    @property
    def shared_port(self) -> int | None:
        """In the machine's own network a fixed port serves one run at a time."""
        return self.agent.port if self.agent.port and not self._has_private_network else None

    @property
    def identity(self) -> tuple[object, ...]:
        """A key for what this process has learned of the agent."""
        agent = self.agent
        if isinstance(agent, FunctionAgent):
            return self.name, id(agent.function), repr(agent.tools)
        return self.name, self.root, agent.model_dump_json()

    def check(self) -> None:
        """Raise now for a set-up in which no run could start."""
        if self.release:
            self.release.prepare()
        self.driver.check()
        self._check_sandbox()
        for service in self._services:
            service.check()
            allow_absent(f"services.{service.name}:", service.why_absent())
        hosts = [each.host for each in self.services.values() if each.host]
        if hosts := hosts + (self.agent.model_hosts if isinstance(self.agent, AgentConfig) else []):
            if not self.sandbox:
                raise ParityError(
                    f"agents.{self.name}: serving {hosts[0]} needs the sandbox. Without it, an agent "
                    "that ignores the proxy would reach the real host. Run it in one."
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

    async def run(
        self, scenario: Scenario, slot: Slot = NO_LIMIT, lane: ForkServer | None = None
    ) -> Recording:
        if (mode := self.in_mode_for(scenario)) is not self:
            return await mode.run(scenario, slot)
        if scenario.tier in ("cassette", "live") and self.model is scripted:
            raise ParityError(
                f"A {scenario.tier} scenario has no script. Use parity run, or Project.compare with its name."
            )
        if problem := why_unmatched(scenario, self.services) or self._why_unsafe(scenario):
            raise ParityError(problem)
        self._check_sandbox()
        self.check_origin(scenario)
        if not self.is_repeatable:
            return (await self._attempt(scenario, slot, lane, known_needs[self.identity]))[0]
        for _ in range(_MOST_ATTEMPTS):
            needs = known_needs[self.identity]
            recording, shown = await self._attempt(scenario, slot, lane, needs)
            known_needs[self.identity] |= shown
            if needs | shown == needs:
                break
        return recording

    def check_origin(self, scenario: Scenario) -> None:
        """Raise where the user neither wrote the calls, nor chose to do without a sandbox."""
        if scenario.origin != "user" and self.agent.wants_sandbox and not self.sandbox:
            raise no_sandbox_error(
                f"{scenario.origin.capitalize()} scenarios need a sandbox, since agents run their calls",
                "Or run only the scenarios that you wrote. Or set sandbox = false for both agents: such calls"
                " then go only to read, write, edit and bash, and to the tools under [fuzz] allow.",
            )

    async def open(self, lane: ForkServer, slot: Slot) -> None:
        """Start its forker, in the surroundings of a run that has no files."""
        async with (
            self._staged(Scenario(prompt="", model=[]), slot, lane, Needs()) as (program, stage, _),
            slot,
        ):
            command = program.command(stage, program.agent.command, "", has_stdin=False)
            lane.port = stage.port
            await lane.open(replace(command, sandbox=stage.sandbox_words(command.cache)), self.agent.timeout)
            self._check_warm(self._needs_shown(stage), stage)

    async def _attempt(
        self, scenario: Scenario, slot: Slot, lane: ForkServer | None, needs: Needs
    ) -> tuple[Recording, Needs]:
        """One run, and what it showed that the agent needs."""
        async with (
            reserved(needs.ports),
            self._staged(scenario, slot, lane, Needs() if lane else needs) as (program, stage, listener),
        ):
            commands = ScenarioCommands(program, stage, listener)
            await commands.set_up()
            await stage.backends.look()
            await self._driver(program).play(stage, listener)
            await stage.backends.look()
            await commands.probe()
            shown = self._needs_shown(stage)
            if lane:
                self._check_warm(shown, stage)
            return replace(stage.recording(), is_warm=lane is not None), shown

    def _needs_shown(self, stage: Stage) -> Needs:
        has_asked = bool(stage.player.exchanges) or not stage.scenario.steps
        return needs_shown(stage.sandbox_notes, self._code_folders, stage.folders, has_asked=has_asked)

    def _check_warm(self, needs: Needs, stage: Stage) -> None:
        """A forker's sandbox lasts for many runs, so it can have nothing that is for one."""
        if needs.copies or needs.uses_tmp:
            raise NotWarm("it writes beside its code or in /tmp, of which each run needs a copy")
        if stage.sandbox_notes.ports:
            raise NotWarm("it listens on a port of its choice, at which runs take turns under Landlock")

    def _check_sandbox(self) -> None:
        if isinstance(self.agent, AgentConfig) and self.agent.sandbox and not self.sandbox:
            raise no_sandbox_error(
                f"agents.{self.name}: sandbox = true demands a sandbox", "Or set sandbox = false."
            )

    async def _confinement(self, folders: Folders, needs: Needs) -> Confinement | None:
        if not (sandbox := self.sandbox):
            return None
        writable, with_links = self._program.writable(), not sandbox.has_namespaces
        if not self.is_repeatable:
            needs |= every_copy(self._code_folders, folders)
        copies = []
        for folder in sorted(needs.copies):
            copies.append(await in_thread(make_copy, folder, folders.code, writable, with_links))
        if with_links:
            link_surroundings(copies, folders.code)
        elif needs.uses_tmp:
            needed = [*self._code_folders, Path(sys.prefix), Path(__file__)]
            copies.insert(0, make_private_tmp(folders.code, needed, [folders.run, *writable, *needs.copies]))
        return Confinement(sandbox, folders, writable, copies, sorted(needs.ports))

    @asynccontextmanager
    async def _staged(
        self, scenario: Scenario, slot: Slot, lane: ForkServer | None, needs: Needs
    ) -> AsyncIterator[tuple[Program, Stage, socket.socket | None]]:
        agent, is_private = self.agent, self._has_private_network
        async with AsyncExitStack() as stack:
            folders = lane.folders if lane else stack.enter_context(throwaway_folders())
            listener = None if is_private else stack.enter_context(self._listen(lane))
            backends = Backends(agent, folders, stack, is_private=is_private)
            backends.log.sources = self.sources
            await backends.open(self._services, scenario)
            given = Secrets([*given_secrets(agent, self.root), *backends.passwords])
            backends.log.secrets.update(given)
            stage = Stage(
                agent,
                scenario,
                folders,
                listener.getsockname()[1] if listener else agent.port or DEFAULT_PORT,
                masks=self.masks,
                machine=self._machine_folders,
                redact=lambda text: self.hide(given.hide_known(text)),
                model=self.model,
                slot=slot,
                uses_folders=True,
                runs_commands=True,
                backends=backends,
                confinement=await self._confinement(folders, needs),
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
            agent = AgentConfig(command=[self.name], timeout=agent.timeout, sandbox=False)
        elif self.release:
            agent = agent.installed_at(self.release.folder)
        return Program(self.name, agent, self.root, self.interactive)

    @property
    def _machine_folders(self) -> list[tuple[str, Path]]:
        command = self.agent.command if isinstance(self.agent, AgentConfig) else []
        return [*(self.release.places if self.release else []), *machine_folders(command, self.root)]

    @property
    def _code_folders(self) -> set[Path]:
        return {
            folder.resolve() for name, folder in self._machine_folders if name not in ("USER_HOME", "VENV")
        }

    @property
    def _services(self) -> list[Service]:
        return [KINDS[each.kind](name, each, self.root) for name, each in self.services.items()]

    @property
    def _has_private_network(self) -> bool:
        return self.sandbox is not None and self.sandbox.has_namespaces

    def _why_unsafe(self, scenario: Scenario) -> str | None:
        # For a scenario that is not the user's, the lack of any sandbox is an error, which comes later.
        is_left_to_origin = scenario.origin != "user" and self.agent.wants_sandbox
        if not scenario.needs_sandbox or is_left_to_origin or self.sandbox:
            return None
        return f'its commands would really run. Run {self.name} in the sandbox, or remove "needs_sandbox"'

    def _driver(self, program: Program) -> Driver:
        if isinstance(self.agent, FunctionAgent):
            return Function(self.name, self.agent)
        return DRIVERS[self.agent.driver](program)

    def _listen(self, lane: ForkServer | None = None) -> socket.socket:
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
                "Stop what is using it, or run the agent under bubblewrap, where it has a port of its own."
            ) from None


# Carries out one run, here or elsewhere.
Run = Callable[[Runner, Scenario], Coroutine[None, None, Recording]]
