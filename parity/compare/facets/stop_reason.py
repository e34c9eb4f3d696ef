"""Why each turn ended, as an agent told its ACP client."""

from itertools import zip_longest

from parity.compare.facets.shared import ABSENT, Facet, TracePair
from parity.compare.facets.shared.facet import Harm


class StopReasonFacet(Facet):
    harm = Harm.ENDING
    is_effect = True

    def compare(self, pair: TracePair) -> None:
        told = pair.ended_apart(self.name)
        reasons = zip_longest(*(trace.stop_reason or [] for trace in pair.traces), fillvalue=ABSENT)
        for turn, (ours, theirs) in enumerate(reasons):
            if turn not in told and not pair.findings.same(ours, theirs):
                pair.findings.add(self.name, self.path.below(turn), ours, theirs)
