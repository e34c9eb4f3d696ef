"""Which of the `extra` fields of a message can be compared with the other side's."""

from parity.base import Json
from parity.compare.facets.shared.pair import TracePair

# Another dialect has no such field, and says the same in a way that is compared.
_OF_ONE_DIALECT = ("annotations", "citations", "item_type", "response_key", "thought_signature")


def comparable_fields(fields: dict[str, Json], pair: TracePair) -> dict[str, Json]:
    """Return the fields without those that the other side's dialect has no place for."""
    our_dialect, their_dialect = pair.dialects
    if our_dialect == their_dialect:
        return fields
    kept = {}
    for key, value in fields.items():
        if key.startswith("part") and isinstance(value, dict):
            value = comparable_fields(value, pair)
            if not value:
                continue
        if key not in _OF_ONE_DIALECT:
            kept[key] = value
    return kept
