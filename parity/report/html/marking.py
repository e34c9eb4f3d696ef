"""Two texts cut into what they share and what they do not."""

from typing import NamedTuple, TypeAlias

from parity.base.safe_text import visible, visible_lines
from parity.base.words import differing_middles, named_lookalikes
from parity.compare.text_changes import NUMBER, TextChange, text_changes
from parity.trace.placeholders import unnumbered

# Shared and differing text by turns, starting with shared.
Marked: TypeAlias = list[str]

_CONTEXT = 300
_MOST_DIFFERING = 3000
_MOST_MARKS = 500


class Marking(NamedTuple):
    sides: tuple[Marked, Marked]
    # What the marks cannot show: the names of look-alike characters, and how many marks were left out.
    remarks: list[str]
    # For each mark, where it starts in the reference's text, and its number on each side that has it.
    places: list[tuple[int, int | None, int | None]]


def unmarked(text: str) -> Marked:
    return [_shortened(text)]


def marked(left: str, right: str, *, with_ids: bool = False) -> Marking:
    """Only what is shared is ever shortened, so no difference is lost. Past the most marks, it says so."""
    changes = text_changes(
        left, right, lambda a, b: a == b or (not with_ids and unnumbered(a) == unnumbered(b))
    )
    remarks = [named_lookalikes(each.removed, each.added) for each in changes[:_MOST_MARKS]]
    if changes[_MOST_MARKS:]:
        remarks.append(f"{len(changes) - _MOST_MARKS:,} more differences are in reports/parity.json")
    # Line ends that were converted are found on both sides of the words between them.
    kept = sorted(changes[:_MOST_MARKS], key=lambda each: each.at)
    shown = [*map(_narrowed, kept)]
    (ours, left_marks), (theirs, right_marks) = (
        _pieces(text, shown, side) for side, text in enumerate((left, right))
    )
    places = [*zip((each.at[0] for each in kept), left_marks, right_marks, strict=True)]
    return Marking((ours, theirs), [*filter(None, dict.fromkeys(remarks))], places)


def _narrowed(change: TextChange) -> TextChange:
    """To the letters that differ, where most of a word is the same. A number is marked whole."""
    head, removed, added = differing_middles(change.removed, change.added)
    is_near = max(len(removed), len(added)) * 2 <= max(len(change.removed), len(change.added))
    if not is_near or NUMBER.fullmatch(change.removed) or "<" in change.removed:
        return change
    return TextChange(removed, added, (change.at[0] + head, change.at[1] + head))


def _pieces(text: str, changes: list[TextChange], side: int) -> tuple[Marked, list[int | None]]:
    pieces, done, marks = list[str](), 0, list[int | None]()
    for change in changes:
        start, own = change.at[side], change.added if side else change.removed
        marks.append(len(pieces) // 2 if own else None)
        if own:
            pieces += [_shortened(text[done:start]), _differing(own)]
            done = start + len(own)
    return [*pieces, _shortened(text[done:])], marks


def _differing(text: str) -> str:
    """Here a line break or a space may be the whole difference, so it is drawn."""
    if len(text) > 2 * _MOST_DIFFERING:
        gap = _gap(len(text) - 2 * _MOST_DIFFERING)
        return _differing(text[:_MOST_DIFFERING]) + gap + _differing(text[-_MOST_DIFFERING:])
    return visible(text if text.strip(" ") else "·" * len(text)).replace("␊", "␊\n")


def _shortened(text: str) -> str:
    if len(text) > 3 * _CONTEXT:
        return (
            visible_lines(text[:_CONTEXT]) + _gap(len(text) - 2 * _CONTEXT) + visible_lines(text[-_CONTEXT:])
        )
    return visible_lines(text)


def _gap(characters: int) -> str:
    return f" ⋯ {characters:,} more characters ⋯ "
