"""The rules that OpenAI's two protocols share."""

from collections.abc import Iterator

from parity.base import Json
from parity.model.rules.case import Case, Objection, fields, listed, placed, subschemas, word


def key(case: Case) -> Iterator[Objection]:
    # openai/_client.py, and openai/lib/azure.py for `api-key`
    if not case.has_key("api-key"):
        yield "no_key", "The request has no bearer token and no api-key header."


def parts(content: Json, place: str, allowed: tuple[str, ...]) -> Iterator[Objection]:
    for where, part in placed(content, place):
        if part.get("type") not in allowed:
            yield "content_type", f"The type of {where} is not {' or '.join(allowed)}."
        # https://github.com/openai/openai-agents-js/issues/1176
        elif part["type"] == "input_image" and not (part.get("image_url") or part.get("file_id")):
            yield "missing_field", f"The image in {where} has no image_url and no file_id."


def arguments(case: Case, value: Json, place: str) -> Iterator[Objection]:
    # openai/types/chat/chat_completion_message_function_tool_call_param.py
    # openai/types/responses/response_function_tool_call_param.py
    if not isinstance(value, str) and not (value is None and case.excuses.arguments()):
        yield "arguments_type", f"The arguments of {place} are not a string."


def schema(value: Json, strict: Json, place: str) -> Iterator[Objection]:
    # openai/types/shared_params/function_parameters.py
    if value is not None and not isinstance(value, dict):
        yield "schema_not_object", f"The schema of {place} is not an object."
    for each in subschemas(value):
        # https://github.com/digitalocean-labs/mcp-digitalocean/issues/265
        if each.get("type") == "array" and "items" not in each:
            yield "array_without_items", f"The schema of {place} has an array with no items."
        if strict is not True or each.get("type") != "object":
            continue
        # openai/lib/_pydantic.py, and https://github.com/bytedance/trae-agent/issues/173
        if each.get("additionalProperties") is not False:
            yield "strict_schema", f"The strict schema of {place} does not forbid additional properties."
        if fields(each.get("properties")).keys() - set(map(word, listed(each.get("required")))):
            yield "strict_schema", f"The strict schema of {place} has a property that is not required."
