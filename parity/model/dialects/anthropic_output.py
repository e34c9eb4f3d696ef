"""A reply as an Anthropic message, and as the events that build that message."""

from collections.abc import Iterator
from dataclasses import replace

from parity.base import Json, jsontext
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments
from parity.model.reply import Event, Reply

STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "refusal": "refusal",
    "content_filter": "refusal",
    "pause_turn": "pause_turn",
}
# Stands in for what the provider encrypts in search results and citations.
SEALED = "cGFyaXR5"

# A whole block, and what its deltas are fragments of.
_Block = tuple[dict[str, Json], str | int | None]


def message(request: ModelRequest, reply: Reply, signature: str) -> Json:
    return (
        _begun(request, reply) | {"content": [block for block, _ in _blocks(reply, signature)]} | _stop(reply)
    )


def events(request: ModelRequest, reply: Reply, signature: str) -> list[Event]:
    opening = _begun(request, reply)
    opening["usage"] |= {"output_tokens": min(reply.usage.output_tokens, 1)}
    opening["usage"].pop("output_tokens_details", None)
    stream = [
        replace(each, opening=True) for each in (event("message_start", message=opening), event("ping"))
    ]
    for index, (block, piece) in enumerate(_blocks(reply, signature)):
        empty, deltas = _streamed(block, reply, reply.calls[piece].args if isinstance(piece, int) else None)
        stream.append(event("content_block_start", index=index, content_block=empty))
        for delta in deltas:
            fragment_of = None if delta["type"] in ("signature_delta", "citations_delta") else piece
            stream.append(event("content_block_delta", piece=fragment_of, index=index, delta=delta))
        stream.append(event("content_block_stop", index=index))
    ending = event("message_delta", closing=True, delta=_stop(reply), usage=_usage(reply))
    return [*stream, ending, event("message_stop", closing=True)]


def event(kind: str, *, piece: str | int | None = None, closing: bool = False, **fields: Json) -> Event:
    return Event({"type": kind, **fields}, kind, piece, closing)


def _blocks(reply: Reply, signature: str) -> Iterator[_Block]:
    if reply.is_redacted:
        yield {"type": "redacted_thinking", "data": signature}, None
    elif reply.reasoning is not None:
        yield {"type": "thinking", "thinking": reply.reasoning, "signature": signature}, "reasoning"
    if search := reply.search:
        use = f"srvtoolu_parity{reply.number:04}"
        yield (
            {"type": "server_tool_use", "id": use, "name": "web_search", "input": {"query": search.query}},
            None,
        )
        found = [{"type": "web_search_result", "encrypted_content": SEALED, **dict(s)} for s in search.found]
        yield {"type": "web_search_tool_result", "tool_use_id": use, "content": found}, None
    yield from reply.placed(_text_blocks(reply), [*_call_blocks(reply)])


def _text_blocks(reply: Reply) -> Iterator[_Block]:
    for number, text in enumerate(reply.texts, 1):
        place = {"type": "web_search_result_location", "cited_text": text, "encrypted_index": SEALED}
        cited = [place | dict(source) for source in reply.citations if number == len(reply.texts)]
        yield {"type": "text", "text": text} | ({"citations": cited} if cited else {}), "text"


def _call_blocks(reply: Reply) -> Iterator[_Block]:
    for index, call in enumerate(reply.calls):
        args = arguments.as_object(call.args)
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": args}, index


def _streamed(block: dict[str, Json], reply: Reply, typed: str | None) -> tuple[Json, list[Json]]:
    """The block as it opens, and its deltas. `typed` is a call's arguments, which may be no JSON."""

    def deltas(kind: str, key: str, text: str) -> list[Json]:
        return [{"type": kind, key: fragment} for fragment in reply.fragments(text)]

    if block["type"] == "thinking":
        seal = {"type": "signature_delta", "signature": block["signature"]}
        thoughts = deltas("thinking_delta", "thinking", block["thinking"])
        return block | {"thinking": "", "signature": ""}, [*thoughts, seal]
    if block["type"] == "text":
        cited = [{"type": "citations_delta", "citation": each} for each in block.get("citations", [])]
        empty = {"type": "text", "text": ""} | ({"citations": list[Json]()} if cited else {})
        return empty, [*cited, *deltas("text_delta", "text", block["text"])]
    if "input" in block:
        # The real API begins each call with an empty delta.
        first = {"type": "input_json_delta", "partial_json": ""}
        args = jsontext.dumps(block["input"]) if typed is None else typed
        return block | {"input": {}}, [first, *deltas("input_json_delta", "partial_json", args)]
    return block, []


def _begun(request: ModelRequest, reply: Reply) -> dict[str, Json]:
    return {
        "id": f"msg_parity{reply.number:04}",
        "type": "message",
        "role": "assistant",
        "model": request.params["model"],
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": _usage(reply) | {"service_tier": "standard"},
    }


def _stop(reply: Reply) -> dict[str, Json]:
    return {"stop_reason": STOP_REASONS[reply.finish], "stop_sequence": None}


def _usage(reply: Reply) -> dict[str, Json]:
    usage = reply.usage
    thought = {"output_tokens_details": {"thinking_tokens": usage.reasoning_tokens}}
    return {
        # Unlike the other providers, Anthropic counts here only what the cache had no part in.
        "input_tokens": usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
        "cache_read_input_tokens": usage.cached_tokens,
        "output_tokens": usage.output_tokens,
    } | (thought if usage.reasoning_tokens else {})
