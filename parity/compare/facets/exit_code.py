"""The exit status of each turn's process, or minus the signal that ended it."""

from parity.compare.facets.shared import Facet, TracePair
from parity.compare.facets.shared.facet import Harm


class ExitCodeFacet(Facet):
    harm = Harm.ENDING
    is_effect, is_occasional, is_masked = True, False, False

    def why_not_compared(self, pair: TracePair) -> str | None:
        """Two services that stay up have no exit status, and so none is missing."""
        are_services = all(trace.http_replies is not None for trace in pair.traces)
        return None if are_services else super().why_not_compared(pair)

    def compare(self, pair: TracePair) -> None:
        for turn in pair.turns:
            # A run that ends differently also exits differently. That is one finding.
            if turn.exits_apart and not (turn.ends_apart and pair.findings.covers("settle_phase", self.name)):
                codes = turn.ours.exit_code, turn.theirs.exit_code
                pair.findings.add(self.name, turn.path.below(self.name), *codes, context=turn.served)
