"""Reads a Converse request into neutral form."""

import re
from collections.abc import Iterator

from parity.base import Json, jsontext
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import arguments, content
from parity.model.dialects.cache_marks import DEFAULT_TTL, cache_params
from parity.model.dialects.json_fields import (
    expect_array,
    expect_string,
    get_array,
    get_string,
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
    message_blocks = []
    for message in expect_array(body["messages"], "messages"):
        message_blocks += expect_array(message["content"], "content")

    system_texts = [_block_text(block) for block in _without_cache_points(system_blocks)]
    items = content.message_items("system", system_texts)
    for message in body["messages"]:
        items += _read_message(message, signatures)
    items, empty_replies = content.remove_empty_replies(items)

    settings = _flat_settings(body, tool_config.get("toolChoice") or {})
    params = read_settings(settings | {"model": model, "stream": stream})
    marks = [
        *_cache_marks(system_blocks, "system"),
        *_cache_marks(tool_blocks, "tools"),
        *_cache_marks(message_blocks, "messages"),
    ]
    params |= cache_params(marks)
    tools = tools_by_name(_read_tool(block) for block in _without_cache_points(tool_blocks))
    return ModelRequest(items, tools, params, stream, body, empty_replies)


def _read_message(message: dict[str, Json], signatures: Signatures) -> list[Item]:
    role = message["role"]
    blocks = _without_cache_points(get_array(message, "content"))
    items = content.mixed_message_items(role, [_read_block(block, signatures) for block in blocks])
    if role == "assistant" and not items:
        return [content.EMPTY_REPLY]
    return items


def _read_block(block: dict[str, Json], signatures: Signatures) -> str | Item:
    match block:
        case {"toolUse": call}:
            call_id = get_string(call, "toolUseId")
            args = arguments.object_as_text(call.get("input"))
            return Item("call", args, call_id=call_id, name=get_string(call, "name"))
        case {"toolResult": result}:
            text = _content_text(result)
            call_id = get_string(result, "toolUseId")
            return Item("result", text, call_id=call_id, is_error=result.get("status") == "error")
        case {"reasoningContent": {"redactedContent": data}}:
            return signatures.read_encrypted("", expect_string(data, "redactedContent"))
        case {"reasoningContent": {"reasoningText": reasoning}}:
            text = get_string(reasoning, "text")
            return signatures.read_signed(text, get_string(reasoning, "signature"))
    return _block_text(block)


def _flat_settings(body: dict[str, Json], tool_choice: dict[str, Json]) -> dict[str, Json]:
    """Return the settings under the names and in the places that Anthropic's own API gives them."""
    settings = snake_keys(without(body, "system", "messages", "toolConfig"))
    settings["inference_config"] = snake_keys(settings.get("inference_config") or {})
    settings = flatten_settings(settings, "inference_config")
    settings = flatten_settings(settings, "additional_model_request_fields")
    # In Bedrock's own form, `{"any": {}}` would be dropped as an empty setting.
    kind = min(tool_choice, default=None)
    if kind:
        settings["tool_choice"] = {"type": kind, **tool_choice[kind]}
    return settings


def _without_cache_points(blocks: list[Json]) -> list[Json]:
    return [block for block in blocks if "cachePoint" not in block]


def _cache_marks(blocks: list[Json], place: str) -> Iterator[str]:
    for block in blocks:
        if "cachePoint" in block:
            ttl = block["cachePoint"].get("ttl")
            yield place if ttl in (None, DEFAULT_TTL) else f"{place} {ttl}"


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
            return content.media_placeholder(
                f"{kind}/{media.get('format')}", data, without(media, "source", "format")
            )
    return jsontext.canonical(block)


def _citation_url(citation: dict[str, Json]) -> str:
    """Return the URL of a citation, or its location as JSON if the source is no web page."""
    location = citation.get("location") or {}
    web = location.get("web") or {}
    return str(web.get("url") or jsontext.canonical(location))


def _read_tool(declaration: dict[str, Json]) -> NamedTool:
    if "toolSpec" not in declaration:
        return read_tool(declaration["systemTool"] | {"type": "system"})
    spec = declaration["toolSpec"]
    return read_tool(without(spec, "inputSchema") | {"parameters": spec["inputSchema"]["json"]})
