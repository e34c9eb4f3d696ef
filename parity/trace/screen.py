"""A terminal's screen as a trace stores it: a line of text and a line of styles for each row."""

import re
from collections.abc import Iterator
from typing import Any, Self

from pydantic import Field, model_validator

from parity.base.userfile import Strict
from parity.screen.cells import (
    COLUMNS,
    MASK,
    MAX_COLUMNS,
    MAX_ROWS,
    ROWS,
    Cell,
    Row,
    glyphs,
    padded,
    text_of,
)
from parity.screen.style import PLAIN, Style, as_drawn, read_style

UNREAD_IMAGE = "pixels that could not be read"
_STRETCH = re.compile(r"(\d{1,4})(?:-(\d{1,4}))? (.+)")


class Screen(Strict):
    """Rows and columns count from 1. Blanks at the end of a row, and blank rows at the end, are left out."""

    columns: int = Field(default=COLUMNS, ge=1, le=MAX_COLUMNS)
    rows: int = Field(default=ROWS, ge=1, le=MAX_ROWS)
    lines: list[str] = Field(max_length=MAX_ROWS)
    # By row, such as {"3": "1-5 bold fg=red; 9 dim"}.
    styles: dict[str, str] = {}
    # The action at which the run stopped. The screen is then what showed in place of the capture.
    stopped_at: str | None = None
    # The rows that were still changing when the time to settle was over.
    unsettled: list[int] = []
    # These two are None where the emulator does not keep them. A link's address is by its row and text.
    links: dict[str, str] | None = None
    # What each image is, by its row and column.
    images: dict[str, str] | None = None

    @model_validator(mode="after")
    def _styles_can_be_read(self) -> Self:
        for row, styles in self.styles.items():
            if not (re.fullmatch("[1-9][0-9]{0,3}", row) and int(row) <= self.rows):
                raise ValueError(f'styles: there is no row "{row}"')
            list(_read_styles(styles))
        return self

    @classmethod
    def of(cls, grid: list[Row], **fields: Any) -> Self:
        text = "\n".join(map(text_of, grid)).rstrip("\n")
        styles = {str(y): words for y, row in enumerate(grid, 1) if (words := _write_styles(row))}
        return cls(**fields | {"lines": text.split("\n") if text else [], "styles": styles})

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def is_blank(self) -> bool:
        return not (self.text.replace(MASK, "").strip() or self.images)

    def grid(self) -> list[Row]:
        """As far down as anything is drawn."""
        grid = [[Cell(glyph) for glyph in glyphs(line)] for line in self.lines]
        for number, styles in self.styles.items():
            y = int(number) - 1
            grid += [[] for _ in range(y + 1 - len(grid))]
            for columns, style in _read_styles(styles):
                grid[y] = padded(grid[y], columns.stop)
                for x in columns:
                    grid[y][x] = _painted(grid[y][x].glyph, style)
        return grid


def _write_styles(row: Row) -> str:
    """A stretch runs on over the blanks between words, on which its style would not show."""
    found: list[tuple[int, int, Style]] = []
    is_open = False
    for x, cell in enumerate(row, 1):
        is_open = is_open and _painted(cell.glyph, found[-1][2]) == cell
        if not is_open and cell.style != PLAIN:
            found.append((x, x, cell.style))
            is_open = True
        elif is_open and cell.style != PLAIN:
            found[-1] = found[-1][0], x, found[-1][2]
    return "; ".join(
        f"{first}-{last} {style}" if last > first else f"{first} {style}" for first, last, style in found
    )


def _painted(glyph: str, style: Style) -> Cell:
    return Cell(glyph, as_drawn(style, blank=glyph == " "))


def _read_styles(text: str) -> Iterator[tuple[range, Style]]:
    for stretch in text.split("; "):
        match = _STRETCH.fullmatch(stretch)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= 2 * MAX_COLUMNS:
            raise ValueError(
                f'styles: expected columns and a style, such as "1-5 bold", found "{stretch[:60]}"'
            )
        yield range(int(match[1]) - 1, int(match[2] or match[1])), read_style(match[3])
