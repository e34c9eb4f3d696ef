"""The `services` key of a scenario: the replies of the APIs and MCP servers, and the seeds of databases."""

import re
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    field_validator,
)

from parity.base import Json
from parity.base.validation import JsonValue, StrictModel
from parity.scenario.step import Headers, Seconds

ROUTE = re.compile(r"([A-Z]+|\*) (/\S*)")
DATA_URL = re.compile(r"data:(image/[\w.+-]+);base64,([A-Za-z0-9+/]+={0,2})")
_HTTP_KEYS = {"status", "headers", "reset"}
_MCP_KEYS = {"image", "is_error", "error", "add_tools", "remove_tools"}


def _check_tools(tools: dict[str, Json]) -> dict[str, Json]:
    for name, tool in tools.items():
        if not isinstance(tool, dict) or not isinstance(tool.get("inputSchema", {}), dict):
            raise ValueError(f'the tool "{name}" needs keys such as "description" and "inputSchema"')
    return tools


# Tools by name, each with the keys that MCP gives a tool.
McpTools = Annotated[dict[str, JsonValue], AfterValidator(_check_tools)]


class ServiceReply(StrictModel):
    """The answer to one call of an HTTP route or an MCP tool."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    json_: JsonValue = Field(default=None, alias="json")
    """Sets the body as JSON. An MCP tool also sends an object as structured content."""
    text: str | None = None
    """Sets the body as text."""
    delay: Seconds = 0
    """The service waits this many seconds before it answers."""
    status: int = Field(default=200, ge=200, le=599)
    """For HTTP, this is the status."""
    headers: Headers = {}
    """For HTTP, these are added to the response."""
    reset: bool = False
    """For HTTP, the connection is reset once the call has been received."""
    image: str | None = None
    """For MCP, the tool returns this data URL as an image."""
    is_error: bool = False
    """For MCP, the result says that the tool failed."""
    error: str | None = None
    """For MCP, the answer is a protocol error with this message."""
    add_tools: McpTools = {}
    """For MCP, these tools join the list, and the client is told."""
    remove_tools: list[str] = []
    """For MCP, these tools leave the list, and the client is told."""

    short_form = "text"

    @field_validator("image")
    @classmethod
    def _check_image(cls, image: str | None) -> str | None:
        if image is not None and not DATA_URL.fullmatch(image):
            raise ValueError('expected a data URL, such as "data:image/png;base64,iVBO..."')
        return image


def _check_routes(routes: dict[str, list[ServiceReply]]) -> dict[str, list[ServiceReply]]:
    for route, replies in routes.items():
        if ROUTE.fullmatch(route):
            if any(reply.json_ is not None and reply.text is not None for reply in replies):
                raise ValueError(f'"{route}": give "json" or "text", not both')
            _refuse_keys(route, replies, _MCP_KEYS, meant_for="an MCP tool")
        elif re.search(r"^/|\s", route):
            raise ValueError(f'"{route}" is no route. Write a method in capitals and a path: "GET /orders/*"')
        else:
            _refuse_keys(route, replies, _HTTP_KEYS, meant_for="an HTTP route")
    return routes


def _refuse_keys(route: str, replies: list[ServiceReply], keys: set[str], *, meant_for: str) -> None:
    misplaced: set[str] = set()
    for reply in replies:
        misplaced |= reply.model_fields_set & keys
    if misplaced:
        raise ValueError(f'"{route}": "{min(misplaced)}" is for {meant_for}')


def _as_list(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


_Replies = Annotated[
    list[ServiceReply],
    Field(min_length=1),
    BeforeValidator(_as_list, json_schema_input_type=ServiceReply | list[ServiceReply]),
]
# The replies of each HTTP route or MCP tool, in order. The last one repeats.
Routes = Annotated[dict[str, _Replies], AfterValidator(_check_routes)]


def _validate_seed_or_routes(given: Any) -> str | Routes:
    """Pick the type by the value, since a union would report an error for each of its types."""
    return str(given) if isinstance(given, str) else TypeAdapter(Routes).validate_python(given)


# The routes of an API or MCP server, or as text the statements that seed a database.
ServiceScript = Annotated[
    str | Routes, PlainValidator(_validate_seed_or_routes, json_schema_input_type=str | Routes)
]
