"""Writes a reply as a Converse response, and as the events that build that response."""

from typing import NamedTuple

from parity.base import Json, jsontext
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments
from parity.model.dialects.json_fields import without
from parity.model.reply import Event, PartKey, PlacedPart, ProviderItem, Reasoning, Reply, ReplyCall, Text

_STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "refusal": "end_turn",
    "content_filter": "content_filtered",
    "pause_turn": "end_turn",
}
# The provider's own blocks that a stream has deltas for.
STREAMED_ITEMS = ("toolUse", "toolResult", "image", "reasoningContent", "citationsContent")


class _Block(NamedTuple):
    """A content block, both complete and as a stream sends it."""

    complete: Json
    deltas: list[Json]
    part: PartKey
    # The content of its `contentBlockStart` event, which most blocks lack.
    start: Json = None


def response(request: ModelRequest, reply: Reply, signatures: dict[str, str]) -> Json:
    message = {"role": "assistant", "content": [block.complete for block in _blocks(reply, signatures)]}
    return {"output": {"message": message}} | _stop_fields(request, reply) | _metadata(reply)


def events(request: ModelRequest, reply: Reply, signatures: dict[str, str]) -> list[Event]:
    stream = [Event({"role": "assistant"}, "messageStart", is_opening=True)]
    for index, block in enumerate(_blocks(reply, signatures)):
        location = {"contentBlockIndex": index}
        if block.start:
            stream.append(Event(location | {"start": block.start}, "contentBlockStart"))
        for delta in block.deltas:
            stream.append(Event(location | {"delta": delta}, "contentBlockDelta", fragment_of=block.part))
        stream.append(Event(location, "contentBlockStop"))
    stream.append(Event(_stop_fields(request, reply), "messageStop", is_closing=True))
    stream.append(Event(_metadata(reply), "metadata", is_closing=True))
    return stream


def _blocks(reply: Reply, signatures: dict[str, str]) -> list[_Block]:
    return [block for placed in reply.placed_parts() for block in _part_blocks(reply, placed, signatures)]


def _part_blocks(reply: Reply, placed: PlacedPart, signatures: dict[str, str]) -> list[_Block]:
    part = placed.part
    match part:
        case Reasoning(is_redacted=True):
            return [_block(reply, "reasoningContent", {"redactedContent": signatures[part.text]}, placed.key)]
        case Reasoning():
            thought = {"text": part.text, "signature": signatures[part.text]}
            return [_block(reply, "reasoningContent", {"reasoningText": thought}, placed.key)]
        case Text():
            return [_block(reply, kind, value, placed.key) for kind, value in _text_contents(part)]
        case ReplyCall():
            use = {"toolUseId": part.id, "name": part.name, "input": arguments.as_object(part.args)}
            block = _block(reply, "toolUse", use, placed.key)
            # A call's arguments are streamed as the step wrote them, which need not be JSON.
            return [block._replace(deltas=_input_deltas(reply, part.args))]
        case ProviderItem():
            return [_block(reply, part.type, part.fields, placed.key)]
    return []


def _text_contents(part: Text) -> list[tuple[str, Json]]:
    contents: list[tuple[str, Json]] = [("text", text) for text in part.pieces]
    if part.citations:
        citations = [{"title": page.title, "location": {"web": {"url": page.url}}} for page in part.citations]
        contents[-1] = ("citationsContent", {"content": [{"text": part.pieces[-1]}], "citations": citations})
    return contents


def _block(reply: Reply, kind: str, value: Json, key: PartKey) -> _Block:
    start = None
    deltas: list[Json] = []
    if kind == "text":
        deltas = _text_deltas(reply, value)
    elif kind == "citationsContent":
        deltas = _text_deltas(reply, "".join(each.get("text", "") for each in value.get("content", [])))
        deltas += [{"citation": citation} for citation in value.get("citations", [])]
    elif kind == "reasoningContent":
        deltas = [{kind: delta} for delta in _reasoning_deltas(reply, value)]
    elif kind == "toolUse":
        start = {kind: without(value, "input")}
        deltas = _input_deltas(reply, jsontext.dumps(value["input"]))
    elif kind == "toolResult":
        start = {kind: without(value, "content")}
        deltas = [{kind: value["content"]}]
    elif kind == "image":
        start = {kind: {"format": value["format"]}}
        deltas = [{kind: without(value, "format")}]
    return _Block({kind: value}, deltas, key, start)


def _text_deltas(reply: Reply, text: str) -> list[Json]:
    return [{"text": fragment} for fragment in reply.fragments(text) or [""]]


def _input_deltas(reply: Reply, args: str) -> list[Json]:
    return [{"toolUse": {"input": fragment}} for fragment in ["", *reply.fragments(args)]]


def _reasoning_deltas(reply: Reply, content: dict[str, Json]) -> list[Json]:
    thought = content.get("reasoningText")
    if thought is None:
        return [content]
    deltas = [{"text": fragment} for fragment in reply.fragments(thought["text"])]
    if "signature" in thought:
        deltas.append({"signature": thought["signature"]})
    return deltas


def _stop_fields(request: ModelRequest, reply: Reply) -> dict[str, Json]:
    """Return the stop reason, and those of Claude's own fields on it that the request has asked for."""
    reason = _STOP_REASONS.get(reply.finish, reply.finish)
    paths = request.params.get("additional_model_response_field_paths")
    if not isinstance(paths, list) or "anthropic." not in str(request.params.get("model")):
        return {"stopReason": reason}
    # In a stream, Claude has them in the delta of its last event.
    prefix = "/delta/" if request.stream else "/"
    own = {"stop_reason": reason, "stop_sequence": None}
    asked = {key: value for key, value in own.items() if prefix + key in paths}
    fields = {"additionalModelResponseFields": {"delta": asked} if request.stream else asked}
    return {"stopReason": reason} | (fields if asked else {})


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
