"""A terminal's screen as a trace stores it: a line of text and a line of styles for each row."""

import re
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field, model_validator

from parity.base.validation import StrictModel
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
_STYLED_COLUMNS = re.compile(r"(\d{1,4})(?:-(\d{1,4}))? (.+)")


class Screen(StrictModel):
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
    # A description of each image, by its row and column.
    images: dict[str, str] | None = None

    @model_validator(mode="after")
    def _check_styles(self) -> Self:
        for row, styles in self.styles.items():
            if not (re.fullmatch("[1-9][0-9]{0,3}", row) and int(row) <= self.rows):
                raise ValueError(f'styles: there is no row "{row}"')
            _read_styles(styles)
        return self

    @classmethod
    def of(cls, grid: list[Row], **fields: Any) -> Self:
        """Build a screen from a grid of cells. `fields` gives the screen's other fields."""
        text = "\n".join(map(text_of, grid)).rstrip("\n")
        lines = text.split("\n") if text else []
        styles = {}
        for number, row in enumerate(grid, 1):
            row_styles = _write_styles(row)
            if row_styles:
                styles[str(number)] = row_styles
        return cls(**fields | {"lines": lines, "styles": styles})

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def is_blank(self) -> bool:
        return not (self.text.replace(MASK, "").strip() or self.images)

    def grid(self) -> list[Row]:
        """Return the rows of cells, as far down as anything is drawn."""
        grid = [[Cell(glyph) for glyph in glyphs(line)] for line in self.lines]
        for number, styles in self.styles.items():
            y = int(number) - 1
            while len(grid) <= y:
                grid.append([])
            for columns, style in _read_styles(styles):
                grid[y] = padded(grid[y], columns.stop)
                for x in columns:
                    grid[y][x] = _paint(grid[y][x].glyph, style)
        return grid


@dataclass
class _StyledColumns:
    first: int
    last: int
    style: Style

    def __str__(self) -> str:
        if self.last > self.first:
            return f"{self.first}-{self.last} {self.style}"
        return f"{self.first} {self.style}"


def _write_styles(row: Row) -> str:
    """Spell the styles of a row, as in `1-5 bold; 9 dim`.

    A stretch runs on over the blanks between words, if its style would not show on them.
    """
    stretches: list[_StyledColumns] = []
    current = None
    for column, cell in enumerate(row, 1):
        if current and _paint(cell.glyph, current.style) != cell:
            current = None
        if cell.style == PLAIN:
            continue
        if current:
            current.last = column
        else:
            current = _StyledColumns(column, column, cell.style)
            stretches.append(current)
    return "; ".join(map(str, stretches))


def _paint(glyph: str, style: Style) -> Cell:
    return Cell(glyph, as_drawn(style, blank=glyph == " "))


def _read_styles(text: str) -> list[tuple[range, Style]]:
    """Parse what `_write_styles` wrote, or raise ValueError. The columns of the result count from 0."""
    return [_read_stretch(stretch) for stretch in text.split("; ")]


def _read_stretch(text: str) -> tuple[range, Style]:
    match = _STYLED_COLUMNS.fullmatch(text)
    if match:
        first = int(match[1])
        last = int(match[2] or match[1])
        if 1 <= first <= last <= 2 * MAX_COLUMNS:
            return range(first - 1, last), read_style(match[3])
    raise ValueError(f'styles: expected columns and a style, such as "1-5 bold", found "{text[:60]}"')
