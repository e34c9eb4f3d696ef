"""The types of one table, as objects. Each is built when it is first used, since a request uses few."""

from functools import cached_property

from parity.base import Json

_SCALARS = frozenset(("string", "integer", "number", "boolean", "null", "any"))
# The fields by whose value the providers tell the objects of a union apart, in the order in which they do.
TAGS = ("type", "event_type", "role", "sessionUpdate")


class Table:
    def __init__(self, document: dict[str, Json]) -> None:
        # The SDK's name, version, author and license.
        self.source: dict[str, str] = document["source"]
        self.objects = {name: ObjectType(self, name, entry) for name, entry in document["objects"].items()}
        self.roots = {name: Shape(self, [notation]) for name, notation in document["roots"].items()}

    def at(self, path: str) -> "Shape":
        """Return the shape at a path that starts with a root, such as `response.choices[].finish_reason`."""
        root, _, rest = path.partition(".")
        return self.roots[root].at(rest) if rest else self.roots[root]


class ObjectType:
    """A JSON object with named fields."""

    def __init__(self, table: Table, name: str, entry: dict[str, Json]) -> None:
        self.name = name
        self.required: list[str] = entry.get("required", [])
        # Whether the object may have other fields than those named.
        self.is_open: bool = entry.get("open", False)
        # Whether the object is a union in Bedrock's style, with exactly one of its fields.
        self.has_one_field: bool = entry.get("one_field", False)
        self._table = table
        self._fields: dict[str, Json] = entry.get("fields", {})

    @cached_property
    def fields(self) -> dict[str, "Shape"]:
        return {name: Shape(self._table, [notation]) for name, notation in self._fields.items()}


class Shape:
    """All that a value may be at one place: a union of scalars, enum values, a list, a map and objects."""

    def __init__(self, table: Table, notations: list[Json]) -> None:
        self._table = table
        self._members: list[Json] = []
        self._tagged: dict[tuple[str, str], list[ObjectType]] = {}
        for notation in notations:
            self._members += notation if isinstance(notation, list) else [notation]

    @cached_property
    def scalars(self) -> frozenset[str]:
        """Which of `string`, `integer`, `number`, `boolean`, `null` and `any` the value may be."""
        return _SCALARS.intersection(self._names)

    @cached_property
    def values(self) -> frozenset[str]:
        """The strings of an enum."""
        return frozenset(value for values in self._under("enum") for value in values)

    @cached_property
    def item(self) -> "Shape | None":
        """The shape of each item, if the value may be a list."""
        items = self._under("list")
        return Shape(self._table, items) if items else None

    @cached_property
    def map_value(self) -> "Shape | None":
        """The shape of each value, if the value may be an object with keys of any name."""
        values = self._under("map")
        return Shape(self._table, values) if values else None

    @cached_property
    def objects(self) -> list[ObjectType]:
        return [self._table.objects[name] for name in self._names if name not in _SCALARS]

    def variants(self, tag: str = "type") -> dict[str, ObjectType]:
        """Return the objects of a union by the value of their tag. Of two that share it, the first."""
        found: dict[str, ObjectType] = {}
        for each in self.objects:
            if tag in each.fields:
                for value in sorted(each.fields[tag].values):
                    found.setdefault(value, each)
        return found

    @cached_property
    def tags(self) -> list[str]:
        """Those of `TAGS` that tell objects of this union apart."""
        return [tag for tag in TAGS if self.variants(tag)]

    def objects_tagged(self, tag: str, value: str) -> list[ObjectType]:
        """Return the objects whose tag has this value, or else those whose tag may be any string."""
        if (tag, value) in self._tagged:
            return self._tagged[tag, value]
        with_tag = [each for each in self.objects if tag in each.fields]
        found = [each for each in with_tag if value in each.fields[tag].values]
        if not found:
            return [each for each in with_tag if "string" in each.fields[tag].scalars]
        self._tagged[tag, value] = found
        return found

    def at(self, path: str) -> "Shape":
        """Return the shape at a path such as `content[].type`, in any of the objects of a union.

        Raises `KeyError` if there is no such place.
        """
        shape = self
        for step in path.replace("[]", ".[]").strip(".").split("."):
            if step == "[]":
                found = [shape.item] if shape.item else []
            else:
                found = [each.fields[step] for each in shape.objects if step in each.fields]
            if not found:
                raise KeyError(path)
            shape = Shape(self._table, [each._members for each in found])
        return shape

    @property
    def _names(self) -> list[str]:
        return list(dict.fromkeys(member for member in self._members if isinstance(member, str)))

    def _under(self, key: str) -> list[Json]:
        return [member[key] for member in self._members if isinstance(member, dict) and key in member]
