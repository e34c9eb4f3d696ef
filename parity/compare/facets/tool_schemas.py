"""The tools that an agent offers the model."""

from collections.abc import Iterator, Sequence

from parity.base import Json
from parity.compare.exceptions import Allowed
from parity.compare.facets.shared import Finding, TracePair
from parity.compare.facets.shared.facet import DraftEdit, Place, values_of, whole_values
from parity.compare.facets.shared.paths import key_of
from parity.compare.facets.shared.schemas import schema_changes
from parity.compare.facets.shared.settings import SPELLED_DEFAULT, Change, SettingsFacet, by_key
from parity.trace.model import Trace


class ToolSchemasFacet(SettingsFacet):
    def changes(self, reference: Json, candidate: Json, pair: TracePair) -> Iterator[Change]:
        # In the Responses dialect a tool is strict unless it says otherwise. The first normalizing rules
        # did not keep a `false`, so a trace from those cannot tell.
        strict_by_default = pair.dialects == ("responses", "responses") and pair.reference.normalized != 1
        for name, ours, theirs in by_key(reference, candidate):
            if isinstance(ours, dict) and isinstance(theirs, dict):
                yield from _tool_changes(name, ours, theirs, strict_by_default)
            else:
                yield Change((name,), ours, theirs)

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        parts = self.below_request(finding)
        return Place(tool=str(parts[0]), key=key_of(parts[1:]))

    def draft_edits(self, finding: Finding) -> list[DraftEdit]:
        """Return one edit whose pattern is the keyword, since an SDK adds a keyword to all its schemas."""
        below_tool = self.below_request(finding)[1:]
        if not below_tool:
            return []
        keyword = str(below_tool[-1])
        verb = {"missing": "gone", "extra": "added"}.get(finding.kind, finding.kind)
        exact = whole_values(*values_of(finding))
        return [DraftEdit(f'"{keyword}" {verb}', exact, [finding.kind, keyword])]


def _tool_changes(
    name: str, ours: dict[str, Json], theirs: dict[str, Json], strict_by_default: bool
) -> Iterator[Change]:
    for key, our_value, their_value in by_key(ours, theirs):
        location = (name, key)
        if key == "parameters":
            yield from schema_changes(location, ours.get(key), theirs.get(key))
        elif key == "strict" and ours.get(key, strict_by_default) is theirs.get(key, strict_by_default):
            yield Change(location, our_value, their_value, SPELLED_DEFAULT, Allowed.SPELLED_DEFAULT)
        else:
            yield Change(location, our_value, their_value)
