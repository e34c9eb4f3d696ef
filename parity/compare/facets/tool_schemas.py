"""The tools that an agent offers the model."""

from collections.abc import Iterator, Sequence

from parity.base import Json
from parity.compare.facets.shared import ABSENT, Finding, TracePair
from parity.compare.facets.shared.facet import DraftEdit, Place, values_of, whole_values
from parity.compare.facets.shared.paths import key_of
from parity.compare.facets.shared.schemas import description_change, schema_changes
from parity.compare.facets.shared.settings import Change, SettingsFacet, by_key
from parity.trace.model import Trace


class ToolSchemasFacet(SettingsFacet):
    def changes(self, reference: Json, candidate: Json, pair: TracePair) -> Iterator[Change]:
        # There a tool is strict unless it says otherwise. The first rules did not keep a `false`.
        is_strict = pair.dialects == ("responses", "responses") and pair.reference.normalized != 1
        for name, ours, theirs in by_key(reference, candidate):
            if not (isinstance(ours, dict) and isinstance(theirs, dict)):
                yield Change((name,), ours, theirs, ours is not ABSENT)
                continue
            for key, a, b in by_key(ours, theirs):
                if key == "description":
                    yield description_change((name, key), a, b)
                elif key == "parameters":
                    yield from schema_changes((name, key), ours.get(key), theirs.get(key))
                elif key != "strict":
                    yield Change((name, key), a, b, a is not ABSENT)
                elif (was := ours.get(key, is_strict)) != theirs.get(key, is_strict):
                    yield Change((name, key), a, b, is_strict or bool(was))

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        parts = self.below_request(finding)
        return Place(tool=str(parts[0]), key=key_of(parts[1:]))

    def draft_edits(self, finding: Finding) -> list[DraftEdit]:
        """An SDK that adds a keyword to one schema adds it to all, so the keyword is the pattern."""
        below_tool = self.below_request(finding)[1:]
        if not below_tool:
            return []
        keyword = str(below_tool[-1])
        verb = {"missing": "gone", "extra": "added"}.get(finding.kind, finding.kind)
        exact = whole_values(*values_of(finding))
        return [DraftEdit(f'"{keyword}" {verb}', exact, [finding.kind, keyword])]
