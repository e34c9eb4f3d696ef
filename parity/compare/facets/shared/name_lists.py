"""The base of the facets that list names, such as hosts or programs, in no order that matters."""

from collections import Counter
from collections.abc import Iterator

from parity.compare.facets.shared.facet import Facet, ReportRow
from parity.compare.facets.shared.findings import Role
from parity.compare.facets.shared.pair import TracePair
from parity.compare.facets.shared.paths import Quoted
from parity.trace.model import Trace
from parity.trace.placeholders import unnumbered


class NameListFacet(Facet):
    is_effect = True
    # What the agent did to each named thing, in words that follow "only the candidate".
    action: str

    def compare(self, pair: TracePair) -> None:
        ours = Counter(map(unnumbered, getattr(pair.reference, self.name)))
        theirs = Counter(map(unnumbered, getattr(pair.candidate, self.name)))
        for side, surplus in ((Role.REFERENCE, ours - theirs), (Role.CANDIDATE, theirs - ours)):
            for name in sorted(surplus):
                path = self.path.below(Quoted(name))
                if ours[name] and theirs[name]:
                    summary = f"how often each {self.action}"
                    pair.findings.add(self.name, path, ours[name], theirs[name], summary, kind="count")
                else:
                    pair.findings.add_one_sided(self.name, path, side, name, f"only the {side} {self.action}")

    def report_rows(self, trace: Trace) -> Iterator[ReportRow]:
        for name in getattr(trace, self.name) or []:
            yield ReportRow(f"It {self.action}", name, self.path.below(Quoted(unnumbered(name))))
