"""A terminal's screen in memory."""

from collections.abc import Iterator

from parity.base.errors import ParityError
from parity.screen.cells import COLUMNS, MAX_COLUMNS, MAX_ROWS, ROWS, Cell, glyphs, padded
from parity.trace.screen import Screen


class MemoryScreen:
    """What a terminal shows after `output`, in the cells that a terminal run compares.

    A line feed also returns to the first column, as it does for a program that prints to a terminal.
    """

    def __init__(self, output: str | bytes, *, columns: int = COLUMNS, rows: int = ROWS) -> None:
        from parity.screen.emulator import render

        if not (2 <= columns <= MAX_COLUMNS and 1 <= rows <= MAX_ROWS):
            raise ParityError(
                f"A screen has 2 to {MAX_COLUMNS} columns and 1 to {MAX_ROWS} rows. Give a size within those."
            )
        text = output.decode(errors="replace") if isinstance(output, bytes) else output
        grid = render(text.replace("\n", "\r\n"), columns, rows)
        self._screen = Screen.of(grid, columns=columns, rows=rows)
        self.cells: list[list[Cell]] = [padded(row, columns) for row in grid]

    @property
    def text(self) -> str:
        """The glyphs alone, without the blanks at the end of each row and of the screen."""
        return self._screen.text

    def find(self, text: str) -> list[Cell]:
        """The cells of the first place where one row shows `text`."""
        wanted = glyphs(text)
        for row in self.cells:
            for x in range(len(row)):
                if wanted and [cell.glyph for cell in row[x : x + len(wanted)]] == wanted:
                    return row[x : x + len(wanted)]
        raise AssertionError(f"{text!r} is not on the screen:\n{self.text}")

    def __str__(self) -> str:
        """Each row, with its styles below it."""
        return "\n".join(self._lines())

    def __repr__(self) -> str:
        return str(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MemoryScreen) and self.cells == other.cells

    def _lines(self) -> Iterator[str]:
        lines, styles = self._screen.lines, self._screen.styles
        for y in range(len(self._screen.grid())):
            yield "|" + "".join(lines[y : y + 1])
            if words := styles.get(str(y + 1)):
                yield f"  {words}"
