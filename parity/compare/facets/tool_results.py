"""What an agent told the model of each call."""

from collections.abc import Sequence

from parity.base import jsontext
from parity.compare.facets.shared import Facet, FindingPath, Findings, Role, TracePair
from parity.compare.facets.shared.facet import Place
from parity.compare.facets.shared.findings import Finding
from parity.compare.facets.shared.pair import call_of, parsed_arguments
from parity.trace.model import ToolCall, Trace


class ToolResultsFacet(Facet):
    """Results are stored with their calls and messages, and are masked and compared beside them."""

    is_occasional = False

    def shows(self, trace: Trace) -> bool:
        return trace.requests is not None or any(call.result is not None for call in trace.tool_calls or [])

    def compare(self, pair: TracePair) -> None:
        return None

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        call = call_of(finding, traces)
        # A result in the history is one that the agent has rewritten, or that answers no call.
        key = "history" if finding.path.parts[0] == "requests" else None
        return Place(tool=call.name if call else None, key=key)


def compare_result(call: FindingPath, a: ToolCall, b: ToolCall, findings: Findings) -> None:
    if (a.result is None) != (b.result is None):
        side, silent = (Role.CANDIDATE, Role.REFERENCE) if a.result is None else tuple(Role)
        summary, result = f"the {silent} sent no result for {a.name}", a.result or b.result or ""
        findings.add_lone("tool_results", call.below("result"), side, result, summary, "")
    elif not findings.same(a.result, b.result):
        respelled = _is_respelled_json(a.result or "", b.result or "", findings)
        findings.add(
            "tool_results",
            call.below("result"),
            a.result,
            b.result,
            "the same JSON, spelled another way" if respelled else f"what {a.name} told the model",
            context=_argument_types(a),
            only_a_note=respelled,
        )


def _argument_types(call: ToolCall) -> str:
    """One error text can answer a string where a number belongs and a number that is too large."""
    args = parsed_arguments(call)
    if not isinstance(args, dict):
        return "not an object"
    return " ".join(sorted({type(value).__name__ for value in args.values()}))


def _is_respelled_json(reference: str, candidate: str, findings: Findings) -> bool:
    """Each language spaces an object its own way. With line breaks it may be a file, which is text."""
    texts = reference, candidate
    if any(text[:1] not in "{[" or text[-1:] not in "}]" or "\n" in text or "\r" in text for text in texts):
        return False
    return findings.same(*map(jsontext.canonical_text, texts))
