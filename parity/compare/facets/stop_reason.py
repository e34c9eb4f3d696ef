"""Why each turn ended, as an agent told its ACP client."""

from itertools import zip_longest

from parity.compare.facets.shared import ABSENT, Facet, TracePair
from parity.compare.facets.shared.facet import Harm


class StopReasonFacet(Facet):
    harm = Harm.ENDING
    is_effect = True

    def compare(self, pair: TracePair) -> None:
        explained_turns = pair.turns_explained_by_phase(self.name)
        reference = pair.reference.stop_reason or []
        candidate = pair.candidate.stop_reason or []
        for turn, (ours, theirs) in enumerate(zip_longest(reference, candidate, fillvalue=ABSENT)):
            if turn not in explained_turns and not pair.findings.same(ours, theirs):
                pair.findings.add(self.name, self.path.below(turn), ours, theirs)
