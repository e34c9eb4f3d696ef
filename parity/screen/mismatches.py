"""Finding the cells in which two screens differ."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import NamedTuple

from parity.screen.cells import MASK, Cell, Row, equal_runs, padded

# The characters with which a layout pads, to keep a border or a column in its place.
_PADDING = re.compile("[ .·_=\u2500-\u257f-]")


class Mismatch(NamedTuple):
    row: int
    # Each pair has the reference's first. The two columns differ only after masked values of two widths.
    columns: tuple[int, int]
    cells: tuple[Cell, Cell]


@dataclass(frozen=True)
class Mismatches:
    glyphs: list[Mismatch] = field(default_factory=list)
    # Styles count only where the glyphs are the same, since text that has moved takes its style along.
    styles: list[Mismatch] = field(default_factory=list)


def mismatches(reference: list[Row], candidate: list[Row]) -> Mismatches:
    found = Mismatches()
    blank: Row = []
    for y, (left, right) in enumerate(zip_longest(reference, candidate, fillvalue=blank)):
        # One more cell, so that both rows end in padding.
        width = max(len(left), len(right)) + 1
        left = padded(left, width)
        right = padded(right, width)
        for left_x, right_x in _pair_columns(left, right):
            left_cell = left[left_x]
            right_cell = right[right_x]
            if left_cell == right_cell:
                continue
            mismatch = Mismatch(y, (left_x, right_x), (left_cell, right_cell))
            if left_cell.glyph == right_cell.glyph:
                found.styles.append(mismatch)
            else:
                found.glyphs.append(mismatch)
    return found


def mismatch_positions(found: list[Mismatch], side: int) -> set[tuple[int, int]]:
    """Return the row and column of each mismatch on one side: 0 for the reference, 1 for the candidate."""
    return {(mismatch.row, mismatch.columns[side]) for mismatch in found}


def _pair_columns(left: Row, right: Row) -> Iterator[tuple[int, int]]:
    """Yield the pairs of columns to compare.

    Each column is paired with itself, unless the rows differ only in the widths of masked values, such as
    `9.8s` and `10.2s`. Then the runs of equal glyphs are paired.
    """
    left_runs = list(equal_runs([cell.glyph for cell in left]))
    right_runs = list(equal_runs([cell.glyph for cell in right]))
    if not _differ_by_masked_widths(left, right, left_runs, right_runs):
        yield from ((x, x) for x in range(len(left)))
        return
    for left_run, right_run in zip(left_runs, right_runs, strict=True):
        if len(left_run) == len(right_run) or _styles(left, left_run) != _styles(right, right_run):
            # The last column of the shorter run is paired with the rest of the longer.
            for offset in range(max(len(left_run), len(right_run))):
                left_x = min(left_run.start + offset, left_run[-1])
                right_x = min(right_run.start + offset, right_run[-1])
                yield left_x, right_x


def _differ_by_masked_widths(left: Row, right: Row, left_runs: list[range], right_runs: list[range]) -> bool:
    """Return whether only masked values and padding change width, the padding by no more than the values."""
    left_glyphs = [left[run.start].glyph for run in left_runs]
    right_glyphs = [right[run.start].glyph for run in right_runs]
    if left_glyphs != right_glyphs:
        return False
    masked_change = 0
    padding_change = 0
    for glyph, left_run, right_run in zip(left_glyphs, left_runs, right_runs, strict=True):
        change = abs(len(left_run) - len(right_run))
        if not change:
            continue
        if glyph == MASK:
            masked_change += change
        elif _PADDING.fullmatch(glyph):
            padding_change += change
        else:
            return False
    return padding_change <= masked_change


def _styles(row: Row, run: range) -> list[object]:
    """Return the styles along a run of cells, without repeats."""
    return [style for style, _ in groupby(row[x].style for x in run)]
