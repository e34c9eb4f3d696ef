"""Masking a screen. A volatile value is covered cell for cell, so nothing around it moves."""

import re
from collections.abc import Collection, Iterator
from itertools import chain
from typing import TypeAlias

from parity.base.secret_masking import SECRET_PLACEHOLDER
from parity.screen.cells import MASK, Cell, Row, text_of, trimmed
from parity.screen.style import PLAIN
from parity.trace.masking import MASKED, Masker
from parity.trace.placeholders import FOLDERS, unnumbered

_PLACEHOLDER = re.compile(r"(<[A-Z_]+(?::\d+| [0-9a-f]{10})?>)")
# Which folder is shown is behaviour, so these are written into the cells where there is room.
_FOLDER_PLACEHOLDERS = [f"<{name}>" for name in FOLDERS]
# A cell's row and column.
_Position: TypeAlias = tuple[int, int]


def masked_grid(grid: list[Row], masker: Masker, name: str, wrapped: Collection[int] = ()) -> list[Row]:
    """Return a copy of `grid` in which every volatile value is covered.

    `name` is the capture's name. `wrapped` has the rows that the terminal continued in the next row.
    """
    text, positions = _text_with_positions(grid, wrapped)
    covers = [(span, "") for span in masker.fragments(text)]
    covers += _locate_placeholders(text, masker.text(text, "screens", name))
    result = [list(row) for row in grid]
    for span, placeholder in covers:
        # A cell with combining marks holds several characters, and counts once.
        cells = list(dict.fromkeys(chain.from_iterable(positions[index] for index in span)))
        style = PLAIN
        for (y, x), glyph in zip(cells, _cover_text(placeholder, len(cells)), strict=True):
            # A user's mask hides the style too, since spinners also change colour.
            if placeholder != MASKED and grid[y][x].glyph != " ":
                style = grid[y][x].style
            result[y][x] = Cell(glyph, style)
    return [trimmed(row) for row in result]


def masked_links(links: dict[str, str], masker: Masker, name: str) -> dict[str, str]:
    """Return `links` with their addresses masked. As on the screen itself, ids are not numbered."""
    return {place: unnumbered(masker.text(address, "screens", name)) for place, address in links.items()}


def _cover_text(placeholder: str, width: int) -> str:
    """Return the `width` glyphs that cover a value: a folder's name or a secret's digest, and then masks."""
    label = ""
    secret = SECRET_PLACEHOLDER.fullmatch(placeholder)
    if secret:
        label = secret[1][:width]
    elif placeholder in _FOLDER_PLACEHOLDERS and len(placeholder) <= width:
        label = placeholder
    return label.ljust(width, MASK)


def _text_with_positions(grid: list[Row], wrapped: Collection[int]) -> tuple[str, list[list[_Position]]]:
    """Return the grid's text with wrapped rows joined, and the cells that each of its characters takes."""
    text = ""
    positions: list[list[_Position]] = []
    for y, row in enumerate(grid):
        row_positions: list[list[_Position]] = []
        for x, cell in enumerate(row):
            if cell.glyph:
                row_positions += [[(y, x)] for _ in cell.glyph]
            elif row_positions:
                # This is the right half of a wide character.
                row_positions[-1].append((y, x))
        line = "".join(cell.glyph for cell in row) if y in wrapped else text_of(row)
        text += line
        positions += row_positions[: len(line)]
        if y not in wrapped:
            text += "\n"
            positions.append([])
    return text, positions


def _locate_placeholders(text: str, masked: str) -> Iterator[tuple[range, str]]:
    """Yield each placeholder of `masked`, after the span of `text` that it replaced.

    The spans are found by the text that masking kept between the placeholders.
    """
    # `rest` alternates between a placeholder and the text that was kept after it.
    first, *rest = _PLACEHOLDER.split(masked)
    start = len(first)
    for index in range(0, len(rest), 2):
        placeholder, kept = rest[index : index + 2]
        if text.startswith(placeholder + kept, start):
            # The agent wrote this placeholder itself.
            start += len(placeholder) + len(kept)
            continue
        is_last = index + 2 == len(rest)
        if is_last:
            stop = len(text) - len(kept)
        else:
            # A user's pattern may have a group that matched nothing.
            min_length = 0 if placeholder == MASKED else 1
            stop = max(text.find(kept, start + min_length), start)
        yield range(start, stop), placeholder
        start = stop + len(kept)
