"""Masking a screen. A volatile value is covered cell for cell, so nothing around it moves."""

import re
from collections.abc import Collection, Iterator
from typing import TypeAlias

from parity.base.secrets import HIDDEN
from parity.screen.cells import MASK, Cell, Row, text_of, trimmed
from parity.screen.style import PLAIN
from parity.trace.masking import MASKED, Masker
from parity.trace.placeholders import FOLDERS, unnumbered

_PLACEHOLDER = re.compile(r"(<[A-Z_]+(?::\d+| [0-9a-f]{10})?>)")
# Which folder is shown is behaviour, so these keep their names where there is room.
_FOLDERS = [f"<{name}>" for name in FOLDERS]
_Position: TypeAlias = tuple[int, int]


def masked_grid(grid: list[Row], masker: Masker, name: str, wrapped: Collection[int] = ()) -> list[Row]:
    """`name` is the capture's. `wrapped` has the rows that the terminal continued in the next."""
    text, positions = _flowed(grid, wrapped)
    covers = [(span, "") for span in masker.fragments(text)]
    covers += _replaced(text, masker.text(text, "screens", name))
    result = [list(row) for row in grid]
    for span, placeholder in covers:
        cells = list(dict.fromkeys(cell for index in span for cell in positions[index]))
        label = placeholder if placeholder in _FOLDERS and len(placeholder) <= len(cells) else ""
        if secret := HIDDEN.fullmatch(placeholder):
            label = secret[1][: len(cells)]
        style = PLAIN
        for (y, x), glyph in zip(cells, label.ljust(len(cells), MASK), strict=True):
            # A user's mask hides the style too, since spinners also change colour.
            if placeholder != MASKED and grid[y][x].glyph != " ":
                style = grid[y][x].style
            result[y][x] = Cell(glyph, style)
    return [*map(trimmed, result)]


def masked_links(links: dict[str, str], masker: Masker, name: str) -> dict[str, str]:
    """As on the screen itself, all ids are masked alike."""
    return {place: unnumbered(masker.text(address, "screens", name)) for place, address in links.items()}


def _flowed(grid: list[Row], wrapped: Collection[int]) -> tuple[str, list[list[_Position]]]:
    """The text with wrapped rows joined, and the cells of each of its characters."""
    text = ""
    positions: list[list[_Position]] = []
    for y, row in enumerate(grid):
        own: list[list[_Position]] = []
        for x, cell in enumerate(row):
            if cell.glyph:
                own += [[(y, x)] for _ in cell.glyph]
            elif own:
                own[-1].append((y, x))
        line = "".join(cell.glyph for cell in row) if y in wrapped else text_of(row)
        text += line
        positions += own[: len(line)]
        if y not in wrapped:
            text += "\n"
            positions.append([])
    return text, positions


def _replaced(text: str, masked: str) -> Iterator[tuple[range, str]]:
    """Where in `text` each placeholder of `masked` was put, found by the text that stayed between them."""
    first, *rest = _PLACEHOLDER.split(masked)
    start = len(first)
    for index in range(0, len(rest), 2):
        placeholder, kept = rest[index : index + 2]
        is_agents_own = text.startswith(placeholder + kept, start)
        if is_agents_own:
            stop = start + len(placeholder)
        elif index + 2 == len(rest):
            stop = len(text) - len(kept)
        else:
            # A user's pattern may have a group that matched nothing.
            stop = max(text.find(kept, start + (placeholder != MASKED)), start)
        if not is_agents_own:
            yield range(start, stop), placeholder
        start = stop + len(kept)
