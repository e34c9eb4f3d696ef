"""Reads an Ollama chat request into neutral form."""

from parity.base import Json
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import arguments, content
from parity.model.dialects.call_pairing import CallPairing
from parity.model.dialects.json_fields import expect_array, expect_string, get_array, get_bool, get_string
from parity.model.dialects.model_settings import flatten_settings, read_settings
from parity.model.dialects.tool_declarations import read_nested_tool, tools_by_name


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
    return ModelRequest(items, tools, params, stream, body, empty_replies)


def _read_message(role: str, message: dict[str, Json], pairing: CallPairing) -> list[Item]:
    images = [
        content.media_placeholder("image", expect_string(data, "images"))
        for data in get_array(message, "images")
    ]
    parts = content.texts(message.get("content")) + images
    if role == "tool":
        name = expect_string(message.get("tool_name") or message.get("name"), "tool_name")
        return [pairing.add_result(get_string(message, "tool_call_id"), name, "".join(parts))]
    if role == "user":
        pairing.end_round()
    thinking = get_string(message, "thinking")
    calls = [read_call(call, pairing) for call in get_array(message, "tool_calls")]
    items = content.with_author(content.message_items(role, parts) + calls, message.get("name"))
    if thinking:
        return [Item("reasoning", thinking), *items]
    return items


def read_call(call: dict[str, Json], pairing: CallPairing) -> Item:
    function = call["function"]
    args = arguments.object_as_text(function.get("arguments"))
    return pairing.add_call(get_string(call, "id"), get_string(function, "name"), args)
