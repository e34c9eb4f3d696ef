"""What else an agent told its ACP client: its capabilities, thoughts, plans, modes, commands and errors."""

from collections.abc import Sequence

from parity.compare.facets.shared import ABSENT, Facet, Finding, TracePair
from parity.compare.facets.shared.facet import Harm, Place
from parity.compare.facets.shared.paths import key_of
from parity.trace.model import Trace


class SessionUpdatesFacet(Facet):
    harm = Harm.WORDING
    is_effect = True

    def compare(self, pair: TracePair) -> None:
        reference = pair.reference.session_updates or {}
        candidate = pair.candidate.session_updates or {}
        explained = {f"turn {turn + 1}" for turn in pair.turns_explained_by_phase(self.name)}
        for part in sorted((reference.keys() | candidate.keys()) - explained):
            ours = reference.get(part, {})
            theirs = candidate.get(part, {})
            # That only one side asked for permission is a finding on `permissions`.
            one_sided = (ours.keys() ^ theirs.keys()) & {"session/request_permission"}
            for kind in sorted((ours.keys() | theirs.keys()) - one_sided):
                path = self.path.below(part, kind)
                pair.findings.compare(self.name, path, ours.get(kind, ABSENT), theirs.get(kind, ABSENT))

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        """Return the place without the turn, which depends on the scenario."""
        _, part, *below = finding.path.parts
        return Place(key=key_of(below if str(part).startswith("turn ") else [part, *below]))
