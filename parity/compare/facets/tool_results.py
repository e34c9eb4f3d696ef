"""What an agent told the model of each call."""

import re
from collections.abc import Sequence

from parity.base import jsontext
from parity.compare.exceptions import Allowed
from parity.compare.facets.shared import Facet, FindingPath, Findings, Role, TracePair
from parity.compare.facets.shared.facet import Place
from parity.compare.facets.shared.findings import Finding
from parity.compare.facets.shared.pair import call_of, parsed_arguments
from parity.trace.model import ToolCall, Trace

# A stack trace with other paths is data, such as a log that a tool has read.
_INSTALL = "<(?:AGENT|CHECKOUT|INSTALL|PACKAGES|REPO|ROOT|VENV)>"
_NODE_PACKAGE = rf"(?:<PACKAGES>|{_INSTALL}[^\n\\]{{0,300}}?/node_modules)/(?:@[\w.-]+/)?[\w.-]+/"
_PYTHON_PACKAGES = rf'(?:<PACKAGES>|{_INSTALL}[^"\n]{{0,300}}/site-packages)/'
# What leads up to a frame's place in a package of the agent's, and the place. In JSON, a quote is escaped.
_LIBRARY_FRAMES = (
    re.compile(rf"( at [^\n\\]{{0,300}}?{_NODE_PACKAGE})[\w@./-]+:\d+:\d+"),
    re.compile(rf'( File \\?"{_PYTHON_PACKAGES}[^"\n]{{1,300}}", line )\d+'),
)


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


def compare_result(call_path: FindingPath, ours: ToolCall, theirs: ToolCall, findings: Findings) -> None:
    """Compare the results of two paired calls."""
    if (ours.result is None) != (theirs.result is None):
        side = Role.CANDIDATE if ours.result is None else Role.REFERENCE
        result = ours.result or theirs.result or ""
        summary = f"the {side.other} sent no result for {ours.name}"
        findings.add_one_sided("tool_results", call_path.below("result"), side, result, summary)
    elif not findings.same(ours.result, theirs.result):
        reference, candidate = ours.result or "", theirs.result or ""
        allowed, summary = None, f"what {ours.name} told the model"
        if _is_respelled_json(reference, candidate, findings):
            allowed, summary = Allowed.RESPELLED_RESULT, "the same JSON, spelled another way"
        elif findings.same(_without_library_lines(reference), _without_library_lines(candidate)):
            allowed, summary = Allowed.MOVED_LIBRARY_CODE, "the same stack trace, at other lines of a library"
        findings.add(
            "tool_results",
            call_path.below("result"),
            ours.result,
            theirs.result,
            summary,
            context=_argument_types(ours),
            allowed=allowed,
        )


def _argument_types(call: ToolCall) -> str:
    """Return the types of a call's arguments.

    They tell causes apart: one error text can answer both a string in place of a number and a number that
    is too large.
    """
    args = parsed_arguments(call)
    if not isinstance(args, dict):
        return "not an object"
    type_names = {type(value).__name__ for value in args.values()}
    return " ".join(sorted(type_names))


def _is_respelled_json(reference: str, candidate: str, findings: Findings) -> bool:
    """Return whether two texts are the same JSON. Each language spaces an object in its own way."""
    if not (_may_be_inline_json(reference) and _may_be_inline_json(candidate)):
        return False
    return findings.same(jsontext.canonical_text(reference), jsontext.canonical_text(candidate))


def _without_library_lines(text: str) -> str:
    for frame in _LIBRARY_FRAMES:
        text = frame.sub(r"\1", text)
    return text


def _may_be_inline_json(text: str) -> bool:
    # With line breaks it may be a file's content, in which spacing counts.
    if "\n" in text or "\r" in text:
        return False
    return text[:1] in "{[" and text[-1:] in "}]"
