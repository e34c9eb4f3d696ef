"""Reads the types of `google-genai`: those of generateContent, and those of Interactions."""

import ast
import inspect
import typing
from collections.abc import Iterator
from typing import Any, NamedTuple

from google.genai import models, types

from scripts.schemas.python_types import Field, TypeReader


class _Copy(NamedTuple):
    """One field that a converter copies."""

    source: list[str]
    target: list[str]
    # Whether the field goes into the object around the one that is converted.
    to_parent: bool


class GeminiReader(TypeReader):
    """Reads the shape on the wire, for the backend `mldev` (the Gemini API) or `vertex`.

    The SDK's classes are not that shape. Its converters rename fields, move them up a level, and refuse those
    that the backend lacks, so the fields are read from the source of the converters.
    """

    def __init__(self, backend: str) -> None:
        super().__init__()
        self._backend = backend

    def read_generate_request(self) -> str:
        config = types.GenerateContentConfig
        fields = {
            "contents": {"list": self.read(types.Content)},
            "generationConfig": self.read(types.GenerationConfig),
        }
        for copy in self._copies(config, "to"):
            if copy.to_parent:
                fields[copy.target[0]] = self.read(_config_annotation(copy.source[0]))
        self.objects["GenerateContentRequest"] = {"fields": dict(sorted(fields.items())), "required": []}
        return "GenerateContentRequest"

    def name_of(self, cls: type) -> str:
        return cls.__name__

    def members_of(self, members: tuple[Any, ...]) -> list[Any]:
        # Every field of the SDK is optional, which says nothing of the wire.
        return [member for member in members if member is not type(None)]

    def fields_of(self, cls: Any) -> dict[str, Field]:
        if cls is types.GenerationConfig:
            return self._generation_fields()
        cls.model_rebuild()
        fields = {}
        for copy in self._copies(cls, "to"):
            # A longer path spells out one field of an object that is also copied whole.
            if len(copy.target) == 1:
                fields[copy.target[0]] = Field(cls.model_fields[copy.source[0]].annotation)
        if self._converter(cls, "to"):
            return fields
        for copy in self._copies(cls, "from"):
            if len(copy.source) == 1 and copy.target != ["sdk_http_response"]:
                fields[copy.source[0]] = Field(cls.model_fields[copy.target[0]].annotation)
        return fields or super().fields_of(cls)

    def _generation_fields(self) -> dict[str, Field]:
        """Return the settings that `generate_content` sends, and those that only the wire's class has."""
        config = types.GenerateContentConfig
        fields = {}
        for name, info in types.GenerationConfig.model_fields.items():
            if name not in config.model_fields:
                fields[info.alias] = Field(info.annotation)
        for copy in self._copies(config, "to"):
            if not copy.to_parent:
                fields[copy.target[0]] = Field(_config_annotation(copy.source[0]))
        return fields

    def _converter(self, cls: type, direction: str) -> Any:
        return getattr(models, f"_{cls.__name__}_{direction}_{self._backend}", None)

    def _copies(self, cls: type, direction: str) -> Iterator[_Copy]:
        converter = self._converter(cls, direction)
        if converter is None:
            return
        tree = ast.parse(inspect.getsource(converter))
        for setter in _calls_of("setv", tree):
            destination, target, value = setter.args
            getter = next(_calls_of("getv", value))
            to_parent = ast.unparse(destination) == "parent_object"
            yield _Copy(ast.literal_eval(getter.args[1]), ast.literal_eval(target), to_parent)


def _calls_of(function: str, tree: ast.AST) -> Iterator[ast.Call]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == function:
            yield node


def _config_annotation(name: str) -> Any:
    """Return the type on the wire of a setting, for which the SDK may take Python objects of many kinds."""
    converted = {"system_instruction": types.Content, "tools": list[types.Tool]}
    if name in converted:
        return converted[name]
    if name in types.GenerationConfig.model_fields:
        return types.GenerationConfig.model_fields[name].annotation
    return types.GenerateContentConfig.model_fields[name].annotation


class InteractionsReader(TypeReader):
    def is_open(self, cls: Any) -> bool:
        # A class with no fields stands for any object.
        return not cls.model_fields

    def members_of(self, members: tuple[Any, ...]) -> list[Any]:
        # The SDK adds these to its enums and unions, to hold what is newer than it is.
        stand_ins = ("Unknown", "Unrecognized")
        return [member for member in members if not _class_name(member).startswith(stand_ins)]

    def fields_of(self, cls: type) -> dict[str, Field]:
        fields = super().fields_of(cls)
        for name, field in fields.items():
            # The SDK fills in a tag by default, but the wire always has it.
            if typing.get_origin(field.annotation) is typing.Literal:
                fields[name] = field._replace(is_required=True)
        return fields


def _class_name(annotation: Any) -> str:
    if typing.get_origin(annotation) is typing.Annotated:
        annotation = typing.get_args(annotation)[0]
    return getattr(annotation, "__name__", "")
