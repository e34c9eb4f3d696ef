"""The system prompt, and the context that an agent puts around the user's prompt."""

from collections.abc import Iterator, Sequence

from parity.base import Json
from parity.base.align import align
from parity.compare.facets.shared import ABSENT, Finding, TracePair
from parity.compare.facets.shared.facet import Place
from parity.compare.facets.shared.pairing import by_position
from parity.compare.facets.shared.paths import key_of
from parity.compare.facets.shared.sentences import find_losses
from parity.compare.facets.shared.settings import Change, SettingsFacet
from parity.trace.model import Trace
from parity.trace.placeholders import unnumbered


class InstructionsFacet(SettingsFacet):
    def changes(self, reference: Json, candidate: Json, pair: TracePair) -> Iterator[Change]:
        ours = tuple(map(str, reference))
        theirs = tuple(map(str, candidate))
        # If the user set the facet's level, a loss weighs no more than a rewording, so whole texts will do.
        if self.name not in pair.findings.named and ours != theirs:
            for loss in find_losses(ours, theirs):
                location = (loss.text, "sentences", loss.sentence)
                replacement = loss.candidate or ABSENT
                yield Change(location, loss.reference, replacement, is_loss=True, summary=loss.summary)

        keys = ([unnumbered(text) for text in ours], [unnumbered(text) for text in theirs])
        for i, j in align(keys, by_position(ours, theirs)):
            index = j if i is None else i
            assert index is not None
            our_text = ABSENT if i is None else ours[i]
            their_text = ABSENT if j is None else theirs[j]
            yield Change((index,), our_text, their_text, is_loss=False)

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        """Return the place without the number of the text or sentence, which shifts with the others."""
        keys = [part for part in self.below_request(finding) if isinstance(part, str)]
        return Place(key=key_of(keys))

    def mask_key(self, finding: Finding) -> str:
        return ""
