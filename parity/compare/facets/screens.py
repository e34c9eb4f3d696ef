"""The screens that were captured of an agent in a terminal."""

from collections.abc import Iterator

from parity.base import Json
from parity.base.safe_text import counted
from parity.base.userfile import plain
from parity.compare.facets.shared import ABSENT, Finding, FindingPath, Findings, Quoted, Rewriter
from parity.compare.facets.shared.captures import CapturesFacet
from parity.compare.facets.shared.facet import DraftEdit, whole_values
from parity.screen.cells import Row, text_of
from parity.screen.mismatches import Mismatch, marks, mismatches
from parity.trace.masking import Masker
from parity.trace.model import Trace
from parity.trace.screen import UNREAD_IMAGE, Screen
from parity.trace.screen_masking import masked_grid, masked_links

_BESIDE_CELLS = ("links", "images")


class ScreensFacet(CapturesFacet[Screen]):
    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        # A value is covered cell for cell, which leaves no id to number.
        if isinstance(rewriter, Masker):
            for name, stored in document.get(self.name, {}).items():
                grid = masked_grid(Screen.model_validate(stored).grid(), rewriter, name)
                links = stored.get("links") and masked_links(stored["links"], rewriter, name)
                document[self.name][name] = plain(Screen.of(grid, **stored | {"links": links}))

    def compare_shown(self, path: FindingPath, ours: Screen, theirs: Screen, findings: Findings) -> None:
        sizes = [[each.columns, each.rows] for each in (ours, theirs)]
        if sizes[0] != sizes[1]:
            findings.add(self.name, path.below("size"), sizes[0], sizes[1])
        found = mismatches(ours.grid(), theirs.grid())
        if found.glyphs:
            findings.add(self.name, path, ours.text, theirs.text, _where(found.glyphs))
        if found.styles:
            findings.add(self.name, path.below("style"), plain(ours), plain(theirs), _where(found.styles))
        for key in _BESIDE_CELLS:
            sides = getattr(ours, key), getattr(theirs, key)
            if None in sides and any(sides):
                findings.not_compared[f"screens.*.{key}"] = "only one side's emulator keeps them"
            for place in () if None in sides else sides[0] | sides[1]:
                values = [side.get(place, ABSENT) for side in sides]
                if values[0] != values[1]:
                    findings.add(self.name, path.below(key, Quoted(place)), values[0], values[1])

    def unread(self, trace: Trace) -> Iterator[str]:
        for name, screen in (trace.screens or {}).items():
            if any(UNREAD_IMAGE in image for image in (screen.images or {}).values()):
                yield f'an image on the screen "{name}" could not be read'

    def is_noise(self, finding: Finding, noise: Finding) -> bool:
        if not _is_about_style(finding):
            return super().is_noise(finding, noise)
        return marks(_cells(finding), 0) <= marks(_cells(noise), 0)

    def draft_edits(self, finding: Finding) -> list[DraftEdit]:
        """A wrong colour is one change, in however many cells it shows."""
        if finding.context:
            return super().draft_edits(finding)
        return [
            DraftEdit(f"{ours} → {theirs}", whole_values(ours, theirs), [ours, theirs])
            for ours, theirs in differing_styles(finding)
        ]

    def shown(self, finding: Finding) -> tuple[Json, Json]:
        if not (screens := grids_of(finding)) or not screens[2]:
            return super().shown(finding)
        first = screens[2][0]
        if _is_about_style(finding):
            return str(first.cells[0].style), str(first.cells[1].style)
        ours, theirs = (text_of(grid[first.row]) if first.row < len(grid) else "" for grid in screens[:2])
        return ours, theirs


def _where(found: list[Mismatch]) -> str:
    place = f"row {found[0].row + 1}, column {found[0].columns[0] + 1}"
    return f"{counted(len(found), 'cell')}, {'from' if len(found) > 1 else 'at'} {place}"


def grids_of(finding: Finding) -> tuple[list[Row], list[Row], list[Mismatch]] | None:
    """The two screens that a finding holds, and the cells that it is about."""
    values = finding.reference, finding.candidate
    if finding.facet != "screens" or finding.path.parts[2:3] in [("size",), ("links",), ("images",)]:
        return None
    ours, theirs = map(_grid, values)
    found = mismatches(ours, theirs)
    if finding.kind != "changed":
        return ours, theirs, []
    return ours, theirs, found.styles if _is_about_style(finding) else found.glyphs


def differing_styles(finding: Finding) -> list[tuple[str, str]]:
    """Return each pair of styles in which the cells of a finding differ, once."""
    cells = _cells(finding) if _is_about_style(finding) else []
    return list(dict.fromkeys((str(each.cells[0].style), str(each.cells[1].style)) for each in cells))


def _cells(finding: Finding) -> list[Mismatch]:
    screens = grids_of(finding)
    return screens[2] if screens else []


def _is_about_style(finding: Finding) -> bool:
    return isinstance(finding.reference, dict)


def _grid(value: Json) -> list[Row]:
    if isinstance(value, dict):
        return Screen.model_validate(value).grid()
    return Screen.model_construct(lines=str(value).split("\n") if value else []).grid()
