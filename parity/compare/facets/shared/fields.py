"""Where two JSON values differ. Whether they differ is decided elsewhere, by their canonical text."""

from collections.abc import Sequence
from typing import TypeAlias

from parity.base import Json, jsontext
from parity.base.align import align
from parity.base.yamltext import Location

ABSENT = object()
Field: TypeAlias = tuple[Location, Json, Json]

# Past these, naming each field tells a reader less than the whole value does, and DeepDiff gets slow.
_MAX_FIELDS = 20
_MAX_CHARACTERS = 20_000


def differing_fields(reference: Json, candidate: Json) -> list[Field]:
    if not (isinstance(reference, dict) and isinstance(candidate, dict)):
        return _nested((), reference, candidate)
    # The top level needs no DeepDiff, which takes a quarter of a second to load, and is mostly all there is.
    fields = []
    for key in sorted(reference.keys() | candidate.keys()):
        fields += _nested((key,), reference.get(key, ABSENT), candidate.get(key, ABSENT))
    return fields


def _nested(location: Location, reference: Json, candidate: Json) -> list[Field]:
    whole = [(location, reference, candidate)]
    if reference is ABSENT or candidate is ABSENT:
        return whole
    texts = jsontext.canonical(reference), jsontext.canonical(candidate)
    if texts[0] == texts[1]:
        return []
    if type(reference) is not type(candidate) or not isinstance(reference, dict | list):
        return whole
    if isinstance(reference, list) and len(reference) != len(candidate):
        fields = _list_items(reference, candidate)
    elif max(map(len, texts)) <= _MAX_CHARACTERS:
        fields = _by_deepdiff(reference, candidate)
    else:
        return whole
    return [((*location, *at), a, b) for at, a, b in fields] if 0 < len(fields) <= _MAX_FIELDS else whole


def _list_items(reference: list[Json], candidate: list[Json]) -> list[Field]:
    """Lists of different lengths, aligned so that one inserted item is one field."""
    left, right = ([jsontext.canonical(item) for item in side] for side in (reference, candidate))
    fields: list[Field] = []
    for i, j in align((left, right), ([0] * len(left), [0] * len(right))):
        if i is None or j is None or left[i] != right[j]:
            at = i if i is not None else j or 0
            fields.append(
                ((at,), ABSENT if i is None else reference[i], ABSENT if j is None else candidate[j])
            )
    return fields


def _by_deepdiff(reference: Json, candidate: Json) -> list[Field]:
    from deepdiff import DeepDiff

    tree = DeepDiff(
        _comparable(reference),
        _comparable(candidate),
        view="tree",
        zip_ordered_iterables=True,
        threshold_to_diff_deeper=0,
    )
    locations = set()
    for level in (level for levels in tree.values() for level in levels):
        steps = level.path(output_format="list")
        location = tuple(
            bytes.fromhex(s).decode("utf-8", "surrogatepass") if isinstance(s, str) else s for s in steps
        )
        # Stop at a list that changed its length: item by item, all after an insertion would differ.
        for depth in range(1, len(location)):
            a, b = value_at(reference, location[:depth]), value_at(candidate, location[:depth])
            if isinstance(a, list) and len(a) != len(b):
                location = location[:depth]
                break
        locations.add(location)
    return [(at, value_at(reference, at), value_at(candidate, at)) for at in sorted(locations, key=repr)]


def _comparable(value: Json) -> Json:
    """Leaves as text and keys as hex. DeepDiff's own rules skip `__` keys and hold NaN unlike itself."""
    if isinstance(value, dict):
        return {key.encode("utf-8", "surrogatepass").hex(): _comparable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    return jsontext.canonical(value)


def value_at(value: Json, location: Sequence[object]) -> Json:
    """Return what lies at these keys and indexes, or ABSENT."""
    try:
        for step in location:
            value = value[step]
    except (LookupError, TypeError):
        return ABSENT
    return value
