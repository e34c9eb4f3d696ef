"""The system prompt, and the context that an agent puts around the user's prompt."""

from collections.abc import Iterator, Sequence

from parity.base import Json
from parity.base.align import align
from parity.compare.facets.shared import ABSENT, Finding, TracePair
from parity.compare.facets.shared.facet import Place
from parity.compare.facets.shared.paths import key_of
from parity.compare.facets.shared.sentences import losses
from parity.compare.facets.shared.settings import Change, SettingsFacet
from parity.trace.model import Trace
from parity.trace.placeholders import unnumbered


class InstructionsFacet(SettingsFacet):
    def changes(self, reference: Json, candidate: Json, pair: TracePair) -> Iterator[Change]:
        reference, candidate = (tuple(map(str, side)) for side in (reference, candidate))
        # Where every difference has one level, the whole texts say all.
        lost = (
            [] if self.name in pair.findings.named or reference == candidate else losses(reference, candidate)
        )
        for text, sentence, ours, theirs, summary in lost:
            yield Change((text, "sentences", sentence), ours, theirs or ABSENT, True, summary)
        texts = [*map(unnumbered, reference)], [*map(unnumbered, candidate)]
        for i, j in align(texts, ([0] * len(reference), [0] * len(candidate))):
            left, right = ABSENT if i is None else reference[i], ABSENT if j is None else candidate[j]
            yield Change(((j or 0) if i is None else i,), left, right, is_loss=False)

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        """The number of a text or a sentence shifts with the others, so it is no part of the place."""
        return Place(key=key_of([part for part in self.below_request(finding) if isinstance(part, str)]))

    def mask_key(self, finding: Finding) -> str:
        return ""
