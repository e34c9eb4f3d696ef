"""A scenario's own commands, which run as its agent does: the setup before it, and probes after it."""

import shlex
import shutil
import socket
from contextlib import AsyncExitStack
from dataclasses import dataclass

from parity.base.errors import ParityError
from parity.base.printable_text import escape_invisible
from parity.run.clock import time_limit
from parity.run.drivers.program import Program, start
from parity.run.observe import git, probing
from parity.run.process.launch import Command
from parity.run.process.output import last_words
from parity.run.stage import Stage
from parity.scenario.probe import FAILED

_QUOTED_LINES = 3
_QUOTED_CHARACTERS = 500


class _CommandFailed(Exception):
    """A setup or probe command failed. The message says how."""


@dataclass(frozen=True)
class ScenarioCommands:
    program: Program
    stage: Stage
    listener: socket.socket | None

    async def set_up(self) -> None:
        if self.stage.scenario.setup:
            git.put_wrapper(self.program.environment(self.stage), self.stage.folders)
        for argv in self.stage.scenario.setup:
            try:
                await self._run_command(argv)
            except _CommandFailed as failure:
                message = f"The setup command `{shlex.join(argv)}` failed for {self.program.name}: {failure}"
                raise ParityError(escape_invisible(message) + '\nMend "setup" in the scenario.') from None

    async def probe(self) -> None:
        values = self.stage.final_state.probes
        for name, probe in sorted(self.stage.probes.items()):
            if probe.command:
                try:
                    values[name] = probing.command_probe_value(probe, await self._run_command(probe.command))
                except _CommandFailed as failure:
                    values[name] = f"{FAILED}{failure}>"

    async def _run_command(self, argv: list[str]) -> str:
        """Run the command in the agent's environment and sandbox, and return its stdout."""
        folders = self.stage.folders
        environment = self.program.environment(self.stage)
        path = argv[0] if "/" in argv[0] else shutil.which(argv[0], path=environment["PATH"])
        if path is None:
            raise _CommandFailed(f'the program "{argv[0]}" was not found on PATH')
        folders.restore_workspace()
        command = Command([path, *argv[1:]], environment, folders.workspace)
        timeout = self.program.agent.timeout
        async with AsyncExitStack() as stack:
            process, listener = await start(command, self.stage, self.listener, stack)
            try:
                async with self.stage.serving_other_processes(listener), time_limit(timeout):
                    code = await process.wait(timeout)
            except TimeoutError:
                raise _CommandFailed(f"it did not end within the timeout of {timeout:g} seconds") from None
        if process.start_error:
            raise _CommandFailed(f'"{argv[0]}" cannot be started: {process.start_error}')
        if code:
            quote = " ".join(last_words(process.stderr.text() or process.stdout.text(), _QUOTED_LINES))
            # Masked first, since a path or a key that is cut short is no longer known as one.
            quote = self.stage.masker.text(quote, "probes")[:_QUOTED_CHARACTERS]
            raise _CommandFailed(f"it exited with {code}" + (f" ({quote})" if quote else ""))
        return process.stdout.text()
