"""The calls that an agent sent back to the model: their names, arguments and error flags."""

from collections.abc import Sequence
from itertools import groupby

from parity.base import Json
from parity.compare.facets.shared import Facet, Finding, FindingPath, Findings, Rewriter, Role, TracePair
from parity.compare.facets.shared.facet import Place
from parity.compare.facets.shared.pair import call_of, describe, out_of_order, parsed_arguments
from parity.compare.facets.shared.paths import key_of
from parity.compare.facets.tool_results import compare_result
from parity.trace.model import ToolCall, Trace
from parity.trace.served import REPLY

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
        ours, theirs = (trace.tool_calls or [] for trace in pair.traces)
        self._compare_order(ours, theirs, pair)
        for (is_extra, is_missing), group in groupby(pair.calls, key=lambda p: (p[0] is None, p[1] is None)):
            if is_extra or is_missing:
                indexes = [index for each in group for index in each if index is not None]
                self._report_unpaired(theirs if is_extra else ours, indexes, is_extra, pair)
                continue
            for i, j in group:
                assert i is not None and j is not None
                if not _is_plainly_same(ours[i], theirs[j]):
                    self._compare_call(self.path.below(i), ours[i], theirs[j], pair.findings)
        lacks_flags = any(side and all(call.is_error is None for call in side) for side in (ours, theirs))
        if lacks_flags and pair.findings.levels[self.name] != "off":
            why = "no error flag was sent; the agent's tool_error key can supply one"
            pair.findings.not_compared["tool_calls[*].is_error"] = why

    def mask_key(self, finding: Finding) -> str:
        return "" if finding.path.parts[-1] in ("args", "name") else finding.path.last_key

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        call = call_of(finding, traces)
        return Place(tool=call.name if call else None, key=key_of(finding.path.parts[2:]))

    def _compare_order(self, ours: list[ToolCall], theirs: list[ToolCall], pair: TracePair) -> None:
        if moved := out_of_order(pair.calls)[:_MAX_LISTED]:
            left, right = [describe(ours[i]) for i, _ in moved], [describe(theirs[j]) for _, j in moved]
            summary = "the same calls in another order"
            pair.findings.add(self.name, self.path.below(moved[0][0]), left, right, summary, kind="order")

    def _report_unpaired(self, calls: list[ToolCall], at: list[int], is_extra: bool, pair: TracePair) -> None:
        """Calls in a row that one side lacks have one cause, such as a loop that stopped sooner."""
        side = Role.CANDIDATE if is_extra else Role.REFERENCE
        value: Json = [{"name": calls[index].name, "args": parsed_arguments(calls[index])} for index in at]
        path, which = self.path.below(range(at[0], at[-1] + 1)), f"these {len(at):,} calls"
        if len(at) == 1:
            path, value, which = self.path.below(at[0]), value[0], "this call"
        # The faults that were served tell apart why calls are missing.
        faults = " ".join(sorted({request.served for request in pair.reference.requests or []} - {REPLY}))
        summary = f"only the {side} sent {which} back"
        pair.findings.add_lone(self.name, path, side, value, summary, f"{calls[at[0]].name} {faults}")

    def _compare_call(self, path: FindingPath, a: ToolCall, b: ToolCall, findings: Findings) -> None:
        if a.name != b.name:
            findings.add(self.name, path.below("name"), a.name, b.name)
        if not findings.same(a.args, b.args):
            left, right = parsed_arguments(a), parsed_arguments(b)
            if a.name == b.name and isinstance(left, dict) and isinstance(right, dict):
                findings.compare(self.name, path.below("args"), left, right)
            else:
                findings.add(self.name, path.below("args"), a.args, b.args)
        has_results = findings.levels["tool_results"] != "off"
        if a.is_error != b.is_error:
            flag = path.below("is_error")
            if a.is_error is not None and b.is_error is not None:
                findings.add(self.name, flag, a.is_error, b.is_error)
            elif not has_results or (a.result is None) == (b.result is None):
                summary = "one side cannot say whether the call failed, so this is not compared"
                findings.add(self.name, flag, a.is_error, b.is_error, summary, only_a_note=True)
        if has_results:
            compare_result(path, a, b, findings)


def _is_plainly_same(a: ToolCall, b: ToolCall) -> bool:
    """Equal placeholders may still hide different ids."""
    return vars(a) == vars(b) and "<" not in a.args and "<" not in (a.result or "")
