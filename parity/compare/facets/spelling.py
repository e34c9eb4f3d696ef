"""How an agent spells its requests, where a provider takes the same thing in several ways."""

from collections.abc import Iterable

from parity.compare.facets.shared import Facet, ReportRow, TracePair
from parity.compare.facets.shared.facet import Harm
from parity.compare.facets.shared.settings import by_key
from parity.model.spelling import STORED_HISTORY_KEYS
from parity.trace.model import Trace

_MESSAGE_FACETS = ("tool_calls", "tool_results", "requests", "instructions")


class SpellingFacet(Facet):
    harm = Harm.WORDING
    level = "note"

    def compare(self, pair: TracePair) -> None:
        findings = pair.findings
        our_dialect, their_dialect = pair.dialects
        # Two dialects spell everything differently, and so do two runs that send different messages.
        if our_dialect != their_dialect or findings.has_failure_in(*_MESSAGE_FACETS):
            return
        spellings = by_key(pair.reference.spelling or {}, pair.candidate.spelling or {})
        differing = [
            (place, ours, theirs) for place, ours, theirs in spellings if not findings.same(ours, theirs)
        ]
        # An agent that leaves its history with the provider spells no earlier message at all.
        on_history = [each for each in differing if each[0] in STORED_HISTORY_KEYS]
        for place, ours, theirs in on_history or differing:
            findings.add(
                self.name, self.path.below(*place.split(".")), ours, theirs, "the same, sent another way"
            )

    def report_rows(self, trace: Trace) -> Iterable[ReportRow]:
        return ()
