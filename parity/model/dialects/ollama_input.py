"""Reads an Ollama chat request into neutral form."""

from parity.base import Json
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import arguments, content
from parity.model.dialects.call_pairing import CallPairing
from parity.model.dialects.extra_fields import (
    below,
    finish_items,
    misplaced_role,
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
from parity.model.dialects.model_settings import OUTPUT_LIMITS, flatten_settings, read_settings
from parity.model.dialects.tool_declarations import read_nested_tool, tools_by_name

# Ollama reads these at the top of a request, and ignores any other setting that is not under `options`.
_TOP_KEYS = (
    "model",
    "messages",
    "tools",
    "format",
    "options",
    "stream",
    "keep_alive",
    "think",
    "logprobs",
    "top_logprobs",
)


def read_request(path: str, body: dict[str, Json]) -> ModelRequest:
    pairing = CallPairing()
    items = []
    empty_replies = 0
    for message in expect_array(body["messages"], "messages"):
        role = expect_string(message["role"], "role").lower()
        message_items = _read_message(role, message, pairing)
        items += message_items
        if content.is_empty_reply(role, message_items):
            empty_replies += 1
    tools = tools_by_name(read_nested_tool(tool) for tool in get_array(body, "tools"))
    stream = get_bool(body, "stream", default=True)
    settings = flatten_settings(body, "options") | {"stream": stream}
    params = read_settings(settings, "messages", "tools")
    ignored = _ignored_settings(body)
    if ignored:
        params["ignored_settings"] = ignored
    return ModelRequest(finish_items(items), tools, params, stream, body, empty_replies)


def _ignored_settings(body: dict[str, Json]) -> list[str]:
    """Return the settings that are read here like any other, but stand where Ollama does not look."""
    foreign_options = {*_TOP_KEYS, "max_tokens", *OUTPUT_LIMITS} - {"num_predict"}
    options = [f"options.{key}" for key in body.get("options") or {} if key in foreign_options]
    return sorted([*without(body, *_TOP_KEYS), *options])


def _read_message(role: str, message: dict[str, Json], pairing: CallPairing) -> list[Item]:
    images = [
        content.media_placeholder("image", expect_string(data, "images"))
        for data in get_array(message, "images")
    ]
    parts = content.texts(message.get("content")) + images
    fields = unread(message, "role", "content", "images") | text_part_fields(message.get("content"))
    if role == "tool":
        name = expect_string(fields.pop("tool_name", None) or fields.pop("name", None), "tool_name")
        call_id = expect_string(fields.pop("tool_call_id", None), "tool_call_id")
        return [with_fields(pairing.add_result(call_id, name, "".join(parts)), fields)]
    if role == "user":
        pairing.end_round()
    thinking = get_string(message, "thinking")
    calls = [read_call(call, pairing) for call in get_array(message, "tool_calls")]
    items = content.message_items(role, parts) + calls
    if items and role != "system":
        items = content.with_author(items, fields.pop("name", None))
    if thinking:
        items.insert(0, Item("reasoning", thinking))
    return with_message_fields(items, without(fields, "thinking", "tool_calls") | misplaced_role(role, items))


def read_call(call: dict[str, Json], pairing: CallPairing) -> Item:
    function = call["function"]
    args = arguments.object_as_text(function.get("arguments"))
    item = pairing.add_call(get_string(call, "id"), get_string(function, "name"), args)
    fields = unread(call, "id", "function") | below(
        "function", unread(function, "index", "name", "arguments")
    )
    if fields.get("type") == "function":
        del fields["type"]
    return with_fields(item, fields)
