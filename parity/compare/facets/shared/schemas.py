"""How two JSON schemas differ in what they tell the model, however their libraries spell them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count

from parity.base import Json, jsontext
from parity.compare.facets.shared.fields import ABSENT
from parity.compare.facets.shared.paths import Part
from parity.compare.facets.shared.sentences import losses
from parity.compare.facets.shared.settings import Change, by_key

_SPELLING = ("title", "$schema", "$id", "$comment", "$defs", "definitions", "$ref")
_SAFE_INTEGER = 2**53 - 1
_DEFAULTS: dict[str, list[Json]] = {
    "additionalProperties": [True, {}],
    "items": [{}],
    "properties": [{}],
    "required": [[]],
    "description": [""],
    "default": [None],
    "nullable": [False],
    "uniqueItems": [False],
    "minLength": [0],
    "minItems": [0],
    # Zod writes these for every integer.
    "minimum": [-_SAFE_INTEGER],
    "maximum": [_SAFE_INTEGER],
    "propertyNames": [{"type": "string"}],
}
_ONE_SCHEMA = ("items", "additionalProperties", "not", "propertyNames", "contains", "if", "then", "else")
_SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_SCHEMA_TABLES = ("properties", "patternProperties")
# Adding one of these rules out no call that the reference's schema describes.
_MAY_BE_ADDED = ("additionalProperties", "default", "examples", "propertyOrdering", "property_ordering")
# References that refer to each other can double a schema at every level.
_MAX_NODES = 50_000


def schema_changes(at: tuple[Part, ...], reference: Json, candidate: Json) -> Iterator[Change]:
    if jsontext.canonical(reference) == jsontext.canonical(candidate):
        return
    with suppress(OverflowError, RecursionError):
        reference, candidate = (_Speller(each).whole() for each in (reference, candidate))
    yield from _changes(at, reference, candidate, is_optional=False)


def description_change(at: tuple[Part, ...], reference: Json, candidate: Json) -> Change:
    ours, theirs = ((text,) if isinstance(text, str) else () for text in (reference, candidate))
    lost = losses(ours, theirs) if ours != theirs else []
    summary = f"{jsontext.dumps(lost[0].reference[:80])}: {lost[0].summary}" if lost and any(theirs) else ""
    return Change(at, reference, candidate, bool(lost), summary)


class _Speller:
    def __init__(self, root: Json) -> None:
        self._root, self._nodes = root, count()

    def whole(self) -> Json:
        """Arguments are an object whether or not their schema says so."""
        schema = self.plain(self._root or {})
        return {"type": "object"} | schema if isinstance(schema, dict) else schema

    def plain(self, node: Json, within: tuple[str, ...] = ()) -> Json:
        """`within` has the references that are being written out."""
        if next(self._nodes) > _MAX_NODES:
            raise OverflowError
        if not isinstance(node, dict):
            return node
        schema = {key: self._below(key, node[key], within) for key in node if key not in _SPELLING}
        if "$ref" in node:
            schema = self._referred(str(node["$ref"]), within) | schema
        for key in ("anyOf", "oneOf", "allOf"):
            if isinstance(schema.get(key), list):
                if key != "allOf" and {"type": "null"} in schema[key]:
                    schema |= {key: [s for s in schema[key] if s != {"type": "null"}], "nullable": True}
                if len(schema[key]) == 1 and isinstance(only := schema[key][0], dict):
                    rest = {name: value for name, value in schema.items() if name != key}
                    schema = only | rest if only.keys() & rest.keys() <= {"description"} else schema
        if isinstance(types := schema.get("type"), list):
            others = sorted(str(each) for each in types if each != "null")
            schema |= {"type": others[0] if len(others) == 1 else others, "nullable": "null" in types}
        if "const" in schema and "enum" not in schema:
            schema["enum"] = [schema.pop("const")]
        for key in ("required", "enum"):
            if isinstance(schema.get(key), list):
                kept = [each for each in schema[key] if each is not None or not schema.get("nullable")]
                schema[key] = sorted(kept, key=jsontext.canonical)
        return {key: value for key, value in schema.items() if value not in _DEFAULTS.get(key, [])}

    def _below(self, key: str, value: Json, within: tuple[str, ...]) -> Json:
        if key in _SCHEMA_TABLES and isinstance(value, dict):
            return {name: self.plain(each, within) for name, each in value.items()}
        if key in _SCHEMA_LISTS and isinstance(value, list):
            return [self.plain(each, within) for each in value]
        return self.plain(value, within) if key in _ONE_SCHEMA else value

    def _referred(self, reference: str, within: tuple[str, ...]) -> dict[str, Json]:
        if reference in within:
            return {"$ref": f"itself, {len(within) - within.index(reference)} up"}
        start, *keys = reference.split("/")
        target = self._root if start == "#" else None
        for key in keys:
            target = (
                target.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
            )
        return self.plain(target, (*within, reference)) if isinstance(target, dict) else {"$ref": reference}


def _changes(at: tuple[Part, ...], ours: Json, theirs: Json, *, is_optional: bool) -> Iterator[Change]:
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        yield Change(at, ours, theirs, is_loss=True)
        return
    for key, a, b in by_key(ours, theirs):
        here = (*at, key)
        if key == "description":
            yield description_change(here, a, b)
        elif key in _SCHEMA_TABLES and all(each is ABSENT or isinstance(each, dict) for each in (a, b)):
            for name, left, right in by_key(ours.get(key, {}), theirs.get(key, {})):
                if left is ABSENT:
                    # One that must be given shows under `required`.
                    yield Change((*here, name), left, right, is_loss=False)
                else:
                    may_lack = name not in _needed(ours) | _needed(theirs)
                    yield from _changes((*here, name), left, right, is_optional=may_lack)
        elif key == "required":
            yield Change(here, a, b, _needed(ours) != _needed(theirs))
        elif key == "nullable":
            yield Change(here, a, b, not is_optional)
        elif key in _SCHEMA_LISTS and isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
            if key == "prefixItems" or sorted(map(jsontext.canonical, a)) != sorted(
                map(jsontext.canonical, b)
            ):
                for index, each in enumerate(zip(a, b, strict=True)):
                    yield from _changes((*here, index), *each, is_optional=False)
        elif a is ABSENT:
            yield Change(here, a, b, key not in _MAY_BE_ADDED)
        elif key in _ONE_SCHEMA:
            yield from _changes(here, a, b, is_optional=False)
        else:
            yield Change(here, a, b, is_loss=True)


def _needed(schema: dict[str, Json]) -> set[str]:
    """Strict mode spells an optional parameter as one that is required and may be null."""
    names, table = schema.get("required"), schema.get("properties")
    entries = table.items() if isinstance(table, dict) else ()
    nullable = {name for name, each in entries if isinstance(each, dict) and each.get("nullable")}
    return set(map(str, names if isinstance(names, list) else [])) - nullable
