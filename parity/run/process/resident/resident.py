"""A resident agent: one process that plays run after run, in folders that are emptied in between."""

import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

from parity.base.event_loops import uninterrupted
from parity.run.folders import empty_folders, throwaway_folders
from parity.run.process.launch import Command, Process
from parity.run.process.resident import commands
from parity.run.process.resident.resident_process import ResidentProcess
from parity.run.process.resident.skipped_waits import SkippedWaits
from parity.run.process.warm.fork_server import NotWarm

# A process whose memory has grown by this factor is replaced.
_MOST_GROWTH = 1.25
# Starts the command's process, which ends with the stack.
Start = Callable[[Command, AsyncExitStack], Awaitable[tuple[Process, socket.socket]]]


class Resident:
    def __init__(self) -> None:
        self._own = ExitStack()
        self.folders = self._own.enter_context(throwaway_folders())
        # The ports of the last run: the model's, and those of the services. Libraries keep such addresses.
        self.port = 0
        self.other_ports: list[int] = []
        # Whether each run gets the proxy, since one has called a host that the config does not declare.
        self.has_proxy = False
        self.runs = 0
        self._process: ResidentProcess | None = None
        self._process_stack = AsyncExitStack()
        self._first_command: Command | None = None
        self._first_memory = 0

    @property
    def session_mark(self) -> str:
        """What follows the name of each session in this run, which makes it a new one to a server."""
        return f"run{self.runs:08}"

    @property
    def is_running(self) -> bool:
        return self._process is not None and not self._process.exit.done()

    def has_grown(self) -> bool:
        """Return whether the agent holds much more memory than when this was first asked of its process."""
        import psutil

        total = 0
        if self._process:
            with suppress(psutil.Error):
                for process in psutil.Process(self._process.supervisor_id).children(recursive=True):
                    total += process.memory_info().rss
        self._first_memory = self._first_memory or total
        return total > self._first_memory * _MOST_GROWTH

    @asynccontextmanager
    async def launch(self, command: Command, start: Start) -> AsyncIterator[ResidentProcess]:
        """Run the command in the process that is there, or in a new one. Only a free process is kept."""
        command = replace(command, argv=commands.without_tsx_process(command.argv))
        if not (self.is_running and self._can_run(command)):
            await self.stop()
        try:
            process = self._process or await self._start(command, start)
            try:
                stdin = self.folders.run / "parity-stdin" if command.has_stdin else None
                await process.begin(self._order(command), stdin)
                yield process
            finally:
                process.drop_stdin()
        finally:
            if not (self._process and self._process.is_free):
                await uninterrupted(self.stop())

    async def end_run(self) -> None:
        if self._process and not await self._process.end_run():
            await self.stop()

    def renew(self) -> bool:
        """Empty the folders, and return whether they can take another run."""
        self.runs += 1
        return empty_folders(self.folders)

    async def move(self) -> None:
        """Go on in new folders, and so in a new process."""
        await self.close()
        self.folders = self._own.enter_context(throwaway_folders())

    async def stop(self) -> None:
        """End the process. The next launch starts another."""
        self._process = None
        await self._process_stack.aclose()

    async def close(self) -> None:
        with self._own:
            await self.stop()

    def _can_run(self, command: Command) -> bool:
        first = self._first_command
        assert first is not None
        if command.is_server:
            return (command.argv, command.environment) == (first.argv, first.environment)
        is_same_interpreter = commands.split(command.argv)[0] == commands.split(first.argv)[0]
        return is_same_interpreter and command.environment.keys() == first.environment.keys()

    async def _start(self, command: Command, start: Start) -> ResidentProcess:
        self._first_command = command
        self._first_memory = 0
        argv = commands.with_launch_script(command.argv)
        if argv is None and not command.is_server:
            raise NotWarm("its command is not Python or Node with the agent's own script")
        ours, theirs = socket.socketpair()
        self._process_stack.enter_context(ours).setblocking(False)
        new_process = partial(ResidentProcess, ours if argv else None)
        with theirs:
            if argv:
                environment = command.environment | {"PARITY_RESIDENT": str(theirs.fileno())}
                command = replace(command, argv=argv, environment=environment, inherited=[theirs.fileno()])
            command = replace(command, has_stdin=False, new_process=new_process)
            process, _ = await start(command, self._process_stack)
        assert isinstance(process, ResidentProcess)
        self._process = process
        return process

    def _order(self, command: Command) -> dict[str, object]:
        assert self._first_command is not None
        return {
            "argv": commands.split(command.argv)[1],
            "environment": dict(command.environment.items() - self._first_command.environment.items()),
            "folder": str(command.folder),
            "waits": str(SkippedWaits(self.folders).file),
            "is_server": command.is_server,
        }
