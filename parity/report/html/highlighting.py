"""Cutting two texts into the pieces that they share and the pieces to highlight."""

from typing import NamedTuple, TypeAlias

from parity.base.printable_text import visible, visible_lines
from parity.base.word_diff import differing_middles, named_lookalikes
from parity.compare.text_changes import NUMBER, TextChange, text_changes
from parity.trace.placeholders import unnumbered

# Shared and differing text by turns, starting with shared.
Pieces: TypeAlias = list[str]

_CONTEXT = 300
_MAX_DIFFERING = 3000
_MAX_MARKS = 500
# In a longer number, the eye does not find the digit that differs.
_LONGEST_WHOLE_NUMBER = 6
# The page draws the n-th of these at the same height on both sides. `visible` leaves none in an agent's text.
ANCHOR = "\f"


class Highlighted(NamedTuple):
    sides: tuple[Pieces, Pieces]
    # What the marks cannot show: the names of look-alike characters, and how many marks were left out.
    remarks: list[str]
    # For each mark, where it starts in the reference's text, and its number on each side that has it.
    places: list[tuple[int, int | None, int | None]]


def without_highlights(text: str) -> Pieces:
    return [_shared_piece(text)]


def highlight(left: str, right: str, *, with_ids: bool = False) -> Highlighted:
    """Mark where two texts differ. With `with_ids`, the number of an id counts as a difference.

    No difference is lost in silence: a remark counts those past the most marks.
    """

    def same(ours: str, theirs: str) -> bool:
        return ours == theirs or (not with_ids and unnumbered(ours) == unnumbered(theirs))

    all_changes = text_changes(left, right, same)
    changes = all_changes[:_MAX_MARKS]
    lookalikes = dict.fromkeys(named_lookalikes(change.removed, change.added) for change in changes)
    remarks = [remark for remark in lookalikes if remark]
    if len(all_changes) > _MAX_MARKS:
        remarks.append(f"{len(all_changes) - _MAX_MARKS:,} more differences are in reports/parity.json")

    # Line ends that were converted are found on both sides of the words between them.
    changes.sort(key=lambda change: change.at)
    narrowed = [_narrow(change) for change in changes]
    anchored = _anchored_changes(left, right, narrowed)
    left_pieces, left_marks = _cut(left, [(change.at[0], change.removed) for change in narrowed], anchored)
    right_pieces, right_marks = _cut(right, [(change.at[1], change.added) for change in narrowed], anchored)
    offsets = [change.at[0] for change in changes]
    places = list(zip(offsets, left_marks, right_marks, strict=True))
    return Highlighted((left_pieces, right_pieces), remarks, places)


def _narrow(change: TextChange) -> TextChange:
    """Narrow a change to the letters that differ, if most of a word is the same. A short number is not."""
    head, removed, added = differing_middles(change.removed, change.added)
    is_mostly_same = max(len(removed), len(added)) * 2 <= max(len(change.removed), len(change.added))
    is_short_number = NUMBER.fullmatch(change.removed) and len(change.removed) <= _LONGEST_WHOLE_NUMBER
    if not is_mostly_same or is_short_number or "<" in change.removed:
        return change
    return TextChange(removed, added, (change.at[0] + head, change.at[1] + head))


def _anchored_changes(left: str, right: str, changes: list[TextChange]) -> dict[int, bool]:
    """Return the changes after which the sides are drawn level again, and whether each ends a line."""
    anchored = {}
    for index, (removed, added, (ours, theirs)) in enumerate(changes):
        our_end, their_end = ours + len(removed), theirs + len(added)
        ends_line = all(
            end == 0 or text[end - 1] == "\n" for text, end in ((left, our_end), (right, their_end))
        )
        following = changes[index + 1].at[0] if index + 1 < len(changes) else len(left)
        if "\n" in left[our_end : min(following, our_end + _CONTEXT)] or (ends_line and our_end < len(left)):
            anchored[index] = ends_line
    return anchored


def _cut(
    text: str, changed: list[tuple[int, str]], anchored: dict[int, bool]
) -> tuple[Pieces, list[int | None]]:
    """Cut a text at the offset and text of each change. Also return each change's mark, or None if empty.

    What lies between two changes is folded by itself, so that both sides fold alike.
    """
    ends = [start for start, _ in changed] + [len(text)]
    pieces: Pieces = [_shared_piece(text[: ends[0]])]
    marks: list[int | None] = []
    for index, (start, differing) in enumerate(changed):
        marks.append(len(pieces) // 2 if differing else None)
        if differing:
            pieces += [_differing_piece(differing), ""]
        shared = _shared_piece(text[start + len(differing) : ends[index + 1]])
        if index in anchored:
            shared = ANCHOR + shared if anchored[index] else shared.replace("\n", "\n" + ANCHOR, 1)
        pieces[-1] += shared
    return pieces, marks


def _differing_piece(text: str) -> str:
    """Return text to highlight. A line break or a space may be the whole difference, so it is drawn."""
    if len(text) > 2 * _MAX_DIFFERING:
        gap = _gap(len(text) - 2 * _MAX_DIFFERING)
        return _differing_piece(text[:_MAX_DIFFERING]) + gap + _differing_piece(text[-_MAX_DIFFERING:])
    if not text.strip(" "):
        text = "·" * len(text)
    return visible(text).replace("␊", "␊\n")


def _shared_piece(text: str) -> str:
    """Return text that both sides have, with the middle of a long one left out."""
    if len(text) <= 3 * _CONTEXT:
        return visible_lines(text)
    gap = _gap(len(text) - 2 * _CONTEXT)
    return visible_lines(text[:_CONTEXT]) + gap + visible_lines(text[-_CONTEXT:])


def _gap(characters: int) -> str:
    return f" ⋯ {characters:,} more characters ⋯ "
