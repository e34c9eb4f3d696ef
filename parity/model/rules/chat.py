"""The rules by which OpenAI refuses a Chat request. Compatible providers have others, which are not here."""

import re
from collections.abc import Iterator

from parity.base import Json
from parity.model.rules.checked_request import CheckedRequest, Objection
from parity.model.rules.lenient_json import Located, as_dict, as_str, locate
from parity.model.rules.openai_shared import check_arguments, check_key, check_part_types, check_schema

# openai/types/chat/chat_completion_*_message_param.py
_PART_TYPES_BY_ROLE = {
    "system": ("text",),
    "developer": ("text",),
    "user": ("text", "image_url", "input_audio", "file"),
    "assistant": ("text", "refusal"),
    "tool": ("text",),
    "function": ("text",),
}
# openai/types/shared_params/function_definition.py
_TOOL_NAME = re.compile("[a-zA-Z0-9_-]{1,64}")
# https://github.com/microsoft/autogen/issues/6377
_MAX_ID_LENGTH = 40
# https://github.com/julep-ai/julep/issues/330
_MAX_TOOLS = 128


def check(request: CheckedRequest) -> Iterator[Objection]:
    body = request.body
    messages = locate(body.get("messages"), "messages")
    yield from check_key(request)
    # These three: openai/types/chat/completion_create_params.py. Azure names the model in the path.
    if not body.get("model") and "/deployments/" not in request.path:
        yield "no_model", "The request names no model."
    if not messages:
        yield "no_messages", "The request has no messages."
    if body.get("stream_options") and not body.get("stream"):
        yield "stream_options", "The request has stream_options, but does not ask for a stream."
    for place, message in messages:
        yield from _check_message(request, place, message)
    yield from _check_pairing(request, messages)
    yield from _check_tools(locate(body.get("tools"), "tools"))
    response_format = as_dict(body.get("response_format"))
    output = as_dict(response_format.get("json_schema"))
    yield from check_schema(output.get("schema"), output.get("strict"), "response_format")


def _check_message(request: CheckedRequest, place: str, message: dict[str, Json]) -> Iterator[Objection]:
    role = as_str(message.get("role"))
    content = message.get("content")
    if role not in _PART_TYPES_BY_ROLE:
        yield "unknown_role", f"The role of {place} is not one that Chat has."
        return
    yield from check_part_types(content, f"{place}.content", _PART_TYPES_BY_ROLE[role])
    # Content is required, except in a reply that holds something else. The source is that of the roles.
    holds_more = any(message.get(key) for key in ("tool_calls", "function_call", "refusal", "audio"))
    is_exempt_reply = role == "assistant" and (holds_more or request.exemptions.allow_blank_text())
    if content is None and role != "function" and not is_exempt_reply:
        yield "empty_content", f"There is no content in {place}."
    # https://github.com/openai/openai-node/pull/1341
    if message.get("tool_calls") == []:
        yield "empty_calls", f"The tool_calls of {place} are an empty list."
    for where, call in locate(message.get("tool_calls"), f"{place}.tool_calls"):
        yield from _check_call(request, where, call)


def _check_call(request: CheckedRequest, place: str, call: dict[str, Json]) -> Iterator[Objection]:
    call_id = as_str(call.get("id"))
    # The id and the type are required: openai/types/chat/chat_completion_message_function_tool_call_param.py
    if not 0 < len(call_id) <= _MAX_ID_LENGTH and not request.exemptions.allow_call_id(call_id):
        yield "bad_call_id", f"The id of {place} is missing, or longer than {_MAX_ID_LENGTH} characters."
    if call.get("type") not in ("function", "custom"):
        yield "missing_field", f"The type of {place} is not function or custom."
    if call.get("type") != "custom":
        yield from check_arguments(request, as_dict(call.get("function")).get("arguments"), place)


def _check_pairing(request: CheckedRequest, messages: list[Located]) -> Iterator[Objection]:
    """Check that a message with calls is followed by their results, and by nothing else before them.

    https://github.com/microsoft/promptflow/pull/3130 has the refusal for each direction.
    """
    calls: dict[str, str] = {}
    results: dict[str, str] = {}
    for place, message in messages:
        if message.get("role") == "tool":
            results.setdefault(as_str(message.get("tool_call_id")), place)
            continue
        yield from request.check_pairs(calls, results)
        calls = {as_str(call.get("id")): place for _, call in locate(message.get("tool_calls"), place)}
        results = {}
    yield from request.check_pairs(calls, results)


def _check_tools(tools: list[Located]) -> Iterator[Objection]:
    if len(tools) > _MAX_TOOLS:
        yield "too_many_tools", f"The request has more than {_MAX_TOOLS} tools."
    for place, tool in tools:
        kind = as_str(tool.get("type"))
        definition = as_dict(tool.get(kind))
        # openai/types/chat/chat_completion_tool_union_param.py
        if kind not in ("function", "custom") or not definition:
            yield "tool_shape", f"The definition in {place} is not under the key that its type names."
        elif kind == "function":
            if not _TOOL_NAME.fullmatch(as_str(definition.get("name"))):
                yield "tool_name", f"The name of {place} is not 1 to 64 letters, digits, _ or -."
            yield from check_schema(definition.get("parameters"), definition.get("strict"), place)
