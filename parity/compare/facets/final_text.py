"""The agent's answer in each turn."""

from parity.base import Json
from parity.compare.facets.shared import Facet, Rewriter, TracePair
from parity.compare.facets.shared.facet import Harm
from parity.trace.model import Ending, Trace


class FinalTextFacet(Facet):
    harm = Harm.WORDING
    is_occasional = False

    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        for ending in [*document.get("earlier_turns", []), document]:
            super().rewrite(ending, rewriter)

    def shows(self, trace: Trace) -> bool:
        return trace.final_text is not None or trace.earlier_turns is not None

    def why_not_compared(self, pair: TracePair) -> str | None:
        # An answer that only one side lacks is itself behaviour.
        if self.shows(pair.reference) or self.shows(pair.candidate):
            return None
        return super().why_not_compared(pair)

    def compare(self, pair: TracePair) -> None:
        findings = pair.findings
        # A service's answer is a part of its response.
        are_services = all(trace.http_replies for trace in pair.traces)
        if are_services and findings.can_stand_in("http_replies", self.name):
            return
        for turn in pair.turns:
            ours = turn.ours.final_text
            theirs = turn.theirs.final_text
            if findings.same(ours, theirs):
                continue
            # A run that fails also stays silent. That is one finding.
            failed_silently = _failed_silently(turn.ours) or _failed_silently(turn.theirs)
            if turn.phases_differ and failed_silently and findings.can_stand_in("settle_phase", self.name):
                continue
            summary = ""
            if ours is None:
                summary = "no final text was found for the reference"
            elif theirs is None:
                summary = "no final text was found for the candidate"
            findings.add(self.name, turn.path.below(self.name), ours, theirs, summary)


def _failed_silently(ending: Ending) -> bool:
    return ending.settle_phase != "completed" and ending.final_text == ""
