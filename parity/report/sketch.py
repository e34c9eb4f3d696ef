"""A finding's two screens as plain text, with a mark under each cell that differs."""

from collections.abc import Iterator

from parity.base.safe_text import visible
from parity.compare.facets.screens import grids_of
from parity.compare.facets.shared import Finding
from parity.screen.cells import Row, glyphs, padded
from parity.screen.mismatches import marks


def sketch_lines(finding: Finding, names: tuple[str, str]) -> Iterator[str]:
    """Nothing for a finding that holds no screens."""
    if (shown := grids_of(finding)) is None:
        return
    *grids, found = shown
    for side, grid in enumerate((grids[0], grids[1])):
        marked = marks(found, side)
        if not grid and not marked:
            continue
        yield f"    ┌─ {names[side]}"
        for y in range(max([len(grid), *(row + 1 for row, _ in marked)])):
            text, pointers = _row(grid[y] if y < len(grid) else [], {x for row, x in marked if row == y})
            yield f"{y + 1:3} │{text}".rstrip(" ")
            if pointers:
                yield f"    ╎{pointers}"
        yield "    └─"


def _row(row: Row, marked: set[int]) -> tuple[str, str]:
    text = pointers = ""
    for x, cell in enumerate(padded(row, max(marked, default=0) + 1)):
        # An invisible character is spelled out, which takes more cells than it had.
        shown = visible(cell.glyph)
        text += shown
        pointers += ("^" if x in marked else " ") * len(glyphs(shown))
    return text, pointers.rstrip()
