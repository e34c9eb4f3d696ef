"""Reads a Chat Completions request into neutral form."""

from parity.base import Json, jsontext
from parity.model.conversation import BadRequest, Item, ModelRequest
from parity.model.dialects import arguments, content
from parity.model.dialects.cache_marks import cache_params, find_cache_marks
from parity.model.dialects.json_fields import expect_array, expect_string, get_array, get_bool, get_string
from parity.model.dialects.model_settings import read_settings
from parity.model.dialects.tool_declarations import read_nested_tool, read_tool, tools_by_name


def read_request(path: str, body: dict[str, Json]) -> ModelRequest:
    if not isinstance(body.get("stream_options") or {}, dict):
        raise BadRequest('"stream_options" must be an object.')
    items = []
    empty_replies = 0
    for message in expect_array(body["messages"], "messages"):
        message_items = _read_message(message)
        items += message_items
        if content.is_empty_reply(message["role"], message_items):
            empty_replies += 1

    tools = [read_nested_tool(tool) for tool in get_array(body, "tools")]
    tools += [read_tool(function) for function in get_array(body, "functions")]

    params = read_settings(body, "messages", "tools", "functions")
    params |= cache_params(find_cache_marks(body))
    # Prompts name their system messages to tell the two sides of an example dialogue apart.
    names = [each.get("name") for each in body["messages"] if each["role"] in ("system", "developer")]
    if any(names):
        params["system_names"] = names
    stream = get_bool(body, "stream")
    return ModelRequest(items, tools_by_name(tools), params, stream, body, empty_replies)


def _read_message(message: dict[str, Json]) -> list[Item]:
    role = message["role"]
    if role in ("tool", "function"):
        text = content.text(message.get("content"))
        # The older `function` role has no ids, and ties a result to its call by name.
        id_key = "tool_call_id" if role == "tool" else "name"
        return [Item("result", text, call_id=expect_string(message.get(id_key), "tool_call_id"))]
    parts = content.texts(message.get("content"))
    for key in ("refusal", "audio"):
        if message.get(key):
            parts.append(jsontext.canonical({key: message[key]}))
    calls = [_read_call(call) for call in get_array(message, "tool_calls")]
    function = message.get("function_call")
    if function:
        calls.append(_read_call({"id": function.get("name"), "function": function}))
    items = content.message_items(role, parts) + calls
    return _read_reasoning(message) + content.with_author(items, message.get("name"))


def _read_reasoning(message: dict[str, Json]) -> list[Item]:
    texts = [arguments.as_text(message.get(key)) for key in ("reasoning_content", "reasoning")]
    for key in ("reasoning_details", "thinking_blocks"):
        if message.get(key):
            texts.append(jsontext.canonical(message[key]))
    # Some agents send the same text under two keys.
    distinct_texts = dict.fromkeys(texts)
    return [Item("reasoning", text) for text in distinct_texts if text]


def _read_call(call: dict[str, Json]) -> Item:
    if call.get("type") == "custom":
        fields = call["custom"]
        args = arguments.freeform_as_text(fields.get("input"))
    else:
        fields = call["function"]
        args = arguments.as_text(fields.get("arguments"))
    return Item("call", args, call_id=get_string(call, "id"), name=get_string(fields, "name"))
