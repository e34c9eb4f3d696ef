"""A terminal in a tmux server of its own."""

import asyncio
import os
import re
import shutil
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from parity.base.errors import ParityError
from parity.run.drivers.program import launched
from parity.run.drivers.terminal.frame import Drawing, Frame, Size
from parity.run.drivers.terminal.tmux.screen_reader import ScreenReader
from parity.run.drivers.terminal.tmux.server import Tmux
from parity.run.drivers.terminal.window import TerminalGone, Window
from parity.run.process.launch import Command
from parity.run.stage import Stage
from parity.scenario.terminal_actions import KEYS

_NO_TMUX = "needs tmux, which is not on PATH (apt install tmux, brew install tmux)"
_TMUX_NAMES = {"S-Tab": "BTab", "Backspace": "BSpace", "Insert": "IC", "Delete": "DC"}
# Each byte is an argument, and tmux's parser takes only so many.
_BYTES_PER_COMMAND = 256
_FIRST_VERSION_WITH_LINKS = [3, 4]


class TmuxWindow(Window):
    keys = KEYS

    def __init__(self, tmux: Tmux, screen_reader: ScreenReader, run_folder: Path) -> None:
        # Every system describes xterm, and agents know it.
        super().__init__(run_folder, {"TERM": "xterm-256color"})
        self._tmux = tmux
        self._screen_reader = screen_reader
        self._person: asyncio.subprocess.Process | None = None

    @staticmethod
    def why_absent() -> str | None:
        return None if shutil.which("tmux") else _NO_TMUX

    @staticmethod
    @asynccontextmanager
    async def opened(
        stage: Stage, listener: socket.socket | None, sizes: list[Size], *, interactive: bool
    ) -> AsyncIterator[Window]:
        async with AsyncExitStack() as clients:
            tmux = Tmux(stage.folders, clients, stage.sandbox_prefix())
            largest = max(size[0] for size in sizes), max(size[1] for size in sizes)
            screen_reader = ScreenReader(tmux, largest)
            window = TmuxWindow(tmux, screen_reader, stage.folders.run)
            async with launched(tmux.server(), stage, listener) as server:
                try:
                    await window._open(sizes[0])
                    await screen_reader.attach(clients)
                    if interactive:
                        await window._attach_person()
                except TerminalGone:
                    reason = server.stderr.text().strip() or "it does not answer"
                    raise ParityError(f"tmux did not start: {reason}. Install 3.2 or later.") from None
                try:
                    yield window
                finally:
                    await window._detach_person()
                if window.has_ended_by_itself:
                    await server.count_as_ended()

    def start(self, command: Command) -> None:
        self._tmux.remove_socket()
        super().start(command)

    @property
    def is_watched(self) -> bool:
        return self._person is not None and self._person.returncode is None

    async def frame(self) -> Frame:
        if await self._tmux.ask("display-message -p '#{pane_dead}'") == ["1"]:
            self.note_dead_pane()
        return await self._screen_reader.frame(self.size)

    async def drawing(self, frame: Frame) -> Drawing:
        [version] = await self._tmux.ask("display-message -p '#{version}'")
        version_numbers = [int(number) for number in re.findall(r"\d+", version)]
        grid = await self._screen_reader.grid_with_backgrounds(frame)
        links = frame.links() if version_numbers >= _FIRST_VERSION_WITH_LINKS else None
        return Drawing(grid, links)

    async def type(self, text: str) -> None:
        data = text.encode()
        for start in range(0, len(data), _BYTES_PER_COMMAND):
            await self._tmux.ask(f"send-keys -H {data[start : start + _BYTES_PER_COMMAND].hex(' ')}")

    async def press(self, key: str) -> None:
        if len(key) == 1:
            await self.type(key)
        else:
            name = re.sub("|".join(_TMUX_NAMES), lambda match: _TMUX_NAMES[match[0]], key)
            await self._tmux.ask(f"send-keys '{name}'")

    async def resize(self, size: Size) -> None:
        await self._tmux.ask(f"resize-window -x {size[0]} -y {size[1]}")
        self.size = size

    async def show_status(self, text: str) -> None:
        if self.is_watched:
            harmless = re.sub(r"[^\w .:\]-]", "?", text)
            await self._tmux.ask(f"set -g @status '{harmless}'")

    async def _open(self, size: Size) -> None:
        # tmux gives a command of several words to no shell.
        await self._tmux.connect("-x", str(size[0]), "-y", str(size[1]), "--", *self.pane_command)
        # Once it is resized by a command, a window no longer follows the size of its clients.
        await self.resize(size)

    async def _attach_person(self) -> None:
        names = ("TERM", "TERMINFO", "TERMINFO_DIRS", "COLORTERM")
        variables = {name: os.environ[name] for name in names if name in os.environ}
        self._person = await self._tmux.attach(variables, "256")

    async def _detach_person(self) -> None:
        """Detach the person's client. Their terminal is restored only if it exits before the server."""
        if self._person and self.is_watched:
            with suppress(TerminalGone, TimeoutError):
                await self._tmux.ask("detach-client -a")
                await asyncio.wait_for(self._person.wait(), 2)
