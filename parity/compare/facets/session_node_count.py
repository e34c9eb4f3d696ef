"""How many messages the agent's own store holds, or else the conversation."""

from collections.abc import Iterator

from parity.compare.facets.shared import Facet, Listed, TracePair
from parity.trace.model import Trace


class SessionNodeCountFacet(Facet):
    is_occasional = is_masked = False

    def shows(self, trace: Trace) -> bool:
        return trace.session_node_source is not None or trace.session_node_count is not None

    def why_not_compared(self, pair: TracePair) -> str | None:
        sources = {trace.session_node_source for trace in pair.traces}
        if sources == {"conversation", "store"} and pair.candidate.session_node_count is not None:
            return "one side counts its own store and the other the conversation"
        return super().why_not_compared(pair)

    def compare(self, pair: TracePair) -> None:
        ours, theirs = (trace.session_node_count for trace in pair.traces)
        # Counted from the conversation, the number only restates a message that one side lacks.
        derived = all(trace.session_node_source == "conversation" for trace in pair.traces)
        restated = any(
            finding.facet in ("tool_calls", "tool_results", "requests")
            and (finding.kind != "changed" or finding.path.parts[-1] == "served")
            and "args" not in finding.path.parts
            and pair.findings.covers(finding.facet, self.name)
            for finding in pair.findings.found
        )
        if ours != theirs and not (derived and restated):
            summary = "no messages were found in the candidate's store" if theirs is None else ""
            pair.findings.add(self.name, self.path, ours, theirs, summary, kind="count")

    def listed(self, trace: Trace) -> Iterator[Listed]:
        yield Listed("Messages", f"{trace.session_node_count} in the {trace.session_node_source}", self.path)
