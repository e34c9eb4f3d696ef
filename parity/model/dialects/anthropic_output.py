"""Writes a reply as an Anthropic message, and as the events that build that message."""

from dataclasses import replace
from typing import NamedTuple

from parity.base import Json, jsontext
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments
from parity.model.dialects.signatures import sign
from parity.model.reply import (
    Compaction,
    Event,
    PartKey,
    PlacedPart,
    ProviderItem,
    Reasoning,
    Reply,
    ReplyCall,
    Text,
)
from parity.scenario.step import Search

_STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "refusal": "refusal",
    "content_filter": "refusal",
    "pause_turn": "pause_turn",
}
# Stands in for what the provider encrypts in search results and citations.
ENCRYPTED_PLACEHOLDER = "cGFyaXR5"


class _Block(NamedTuple):
    """A complete content block."""

    content: dict[str, Json]
    part: PartKey = None
    # A call's arguments as the step wrote them, which need not be JSON.
    args: str | None = None


def asks_for_summary(request: ModelRequest) -> bool:
    """Return whether a request asks for a compaction, which is all that it then gets.

    The source is `compaction` in anthropic/types/beta/message_create_params.py
    """
    return request.body.get("compaction") is not None


def message(request: ModelRequest, reply: Reply, signatures: dict[str, str]) -> Json:
    blocks = [block.content for block in _blocks(request, reply, signatures)]
    return _empty_message(request, reply) | {"content": blocks} | _stop_fields(request, reply)


def events(request: ModelRequest, reply: Reply, signatures: dict[str, str]) -> list[Event]:
    opening = _empty_message(request, reply)
    opening["usage"]["output_tokens"] = min(reply.usage.output_tokens, 1)
    opening["usage"].pop("output_tokens_details", None)
    opening["usage"].pop("iterations", None)
    stream = [
        replace(_event("message_start", message=opening), is_opening=True),
        replace(_event("ping"), is_opening=True),
    ]
    for index, block in enumerate(_blocks(request, reply, signatures)):
        start, deltas = _split_block(block, reply)
        stream.append(_event("content_block_start", index=index, content_block=start))
        for delta in deltas:
            event = _event("content_block_delta", index=index, delta=delta)
            if delta["type"] not in ("signature_delta", "citations_delta"):
                event = replace(event, fragment_of=block.part)
            stream.append(event)
        stream.append(_event("content_block_stop", index=index))
    ending = _event("message_delta", delta=_stop_fields(request, reply), usage=_usage(reply))
    stream.append(replace(ending, is_closing=True))
    stream.append(replace(_event("message_stop"), is_closing=True))
    return stream


def _event(kind: str, **fields: Json) -> Event:
    return Event({"type": kind, **fields}, kind)


def _blocks(request: ModelRequest, reply: Reply, signatures: dict[str, str]) -> list[_Block]:
    return [block for placed in reply.placed_parts() for block in _part_blocks(request, placed, signatures)]


def _part_blocks(request: ModelRequest, placed: PlacedPart, signatures: dict[str, str]) -> list[_Block]:
    part = placed.part
    match part:
        case Reasoning(is_redacted=True):
            return [_Block({"type": "redacted_thinking", "data": signatures[part.text]})]
        case Reasoning():
            thinking = {"type": "thinking", "thinking": part.text, "signature": signatures[part.text]}
            return [_Block(thinking, placed.key)]
        case Search():
            return _search_blocks(part, f"srvtoolu_{placed.id_suffix}")
        case Text():
            return [_Block(block, placed.key) for block in _text_blocks(part)]
        case ReplyCall():
            args = arguments.as_object(part.args)
            use = {"type": "tool_use", "id": part.id, "name": part.name, "input": args}
            return [_Block(use, placed.key, part.args)]
        case Compaction():
            seal = "signature" if asks_for_summary(request) else "encrypted_content"
            compaction = {"type": "compaction", "content": part.summary, seal: sign(part.summary)}
            return [_Block(compaction, placed.key)]
        case ProviderItem():
            return [_Block({"type": part.type} | part.fields, placed.key)]


def _search_blocks(search: Search, use_id: str) -> list[_Block]:
    use = {"type": "server_tool_use", "id": use_id, "name": "web_search", "input": {"query": search.query}}
    pages = [
        {"type": "web_search_result", "encrypted_content": ENCRYPTED_PLACEHOLDER, **dict(page)}
        for page in search.found
    ]
    result = {"type": "web_search_tool_result", "tool_use_id": use_id, "content": pages}
    return [_Block(use), _Block(result)]


def _text_blocks(part: Text) -> list[dict[str, Json]]:
    blocks: list[dict[str, Json]] = [{"type": "text", "text": text} for text in part.pieces]
    if part.citations:
        location = {
            "type": "web_search_result_location",
            "cited_text": part.pieces[-1],
            "encrypted_index": ENCRYPTED_PLACEHOLDER,
        }
        blocks[-1]["citations"] = [location | dict(source) for source in part.citations]
    return blocks


def _split_block(complete: _Block, reply: Reply) -> tuple[Json, list[Json]]:
    """Return a block as a stream starts it, and the deltas that complete it."""
    block = complete.content

    def text_deltas(kind: str, key: str, text: str) -> list[Json]:
        return [{"type": kind, key: fragment} for fragment in reply.fragments(text)]

    if block["type"] == "thinking":
        deltas = text_deltas("thinking_delta", "thinking", block["thinking"])
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
        return block | {"thinking": "", "signature": ""}, deltas
    if block["type"] == "text":
        start: Json = {"type": "text", "text": ""}
        deltas = []
        if block.get("citations"):
            start["citations"] = []
            deltas = [{"type": "citations_delta", "citation": citation} for citation in block["citations"]]
        return start, deltas + text_deltas("text_delta", "text", block["text"])
    if "input" in block:
        args = jsontext.dumps(block["input"]) if complete.args is None else complete.args
        # The real API begins each call with an empty delta.
        deltas = [{"type": "input_json_delta", "partial_json": ""}]
        deltas += text_deltas("input_json_delta", "partial_json", args)
        return block | {"input": {}}, deltas
    if block["type"] == "compaction" and not block.get("signature"):
        # The SDK takes the one delta for the whole summary: anthropic/lib/streaming/_beta_messages.py
        summary = {key: block.get(key) for key in ("content", "encrypted_content")}
        return block | dict.fromkeys(summary), [{"type": "compaction_delta", **summary}]
    return block, []


def _empty_message(request: ModelRequest, reply: Reply) -> dict[str, Json]:
    return {
        "id": f"msg_{reply.id_suffix}",
        "type": "message",
        "role": "assistant",
        "model": request.params["model"],
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": _usage(reply) | {"service_tier": "standard"},
    }


def _stop_fields(request: ModelRequest, reply: Reply) -> dict[str, Json]:
    reason = _STOP_REASONS.get(reply.finish, reply.finish)
    fields: dict[str, Json] = {"stop_reason": reason, "stop_sequence": None}
    if reason == "stop_sequence":
        fields["stop_sequence"] = _first_stop_sequence(request)
    if reason == "compaction":
        fields["stop_details"] = {"type": "compaction"}
    return fields


def _first_stop_sequence(request: ModelRequest) -> str:
    match request.body.get("stop_sequences"):
        case [str(first), *_]:
            return first
    return "STOP"


def _usage(reply: Reply) -> dict[str, Json]:
    usage = reply.usage
    counts: dict[str, Json] = {
        # Unlike the other providers, Anthropic counts here only what the cache had no part in.
        "input_tokens": usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
        "cache_read_input_tokens": usage.cached_tokens,
        "output_tokens": usage.output_tokens,
    }
    if reply.parts_of(Compaction):
        kinds = ["compaction"] if reply.finish == "compaction" else ["compaction", "message"]
        counts["iterations"] = [{"type": kind, **counts} for kind in kinds]
    if usage.reasoning_tokens:
        counts["output_tokens_details"] = {"thinking_tokens": usage.reasoning_tokens}
    return counts
