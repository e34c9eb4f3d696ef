"""The ids that a waiver by id holds, worked out from today's findings.

Those ids are digests, which cannot be read back. So each finding is given every id that its edits could have
had in such a waiver. What this file digests may never change, down to the words.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import NamedTuple

from parity.base import Json, jsontext
from parity.base.validation import to_plain_data
from parity.compare.edits import EditContext, holds_texts, text_arguments
from parity.compare.facets.screens import differing_styles
from parity.compare.facets.shared import Finding
from parity.compare.facets.shared.tree_edits import tree_edits
from parity.compare.migrations.sentences import sentence_findings
from parity.compare.text_changes import NUMBER, TextChange, where, words_of
from parity.compare.text_edits import changes_with_line_ends_apart, with_argument_names
from parity.config.policy import edit_id
from parity.scenario.enums import OWN_PREFIX
from parity.trace.placeholders import unnumbered

_BY_FIELD = ("service_calls", "databases", "http_replies")
_BY_NAME = ("files", "outside_files", "modes", "screens", "pages")
_LEAK = "the model's reasoning is taken for its text"
# Causes that were given to edits of the history in place of their own.
_OF_HISTORY = [edit_id(words) for words in ("reasoning lost", "lost between turns", "out of turn")]


class EarlierEdit(NamedTuple):
    # A waiver covers the edit if it lists any of these.
    ids: list[str]
    # The causes that it could have had. None for an edit that never merely followed from another.
    causes: list[str] | None = None
    at: tuple[int, int] | None = None


def earlier_readings(finding: Finding, context: EditContext) -> Iterator[list[EarlierEdit]]:
    """Yield each way in which the finding could have been split into edits."""
    if finding.facet == "instructions":
        yield from _readings_of_prompt(finding, context)
        return
    arguments = text_arguments(finding, context.traces)
    yield from _readings(finding, arguments, context)
    # The files of built-in scenarios had no prefix to their names then.
    written = jsontext.dumps([to_plain_data(finding) | {"edits": []}, arguments])
    if OWN_PREFIX in written:
        fields, arguments = jsontext.loads(written.replace(OWN_PREFIX, ""))
        has_same_offsets = OWN_PREFIX not in f"{finding.reference}{finding.candidate}"
        for reading in _readings(Finding.model_validate(fields), arguments, context):
            yield reading if has_same_offsets else [edit._replace(at=None) for edit in reading]


def _readings_of_prompt(finding: Finding, context: EditContext) -> Iterator[list[EarlierEdit]]:
    """Yield the readings of an instruction as one text, and then those of its changed sentences."""
    for reading in _readings(finding, {}, context):
        yield [earlier._replace(at=None) for earlier in reading]
    readings_by_edit = []
    for edit, sentence in sentence_findings(finding):
        at = (edit.at[0], edit.at[1]) if edit.at else None
        # An edit that was no finding has no id, so that no waiver covers it.
        readings = _readings(sentence, {}, context) if sentence else [[EarlierEdit([])]]
        readings_by_edit.append([[earlier._replace(at=at) for earlier in each] for each in readings])
    for index in range(max(map(len, readings_by_edit), default=0)):
        yield [earlier for readings in readings_by_edit for earlier in readings[index % len(readings)]]


def _readings(
    finding: Finding, arguments: Mapping[str, str], context: EditContext
) -> Iterator[list[EarlierEdit]]:
    place = [finding.facet, finding.level, _place(finding)]
    own_edits = _edits_of_facet(finding, place)
    if own_edits:
        yield own_edits
    elif holds_texts(finding):
        yield from ([edit] for edit in _whole_text_edits(finding, place, arguments))
        yield _partial_text_edits(finding, place, arguments, context) or [
            _value_edit(finding, place, context)
        ]
    else:
        yield [_value_edit(finding, place, context)]
        if finding.context == "model text" and _is_reasoning(finding.candidate, context):
            yield [EarlierEdit([edit_id(place, _LEAK, finding.kind)])]


def _place(finding: Finding) -> list[str]:
    parts = finding.path.parts
    if finding.facet in _BY_NAME:
        place = [str(part) for index, part in enumerate(parts) if index != 1]
    else:
        below_turn = parts if finding.path.item("turns") is None else parts[2:]
        place = [str(part) for part in below_turn if isinstance(part, str)]
    if finding.facet in (*_BY_FIELD, "files", "outside_files"):
        place.append(finding.context)
    return place


def _edits_of_facet(finding: Finding, place: list[Json]) -> list[EarlierEdit]:
    facet, parts = finding.facet, finding.path.parts
    values = [finding.reference, finding.candidate]
    if facet == "usage":
        return [EarlierEdit([edit_id(place, values)], [edit_id(place[:2], finding.kind)])]
    if facet == "tool_schemas" and (parts[4:] if parts[1:2] == ("later",) else parts[2:]):
        return [EarlierEdit([edit_id(place, [finding.kind, *values])])]
    if facet == "pages" and finding.kind == "changed" and not parts[2:]:
        return [
            EarlierEdit(
                [edit_id(place, [jsontext.loads(edit.exact[side]) for side in ("old", "new")])], at=edit.at
            )
            for edit in tree_edits(str(finding.reference), str(finding.candidate))
        ]
    if facet in ("pages", "screens") and (finding.context or parts[2:] == ("errors",)):
        return [EarlierEdit([edit_id(place, values)])]
    if facet == "screens":
        return [EarlierEdit([edit_id(place, " → ".join(styles))]) for styles in differing_styles(finding)]
    return []


def _whole_text_edits(
    finding: Finding, place: list[Json], arguments: Mapping[str, str]
) -> Iterator[EarlierEdit]:
    reference, candidate = str(finding.reference), str(finding.candidate)
    whole = [_steady(reference), _steady(candidate)]
    replaced_field = edit_id(place, "replaced")
    if not candidate:
        as_prefix = ["removed", with_argument_names(whole[0], arguments), "start"]
        causes = [edit_id(place, "emptied"), replaced_field]
        yield EarlierEdit([edit_id(place, whole)], causes)
        yield EarlierEdit([edit_id(place, as_prefix)])
    else:
        yield EarlierEdit([edit_id(place, whole)])
    if reference.startswith(candidate) and len(reference) - len(candidate) > 200:
        yield EarlierEdit([edit_id(place, ["cut", len(candidate)])])
    for texts in ([with_argument_names(text, arguments) for text in whole], whole):
        bare = ["…" if len(text) > 200 else re.sub(r"\d+", "0", text) for text in texts]
        causes = [edit_id(finding.level, ["changed", *bare]), replaced_field, *_OF_HISTORY]
        yield EarlierEdit(
            [edit_id(place, ["changed", *texts])], None if finding.facet == "tool_results" else causes
        )


def _partial_text_edits(
    finding: Finding, place: list[Json], arguments: Mapping[str, str], context: EditContext
) -> list[EarlierEdit]:
    reference = str(finding.reference)
    changes = changes_with_line_ends_apart(reference, str(finding.candidate), context.same)
    keys = [_text_key(change, reference, arguments) for change in changes]
    counts = Counter(map(repr, keys))
    edits = []
    for change, key in zip(changes, keys, strict=True):
        count = counts[repr(key)]
        if count > 1 and key[0] in ("added", "removed") and "\n" in key[1]:
            key = [*key, count]
        ids = [edit_id(place, key)]
        if len(key) == 3 and key[2] == "start" and change.removed == reference:
            # In an empty text the start is also the end.
            ids.append(edit_id(place, [*key[:2], "end"]))
        if key[0] == "added" and _is_reasoning(key[1], context):
            ids.append(edit_id([place, key[2:]], _LEAK, finding.kind))
        edits.append(EarlierEdit(ids, at=change.at))
    return edits


def _text_key(change: TextChange, reference: str, arguments: Mapping[str, str]) -> list[Json]:
    removed = with_argument_names(_steady(change.removed), arguments)
    added = with_argument_names(_steady(change.added), arguments)
    if "\ufffd" in added and "\ufffd" not in removed:
        return ["changed", removed, added]
    if not (removed and added):
        key = ["added", added] if added else ["removed", removed]
        is_line = "\n" in key[1] and key[1].strip()
        return key if is_line else [*key, where(change, reference)]
    if NUMBER.fullmatch(change.removed) and NUMBER.fullmatch(change.added):
        line = reference[max(change.at[0] - 200, 0) : change.at[0]].rpartition("\n")[2]
        labels = [word for word in words_of(line) if not NUMBER.fullmatch(word)]
        return ["number", _steady(labels[-1]) if labels else "", change.removed, change.added]
    for name, converted in (("upper", change.removed.upper()), ("lower", change.removed.lower())):
        if change.added == converted != change.removed:
            return ["case", name]
    for form in ("NFC", "NFD"):
        if change.added == unicodedata.normalize(form, change.removed) != change.removed:
            return ["form", form]
    return ["changed", removed, added]


def _is_reasoning(text: Json, context: EditContext) -> bool:
    return isinstance(text, str) and text.strip() in context.reasoning


def _value_edit(finding: Finding, place: list[Json], context: EditContext) -> EarlierEdit:
    values = [_steady_value(finding.reference), _steady_value(finding.candidate)]
    exact: Json = [finding.kind, finding.context, *values]
    fault = (
        ""
        if finding.context in ("reply", "raw")
        else re.sub(r"(?<=status \d)\d\d(?<!429)", "xx", finding.context)
    )
    more = _more(*values) if finding.kind == "count" else []
    conversion = _conversion(finding.reference, finding.candidate)
    # The ends of the causes that it could have had.
    kinds: list[list[Json]] | None
    if finding.kind in ("missing", "extra"):
        name = unnumbered(str(finding.path.item(finding.facet) or "")) if finding.facet in _BY_NAME else ""
        details = [[], ["further"], [finding.context], [finding.context, values[1]]]
        kinds = [[*detail, name] for detail in details]
    elif more:
        exact, kinds = [finding.context, more], [[sum(more) > 0, fault]]
    elif finding.kind != "changed":
        kinds = [[finding.context]]
    elif finding.path.parts[0] in ("checks", "live"):
        said = re.sub(r"\d+", "0", str(values[1])) if finding.path.parts[0] == "checks" else exact
        exact, kinds = [said, context.scenario], [[]]
    elif finding.facet == "exit_code" and not (fault or context.errors[1]):
        exact = [values, finding.context, True]
        kinds = [[[bool(code) for code in values], error] for error in ("", "that of a call")]
    elif finding.facet in ("settle_phase", "exit_code"):
        exact, kinds = [values, finding.context, fault or context.scenario], None
    elif conversion:
        exact, kinds = conversion, [[conversion]]
    else:
        kinds = [[values], [finding.context]]
    if kinds is None:
        return EarlierEdit([edit_id(place, exact)])
    causes = [edit_id(place[:2], [place[2], finding.kind, *kind]) for kind in kinds]
    is_lost_call = finding.facet == "tool_calls" and finding.kind == "missing"
    if is_lost_call or finding.path.parts[-1] == "dropped" or finding.facet == "tool_results":
        causes += _OF_HISTORY
    return EarlierEdit([edit_id(place, exact)], causes)


def _more(ours: Json, theirs: Json) -> list[int]:
    sides = [value if isinstance(value, list) else [value] for value in (ours, theirs)]
    if len(sides[0]) != len(sides[1]) or not all(type(count) is int for count in sides[0] + sides[1]):
        return []
    return [new - old for old, new in zip(*sides, strict=True) if old != new]


def _conversion(ours: Json, theirs: Json) -> str | None:
    we_count, they_count = (type(value) in (int, float, Decimal) for value in (ours, theirs))
    if we_count != they_count and jsontext.canonical(ours).strip('"') == jsontext.canonical(theirs).strip(
        '"'
    ):
        return "a number as text" if we_count else "text as a number"
    if we_count and they_count and ours and theirs:
        ratio = Decimal(str(theirs)) / Decimal(str(ours))
        for factor in (100, 1000):
            if ratio in (factor, 1 / Decimal(factor)):
                return f"{'times' if ratio > 1 else 'divided by'} {factor}"
    return None


def _steady(text: str) -> str:
    return re.sub(r":(?<=<[A-Z]{4}:)\d+", "", text)


def _steady_value(value: Json) -> Json:
    text = jsontext.canonical(value)
    return re.sub(r"(<[A-Z]+):\d+", r"\1", text) if "<" in text else value
