"""Sub-agents and concurrent calls. Two of one name are compared as the main conversations are."""

from collections.abc import Iterator

from parity.base import Json
from parity.base.printable_text import counted
from parity.compare.facets.instructions import InstructionsFacet
from parity.compare.facets.request_params import RequestParamsFacet
from parity.compare.facets.requests import RequestsFacet
from parity.compare.facets.shared import Facet, Finding, FindingPath, ReportRow, Rewriter, Role, TracePair
from parity.compare.facets.shared.findings import OFF_SCRIPT_FACETS
from parity.compare.facets.shared.pair import message_text
from parity.compare.facets.shared.settings import rewrite_later_settings
from parity.compare.facets.tool_calls import ToolCallsFacet
from parity.compare.facets.tool_schemas import ToolSchemasFacet
from parity.trace.model import Trace

# The facets that a conversation has.
_INNER_FACETS = (
    ToolCallsFacet("tool_calls"),
    RequestsFacet("requests"),
    InstructionsFacet("instructions"),
    ToolSchemasFacet("tool_schemas"),
    RequestParamsFacet("request_params"),
)


class ConversationsFacet(Facet):
    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        for conversation in (document.get(self.name) or {}).values():
            for facet in _INNER_FACETS:
                facet.rewrite(conversation, rewriter)
            rewrite_later_settings(conversation, rewriter)

    def compare(self, pair: TracePair) -> None:
        ours = pair.reference.conversations or {}
        theirs = pair.candidate.conversations or {}
        for name in sorted(ours.keys() | theirs.keys()):
            path = self.path.below(name)
            if name not in theirs:
                self._report_one_sided(path, ours[name], Role.REFERENCE, pair)
            elif name not in ours:
                self._report_one_sided(path, theirs[name], Role.CANDIDATE, pair)
            else:
                _compare_conversation(path, ours[name], theirs[name], pair)
        pair.note_lost_concurrency(self.name, lambda names: not names.startswith("turns "))

    def mask_key(self, finding: Finding) -> None:
        return None

    def report_rows(self, trace: Trace) -> Iterator[ReportRow]:
        for name, conversation in (trace.conversations or {}).items():
            requests = counted(len(conversation.requests or []), "request")
            yield ReportRow(
                f"Conversation {name}, {requests}", _transcript(conversation), self.path.below(name)
            )

    def _report_one_sided(self, path: FindingPath, conversation: Trace, side: Role, pair: TracePair) -> None:
        summary = f'no request of the {side.other} fits its "when"'
        pair.findings.add_one_sided(self.name, path, side, _transcript(conversation), summary)
        if _is_off_script(pair):
            facets = [*OFF_SCRIPT_FACETS, "tool_results", *(facet.name for facet in _INNER_FACETS)]
            pair.findings.mark_derailing(pair.findings.found[-1], facets)


def _is_off_script(pair: TracePair) -> bool:
    """Return whether a request that fits no conversation seems to have taken a step of the main script."""
    if len(pair.reference.requests or []) != len(pair.candidate.requests or []):
        return True
    ours = [setting.name for setting in pair.reference.later_settings]
    theirs = [setting.name for setting in pair.candidate.later_settings]
    return ours != theirs


def _compare_conversation(path: FindingPath, ours: Trace, theirs: Trace, outer: TracePair) -> None:
    findings = outer.findings
    start = len(findings.found)
    # A conversation does not say by itself which rules normalized it.
    version = {"normalized": outer.reference.normalized}
    inner = TracePair(ours.model_copy(update=version), theirs.model_copy(update=version), findings)
    for facet in _INNER_FACETS:
        if not facet.why_not_compared(inner):
            facet.compare(inner)
    findings.move_below(path, start)


def _transcript(conversation: Trace) -> str:
    """Return a conversation's instructions and messages as one text."""
    texts = list(conversation.instructions or [])
    for request in conversation.requests or []:
        texts += [message_text(message, conversation.tool_calls or []) for message in request.added]
    return "\n".join(texts)
