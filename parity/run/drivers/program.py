"""An agent that is a program: its command line, its home, and its start with the model in reach."""

import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.patterns import fill
from parity.config.agent import AgentConfig
from parity.run.folders import put_file
from parity.run.observe import git
from parity.run.process.environment import build_environment, find_program
from parity.run.process.interpreters import with_compile_cache, with_interpreter
from parity.run.process.launch import Command, Fork, Process, started
from parity.run.process.leftovers import surviving_processes
from parity.run.process.resident.resident import Resident
from parity.run.process.tracers.tracing import Tracing
from parity.run.stage import Stage


@dataclass(frozen=True)
class Program:
    name: str
    agent: AgentConfig
    root: Path
    interactive: bool = False
    fork: Fork | None = None
    resident: Resident | None = None
    tracing: Tracing | None = None

    def check(self) -> None:
        for command in self.agent.commands.values():
            find_program(self.name, self.agent, command[0], self.root)
        self.writable()

    def writable(self) -> list[Path]:
        """Return the paths that the config lets the agent write in the sandbox."""
        paths = []
        for word in self.agent.writable:
            path = (self.root / Path(fill(word, {"root": str(self.root)})).expanduser()).resolve()
            if not path.exists():
                raise ParityError(
                    f"agents.{self.name}.writable: there is no {path}. Create it, or list its folder."
                )
            paths.append(path)
        return paths

    def values(self, stage: Stage) -> dict[str, str]:
        """Return what the placeholders stand for, apart from `{prompt}`."""
        return stage.paths | stage.services.values | {"root": str(self.root), "base_url": stage.base_url}

    def write_home_files(self, stage: Stage) -> None:
        for name, text in self.agent.home_files.items():
            content = stage.relocated(fill(text, self.values(stage))).encode("utf-8", "surrogateescape")
            put_file(stage.folders.home, name, content)
        stage.effects.home_files = list(self.agent.home_files)

    def environment(self, stage: Stage, prompt: str = "") -> dict[str, str]:
        built = build_environment(self.agent, stage.folders, self.values(stage) | {"prompt": prompt})
        relocated = {name: stage.relocated(value) for name, value in built.items()}
        environment = stage.services.environment | relocated
        return git.with_fixed_dates(environment, stage.folders) if stage.scenario.setup else environment

    def command(self, stage: Stage, words: Sequence[str], prompt: str, *, has_stdin: bool) -> Command:
        values = self.values(stage) | {"prompt": prompt}
        program = find_program(self.name, self.agent, words[0], self.root)
        argv = [fill(word, values) for word in [program, *words[1:]]]
        cache = None
        environment = self.environment(stage, prompt)
        if self.tracing:
            environment = self.tracing.with_variables(environment)
        # In a terminal it is the pane that starts the agent.
        if self.agent.driver != "terminal":
            explicit = with_interpreter(argv, environment["PATH"])
            cache_owner = [str(self.root), self.name]
            is_traced = bool(self.tracing and not self.tracing.why_not)
            explicit, cache = with_compile_cache(
                explicit, cache_owner, is_sandboxed=bool(stage.confinement), is_traced=is_traced
            )
            if cache or self.fork or self.resident:
                argv = explicit
        argv = [stage.relocated(word) for word in argv]
        return Command(argv, environment, stage.folders.workspace, has_stdin, cache=cache, fork=self.fork)


@asynccontextmanager
async def launched(
    command: Command, stage: Stage, listener: socket.socket | None, resident: Resident | None = None
) -> AsyncIterator[Process]:
    """Run the agent, and serve the model to it, while the block lasts.

    Without a listener, the agent has a private network.
    """
    async with AsyncExitStack() as stack:
        if resident:
            if listener:
                stage.allow_ports()
            process: Process = await stack.enter_async_context(
                resident.launch(command, lambda first, its_stack: start(first, stage, listener, its_stack))
            )
            if listener is None:
                stage.services.network.listeners = process.listeners
                listener = process.listeners[stage.port]
        else:
            process, listener = await start(command, stage, listener, stack)
        async with stage.serving(listener):
            yield process
        if process.has_ended_by_itself:
            stage.left_running = stage.left_running or []
            if process.has_leftovers:
                async with stage.serving_other_processes(listener):
                    stage.left_running += await surviving_processes(process, stage.folders)
    if process.start_error:
        hint = (
            ' For a long prompt, use stdin = "{prompt}".'
            if "too long" in process.start_error
            else ' Fix "command".'
        )
        raise ParityError(f'Cannot start "{command.argv[0]}": {process.start_error}.{hint}')


async def start(
    command: Command, stage: Stage, listener: socket.socket | None, stack: AsyncExitStack
) -> tuple[Process, socket.socket]:
    """Start a process that ends with `stack`. Return it and the socket on which it will reach the model.

    With no `listener`, that socket is a new one in the process's private network.
    """
    network = stage.services.network
    if listener is not None:
        stage.allow_ports()
        command = replace(command, sandbox=stage.sandbox_prefix(command.cache))
        process = await stack.enter_async_context(started(command, stage.slot))
        return process, listener
    # Two tries, since a socket that was to be hidden can vanish while the sandbox starts. The agent has not
    # run by then.
    for _ in range(2):
        ports = [stage.port, *network.servers_by_port]
        confined = replace(command, sandbox=stage.sandbox_prefix(command.cache), ports=ports)
        async with AsyncExitStack() as attempt:
            process = await attempt.enter_async_context(started(confined, stage.slot))
            if process.listeners:
                await stack.enter_async_context(attempt.pop_all())
                network.listeners = {
                    port: stack.enter_context(each) for port, each in process.listeners.items()
                }
                return process, network.listeners[stage.port]
    raise ParityError(
        f"The sandbox did not start: {process.stderr.text().strip()}\nMend that, or set sandbox = false."
    )
