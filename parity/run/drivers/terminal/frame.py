"""What an emulator shows at one moment."""

import re
from dataclasses import dataclass

from parity.screen.cells import Row, equal_runs

Size = tuple[int, int]
_LINK = re.compile(r"\x1b\]8;[^;\x07\x1b]*;([^\x07\x1b]*)(?:\x07|\x1b\\)")
_STYLE = re.compile(r"\x1b\[[0-9;:]*m")


@dataclass(frozen=True)
class CellRange:
    """Adjacent cells of one row, counted from 0."""

    row: int
    columns: range


@dataclass(frozen=True)
class Drawing:
    """All that is on the screen. None stands for what the emulator does not keep."""

    grid: list[Row]
    links: dict[CellRange, str] | None = None
    images: dict[str, str] | None = None


@dataclass(frozen=True)
class Frame:
    """The screen's text, which is quick to read."""

    size: Size
    styled: list[str]
    rows: list[str]
    # The same, with the rows that the terminal wrapped joined again.
    lines: list[str]

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def grid(self) -> list[Row]:
        from parity.screen.emulator import render

        # With room to spare, so that a character which the emulator takes for narrow cannot wrap its row.
        return render("\r\n".join(self.styled), 2 * self.size[0], self.size[1])

    def links(self) -> dict[CellRange, str]:
        from parity.screen.emulator import render

        # Each address is drawn as a background of its own, so that `render` finds its cells.
        numbers: dict[str, int] = {}

        def as_colour(link: re.Match[str]) -> str:
            number = numbers.setdefault(link[1], len(numbers))
            return "\x1b[48;2;{};{};{}m".format(*number.to_bytes(3)) if link[1] else "\x1b[m"

        coloured = _LINK.sub(as_colour, _STYLE.sub("", "\r\n".join(self.styled)))
        addresses = {f"#{number:06x}": address for address, number in numbers.items()}
        links = {}
        for y, row in enumerate(render(coloured, 2 * self.size[0], self.size[1])):
            for columns in equal_runs([cell.style.bg for cell in row]):
                colour = row[columns.start].style.bg
                if colour:
                    links[CellRange(y, columns)] = addresses[colour]
        return links

    def wrapped(self) -> set[int]:
        """Return the rows that the terminal wrapped, so that their line goes on in the next row."""
        wrapped = set()
        y = 0
        for line in self.lines:
            while y + 1 < len(self.rows) and line[len(self.rows[y]) :].strip(" "):
                line = line[len(self.rows[y]) :]
                wrapped.add(y)
                y += 1
            y += 1
        return wrapped
