"""The tokens or the cost that the agent itself reports for each turn."""

from collections.abc import Iterator
from itertools import zip_longest

from parity.compare.facets.shared import Facet, Finding, TracePair
from parity.compare.facets.shared.facet import DraftEdit, Harm, values_of, whole_values
from parity.trace.model import Trace


class UsageFacet(Facet):
    harm = Harm.ENDING

    def compare(self, pair: TracePair) -> None:
        told = pair.ended_apart(self.name)
        for turn, (ours, theirs) in enumerate(zip_longest(*(trace.usage or [] for trace in pair.traces))):
            if turn not in told and not pair.findings.same(ours, theirs):
                pair.findings.add(self.name, self.path.below(turn), ours, theirs, "the usage that it reports")

    def unread(self, trace: Trace) -> Iterator[str]:
        is_answered = bool(trace.requests) and (trace.requests or [])[-1].served.is_answer
        if is_answered and trace.settle_phase == "completed" and (trace.usage or [""])[-1] is None:
            yield 'both completed, but "usage" in their config found nothing'

    def draft_edits(self, finding: Finding) -> list[DraftEdit]:
        """A count that is summed wrongly is another number in every scenario, so all have one pattern."""
        return [DraftEdit("it reports another usage", whole_values(*values_of(finding)), finding.kind)]
