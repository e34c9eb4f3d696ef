"""Reads a Chat Completions request into neutral form."""

from parity.base import Json, jsontext
from parity.model.conversation import BadRequest, Item, ModelRequest
from parity.model.dialects import arguments, content
from parity.model.dialects.cache_marks import cache_params, find_cache_marks
from parity.model.dialects.extra_fields import (
    below,
    finish_items,
    misplaced_role,
    text_part_fields,
    unread,
    with_fields,
    with_message_fields,
)
from parity.model.dialects.json_fields import expect_array, expect_string, get_array, get_bool, get_string
from parity.model.dialects.model_settings import read_settings
from parity.model.dialects.tool_declarations import read_nested_tool, read_tool, tools_by_name

_REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")
_MESSAGE_KEYS = ("role", "content", "name", "refusal", "audio", "tool_calls", "function_call")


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
    return ModelRequest(finish_items(items), tools_by_name(tools), params, stream, body, empty_replies)


def _read_message(message: dict[str, Json]) -> list[Item]:
    role = message["role"]
    if role in ("tool", "function"):
        return [_read_result(message)]
    parts = content.texts(message.get("content"))
    for key in ("refusal", "audio"):
        if message.get(key):
            parts.append(jsontext.canonical({key: message[key]}))
    calls = [_read_call(call) for call in get_array(message, "tool_calls")]
    function = message.get("function_call")
    if function:
        calls.append(_read_call({"id": function.get("name"), "function": function}))
    items = content.message_items(role, parts) + calls
    items = _read_reasoning(message) + content.with_author(items, message.get("name"))
    fields = unread(message, *_MESSAGE_KEYS, *_REASONING_KEYS) | text_part_fields(message.get("content"))
    if content.is_empty_reply(role, items) and message.get("name"):
        fields["name"] = message["name"]
    return with_message_fields(items, fields | misplaced_role(role, items))


def _read_result(message: dict[str, Json]) -> Item:
    # The older `function` role has no ids, and ties a result to its call by name.
    id_key = "tool_call_id" if message["role"] == "tool" else "name"
    call_id = expect_string(message.get(id_key), "tool_call_id")
    given = message.get("content")
    item = Item("result", content.text(given), call_id=call_id, name=arguments.as_text(message.get("name")))
    return with_fields(item, unread(message, "role", "content", "name", id_key) | text_part_fields(given))


def _read_reasoning(message: dict[str, Json]) -> list[Item]:
    # Some agents send the same text under two keys.
    keys_by_text: dict[str, list[str]] = {}
    for key in _REASONING_KEYS:
        value = message.get(key)
        if value:
            is_text = key in ("reasoning_content", "reasoning")
            text = arguments.as_text(value) if is_text else jsontext.canonical(value)
            keys_by_text.setdefault(text, []).append(key)
    items = []
    for text, keys in keys_by_text.items():
        # A provider reads only the key that it has served.
        fields = {} if keys == ["reasoning_content"] else {"sent_under": keys}
        items.append(with_fields(Item("reasoning", text), fields))
    return items


def _read_call(call: dict[str, Json]) -> Item:
    if call.get("type") == "custom":
        kind, arguments_key = "custom", "input"
        args = arguments.freeform_as_text(call[kind].get(arguments_key))
    else:
        kind, arguments_key = "function", "arguments"
        args = arguments.as_text(call[kind].get(arguments_key))
    item = Item("call", args, call_id=get_string(call, "id"), name=get_string(call[kind], "name"))
    # A client that joins a stream may keep the `index` of its deltas.
    fields = unread(call, "id", "index", kind) | below(kind, unread(call[kind], "name", arguments_key))
    if fields.get("type") == kind:
        del fields["type"]
    return with_fields(item, fields)
