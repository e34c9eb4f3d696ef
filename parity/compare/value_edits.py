"""The one edit of a finding whose values are not two texts: a count, a flag, an ending, a missing call."""

import re
from decimal import Decimal

from parity.base import Json, jsontext
from parity.compare.facets.shared import ABSENT, Finding
from parity.compare.facets.shared.facet import DraftEdit, values_of, whole_values
from parity.trace.reply_labels import ReplyLabel

_MAX_SHOWN = 60
_COUNTED = {"requests": "request", "settle_phase": "turn"}


def value_edit(finding: Finding, scenario: str | None) -> DraftEdit:
    exact = whole_values(*values_of(finding))
    if finding.path.parts[0] in ("checks", "live"):
        return _broken_rule(finding, scenario)
    if finding.kind in ("missing", "extra"):
        what = "" if finding.facet == "tool_calls" else finding.context
        return DraftEdit(finding.summary or _named(finding), exact, [finding.kind, what])
    more = count_differences(finding)
    if more:
        return _count(finding, more)
    if finding.kind != "changed":
        return DraftEdit(finding.summary or arrow(finding), exact, [finding.kind, finding.context])
    if finding.facet in ("settle_phase", "exit_code"):
        return _ending(finding, scenario)
    rule = _conversion(finding)
    if rule:
        return rule
    # A field that is wrong in many scenarios holds other values in each, unless it is a flag.
    flags = [value if isinstance(value, bool | None) else "a value" for value in values_of(finding)]
    return DraftEdit(_named(finding), exact, [flags, finding.context])


def count_differences(finding: Finding) -> list[int]:
    """Return by how much the candidate's counts are higher, in each turn in which they differ."""
    ours, theirs = (value if isinstance(value, list) else [value] for value in values_of(finding))
    if finding.kind != "count" or len(ours) != len(theirs):
        return []
    if not all(type(count) is int for count in ours + theirs):
        return []
    return [new - old for old, new in zip(ours, theirs, strict=True) if old != new]


def fault_class(served: str) -> str:
    """Return the class of a fault of the model, such as `status 5xx`. For an answer, return nothing."""
    if ReplyLabel(served).is_answer:
        return ""
    return re.sub(r"(?<=status \d)\d\d(?<!429)", "xx", served)


def _broken_rule(finding: Finding, scenario: str | None) -> DraftEdit:
    exact: dict[str, Json] = {"scenario": scenario}
    # The name of a provider's rule says all, and the message only repeats it in our words.
    if finding.path.parts[:2] != ("checks", "provider_refuses"):
        exact |= whole_values(*values_of(finding))
    return DraftEdit(f"{finding.summary}: {finding.candidate}", exact, "broken")


def _count(finding: Finding, more: list[int]) -> DraftEdit:
    total = sum(more)
    noun = _COUNTED.get(finding.facet, "message")
    words = f"{abs(total):,} {noun}{'' if abs(total) == 1 else 's'} {'more' if total > 0 else 'fewer'}"
    fault = fault_class(finding.context)
    if fault:
        words += f", after {ReplyLabel(finding.context).in_words}"
    return DraftEdit(words, {"served": finding.context if fault else None, "more": more}, [total > 0, fault])


def _ending(finding: Finding, scenario: str | None) -> DraftEdit:
    """Where no fault was served, nothing but the scenario says why a run ended as it did."""
    exact = whole_values(*values_of(finding))
    fault = fault_class(finding.context)
    cause = {"served": finding.context} if fault else {"scenario": scenario}
    pattern = [finding.reference, finding.candidate]
    if finding.facet == "exit_code":
        # Many an agent derives its status from the error, so only zero against the rest tells bugs apart.
        pattern = [bool(code) for code in pattern]
    return DraftEdit(_named(finding), cause | exact, pattern)


def _conversion(finding: Finding) -> DraftEdit | None:
    """Return the edit where a rule gives one value from the other, whatever the value is."""
    ours, theirs = values = values_of(finding)
    we_count, they_count = (type(value) in (int, float, Decimal) for value in values)
    spellings = {jsontext.canonical(value).strip('"') for value in values}
    if we_count != they_count and len(spellings) == 1:
        words = "a number as text" if we_count else "text as a number"
        exact = {"conversion": "to text" if we_count else "to number"}
        return DraftEdit(f"{words}: {_named(finding)}", exact, exact)
    if we_count and they_count and ours and theirs:
        ratio = Decimal(str(theirs)) / Decimal(str(ours))
        for factor in ("100", "1000", "0.01", "0.001"):
            if ratio == Decimal(factor):
                words = f"times {factor}" if ratio > 1 else f"divided by {1 / ratio:.0f}"
                return DraftEdit(f"{words}: {_named(finding)}", {"factor": factor}, factor)
    return None


def _named(finding: Finding) -> str:
    """Return `old → new`, after the name of the field where the values do not say what they are."""
    if isinstance(finding.reference, str) and finding.candidate is not None:
        return arrow(finding)
    name = [part for part in finding.path.parts if isinstance(part, str)][-1]
    return f"{name} {arrow(finding)}"


def arrow(finding: Finding) -> str:
    ours, theirs = map(_shown, values_of(finding))
    if ours == theirs:
        ours, theirs = (jsontext.dumps(value)[:_MAX_SHOWN] for value in values_of(finding))
    return f"{ours} → {theirs}"


def _shown(value: Json) -> str:
    if value is ABSENT:
        return "(nothing)"
    text = value if isinstance(value, str) and value else jsontext.dumps(value)
    return text if len(text) <= _MAX_SHOWN else text[:_MAX_SHOWN] + "…"
