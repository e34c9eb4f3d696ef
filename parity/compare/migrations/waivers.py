"""Waivers by id, which hold `cause` and `edits` and name no tool, key or file."""

from collections import defaultdict
from collections.abc import Sequence

from parity.base import jsontext
from parity.compare.edits import EditContext, edits_of, holds_texts
from parity.compare.facets.shared import Edit, Finding
from parity.compare.migrations.edit_ids import EarlierEdit, earlier_readings
from parity.compare.text_changes import NUMBER
from parity.config.policy import Waiver, edit_id


def mark_of(waiver: Waiver) -> str:
    """Return what an edit's `listed_by` holds for this waiver. Two waivers may have the same `cause`."""
    return edit_id(waiver.cause, waiver.edits)


def is_listed(edit: Edit, waiver: Waiver) -> bool:
    """Whether a waiver by id covers the edit. In results as old as the waiver, the edit has that very id."""
    return edit.id in waiver.edits or (bool(edit.listed_by) and mark_of(waiver) in edit.listed_by)


def with_listings(findings: list[Finding], waivers: Sequence[Waiver], context: EditContext) -> list[Finding]:
    """Return one scenario's findings, with `listed_by` set on the edits that a waiver by id covers."""
    waivers = [waiver for waiver in waivers if waiver.cause]
    if not waivers:
        return findings
    readings = [list(earlier_readings(each, context)) if each.level == "fail" else [] for each in findings]
    earlier_edits = [edit for own in readings for reading in own for edit in reading]
    listing = [waiver for waiver in waivers if _cause_shows(waiver, earlier_edits)]
    marked = []
    for finding, own in zip(findings, readings, strict=True):
        if own and listing:
            edits = [_with_marks(edit, own, listing) for edit in edits_of(finding)]
            finding = finding.model_copy(update={"edits": edits})
        marked.append(finding)
    return without_listings(marked, ambiguous_edits(marked))


def _cause_shows(waiver: Waiver, edits: list[EarlierEdit]) -> bool:
    """What only followed from a cause was accepted only where the cause shows."""
    listed = {waiver.cause, *waiver.edits}
    for edit in edits:
        if not listed.isdisjoint(edit.ids) and (edit.causes is None or not listed.isdisjoint(edit.causes)):
            return True
    return False


def _with_marks(edit: Edit, readings: list[list[EarlierEdit]], waivers: list[Waiver]) -> Edit:
    marks = [mark_of(waiver) for waiver in waivers if _lists(waiver, edit, readings, waivers)]
    return edit.model_copy(update={"listed_by": marks})


def _lists(waiver: Waiver, edit: Edit, readings: list[list[EarlierEdit]], waivers: list[Waiver]) -> bool:
    """Whether the waiver lists this very edit, or has a share in covering its whole finding."""
    listed_by_any = {each for other in waivers if _applies_wherever(other, waiver) for each in other.edits}
    for reading in readings:
        same = [each for each in reading if each.at and list(each.at) == edit.at and _is_located(edit)]
        needed = same or reading
        is_covered = all(not listed_by_any.isdisjoint(each.ids) for each in needed)
        if is_covered and any(not set(waiver.edits).isdisjoint(each.ids) for each in needed):
            return True
    return False


def _applies_wherever(other: Waiver, waiver: Waiver) -> bool:
    """Whether `other` applies whenever `waiver` does, since it has no limit of its own, such as a date."""
    limits = other.model_fields_set - {"cause", "edits", "reason", "owner"}
    return limits <= waiver.model_fields_set and all(
        getattr(other, key) == getattr(waiver, key) for key in limits
    )


def _is_located(edit: Edit) -> bool:
    """Whether the edit is one change of a text or a page, so that its offsets tell which."""
    is_change_of_text = bool(edit.exact.keys() & {"removed", "added", "conversion"})
    return is_change_of_text or edit.exact["facet"] == "pages"


def ambiguous_edits(findings: Sequence[Finding]) -> set[str]:
    """Return the edits that a waiver by id fits at several keys of a text, such as `true → false`.

    Its ids leave those keys out, so the waiver may have been meant for only one of them.
    """
    fitting: dict[str, list[Edit]] = defaultdict(list)
    for finding in findings:
        if not holds_texts(finding) or finding.facet == "databases":
            continue
        for edit in finding.edits:
            old = edit.exact.get("old") or edit.exact.get("removed")
            new = edit.exact.get("new") or edit.exact.get("added")
            # The id of a changed number does hold the word before it.
            if edit.listed_by and "key" in edit.exact and old and new and not NUMBER.fullmatch(old):
                fitting[jsontext.dumps([edit.listed_by, finding.path.general, old, new])].append(edit)
    groups = [edits for edits in fitting.values() if len({edit.exact["key"] for edit in edits}) > 1]
    return {edit.id for edits in groups for edit in edits}


def without_listings(findings: list[Finding], edit_ids: set[str]) -> list[Finding]:
    """Return the findings, with these edits no longer covered by a waiver by id."""
    changed = []
    for finding in findings:
        if any(edit.id in edit_ids for edit in finding.edits):
            reopened: dict[str, object] = {"listed_by": [], "accepted": None}
            edits = [
                edit.model_copy(update=reopened) if edit.id in edit_ids else edit for edit in finding.edits
            ]
            finding = finding.model_copy(update={"edits": edits, "waived": None})
        changed.append(finding)
    return changed
