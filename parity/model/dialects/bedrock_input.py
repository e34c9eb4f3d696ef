"""Reads a Converse request into neutral form."""

import re

from parity.base import Json, jsontext
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import arguments, content
from parity.model.dialects.cache_marks import cache_params, marks_in
from parity.model.dialects.extra_fields import (
    below,
    finish_items,
    misplaced_role,
    numbered_parts,
    unread,
    with_fields,
    with_message_fields,
)
from parity.model.dialects.json_fields import (
    expect_array,
    expect_string,
    get_array,
    get_string,
    merged,
    snake_keys,
    without,
)
from parity.model.dialects.model_settings import flatten_settings, read_settings
from parity.model.dialects.signatures import Signatures
from parity.model.dialects.tool_declarations import NamedTool, read_tool, tools_by_name

CONVERSE_PATH = re.compile(r"/model/(.+)/converse(-stream)?$")


def read_request(path: str, body: dict[str, Json], signatures: Signatures) -> ModelRequest:
    [(model, stream_suffix)] = CONVERSE_PATH.findall(path)
    stream = bool(stream_suffix)
    tool_config = body.get("toolConfig") or {}
    system_blocks = get_array(body, "system")
    tool_blocks = get_array(tool_config, "tools")
    messages = expect_array(body["messages"], "messages")

    system_texts = [_block_text(block) for block in _without_cache_points(system_blocks)]
    items = content.message_items("system", system_texts)
    items = with_message_fields(items, _text_block_fields(system_blocks))
    for message in messages:
        items += _read_message(message, signatures)
    items, empty_replies = content.remove_empty_replies(finish_items(items))

    settings = _flat_settings(body, tool_config)
    params = read_settings(settings | {"model": model, "stream": stream})
    marks = [
        *marks_in(system_blocks, "system"),
        *marks_in(tool_blocks, "tools"),
        *marks_in(messages, "messages"),
    ]
    params |= cache_params(marks)
    tools = tools_by_name(_read_tool(block) for block in _without_cache_points(tool_blocks))
    return ModelRequest(items, tools, params, stream, body, empty_replies)


def _read_message(message: dict[str, Json], signatures: Signatures) -> list[Item]:
    role = message["role"]
    all_blocks = expect_array(message["content"], "content")
    pieces = [_read_block(block, signatures) for block in _without_cache_points(all_blocks)]
    items = content.mixed_message_items(role, pieces)
    if role == "assistant" and not items:
        items = [content.EMPTY_REPLY]
    fields = unread(message, "role", "content") | _text_block_fields(all_blocks)
    return with_message_fields(items, fields | misplaced_role(role, items))


def _read_block(block: dict[str, Json], signatures: Signatures) -> str | Item:
    match block:
        case {"toolUse": call}:
            args = arguments.object_as_text(call.get("input"))
            item = Item("call", args, call_id=get_string(call, "toolUseId"), name=get_string(call, "name"))
            fields = unread(call, "toolUseId", "name", "input")
            if fields.get("type") == "tool_use":
                del fields["type"]
            return with_fields(item, below("toolUse", fields) | unread(block, "toolUse"))
        case {"toolResult": result}:
            call_id = get_string(result, "toolUseId")
            item = Item(
                "result", _content_text(result), call_id=call_id, is_error=result.get("status") == "error"
            )
            fields = unread(result, "toolUseId", "content") | _text_block_fields(get_array(result, "content"))
            if fields.get("status") in ("success", "error"):
                del fields["status"]
            return with_fields(item, below("toolResult", fields) | unread(block, "toolResult"))
        case {"reasoningContent": {"redactedContent": data} as holder}:
            item = signatures.read_encrypted("", expect_string(data, "redactedContent"))
            fields = unread(holder, "redactedContent")
            return with_fields(item, below("reasoningContent", fields) | unread(block, "reasoningContent"))
        case {"reasoningContent": {"reasoningText": reasoning} as holder}:
            item = signatures.read_signed(get_string(reasoning, "text"), get_string(reasoning, "signature"))
            fields = unread(holder, "reasoningText") | below(
                "reasoningText", unread(reasoning, "text", "signature")
            )
            return with_fields(item, below("reasoningContent", fields) | unread(block, "reasoningContent"))
    return _block_text(block)


def _text_block_fields(blocks: list[Json]) -> dict[str, Json]:
    """Return what `_block_text` leaves unread in the blocks, and what stands beside a cache point."""
    fields_by_block = []
    for block in blocks:
        kinds = [kind for kind in ("cachePoint", "text", "json", "citationsContent") if kind in block]
        if not kinds:
            continue
        fields = unread(block, kinds[0])
        if kinds[0] == "citationsContent":
            cited = block["citationsContent"]
            fields |= below(
                "citations", unread(cited, "content") | _text_block_fields(get_array(cited, "content"))
            )
        fields_by_block.append(fields)
    return numbered_parts(fields_by_block)


def _flat_settings(body: dict[str, Json], tool_config: dict[str, Json]) -> dict[str, Json]:
    """Return the settings under the names and in the places that Anthropic's own API gives them."""
    settings = snake_keys(without(body, "system", "messages", "toolConfig"))
    settings["inference_config"] = snake_keys(settings.get("inference_config") or {})
    settings = flatten_settings(settings, "inference_config")
    settings = flatten_settings(settings, "additional_model_request_fields")
    rest = without(tool_config, "tools")
    tool_choice = rest.get("toolChoice") or {}
    if len(tool_choice) == 1 and "tool_choice" not in settings:
        [(kind, fields)] = rest.pop("toolChoice").items()
        settings["tool_choice"] = {"type": kind, **fields}
    return settings | below("tool_config", rest)


def _without_cache_points(blocks: list[Json]) -> list[Json]:
    return [block for block in blocks if "cachePoint" not in block]


def _content_text(holder: dict[str, Json]) -> str:
    return "".join(_block_text(block) for block in get_array(holder, "content"))


def _block_text(block: dict[str, Json]) -> str:
    match block:
        case {"text": text}:
            return expect_string(text, "text")
        case {"json": value}:
            return jsontext.canonical(value)
        case {"citationsContent": cited}:
            urls = [_citation_url(citation) for citation in get_array(cited, "citations")]
            return content.with_citations(_content_text(cited), urls)
    [(kind, media)] = without(block).items()
    if isinstance(media, dict):
        source = media.get("source") or {}
        data = source.get("bytes")
        if isinstance(data, str):
            details = without(media, "source", "format") | below("source", without(source, "bytes"))
            return content.media_placeholder(f"{kind}/{media.get('format')}", data, details)
    return jsontext.canonical(block)


def _citation_url(citation: dict[str, Json]) -> str:
    """Return the URL of a citation, or its location as JSON if the source is no web page."""
    location = citation.get("location") or {}
    web = location.get("web") or {}
    return str(web.get("url") or jsontext.canonical(location))


def _read_tool(declaration: dict[str, Json]) -> NamedTool:
    if "toolSpec" not in declaration:
        return read_tool(without(declaration, "systemTool") | declaration["systemTool"] | {"type": "system"})
    spec = declaration["toolSpec"]
    others = without(declaration, "toolSpec") | below("inputSchema", without(spec["inputSchema"], "json"))
    return read_tool(
        merged(others, without(spec, "inputSchema") | {"parameters": spec["inputSchema"]["json"]})
    )
