"""Sub-agents and concurrent calls. Each is compared with its namesake, as the main conversation is."""

import re
from collections.abc import Iterator

from parity.base import Json
from parity.base.safe_text import counted
from parity.compare.facets.instructions import InstructionsFacet
from parity.compare.facets.request_params import RequestParamsFacet
from parity.compare.facets.requests import RequestsFacet
from parity.compare.facets.shared import Facet, Finding, FindingPath, Listed, Rewriter, Role, TracePair
from parity.compare.facets.shared.findings import OFF_SCRIPT
from parity.compare.facets.shared.pair import message_text
from parity.compare.facets.shared.settings import rewrite_later_settings
from parity.compare.facets.tool_calls import ToolCallsFacet
from parity.compare.facets.tool_schemas import ToolSchemasFacet
from parity.trace.model import Trace

_PARTS = (
    ToolCallsFacet("tool_calls"),
    RequestsFacet("requests"),
    InstructionsFacet("instructions"),
    ToolSchemasFacet("tool_schemas"),
    RequestParamsFacet("request_params"),
)


class ConversationsFacet(Facet):
    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        for conversation in (document.get(self.name) or {}).values():
            for facet in _PARTS:
                facet.rewrite(conversation, rewriter)
            rewrite_later_settings(conversation, rewriter)

    def compare(self, pair: TracePair) -> None:
        findings, (ours, theirs) = pair.findings, (trace.conversations or {} for trace in pair.traces)
        # A request that fits no conversation is given a step of the turn's own.
        is_thrown_off = len(pair.reference.requests or []) != len(pair.candidate.requests or [])
        is_thrown_off |= [s.name for s in pair.reference.later_settings] != [
            s.name for s in pair.candidate.later_settings
        ]
        for name in sorted(ours.keys() | theirs.keys()):
            path, start = self.path.below(name), len(findings.found)
            if name in ours and name in theirs:
                sides = (
                    side[name].model_copy(update={"normalized": pair.reference.normalized})
                    for side in (ours, theirs)
                )
                inner = TracePair(next(sides), next(sides), findings)
                for facet in _PARTS:
                    if not facet.why_not_compared(inner):
                        facet.compare(inner)
                _report_other_prompt(inner, start)
                findings.move(start, path)
                continue
            side, other = tuple(Role) if name in ours else tuple(Role)[::-1]
            summary = f'no request of the {other} fits its "when"'
            findings.add_lone(self.name, path, side, _opening((ours | theirs)[name]), summary, "")
            if is_thrown_off:
                findings.explains(
                    findings.found[-1], [*OFF_SCRIPT, "tool_results", *(f.name for f in _PARTS)]
                )
        pair.note_lost_overlaps(self.name, lambda names: not names.startswith("turns "))

    def mask_key(self, finding: Finding) -> None:
        return None

    def listed(self, trace: Trace) -> Iterator[Listed]:
        for name, each in (trace.conversations or {}).items():
            label = f"Conversation {name}, {counted(len(each.requests or []), 'request')}"
            yield Listed(label, _opening(each), self.path.below(name))


def _report_other_prompt(pair: TracePair, start: int) -> None:
    """A sub-agent is its prompt. One that has hardly a word of the old one is no rewording."""
    texts = ["\n".join(trace.instructions or []) for trace in pair.traces]
    ours, theirs = (set(re.findall(r"[^\W\d_]{4,}", text.lower())) for text in texts)
    is_told = any(
        each.facet == "instructions" and each.level == "fail" for each in pair.findings.found[start:]
    )
    if len(ours & theirs) * 5 < len(ours) and not is_told:
        path, summary = FindingPath.of("instructions"), "another prompt, with hardly a word in common"
        pair.findings.add("instructions", path, texts[0], texts[1], summary, is_loss=True)


def _opening(conversation: Trace) -> str:
    added = [message for request in conversation.requests or [] for message in request.added]
    said = [message_text(message, conversation.tool_calls or []) for message in added]
    return "\n".join([*(conversation.instructions or []), *said])
