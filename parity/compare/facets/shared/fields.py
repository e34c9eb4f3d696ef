"""Finding the fields in which two JSON values differ. `Findings.same` decides whether they differ at all."""

from collections.abc import Sequence
from itertools import chain
from typing import TypeAlias

from parity.base import Json, jsontext
from parity.base.align import align
from parity.base.yamltext import Location

# Stands for the value of a side that has none, since None is a JSON value.
ABSENT = object()
# A location, with the reference's value and the candidate's.
Field: TypeAlias = tuple[Location, Json, Json]

# Past these, naming each field tells a reader less than the whole value does, and DeepDiff gets slow.
_MAX_FIELDS = 20
_MAX_CHARACTERS = 20_000


def differing_fields(reference: Json, candidate: Json) -> list[Field]:
    if not (isinstance(reference, dict) and isinstance(candidate, dict)):
        return _fields_below((), reference, candidate)
    # The top level needs no DeepDiff, which takes a quarter of a second to load, and is mostly all there is.
    fields = []
    for key in sorted(reference.keys() | candidate.keys()):
        fields += _fields_below((key,), reference.get(key, ABSENT), candidate.get(key, ABSENT))
    return fields


def _fields_below(location: Location, reference: Json, candidate: Json) -> list[Field]:
    """Return the differing fields within two values, or the two as one field if that tells more."""
    whole = [(location, reference, candidate)]
    if reference is ABSENT or candidate is ABSENT:
        return whole
    our_text = jsontext.canonical(reference)
    their_text = jsontext.canonical(candidate)
    if our_text == their_text:
        return []
    if type(reference) is not type(candidate) or not isinstance(reference, dict | list):
        return whole
    if isinstance(reference, list) and len(reference) != len(candidate):
        fields = _differing_items(reference, candidate)
    elif max(len(our_text), len(their_text)) <= _MAX_CHARACTERS:
        fields = _deepdiff_fields(reference, candidate)
    else:
        return whole
    if not fields or len(fields) > _MAX_FIELDS:
        return whole
    return [((*location, *inner), ours, theirs) for inner, ours, theirs in fields]


def _differing_items(reference: list[Json], candidate: list[Json]) -> list[Field]:
    """Return the differing items of lists of different lengths. One inserted item is one field."""
    ours = [jsontext.canonical(item) for item in reference]
    theirs = [jsontext.canonical(item) for item in candidate]
    by_position = ([0] * len(ours), [0] * len(theirs))
    fields: list[Field] = []
    for i, j in align((ours, theirs), by_position):
        if i is None:
            assert j is not None
            fields.append(((j,), ABSENT, candidate[j]))
        elif j is None:
            fields.append(((i,), reference[i], ABSENT))
        elif ours[i] != theirs[j]:
            fields.append(((i,), reference[i], candidate[j]))
    return fields


def _deepdiff_fields(reference: Json, candidate: Json) -> list[Field]:
    from deepdiff import DeepDiff

    tree = DeepDiff(
        _encode_for_deepdiff(reference),
        _encode_for_deepdiff(candidate),
        view="tree",
        zip_ordered_iterables=True,
        threshold_to_diff_deeper=0,
    )
    locations = set()
    for difference in chain.from_iterable(tree.values()):
        location = tuple(map(_decode_step, difference.path(output_format="list")))
        locations.add(_cut_at_resized_list(location, reference, candidate))
    return [
        (location, value_at(reference, location), value_at(candidate, location))
        for location in sorted(locations, key=repr)
    ]


def _cut_at_resized_list(location: Location, reference: Json, candidate: Json) -> Location:
    """Stop a location at a list whose length changed. Item by item, all after an insertion would differ."""
    for depth in range(1, len(location)):
        outer = location[:depth]
        ours = value_at(reference, outer)
        if isinstance(ours, list) and len(ours) != len(value_at(candidate, outer)):
            return outer
    return location


def _encode_for_deepdiff(value: Json) -> Json:
    """Return the value with leaves as text and keys as hex. DeepDiff skips `__` keys, and NaN != NaN."""
    if isinstance(value, dict):
        return {
            key.encode("utf-8", "surrogatepass").hex(): _encode_for_deepdiff(item)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_encode_for_deepdiff(item) for item in value]
    return jsontext.canonical(value)


def _decode_step(step: str | int) -> str | int:
    if isinstance(step, str):
        return bytes.fromhex(step).decode("utf-8", "surrogatepass")
    return step


def value_at(value: Json, location: Sequence[object]) -> Json:
    """Return what lies at these keys and indexes, or ABSENT."""
    try:
        for step in location:
            value = value[step]
    except (LookupError, TypeError):
        return ABSENT
    return value
