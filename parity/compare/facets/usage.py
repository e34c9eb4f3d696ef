"""The tokens or the cost that the agent itself reports for each turn."""

from collections.abc import Iterator
from itertools import zip_longest

from parity.compare.facets.shared import Facet, Finding, TracePair
from parity.compare.facets.shared.facet import DraftEdit, Harm, values_of, whole_values
from parity.trace.model import Trace


class UsageFacet(Facet):
    harm = Harm.ENDING

    def compare(self, pair: TracePair) -> None:
        explained_turns = pair.turns_explained_by_phase(self.name)
        usages = zip_longest(pair.reference.usage or [], pair.candidate.usage or [])
        for turn, (ours, theirs) in enumerate(usages):
            if turn not in explained_turns and not pair.findings.same(ours, theirs):
                pair.findings.add(self.name, self.path.below(turn), ours, theirs, "the usage that it reports")

    def unreadable_parts(self, trace: Trace) -> Iterator[str]:
        if not trace.requests or not trace.usage or trace.settle_phase != "completed":
            return
        if trace.requests[-1].served.is_answer and trace.usage[-1] is None:
            yield 'both completed, but "usage" in their config found nothing'

    def draft_edits(self, finding: Finding) -> list[DraftEdit]:
        """Return one edit with a fixed pattern, since a wrong sum is another number in every scenario."""
        return [DraftEdit("it reports another usage", whole_values(*values_of(finding)), finding.kind)]
