"""A terminal in memory. pyte moves the cursor, erases and scrolls. It is slow to load, so import this late.

We handle styles and draw characters ourselves, since pyte drops dim, hidden and the kinds of underline, and
drops the rest of a text at an emoji's joiner.
"""

import re
from typing import Any

import pyte
from pyte import modes

from parity.screen.cells import BLANK, Cell, Row, drawn_cell, is_wide, joins_previous, trimmed
from parity.screen.style import PLAIN, Style, read_style, restyled

_SEQUENCE = re.compile(
    r"\x1b\[(?P<private>[<=>?]?)(?P<parameters>[0-9;:]*)(?P<final>[ -/]*[@-~])"
    # Titles, links, images and queries, none of which fills a cell.
    r"|\x1b[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)?"
)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_ALTERNATE_SCREEN_MODES = {47, 1047, 1049}
# Origin mode and wrapping. The other private modes that pyte knows would resize or repaint the screen.
_SUPPORTED_MODES = {6, 7}
# pyte copies the cursor's attributes into the cells that it erases. This glyph tells them from spaces.
_ERASED = "\0"


def render(text: str, columns: int, rows: int) -> list[Row]:
    """Return the rows that a terminal of this size shows after it has been sent `text`."""
    terminal = _Emulator(columns, rows)
    stream = pyte.Stream(terminal)
    # The text is already decoded. In UTF-8 mode pyte would ignore the line-drawing character set.
    stream.use_utf8 = False
    position = 0
    for match in _SEQUENCE.finditer(text):
        stream.feed(text[position : match.start()])
        position = match.end()
        if match["final"]:
            terminal.apply_sequence(match["private"], match["parameters"], match["final"])
    stream.feed(text[position:])
    return [terminal.row(y) for y in range(rows)]


def _style_of(attributes: pyte.screens.Char) -> Style:
    """Return a pyte cell's style. All of it is kept in `fg`, so pyte saves, restores and moves it."""
    return PLAIN if attributes.fg == "default" else read_style(attributes.fg)


def _parameter_number(parameter: str) -> int:
    """Return a parameter's number, without any part after a colon and cut to four digits."""
    digits = parameter.partition(":")[0][:4]
    return int(digits or 0)


class _Emulator(pyte.Screen):
    def __init__(self, columns: int, rows: int) -> None:
        super().__init__(columns, rows)
        # The main screen's rows, while the alternate screen shows.
        self._main_buffer: dict[int, Any] | None = None
        self._last_drawn = ""

    def apply_sequence(self, private: str, parameters: str, final: str) -> None:
        """Carry out the control sequence `ESC [ private parameters final`."""
        numbers = [_parameter_number(parameter) for parameter in parameters.split(";")]
        if private == "?" and final in ("h", "l"):
            self._set_private_modes(numbers, on=final == "h")
        elif private:
            return
        elif final == "m":
            style = restyled(_style_of(self.cursor.attrs), parameters)
            self.cursor.attrs = pyte.screens.Char(_ERASED, fg=str(style))
        elif final in ("S", "T"):
            self._scroll(numbers[0] or 1, up=final == "S")
        elif final == "b":
            self.draw(self._last_drawn * (numbers[0] or 1))
        elif final == "s":
            self.save_cursor()
        elif final == "u":
            self.restore_cursor()
        elif final in ("J", "K") and numbers[0] > 2:
            return  # These erase nothing that shows.
        elif final in pyte.Stream.csi:
            handler = getattr(self, pyte.Stream.csi[final])
            # Only positioning the cursor and setting the margins take two numbers.
            count = 2 if final in ("H", "f", "r") else 1
            handler(*numbers[:count])

    def draw(self, data: str) -> None:
        if self.charset or self.g0_charset is not pyte.charsets.LAT1_MAP:
            data = data.translate(self.g1_charset if self.charset else self.g0_charset)
        for character in _CONTROL.sub("", data):
            line = self.buffer[self.cursor.y]
            # Find the glyph before the cursor, which is two cells back if it is wide.
            x = self.cursor.x - 1
            if line[x].data == "":
                x -= 1
            if not joins_previous(line[x].data, character):
                self._put(character)
            elif x >= 0 and line[x].data != _ERASED:
                line[x] = line[x]._replace(data=line[x].data + character)

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        """Erase below the cursor (0), above it (1), or all (2).

        pyte's own method would paint the background only where something was drawn before.
        """
        rows: list[int] = []
        if how != 0:
            rows += range(self.cursor.y)
        if how != 1:
            rows += range(self.cursor.y + 1, self.lines)
        for y in rows:
            self.buffer[y].update(dict.fromkeys(range(self.columns), self.cursor.attrs))
        self.erase_in_line(how)

    def row(self, y: int) -> Row:
        line = self.buffer[y]
        last_used = max(line, default=-1)
        row: Row = []
        for x in range(min(last_used + 1, self.columns)):
            glyph = line[x].data
            style = _style_of(line[x])
            # What is left of a wide character that was half overwritten is blank.
            lost_right_half = is_wide(glyph) and line[x + 1].data != ""
            lost_left_half = glyph == "" and not is_wide(line[x - 1].data)
            if glyph == _ERASED or lost_right_half or lost_left_half:
                row.append(Cell(BLANK.glyph, Style(bg=style.bg)))
            else:
                row.append(drawn_cell(glyph, style))
        return trimmed(row)

    def _put(self, character: str) -> None:
        halves = [character, ""] if is_wide(character) else [character]
        if self.cursor.x + len(halves) > self.columns:
            if modes.DECAWM in self.mode:
                self.carriage_return()
                self.index()
            else:
                self.cursor.x = max(self.columns - len(halves), 0)
        if modes.IRM in self.mode:
            self.insert_characters(len(halves))
        for glyph in halves:
            self.buffer[self.cursor.y][self.cursor.x] = self.cursor.attrs._replace(data=glyph)
            self.cursor.x += 1
        self._last_drawn = character

    def _scroll(self, count: int, *, up: bool) -> None:
        top, bottom = self.margins or (0, self.lines - 1)
        saved_y = self.cursor.y
        # pyte scrolls when the cursor moves past a margin.
        self.cursor.y = bottom if up else top
        move = self.index if up else self.reverse_index
        for _ in range(min(count, self.lines)):
            move()
        self.cursor.y = saved_y

    def _set_private_modes(self, numbers: list[int], *, on: bool) -> None:
        supported = _SUPPORTED_MODES.intersection(numbers)
        if on:
            self.set_mode(*supported, private=True)
        else:
            self.reset_mode(*supported, private=True)
        if _ALTERNATE_SCREEN_MODES.isdisjoint(numbers):
            return
        if on and self._main_buffer is None:
            self.save_cursor()
            self._main_buffer = dict(self.buffer)
            self.buffer.clear()
        elif not on and self._main_buffer is not None:
            self.buffer.clear()
            self.buffer.update(self._main_buffer)
            self._main_buffer = None
            self.restore_cursor()
