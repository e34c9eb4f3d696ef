"""A terminal that a window of Kitty shows.

Kitty serves many runs, so the agent cannot be its child. The agent has a terminal of its own, under its
supervisor and in its sandbox, and we pass the bytes between the two.
"""

import asyncio
import fcntl
import json
import os
import re
import shutil
import socket
import sys
import termios
import tty
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from parity.base import Json
from parity.base.errors import ParityError
from parity.base.event_loops import first_of, in_thread, ready
from parity.run.clock import time_limit
from parity.run.drivers.program import launched
from parity.run.drivers.terminal.frame import Drawing, Frame, Size
from parity.run.drivers.terminal.kitty.emulator import PATIENCE_SECONDS, POLL_SECONDS, Kitty, shared_kitty
from parity.run.drivers.terminal.kitty.images import ImageIds, placed
from parity.run.drivers.terminal.window import Window
from parity.run.process.launch import Command, Process
from parity.run.stage import Stage
from parity.scenario.terminal import ALL_KEYS, key_parts

_KITTEN = Path(__file__).with_name("kitten.py")
_PACKAGES = {"kitty": "kitty", "Xvfb": "xvfb", "xdotool": "xdotool"}
_X_NAMES = {"C": "ctrl", "M": "alt", "S": "shift", "Enter": "Return", "Space": "space"}
_X_NAMES |= {"Backspace": "BackSpace", "PageUp": "Prior", "PageDown": "Next"}
# The focus moves whenever another run presses a key.
_FOCUS_REPORT = re.compile(rb"\x1b\[[IO]")
_ESCAPE_CODE = re.compile(r"\x1b\[[0-9;:]*m|\x1b\].*?\x1b\\")


class KittyWindow(Window):
    keys = ALL_KEYS

    def __init__(self, kitty: Kitty, described: Json, run: Path) -> None:
        known = {name: value for name, value in described["env"].items() if name in ("TERM", "TERMINFO")}
        super().__init__(run, known | {"KITTY_WINDOW_ID": "1"})
        self._kitty, self._described = kitty, described
        self._images, self._has_sent = ImageIds(), asyncio.Event()

    @staticmethod
    def why_absent() -> str | None:
        if sys.platform != "linux":
            return 'has emulator = "kitty", which needs Linux'
        if lacking := [program for program in _PACKAGES if not shutil.which(program)]:
            packages = " ".join(_PACKAGES[program] for program in lacking)
            return f"needs {lacking[0]}, which is not on PATH (apt install {packages})"
        return None

    @staticmethod
    @asynccontextmanager
    async def opened(
        stage: Stage, listener: socket.socket | None, sizes: list[Size], *, interactive: bool
    ) -> AsyncIterator[Window]:
        if interactive:
            raise ParityError(
                'Kitty has a display of its own, so --interactive needs emulator = "tmux".'
                " Change that, or leave the option out."
            )
        kitty, folders = await in_thread(shared_kitty), stage.folders
        async with AsyncExitStack() as stack:
            window = KittyWindow(kitty, await in_thread(kitty.open_window), folders.run)
            stack.push_async_callback(window._close)
            door, theirs = map(stack.enter_context, socket.socketpair())
            words = [*window.pane, str(theirs.fileno())]
            command = Command(
                words, {"TMPDIR": str(folders.temp)}, folders.workspace, inherited=[theirs.fileno()]
            )
            pane = await stack.enter_async_context(launched(command, stage, listener))
            async with window._joined(pane, door):
                await window.resize(sizes[0])
                yield window
                if window.has_ended_by_itself:
                    await pane.count_as_ended()

    async def frame(self) -> Frame:
        if self._pane.exit.done():
            self.note_dead_pane()
        # Each row ends in CR, and one that did not wrap in LF too.
        text = await self._ask("get-text", extent="screen", ansi=True, wrap_markers=True) or ""
        bare = _ESCAPE_CODE.sub("", text)
        styled, rows = (re.split("\r\n?", each)[: self.size[1]] for each in (text, bare))
        return Frame(self.size, styled, rows, bare.replace("\r", "").split("\n"))

    async def drawing(self, frame: Frame) -> Drawing:
        ids = [*map(str, self._images.possible)]
        found = json.loads(await self._ask("kitten", kitten=str(_KITTEN), args=ids))
        return Drawing(replace(frame, styled=found["rows"]).grid(), frame.links(), placed(found["images"]))

    async def type(self, text: str) -> None:
        """As from an input method, which needs no key for a character."""
        await self._to_agent.put(text.encode())

    async def press(self, key: str) -> None:
        if not (key.isascii() and key.isprintable()):
            await self.type(key)
            return
        *held, last = key_parts(key)
        names = [
            *map(_X_NAMES.__getitem__, held),
            f"U{ord(last):04X}" if len(last) == 1 else _X_NAMES.get(last, last),
        ]
        self._has_sent.clear()
        await in_thread(self._kitty.press, self._described["env"]["WINDOWID"], "+".join(names))
        # Text that is typed next must not overtake it.
        await _until(self._has_sent.is_set, f"pass on the key {key}")

    async def resize(self, size: Size) -> None:
        cells = {"unit": "cells", "width": size[0], "height": size[1], "incremental": False}
        await self._ask("resize-os-window", action="resize", **cells)
        await _until(lambda: termios.tcgetwinsize(self._screen) == size[::-1], f"make a window of {size}")
        # With the size in pixels, by which programs scale their images.
        fcntl.ioctl(self._agent, termios.TIOCSWINSZ, fcntl.ioctl(self._screen, termios.TIOCGWINSZ, bytes(8)))
        self.size = size

    @asynccontextmanager
    async def _joined(self, pane: Process, door: socket.socket) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            self._pane = pane
            await first_of(ready(door.fileno()), asyncio.shield(pane.exit))
            if pane.exit.done():
                raise ParityError(
                    f"No terminal could be made: {pane.stderr.text().strip()}"
                    "\nCheck that /dev/pts is mounted."
                )
            [self._agent] = socket.recv_fds(door, 16, 1)[1]
            stack.callback(os.close, self._agent)
            stdin = f"/proc/{self._described['pid']}/fd/0"
            self._screen = os.open(stdin, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
            stack.callback(os.close, self._screen)
            tty.setraw(self._screen)
            os.set_blocking(self._agent, False)
            self._to_agent = asyncio.Queue[bytes]()
            passing = asyncio.gather(self._pass_output(), self._take_input(), self._pass_input())
            try:
                yield
            finally:
                passing.cancel()
                await asyncio.gather(passing, return_exceptions=True)

    async def _pass_output(self) -> None:
        while data := await _read(self._agent):
            await _write(self._screen, self._images.passed(data))

    async def _take_input(self) -> None:
        while data := await _read(self._screen):
            if data := _FOCUS_REPORT.sub(b"", data):
                self._to_agent.put_nowait(data)
                self._has_sent.set()

    async def _pass_input(self) -> None:
        while True:
            await _write(self._agent, await self._to_agent.get())

    async def _ask(self, command: str, **payload: Json) -> Json:
        match = f"id:{self._described['id']}"
        return await asyncio.to_thread(lambda: self._kitty.ask(command, match=match, **payload))

    async def _close(self) -> None:
        with suppress(ParityError):
            await self._ask("close-window")


async def _until(condition: Callable[[], bool], deed: str) -> None:
    try:
        async with time_limit(PATIENCE_SECONDS):
            while not condition():
                await asyncio.sleep(POLL_SECONDS)
    except TimeoutError:
        raise ParityError(f"Kitty did not {deed}, so this run shows nothing. Run it again.") from None


async def _read(terminal: int) -> bytes:
    """Empty once its other end has closed."""
    while True:
        await ready(terminal)
        try:
            return os.read(terminal, 2**16)
        except BlockingIOError:
            continue
        except OSError:
            return b""


async def _write(terminal: int, data: bytes) -> None:
    with suppress(OSError):
        while data:
            await ready(terminal, to_write=True)
            with suppress(BlockingIOError):
                data = data[os.write(terminal, data) :]
