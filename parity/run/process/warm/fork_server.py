"""A fork server, with the folder and port that its runs use one after another.

Libraries read `HOME` and the model's address as they load, and a sandbox cannot be given another folder once
it has started. So these stay the same, and the folder is emptied between runs.
"""

import asyncio
import os
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from parity.base.storage import MB
from parity.run.clock import time_limit
from parity.run.folders import empty_folders, end_strays, throwaway_folders
from parity.run.process.forked_supervisor import ForkedSupervisor
from parity.run.process.interpreters import python_program_index
from parity.run.process.launch import Command

_SCRIPT = Path(__file__).with_name("fork_server_script.py")


class NotWarm(Exception):
    """An agent cannot be forked, or cannot stay resident. The message says why."""


class ForkServer:
    def __init__(self, modules: Sequence[str], *, may_find_made: bool) -> None:
        """With no `modules`, the server learns which ones the agent imports.

        With `may_find_made`, it also forks a launch that finds the files which they made in an earlier turn.
        """
        self._modules = modules
        self._may_find_made = may_find_made
        self._stack = ExitStack()
        self.folders = self._stack.enter_context(throwaway_folders())
        our_end, server_end = socket.socketpair()
        self._socket = self._stack.enter_context(our_end)
        self._server_end = self._stack.enter_context(server_end)
        self._notes_file = self._temporary_file()
        # For what the imports print to stdout and to stderr.
        self._output_files = [self._temporary_file(), self._temporary_file()]
        self._process: subprocess.Popen[bytes] | None = None
        self.port = 0

    @property
    def is_open(self) -> bool:
        return self._process is not None

    async def open(self, command: Command, timeout: float) -> None:
        """Start the server's process, and return once it has loaded the libraries."""
        argv = command.argv
        index = python_program_index(argv)
        if index is None:
            raise NotWarm("its command is not Python with a script or -m, nor a script that names Python")
        passed = [self._server_end.fileno(), self._notes_file, *self._output_files]
        program_end = index + 2 if argv[index] == "-m" else index + 1
        arguments = [_SCRIPT, *passed, self.folders.run, self._may_find_made, index, *argv[:program_end]]
        arguments += ["--", *self._modules]
        with self._server_end:
            self._process = subprocess.Popen(
                [*command.sandbox, *argv[:index], *map(str, arguments)],
                env=command.environment,
                cwd=command.folder,
                pass_fds=passed,
                start_new_session=True,
                # Python notes at its start whether its streams are pipes, as those of a launch will be.
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        self._stack.enter_context(self._process)
        self._stack.callback(end_strays, str(self.folders.temp))
        self._stack.callback(self._process.kill)
        self._socket.setblocking(False)
        with suppress(TimeoutError, ConnectionError):
            async with time_limit(timeout):
                is_ready = await asyncio.get_running_loop().sock_recv(self._socket, 1)
            if is_ready:
                self.check()
                return
        raise NotWarm("its libraries could not be loaded by themselves")

    def fork(self, protocol: asyncio.SubprocessProtocol) -> ForkedSupervisor:
        assert self._process is not None
        return ForkedSupervisor(protocol, self._socket, self._process.pid)

    def noted(self, kind: str) -> list[str]:
        """Return the distinct notes of one kind, `import`, `made` or `cold`, that the server has written."""
        text = os.pread(self._notes_file, MB, 0).decode(errors="replace")
        notes = []
        for line in text.splitlines():
            line_kind, _, note = line.partition(" ")
            if line_kind == kind:
                notes.append(note)
        return list(dict.fromkeys(notes))

    def check(self) -> None:
        """Raise if a launch had to be started cold."""
        reasons = self.noted("cold")
        if reasons:
            raise NotWarm(reasons[0])

    def renew(self) -> bool:
        """Empty the folders, and return whether the server can take another run."""
        return self._process is not None and self._process.poll() is None and empty_folders(self.folders)

    def close(self) -> None:
        self._stack.close()

    def _temporary_file(self) -> int:
        """Return the descriptor of a new file that lasts until `close`."""
        return self._stack.enter_context(tempfile.TemporaryFile()).fileno()
