"""The rules that OpenAI's two dialects, Chat and Responses, share."""

import re
from collections.abc import Iterator

from parity.base import Json
from parity.model.rules.checked_request import CheckedRequest, Objection
from parity.model.rules.lenient_json import as_dict, as_list, as_str, subschemas

# https://github.com/jin-bo/agentao/pull/321 for Chat
# https://github.com/openai/codex/issues/14355 for Responses
MAX_CALL_ID_LENGTH = 64
# https://github.com/openai/openai-dotnet/issues/441
_TOOL_NAME = re.compile("[a-zA-Z0-9_-]+")
# The SDK says 64, but the server's refusal says "Expected a string with maximum length 128".
_MAX_TOOL_NAME_LENGTH = 128


def check_key(request: CheckedRequest) -> Iterator[Objection]:
    # openai/_client.py, and openai/lib/azure.py for `api-key`
    if not request.has_key("api-key"):
        yield "no_key", "The request has no bearer token and no api-key header."


def check_function(request: CheckedRequest, tool: dict[str, Json], place: str) -> Iterator[Objection]:
    name = as_str(tool.get("name"))
    if not _TOOL_NAME.fullmatch(name):
        yield "tool_name", f"The name of {place} is not made of letters, digits, _ or -."
    elif len(name) > _MAX_TOOL_NAME_LENGTH:
        yield "tool_name", f"The name of {place} is longer than {_MAX_TOOL_NAME_LENGTH} characters."
    # https://github.com/nspady/google-calendar-mcp/issues/39
    for keyword in ("anyOf", "oneOf", "allOf", "enum", "not"):
        if keyword in as_dict(tool.get("parameters")) and not request.is_for_other_provider:
            yield "schema_top_level", f"The schema of {place} has {keyword} at its top level."
    yield from check_json_schema(tool.get("parameters"), tool.get("strict"), place)


def check_json_schema(value: Json, strict: Json, place: str) -> Iterator[Objection]:
    for subschema in subschemas(value):
        # https://github.com/digitalocean-labs/mcp-digitalocean/issues/265
        if subschema.get("type") == "array" and "items" not in subschema:
            yield "array_without_items", f"The schema of {place} has an array with no items."
        if strict is not True or subschema.get("type") != "object":
            continue
        # openai/lib/_pydantic.py, and https://github.com/bytedance/trae-agent/issues/173
        if subschema.get("additionalProperties") is not False:
            yield "strict_schema", f"The strict schema of {place} does not forbid additional properties."
        required = {as_str(name) for name in as_list(subschema.get("required"))}
        if not required.issuperset(as_dict(subschema.get("properties"))):
            yield "strict_schema", f"The strict schema of {place} has a property that is not required."
