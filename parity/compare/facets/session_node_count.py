"""How many messages the agent's own store holds, or else the conversation."""

from collections.abc import Iterator

from parity.compare.facets.shared import Facet, Finding, ReportRow, TracePair
from parity.trace.model import Trace


class SessionNodeCountFacet(Facet):
    is_occasional = False
    is_masked = False

    def shows(self, trace: Trace) -> bool:
        return trace.session_node_source is not None or trace.session_node_count is not None

    def why_not_compared(self, pair: TracePair) -> str | None:
        sources = {trace.session_node_source for trace in pair.traces}
        if sources == {"conversation", "store"} and pair.candidate.session_node_count is not None:
            return "one side counts its own store and the other the conversation"
        return super().why_not_compared(pair)

    def compare(self, pair: TracePair) -> None:
        ours = pair.reference.session_node_count
        theirs = pair.candidate.session_node_count
        if ours == theirs or self._is_explained(pair):
            return
        summary = "no messages were found in the candidate's store" if theirs is None else ""
        pair.findings.add(self.name, self.path, ours, theirs, summary, kind="count")

    def report_rows(self, trace: Trace) -> Iterator[ReportRow]:
        yield ReportRow(
            "Messages", f"{trace.session_node_count} in the {trace.session_node_source}", self.path
        )

    def _is_explained(self, pair: TracePair) -> bool:
        """Return whether both count the conversation, and a message that one lacks is already reported."""
        if any(trace.session_node_source != "conversation" for trace in pair.traces):
            return False
        return any(
            _changes_message_count(finding) and pair.findings.can_stand_in(finding.facet, self.name)
            for finding in pair.findings.found
        )


def _changes_message_count(finding: Finding) -> bool:
    if finding.facet not in ("tool_calls", "tool_results", "requests") or "args" in finding.path.parts:
        return False
    return finding.kind != "changed" or finding.path.parts[-1] == "served"
