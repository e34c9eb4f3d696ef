"""Splitting a finding into edits, each with its place, its id and the id of its cause."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from parity.base import Json, jsontext
from parity.base.yamltext import Location
from parity.compare.facets.registry import FACETS
from parity.compare.facets.shared import ABSENT, Edit, Finding, FindingPath, Findings, Role
from parity.compare.facets.shared.facet import DraftEdit, Place
from parity.compare.facets.shared.fields import differing_fields
from parity.compare.facets.shared.pair import call_of, parsed_arguments
from parity.compare.facets.shared.paths import key_of
from parity.compare.failed_calls import reads_as_failure
from parity.compare.prompt_edits import prompt_edits
from parity.compare.text_changes import Same, words_of
from parity.compare.text_edits import (
    SCRIPTED,
    TextContext,
    replaced,
    text_edits,
    without_id_numbers,
)
from parity.compare.value_edits import value_edit
from parity.config.policy import edit_id
from parity.trace.model import Trace
from parity.trace.placeholders import PlaceholderMatcher

# In a waiver, a longer text is given by its start and its digest.
_MAX_WRITTEN = 240
_WRITTEN_START = 120
# Edits take longer to find than findings. A text for a person groups those of so many, and counts the others.
MOST_EXPLAINED = 1000
REASONING_AS_TEXT = "the model's reasoning is taken for its text"
_ERROR_PATTERN = "the words of an error"
# The id of the cause for all errors that two runtimes, or two releases of a library, word differently.
ERROR_WORDING = edit_id(jsontext.canonical(_ERROR_PATTERN))
# An error says in its first words what went wrong, and then the particulars.
_GIST_WORDS = 3
# An error whose words differ in so many places is worded anew.
_REWORDED_ERROR = 2
# Findings at these paths come from a rule that the run broke, and not from a facet's comparison.
_RULES = ("checks", "expect", "live", "cassette")


@dataclass(frozen=True)
class EditContext:
    """What is known about a comparison beyond the values of its findings."""

    same: Same = field(default_factory=lambda: PlaceholderMatcher((math.inf, math.inf)).same)
    # The reference's and the candidate's.
    traces: Sequence[Trace] = field(default_factory=lambda: (Trace(), Trace()))
    scenario: str = ""
    # All the texts of the scenario, joined.
    script: str = ""
    # What the script has the model think.
    reasoning: Collection[str] = ()
    # The line with which each side failed, or nothing.
    errors: Sequence[str] = ("", "")


def edits_of(finding: Finding) -> list[Edit]:
    """Return a finding's edits. The judge works them out only for findings that fail."""
    return finding.edits or _find_edits(finding, EditContext())


def with_edits(findings: list[Finding], context: EditContext, most: int | None = None) -> list[Finding]:
    """Return the findings, with the edits of those that fail, or of the first `most` of those."""
    findings = list(findings)
    failing = [index for index, finding in enumerate(findings) if finding.level == "fail"]
    for index in failing[:most]:
        findings[index] = findings[index].model_copy(update={"edits": _find_edits(findings[index], context)})
    return findings


def within_conversation(
    finding: Finding, traces: Sequence[Trace]
) -> tuple[str | None, Finding, Sequence[Trace]]:
    """Return the sub-agent's conversation that a finding is in, with the finding and traces as seen there."""
    name = finding.path.item("conversations")
    if not isinstance(name, str) or finding.facet == "conversations":
        return None, finding, traces
    inner = finding.model_copy(update={"path": FindingPath.of(*finding.path.parts[2:])})
    return name, inner, [(trace.conversations or {}).get(name, Trace()) for trace in traces]


def text_arguments(finding: Finding, traces: Sequence[Trace]) -> dict[str, str]:
    """Return the text arguments of the call whose result differs. One may hold another, so longest first."""
    is_result = finding.facet == "tool_results" and finding.path.parts[0] == "tool_calls"
    call = call_of(finding, traces) if is_result else None
    arguments = parsed_arguments(call) if call else None
    if not isinstance(arguments, dict):
        return {}
    texts = {name: value for name, value in arguments.items() if isinstance(value, str) and len(value) > 2}
    return dict(sorted(texts.items(), key=lambda item: -len(item[1])))


def holds_texts(finding: Finding) -> bool:
    """Whether a finding's two values are texts of the agents, and not labels such as "completed"."""
    are_strings = isinstance(finding.reference, str) and isinstance(finding.candidate, str)
    is_label = finding.path.parts[0] in ("checks", "live") or finding.path.parts[-1] in ("served", "flaw")
    return are_strings and finding.kind == "changed" and not is_label and FACETS[finding.facet].is_masked


def is_changed_prompt(finding: Finding) -> bool:
    """Whether a finding holds the two whole texts of an instruction."""
    return (
        finding.facet == "instructions" and isinstance(finding.path.parts[-1], int) and holds_texts(finding)
    )


def failed_side(finding: Finding) -> Role | None:
    """Return the side whose tool result reads as an error, where the other's does not."""
    if finding.facet != "tool_results" or not holds_texts(finding):
        return None
    ours, theirs = map(reads_as_failure, (finding.reference, finding.candidate))
    if ours == theirs:
        return None
    return Role.REFERENCE if ours else Role.CANDIDATE


def _find_edits(finding: Finding, context: EditContext) -> list[Edit]:
    conversation, finding, traces = within_conversation(finding, context.traces)
    facet = FACETS[finding.facet]
    if finding.path.parts[0] in _RULES:
        place, drafts = Place(key=str(finding.path)), []
    else:
        place, drafts = facet.place(finding, traces), facet.draft_edits(finding)
    if not drafts and holds_texts(finding):
        drafts = _edits_of_texts(
            finding, TextContext(context.same, text_arguments(finding, traces), context.script)
        )
    if not drafts:
        drafts = [value_edit(finding, context.scenario or None)]
    drafts = [_with_reasoning_named(draft, finding, context) for draft in drafts]

    causes = {repr(draft.pattern): _cause(finding, place, draft) for draft in drafts}
    edits = []
    for draft in drafts:
        key = _joined(place.key, draft.key)
        exact = {
            "facet": finding.facet,
            "conversation": conversation,
            **vars(place),
            "key": key,
            **draft.exact,
        }
        exact = {name: _as_written(value) for name, value in exact.items() if value is not None}
        edit = Edit(
            id=edit_id(exact),
            cause=causes[repr(draft.pattern)],
            words=without_id_numbers(draft.words),
            exact=exact,
            at=list(draft.at) if draft.at else None,
            is_wording=draft.is_wording,
            is_whole=draft.is_whole,
            follows=causes.get(repr(draft.part_of)) if draft.part_of != draft.pattern else None,
        )
        edits.append(edit)
    return edits


def _with_reasoning_named(draft: DraftEdit, finding: Finding, context: EditContext) -> DraftEdit:
    """Give one cause to the model's reasoning wherever it shows up as the model's text."""
    added = finding.candidate if finding.kind == "extra" and finding.context == "model text" else None
    if "removed" not in draft.exact:
        added = draft.exact.get("added", added)
    if not (isinstance(added, str) and added.strip() and added.strip() in context.reasoning):
        return draft
    return replace(
        draft, words=REASONING_AS_TEXT, pattern=REASONING_AS_TEXT, spans_facets=True, is_whole=True
    )


def _cause(finding: Finding, place: Place, draft: DraftEdit) -> str:
    """Return the id of an edit's cause: its pattern and its place, less the scenario's tools and files."""
    pattern = without_id_numbers(jsontext.canonical(draft.pattern))
    if SCRIPTED in pattern and finding.facet in ("requests", "final_text"):
        # The answer of one turn is in the history of the next.
        return edit_id("conversation", pattern)
    if draft.spans_facets and SCRIPTED not in pattern:
        return edit_id(pattern)
    general_key = _without_indexes(place.key)
    if finding.facet == "databases":
        general_key = re.sub(r"\[.*\]", "", general_key)
    if finding.facet == "tool_schemas" and place.key:
        return edit_id(finding.facet, pattern)
    if draft.is_whole and finding.reference and FACETS[finding.facet].has_fields:
        # A field that is wrong in many scenarios holds other values in each.
        pattern = "replaced"
    tool = place.tool if place.service else None
    return edit_id(finding.facet, place.service, tool, general_key, pattern)


def _edits_of_texts(finding: Finding, context: TextContext) -> list[DraftEdit]:
    reference, candidate = str(finding.reference), str(finding.candidate)
    if is_changed_prompt(finding):
        return prompt_edits(reference, candidate, context.same)
    if finding.facet == "tool_results":
        edits = _edits_of_json(finding, context)
        if edits:
            return edits
    are_scripted = all(
        len(text.strip()) > 3 and text.strip() in context.script for text in (reference, candidate)
    )
    is_part = reference.strip() in candidate or candidate.strip() in reference
    if finding.facet == "final_text" and are_scripted and not is_part:
        # Each side gave another of the model's replies, so the words that those share are chance.
        return [replaced(reference, candidate, context)]
    edits = text_edits(reference, candidate, context)
    if finding.facet == "tool_results" and all(map(reads_as_failure, (reference, candidate))):
        return _as_error_wording(edits)
    side = failed_side(finding)
    if side and edits:
        return _as_error(side, edits, replaced(reference, candidate, context))
    return edits


def _as_error_wording(edits: list[DraftEdit]) -> list[DraftEdit]:
    """Group the errors that both sides give in other words. One changed word or number stays apart."""
    is_reworded = sum(edit.is_wording for edit in edits) >= _REWORDED_ERROR
    if not (is_reworded or any(edit.is_whole or edit.pattern == "rewritten" for edit in edits)):
        return edits
    return [replace(edit, pattern=_ERROR_PATTERN, spans_facets=True, part_of=None) for edit in edits]


def _as_error(side: Role, edits: list[DraftEdit], whole: DraftEdit) -> list[DraftEdit]:
    """Group a result that is an error on one side by that error. The other's words are the scenario's."""
    if any({"removed", "added"} <= edit.exact.keys() or edit.is_whole for edit in edits):
        edits = [replace(whole, words=f"what reads as an error only from the {side}: {whole.words}")]
    error = jsontext.loads(whole.exact["old" if side is Role.REFERENCE else "new"])
    gist = words_of(re.sub(r"\{\w+\}|\d+", "", error.partition("\n")[0]))[:_GIST_WORDS]
    return [replace(edits[0], pattern=["error", side, gist], spans_facets=True), *edits[1:]]


def _edits_of_json(finding: Finding, context: TextContext) -> list[DraftEdit]:
    """Return the edits, field by field, of two results that are JSON in one line. For others, return none."""
    texts = str(finding.reference), str(finding.candidate)
    for text in texts:
        # Two fields that read alike may still hold different ids, which only the text's edits would show.
        has_ids = without_id_numbers(text) != text
        if text[:1] not in ("{", "[") or "\n" in text or "\r" in text or has_ids:
            return []
    try:
        documents = [jsontext.loads(text) for text in texts]
    except ValueError:
        return []
    fields = differing_fields(*documents)
    old_values, new_values = (sorted(repr(each[side]) for each in fields) for side in (1, 2))
    edits = []
    for location, ours, theirs in fields:
        key = key_of(location)
        names = [part for part in location if isinstance(part, str)]
        name = jsontext.dumps(names[-1]) if names else ""
        at = max(texts[0].find(name), 0), max(texts[1].find(name), 0)
        if isinstance(ours, str) and isinstance(theirs, str):
            drafts = text_edits(ours, theirs, context)
        else:
            drafts = [value_edit(_field_finding(finding, location, ours, theirs), None)]
        for draft in drafts:
            if old_values == new_values:
                words = f"values changed places: {draft.words}"
                draft = replace(draft, words=words, pattern="moved", spans_facets=True, part_of=None)
            pattern = draft.pattern if draft.spans_facets else [_without_indexes(key), draft.pattern]
            edits.append(replace(draft, key=_joined(key, draft.key), pattern=pattern, at=at, is_whole=False))
    return edits


def _field_finding(finding: Finding, location: Location, ours: Json, theirs: Json) -> Finding:
    """Return a finding for one field of the JSON that another finding holds as text."""
    findings = Findings({finding.facet: finding.level})
    summary = ""
    if ours is ABSENT or theirs is ABSENT:
        summary = f"the field {key_of(location)} {'added' if ours is ABSENT else 'removed'}"
    findings.add(finding.facet, finding.path.below(*location), ours, theirs, summary)
    return findings.found[0]


def _joined(outer_key: str | None, inner_key: str | None) -> str | None:
    if outer_key and inner_key:
        return f"{outer_key}.{inner_key}"
    return outer_key or inner_key


def _without_indexes(key: str | None) -> str:
    return re.sub(r"\[\d+\]", "", key or "")


def _as_written(value: Json) -> Json:
    """Return a value as a waiver holds it: short, with no id numbers and only characters that TOML has."""
    if not isinstance(value, str):
        return value
    text = without_id_numbers(value)
    text = jsontext.SURROGATE.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)
    if len(text) > _MAX_WRITTEN:
        return f"{text[:_WRITTEN_START]}… <{len(text)} characters, digest {jsontext.digest(text)[:16]}>"
    return text
