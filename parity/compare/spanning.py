"""Slips that show in several facets. Each edit keeps its own id, so accepting stays exact."""

import re
from functools import cached_property
from itertools import pairwise

from parity.compare.facets.shared import Edit, Finding
from parity.compare.facets.shared.findings import edit_id
from parity.compare.facets.shared.pair import parsed_arguments
from parity.compare.text_changes import words_of
from parity.trace.model import Trace

# Past this many calls or findings, looking for links takes longer than it is worth.
_MOST = 200
# How the words of an edit start where only one side's result begins like an error.
LONE_ERROR = "what reads as an error"


def with_spanning_causes(findings: list[Finding], reference: Trace) -> list[Finding]:
    run = _ReferenceRun(reference, findings)

    def spanned(finding: Finding, edit: Edit) -> Edit:
        if run.is_lost_between_turns(finding):
            # Stores often leave reasoning out on purpose, and nothing else.
            lost = set(re.findall(r"(?:^|; )dropped (\w+)", str(finding.candidate)))
            return _under(edit, "reasoning lost" if lost == {"reasoning"} else "lost between turns")
        if run.is_out_of_turn(finding, edit):
            return _under(edit, "out of turn", "the calls of one reply are not taken in the same order: ")
        if run.is_lost_update(finding, edit):
            return _under(edit, "out of turn", "of one reply's calls on a file, one left no effect: ")
        if times := run.times_the_tries(finding):
            return edit.model_copy(update={"like": edit_id("tries", times)})
        return edit

    return [
        each
        if (edits := [spanned(each, edit) for edit in each.edits]) == each.edits
        else each.model_copy(update={"edits": edits})
        for each in findings
    ]


def _under(edit: Edit, cause: str, preface: str = "") -> Edit:
    return edit.model_copy(update={"cause": edit_id(cause), "words": preface + edit.words, "like": None})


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
            return edit.words.endswith(" moved") and bool(self._rivals(finding))
        index = finding.path.item("tool_calls") if finding.facet == "tool_results" else None
        if not isinstance(index, int) or not (batch := self._batches.get(index)):
            return False
        if edit.words.startswith(LONE_ERROR):
            return any(self._paths(index) & self._paths(other) for other in batch - {index})
        others = [each for each in self._results if each.path.item("tool_calls") in batch - {index}]
        return finding.kind == "order" or (
            any(each.reference == finding.candidate for each in others)
            and any(each.candidate == finding.reference for each in others)
        )

    def is_lost_update(self, finding: Finding, edit: Edit) -> bool:
        """Whether the words that differ in a file are those of one call, which came with another on it."""
        if finding.facet != "files" or edit.at is None or not (rivals := self._rivals(finding)):
            return False
        differing = {*words_of(str(finding.reference))} ^ {*words_of(str(finding.candidate))}
        return bool(differing & {*words_of(edit.words)}) and any(
            differing <= {*words_of(call)} for call in rivals
        )

    def times_the_tries(self, finding: Finding) -> int | None:
        """A retry around a client that retries too multiplies the tries, whatever the fault."""
        if finding.path.parts != ("requests",) or not finding.context.startswith("status"):
            return None
        tries = sum(request.served == finding.context for request in self._trace.requests or [])
        ours, theirs = (sum(n) if isinstance(n, list) else n for n in (finding.reference, finding.candidate))
        more = theirs - ours
        return more // tries + 1 if tries and more > 0 and more % tries == 0 else None

    def _rivals(self, file: Finding) -> list[str]:
        """The arguments of the calls that name the file, where one reply has several."""
        name = str(file.path.parts[1])
        naming = {index for index in self._batches if name in self._calls[index]}
        return [self._calls[index] for index in naming if len(naming & self._batches[index]) > 1]

    @cached_property
    def _results(self) -> list[Finding]:
        return [each for each in self._findings if each.facet == "tool_results"][:_MOST]

    @cached_property
    def _calls(self) -> list[str]:
        return [call.args for call in self._trace.tool_calls or []]

    @cached_property
    def _batches(self) -> dict[int, set[int]]:
        """For each call that came with others, all of them."""
        batches = (
            {message.call for message in request.added if message.role == "call" and message.call is not None}
            for request in self._trace.requests or []
        )
        return {index: batch for batch in batches if 1 < len(batch) <= _MOST for index in batch}

    def _paths(self, index: int) -> set[str]:
        """The files that a call names, of those that the run changed."""
        args = parsed_arguments((self._trace.tool_calls or [])[index])
        texts = (
            {value for value in args.values() if isinstance(value, str)} if isinstance(args, dict) else set()
        )
        return texts & (self._trace.files or {}).keys()
