"""A private tmux server, and the clients that talk to it."""

import asyncio
import os
import shutil
import subprocess
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from parity.base.errors import ParityError
from parity.run.clock import time_limit
from parity.run.drivers.terminal.window import POLL_SECONDS, TerminalGone
from parity.run.folders import Folders
from parity.run.process.environment import LOCALE
from parity.run.process.launch import Command

# tmux answers in milliseconds. This only bounds the wait on one that is stuck.
_TIMEOUT_SECONDS = 30
# Every key goes to the agent, but the one with which a person leaves.
_CONFIG = """
set -g prefix None
set -g escape-time 0
set -g history-limit 1000
set -g remain-on-exit on
set -gq remain-on-exit-format ''
set -g set-clipboard off
set -g set-titles on
set -g set-titles-string parity
set -g status-format[0] '#{@status}'
unbind -a -T root
bind -n C-] detach-client
"""
_EXIT_SECONDS = 2


class Tmux:
    """Call `connect` while the server runs. Its clients end with `stack`."""

    def __init__(self, folders: Folders, stack: AsyncExitStack, sandbox: Sequence[str]) -> None:
        """`sandbox` holds the arguments that go ahead of a command to confine it."""
        self._folders = folders
        self._stack = stack
        self._sandbox = sandbox
        self._socket = folders.run / f"tmux-{os.getpid()}"
        # The socket's path is relative to the workspace, since the whole may be longer than a socket's can
        # be.
        self._argv = [shutil.which("tmux") or "tmux", "-u", "-S", f"../{self._socket.name}"]
        self._environment = {"LC_ALL": LOCALE, "TMPDIR": str(folders.temp), "SHELL": "/bin/sh"}
        self._command_lock = asyncio.Lock()

    def server(self) -> Command:
        config = self._folders.run / "tmux.conf"
        config.write_text(_CONFIG)
        return Command([*self._argv, "-D", "-f", str(config)], self._environment, self._folders.workspace)

    async def connect(self, *new_session: str) -> None:
        """Start the session, and one client in control mode, which saves a process for each command."""
        async with tmux_time_limit():
            while True:
                while not self._socket.exists():
                    await asyncio.sleep(POLL_SECONDS / 5)
                self._control = await self._start_client(
                    ["-C", "new-session", "-f", "no-output", *new_session],
                    {},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                    limit=2**20,
                )
                # The socket is there a moment before the server listens on it.
                with suppress(TerminalGone):
                    await self._read_reply()
                    return
                await asyncio.sleep(10 * POLL_SECONDS)

    async def attach(
        self, variables: dict[str, str], features: str, **streams: Any
    ) -> asyncio.subprocess.Process:
        """Start a client that draws the session on a terminal."""
        before = len(await self.ask("list-clients"))
        client = await self._start_client(["-T", features, "attach-session", "-E"], variables, **streams)
        async with tmux_time_limit():
            while len(await self.ask("list-clients")) == before:
                if client.returncode is not None:
                    raise ParityError(
                        f"tmux cannot draw on a terminal with TERM={variables.get('TERM', '')}."
                        " Set TERM to another, such as xterm-256color."
                    )
                await asyncio.sleep(POLL_SECONDS / 5)
        return client

    def remove_socket(self) -> None:
        """Remove the server's socket, so that no agent can give the server commands."""
        self._socket.unlink()

    async def ask(self, *commands: str) -> list[str]:
        """Return the lines that the commands print. No output of the agent is drawn between two of them."""
        assert self._control.stdin
        async with self._command_lock, tmux_time_limit():
            self._control.stdin.write(" ; ".join(commands).encode() + b"\n")
            lines = []
            for _ in commands:
                lines += await self._read_reply()
            return lines

    async def _read_reply(self) -> list[str]:
        opening = await self._read_line()
        while not opening.startswith("%begin "):
            opening = await self._read_line()
        # The opening has a time and a number, which text on the screen will not have.
        tag = opening.removeprefix("%begin")
        lines: list[str] = []
        while (line := await self._read_line()) != f"%end{tag}":
            if line == f"%error{tag}":
                raise ParityError(f"tmux refused a command: {' '.join(lines)}. Install 3.2 or later.")
            lines.append(line)
        return lines

    async def _read_line(self) -> str:
        assert self._control.stdout
        line = await self._control.stdout.readline()
        if not line or line == b"%exit\n":
            raise TerminalGone
        return line.decode(errors="replace").removesuffix("\n")

    async def _start_client(
        self,
        arguments: list[str],
        variables: dict[str, str],
        **options: Any,
    ) -> asyncio.subprocess.Process:
        # A server can have its clients run commands, so they are confined as it is.
        client = await asyncio.create_subprocess_exec(
            *self._sandbox,
            *self._argv,
            "-N",
            *arguments,
            cwd=self._folders.workspace,
            env=self._environment | variables,
            **options,
        )
        self._stack.push_async_callback(_stop_client, client)
        return client


@asynccontextmanager
async def tmux_time_limit() -> AsyncIterator[None]:
    try:
        async with time_limit(_TIMEOUT_SECONDS):
            yield
    except TimeoutError:
        raise TerminalGone from None


async def _stop_client(client: asyncio.subprocess.Process) -> None:
    """Wait briefly for a client, which exits by itself once the server has gone, and else kill it."""
    if client.stdin:
        client.stdin.close()
    try:
        await asyncio.wait_for(client.communicate(), _EXIT_SECONDS)
    except TimeoutError:
        with suppress(ProcessLookupError):
            client.kill()
        await client.wait()
