"""Reads an Anthropic Messages request into neutral form."""

import re

from parity.base import Json, jsontext
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import anthropic_output, arguments, content
from parity.model.dialects.anthropic_threads import ThreadStore
from parity.model.dialects.cache_marks import cache_params, find_cache_marks
from parity.model.dialects.json_fields import (
    expect_array,
    get_array,
    get_bool,
    get_string,
    without,
)
from parity.model.dialects.model_settings import read_settings
from parity.model.dialects.signatures import Signatures
from parity.model.dialects.tool_declarations import NamedTool, read_tool, tools_by_name

# On Vertex AI the model is in the path. Tokens are counted under a model named `count-tokens`.
VERTEX_PATH = re.compile(
    r"/publishers/anthropic/models/(?!count-tokens:)([^/]+):(?:rawPredict|streamRawPredict)$"
)


def read_request(
    path: str, body: dict[str, Json], signatures: Signatures, threads: ThreadStore
) -> ModelRequest:
    vertex = VERTEX_PATH.search(path)
    if vertex:
        body = without(body, "anthropic_version") | {"model": vertex[1]}
    body = threads.expand(body)
    items = content.message_items("system", content.texts(body.get("system")))
    settings = dict(body)
    for message in expect_array(body["messages"], "messages"):
        # A system message can set the effort from there on.
        output_config = message.get("output_config")
        if isinstance(output_config, dict):
            settings["output_config"] = (settings.get("output_config") or {}) | output_config
        items += _read_message(message, signatures)
    items, empty_replies = content.remove_empty_replies(items)
    tools = tools_by_name(_read_tool(tool) for tool in get_array(body, "tools"))
    params = read_settings(settings, "system", "messages", "tools", "thread")
    params |= cache_params(find_cache_marks(body))
    return ModelRequest(items, tools, params, get_bool(body, "stream"), body, empty_replies)


def _read_message(message: dict[str, Json], signatures: Signatures) -> list[Item]:
    given = message.get("content")
    blocks = [given] if isinstance(given, str) else expect_array(given, "content")
    role = message["role"]
    items = content.mixed_message_items(role, [_read_block(block, signatures) for block in blocks])
    if role == "assistant" and not items:
        return [content.EMPTY_REPLY]
    return content.with_author(items, message.get("name"))


def _read_block(block: Json, signatures: Signatures) -> str | Item:
    match block:
        case {"type": "tool_use"}:
            args = arguments.object_as_text(block.get("input"))
            return Item("call", args, call_id=get_string(block, "id"), name=get_string(block, "name"))
        case {"type": "tool_result"}:
            call_id = get_string(block, "tool_use_id")
            text = content.text(block.get("content"))
            is_error = get_bool(block, "is_error") or block.get("status") == "failed"
            phase = "running" if block.get("status") == "running" else ""
            return Item("result", text, call_id=call_id, is_error=is_error, phase=phase)
        case {"type": "thinking"}:
            signature = get_string(block, "signature")
            return signatures.read_signed(get_string(block, "thinking"), signature)
        case {"type": "redacted_thinking", "data": str(data)} if signatures.was_served(data):
            return signatures.read_encrypted("", data)
        case {"type": "redacted_thinking"}:
            return Item("reasoning", jsontext.canonical(without(block)))
        case {"type": "text", "citations": list(citations)}:
            # Only those that a step served are read, since older baselines and cassettes hold no others.
            urls = [
                citation.get("url")
                for citation in citations
                if citation.get("encrypted_index") == anthropic_output.ENCRYPTED_PLACEHOLDER
            ]
            return content.with_citations(content.text([block]), urls)
    return content.text([block])


def _read_tool(declaration: dict[str, Json]) -> NamedTool:
    # "custom" is the default type here, where in OpenAI's dialects it means a tool that takes plain text.
    if declaration.get("type") == "custom":
        declaration = without(declaration, "type")
    return read_tool(declaration, "input_schema")
