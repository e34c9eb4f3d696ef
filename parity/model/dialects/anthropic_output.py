"""Writes a reply as an Anthropic message, and as the events that build that message."""

from dataclasses import replace

from parity.base import Json, jsontext
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments
from parity.model.reply import Event, PartKey, Reply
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

# A complete content block, and the part of the reply that it holds.
_Block = tuple[dict[str, Json], PartKey]


def message(request: ModelRequest, reply: Reply, signature: str) -> Json:
    blocks = [block for block, _ in _blocks(reply, signature)]
    return _empty_message(request, reply) | {"content": blocks} | _stop_fields(reply)


def events(request: ModelRequest, reply: Reply, signature: str) -> list[Event]:
    opening = _empty_message(request, reply)
    opening["usage"]["output_tokens"] = min(reply.usage.output_tokens, 1)
    opening["usage"].pop("output_tokens_details", None)
    stream = [
        replace(_event("message_start", message=opening), is_opening=True),
        replace(_event("ping"), is_opening=True),
    ]
    for index, (block, part) in enumerate(_blocks(reply, signature)):
        start, deltas = _split_block(block, part, reply)
        stream.append(_event("content_block_start", index=index, content_block=start))
        for delta in deltas:
            event = _event("content_block_delta", index=index, delta=delta)
            if delta["type"] not in ("signature_delta", "citations_delta"):
                event = replace(event, fragment_of=part)
            stream.append(event)
        stream.append(_event("content_block_stop", index=index))
    ending = _event("message_delta", delta=_stop_fields(reply), usage=_usage(reply))
    stream.append(replace(ending, is_closing=True))
    stream.append(replace(_event("message_stop"), is_closing=True))
    return stream


def _event(kind: str, **fields: Json) -> Event:
    return Event({"type": kind, **fields}, kind)


def _blocks(reply: Reply, signature: str) -> list[_Block]:
    blocks: list[_Block] = []
    if reply.is_redacted:
        blocks.append(({"type": "redacted_thinking", "data": signature}, None))
    elif reply.reasoning is not None:
        thinking = {"type": "thinking", "thinking": reply.reasoning, "signature": signature}
        blocks.append((thinking, "reasoning"))
    if reply.search:
        blocks += _search_blocks(reply.search, f"srvtoolu_{reply.id_suffix}")
    return blocks + reply.order_parts(_text_blocks(reply), _call_blocks(reply))


def _search_blocks(search: Search, use_id: str) -> list[_Block]:
    use = {"type": "server_tool_use", "id": use_id, "name": "web_search", "input": {"query": search.query}}
    pages = [
        {"type": "web_search_result", "encrypted_content": ENCRYPTED_PLACEHOLDER, **dict(page)}
        for page in search.found
    ]
    result = {"type": "web_search_tool_result", "tool_use_id": use_id, "content": pages}
    return [(use, None), (result, None)]


def _text_blocks(reply: Reply) -> list[_Block]:
    blocks: list[dict[str, Json]] = [{"type": "text", "text": text} for text in reply.texts]
    if blocks and reply.citations:
        location = {
            "type": "web_search_result_location",
            "cited_text": reply.texts[-1],
            "encrypted_index": ENCRYPTED_PLACEHOLDER,
        }
        blocks[-1]["citations"] = [location | dict(source) for source in reply.citations]
    return [(block, "text") for block in blocks]


def _call_blocks(reply: Reply) -> list[_Block]:
    blocks: list[_Block] = []
    for index, call in enumerate(reply.calls):
        args = arguments.as_object(call.args)
        blocks.append(({"type": "tool_use", "id": call.id, "name": call.name, "input": args}, index))
    return blocks


def _split_block(block: dict[str, Json], part: PartKey, reply: Reply) -> tuple[Json, list[Json]]:
    """Return a block as a stream starts it, and the deltas that complete it."""

    def text_deltas(kind: str, key: str, text: str) -> list[Json]:
        return [{"type": kind, key: fragment} for fragment in reply.fragments(text)]

    if block["type"] == "thinking":
        deltas = text_deltas("thinking_delta", "thinking", block["thinking"])
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
        return block | {"thinking": "", "signature": ""}, deltas
    if block["type"] == "text":
        start: Json = {"type": "text", "text": ""}
        deltas = []
        if "citations" in block:
            start["citations"] = []
            deltas = [{"type": "citations_delta", "citation": citation} for citation in block["citations"]]
        return start, deltas + text_deltas("text_delta", "text", block["text"])
    if "input" in block:
        # A call's arguments are streamed as the step wrote them, which need not be JSON.
        args = reply.calls[part].args if isinstance(part, int) else jsontext.dumps(block["input"])
        # The real API begins each call with an empty delta.
        deltas = [{"type": "input_json_delta", "partial_json": ""}]
        deltas += text_deltas("input_json_delta", "partial_json", args)
        return block | {"input": {}}, deltas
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


def _stop_fields(reply: Reply) -> dict[str, Json]:
    return {"stop_reason": _STOP_REASONS[reply.finish], "stop_sequence": None}


def _usage(reply: Reply) -> dict[str, Json]:
    usage = reply.usage
    counts: dict[str, Json] = {
        # Unlike the other providers, Anthropic counts here only what the cache had no part in.
        "input_tokens": usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
        "cache_read_input_tokens": usage.cached_tokens,
        "output_tokens": usage.output_tokens,
    }
    if usage.reasoning_tokens:
        counts["output_tokens_details"] = {"thinking_tokens": usage.reasoning_tokens}
    return counts
