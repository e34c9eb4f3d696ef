"""A finding as the edits that it is made of, each with an id that is the same from run to run."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from parity.base import Json, jsontext
from parity.compare.facets.shared import Edit, Finding
from parity.compare.facets.shared.facet import EditKey
from parity.compare.facets.shared.findings import edit_id
from parity.compare.facets.shared.pair import parsed_arguments
from parity.compare.facets.table import FACETS
from parity.compare.run_checks import READS_AS_ERROR
from parity.compare.spanning import LONE_ERROR, with_spanning_causes
from parity.compare.text_changes import Same, words_of
from parity.compare.text_edits import TextEdit, quoted, replaced, text_edits
from parity.trace.model import Trace
from parity.trace.placeholders import Likeness

_SHOWN = 60
_GIST_WORDS = 4
LEAKED_REASONING = "the model's reasoning is taken for its text"


@dataclass(frozen=True)
class Circumstances:
    """What the traces tell of a finding, beyond its values."""

    same: Same = field(default_factory=lambda: Likeness((math.inf, math.inf)).same)
    # The arguments of the call that it is about: those that are texts, and the names of all.
    slots: Mapping[str, str] = field(default_factory=dict)
    names: Sequence[str] = ()
    scenario: str = ""
    # The errors with which the candidate and the reference ended.
    error: str = ""
    reference_error: str = ""
    # Whether one side sent more requests than the other.
    one_went_further: bool = False
    # What the script has the model say and think.
    texts: Collection[str] = ()
    thoughts: Collection[str] = ()
    reference: Trace = field(default_factory=Trace)


def edits_of(finding: Finding) -> list[Edit]:
    """The judge finds them only for what fails, and the first release did not at all."""
    return finding.edits or find_edits(finding, Circumstances())


def with_edits(findings: list[Finding], reference: Trace, around: Circumstances) -> list[Finding]:
    def edits(finding: Finding) -> list[Edit]:
        args = _arguments(finding, reference)
        # The longest first, since one may hold another.
        texts = sorted((each for each in args.items() if isinstance(each[1], str)), key=lambda e: -len(e[1]))
        slots = {name: text for name, text in texts if len(text) > 2}
        return find_edits(finding, replace(around, slots=slots, names=[*args], reference=reference))

    found = [
        each.model_copy(update={"edits": edits(each)}) if each.level == "fail" else each for each in findings
    ]
    return with_spanning_causes(found, reference)


def _arguments(finding: Finding, reference: Trace) -> dict[str, Json]:
    index = finding.path.item("tool_calls")
    if finding.facet != "tool_results" or finding.kind != "changed" or not isinstance(index, int):
        return {}
    args = parsed_arguments((reference.tool_calls or [])[index])
    return args if isinstance(args, dict) else {}


def find_edits(finding: Finding, around: Circumstances) -> list[Edit]:
    facet = FACETS[finding.facet]
    place = [finding.facet, finding.level, facet.place(finding)]
    keys = facet.edit_keys(finding)
    if not keys and _is_text(finding) and (edits := [*_of_texts(finding, place, around)]):
        return edits
    if _is_leaked_reasoning(finding.candidate, around) and finding.context == "model text":
        return [_leak(finding, place)]
    return [
        Edit(id=edit_id(place, key.exact), cause=edit_id(place[:2], key.kind), words=key.words, at=key.at)
        for key in keys or [_key(finding, facet.place(finding), around)]
    ]


def _is_leaked_reasoning(added: Json, around: Circumstances) -> bool:
    return isinstance(added, str) and added.strip() in around.thoughts


def _leak(finding: Finding, place: Json, at: list[int] | None = None) -> Edit:
    cause = edit_id(finding.level, LEAKED_REASONING)
    return Edit(id=edit_id(place, LEAKED_REASONING, finding.kind), cause=cause, words=LEAKED_REASONING, at=at)


def _is_text(finding: Finding) -> bool:
    are_texts = isinstance(finding.reference, str) and isinstance(finding.candidate, str)
    is_own = finding.path.parts[0] in ("checks", "live") or finding.path.parts[-1] in ("served", "flaw")
    return are_texts and finding.kind == "changed" and not is_own and FACETS[finding.facet].is_masked


def _of_texts(finding: Finding, place: Json, around: Circumstances) -> Iterator[Edit]:
    """The same words are one cause in a file, a result and the answer, but an edit is of one of them."""
    texts = str(finding.reference), str(finding.candidate)
    edits = text_edits(*texts, around.same, around.slots)
    if finding.facet == "final_text" and len({text.strip() for text in texts} & {*around.texts}) == 2:
        # Each side gave another of the model's replies, so the words that those share are chance.
        edits = [replaced(*texts, {})]
    failed = [bool(READS_AS_ERROR.match(text[:200])) for text in texts]
    if (
        finding.facet == "tool_results"
        and failed[0] != failed[1]
        and any(e.key[0] == "changed" for e in edits)
    ):
        # What the other side said instead is the scenario's.
        edit, error = replaced(*texts, around.slots), re.sub(r"\d+", "0", texts[failed[1]])
        for particular in [*around.slots.values(), *around.names]:
            error = re.sub(rf"(?<!\w){re.escape(particular)}(?!\w)", "", error)
        words = f"{LONE_ERROR} only from the {'candidate' if failed[1] else 'reference'}: {edit.words}"
        edits = [replace(edit, words=words, kind=[failed, _gist(error)])]
    edits = _with_swaps(edits)
    causes = {repr(e.kind): edit_id(place if e.is_local else finding.level, e.kind) for e in edits}
    for each in edits:
        if each.key[0] == "added" and _is_leaked_reasoning(each.key[1], around):
            yield _leak(finding, [place, each.key[2:]], [*each.at])
            continue
        cause = causes[repr(each.kind)]
        if each.is_whole and finding.reference and FACETS[finding.facet].has_fields:
            cause = edit_id(place, "replaced")
        yield Edit(
            id=edit_id(place, each.key),
            cause=cause,
            words=each.words,
            at=[*each.at],
            is_wording=each.is_wording and not (each.is_whole and finding.reference),
            is_whole=each.is_whole,
            joins=causes.get(repr(each.joins)),
            same_as=each.other_key and edit_id(place, each.other_key),
            like=each.like and edit_id(finding.level, each.like) if failed[0] > failed[1] else None,
        )


def _with_swaps(edits: list[TextEdit]) -> list[TextEdit]:
    """Values that only changed places within one text are one slip, however many they are."""
    swaps = {each.parts[::-1] for each in edits if each.parts and all(each.parts)}
    return [
        replace(each, words=f"values changed places: {each.words}", kind="swapped", is_wording=False)
        if each.parts in swaps
        else each
        for each in edits
    ]


def _gist(error: str) -> str:
    """An error says what went wrong first, and the particulars after a colon."""
    heads = (error[: colon.start()] for colon in re.finditer(r": |\n", error))
    return next((head for head in heads if len(words_of(head)) >= _GIST_WORDS), error)


def _key(finding: Finding, place: Json, around: Circumstances) -> EditKey:
    ours, theirs = values = [_steady(finding.reference), _steady(finding.candidate)]
    kind, exact = [place, finding.kind], [finding.kind, finding.context, *values]
    words = f"{_shown(finding.reference)} → {_shown(finding.candidate)}"
    if finding.kind in ("missing", "extra"):
        words = finding.summary
        if FACETS[finding.facet].has_fields or finding.path.parts[0] != "tool_calls":
            kind.append(finding.context)
        elif finding.facet == "tool_calls" and around.one_went_further:
            # That is another slip than a call that was lost or sent twice.
            kind.append("further")
        if finding.kind == "extra" and finding.context == "user message":
            kind.append(theirs)
        return EditKey(words, exact, [*kind, FACETS[finding.facet].name_in(finding)])
    if finding.kind == "count" and (more := _more(ours, theirs)):
        noun = {"requests": "request", "settle_phase": "turn"}.get(finding.facet, "message")
        total = sum(more)
        words = f"{abs(total):,} {noun}{'s' * (abs(total) != 1)} {'more' if total > 0 else 'fewer'}"
        after = finding.summary.partition(", parting")[2]
        return EditKey(words + after, [finding.context, more], [*kind, total > 0, _fault(finding.context)])
    if finding.kind != "changed":
        return EditKey(finding.summary or words, exact, [*kind, finding.context])
    if finding.path.parts[0] in ("checks", "live"):
        words = f"{finding.summary}: {finding.candidate}"
        said = re.sub(r"\d+", "0", str(theirs)) if finding.path.parts[0] == "checks" else exact
        return EditKey(words, [said, around.scenario], kind)
    if _shown(finding.reference) == _shown(finding.candidate):
        words = " → ".join(jsontext.dumps(value)[:_SHOWN] for value in (finding.reference, finding.candidate))
    if not isinstance(finding.reference, str) or finding.candidate is None:
        # Bare numbers and flags say nothing of what they are.
        words = f"{[part for part in finding.path.parts if isinstance(part, str)][-1]} {words}"
    if finding.facet in ("settle_phase", "exit_code"):
        return _of_ending(finding, words, kind, around)
    if general := _conversion(finding.reference, finding.candidate):
        return EditKey(f"{general}: {words}", general, [*kind, general])
    # A field that is wrong in many scenarios holds other values in each.
    is_flag = any(isinstance(value, bool | None) for value in values)
    return EditKey(words, exact, [*kind, values if is_flag else finding.context])


def _of_ending(finding: Finding, words: str, kind: list[Json], around: Circumstances) -> EditKey:
    """Where no fault was served, nothing but the scenario says why a run ended as it did."""
    values, fault = [finding.reference, finding.candidate], _fault(finding.context)
    error = _class_of(around.error, fault, around.reference)
    is_known = fault or (finding.facet == "exit_code" and not around.error)
    words += f", with {quoted(around.error)}" if around.error else ""
    # Many an agent derives its status from the error, so only zero against the rest tells two slips apart.
    alike = [bool(code) for code in values] if finding.facet == "exit_code" else values
    if values in (["failed", "completed"], ["failed", "runaway"]):
        # The candidate went on where the reference gave up, and only the script's length decides how far.
        alike, error = ["failed", "completed"], ""
        if around.reference_error and not fault:
            # A crash that was mended is another cause than a limit that was lost.
            error = _class_of(around.reference_error, fault, around.reference)
            words += f", where the reference had {quoted(around.reference_error)}"
    return EditKey(words, [values, finding.context, is_known or around.scenario], [*kind, alike, error])


def _class_of(line: str, fault: str, reference: Trace) -> str:
    error, _, message = (part.strip() for part in line.partition(":"))
    # Where an error has a class, its message holds only the scenario's particulars.
    if error.lower() not in ("", "error"):
        return error
    results = (call.result or "" for call in reference.tool_calls or [])
    is_of_a_call = any(message in each and READS_AS_ERROR.match(each[:200]) for each in results)
    return "" if fault else "that of a call" if is_of_a_call else re.sub(r"\d+", "0", _gist(message))


def _fault(served: str) -> str:
    """The class of a fault. Empty for an answer."""
    return "" if served in ("reply", "raw") else re.sub(r"(?<=status \d)\d\d(?<!429)", "xx", served)


def _more(ours: Json, theirs: Json) -> list[int]:
    """By how much the candidate's counts are higher, where they differ."""
    sides = [value if isinstance(value, list) else [value] for value in (ours, theirs)]
    if len(sides[0]) != len(sides[1]) or not all(type(count) is int for side in sides for count in side):
        return []
    return [b - a for a, b in zip(*sides, strict=True) if a != b]


def _conversion(ours: Json, theirs: Json) -> str | None:
    """A rule that gives one value from the other, whatever the value is."""
    numbers = [type(value) in (int, float, Decimal) for value in (ours, theirs)]
    if numbers[0] != numbers[1] and jsontext.canonical(ours).strip('"') == jsontext.canonical(theirs).strip(
        '"'
    ):
        return "a number as text" if numbers[0] else "text as a number"
    if all(numbers) and ours and theirs:
        ratio = Decimal(str(theirs)) / Decimal(str(ours))
        for factor in (100, 1000):
            if ratio in (factor, 1 / Decimal(factor)):
                return f"{'times' if ratio > 1 else 'divided by'} {factor}"
    return None


def _steady(value: Json) -> Json:
    text = jsontext.canonical(value)
    return re.sub(r"(<[A-Z]+):\d+", r"\1", text) if "<" in text else value


def _shown(value: Json) -> str:
    text = value if isinstance(value, str) and value else jsontext.dumps(value)
    return text if len(text) <= _SHOWN else text[:_SHOWN] + "…"
