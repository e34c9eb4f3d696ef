"""Turns an SDK's TypedDicts and pydantic models into the types of a table.

`parity/scenario/provider_schemas/__init__.py` describes the notation.
"""

import collections.abc
import datetime
import enum
import importlib
import os
import types
import typing
from typing import Any, NamedTuple

import pydantic
import typing_extensions

_SCALARS = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    types.NoneType: "null",
    object: "any",
    Any: "any",
    # JSON carries these as text.
    bytes: "string",
    datetime.datetime: "string",
    datetime.date: "string",
}
_WRAPPERS = (
    typing.Annotated,
    typing_extensions.Required,
    typing_extensions.NotRequired,
    typing_extensions.ReadOnly,
)
_FILES = (typing.IO, os.PathLike)


class Field(NamedTuple):
    annotation: Any
    is_required: bool = False


def load(path: str) -> Any:
    """Return the type at a path such as `openai.types.chat:ChatCompletion`."""
    module, _, name = path.partition(":")
    return getattr(importlib.import_module(module), name)


def union(members: list[Any]) -> Any:
    """Return one flat union of the members, with their enums and their lists merged."""
    flat = []
    for member in members:
        flat += member if isinstance(member, list) else [member]
    names = list(dict.fromkeys(member for member in flat if isinstance(member, str)))
    if "any" in names:
        return "any"
    merged: list[Any] = list(names)
    compound = [member for member in flat if isinstance(member, dict)]
    values = {value for member in compound for value in member.get("enum", [])}
    # Beside a free string, the values are examples, such as the names of models.
    if values and "string" not in names:
        merged.append({"enum": sorted(values, key=str)})
    for key in ("list", "map"):
        inner = [member[key] for member in compound if key in member]
        if inner:
            merged.append({key: union(inner)})
    return merged[0] if len(merged) == 1 else merged


class TypeReader:
    """Collects in `objects` every object type that the annotations it reads lead to."""

    def __init__(self) -> None:
        self.objects: dict[str, dict[str, Any]] = {}
        self._classes: dict[str, type] = {}

    def read(self, annotation: Any) -> Any:
        origin = typing.get_origin(annotation)
        arguments = typing.get_args(annotation)
        if isinstance(annotation, typing_extensions.TypeAliasType):
            return self.read(annotation.__value__)
        if origin in _WRAPPERS:
            return self.read(arguments[0])
        if origin in (typing.Union, types.UnionType):
            if object in arguments or Any in arguments:
                return "any"
            return union([self.read(member) for member in self.members_of(arguments)])
        if origin in (typing.Literal, typing_extensions.Literal):
            return _literal(arguments)
        if origin in (dict, collections.abc.Mapping):
            return {"map": self.read(arguments[1])}
        if origin in _FILES:
            # The SDK reads the file, and sends it as base64.
            return "string"
        if origin is not None and issubclass(origin, collections.abc.Iterable):
            return {"list": self.read(arguments[0])}
        if annotation in _SCALARS:
            return _SCALARS[annotation]
        if issubclass(annotation, enum.Enum):
            return _literal([member.value for member in annotation])
        return self._read_class(annotation)

    def read_request(self, streaming_params: type, headers: tuple[str, ...] = ()) -> str:
        """Read the parameters of a `create` call, less those that the SDK sends as headers.

        The SDKs have one class for a streamed request and one for any other, which differ only in `stream`.
        """
        name = self._read_class(streaming_params)
        request = self.objects[name]
        request["fields"]["stream"] = ["boolean", "null"]
        request["required"].remove("stream")
        for header in headers:
            request["fields"].pop(header, None)
        return name

    def members_of(self, members: tuple[Any, ...]) -> list[Any]:
        """Return the members of a union that can be on the wire."""
        return list(members)

    def fields_of(self, cls: type) -> dict[str, Field]:
        """Return the fields of a class by their names on the wire."""
        fields = {}
        if issubclass(cls, pydantic.BaseModel):
            cls.model_rebuild()
            for name, info in cls.model_fields.items():
                fields[info.alias or name] = Field(info.annotation, info.is_required())
            return fields
        for name, hint in typing_extensions.get_type_hints(cls, include_extras=True).items():
            # `__required_keys__` is wrong in a module that postpones its annotations.
            fields[name] = Field(hint, typing.get_origin(hint) is typing_extensions.Required)
        return fields

    def is_open(self, cls: type) -> bool:
        """Return whether an object of the class may have other fields than its own."""
        return getattr(cls, "__extra_items__", None) is object

    def name_of(self, cls: type) -> str:
        """Return a class's name, after that of its module where the two differ: many share a name."""
        module = cls.__module__.rpartition(".")[2]
        name = cls.__name__
        if module.replace("_", "") != name.lower():
            name = f"{module}.{name}"
        # OpenAI has these twice under the same names, for requests and for responses.
        return f"shared_params.{name}" if ".shared_params." in cls.__module__ else name

    def _read_class(self, cls: type) -> Any:
        name = self.name_of(cls)
        if name in self._classes:
            if self._classes[name] is not cls:
                raise SystemExit(f"{cls} and {self._classes[name]} are both named {name}. Change name_of.")
            return name
        self._classes[name] = cls
        fields = self.fields_of(cls)
        entry: dict[str, Any] = {
            "fields": {key: self.read(fields[key].annotation) for key in sorted(fields)},
            "required": sorted(key for key, field in fields.items() if field.is_required),
        }
        if self.is_open(cls):
            entry["open"] = True
        self.objects[name] = entry
        return name


def _literal(values: collections.abc.Sequence[Any]) -> Any:
    if all(isinstance(value, str) for value in values):
        return {"enum": sorted(set(values))}
    return union([_SCALARS[type(value)] for value in values])
