"""An agent as the config sets it up on this machine: its program, its code, its sandbox and its services."""

import socket
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from parity.base.errors import ParityError
from parity.config.agent import AgentConfig
from parity.config.services import Services
from parity.model.server import listen
from parity.run.drivers import DRIVERS
from parity.run.drivers.base import Driver
from parity.run.drivers.function import Function, FunctionAgent
from parity.run.drivers.program import Program
from parity.run.process.environment import machine_folders
from parity.run.process.install import Install, find_install
from parity.run.process.sandbox.confinement import Sandbox
from parity.run.process.sandbox.detection import working_sandbox
from parity.run.process.tracers.hits import Layout
from parity.run.process.tracers.layout import find_layout
from parity.run.process.tracers.watch import Watch
from parity.run.services.base import Service
from parity.run.services.call_log import ReplySource
from parity.run.services.kinds import KINDS
from parity.run.services.network import listen_preferring
from parity.run.stage import ModelFactory, scripted_model
from parity.trace.masking import Mask
from parity.versions.release import Release


@dataclass(frozen=True)
class AgentSetup:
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
    # Spares each of very many runs the search for it.
    known_install: Install | None = None

    @property
    def driver(self) -> Driver:
        return self.driver_for(self.program)

    @property
    def sandbox(self) -> Sandbox | None:
        """The sandbox that the agent runs in on this machine, if any."""
        return working_sandbox() if self.agent.wants_sandbox else None

    @property
    def shared_port(self) -> int | None:
        """The agent's fixed port, if it is in the machine's network and so serves one run at a time."""
        return self.agent.port if self.agent.port and not self.has_private_network else None

    @property
    def identity(self) -> tuple[object, ...]:
        """A key for what this process has learned of the agent."""
        agent = self.agent
        if isinstance(agent, FunctionAgent):
            return self.name, id(agent.function), repr(agent.tools)
        return self.name, self.root, agent.model_dump_json()

    @property
    def program(self) -> Program:
        """The agent as a program. A function gets a blank one, under which the scenario's commands run."""
        agent = self.agent
        if isinstance(agent, FunctionAgent):
            agent = AgentConfig(command=[self.name], timeout=agent.timeout, sandbox=False)
        elif self.release:
            agent = agent.installed_at(self.release.folder)
        return Program(self.name, agent, self.root, self.interactive)

    @property
    def machine_folders(self) -> list[tuple[str, Path]]:
        command = self.agent.command if isinstance(self.agent, AgentConfig) else []
        release_folders = self.release.places if self.release else []
        return [*release_folders, *machine_folders(command, self.root)]

    @property
    def install(self) -> Install | None:
        if isinstance(self.agent, FunctionAgent):
            return None
        return self.known_install or find_install(self.program.agent, self.root, self.machine_folders)

    @property
    def code_folders(self) -> set[Path]:
        return {
            folder.resolve() for name, folder in self.machine_folders if name not in ("USER_HOME", "VENV")
        }

    @property
    def declared_services(self) -> list[Service]:
        return [KINDS[each.kind](name, each, self.root) for name, each in self.services.items()]

    @property
    def has_private_network(self) -> bool:
        return self.sandbox is not None and self.sandbox.has_namespaces

    def driver_for(self, program: Program) -> Driver:
        if isinstance(self.agent, FunctionAgent):
            return Function(self.name, self.agent)
        return DRIVERS[self.agent.driver](program)

    def listen(self, earlier_port: int = 0) -> socket.socket:
        if earlier_port and not self.agent.port:
            return listen_preferring(earlier_port)
        try:
            return listen(self.agent.port or 0)
        except OSError as error:
            reason = (error.strerror or "").partition(" (")[0]
            raise ParityError(
                f"agents.{self.name}: cannot listen on port {self.agent.port or 0}: {reason}. "
                "Stop what is using it, or run the agent under bubblewrap, where it has a port of its own."
            ) from None

    @property
    def layout(self) -> Layout:
        return find_layout(self.program.agent.command, self.install or Install(), self.release, self.root)
