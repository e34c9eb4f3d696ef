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
from parity.run.folders import Folders
from parity.run.process.environment import LOCALE
from parity.run.process.launch import Command

POLL_SECONDS = 0.025
# tmux answers in milliseconds. This only bounds the wait on one that is stuck.
_PATIENCE_SECONDS = 30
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
_LEAVING_SECONDS = 2


class TerminalGone(Exception):
    """The server ended, or stopped answering."""


class Tmux:
    """Call `connect` while the server runs. Its clients end with `stack`."""

    def __init__(self, folders: Folders, stack: AsyncExitStack, sandbox: Sequence[str]) -> None:
        """`sandbox` is the words that confine a command."""
        self._folders, self._stack, self._sandbox = folders, stack, sandbox
        self._socket = folders.run / f"tmux-{os.getpid()}"
        # From the workspace, since the whole path may be longer than a socket's can be.
        self._words = [shutil.which("tmux") or "tmux", "-u", "-S", f"../{self._socket.name}"]
        self._environment = {"LC_ALL": LOCALE, "TMPDIR": str(folders.temp), "SHELL": "/bin/sh"}
        self._turn = asyncio.Lock()

    def server(self) -> Command:
        config = self._folders.run / "tmux.conf"
        config.write_text(_CONFIG)
        return Command([*self._words, "-D", "-f", str(config)], self._environment, self._folders.workspace)

    async def connect(self, *new_session: str) -> None:
        """One client in control mode carries all commands, which saves a process for each."""
        async with patiently():
            while True:
                while not self._socket.exists():
                    await asyncio.sleep(POLL_SECONDS / 5)
                self._control = await self._client(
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
                    await self._answer()
                    return
                await asyncio.sleep(10 * POLL_SECONDS)

    async def attach(
        self, variables: dict[str, str], features: str, **streams: Any
    ) -> asyncio.subprocess.Process:
        """A client that draws the session on a terminal."""
        before = len(await self.ask("list-clients"))
        client = await self._client(["-T", features, "attach-session", "-E"], variables, **streams)
        async with patiently():
            while len(await self.ask("list-clients")) == before:
                if client.returncode is not None:
                    raise ParityError(
                        f"tmux cannot draw on a terminal with TERM={variables.get('TERM', '')}."
                        " Set TERM to another, such as xterm-256color."
                    )
                await asyncio.sleep(POLL_SECONDS / 5)
        return client

    def admit_no_more(self) -> None:
        """Without its socket, no agent can give the server commands."""
        self._socket.unlink()

    async def ask(self, *commands: str) -> list[str]:
        """The lines that the commands print. No output of the agent is drawn between two of them."""
        assert self._control.stdin
        async with self._turn, patiently():
            self._control.stdin.write(" ; ".join(commands).encode() + b"\n")
            return [line for _ in commands for line in await self._answer()]

    async def _answer(self) -> list[str]:
        while not (opening := await self._line()).startswith("%begin "):
            pass
        # The opening has a time and a number, which text on the screen will not have.
        tag = opening.removeprefix("%begin")
        lines: list[str] = []
        while (line := await self._line()) != f"%end{tag}":
            if line == f"%error{tag}":
                raise ParityError(f"tmux refused a command: {' '.join(lines)}. Install 3.2 or later.")
            lines.append(line)
        return lines

    async def _line(self) -> str:
        assert self._control.stdout
        line = await self._control.stdout.readline()
        if not line or line == b"%exit\n":
            raise TerminalGone
        return line.decode(errors="replace").removesuffix("\n")

    async def _client(
        self,
        words: list[str],
        variables: dict[str, str],
        **options: Any,
    ) -> asyncio.subprocess.Process:
        # A server can have its clients run commands, so they are confined as it is.
        client = await asyncio.create_subprocess_exec(
            *self._sandbox,
            *self._words,
            "-N",
            *words,
            cwd=self._folders.workspace,
            env=self._environment | variables,
            **options,
        )
        self._stack.push_async_callback(_end, client)
        return client


@asynccontextmanager
async def patiently() -> AsyncIterator[None]:
    try:
        async with time_limit(_PATIENCE_SECONDS):
            yield
    except TimeoutError:
        raise TerminalGone from None


async def _end(client: asyncio.subprocess.Process) -> None:
    """A client leaves by itself once the server has gone."""
    if client.stdin:
        client.stdin.close()
    try:
        await asyncio.wait_for(client.communicate(), _LEAVING_SECONDS)
    except TimeoutError:
        with suppress(ProcessLookupError):
            client.kill()
        await client.wait()
