"""`MemoryScreen`: renders terminal output in memory, to test what a program draws."""

from collections.abc import Iterator

from parity.base.errors import ParityError
from parity.screen.cells import COLUMNS, MAX_COLUMNS, MAX_ROWS, ROWS, Cell, glyphs, padded
from parity.trace.screen import Screen


class MemoryScreen:
    """What a terminal shows after printing `output`, which may hold escape codes.

    A line feed also returns to the first column, as it does for a program that prints to a terminal.
    Two screens are equal if all their cells are.

    Attributes:
        cells: The rows of cells, each with its glyph and style. A terminal run compares the same cells.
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
        """The text without its styles, and without the blanks at the end of each row and of the screen."""
        return self._screen.text

    def find(self, text: str) -> list[Cell]:
        """Return the cells where `text` first appears within one row, or raise AssertionError."""
        wanted = glyphs(text)
        for row in self.cells:
            for column in range(len(row)):
                cells = row[column : column + len(wanted)]
                if cells and [cell.glyph for cell in cells] == wanted:
                    return cells
        raise AssertionError(f"{text!r} is not on the screen:\n{self.text}")

    def __str__(self) -> str:
        """Return each row, with its styles on the line below."""
        return "\n".join(self._lines())

    def __repr__(self) -> str:
        return str(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MemoryScreen) and self.cells == other.cells

    def _lines(self) -> Iterator[str]:
        lines = self._screen.lines
        for index in range(len(self._screen.grid())):
            # A row may have styles and no text.
            text = lines[index] if index < len(lines) else ""
            yield f"|{text}"
            styles = self._screen.styles.get(str(index + 1))
            if styles:
                yield f"  {styles}"
