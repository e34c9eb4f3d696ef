"""Reading what tmux shows."""

import asyncio
import os
import termios
from contextlib import AsyncExitStack, suppress

from parity.run.drivers.terminal.frame import Frame, Size
from parity.run.drivers.terminal.tmux.server import Tmux, tmux_time_limit
from parity.run.drivers.terminal.window import POLL_SECONDS
from parity.screen.cells import Cell, Row, trimmed
from parity.screen.style import Style


class ScreenReader:
    """Reads the screen through `capture-pane`, and through a client that draws on a terminal of ours.

    `capture-pane` leaves out the end of a row that was erased in colour, as status bars are. Only a client is
    told of those cells.
    """

    def __init__(self, tmux: Tmux, largest: Size) -> None:
        self._tmux = tmux
        # One more row for the status line, which a person sees.
        self._size = largest[0], largest[1] + 1
        self._drawing: bytearray | None = None
        self._redraws = 0

    async def attach(self, stack: AsyncExitStack) -> None:
        our_end, client_end = os.openpty()
        for descriptor in (our_end, client_end):
            stack.callback(os.close, descriptor)
        termios.tcsetwinsize(client_end, self._size[::-1])
        os.set_blocking(our_end, False)
        loop = asyncio.get_running_loop()
        loop.add_reader(our_end, self._read, our_end)
        stack.callback(loop.remove_reader, our_end)
        # Every system describes this terminal. It cannot erase in colour, so tmux draws spaces.
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], client_end)
        await self._tmux.attach({"TERM": "screen-256color"}, "RGB,title", start_new_session=True, **streams)

    async def frame(self, size: Size) -> Frame:
        lines = await self._tmux.ask("capture-pane -peN", "capture-pane -pN", "capture-pane -pJ")
        rows = size[1]
        return Frame(size, lines[:rows], lines[rows : 2 * rows], lines[2 * rows :])

    async def grid_with_backgrounds(self, frame: Frame) -> list[Row]:
        """Return the frame's cells, with the backgrounds that `capture-pane` left out."""
        from parity.screen.emulator import render

        painted = render(await self._force_redraw(), *self._size)
        grid = []
        for row, painted_row in zip(frame.grid(), painted, strict=False):
            erased = [Cell(" ", Style(bg=cell.style.bg)) for cell in painted_row[len(row) : frame.size[0]]]
            grid.append(trimmed(row + erased))
        return grid

    async def _force_redraw(self) -> str:
        """Return one whole drawing. tmux redraws after each new title, so one lies between two titles."""
        drawing = bytearray()
        self._drawing = drawing
        titles = []
        for _ in range(2):
            self._redraws += 1
            title = f"parity {self._redraws}."
            titles.append(title)
            await self._tmux.ask(f"set -g set-titles-string '{title}'")
            async with tmux_time_limit():
                while title.encode() not in drawing:
                    await asyncio.sleep(POLL_SECONDS / 5)
        self._drawing = None
        text = drawing.decode(errors="replace")
        start = text.rindex("\x1b", 0, text.index(titles[0]))
        return text[start : text.index(titles[1])]

    def _read(self, descriptor: int) -> None:
        with suppress(OSError):
            data = os.read(descriptor, 2**16)
            if self._drawing is not None:
                self._drawing += data
