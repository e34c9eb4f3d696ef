"""The screens that were captured of an agent in a terminal."""

from collections.abc import Iterator
from typing import NamedTuple

from parity.base import Json
from parity.base.printable_text import counted
from parity.base.validation import to_plain_data
from parity.compare.facets.shared import ABSENT, Finding, FindingPath, Findings, Quoted, Rewriter
from parity.compare.facets.shared.captures import CapturesFacet
from parity.compare.facets.shared.facet import DraftEdit, whole_values
from parity.screen.cells import Row, text_of
from parity.screen.mismatches import Mismatch, mismatch_positions, mismatches
from parity.trace.masking import Masker
from parity.trace.model import Trace
from parity.trace.screen import UNREAD_IMAGE, Screen
from parity.trace.screen_masking import masked_grid, masked_links


class ScreenDifference(NamedTuple):
    """The two screens that a finding holds, and the cells that it is about."""

    ours: list[Row]
    theirs: list[Row]
    cells: list[Mismatch]


class ScreensFacet(CapturesFacet[Screen]):
    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        # A masked value is covered cell for cell, which leaves no id to number.
        if not isinstance(rewriter, Masker):
            return
        for name, stored in document.get(self.name, {}).items():
            grid = masked_grid(Screen.model_validate(stored).grid(), rewriter, name)
            links = stored.get("links")
            if links:
                links = masked_links(links, rewriter, name)
            fields = stored | {"links": links}
            document[self.name][name] = to_plain_data(Screen.of(grid, **fields))

    def compare_content(self, path: FindingPath, ours: Screen, theirs: Screen, findings: Findings) -> None:
        our_size = [ours.columns, ours.rows]
        their_size = [theirs.columns, theirs.rows]
        if our_size != their_size:
            findings.add(self.name, path.below("size"), our_size, their_size)
        found = mismatches(ours.grid(), theirs.grid())
        if found.glyphs:
            findings.add(self.name, path, ours.text, theirs.text, _describe_cells(found.glyphs))
        if found.styles:
            summary = _describe_cells(found.styles)
            findings.add(self.name, path.below("style"), to_plain_data(ours), to_plain_data(theirs), summary)
        self._compare_by_place(path, "links", ours.links, theirs.links, findings)
        self._compare_by_place(path, "images", ours.images, theirs.images, findings)

    def _compare_by_place(
        self,
        path: FindingPath,
        key: str,
        ours: dict[str, str] | None,
        theirs: dict[str, str] | None,
        findings: Findings,
    ) -> None:
        """Compare the links or the images of two screens. None means that the emulator keeps none."""
        if ours is None or theirs is None:
            if ours or theirs:
                findings.not_compared[f"screens.*.{key}"] = "only one side's emulator keeps them"
            return
        for place in ours | theirs:
            our_value = ours.get(place, ABSENT)
            their_value = theirs.get(place, ABSENT)
            if our_value != their_value:
                findings.add(self.name, path.below(key, Quoted(place)), our_value, their_value)

    def unreadable_parts(self, trace: Trace) -> Iterator[str]:
        for name, screen in (trace.screens or {}).items():
            if any(UNREAD_IMAGE in image for image in (screen.images or {}).values()):
                yield f'an image on the screen "{name}" could not be read'

    def is_noise(self, finding: Finding, noise: Finding) -> bool:
        if not _is_about_style(finding):
            return super().is_noise(finding, noise)
        return mismatch_positions(_cells(finding), 0) <= mismatch_positions(_cells(noise), 0)

    def draft_edits(self, finding: Finding) -> list[DraftEdit]:
        """Return one edit for each wrong style, in however many cells it shows."""
        if finding.context:
            return super().draft_edits(finding)
        return [
            DraftEdit(f"{ours} → {theirs}", whole_values(ours, theirs), [ours, theirs])
            for ours, theirs in differing_styles(finding)
        ]

    def display_values(self, finding: Finding) -> tuple[Json, Json]:
        """Return the styles of the first cell that differs, or the text of its row."""
        difference = screen_difference(finding)
        if difference is None or not difference.cells:
            return super().display_values(finding)
        first = difference.cells[0]
        if _is_about_style(finding):
            return _styles(first)
        return _row_text(difference.ours, first.row), _row_text(difference.theirs, first.row)


def screen_difference(finding: Finding) -> ScreenDifference | None:
    """Return the screens and cells of a finding, or None if it holds no screens."""
    if finding.facet != "screens" or finding.path.parts[2:3] in [("size",), ("links",), ("images",)]:
        return None
    ours = _grid(finding.reference)
    theirs = _grid(finding.candidate)
    if finding.kind != "changed":
        return ScreenDifference(ours, theirs, [])
    found = mismatches(ours, theirs)
    cells = found.styles if _is_about_style(finding) else found.glyphs
    return ScreenDifference(ours, theirs, cells)


def differing_styles(finding: Finding) -> list[tuple[str, str]]:
    """Return each pair of styles in which the cells of a finding differ, once."""
    if not _is_about_style(finding):
        return []
    return list(dict.fromkeys(map(_styles, _cells(finding))))


def _describe_cells(cells: list[Mismatch]) -> str:
    first = cells[0]
    place = f"row {first.row + 1}, column {first.columns[0] + 1}"
    preposition = "from" if len(cells) > 1 else "at"
    return f"{counted(len(cells), 'cell')}, {preposition} {place}"


def _styles(mismatch: Mismatch) -> tuple[str, str]:
    return str(mismatch.cells[0].style), str(mismatch.cells[1].style)


def _row_text(grid: list[Row], row: int) -> str:
    return text_of(grid[row]) if row < len(grid) else ""


def _cells(finding: Finding) -> list[Mismatch]:
    difference = screen_difference(finding)
    return difference.cells if difference else []


def _is_about_style(finding: Finding) -> bool:
    """Return whether a finding is on styles. Such a one holds whole screens, and others only their text."""
    return isinstance(finding.reference, dict)


def _grid(value: Json) -> list[Row]:
    if isinstance(value, dict):
        return Screen.model_validate(value).grid()
    lines = str(value).split("\n") if value else []
    return Screen.model_construct(lines=lines).grid()
