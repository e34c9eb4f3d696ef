"""Reading a JSON Schema: its references, its alternatives and its keywords.

Schemas come from agents and from users' files, so a keyword may hold anything, and references may dangle,
go round in a circle, or double the schema at every level. Nothing is ever fetched from a network or a disk.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from parity.base import Json

if TYPE_CHECKING:
    from referencing import Registry

Schema = dict[str, Json]

# The keywords that hold one schema, a list of schemas, and schemas by name.
ONE_SCHEMA = ("items", "additionalProperties", "not", "propertyNames", "contains", "if", "then", "else")
SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
SCHEMA_TABLES = ("properties", "patternProperties")
COMBINATORS = ("anyOf", "oneOf", "allOf")

CIRCULAR = "its references go round in a circle"
_MAX_CHAIN = 100
_MAX_WORK = 300_000
# Reading this many properties or listed values counts as much work as resolving one schema.
_ENTRIES_PER_WORK = 20
# Libraries write the limits of a 64-bit integer or of a double to mean "no bound".
_LARGEST_BOUND = 1e18


class SchemaError(Exception):
    """A schema cannot be read. The message says why, in words for the user."""


class SchemaDocument:
    """A schema, or a file that holds schemas, against which `$ref` is resolved.

    A document counts the work that is done on it, so make one for each value or comparison.
    """

    def __init__(self, root: Json) -> None:
        self.root = root
        self._targets: dict[str, Json] = {}
        self._work = 0

    @property
    def is_exhausted(self) -> bool:
        """Whether so much has been resolved that a walk should stop."""
        return self._work > _MAX_WORK

    def lookup(self, reference: str) -> Json:
        """Return what a JSON pointer or an anchor refers to. Raise `SchemaError` if that is not here."""
        if reference in self._targets:
            return self._targets[reference]
        if not reference.startswith("#"):
            raise SchemaError(f'"{reference}" is no path within this file')

        from referencing.exceptions import Unresolvable

        is_pointer = reference == "#" or reference.startswith("#/")
        registry = self._registry if is_pointer else self._registry_with_anchors
        try:
            target = registry.resolver().lookup(reference).contents
        except (Unresolvable, TypeError, ValueError):
            # The last two come of a pointer that goes into a number, or into an array by a name.
            raise SchemaError(f'there is nothing at "{reference}"') from None
        self._targets[reference] = target
        return target

    def lookup_by_keys(self, reference: str) -> Json:
        """Like `lookup`, but follow only the keys of objects, with no percent-decoding and no anchors.

        This is all that the first release followed. Whatever users store must be made with it, since
        following more references would change their adapted steps and the findings in their waivers.
        """
        pointer, *keys = reference.replace("%", "%25").split("/")
        if pointer != "#":
            raise SchemaError(f'"{reference}" is no path within this file')
        for key in keys:
            if not isinstance(self.lookup(pointer), dict):
                raise SchemaError(f'there is nothing at "{reference}"')
            pointer += f"/{key}"
        return self.lookup(pointer)

    def resolve(self, node: Json) -> Schema:
        """Return `node` with its `$ref` followed, or the empty schema where that fails."""
        try:
            schema = self._follow(node)
        except SchemaError:
            schema = {}
        return self._counted(schema)

    def resolve_strictly(self, node: Json) -> Schema:
        """Return `node` with its `$ref` followed. Raise `SchemaError` where that fails."""
        return self._counted(self._follow(node))

    def alternatives(self, schema: Schema) -> list[Schema]:
        """Split a resolved schema at its first combinator, or else at its list of types."""
        for keyword in COMBINATORS:
            options = list_at(schema, keyword)
            if options:
                return [self.resolve(option) for option in options]
        return [schema | {"type": name} for name in list_at(schema, "type")] or [schema]

    def declared_types(self, node: Json) -> list[Json]:
        """Return the `type` of each alternative of `node`."""
        return [option.get("type") for option in self.alternatives(self.resolve(node))]

    def flatten(self, node: Json, ancestors: tuple[Json, ...] = ()) -> Schema:
        """Merge `node` with all of its `allOf`, and with its first `oneOf` or `anyOf` that is not null.

        `ancestors` holds the references that are being merged already.
        """
        if self.is_exhausted:
            raise SchemaError("its schemas are too large")
        if isinstance(node, dict) and "$ref" in node:
            # A parent often lists its subtypes, each of which includes the parent.
            if node["$ref"] in ancestors:
                return self._counted({})
            ancestors = (*ancestors, node["$ref"])
        schema = dict(self.resolve_strictly(node))

        options = [*schema.pop("oneOf", []), *schema.pop("anyOf", [])]
        not_null = [option for option in options if self.resolve_strictly(option).get("type") != "null"]
        if len(not_null) < len(options):
            schema["nullable"] = True

        parts = [*schema.pop("allOf", [])]
        # A subtype that includes its parent has made the parent's choice.
        is_chosen = any(isinstance(option, dict) and option.get("$ref") in ancestors for option in not_null)
        if not is_chosen:
            parts += not_null[:1]
        discriminator = schema.pop("discriminator", None)
        for part in parts:
            schema = self._counted(_merge(schema, self.flatten(part, ancestors)))
        # The subtype is the option that was chosen here, or else the schema that includes this one.
        chosen = [option["$ref"] for option in not_null[:1] if not is_chosen and "$ref" in option]
        subtypes = chosen or (ancestors if is_chosen or not not_null else ())
        return _with_discriminator(schema, discriminator, subtypes) if discriminator and subtypes else schema

    def _follow(self, node: Json) -> Schema:
        """Follow a chain of references. Keywords beside a `$ref` override those of its target."""
        siblings: Schema = {}
        for _ in range(_MAX_CHAIN):
            if not isinstance(node, dict):
                return siblings
            if "$ref" not in node:
                return node | siblings
            siblings = {key: value for key, value in node.items() if key != "$ref"} | siblings
            node = self.lookup(str(node["$ref"]))
        raise SchemaError(CIRCULAR)

    def _counted(self, schema: Schema) -> Schema:
        entries = len(properties(schema)) + len(list_at(schema, "enum")) + len(list_at(schema, "required"))
        self._work += 1 + entries // _ENTRIES_PER_WORK
        return schema

    @cached_property
    def _registry(self) -> "Registry[Json]":
        """A registry with no `retrieve` function, so that it can fetch nothing."""
        # Most commands meet no reference, and should not wait for this import.
        from referencing import Anchor, Registry, Specification

        def anchors_in(specification: "Specification[Json]", root: Json) -> Iterator["Anchor[Json]"]:
            for node in all_objects(root):
                for name in _anchor_names(node):
                    yield Anchor(name, specification.create_resource(node))  # type: ignore[call-arg]

        # The drafts' own specifications fail on a malformed keyword, and do not look into OpenAPI's tables.
        one_resource: Specification[Json] = Specification(  # type: ignore[call-arg]
            name="one resource",
            id_of=lambda contents: None,
            subresources_of=lambda contents: [],
            anchors_in=anchors_in,
            maybe_in_subresource=lambda segments, resolver, subresource: resolver,
        )
        registry: Registry[Json] = Registry().with_resource("", one_resource.create_resource(self.root))
        return registry

    @cached_property
    def _registry_with_anchors(self) -> "Registry[Json]":
        return self._registry.crawl()


def properties(schema: Schema) -> Schema:
    return object_at(schema, "properties")


def required_names(schema: Schema) -> set[str]:
    return {name for name in list_at(schema, "required") if isinstance(name, str)}


def listed_values(schema: Schema) -> list[Json] | None:
    """Return the values that `const` or `enum` allows, or None if the schema has neither."""
    if "const" in schema:
        return [schema["const"]]
    values = schema.get("enum")
    return values if isinstance(values, list) else None


def type_name(schema: Schema) -> str:
    """Return the type of a schema that has at most one. With none, it is an object or a string."""
    implied = "object" if properties(schema) else "string"
    # Gemini's own form of schema spells types in capitals.
    return str(schema.get("type", implied)).lower()


def bound(schema: Schema, keyword: str, default: float) -> float:
    """Return the number under `keyword`, or `default` if there is none that bounds anything."""
    value = schema.get(keyword)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return default
    return value if abs(value) < _LARGEST_BOUND else default


def list_at(schema: Schema, keyword: str) -> list[Json]:
    """Return the list under `keyword`. Real files have `required: true`, and a table under `examples`."""
    value = schema.get(keyword)
    return value if isinstance(value, list) else []


def object_at(node: Json, key: str) -> Schema:
    value = node.get(key) if isinstance(node, dict) else None
    return value if isinstance(value, dict) else {}


def map_subschemas(keyword: str, value: Json, change: Callable[[Json], Json]) -> Json:
    """Return a keyword's value, with `change` applied to each schema that it holds."""
    if keyword in SCHEMA_TABLES and isinstance(value, dict):
        return {name: change(each) for name, each in value.items()}
    if keyword in SCHEMA_LISTS and isinstance(value, list):
        return [change(each) for each in value]
    if keyword in ONE_SCHEMA:
        return change(value)
    return value


def all_objects(root: Json) -> Iterator[Schema]:
    """Yield every object in `root`, at any depth."""
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending += node.values()
        elif isinstance(node, list):
            pending += node


def _anchor_names(node: Schema) -> Iterator[str]:
    for keyword in ("$anchor", "$dynamicAnchor"):
        if isinstance(node.get(keyword), str):
            yield node[keyword]
    # This is the spelling of an anchor up to draft 7.
    identifier = node.get("$id")
    if isinstance(identifier, str) and identifier.startswith("#"):
        yield identifier[1:]


def _with_discriminator(schema: Schema, discriminator: Json, references: Sequence[str]) -> Schema:
    """Give OpenAPI's discriminator the value that names the first of the `references` that it maps."""
    # In Swagger 2 it is only the name of the property.
    key = discriminator if isinstance(discriminator, str) else discriminator["propertyName"]
    mapping = object_at(discriminator, "mapping") if isinstance(discriminator, dict) else {}
    values = {target.rpartition("/")[2]: value for value, target in reversed(mapping.items())}
    names = [reference.rpartition("/")[2] for reference in references]
    mapped = [values[name] for name in names if name in values]
    # A name of its own is only a default, which gives way to a value that the subtype lists.
    fixed = {"const": mapped[0]} if mapped else {"default": names[0]}
    return _merge({"properties": {key: fixed}, "required": [key]}, schema)


def _merge(schema: Schema, part: Schema) -> Schema:
    """Combine two schemas that both apply. Where a keyword cannot be combined, `schema` wins."""
    ours = schema.get("properties", {})
    theirs = part.get("properties", {})
    shared = {name: {"allOf": [ours[name], theirs[name]]} for name in ours if name in theirs}
    combined = {
        "properties": theirs | ours | shared,
        "required": [*list_at(part, "required"), *list_at(schema, "required")],
        "enum": [value for value in list_at(schema, "enum") if value in list_at(part, "enum")],
    }
    return part | schema | {keyword: value for keyword, value in combined.items() if value}
