"""The calls that an agent sent back to the model: their names, arguments and error flags."""

from collections.abc import Sequence

from parity.base import Json
from parity.compare.exceptions import Allowed
from parity.compare.facets.shared import Facet, Finding, FindingPath, Findings, Rewriter, Role, TracePair
from parity.compare.facets.shared.facet import Place
from parity.compare.facets.shared.pair import call_of, describe_call, parsed_arguments
from parity.compare.facets.shared.pairing import matched, out_of_order, pair_runs
from parity.compare.facets.shared.paths import key_of
from parity.compare.facets.tool_results import compare_result
from parity.trace.model import ToolCall, Trace
from parity.trace.reply_labels import REPLY

_MAX_LISTED = 10


class ToolCallsFacet(Facet):
    is_occasional = False
    # A result is masked and compared beside its call, so that an id is paired where it first shows.
    also_finds = ("tool_results",)

    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        for call in document.get(self.name) or []:
            call["args"] = rewriter.arguments(call.get("args", "{}"))
            if call.get("result") is not None:
                call["result"] = rewriter.text(call["result"], "tool_results")

    def compare(self, pair: TracePair) -> None:
        ours = pair.reference.tool_calls or []
        theirs = pair.candidate.tool_calls or []
        self._compare_order(ours, theirs, pair)
        for run in pair_runs(pair.calls):
            if run.only_in:
                calls = ours if run.only_in is Role.REFERENCE else theirs
                self._report_unpaired(calls, run.indexes, run.only_in, pair)
                continue
            for i, j in matched(run.pairs):
                if not _is_plainly_same(ours[i], theirs[j]):
                    self._compare_call(self.path.below(i), ours[i], theirs[j], pair.findings)
        lacks_flags = _lacks_error_flags(ours) or _lacks_error_flags(theirs)
        if lacks_flags and pair.findings.levels[self.name] != "off":
            why = "no error flag was sent; the agent's tool_error key can supply one"
            pair.findings.not_compared["tool_calls[*].is_error"] = why

    def mask_key(self, finding: Finding) -> str:
        return "" if finding.path.parts[-1] in ("args", "name") else finding.path.last_key

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        call = call_of(finding, traces)
        return Place(tool=call.name if call else None, key=key_of(finding.path.parts[2:]))

    def _compare_order(self, ours: list[ToolCall], theirs: list[ToolCall], pair: TracePair) -> None:
        moved = out_of_order(pair.calls)[:_MAX_LISTED]
        if not moved:
            return
        our_order = [describe_call(ours[i]) for i, _ in moved]
        their_order = [describe_call(theirs[j]) for _, j in moved]
        path = self.path.below(moved[0][0])
        summary = "the same calls in another order"
        pair.findings.add(self.name, path, our_order, their_order, summary, kind="order")

    def _report_unpaired(
        self, calls: list[ToolCall], indexes: list[int], side: Role, pair: TracePair
    ) -> None:
        """Add one finding for a run of calls that only `side` has, as when a loop stopped sooner."""
        first = indexes[0]
        value: Json = [
            {"name": calls[index].name, "args": parsed_arguments(calls[index])} for index in indexes
        ]
        if len(indexes) == 1:
            path = self.path.below(first)
            value = value[0]
            summary = f"only the {side} sent this call back"
        else:
            path = self.path.below(range(first, indexes[-1] + 1))
            summary = f"only the {side} sent these {len(indexes):,} calls back"
        # The faults that were served tell apart why calls are missing.
        faults = {request.served for request in pair.reference.requests or []} - {REPLY}
        context = f"{calls[first].name} {' '.join(sorted(faults))}"
        pair.findings.add_one_sided(self.name, path, side, value, summary, context)

    def _compare_call(self, path: FindingPath, ours: ToolCall, theirs: ToolCall, findings: Findings) -> None:
        if ours.name != theirs.name:
            findings.add(self.name, path.below("name"), ours.name, theirs.name)
        if not findings.same(ours.args, theirs.args):
            self._report_arguments(path.below("args"), ours, theirs, findings)
        if ours.is_error != theirs.is_error:
            self._report_error_flag(path.below("is_error"), ours, theirs, findings)
        if findings.levels["tool_results"] != "off":
            compare_result(path, ours, theirs, findings)

    def _report_arguments(
        self, path: FindingPath, ours: ToolCall, theirs: ToolCall, findings: Findings
    ) -> None:
        our_args = parsed_arguments(ours)
        their_args = parsed_arguments(theirs)
        if ours.name == theirs.name and isinstance(our_args, dict) and isinstance(their_args, dict):
            findings.compare(self.name, path, our_args, their_args)
        else:
            findings.add(self.name, path, ours.args, theirs.args)

    def _report_error_flag(
        self, path: FindingPath, ours: ToolCall, theirs: ToolCall, findings: Findings
    ) -> None:
        if ours.is_error is not None and theirs.is_error is not None:
            findings.add(self.name, path, ours.is_error, theirs.is_error)
            return
        # A call with no result has no flag either, and the missing result is the finding.
        one_lacks_result = (ours.result is None) != (theirs.result is None)
        if one_lacks_result and findings.levels["tool_results"] != "off":
            return
        summary = "one side cannot say whether the call failed, so this is not compared"
        findings.add(
            self.name, path, ours.is_error, theirs.is_error, summary, allowed=Allowed.ONE_SIDED_EVIDENCE
        )


def _lacks_error_flags(calls: list[ToolCall]) -> bool:
    return bool(calls) and all(call.is_error is None for call in calls)


def _is_plainly_same(ours: ToolCall, theirs: ToolCall) -> bool:
    """Return whether two calls are equal and hold no placeholder. Equal placeholders may hide other ids."""
    return vars(ours) == vars(theirs) and "<" not in ours.args and "<" not in (ours.result or "")
