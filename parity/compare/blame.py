"""Saying which side is wrong in an edit, where a check or the scenario's `expect` tells."""

from collections.abc import Sequence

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


def with_blame(
    findings: list[Finding], warnings: Sequence[CheckWarning], misses: Sequence[Expectation]
) -> list[Finding]:
    """Return the findings with the `bearing` of each edit set to what the candidate breaks or fixes by it.

    `misses` are the expectations that the candidate missed.
    """
    one_sided = [warning for warning in warnings if len(warning.agents) == 1]
    marked = []
    for finding in findings:
        edits = []
        for edit in finding.edits:
            blame = _blame(finding, edit, one_sided, misses)
            edits.append(edit.model_copy(update={"bearing": blame}) if blame else edit)
        if edits != finding.edits:
            finding = finding.model_copy(update={"edits": edits})
        marked.append(finding)
    return marked


def _blame(
    finding: Finding, edit: Edit, warnings: list[CheckWarning], misses: Sequence[Expectation]
) -> str | None:
    if finding.path.parts[0] == "checks" and finding.reference is None:
        return f"breaks the check {finding.path.parts[1]}"
    for miss in misses:
        if _causes_miss(finding, edit, miss):
            return f"breaks {miss.path}"
    for warning in warnings:
        if _is_sign_of_check(finding, warning.check):
            verb = "mends" if warning.agents == [Role.REFERENCE] else "breaks"
            return f"{verb} the check {warning.check}"
    return None


def _is_sign_of_check(finding: Finding, check: str) -> bool:
    """Return whether a finding is how a check that one side failed shows in the diff."""
    if check == "invalid_unicode":
        return _has_surrogate(finding.reference) != _has_surrogate(finding.candidate)
    keys = [part for part in finding.path.parts if isinstance(part, str)]
    last_key = keys[-1]
    is_changed_text = finding.kind == "changed" and last_key in ("result", "added")
    # No provider minds in which order the results of one reply come.
    is_result_order = finding.kind == "order" and last_key == "result"
    return last_key in _SHOWS_AT.get(check, ()) and not (is_changed_text or is_result_order)


def _has_surrogate(value: object) -> bool:
    return bool(jsontext.SURROGATE.search(str(value)))


def _causes_miss(finding: Finding, edit: Edit, miss: Expectation) -> bool:
    if finding.path == miss.path:
        return True
    if miss.facet != finding.facet:
        return False
    key = miss.path.parts[1]
    if key in ("files", "probes"):
        return miss.path.parts[1:] == finding.path.parts[:2]
    if key == "tool_calls":
        # It expects only the names of the calls.
        return finding.path.parts[2:] in ((), ("name",))
    if key in ("tool_results", "final_text_contains", "model_saw"):
        return _removes_words(finding, edit, miss.expected)
    return True


def _removes_words(finding: Finding, edit: Edit, words: str) -> bool:
    """Return whether an edit took away `words`, which the reference's text has and the candidate's lacks."""
    if not isinstance(finding.reference, str) or words in str(finding.candidate):
        return False
    start = finding.reference.find(words)
    if start < 0:
        return False
    if edit.at is None or edit.is_whole:
        return True
    # Only an edit within the words can have lost them.
    within = [each for each in finding.edits if each.at and start <= each.at[0] < start + len(words)]
    if edit not in within:
        return False
    # An edit at their very start may only put text in front, so it counts only if no other is within.
    return edit.at[0] > start or edit == within[-1]
