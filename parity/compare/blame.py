"""Which side is wrong, where a check or the scenario's `expect` tells."""

from collections.abc import Iterator, Sequence

from parity.base import jsontext
from parity.compare.expectations import Expectation
from parity.compare.facets.shared import Edit, Finding, Role
from parity.compare.judgement import CheckWarning

# The last parts of the paths at which each check's fault shows as a difference.
_SHOWS_AT = {
    "call_without_result": ("result", "dropped"),
    "result_without_call": ("added", "dropped"),
    "repeated_id": ("flaw",),
    "silent_failure": ("settle_phase",),
    "provider_refuses": ("result", "added", "dropped", "flaw", "before", "empty_replies"),
}


def with_bearings(
    findings: list[Finding], warnings: Sequence[CheckWarning], misses: Sequence[Expectation]
) -> list[Finding]:
    """`misses` are the candidate's."""
    lone = [warning for warning in warnings if len(warning.agents) == 1]
    marked = []
    for finding in findings:
        edits = [
            edit.model_copy(update={"bearing": bearing})
            if (bearing := next(_bearings(finding, edit, lone, misses), None))
            else edit
            for edit in finding.edits
        ]
        marked.append(finding if edits == finding.edits else finding.model_copy(update={"edits": edits}))
    return marked


def _bearings(
    finding: Finding, edit: Edit, warnings: list[CheckWarning], misses: Sequence[Expectation]
) -> Iterator[str]:
    if finding.path.parts[0] == "checks" and finding.reference is None:
        yield f"breaks the check {finding.path.parts[1]}"
    yield from (f"breaks {miss.path}" for miss in misses if _causes_miss(finding, edit, miss))
    for warning in warnings:
        if _shows(warning.check, finding):
            yield f"{'mends' if warning.agents == [Role.REFERENCE] else 'breaks'} the check {warning.check}"


def _shows(check: str, finding: Finding) -> bool:
    if check == "invalid_unicode":
        return (
            len({bool(jsontext.SURROGATE.search(str(v))) for v in (finding.reference, finding.candidate)}) > 1
        )
    last = [part for part in finding.path.parts if isinstance(part, str)][-1]
    is_text = finding.kind == "changed" and last in ("result", "added")
    # No provider minds in which order the results of one reply come.
    is_order = finding.kind == "order" and last == "result"
    return last in _SHOWS_AT.get(check, ()) and not (is_text or is_order)


def _causes_miss(finding: Finding, edit: Edit, miss: Expectation) -> bool:
    if finding.path == miss.path:
        return True
    key = miss.path.parts[1]
    if miss.facet != finding.facet or (
        key in ("files", "probes") and miss.path.parts[1:] != finding.path.parts[:2]
    ):
        return False
    if key not in ("tool_results", "final_text_contains", "model_saw"):
        return key != "tool_calls" or finding.path.parts[2:] in ((), ("name",))
    # Only an edit within the words that were to be there can have lost them.
    start = finding.reference.find(miss.expected) if isinstance(finding.reference, str) else -1
    within = [each for each in finding.edits if each.at and start <= each.at[0] < start + len(miss.expected)]
    # What was put in front of them lost nothing.
    is_within = (
        edit.at is None or edit.is_whole or edit in within[-1:] or (edit in within and edit.at[0] > start)
    )
    return start >= 0 and is_within and miss.expected not in str(finding.candidate)
