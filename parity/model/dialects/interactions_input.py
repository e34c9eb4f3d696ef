"""Reads an Interactions request into neutral form."""

from parity.base import Json, jsontext
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import arguments, content
from parity.model.dialects.extra_fields import (
    finish_items,
    text_part_fields,
    unread,
    with_fields,
    with_message_fields,
)
from parity.model.dialects.json_fields import (
    expect_array,
    expect_string,
    get_array,
    get_bool,
    get_string,
    without,
)
from parity.model.dialects.model_settings import flatten_settings, read_settings
from parity.model.dialects.responses_history import ResponseStore
from parity.model.dialects.signatures import Signatures
from parity.model.dialects.tool_declarations import read_tool, tools_by_name

_ROLES_BY_STEP_TYPE = {"user_input": "user", "model_output": "assistant", "system_input": "system"}
_CONTENT_TYPES = ("text", "image", "audio", "video", "document", "file")


def read_request(
    path: str, body: dict[str, Json], signatures: Signatures, history: ResponseStore
) -> ModelRequest:
    stored = history.conversation(get_string(body, "previous_interaction_id"))
    conversation = [entry for entry in stored if isinstance(entry, Item)]
    conversation += read_input(body["input"], signatures)
    instructions = content.message_items("system", content.texts(body.get("system_instruction")))
    instructions = with_message_fields(instructions, text_part_fields(body.get("system_instruction")))
    items, empty_replies = content.remove_empty_replies(finish_items(instructions + conversation))
    tools = tools_by_name(read_tool(tool) for tool in get_array(body, "tools"))
    # A request may name an agent in place of a model.
    settings = flatten_settings({"model": body.get("agent")} | body, "generation_config")
    params = read_settings(settings, "input", "system_instruction", "tools", "previous_interaction_id")
    return ModelRequest(items, tools, params, get_bool(body, "stream"), body, empty_replies)


def read_input(given: Json, signatures: Signatures) -> list[Item]:
    """Read a request's `input`: a prompt, the parts of one user message, or a list of steps."""
    values: list[Json] = [given] if isinstance(given, str | dict) else expect_array(given, "input")
    if values and all(_is_content(value) for value in values):
        return with_message_fields(
            content.message_items("user", _part_texts(values)), text_part_fields(values)
        )
    items = []
    for step in values:
        items += _read_step(step, signatures)
    return items


def _read_step(step: dict[str, Json], signatures: Signatures) -> list[Item]:
    kind = expect_string(step["type"], "type")
    if kind in _ROLES_BY_STEP_TYPE:
        return _read_message_step(kind, step)
    if kind == "thought":
        signature = get_string(step, "signature")
        summary = "".join(_part_texts(step.get("summary")))
        fields = unread(step, "type", "signature", "summary") | text_part_fields(step.get("summary"))
        return [with_fields(signatures.read_encrypted(summary, signature), fields)]
    if kind == "function_call":
        args = arguments.object_as_text(step.get("arguments"))
        call = Item("call", args, call_id=get_string(step, "id"), name=get_string(step, "name"))
        return [with_fields(call, unread(step, "type", "id", "name", "arguments"))]
    if kind == "function_result":
        call_id = get_string(step, "call_id")
        result = step.get("result")
        text = jsontext.canonical(result) if isinstance(result, dict) else "".join(_part_texts(result))
        name = get_string(step, "name")
        item = Item("result", text, call_id=call_id, name=name, is_error=get_bool(step, "is_error"))
        fields = unread(step, "type", "call_id", "name", "result", "is_error")
        return [with_fields(item, fields | text_part_fields(result))]
    role = "assistant" if kind.endswith(("_call", "_result")) else "user"
    return content.message_items(role, [jsontext.canonical(without(step))])


def _is_content(value: Json) -> bool:
    return isinstance(value, str) or value.get("type") in _CONTENT_TYPES


def _read_message_step(kind: str, step: dict[str, Json]) -> list[Item]:
    items = content.message_items(_ROLES_BY_STEP_TYPE[kind], _part_texts(step.get("content")))
    if kind == "model_output" and not items:
        items = [content.EMPTY_REPLY]
    items = with_message_fields(items, text_part_fields(step.get("content")))
    fields = without(step, "type", "content")
    if kind == "system_input" and fields:
        # Such a step may also add tools.
        return [*items, Item("user", jsontext.canonical(fields))]
    return with_message_fields(items, fields)


def _part_texts(parts: Json) -> list[str]:
    if isinstance(parts, str):
        return [parts]
    return [_part_text(part) for part in expect_array(parts, "content")]


def _part_text(part: Json) -> str:
    if isinstance(part, str):
        return part
    if isinstance(part.get("data"), str):
        media_type = expect_string(part.get("mime_type") or part["type"], "mime_type")
        details = without(part, "data", "mime_type")
        if details.setdefault("type", None) in _CONTENT_TYPES:
            del details["type"]
        return content.media_placeholder(media_type, part["data"], details)
    urls = [annotation["url"] for annotation in get_array(part, "annotations") if annotation.get("url")]
    return content.with_citations(content.text([part]), urls)
