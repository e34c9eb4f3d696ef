"""Writes a reply as a Converse response, and as the events that build that response."""

from typing import NamedTuple

from parity.base import Json
from parity.model.dialects import arguments
from parity.model.reply import Event, PartKey, Reply

_STOP_REASONS = {"tool_calls": "tool_use", "length": "max_tokens", "content_filter": "content_filtered"}


class _Block(NamedTuple):
    """A content block, both complete and as a stream sends it."""

    complete: Json
    deltas: list[Json]
    part: PartKey
    # The content of its `contentBlockStart` event. Only a call has that event.
    start: Json = None


def response(reply: Reply, signature: str) -> Json:
    message = {"role": "assistant", "content": [block.complete for block in _blocks(reply, signature)]}
    return {"output": {"message": message}} | _stop_fields(reply) | _metadata(reply)


def events(reply: Reply, signature: str) -> list[Event]:
    stream = [Event({"role": "assistant"}, "messageStart", is_opening=True)]
    for index, block in enumerate(_blocks(reply, signature)):
        location = {"contentBlockIndex": index}
        if block.start:
            stream.append(Event(location | {"start": block.start}, "contentBlockStart"))
        for delta in block.deltas:
            stream.append(Event(location | {"delta": delta}, "contentBlockDelta", fragment_of=block.part))
        stream.append(Event(location, "contentBlockStop"))
    stream.append(Event(_stop_fields(reply), "messageStop", is_closing=True))
    stream.append(Event(_metadata(reply), "metadata", is_closing=True))
    return stream


def _blocks(reply: Reply, signature: str) -> list[_Block]:
    return _reasoning_blocks(reply, signature) + reply.order_parts(_text_blocks(reply), _call_blocks(reply))


def _reasoning_blocks(reply: Reply, signature: str) -> list[_Block]:
    if reply.is_redacted:
        redacted = {"reasoningContent": {"redactedContent": signature}}
        return [_Block(redacted, [redacted], "reasoning")]
    if reply.reasoning is None:
        return []
    complete = {"reasoningContent": {"reasoningText": {"text": reply.reasoning, "signature": signature}}}
    deltas = [{"reasoningContent": {"text": fragment}} for fragment in reply.fragments(reply.reasoning)]
    deltas.append({"reasoningContent": {"signature": signature}})
    return [_Block(complete, deltas, "reasoning")]


def _text_blocks(reply: Reply) -> list[_Block]:
    blocks = []
    for index, text in enumerate(reply.texts):
        complete: Json = {"text": text}
        fragments = reply.fragments(text) or [""]
        deltas: list[Json] = [{"text": fragment} for fragment in fragments]
        is_last = index == len(reply.texts) - 1
        if is_last and reply.citations:
            citations = [
                {"title": page.title, "location": {"web": {"url": page.url}}} for page in reply.citations
            ]
            complete = {"citationsContent": {"content": [{"text": text}], "citations": citations}}
            deltas += [{"citation": citation} for citation in citations]
        blocks.append(_Block(complete, deltas, "text"))
    return blocks


def _call_blocks(reply: Reply) -> list[_Block]:
    blocks = []
    for index, call in enumerate(reply.calls):
        identity = {"toolUseId": call.id, "name": call.name}
        complete = {"toolUse": identity | {"input": arguments.as_object(call.args)}}
        deltas = [{"toolUse": {"input": fragment}} for fragment in ["", *reply.fragments(call.args)]]
        blocks.append(_Block(complete, deltas, index, start={"toolUse": identity}))
    return blocks


def _stop_fields(reply: Reply) -> dict[str, Json]:
    return {"stopReason": _STOP_REASONS.get(reply.finish, "end_turn")}


def _metadata(reply: Reply) -> dict[str, Json]:
    usage = reply.usage
    counts = {
        "inputTokens": usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
        "outputTokens": usage.output_tokens,
        "totalTokens": usage.input_tokens + usage.output_tokens,
        "cacheReadInputTokens": usage.cached_tokens,
        "cacheWriteInputTokens": usage.cache_write_tokens,
    }
    return {"usage": counts, "metrics": {"latencyMs": 1}}
