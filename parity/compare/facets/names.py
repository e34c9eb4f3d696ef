"""A facet that lists the names of things an agent did something to, in no order that matters."""

from collections import Counter
from collections.abc import Iterator

from parity.compare.facets.shared import Facet, Listed, Quoted, Role, TracePair
from parity.trace.model import Trace
from parity.trace.placeholders import unnumbered


class NamesFacet(Facet):
    is_effect = True
    # In words that follow "only the candidate".
    deed: str

    def compare(self, pair: TracePair) -> None:
        ours, theirs = (Counter(map(unnumbered, getattr(trace, self.name))) for trace in pair.traces)
        for side, more in ((Role.REFERENCE, ours - theirs), (Role.CANDIDATE, theirs - ours)):
            for name in sorted(more):
                path, summary = self.path.below(Quoted(name)), f"only the {side} {self.deed}"
                if ours[name] and theirs[name]:
                    summary = f"how often each {self.deed}"
                    pair.findings.add(self.name, path, ours[name], theirs[name], summary, kind="count")
                else:
                    pair.findings.add_lone(self.name, path, side, name, summary, "")

    def listed(self, trace: Trace) -> Iterator[Listed]:
        for name in getattr(trace, self.name) or []:
            yield Listed(f"It {self.deed}", name, self.path.below(Quoted(unnumbered(name))))
