"""Slips that show in several facets. Each edit keeps its own id, so accepting stays exact."""

from functools import cached_property
from itertools import pairwise

from parity.facets.shared import Edit, Finding
from parity.facets.shared.findings import edit_id
from parity.facets.shared.pair import parsed_arguments
from parity.trace.model import Trace

# Past this many calls or findings, looking for links takes longer than it is worth.
_MOST = 200


def with_spanning_causes(findings: list[Finding], reference: Trace) -> list[Finding]:
    run = _ReferenceRun(reference, findings)

    def spanned(finding: Finding, edit: Edit) -> Edit:
        if run.is_lost_between_turns(finding):
            return edit.model_copy(update={"cause": edit_id("lost between turns")})
        if run.is_out_of_turn(finding, edit):
            words = f"the calls of one reply are not taken in the same order: {edit.words}"
            return edit.model_copy(update={"cause": edit_id("out of turn"), "words": words})
        return edit

    return [
        each
        if (edits := [spanned(each, edit) for edit in each.edits]) == each.edits
        else each.model_copy(update={"edits": edits})
        for each in findings
    ]


class _ReferenceRun:
    def __init__(self, trace: Trace, findings: list[Finding]) -> None:
        self._trace, self._findings = trace, findings

    def is_lost_between_turns(self, finding: Finding) -> bool:
        """Whether the candidate began a turn without a message with which the reference began it."""
        is_dropped = finding.path.parts[-1] == "dropped" and finding.context == "the candidate"
        is_call = finding.facet == "tool_calls" and len(finding.path.parts) == 2 and finding.kind == "missing"
        if not (is_dropped or is_call):
            return False
        requests = enumerate(pairwise(self._trace.requests or []), 1)
        firsts = {index: request for index, (before, request) in requests if request.turn != before.turn}
        calls = {message.call for request in firsts.values() for message in request.added}
        return finding.path.parts[1] in (firsts if is_dropped else calls)

    def is_out_of_turn(self, finding: Finding, edit: Edit) -> bool:
        """Results or lines that changed places, or a call that fails beside another on the same file."""
        if finding.facet == "files":
            name = str(finding.path.parts[1])
            return edit.words.endswith(" moved") and any(
                sum(name in self._calls[index] for index in batch) > 1 for batch in self._batches.values()
            )
        if finding.facet != "tool_results" or not (
            batch := self._batches.get(index := finding.path.item("tool_calls"))
        ):
            return False
        if edit.words.startswith("an error only"):
            return any(self._paths(index) & self._paths(other) for other in batch - {index})
        swapped = finding.candidate, finding.reference
        return finding.kind == "order" or any(
            (each.reference, each.candidate) == swapped and each.path.item("tool_calls") in batch - {index}
            for each in self._results
        )

    @cached_property
    def _results(self) -> list[Finding]:
        return [each for each in self._findings if each.facet == "tool_results"][:_MOST]

    @cached_property
    def _calls(self) -> list[str]:
        return [call.args for call in self._trace.tool_calls or []]

    @cached_property
    def _batches(self) -> dict[object, set[int]]:
        """For each call that came with others, all of them."""
        batches = (
            {message.call for message in request.added if message.role == "call" and message.call is not None}
            for request in self._trace.requests or []
        )
        return {index: batch for batch in batches if 1 < len(batch) <= _MOST for index in batch}

    def _paths(self, index: object) -> set[str]:
        """The files that a call names, of those that the run changed."""
        assert isinstance(index, int)
        args = parsed_arguments((self._trace.tool_calls or [])[index])
        texts = (
            {value for value in args.values() if isinstance(value, str)} if isinstance(args, dict) else set()
        )
        return texts & (self._trace.files or {}).keys()
