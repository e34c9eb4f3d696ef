"""A reply as a Converse response, and as the events that build it."""

from collections.abc import Iterator

from parity.base import Json
from parity.model.dialects import arguments
from parity.model.reply import Event, Reply

_STOP_REASONS = {"tool_calls": "tool_use", "length": "max_tokens", "content_filter": "content_filtered"}

# A whole block, how a stream starts it if it does, its deltas, and what those are fragments of.
_Block = tuple[Json, Json, list[Json], str | int]


def response(reply: Reply, signature: str) -> Json:
    message = {"role": "assistant", "content": [block for block, *_ in _blocks(reply, signature)]}
    return {"output": {"message": message}} | _stop(reply) | _metadata(reply)


def events(reply: Reply, signature: str) -> list[Event]:
    stream = [Event({"role": "assistant"}, "messageStart", opening=True)]
    for index, (_, start, deltas, piece) in enumerate(_blocks(reply, signature)):
        place = {"contentBlockIndex": index}
        stream += [Event(place | {"start": start}, "contentBlockStart")] if start else []
        stream += (Event(place | {"delta": delta}, "contentBlockDelta", piece) for delta in deltas)
        stream.append(Event(place, "contentBlockStop"))
    closing = (_stop(reply), "messageStop"), (_metadata(reply), "metadata")
    return stream + [Event(data, name, closing=True) for data, name in closing]


def _blocks(reply: Reply, signature: str) -> Iterator[_Block]:
    if reply.is_redacted:
        sealed = {"reasoningContent": {"redactedContent": signature}}
        yield sealed, None, [sealed], "reasoning"
    elif reply.reasoning is not None:
        thoughts = [
            *({"text": piece} for piece in reply.fragments(reply.reasoning)),
            {"signature": signature},
        ]
        whole = {"reasoningContent": {"reasoningText": {"text": reply.reasoning, "signature": signature}}}
        yield whole, None, [{"reasoningContent": each} for each in thoughts], "reasoning"
    yield from reply.placed(_text_blocks(reply), [*_call_blocks(reply)])


def _text_blocks(reply: Reply) -> Iterator[_Block]:
    for number, text in enumerate(reply.texts, 1):
        deltas: list[Json] = [{"text": piece} for piece in reply.fragments(text) or [""]]
        if number == len(reply.texts) and reply.citations:
            cited = [
                {"title": each.title, "location": {"web": {"url": each.url}}} for each in reply.citations
            ]
            block = {"citationsContent": {"content": [{"text": text}], "citations": cited}}
            yield block, None, [*deltas, *({"citation": each} for each in cited)], "text"
        else:
            yield {"text": text}, None, deltas, "text"


def _call_blocks(reply: Reply) -> Iterator[_Block]:
    for index, call in enumerate(reply.calls):
        named = {"toolUseId": call.id, "name": call.name}
        deltas = [{"toolUse": {"input": piece}} for piece in ["", *reply.fragments(call.args)]]
        yield (
            {"toolUse": named | {"input": arguments.as_object(call.args)}},
            {"toolUse": named},
            deltas,
            index,
        )


def _stop(reply: Reply) -> dict[str, Json]:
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
