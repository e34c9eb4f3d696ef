"""The cells of a terminal's grid, and how text divides into them."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias

from parity.screen.style import PLAIN, Style, as_drawn

COLUMNS = 80
ROWS = 24
# These are beyond any real window, and small enough that a mistyped size cannot use up the memory.
MAX_COLUMNS = 500
MAX_ROWS = 200
# Stands in each cell of a volatile value. Every font has it, and no progress bar is made of it.
MASK = "¤"
_JOINER = "\u200d"


class Cell(NamedTuple):
    # A character with its combining marks. Empty in the right half of a wide character.
    glyph: str = " "
    style: Style = PLAIN


BLANK = Cell()
# Plain blanks at the end of a row are left out.
Row: TypeAlias = list[Cell]


def drawn_cell(glyph: str, style: Style) -> Cell:
    """Return the cell as it looks, so that two cells which look the same are equal."""
    if style.hidden or glyph in (" ", "\u00a0"):
        return Cell(" ", as_drawn(style, blank=True))
    return Cell(unicodedata.normalize("NFC", glyph), as_drawn(style, blank=False))


def joins_previous(glyph: str, character: str) -> bool:
    """Return whether `character` goes into the cell that holds `glyph`, as a combining mark does."""
    if character <= "\u00ff":
        return False
    return glyph.endswith(_JOINER) or unicodedata.category(character) in ("Mn", "Me", "Cf")


def is_wide(glyph: str) -> bool:
    return bool(glyph) and unicodedata.east_asian_width(glyph[0]) in "WF"


def glyphs(text: str) -> list[str]:
    """Return the glyph of each cell that `text` takes. A wide character is followed by an empty one."""
    clusters: list[str] = []
    for character in text:
        if clusters and joins_previous(clusters[-1], character):
            clusters[-1] += character
        else:
            clusters.append(character)
    cells = []
    for cluster in clusters:
        cells.append(cluster)
        if is_wide(cluster):
            cells.append("")
    return cells


def text_of(row: Row) -> str:
    return "".join(cell.glyph for cell in row).rstrip(" ")


def padded(row: Row, width: int) -> Row:
    return row + [BLANK] * (width - len(row))


def trimmed(row: Row) -> Row:
    """Return `row` without the plain blanks at its end."""
    length = len(row)
    while length and row[length - 1] == BLANK:
        length -= 1
    return row[:length]


def equal_runs(values: Sequence[object]) -> Iterator[range]:
    """Yield the range of positions of each run of equal values."""
    start = 0
    for _, run in groupby(values):
        stop = start + len(list(run))
        yield range(start, stop)
        start = stop
