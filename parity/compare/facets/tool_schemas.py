"""The tools that an agent offers the model."""

from collections.abc import Iterator

from parity.base import Json
from parity.compare.facets.shared import ABSENT, Finding, TracePair
from parity.compare.facets.shared.facet import EditKey
from parity.compare.facets.shared.schemas import description_change, schema_changes
from parity.compare.facets.shared.settings import Change, SettingsFacet, by_key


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

    def edit_keys(self, finding: Finding) -> list[EditKey]:
        """An SDK that adds a keyword to one schema adds it to all."""
        parts = finding.path.parts
        if not (below_tool := parts[4:] if parts[1:2] == ("later",) else parts[2:]):
            return []
        words = {"changed": "changed", "missing": "gone", "extra": "added"}.get(finding.kind, finding.kind)
        exact = [finding.kind, finding.reference, finding.candidate]
        return [EditKey(f'"{below_tool[-1]}" {words}', exact, [finding.kind, str(below_tool[-1])])]
