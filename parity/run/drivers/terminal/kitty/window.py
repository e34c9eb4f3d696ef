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
from parity.base.event_loops import in_thread, wait_for_first, wait_until_ready
from parity.run.clock import time_limit
from parity.run.drivers.program import launched
from parity.run.drivers.terminal.frame import Drawing, Frame, Size
from parity.run.drivers.terminal.kitty.emulator import POLL_SECONDS, TIMEOUT_SECONDS, Kitty, shared_kitty
from parity.run.drivers.terminal.kitty.images import ImageIds, images_by_position
from parity.run.drivers.terminal.window import Window
from parity.run.process.launch import Command, Process
from parity.run.stage import Stage
from parity.scenario.terminal_actions import ALL_KEYS, key_parts

_KITTEN = Path(__file__).with_name("kitten.py")
_PACKAGES = {"kitty": "kitty", "Xvfb": "xvfb", "xdotool": "xdotool"}
_X_NAMES = {"C": "ctrl", "M": "alt", "S": "shift", "Enter": "Return", "Space": "space"}
_X_NAMES |= {"Backspace": "BackSpace", "PageUp": "Prior", "PageDown": "Next"}
# The focus moves whenever another run presses a key.
_FOCUS_REPORT = re.compile(rb"\x1b\[[IO]")
_ESCAPE_CODE = re.compile(r"\x1b\[[0-9;:]*m|\x1b\].*?\x1b\\")


class KittyWindow(Window):
    keys = ALL_KEYS

    def __init__(self, kitty: Kitty, description: Json, run_folder: Path) -> None:
        known = {name: value for name, value in description["env"].items() if name in ("TERM", "TERMINFO")}
        super().__init__(run_folder, known | {"KITTY_WINDOW_ID": "1"})
        self._kitty = kitty
        self._description = description
        self._images = ImageIds()
        self._has_sent = asyncio.Event()

    @staticmethod
    def why_absent() -> str | None:
        if sys.platform != "linux":
            return 'has emulator = "kitty", which needs Linux'
        lacking = [program for program in _PACKAGES if not shutil.which(program)]
        if lacking:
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
        kitty = await in_thread(shared_kitty)
        folders = stage.folders
        async with AsyncExitStack() as stack:
            window = KittyWindow(kitty, await in_thread(kitty.open_window), folders.run)
            stack.push_async_callback(window._close)
            our_end, pane_end = map(stack.enter_context, socket.socketpair())
            argv = [*window.pane_command, str(pane_end.fileno())]
            command = Command(
                argv, {"TMPDIR": str(folders.temp)}, folders.workspace, inherited=[pane_end.fileno()]
            )
            pane = await stack.enter_async_context(launched(command, stage, listener))
            async with window._connected_to(pane, our_end):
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
        height = self.size[1]
        styled = re.split("\r\n?", text)[:height]
        rows = re.split("\r\n?", bare)[:height]
        return Frame(self.size, styled, rows, bare.replace("\r", "").split("\n"))

    async def drawing(self, frame: Frame) -> Drawing:
        ids = [*map(str, self._images.possible)]
        found = json.loads(await self._ask("kitten", kitten=str(_KITTEN), args=ids))
        return Drawing(
            replace(frame, styled=found["rows"]).grid(), frame.links(), images_by_position(found["images"])
        )

    async def type(self, text: str) -> None:
        """Send the text as an input method would, which needs no key for a character."""
        await self._to_agent.put(text.encode())

    async def press(self, key: str) -> None:
        if not (key.isascii() and key.isprintable()):
            await self.type(key)
            return
        *modifiers, last = key_parts(key)
        names = [_X_NAMES[modifier] for modifier in modifiers]
        names.append(f"U{ord(last):04X}" if len(last) == 1 else _X_NAMES.get(last, last))
        self._has_sent.clear()
        await in_thread(self._kitty.press, self._description["env"]["WINDOWID"], "+".join(names))
        # Text that is typed next must not overtake it.
        await _wait_until(self._has_sent.is_set, f"pass on the key {key}")

    async def resize(self, size: Size) -> None:
        cells = {"unit": "cells", "width": size[0], "height": size[1], "incremental": False}
        await self._ask("resize-os-window", action="resize", **cells)
        await _wait_until(
            lambda: termios.tcgetwinsize(self._kitty_terminal) == size[::-1], f"make a window of {size}"
        )
        # With the size in pixels, by which programs scale their images.
        window_size = fcntl.ioctl(self._kitty_terminal, termios.TIOCGWINSZ, bytes(8))
        fcntl.ioctl(self._agent_terminal, termios.TIOCSWINSZ, window_size)
        self.size = size

    @asynccontextmanager
    async def _connected_to(self, pane: Process, our_end: socket.socket) -> AsyncIterator[None]:
        """Receive the agent's terminal from the pane, and pass bytes between it and Kitty's."""
        async with AsyncExitStack() as stack:
            self._pane = pane
            await wait_for_first(wait_until_ready(our_end.fileno()), asyncio.shield(pane.exit))
            if pane.exit.done():
                raise ParityError(
                    f"No terminal could be made: {pane.stderr.text().strip()}"
                    "\nCheck that /dev/pts is mounted."
                )
            [self._agent_terminal] = socket.recv_fds(our_end, 16, 1)[1]
            stack.callback(os.close, self._agent_terminal)
            stdin = f"/proc/{self._description['pid']}/fd/0"
            self._kitty_terminal = os.open(stdin, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
            stack.callback(os.close, self._kitty_terminal)
            tty.setraw(self._kitty_terminal)
            os.set_blocking(self._agent_terminal, False)
            self._to_agent = asyncio.Queue[bytes]()
            passing = asyncio.gather(self._pass_output(), self._queue_input(), self._pass_input())
            try:
                yield
            finally:
                passing.cancel()
                await asyncio.gather(passing, return_exceptions=True)

    async def _pass_output(self) -> None:
        while data := await _read(self._agent_terminal):
            await _write(self._kitty_terminal, self._images.passed(data))

    async def _queue_input(self) -> None:
        while data := await _read(self._kitty_terminal):
            data = _FOCUS_REPORT.sub(b"", data)
            if data:
                self._to_agent.put_nowait(data)
                self._has_sent.set()

    async def _pass_input(self) -> None:
        while True:
            await _write(self._agent_terminal, await self._to_agent.get())

    async def _ask(self, command: str, **payload: Json) -> Json:
        match = f"id:{self._description['id']}"
        return await asyncio.to_thread(lambda: self._kitty.ask(command, match=match, **payload))

    async def _close(self) -> None:
        with suppress(ParityError):
            await self._ask("close-window")


async def _wait_until(condition: Callable[[], bool], action: str) -> None:
    try:
        async with time_limit(TIMEOUT_SECONDS):
            while not condition():
                await asyncio.sleep(POLL_SECONDS)
    except TimeoutError:
        raise ParityError(f"Kitty did not {action}, so this run shows nothing. Run it again.") from None


async def _read(terminal: int) -> bytes:
    """Return the next bytes from a terminal, or b"" once its other end has closed."""
    while True:
        await wait_until_ready(terminal)
        try:
            return os.read(terminal, 2**16)
        except BlockingIOError:
            continue
        except OSError:
            return b""


async def _write(terminal: int, data: bytes) -> None:
    with suppress(OSError):
        while data:
            await wait_until_ready(terminal, to_write=True)
            with suppress(BlockingIOError):
                data = data[os.write(terminal, data) :]
