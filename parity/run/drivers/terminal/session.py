"""Playing a scenario's actions on a terminal."""

import asyncio
import re
import time
from collections.abc import Sequence
from itertools import zip_longest

from parity.base.word_diff import contains_words
from parity.run.drivers.terminal.frame import CellRange, Frame
from parity.run.drivers.terminal.window import POLL_SECONDS, TerminalGone, Window
from parity.run.stage import Stage
from parity.run.watchdog import Signal
from parity.scenario.terminal_actions import Action
from parity.screen.cells import MASK, Row, text_of
from parity.trace.screen import Screen
from parity.trace.screen_masking import masked_grid, masked_links

# Longer than a frame of any spinner, and than the delay with which tmux passes a new size on.
QUIET_SECONDS = 0.5
SETTLING_SECONDS = 5.0
# Agents take keys that come with no pause for a paste, in which Enter is only a line break.
_PAUSE_SECONDS = 0.15
_LONGEST_PAUSE_SECONDS = 1.0
# Where a run stops after its last capture. No capture can have this name.
_AFTER_THE_CAPTURES = "(end)"


class TerminalSession:
    def __init__(self, stage: Stage, window: Window) -> None:
        self.screens: dict[str, Screen] = {}
        self.last = Screen(lines=[])
        self.is_gone = False
        self._stage = stage
        self._window = window
        self._must_stop = False
        self._must_interrupt = False
        self._has_drawn = False

    def signal(self, name: Signal) -> None:
        """Note the signal for later, since the screen must be read before the terminal is closed."""
        if name == "kill":
            self._must_stop = True
        else:
            self._must_interrupt = True

    async def play(self, actions: Sequence[Action]) -> bool:
        """Perform the actions, and return whether all were done.

        If not, the next capture holds what showed instead.
        """
        for index, action in enumerate(actions):
            name = next((each.capture for each in actions[index:] if each.capture), _AFTER_THE_CAPTURES)
            try:
                if await self._perform(action, name):
                    continue
                await self._capture(await self._frame(), name)
            except TerminalGone:
                self.is_gone = True
            self.screens[name] = self.last.model_copy(update={"stopped_at": str(action)})
            return False
        return True

    async def finish(self, *, until_exit: bool, settle: bool) -> None:
        """Give the last action time to take effect, and a person time to look around."""
        try:
            if settle:
                await self._settle(_AFTER_THE_CAPTURES, QUIET_SECONDS, SETTLING_SECONDS)
            while (until_exit or self._window.is_watched) and not self._is_over:
                await self._next_frame()
            await self._capture(await self._frame(), _AFTER_THE_CAPTURES)
        except TerminalGone:
            self.is_gone = True

    async def note_unread_input(self) -> None:
        """Record it if the agent never reads what was typed.

        The terminal echoes what is typed, so an agent that hangs can seem to follow the scenario.
        """
        deadline = time.monotonic() + SETTLING_SECONDS
        while self._window.has_unread_input and not self._is_over:
            if time.monotonic() > deadline:
                stopped = {"stopped_at": "input that it never read"}
                self.screens[_AFTER_THE_CAPTURES] = self.last.model_copy(update=stopped)
                return
            await asyncio.sleep(POLL_SECONDS)

    @property
    def _is_over(self) -> bool:
        return self._must_stop or self._window.exit_code() is not None

    async def _perform(self, action: Action, name: str) -> bool:
        """Perform one action, and return whether it was done. `name` is that of the next capture."""
        if action.wait:
            return await self._wait_for_text(action.wait, name)
        # A start can take much longer than any settling. But an agent may also want input before it draws.
        await self._wait_for_first_drawing(float("inf") if action.capture else SETTLING_SECONDS)
        if action.capture:
            frame, changing_rows = await self._settle(name, QUIET_SECONDS, SETTLING_SECONDS)
            if self._must_stop:
                return False
            await self._capture(frame, name)
            self.screens[name] = self.last.model_copy(update={"unsettled": changing_rows})
            return True
        await self._settle(name, _PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
        if self._is_over:
            return False
        if action.resize:
            await self._window.resize((action.resize[0], action.resize[1]))
        elif action.press:
            await self._window.press(action.press)
        else:
            await self._window.type(action.type or "")
        return True

    async def _wait_for_first_drawing(self, longest: float) -> None:
        deadline = time.monotonic() + longest
        while not (self._has_drawn or self._is_over) and time.monotonic() < deadline:
            await self._next_frame()
        self._has_drawn = True

    async def _wait_for_text(self, text: str, name: str) -> bool:
        while not self._is_over:
            frame = await self._next_frame()
            if contains_words(frame.text, text):
                return True
        # An agent's last words can reach the screen after it has ended.
        frame, _ = await self._settle(name, QUIET_SECONDS, SETTLING_SECONDS)
        return not self._must_stop and contains_words(frame.text, text)

    async def _settle(self, name: str, quiet: float, longest: float) -> tuple[Frame, list[int]]:
        """Wait until the screen has been still for `quiet` seconds, apart from masked values.

        Return the last frame and, if it was not still within `longest` seconds, the rows that keep changing.
        """
        frame = await self._frame()
        grid = self._masked(frame.grid(), frame, name)
        requests = len(self._stage.player.exchanges)
        began = time.monotonic()
        still_since = began
        changed_at: dict[int, float] = {}
        while not self._must_stop:
            # The clock is read ahead of the screen, so a pause of our own never passes for stillness.
            now = time.monotonic()
            old_frame = frame
            frame = await self._next_frame()
            if frame != old_frame:
                old_grid = grid
                grid = self._masked(frame.grid(), frame, name)
                rows = [y for y, (old, new) in enumerate(zip_longest(old_grid, grid), 1) if old != new]
                if rows:
                    still_since = time.monotonic()
                    changed_at |= dict.fromkeys(rows, still_since)
            if requests != len(self._stage.player.exchanges):
                requests = len(self._stage.player.exchanges)
                still_since = time.monotonic()
            if now - still_since >= quiet:
                break
            if now - began >= longest:
                return frame, sorted(y for y, when in changed_at.items() if when > began + longest / 2)
        return frame, []

    async def _next_frame(self) -> Frame:
        await asyncio.sleep(POLL_SECONDS)
        if self._must_interrupt:
            self._must_interrupt = False
            await self._window.press("C-c")
        return await self._frame()

    async def _frame(self) -> Frame:
        frame = await self._window.frame()
        if frame.text.strip():
            self._has_drawn = True
        return frame

    async def _capture(self, frame: Frame, name: str) -> None:
        drawing = await self._window.drawing(frame)
        grid = self._masked(drawing.grid, frame, name)
        links = None
        if drawing.links is not None:
            places = {_link_label(grid, cells): address for cells, address in drawing.links.items()}
            links = masked_links(places, self._stage.masker, name)
        self.last = Screen.of(
            grid, columns=frame.size[0], rows=frame.size[1], links=links, images=drawing.images
        )

    def _masked(self, grid: list[Row], frame: Frame, name: str) -> list[Row]:
        return masked_grid(grid, self._stage.masker, name, frame.wrapped())


def _link_label(grid: list[Row], link: CellRange) -> str:
    """Name a link by its row and text, and not by its column, which a masked value ahead of it may move."""
    row = grid[link.row]
    before = _text_with_short_masks(row[: link.columns.start])
    text = _text_with_short_masks(row[link.columns.start : link.columns.stop])
    earlier = before.count(text) if text else link.columns.start
    number = f", number {earlier + 1}" if earlier else ""
    return f"row {link.row + 1}{number}: {text}"


def _text_with_short_masks(cells: Row) -> str:
    return re.sub(f"{MASK}+", MASK, text_of(cells))
