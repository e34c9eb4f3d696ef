"""Splitting the difference between two texts into edits."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from parity.base import Json
from parity.base.word_diff import MAX_TOKENIZED, named_lookalikes
from parity.compare.facets.shared.facet import DraftEdit, whole_values
from parity.compare.text_changes import LINE_ENDS, NUMBER, Same, TextChange, text_changes, where, words_of
from parity.compare.text_keys import key_at, key_of_line, word_before
from parity.trace.placeholders import PLACEHOLDER

_LONG = 200
_QUOTED = 60
# Past either of these a text was rewritten, and a list of its edits tells a reader nothing.
_MAX_PATTERNS = 20
_MAX_WORD_CHANGES = 200
# So many changes of wording in one text are one message that was written anew.
MIN_REWORDING = 4
# In a pattern, this stands for any text that comes from the scenario.
SCRIPTED = "<SCRIPTED>"
# A shorter text may be in the scenario by chance.
_SHORTEST_SCRIPTED = 4
# The start of a line of a stack trace, in Node, the JVM or Python. Within JSON, the line break is escaped.
_STACK_FRAME = re.compile(r"""(?:^|\n|\\n)[ \t]+(?:at \S|File \\?"[^"]+", line )""")
_LINE_BREAK = re.compile(r"\n|\\n")
_TEMPLATE_SIGNS = ("$", "%", "\\", "{", "&")
_POSITIONS = {
    "start": "at the start",
    "line start": "at the start of a line",
    "inside": "within a line",
    "line end": "at the end of a line",
    "end": "at the end",
}


@dataclass(frozen=True)
class TextContext:
    """What is known about two texts beyond the texts themselves."""

    same: Same
    # The text arguments of the call that the texts answer, by name and with the longest first.
    arguments: Mapping[str, str] = field(default_factory=dict)
    # All the texts of the scenario, joined.
    script: str = ""


def text_edits(reference: str, candidate: str, context: TextContext) -> list[DraftEdit]:
    """Return the edits that turn one text into the other. Every character that differs is in one of them."""
    if not candidate and reference.strip():
        exact = whole_values(reference, candidate)
        return [DraftEdit(f"{quoted(reference)} → nothing", exact, "emptied", at=(0, 0), is_whole=True)]
    if reference.startswith(candidate) and len(reference) - len(candidate) > _LONG:
        length = len(candidate)
        words = f"cut short after {length:,} characters"
        return [DraftEdit(words, {"cut_at": length}, "cut", at=(length, length), spans_facets=True)]

    changes = changes_with_line_ends_apart(reference, candidate, context.same)
    word_changes = [change for change in changes if (change.removed + change.added).strip()]
    replaces_words = any(_replaces_words(change) for change in word_changes[:_MAX_WORD_CHANGES])
    is_one_name = len(changes) > 1 and not re.search(r"\s", reference + candidate)
    if replaces_words and (is_one_name or _lost_most_words(reference, candidate)):
        return [replaced(reference, candidate, context)]
    is_long = len(word_changes) > _MAX_WORD_CHANGES
    if not (is_long and any(change.removed and change.added for change in word_changes)):
        edits = [_edit(change, reference, candidate, context) for change in changes]
        # What is added to or removed from so many places belongs to no one key.
        if not is_long:
            edits = [_with_key(edit, change, reference) for edit, change in zip(edits, changes, strict=True)]
        if len({repr(edit.pattern) for edit in edits}) <= _MAX_PATTERNS:
            edits = _once_each(_with_moves(_with_parts(changes, edits)))
            return [replace(edit, is_whole=not reference) for edit in edits]
    words = f"rewritten, with {len(changes):,} changes"
    return [DraftEdit(words, whole_values(reference, candidate), "rewritten", at=changes[0].at)]


def replaced(reference: str, candidate: str, context: TextContext) -> DraftEdit:
    """Return the edit that puts one whole text in the place of another."""
    old = with_argument_names(reference, context.arguments)
    new = with_argument_names(candidate, context.arguments)
    # One message of the candidate's may stand in the place of many texts.
    pattern = ["replaced", _pattern(new, context)]
    if SCRIPTED in pattern:
        pattern.append(_pattern(old, context))
    return DraftEdit(f"{quoted(old)} → {quoted(new)}", whole_values(old, new), pattern, (0, 0), is_whole=True)


def quoted(text: str) -> str:
    if len(text) > _QUOTED:
        text = text[:_QUOTED] + "…"
    return f'"{text}"'


def changes_with_line_ends_apart(reference: str, candidate: str, same: Same) -> list[TextChange]:
    """Return the changes, so that an added line is the same one whether or not line ends changed too."""
    changes = text_changes(reference, candidate, same)
    with_crlf = [change for change in changes if "\r\n" in change.added]
    if "\r" in reference or all(change.added in LINE_ENDS for change in with_crlf):
        return changes
    as_lf = [
        change if change.removed else change._replace(added=change.added.replace("\r\n", "\n"))
        for change in changes
    ]
    return [*as_lf, TextChange("\n", "\r\n", with_crlf[0].at)]


def with_argument_names(text: str, arguments: Mapping[str, str]) -> str:
    """Write `{name}` for each argument that the text repeats among other words.

    An argument that was itself lost or changed stays as it is, so that the edit covers no other value.
    """
    if any("{" + name + "}" in text for name in arguments):
        text = text.replace("{", "{{")
    for name, value in arguments.items():
        if value in text and words_of(text.replace(value, "")):
            text = ("{" + name + "}").join(re.split(rf"(?<!\w){re.escape(value)}(?!\w)", text))
    return text


def _replaces_words(change: TextChange) -> bool:
    """Whether other words stand in the place of some. A number, an id or a change of case is not that."""
    removed, added, _ = change
    if not (removed and added and words_of(removed + added)) or _conversion(change) or "\ufffd" in added:
        return False
    return not any(kind.fullmatch(removed) and kind.fullmatch(added) for kind in (NUMBER, PLACEHOLDER))


def _lost_most_words(reference: str, candidate: str) -> bool:
    def vocabulary(text: str) -> set[str]:
        # The start of a long text stands for all of it.
        return {word.casefold() for word in words_of(text[:MAX_TOKENIZED]) if not NUMBER.fullmatch(word)}

    ours = vocabulary(reference)
    return 2 * len(ours & vocabulary(candidate)) < len(ours)


def _conversion(change: TextChange) -> str | None:
    conversions = {
        "upper": change.removed.upper(),
        "lower": change.removed.lower(),
        "NFC": unicodedata.normalize("NFC", change.removed),
        "NFD": unicodedata.normalize("NFD", change.removed),
    }
    for name, converted in conversions.items():
        if change.added == converted != change.removed:
            return name
    return None


def _pattern(text: str, context: TextContext) -> str:
    """Return a text less its particulars, which are its numbers and whatever the scenario supplied."""
    if len(text) > _LONG or _is_scripted(text, context):
        return SCRIPTED
    return re.sub(r"\d+", "0", text)


def _is_scripted(text: str, context: TextContext) -> bool:
    core = text.strip()
    return len(core) >= _SHORTEST_SCRIPTED and core in context.script


def _edit(change: TextChange, reference: str, candidate: str, context: TextContext) -> DraftEdit:
    removed = with_argument_names(change.removed, context.arguments)
    added = with_argument_names(change.added, context.arguments)
    named = change._replace(removed=removed, added=added)
    if removed and added:
        edit = _replacement(named, reference, context)
    else:
        position = where(change, reference) if reference or words_of(added) else "end"
        edit = _insertion_or_deletion(named, position, context)
        if _is_piece_of_script(change, candidate if added else reference, context):
            edit = replace(edit, pattern=["added" if added else "removed", SCRIPTED])
    if _is_in_stack_trace(change, reference):
        words = f"in a stack trace: {edit.words}"
        edit = replace(edit, words=words, pattern="stack trace", spans_facets=True, is_wording=False)
    return replace(edit, at=change.at)


def _is_piece_of_script(change: TextChange, longer: str, context: TextContext) -> bool:
    """Whether a few letters, such as a stream's chunk, are the scenario's together with those after them."""
    piece = change.added or change.removed
    start = change.at[bool(change.added)]
    is_short = piece.isalpha() and len(piece) < _SHORTEST_SCRIPTED
    return is_short and _is_scripted(longer[start : start + _SHORTEST_SCRIPTED], context)


def _is_in_stack_trace(change: TextChange, reference: str) -> bool:
    """Whether a change lies within a frame of a stack trace, or adds or removes such frames."""
    offset = change.at[0]
    line_so_far = _LINE_BREAK.split(reference[max(offset - _LONG * 2, 0) : offset])[-1]
    changed = change.removed or change.added
    return bool(_STACK_FRAME.match(line_so_far + changed) or _STACK_FRAME.match(changed))


def _with_key(edit: DraftEdit, change: TextChange, reference: str) -> DraftEdit:
    """Add the key and the word that an edit comes after, since the same words elsewhere are another edit."""
    removed, added, _ = change
    text = removed + added
    if text.isspace():
        return edit
    if "\n" in text and not (removed and added):
        return replace(edit, key=key_of_line(reference, change.at[0], text))
    if change.at[0] in (0, len(reference)):
        return edit
    key = key_at(reference, change.at[0])
    after = word_before(reference, change.at[0])
    if after and not (key and key.endswith(after)):
        edit = replace(edit, exact=edit.exact | {"after": after})
    return replace(edit, key=key)


def _replacement(change: TextChange, reference: str, context: TextContext) -> DraftEdit:
    removed, added, (offset, _) = change
    exact = {"removed": removed, "added": added}
    words = f"{quoted(removed)} → {quoted(added)}"
    lookalikes = named_lookalikes(removed, added)
    if "\ufffd" in added and "\ufffd" not in removed:
        return DraftEdit(f"characters lost to U+FFFD: {words}", exact, "U+FFFD", spans_facets=True)
    if lookalikes:
        words += f" ({lookalikes})"
    if removed in LINE_ENDS and added in LINE_ENDS:
        words = "line ends LF → CRLF" if removed == "\n" else "line ends CRLF → LF"
        return DraftEdit(words, exact, ["line ends", removed], spans_facets=True)
    if (removed + added).isspace():
        return DraftEdit(words, exact, ["space", len(added) > len(removed)], is_wording=True)
    if NUMBER.fullmatch(removed) and NUMBER.fullmatch(added):
        label = word_before(reference, offset)
        words = f"{label or ''} {removed} → {added}".lstrip()
        return DraftEdit(words, exact, ["number", label or exact], spans_facets=True)
    if PLACEHOLDER.fullmatch(removed) and PLACEHOLDER.fullmatch(added):
        if without_id_numbers(removed) == without_id_numbers(added):
            words = f"another {without_id_numbers(removed)} than the one that belongs there"
        return DraftEdit(words, exact, without_id_numbers(removed + added), spans_facets=True)
    conversion = _conversion(change)
    if conversion:
        words = f"put in {conversion} case" if conversion.islower() else f"put in Unicode form {conversion}"
        return DraftEdit(words, {"conversion": conversion}, conversion, spans_facets=True, is_wording=True)
    pattern = ["changed", _pattern(removed, context), _pattern(added, context)]
    is_flag = {removed.lower(), added.lower()} <= {"true", "false", "null", "none", "yes", "no", "on", "off"}
    if is_flag:
        # A flag says nothing without its name.
        name = key_at(reference, offset) or word_before(reference, offset) or ""
        return DraftEdit(f"{name} {removed} → {added}".lstrip(), exact, [*pattern, name], spans_facets=True)
    return DraftEdit(words, exact, pattern, spans_facets=bool(words_of(removed + added)), is_wording=True)


def _insertion_or_deletion(change: TextChange, position: str, context: TextContext) -> DraftEdit:
    verb = "added" if change.added else "removed"
    text = change.added or change.removed
    has_words = bool(words_of(text))
    if "\n" in text and text.strip():
        line = text.strip("\r\n")
        words = f"the line {quoted(line)} {verb}"
        return DraftEdit(
            words, {verb: text}, [verb, _pattern(line, context)], spans_facets=True, is_wording=True
        )
    name = "a line break" if text in LINE_ENDS else quoted(text)
    pattern: Json = [verb, _pattern(text, context)]
    if text.isspace() and (position == "inside" or verb == "removed"):
        pattern = ["space", verb == "added"]
    elif "\ufffd" in change.added:
        pattern = "U+FFFD"
    elif text.isspace():
        pattern.append(position)
    words = f"{name} {verb} {_POSITIONS[position]}"
    return DraftEdit(
        words,
        {verb: text, "at": position},
        pattern,
        spans_facets=has_words or pattern == "U+FFFD",
        is_wording=True,
    )


def _with_parts(changes: list[TextChange], edits: list[DraftEdit]) -> list[DraftEdit]:
    """Mark the edits that may be parts of one: lines that come together, or the words of a new message."""
    wording = [edit for edit in edits if edit.is_wording]
    is_reworded = len({repr(edit.pattern) for edit in wording}) >= MIN_REWORDING
    marked: list[DraftEdit] = []
    block_end = None
    # A text that is taken for a template changes wherever it has the template's sign.
    by_sign: dict[str, Json] = {}
    for change, edit in zip(changes, edits, strict=True):
        is_one_sided = not (change.removed and change.added)
        if is_reworded and edit.is_wording:
            edit = replace(edit, part_of=wording[0].pattern)
        elif is_one_sided and change.at == block_end:
            edit = replace(edit, part_of=marked[-1].part_of or marked[-1].pattern)
        elif change.removed.startswith(_TEMPLATE_SIGNS):
            edit = replace(edit, part_of=by_sign.setdefault(change.removed[0], edit.pattern))
        marked.append(edit)
        end = change.at[0] + len(change.removed), change.at[1] + len(change.added)
        block_end = end if is_one_sided else None
    return marked


def _with_moves(edits: list[DraftEdit]) -> list[DraftEdit]:
    """Give one pattern to a line that is gone in one place and added in another, and to swapped values."""
    changes = {(edit.exact.get("removed"), edit.exact.get("added")) for edit in edits}
    marked = []
    for edit in edits:
        removed, added = edit.exact.get("removed"), edit.exact.get("added")
        is_line = len(edit.exact) == 1 and (removed or added)
        if removed != added and (added, removed) in changes and (is_line or (removed and added)):
            words = f"values changed places: {edit.words}"
            if is_line:
                words = f"the line {quoted(str(removed or added).strip())} moved"
            edit = replace(edit, words=words, pattern="moved", part_of=None, is_wording=False)
        marked.append(edit)
    return marked


def _once_each(edits: list[DraftEdit]) -> list[DraftEdit]:
    """Keep the first of equal edits. A line that is added twice is another edit than one added once."""
    counts = Counter[str]()
    firsts: dict[str, DraftEdit] = {}
    for edit in sorted(edits, key=lambda edit: edit.at or ()):
        identity = without_id_numbers(repr([edit.exact, edit.key]))
        counts[identity] += 1
        firsts.setdefault(identity, edit)
    for identity, edit in firsts.items():
        texts = [edit.exact[verb] for verb in ("removed", "added") if verb in edit.exact]
        times = counts[identity]
        if times > 1 and len(texts) == 1 and "\n" in texts[0]:
            words = f"{edit.words}, {times:,} times"
            firsts[identity] = replace(edit, exact=edit.exact | {"times": times}, words=words)
    return list(firsts.values())


def without_id_numbers(text: str) -> str:
    """Write `<UUID>` for `<UUID:2>`, since an id's number depends on what else the run holds."""
    return re.sub(r"(<[A-Z]+):\d+", r"\1", text)
