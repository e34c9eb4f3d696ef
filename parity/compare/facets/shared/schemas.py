"""How two JSON schemas differ in what they tell the model, however their libraries spell them."""

import re
from collections.abc import Iterator

from parity.base import Json, jsontext
from parity.base.json_schema import (
    COMBINATORS,
    ONE_SCHEMA,
    SCHEMA_LISTS,
    SCHEMA_TABLES,
    Schema,
    SchemaDocument,
    SchemaError,
    all_objects,
    list_at,
    map_subschemas,
)
from parity.compare.facets.shared.fields import ABSENT
from parity.compare.facets.shared.paths import Part
from parity.compare.facets.shared.settings import Change, by_key

# These keywords are labels that a library makes up, or are written out where they are used.
_DROPPED = ("title", "$schema", "$id", "$defs", "definitions", "$ref")
_NULL = {"type": "null"}
_SAFE_INTEGER = 2**53 - 1
# With one of these values, a keyword says the same as when it is absent.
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
# References that refer to each other can double a schema at every level.
_MAX_NODES = 50_000
# An anchor, or a pointer that passes through a table of definitions.
_INTO_DEFINITIONS = re.compile(r"#[^/]|#.*/(\$defs|%24defs|definitions)/")


def schema_changes(at: tuple[Part, ...], reference: Json, candidate: Json) -> Iterator[Change]:
    """Yield what two schemas say at each place. The caller leaves out the places where that is the same.

    Schemas that are too large to normalize are compared as they are written.
    """
    if jsontext.canonical(reference) == jsontext.canonical(candidate):
        return
    try:
        changes = list(_normalized_changes(at, _Normalizer(reference), _Normalizer(candidate)))
    except (SchemaError, RecursionError):
        changes = list(_changes(at, reference, candidate))
    yield from changes


class _Normalizer:
    """Rewrites a schema into one spelling, with its references written out."""

    def __init__(self, root: Json) -> None:
        self._document = SchemaDocument(root)
        self._nodes = 0

    def root(self) -> Json:
        schema = self._normalize(self._document.root or {}, ())
        # Arguments are an object whether or not their schema says so.
        return {"type": "object"} | schema if isinstance(schema, dict) else schema

    def target(self, reference: str) -> Json:
        """Return the normalized schema that a reference of any spelling points to, or `ABSENT`."""
        try:
            target = self._document.lookup(reference)
        except SchemaError:
            return ABSENT
        return self._normalize(target, (reference,))

    def _normalize(self, node: Json, ancestors: tuple[str, ...]) -> Json:
        """`ancestors` holds the references that are being written out."""
        if self._nodes > _MAX_NODES:
            raise SchemaError("the schema is too large")
        self._nodes += 1
        if not isinstance(node, dict):
            return node
        schema = {}
        for keyword, value in node.items():
            if keyword not in _DROPPED:
                schema[keyword] = map_subschemas(
                    keyword, value, lambda each: self._normalize(each, ancestors)
                )
        if "$ref" in node:
            schema = _merged(schema, self._inline(str(node["$ref"]), ancestors))
        for keyword in COMBINATORS:
            schema = _simplify_combinator(schema, keyword)
        return _respell_keywords(schema)

    def _inline(self, reference: str, ancestors: tuple[str, ...]) -> Json:
        if reference in ancestors:
            # The distance stands for the reference, so that the names of definitions do not matter.
            return {"$ref": f"itself, {len(ancestors) - ancestors.index(reference)} up"}
        try:
            target = self._document.lookup_by_keys(reference)
        except SchemaError:
            target = None
        if not isinstance(target, dict):
            return {"$ref": reference}
        return self._normalize(target, (*ancestors, reference))


def _simplify_combinator(schema: Schema, keyword: str) -> Schema:
    """Spell an option of null as `nullable`, and put a lone option in the place of its combinator."""
    options = list_at(schema, keyword)
    if keyword != "allOf" and _NULL in options:
        options = [option for option in options if option != _NULL]
        schema = schema | {keyword: options, "nullable": True}
    if len(options) != 1 or not isinstance(options[0], dict):
        return schema
    others = {name: value for name, value in schema.items() if name != keyword}
    return _merged(others, options[0])


def _merged(outer: Schema, inner: Schema) -> Schema:
    """Return one schema that says all that both do. Where a keyword differs, the inner one is kept apart."""
    shared = inner.keys() & outer.keys()
    clashing = {key: inner[key] for key in shared if not _is_same(inner[key], outer[key])}
    if not clashing:
        return inner | outer
    return inner | outer | {"allOf": [*list_at(outer, "allOf"), clashing]}


def _is_same(ours: Json, theirs: Json) -> bool:
    """Compare two values as JSON, in which `true` is not 1."""
    return bool(ours == theirs) and jsontext.canonical(ours) == jsontext.canonical(theirs)


def _respell_keywords(schema: Schema) -> Schema:
    """Give `type`, `const`, `required` and `enum` one spelling each, and leave out defaults."""
    schema = dict(schema)
    types = schema.get("type")
    if isinstance(types, list):
        not_null = sorted(str(name) for name in types if name != "null")
        schema["type"] = not_null[0] if len(not_null) == 1 else not_null
        if "null" in types:
            schema["nullable"] = True
    if "const" in schema and "enum" not in schema:
        schema["enum"] = [schema.pop("const")]
    for keyword in ("required", "enum"):
        values = schema.get(keyword)
        if isinstance(values, list):
            if schema.get("nullable"):
                values = [value for value in values if value is not None]
            schema[keyword] = sorted(values, key=jsontext.canonical)
    for keyword in schema.keys() & _DEFAULTS.keys():
        if any(_is_same(schema[keyword], default) for default in _DEFAULTS[keyword]):
            del schema[keyword]
    return schema


def _normalized_changes(at: tuple[Part, ...], ours: _Normalizer, theirs: _Normalizer) -> Iterator[Change]:
    """Compare two schemas, and then each definition that both refer to and that was not written out.

    `$defs` is dropped, so a change in such a definition would otherwise go unseen.
    """
    our_root = ours.root()
    their_root = theirs.root()
    yield from _changes(at, our_root, their_root)

    pending = _definitions_used(our_root) & _definitions_used(their_root)
    compared: set[str] = set()
    while pending:
        references = sorted(pending)
        compared |= pending
        for reference in references:
            old = ours.target(reference)
            new = theirs.target(reference)
            if old is not ABSENT or new is not ABSENT:
                yield from _changes((*at, "$ref", reference), old, new)
            pending |= _definitions_used(old) & _definitions_used(new)
        pending -= compared


def _definitions_used(schema: Json) -> set[str]:
    """Return the references in a normalized schema that may point into the dropped definitions."""
    references = set()
    for node in all_objects(schema):
        reference = node.get("$ref")
        if isinstance(reference, str) and _INTO_DEFINITIONS.match(reference):
            references.add(reference)
    return references


def _changes(at: tuple[Part, ...], ours: Json, theirs: Json) -> Iterator[Change]:
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        yield Change(at, ours, theirs)
        return
    for keyword, old, new in by_key(ours, theirs):
        here = (*at, keyword)
        if keyword in SCHEMA_TABLES and _is_table(old) and _is_table(new):
            for name, our_entry, their_entry in by_key(ours.get(keyword, {}), theirs.get(keyword, {})):
                yield from _changes((*here, name), our_entry, their_entry)
        elif keyword in SCHEMA_LISTS and _are_lists_of_one_length(old, new):
            yield from _list_changes(here, old, new, is_ordered=keyword == "prefixItems")
        elif keyword in ONE_SCHEMA:
            yield from _changes(here, old, new)
        else:
            yield Change(here, old, new)


def _list_changes(
    at: tuple[Part, ...], ours: list[Json], theirs: list[Json], *, is_ordered: bool
) -> Iterator[Change]:
    if not is_ordered and sorted(map(jsontext.canonical, ours)) == sorted(map(jsontext.canonical, theirs)):
        return
    for index, (old, new) in enumerate(zip(ours, theirs, strict=True)):
        yield from _changes((*at, index), old, new)


def _is_table(value: Json) -> bool:
    return value is ABSENT or isinstance(value, dict)


def _are_lists_of_one_length(ours: Json, theirs: Json) -> bool:
    return isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs)
