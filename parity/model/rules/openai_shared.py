"""The rules that OpenAI's two dialects, Chat and Responses, share."""

from collections.abc import Iterator

from parity.base import Json
from parity.model.rules.checked_request import CheckedRequest, Objection
from parity.model.rules.lenient_json import as_dict, as_list, as_str, locate, subschemas


def check_key(request: CheckedRequest) -> Iterator[Objection]:
    # openai/_client.py, and openai/lib/azure.py for `api-key`
    if not request.has_key("api-key"):
        yield "no_key", "The request has no bearer token and no api-key header."


def check_part_types(content: Json, place: str, allowed: tuple[str, ...]) -> Iterator[Objection]:
    for where, part in locate(content, place):
        if part.get("type") not in allowed:
            yield "content_type", f"The type of {where} is not {' or '.join(allowed)}."
        # https://github.com/openai/openai-agents-js/issues/1176
        elif part["type"] == "input_image" and not (part.get("image_url") or part.get("file_id")):
            yield "missing_field", f"The image in {where} has no image_url and no file_id."


def check_arguments(request: CheckedRequest, value: Json, place: str) -> Iterator[Objection]:
    # openai/types/chat/chat_completion_message_function_tool_call_param.py
    # openai/types/responses/response_function_tool_call_param.py
    is_exempt = value is None and request.exemptions.allow_non_object_arguments()
    if not isinstance(value, str) and not is_exempt:
        yield "arguments_type", f"The arguments of {place} are not a string."


def check_schema(value: Json, strict: Json, place: str) -> Iterator[Objection]:
    # openai/types/shared_params/function_parameters.py
    if value is not None and not isinstance(value, dict):
        yield "schema_not_object", f"The schema of {place} is not an object."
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
