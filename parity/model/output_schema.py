"""The schema that a request asks the model's answer to fit."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from parity.base import Json
from parity.base.json_schema import Schema, SchemaDocument, object_at, properties
from parity.model.chat_settings import as_chat

_ANSWER_TOOL = re.compile(r"(?i)final_?(result|answer)\w*|structured_?output|json")
# Libraries that get structured output by forcing a call name the tool after the schema's class.
_SCHEMA_AS_TOOL = re.compile(r"[A-Z][A-Za-z0-9]*|extract(-\d+)?")


@dataclass(frozen=True)
class OutputSchema:
    schema: Schema
    # The tool that carries the answer, for an agent that lets its model do nothing but call.
    tool: str | None = None
    # Whether the request offers nothing else, as that of a guardrail or a router does.
    is_all_it_asks: bool = False

    @classmethod
    def of(cls, params: dict[str, Json], tools: Mapping[str, Json]) -> Self | None:
        """Return the schema that a request with these settings and tools asks for, if it asks for one."""
        settings = as_chat(params)
        schema = settings.get("response_format")
        if isinstance(schema, dict) and schema.keys() & {"properties", "items", "$ref", "anyOf", "oneOf"}:
            return cls(schema, is_all_it_asks=not tools)
        if settings.get("tool_choice") in (None, "auto", "none"):
            return None
        return cls.among(tools) or (cls.among(tools, _SCHEMA_AS_TOOL) if len(tools) == 1 else None)

    @classmethod
    def among(cls, tools: Mapping[str, Json], names: re.Pattern[str] = _ANSWER_TOOL) -> Self | None:
        """Return the schema of a tool that carries the answer, whether or not the model must call it."""
        name = min(filter(names.fullmatch, tools), default=None)
        if name is None:
            return None
        return cls(object_at(tools[name], "parameters"), name, is_all_it_asks=len(tools) == 1)

    @property
    def fields(self) -> str:
        """The names of its fields, sorted, with spaces between them."""
        return " ".join(sorted(properties(SchemaDocument(self.schema).resolve(self.schema))))

    @property
    def may_be_a_real_tool(self) -> bool:
        """Whether only its being forced suggests that the tool does nothing but carry the answer."""
        return self.tool is not None and not _ANSWER_TOOL.fullmatch(self.tool)
