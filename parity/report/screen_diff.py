"""A finding's two screens as plain text, with a mark under each cell that differs."""

from collections.abc import Iterator

from parity.base.printable_text import visible
from parity.compare.facets.screens import screen_difference
from parity.compare.facets.shared import Finding
from parity.screen.cells import Row, glyphs, padded
from parity.screen.mismatches import mismatch_positions


def screen_diff_lines(finding: Finding, names: tuple[str, str]) -> Iterator[str]:
    """Yield each side's screen under its agent's name, or nothing for a finding that holds no screens."""
    difference = screen_difference(finding)
    if difference is not None:
        yield from _screen_lines(names[0], difference.ours, mismatch_positions(difference.cells, 0))
        yield from _screen_lines(names[1], difference.theirs, mismatch_positions(difference.cells, 1))


def _screen_lines(name: str, grid: list[Row], marked: set[tuple[int, int]]) -> Iterator[str]:
    """Yield one screen in a frame. `marked` has the row and column of each cell to point at."""
    if not grid and not marked:
        return
    last_marked_row = max((y for y, _ in marked), default=-1)
    yield f"    ┌─ {name}"
    for y in range(max(len(grid), last_marked_row + 1)):
        row = grid[y] if y < len(grid) else []
        marked_columns = {x for marked_y, x in marked if marked_y == y}
        text, pointers = _draw_row(row, marked_columns)
        yield f"{y + 1:3} │{text}".rstrip(" ")
        if pointers:
            yield f"    ╎{pointers}"
    yield "    └─"


def _draw_row(row: Row, marked_columns: set[int]) -> tuple[str, str]:
    """Return a row's text, and the line of carets that goes under it."""
    text = ""
    pointers = ""
    width = max(marked_columns, default=0) + 1
    for x, cell in enumerate(padded(row, width)):
        # An invisible character is spelled out, which takes more cells than it had.
        glyph = visible(cell.glyph)
        pointer = "^" if x in marked_columns else " "
        text += glyph
        pointers += pointer * len(glyphs(glyph))
    return text, pointers.rstrip()
