"""The exit status of each turn's process, or minus the signal that ended it."""

from parity.compare.facets.shared import Facet, TracePair
from parity.compare.facets.shared.facet import Harm


class ExitCodeFacet(Facet):
    harm = Harm.ENDING
    is_effect = True
    is_occasional = False
    is_masked = False

    def why_not_compared(self, pair: TracePair) -> str | None:
        # Two services that stay up have no exit status, and so none is missing.
        if all(trace.http_replies is not None for trace in pair.traces):
            return None
        return super().why_not_compared(pair)

    def compare(self, pair: TracePair) -> None:
        for turn in pair.turns:
            # A run that ends differently also exits differently. That is one finding.
            if turn.phases_differ and pair.findings.can_stand_in("settle_phase", self.name):
                continue
            if turn.exit_codes_differ:
                path = turn.path.below(self.name)
                pair.findings.add(
                    self.name, path, turn.ours.exit_code, turn.theirs.exit_code, context=turn.served
                )
