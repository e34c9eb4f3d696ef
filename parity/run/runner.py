"""Running one agent on one scenario, from empty folders to a recording."""

import socket
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from parity.base.errors import ParityError
from parity.base.event_loops import in_thread
from parity.base.secret_masking import Secrets
from parity.config.agent import AgentConfig
from parity.config.project import ProjectFolder
from parity.config.services import Services, why_unmatched
from parity.model.server import listen
from parity.run.drivers import DRIVERS
from parity.run.drivers.base import Driver
from parity.run.drivers.function import Function, FunctionAgent
from parity.run.drivers.program import Program
from parity.run.folders import Folders, throwaway_folders
from parity.run.process.environment import check_skip_allowed, given_secrets, machine_folders
from parity.run.process.install import Install, find_install
from parity.run.process.launch import NO_LIMIT, Slot
from parity.run.process.sandbox.code_copy import link_surroundings, make_copy, make_private_tmp
from parity.run.process.sandbox.confinement import DEFAULT_PORT, Confinement, Sandbox
from parity.run.process.sandbox.detection import no_sandbox_error, working_sandbox
from parity.run.process.sandbox.extra_access import (
    ExtraAccess,
    access_shown,
    copies_of_all_code,
    known_access,
    reserve_ports,
)
from parity.run.process.tracers.borrowed_code import check_runs_own_code
from parity.run.process.tracers.bundles import imported_scripts, known_bundles, why_too_large
from parity.run.process.tracers.hits import Hits, Layout
from parity.run.process.tracers.layout import find_layout
from parity.run.process.tracers.tracing import Tracing, why_untraceable
from parity.run.process.tracers.watch import Watch
from parity.run.process.warm.fork_server import ForkServer, NotWarm
from parity.run.recording import Recording
from parity.run.scenario_commands import ScenarioCommands
from parity.run.services.base import Service
from parity.run.services.call_log import ReplySource
from parity.run.services.host_proxy import certificate_authority
from parity.run.services.kinds import KINDS
from parity.run.services.service_set import ServiceSet
from parity.run.services.undeclared_hosts import is_answered
from parity.run.stage import ModelFactory, Stage, scripted_model
from parity.scenario.model import Scenario
from parity.trace.masking import Mask
from parity.versions.release import Release, release_in

NO_VERSION = "unknown: the version command failed"
# A run that shows that the agent needs some access may end before it shows the next such need.
_MAX_ATTEMPTS = 4


@dataclass(frozen=True)
class Runner:
    name: str
    agent: AgentConfig | FunctionAgent
    root: Path
    masks: Sequence[Mask] = ()
    # A person watches the terminal, and may type into it.
    interactive: bool = False
    model: ModelFactory = scripted_model
    # Removes a key that only `parity` holds from all that is stored.
    hide: Callable[[str], str] = str
    services: Services = field(default_factory=dict)
    release: Release | None = None
    # Whoever sets this must confirm with a cold run what warm runs show.
    may_be_warm: bool = False
    # By service: what answers a call that no route matches.
    sources: Mapping[str, ReplySource] = field(default_factory=dict)
    # False where a run asks a real model or service, or learns from its calls.
    is_repeatable: bool = True
    watch: Watch = field(default_factory=Watch)
    # False for a comparison with a baseline from when calls to undeclared hosts were refused.
    answers_undeclared_hosts: bool = True

    @classmethod
    def of(cls, project: ProjectFolder, name: str) -> Self:
        config = project.config
        release = release_in(project, name)
        agent = config.agents[name]
        return cls(name, agent, project.root, config.masks, services=config.services, release=release)

    @property
    def driver(self) -> Driver:
        return self._driver(self._program)

    @property
    def sandbox(self) -> Sandbox | None:
        """The sandbox that the agent runs in on this machine, if any."""
        return working_sandbox() if self.agent.wants_sandbox else None

    @property
    def shared_port(self) -> int | None:
        """The agent's fixed port, if it is in the machine's network and so serves one run at a time."""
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
            check_skip_allowed(f"services.{service.name}:", service.why_absent())
        hosts = [each.host for each in self.services.values() if each.host]
        if isinstance(self.agent, AgentConfig):
            hosts += self.agent.model_hosts
        if hosts:
            if not self.sandbox:
                raise ParityError(
                    f"agents.{self.name}: serving {hosts[0]} needs the sandbox. Without it, an agent "
                    "that ignores the proxy would reach the real host. Run it in one."
                )
            certificate_authority()
        if self.shared_port:
            self._listen().close()

    def in_mode_for(self, scenario: Scenario) -> Self:
        """Return the runner for this scenario: with the agent's `terminal` command, if that applies."""
        if scenario.terminal and isinstance(self.agent, AgentConfig) and self.agent.terminal:
            return replace(self, agent=self.agent.in_terminal, may_be_warm=False)
        return self

    def why_not(self, scenario: Scenario) -> str | None:
        """Return why the agent cannot run this scenario here, or None if it can."""
        runner = self.in_mode_for(scenario)
        if runner is not self:
            return runner.why_not(scenario)
        other_driver = self._why_another_driver(scenario)
        if other_driver:
            return other_driver
        unsafe = self._why_unsafe(scenario)
        if unsafe:
            return unsafe
        for service in self._services:
            absent = service.why_absent()
            if absent:
                return absent
        reason = self.driver.why_not(scenario)
        return f"{self.name} {reason}" if reason else None

    def is_of_the_kind_for(self, scenario: Scenario) -> bool:
        """Return whether this kind of agent can play the scenario, on a machine that has all it needs."""
        runner = self.in_mode_for(scenario)
        if runner._why_another_driver(scenario):
            return False
        # A driver that can do the actions lacks only a terminal or a browser.
        return bool(scenario.actions) or not runner.driver.why_not(scenario)

    def _why_another_driver(self, scenario: Scenario) -> str | None:
        driver = self.agent.driver if isinstance(self.agent, AgentConfig) else None
        if scenario.terminal and driver != "terminal":
            return f'{self.name} does not have driver = "terminal", or a "terminal" command'
        if scenario.browser and driver != "browser":
            return f'{self.name} does not have driver = "browser"'
        if any(turn.permissions for turn in scenario.all_turns) and driver != "acp":
            return f'{self.name} does not have driver = "acp", so it cannot be given "permissions"'
        if driver != "http" and scenario.needs_a_server:
            keys = '"session", "restart", "overlap" or "send"'
            return f'{self.name} does not have driver = "http", so it has no {keys}'
        return None

    async def run(
        self, scenario: Scenario, slot: Slot = NO_LIMIT, fork_server: ForkServer | None = None
    ) -> Recording:
        """Run the scenario, and run it again if the agent turned out to need more access in the sandbox."""
        runner = self.in_mode_for(scenario)
        if runner is not self:
            return await runner.run(scenario, slot)
        if scenario.tier in ("cassette", "live") and self.model is scripted_model:
            raise ParityError(
                f"A {scenario.tier} scenario has no script. Use parity run, or Project.compare with its name."
            )
        problem = why_unmatched(scenario, self.services) or self._why_unsafe(scenario)
        if problem:
            raise ParityError(problem)
        self._check_sandbox()
        self.check_origin(scenario)
        if not self.is_repeatable:
            recording, _ = await self._run_once(scenario, slot, fork_server, known_access[self.identity])
            return recording
        for _ in range(_MAX_ATTEMPTS):
            access = known_access[self.identity]
            recording, shown = await self._run_once(scenario, slot, fork_server, access)
            known_access[self.identity] |= shown
            if access | shown == access:
                break
        if self._tried_undeclared_host(recording):
            # Only this run gets the proxy, so that no run depends on which others came before it.
            proxied, _ = await self._run_once(scenario, slot, None, access | shown, with_proxy=True)
            if any("host" in call.sent for call in proxied.trace.service_calls or []):
                return proxied
        return recording

    def _tried_undeclared_host(self, recording: Recording) -> bool:
        trace = recording.trace
        has_had_proxy = trace.refused_hosts is not None
        if has_had_proxy or trace.never_asked or not self.answers_undeclared_hosts:
            return False
        refusals = [*trace.sandbox_refusals, *trace.aside.refusals]
        hosts = [each.target for each in refusals if each.action == "connect"]
        # A sandbox with no guard shows only that something was refused.
        is_unknown = any(each.action is None for each in refusals)
        return is_unknown or any(is_answered(host, self._program.agent) for host in hosts)

    def check_origin(self, scenario: Scenario) -> None:
        """Raise where the user neither wrote the calls, nor chose to do without a sandbox."""
        if scenario.origin != "user" and self.agent.wants_sandbox and not self.sandbox:
            raise no_sandbox_error(
                f"{scenario.origin.capitalize()} scenarios need a sandbox, since agents run their calls",
                "Or run only the scenarios that you wrote. Or set sandbox = false for both agents: such calls"
                " then go only to read, write, edit and bash, and to the tools under [fuzz] allow.",
            )

    async def open(self, fork_server: ForkServer, slot: Slot) -> None:
        """Start the fork server's process, in the surroundings of a run that has no files."""
        empty_scenario = Scenario(prompt="", model=[])
        async with (
            self._set_up_stage(empty_scenario, slot, fork_server, ExtraAccess()) as (program, stage, _),
            slot,
        ):
            command = program.command(stage, program.agent.command, "", has_stdin=False)
            fork_server.port = stage.port
            confined = replace(command, sandbox=stage.sandbox_prefix(command.cache))
            await fork_server.open(confined, self.agent.timeout)
            self._check_can_be_warm(self._access_shown(stage), stage)

    async def _run_once(
        self,
        scenario: Scenario,
        slot: Slot,
        fork_server: ForkServer | None,
        access: ExtraAccess,
        *,
        with_proxy: bool = False,
    ) -> tuple[Recording, ExtraAccess]:
        """Run the scenario, and return the recording and the access that the agent was seen to need."""
        granted = ExtraAccess() if fork_server else access
        async with (
            reserve_ports(access.ports),
            self._set_up_stage(scenario, slot, fork_server, granted, with_proxy=with_proxy) as (
                program,
                stage,
                listener,
            ),
        ):
            commands = ScenarioCommands(program, stage, listener)
            await commands.set_up()
            await stage.services.snapshot_databases()
            await self._driver(program).play(stage, listener)
            await stage.services.snapshot_databases()
            await commands.probe()
            shown = self._access_shown(stage)
            if fork_server:
                self._check_can_be_warm(shown, stage)
            hits = self._read_hits(program.tracing) if program.tracing else None
            return replace(stage.recording(), is_warm=fork_server is not None, hits=hits), shown

    def _tracing(self, folders: Folders, install: Install | None) -> Tracing | None:
        agent = self._program.agent
        if not (install and agent.coverage):
            return None
        layout = self._layout_of(install)
        if self.identity not in known_bundles:
            known_bundles[self.identity] = why_too_large(imported_scripts(layout), layout)
        why_not = known_bundles[self.identity] or why_untraceable(agent.command, install.entry)
        return Tracing(folders, layout, self.watch, why_not)

    def _read_hits(self, tracing: Tracing) -> Hits:
        hits = tracing.hits()
        if self.release:
            check_runs_own_code(self.release, hits)
        # A bundle behind a wrapper such as `npm start` shows only now.
        too_large = why_too_large(sorted({script.path for script in hits.node}), hits.layout)
        if too_large:
            known_bundles[self.identity] = too_large
            return Hits(layout=hits.layout, why_none=too_large)
        return hits

    @property
    def layout(self) -> Layout:
        return self._layout_of(self._install or Install())

    def _layout_of(self, install: Install) -> Layout:
        return find_layout(self._program.agent.command, install, self.release, self.root)

    def _access_shown(self, stage: Stage) -> ExtraAccess:
        has_asked = bool(stage.player.exchanges) or not stage.scenario.steps
        return access_shown(stage.guard_events, self._code_folders, stage.folders, has_asked=has_asked)

    def _check_can_be_warm(self, access: ExtraAccess, stage: Stage) -> None:
        """Raise if the agent needs something per run, since a fork server's sandbox lasts for many."""
        if access.copies or access.uses_tmp:
            raise NotWarm("it writes beside its code or in /tmp, of which each run needs a copy")
        if stage.guard_events.ports:
            raise NotWarm("it listens on a port of its choice, at which runs take turns under Landlock")

    def _check_sandbox(self) -> None:
        if isinstance(self.agent, AgentConfig) and self.agent.sandbox and not self.sandbox:
            raise no_sandbox_error(
                f"agents.{self.name}: sandbox = true demands a sandbox", "Or set sandbox = false."
            )

    async def _confinement(self, folders: Folders, access: ExtraAccess) -> Confinement | None:
        sandbox = self.sandbox
        if not sandbox:
            return None
        writable = self._program.writable()
        with_links = not sandbox.has_namespaces
        if not self.is_repeatable:
            access |= copies_of_all_code(self._code_folders, folders)
        copies = []
        for folder in sorted(access.copies):
            copies.append(await in_thread(make_copy, folder, folders.code, writable, with_links))
        if with_links:
            link_surroundings(copies, folders.code)
        elif access.uses_tmp:
            needed = [*self._code_folders, Path(sys.prefix), Path(__file__)]
            mounted = [folders.run, *writable, *access.copies]
            copies.insert(0, make_private_tmp(folders.code, needed, mounted))
        return Confinement(sandbox, folders, writable, copies, sorted(access.ports))

    @asynccontextmanager
    async def _set_up_stage(
        self,
        scenario: Scenario,
        slot: Slot,
        fork_server: ForkServer | None,
        access: ExtraAccess,
        *,
        with_proxy: bool = False,
    ) -> AsyncIterator[tuple[Program, Stage, socket.socket | None]]:
        agent = self.agent
        is_private = self._has_private_network
        async with AsyncExitStack() as stack:
            folders = fork_server.folders if fork_server else stack.enter_context(throwaway_folders())
            listener = None if is_private else stack.enter_context(self._listen(fork_server))
            services = ServiceSet(agent, folders, stack, is_private=is_private)
            services.log.sources = self.sources
            services.answers_undeclared_hosts = self.answers_undeclared_hosts
            await services.open(self._services, scenario, with_proxy=with_proxy)
            given_secret_values = Secrets([*given_secrets(agent, self.root), *services.passwords])
            services.log.secrets.update(given_secret_values)
            port = listener.getsockname()[1] if listener else (agent.port or DEFAULT_PORT)
            install = self._install
            stage = Stage(
                agent,
                scenario,
                folders,
                port,
                masks=self.masks,
                machine=self._machine_folders,
                install=install,
                redact=lambda text: self.hide(given_secret_values.hide_known(text)),
                model=self.model,
                slot=slot,
                uses_folders=True,
                runs_commands=True,
                services=services,
                confinement=await self._confinement(folders, access),
            )
            tracing = self._tracing(folders, install)
            if tracing:
                tracing.put_files()
            fork_server_socket = fork_server.socket if fork_server else None
            program = replace(self._program, fork_server_socket=fork_server_socket, tracing=tracing)
            program.write_home_files(stage)
            yield program, stage, listener

    async def version(self, run: "Run | None" = None) -> str | None:
        """Return the first line that the `version` command prints. It has the same limits as a run."""
        if self.release and self.release.version:
            return self.release.version
        if not isinstance(self.agent, AgentConfig) or self.agent.version is None:
            return None
        unused = dict.fromkeys(["final_text", "stdin", "request", "attach"])
        changes = {"driver": "headless", "command": self.agent.version, "coverage": False}
        agent = self.agent.model_copy(update=changes | unused)
        runner = replace(self, agent=agent, masks=(), services={}, may_be_warm=False)
        run = run or Runner.run
        recording = await run(runner, Scenario(prompt="", model=[]))
        launch = recording.launches[0]
        lines = (launch.stdout.strip() or launch.stderr.strip()).splitlines()
        return lines[0][:100] if lines and launch.exit_code == 0 else NO_VERSION

    @property
    def _program(self) -> Program:
        """The agent as a program. A function gets a blank one, under which the scenario's commands run."""
        agent = self.agent
        if isinstance(agent, FunctionAgent):
            agent = AgentConfig(command=[self.name], timeout=agent.timeout, sandbox=False)
        elif self.release:
            agent = agent.installed_at(self.release.folder)
        return Program(self.name, agent, self.root, self.interactive)

    @property
    def _machine_folders(self) -> list[tuple[str, Path]]:
        command = self.agent.command if isinstance(self.agent, AgentConfig) else []
        release_folders = self.release.places if self.release else []
        return [*release_folders, *machine_folders(command, self.root)]

    @property
    def _install(self) -> Install | None:
        if isinstance(self.agent, FunctionAgent):
            return None
        return find_install(self._program.agent, self.root, self._machine_folders)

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
        # For a scenario that is not the user's, `check_origin` raises if there is no sandbox.
        is_left_to_origin = scenario.origin != "user" and self.agent.wants_sandbox
        if not scenario.needs_sandbox or is_left_to_origin or self.sandbox:
            return None
        return f'its commands would really run. Run {self.name} in the sandbox, or remove "needs_sandbox"'

    def _driver(self, program: Program) -> Driver:
        if isinstance(self.agent, FunctionAgent):
            return Function(self.name, self.agent)
        return DRIVERS[self.agent.driver](program)

    def _listen(self, fork_server: ForkServer | None = None) -> socket.socket:
        if fork_server and fork_server.port:
            # Something else may have taken the port since the fork server's last run.
            with suppress(OSError):
                return listen(fork_server.port)
        try:
            return listen(self.agent.port or 0)
        except OSError as error:
            reason = (error.strerror or "").partition(" (")[0]
            raise ParityError(
                f"agents.{self.name}: cannot listen on port {self.agent.port or 0}: {reason}. "
                "Stop what is using it, or run the agent under bubblewrap, where it has a port of its own."
            ) from None


# Carries out one run, here or elsewhere.
Run = Callable[[Runner, Scenario], Coroutine[None, None, Recording]]
