"""The agent's answer in each turn."""

from parity.base import Json
from parity.compare.facets.shared import Facet, Rewriter, Role, TracePair
from parity.compare.facets.shared.facet import Harm
from parity.trace.model import Trace


class FinalTextFacet(Facet):
    harm = Harm.WORDING
    is_occasional = False

    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        for ending in [*document.get("earlier_turns", []), document]:
            super().rewrite(ending, rewriter)

    def shows(self, trace: Trace) -> bool:
        return trace.final_text is not None or trace.earlier_turns is not None

    def why_not_compared(self, pair: TracePair) -> str | None:
        """A missing answer is itself behaviour."""
        return None if any(map(self.shows, pair.traces)) else super().why_not_compared(pair)

    def compare(self, pair: TracePair) -> None:
        # A service's answer is a part of its response.
        if all(trace.http_replies for trace in pair.traces) and pair.findings.covers(
            "http_replies", self.name
        ):
            return
        for turn in pair.turns:
            ours, theirs = turn.ours.final_text, turn.theirs.final_text
            # A run that fails also stays silent. That is one finding.
            silenced = any(
                end.settle_phase != "completed" and end.final_text == "" for end in (turn.ours, turn.theirs)
            )
            is_restated = turn.ends_apart and silenced and pair.findings.covers("settle_phase", self.name)
            if not pair.findings.same(ours, theirs) and not is_restated:
                lacking = Role.REFERENCE if ours is None else Role.CANDIDATE
                summary = f"no final text was found for the {lacking}" if None in (ours, theirs) else ""
                pair.findings.add(self.name, turn.path.below(self.name), ours, theirs, summary)
