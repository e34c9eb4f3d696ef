"""A forker, with the folder and port that its runs take one after another.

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
from parity.run.process.interpreters import PYTHON
from parity.run.process.launch import Command

_FORKER = Path(__file__).with_name("forker.py")


class NotWarm(Exception):
    """The text says why an agent cannot be forked."""


def program_at(argv: Sequence[str]) -> int:
    """The index of the script, or of `-m`."""
    at = 1
    while at < len(argv) and argv[at].startswith("-") and argv[at] not in ("-m", "-c"):
        at += 2 if argv[at] in ("-X", "-W") else 1
    if not PYTHON.fullmatch(Path(argv[0]).name) or argv[at : at + 1] in ([], ["-c"]):
        raise NotWarm("its command is not Python with a script or -m, nor a script that names Python")
    return at


class ForkServer:
    def __init__(self, modules: Sequence[str]) -> None:
        """With no `modules`, it learns those that the agent imports."""
        self._modules, self._stack = modules, ExitStack()
        self.folders = self._stack.enter_context(throwaway_folders())
        self.door, self._their_door = map(self._stack.enter_context, socket.socketpair())
        files = [self._stack.enter_context(tempfile.TemporaryFile()) for _ in range(3)]  # noqa: SIM115
        self._notes, *self._printed = (file.fileno() for file in files)
        self._process: subprocess.Popen[bytes] | None = None
        self.port = 0

    async def open(self, command: Command, timeout: float) -> None:
        """Returns once the libraries are loaded."""
        argv, at = command.argv, program_at(command.argv)
        handed = [self._their_door.fileno(), self._notes, *self._printed]
        start = argv[: at + 1 + (argv[at] == "-m")]
        words = [_FORKER, *handed, self.folders.run, at, *start, "--", *self._modules]
        # Python notes at its start whether its streams are pipes, as those of a launch will be.
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with self._their_door:
            self._process = subprocess.Popen(  # type: ignore[call-overload]
                [*command.sandbox, *argv[:at], *map(str, words)],
                env=command.environment,
                cwd=command.folder,
                pass_fds=handed,
                start_new_session=True,
                **pipes,
            )
        self._stack.enter_context(self._process)
        self._stack.callback(end_strays, str(self.folders.temp))
        self._stack.callback(self._process.kill)
        self.door.setblocking(False)
        with suppress(TimeoutError, ConnectionError):
            async with time_limit(timeout):
                is_ready = await asyncio.get_running_loop().sock_recv(self.door, 1)
            self.door.setblocking(True)
            if is_ready:
                self.check()
                return
        raise NotWarm("its libraries could not be loaded by themselves")

    def noted(self, kind: str) -> list[str]:
        notes = os.pread(self._notes, MB, 0).decode(errors="replace")
        lines = (line.partition(" ") for line in notes.splitlines())
        return [*dict.fromkeys(rest for word, _, rest in lines if word == kind)]

    def check(self) -> None:
        """Raises if a launch had to be started cold."""
        for reason in self.noted("cold"):
            raise NotWarm(reason)

    def renew(self) -> bool:
        """Whether it is fit for another run."""
        return self._process is not None and self._process.poll() is None and empty_folders(self.folders)

    def close(self) -> None:
        self._stack.close()
