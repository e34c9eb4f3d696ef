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
    properties,
)
from parity.compare.facets.shared.fields import ABSENT
from parity.compare.facets.shared.paths import Part
from parity.compare.facets.shared.sentences import find_losses
from parity.compare.facets.shared.settings import Change, by_key

# These keywords tell the model nothing, or are written out where they are used.
_DROPPED = ("title", "$schema", "$id", "$comment", "$defs", "definitions", "$ref")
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
# Adding one of these rules out no call that the reference's schema describes.
_MAY_BE_ADDED = ("additionalProperties", "default", "examples", "propertyOrdering", "property_ordering")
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


def description_change(at: tuple[Part, ...], reference: Json, candidate: Json) -> Change:
    """Return the change between two descriptions, which is a loss if a sentence has gone."""
    ours = (reference,) if isinstance(reference, str) else ()
    theirs = (candidate,) if isinstance(candidate, str) else ()
    lost = find_losses(ours, theirs) if ours != theirs else []
    summary = ""
    if lost and any(theirs):
        summary = f"{jsontext.dumps(lost[0].reference[:80])}: {lost[0].summary}"
    return Change(at, reference, candidate, bool(lost), summary)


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
            schema = self._inline(str(node["$ref"]), ancestors) | schema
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
    clashing = (options[0].keys() & others.keys()) - {"description"}
    return schema if clashing else options[0] | others


def _respell_keywords(schema: Schema) -> Schema:
    """Give `type`, `const`, `required` and `enum` one spelling each, and leave out defaults."""
    schema = dict(schema)
    types = schema.get("type")
    if isinstance(types, list):
        not_null = sorted(str(name) for name in types if name != "null")
        schema["type"] = not_null[0] if len(not_null) == 1 else not_null
        schema["nullable"] = "null" in types
    if "const" in schema and "enum" not in schema:
        schema["enum"] = [schema.pop("const")]
    for keyword in ("required", "enum"):
        values = schema.get(keyword)
        if isinstance(values, list):
            if schema.get("nullable"):
                values = [value for value in values if value is not None]
            schema[keyword] = sorted(values, key=jsontext.canonical)
    return {keyword: value for keyword, value in schema.items() if value not in _DEFAULTS.get(keyword, [])}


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


def _changes(
    at: tuple[Part, ...], ours: Json, theirs: Json, *, is_optional: bool = False
) -> Iterator[Change]:
    """`is_optional` says that these are the schemas of a property that neither side requires."""
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        yield Change(at, ours, theirs, is_loss=True)
        return
    for keyword, old, new in by_key(ours, theirs):
        here = (*at, keyword)
        if keyword == "description":
            yield description_change(here, old, new)
        elif keyword in SCHEMA_TABLES and _is_table(old) and _is_table(new):
            yield from _table_changes(here, ours, theirs, keyword)
        elif keyword == "required":
            yield Change(here, old, new, is_loss=_needed_names(ours) != _needed_names(theirs))
        elif keyword == "nullable":
            yield Change(here, old, new, is_loss=not is_optional)
        elif keyword in SCHEMA_LISTS and _are_lists_of_one_length(old, new):
            yield from _list_changes(here, old, new, is_ordered=keyword == "prefixItems")
        elif old is ABSENT:
            yield Change(here, old, new, is_loss=keyword not in _MAY_BE_ADDED)
        elif keyword in ONE_SCHEMA:
            yield from _changes(here, old, new)
        else:
            yield Change(here, old, new, is_loss=True)


def _table_changes(at: tuple[Part, ...], ours: Schema, theirs: Schema, keyword: str) -> Iterator[Change]:
    needed = _needed_names(ours) | _needed_names(theirs)
    for name, old, new in by_key(ours.get(keyword, {}), theirs.get(keyword, {})):
        if old is ABSENT:
            # If the new property must be given, that shows under `required`.
            yield Change((*at, name), old, new, is_loss=False)
        else:
            yield from _changes((*at, name), old, new, is_optional=name not in needed)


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


def _needed_names(schema: Schema) -> set[str]:
    """Return the properties that need a value. Strict mode spells an optional one as required or null."""
    nullable = {
        name for name, each in properties(schema).items() if isinstance(each, dict) and each.get("nullable")
    }
    return set(map(str, list_at(schema, "required"))) - nullable
