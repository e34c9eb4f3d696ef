"""Writes a reply as a Chat completion, and as the chunks that build that completion."""

from parity.base import Json
from parity.model.conversation import ModelRequest
from parity.model.dialects import mock_provider
from parity.model.reply import Citation, Event, PartKey, PlacedPart, Reasoning, Reply, ReplyCall, Text

# The finishes that Chat has no word for.
_FINISH_REASONS = {"refusal": "stop", "pause_turn": "stop"}

# A delta, and the part that it is a fragment of.
_Delta = tuple[dict[str, Json], PartKey]


def completion(request: ModelRequest, reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": None, "refusal": None}
    message[_text_key(reply)] = reply.text
    message["annotations"] = [note for cited in reply.cited_texts().values() for note in _annotations(cited)]
    if reply.visible_reasoning is not None:
        message[reply.stream.reasoning_key] = reply.visible_reasoning
    if reply.calls:
        message["tool_calls"] = [_call(reply, call, call.args) for call in reply.calls]
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": _finish_reason(reply)}
    return _envelope(request, reply, "chat.completion") | {"choices": [choice], "usage": _usage(reply)}


def events(request: ModelRequest, reply: Reply) -> list[Event]:
    envelope = _envelope(request, reply, "chat.completion.chunk")
    stream_options = request.body.get("stream_options") or {}
    wants_usage = reply.stream.usage_chunk or stream_options.get("include_usage")
    if wants_usage or reply.stream.early_usage:
        envelope["usage"] = None
    if reply.stream.omit_chunk_ids:
        del envelope["id"]

    def chunk(delta: Json, finish_reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
        return envelope | {"choices": [choice]}

    stream = [Event(chunk(delta), fragment_of=part) for delta, part in _deltas(reply)]
    stream.append(Event(chunk({}, _finish_reason(reply)), is_closing=True))
    if reply.stream.early_usage:
        stream[0].data["usage"] = _usage(reply)
    elif wants_usage:
        stream.append(Event(envelope | {"choices": [], "usage": _usage(reply)}, is_closing=True))
    stream.append(Event("[DONE]", is_closing=True))
    return stream


def _envelope(request: ModelRequest, reply: Reply, kind: str) -> dict[str, Json]:
    return {
        "id": f"chatcmpl-{reply.id_suffix}",
        "object": kind,
        "created": mock_provider.CREATED,
        "model": request.params["model"],
        "service_tier": "default",
        "system_fingerprint": "fp_parity",
    }


def _finish_reason(reply: Reply) -> str:
    return _FINISH_REASONS.get(reply.finish, reply.finish)


def _text_key(reply: Reply) -> str:
    return "refusal" if reply.finish == "refusal" else "content"


def _annotations(cited: Citation) -> list[Json]:
    span = {"start_index": len(cited.text_before), "end_index": len(cited.text_before + cited.text)}
    return [{"type": "url_citation", "url_citation": span | dict(source)} for source in cited.pages]


def _usage(reply: Reply) -> Json:
    usage = reply.usage
    prompt_details = {"cached_tokens": usage.cached_tokens, "audio_tokens": 0}
    if usage.cache_write_tokens:
        prompt_details["cache_write_tokens"] = usage.cache_write_tokens
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": prompt_details,
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens, "audio_tokens": 0},
    }


def _call(reply: Reply, call: ReplyCall, args: str) -> dict[str, Json]:
    id_field = {} if reply.stream.omit_ids else {"id": call.id}
    return {**id_field, "type": "function", "function": {"name": call.name, "arguments": args}}


def _deltas(reply: Reply) -> list[_Delta]:
    opening = {"role": "assistant", "content": None, "refusal": None}
    if reply.text is not None:
        opening[_text_key(reply)] = ""
    deltas_by_part = [_part_deltas(reply, placed) for placed in reply.placed_parts()]
    # No client could tell apart calls that take turns under one index.
    return [(opening, None), *reply.order_events(deltas_by_part, may_interleave=not reply.stream.same_index)]


def _part_deltas(reply: Reply, placed: PlacedPart) -> list[_Delta]:
    part = placed.part
    deltas: list[_Delta] = []
    if isinstance(part, Reasoning):
        for fragment in reply.fragments(part.visible):
            deltas.append(({reply.stream.reasoning_key: fragment}, placed.key))
    elif isinstance(part, Text):
        for fragment in reply.fragments(part.joined):
            deltas.append(({_text_key(reply): fragment}, placed.key))
        if part.citations:
            deltas.append(({"annotations": _annotations(reply.cited_texts()[placed.nth])}, None))
    elif isinstance(part, ReplyCall):
        deltas = _call_deltas(reply, part, placed.nth)
    return deltas


def _call_deltas(reply: Reply, call: ReplyCall, index: int) -> list[_Delta]:
    sent_index = 0 if reply.stream.same_index else index
    name_field = {"name": call.name} if reply.stream.repeat_name else {}
    opening = {"index": sent_index, **_call(reply, call, "")}
    deltas: list[_Delta] = [({"tool_calls": [opening]}, None)]
    for fragment in reply.fragments(call.args):
        piece = {"index": sent_index, "function": {**name_field, "arguments": fragment}}
        deltas.append(({"tool_calls": [piece]}, index))
    return deltas
