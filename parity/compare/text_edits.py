"""What a change in a text is an instance of: which others are the same edit, and which are of its kind."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from parity.base import Json
from parity.base.words import MAX_TOKENIZED, named_lookalikes
from parity.compare.text_changes import LINE_ENDS, NUMBER, Same, TextChange, text_changes, where, words_of
from parity.trace.placeholders import PLACEHOLDER

_LONG = 200
_QUOTED = 60
# Past this many kinds of change a text was rewritten, and a list of them tells a reader nothing.
_MOST_KINDS = 20
_SIGNS = ("$", "%", "\\", "{", "&")
_PLACES = {
    "start": "at the start",
    "line start": "at the start of a line",
    "inside": "within a line",
    "line end": "at the end of a line",
    "end": "at the end",
}


@dataclass(frozen=True)
class TextEdit:
    words: str
    # All of it. Two changes with the same key are one edit.
    key: Json
    # Less its particulars. Edits of one kind have one cause.
    kind: Json
    at: tuple[int, int] = (0, 0)
    # Spaces alone are alike by chance, so their kind holds only within one part of a run.
    is_local: bool = False
    is_wording: bool = True
    # Nothing of the value was kept.
    is_whole: bool = False
    # The kind of the first of the lines that it was added or removed with.
    joins: Json = None
    # In an empty text the start is also the end.
    other_key: Json = None
    # The kind of another edit that it may be an instance of.
    like: Json = None
    # What was removed, and what was added in its place.
    parts: tuple[str, str] | None = None


def quoted(text: str) -> str:
    return f'"{text if len(text) <= _QUOTED else text[:_QUOTED] + "…"}"'


def text_edits(reference: str, candidate: str, same: Same, slots: Mapping[str, str]) -> list[TextEdit]:
    """`slots` names the scenario's own values, such as a call's arguments, which an edit may repeat."""
    whole = [_steady(reference), _steady(candidate)]
    if not candidate and reference.strip():
        other = ["removed", _with_slots(whole[0], slots), "start"]
        return [
            TextEdit(
                "emptied", whole, "emptied", is_local=True, is_wording=False, is_whole=True, other_key=other
            )
        ]
    if reference.startswith(candidate) and len(reference) - len(candidate) > _LONG:
        at, words = (len(candidate),) * 2, f"cut short after {len(candidate):,} characters"
        return [TextEdit(words, ["cut", len(candidate)], "cut", at, is_wording=False)]
    changes = text_changes(reference, candidate, same)
    if (
        any(each.added not in LINE_ENDS and "\r\n" in each.added for each in changes)
        and "\r" not in reference
    ):
        # An added line is the same edit whether or not line ends are converted too.
        at = next(each.at for each in changes if "\r\n" in each.added)
        changes = [c._replace(added=c.added.replace("\r\n", "\n")) if not c.removed else c for c in changes]
        changes.append(TextChange("\n", "\r\n", at))
    edits = [*_joined(changes, [_edit(change, reference, slots) for change in changes], slots)]
    is_reworded = any(each.kind[0] == "changed" and not each.is_local for each in edits)
    if is_reworded and _lost_most_words(*whole):
        return [replaced(reference, candidate, slots)]
    if len({repr(each.kind) for each in edits}) > _MOST_KINDS:
        words = f"rewritten, with {len(edits):,} changes"
        return [TextEdit(words, whole, whole, edits[0].at, is_wording=False)]
    return _once_each([replace(each, is_whole=not reference) for each in _moved([*_by_sign(edits)])])


def replaced(reference: str, candidate: str, slots: Mapping[str, str]) -> TextEdit:
    texts = [_with_slots(_steady(text), slots) for text in (reference, candidate)]
    words = f"{quoted(texts[0])} → {quoted(texts[1])}"
    # A tool that loses its only line says something else in its place, such as "(no output)".
    like = ["removed", _bare(texts[0].strip("\r\n"))]
    return TextEdit(words, ["changed", *texts], ["changed", *map(_bare, texts)], is_whole=True, like=like)


def _lost_most_words(reference: str, candidate: str) -> bool:
    """The start of a long text stands for all of it."""
    ours, theirs = (
        {word.casefold() for word in words_of(text[:MAX_TOKENIZED]) if not NUMBER.fullmatch(word)}
        for text in (reference, candidate)
    )
    return 2 * len(ours & theirs) < len(ours)


def _by_sign(edits: list[TextEdit]) -> Iterator[TextEdit]:
    """A text that is taken for a template changes wherever it has the template's sign."""
    firsts: dict[str, Json] = {}
    for each in edits:
        sign = each.parts[0][:1] if each.parts else ""
        first = firsts.setdefault(sign, each.kind)
        yield replace(each, joins=first) if sign in _SIGNS and first != each.kind else each


def _moved(edits: list[TextEdit]) -> Iterator[TextEdit]:
    """A line that is gone in one place and added in another."""
    lines = {(each.key[0], each.key[1]) for each in edits if len(each.key) == 2}
    for each in edits:
        if len(each.key) == 2 and {("added", each.key[1]), ("removed", each.key[1])} <= lines:
            words = f"the line {quoted(each.key[1].strip())} moved"
            yield replace(each, words=words, kind=["moved"], joins=None, is_local=True, is_wording=False)
        else:
            yield each


def _once_each(edits: list[TextEdit]) -> list[TextEdit]:
    """A line that is added twice is another edit than one that is added once."""
    counts, firsts = Counter(repr(each.key) for each in edits), {repr(each.key): each for each in edits[::-1]}
    return [
        replace(each, key=[*each.key, count], words=f"{each.words}, {count:,} times")
        if (count := counts[repr(each.key)]) > 1
        and each.key[0] in ("added", "removed")
        and "\n" in each.key[1]
        else each
        for each in sorted(firsts.values(), key=lambda each: each.at)
    ]


def _joined(changes: list[TextChange], edits: list[TextEdit], slots: Mapping[str, str]) -> Iterator[TextEdit]:
    first, end = None, None
    for change, edit in zip(changes, edits, strict=True):
        if change.at == end and first and first.key[0] == edit.key[0] != "changed":
            # Such as the content of a file, which a tool repeats below a heading.
            if any((change.removed or change.added).strip() in value for value in slots.values()):
                yield replace(edit, kind=first.kind, is_local=first.is_local)
            else:
                yield replace(edit, joins=first.kind) if first.kind != edit.kind else edit
        else:
            yield (first := edit)
        is_one_sided = not (change.removed and change.added)
        end = (change.at[0] + len(change.removed), change.at[1] + len(change.added)) if is_one_sided else None


def _edit(change: TextChange, reference: str, slots: Mapping[str, str]) -> TextEdit:
    removed, added = (_with_slots(_steady(text), slots) for text in change[:2])
    if "\ufffd" in added and "\ufffd" not in removed:
        words = f"characters lost to U+FFFD: {quoted(removed)} → {quoted(added)}"
        return TextEdit(words, ["changed", removed, added], ["lost"], change.at, is_wording=False)
    edit = _replacement(change, reference, removed, added) if removed and added else None
    return replace(
        edit or _one_sided(change, reference, removed, added), at=change.at, parts=(removed, added)
    )


def _replacement(change: TextChange, reference: str, removed: str, added: str) -> TextEdit:
    key, words = ["changed", removed, added], f"{quoted(removed)} → {quoted(added)}"
    words += f" ({names})" if (names := named_lookalikes(removed, added)) else ""
    if removed in LINE_ENDS and added in LINE_ENDS:
        ends = "LF → CRLF" if removed == "\n" else "CRLF → LF"
        return TextEdit(f"line ends {ends}", key, ["line ends", removed], is_wording=False)
    if NUMBER.fullmatch(change.removed) and NUMBER.fullmatch(change.added):
        line = reference[max(change.at[0] - _LONG, 0) : change.at[0]].rpartition("\n")[2]
        label = next((word for word in reversed(words_of(line)) if not NUMBER.fullmatch(word)), "")
        key = ["number", _steady(label), change.removed, change.added]
        words = f"{label} {change.removed} → {change.added}".lstrip()
        return TextEdit(words, key, key[:2] if label else key, is_wording=False)
    if PLACEHOLDER.fullmatch(change.removed) and PLACEHOLDER.fullmatch(change.added):
        words = words if removed != added else f"another {removed} than the one that belongs there"
        return TextEdit(words, key, key, is_wording=False)
    for name, convert in (("upper", str.upper), ("lower", str.lower)):
        if change.added == convert(change.removed):
            return TextEdit(f"put in {name} case", ["case", name], ["case", name])
    for form in ("NFC", "NFD"):
        if change.added == unicodedata.normalize(form, change.removed):
            return TextEdit(f"put in Unicode form {form}", ["form", form], ["form", form])
    if (removed + added).isspace():
        return TextEdit(words, key, ["space", len(added) > len(removed)], is_local=True)
    return TextEdit(
        words, key, ["changed", _bare(removed), _bare(added)], is_local=not words_of(removed + added)
    )


def _one_sided(change: TextChange, reference: str, removed: str, added: str) -> TextEdit:
    verb, text, place = "added" if added else "removed", removed or added, where(change, reference)
    if "\n" in text and text.strip():
        line = text.strip("\r\n")
        return TextEdit(f"the line {quoted(line)} {verb}", [verb, text], [verb, _bare(line)])
    key, edge = [verb, text, place], place.removeprefix("line ")
    words = f"{'a line break' if text in LINE_ENDS else quoted(text)} {verb} {_PLACES[place]}"
    kind: Json = [verb, _bare(text), place if text.isspace() and "\n" in text else edge]
    if text.isspace() and (place == "inside" or removed):
        kind = ["space", verb == "added"]
    if place == "start" and len(words_of(added)) > 1 and reference.startswith(change.added):
        words, kind = f"its start {quoted(text)} repeated", ["repeated"]
    other = None if reference and change.removed != reference else [verb, text, "end"]
    return TextEdit(words, key, kind, is_local=not words_of(text), other_key=other)


def _steady(text: str) -> str:
    """An id's number depends on what else the run holds."""
    return re.sub(r":(?<=<[A-Z]{4}:)\d+", "", text) if "<" in text else text


def _bare(text: str) -> str:
    return "…" if len(text) > _LONG else re.sub(r"\d+", "0", text)


def _with_slots(text: str, slots: Mapping[str, str]) -> str:
    """Only within more words. A value that was itself lost or changed is that value, and no other."""
    text = text.replace("{", "{{") if slots and any("{" + name + "}" in text for name in slots) else text
    for name, value in slots.items():
        if value in text and words_of(text.replace(value, "")):
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", lambda _: "{" + name + "}", text)  # noqa: B023
    return text
