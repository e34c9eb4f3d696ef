"""Reading what tmux shows."""

import asyncio
import os
import termios
from contextlib import AsyncExitStack, suppress

from parity.run.drivers.terminal.frame import Frame, Size
from parity.run.drivers.terminal.tmux import POLL_SECONDS, Tmux, patiently
from parity.screen.cells import Cell, Row, trimmed
from parity.screen.style import Style


class Display:
    """`capture-pane` leaves out the end of a row that was erased in colour, as status bars are.

    Only a client is told of those cells, so one is attached, on a terminal of ours.
    """

    def __init__(self, tmux: Tmux, largest: Size) -> None:
        # One more row for the status line, which a person sees.
        self._tmux, self._size = tmux, (largest[0], largest[1] + 1)
        self._drawing: bytearray | None = None
        self._redraws = 0

    async def attach(self, stack: AsyncExitStack) -> None:
        ours, theirs = os.openpty()
        for descriptor in (ours, theirs):
            stack.callback(os.close, descriptor)
        termios.tcsetwinsize(theirs, self._size[::-1])
        os.set_blocking(ours, False)
        loop = asyncio.get_running_loop()
        loop.add_reader(ours, self._read, ours)
        stack.callback(loop.remove_reader, ours)
        # Every system describes this terminal. It cannot erase in colour, so tmux draws spaces.
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        await self._tmux.attach({"TERM": "screen-256color"}, "RGB,title", start_new_session=True, **streams)

    async def frame(self, size: Size) -> Frame:
        lines = await self._tmux.ask("capture-pane -peN", "capture-pane -pN", "capture-pane -pJ")
        rows = size[1]
        return Frame(size, lines[:rows], lines[rows : 2 * rows], lines[2 * rows :])

    async def whole_grid(self, frame: Frame) -> list[Row]:
        """The frame's cells, with the backgrounds that it lacks."""
        from parity.screen.emulator import render

        painted = render(await self._redrawn(), *self._size)
        return [
            trimmed(row + [Cell(" ", Style(bg=cell.style.bg)) for cell in more[len(row) : frame.size[0]]])
            for row, more in zip(frame.grid(), painted, strict=False)
        ]

    async def _redrawn(self) -> str:
        """tmux sends a new title and then draws all anew, so a whole drawing lies between two titles."""
        self._drawing = drawing = bytearray()
        titles = []
        for _ in range(2):
            self._redraws += 1
            titles.append(title := f"parity {self._redraws}.")
            await self._tmux.ask(f"set -g set-titles-string '{title}'")
            async with patiently():
                while title.encode() not in drawing:
                    await asyncio.sleep(POLL_SECONDS / 5)
        self._drawing = None
        text = drawing.decode(errors="replace")
        return text[text.rindex("\x1b", 0, text.index(titles[0])) : text.index(titles[1])]

    def _read(self, descriptor: int) -> None:
        with suppress(OSError):
            data = os.read(descriptor, 2**16)
            if self._drawing is not None:
                self._drawing += data
