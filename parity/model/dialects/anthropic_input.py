"""Reads an Anthropic Messages request into neutral form."""

import re

from parity.base import Json, jsontext
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import anthropic_output, arguments, content
from parity.model.dialects.anthropic_threads import ThreadStore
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
    items = with_message_fields(items, text_part_fields(body.get("system")))
    settings = dict(body)
    for message in expect_array(body["messages"], "messages"):
        # A system message can set the effort from there on.
        output_config = message.get("output_config")
        if isinstance(output_config, dict):
            settings["output_config"] = (settings.get("output_config") or {}) | output_config
        items += _read_message(message, signatures)
    items, empty_replies = content.remove_empty_replies(finish_items(items))
    tools = tools_by_name(_read_tool(tool) for tool in get_array(body, "tools"))
    params = read_settings(settings, "system", "messages", "tools", "thread")
    params |= below("thread", unread(body.get("thread") or {}, "type", "previous_message_id"))
    params |= cache_params(find_cache_marks(body))
    return ModelRequest(items, tools, params, get_bool(body, "stream"), body, empty_replies)


def _read_message(message: dict[str, Json], signatures: Signatures) -> list[Item]:
    given = message.get("content")
    blocks = [given] if isinstance(given, str) else expect_array(given, "content")
    role = message["role"]
    items = content.mixed_message_items(role, [_read_block(block, signatures) for block in blocks])
    fields = unread(message, "role", "content", "output_config") | text_part_fields(blocks)
    if role == "assistant" and not items:
        return with_message_fields([content.EMPTY_REPLY], fields)
    if any(item.kind in ("user", "assistant", "call") for item in items):
        items = content.with_author(items, fields.pop("name", None))
    return with_message_fields(items, fields | misplaced_role(role, items))


def _read_block(block: Json, signatures: Signatures) -> str | Item:
    match block:
        case {"type": "tool_use"}:
            args = arguments.object_as_text(block.get("input"))
            call = Item("call", args, call_id=get_string(block, "id"), name=get_string(block, "name"))
            return with_fields(call, unread(block, "type", "id", "name", "input"))
        case {"type": "tool_result"}:
            return _read_result(block)
        case {"type": "thinking"}:
            signature = get_string(block, "signature")
            reasoning = signatures.read_signed(get_string(block, "thinking"), signature)
            return with_fields(reasoning, unread(block, "type", "thinking", "signature"))
        case {"type": "redacted_thinking", "data": str(data)} if signatures.was_served(data):
            return with_fields(signatures.read_encrypted("", data), unread(block, "type", "data"))
        case {"type": "redacted_thinking"}:
            return Item("reasoning", jsontext.canonical(without(block)))
        case {"type": "text", "citations": list(citations)}:
            # Only those that a step served go into the text, since older cassettes hold no others there.
            urls = [
                citation.get("url")
                for citation in citations
                if citation.get("encrypted_index") == anthropic_output.ENCRYPTED_PLACEHOLDER
            ]
            return content.with_citations(content.text([block]), urls)
    return content.text([block])


def _read_result(block: dict[str, Json]) -> Item:
    fields = unread(block, "type", "tool_use_id", "content", "is_error")
    status = fields.get("status")
    if status in ("completed", "failed", "running"):
        del fields["status"]
    item = Item(
        "result",
        content.text(block.get("content")),
        call_id=get_string(block, "tool_use_id"),
        is_error=get_bool(block, "is_error") or status == "failed",
        phase="running" if status == "running" else "",
    )
    return with_fields(item, fields | text_part_fields(block.get("content")))


def _read_tool(declaration: dict[str, Json]) -> NamedTool:
    # "custom" is the default type here, where in OpenAI's dialects it means a tool that takes plain text.
    if declaration.get("type") == "custom":
        declaration = without(declaration, "type")
    return read_tool(declaration, "input_schema")
