"""OpenAI Chat Completions, as OpenAI and the many compatible providers speak it."""

from collections.abc import Iterator
from dataclasses import replace

from parity.base import Json, jsontext
from parity.model.conversation import BadRequest, Item, ModelRequest
from parity.model.dialects import arguments, caching, content, provider, settings
from parity.model.dialects.content import array, string
from parity.model.dialects.openai import OpenAIDialect, overflow
from parity.model.reply import Event, Reply, ReplyCall, heard_reply

# A delta, and what it is a fragment of.
_Delta = tuple[dict[str, Json], str | int | None]
_FINISHES = {"refusal": "stop", "pause_turn": "stop"}


class Chat(OpenAIDialect):
    name = "chat"

    def claims(self, path: str) -> bool:
        return path.endswith("/chat/completions")

    def read(self, path: str, body: dict[str, Json]) -> ModelRequest:
        if not isinstance(body.get("stream_options") or {}, dict):
            raise BadRequest('"stream_options" must be an object.')
        messages = [(message["role"], _items(message)) for message in array(body["messages"], "messages")]
        items = [item for _, pieces in messages for item in pieces]
        empty = sum(content.is_empty_reply(*message) for message in messages)
        tools = [
            *map(settings.nested_tool, array(body.get("tools"), "tools")),
            *map(settings.tool, array(body.get("functions"), "functions")),
        ]
        params = settings.params(body, "messages", "tools", "functions") | caching.params(body)
        # Prompts use them to tell the two sides of an example dialogue apart.
        names = [each.get("name") for each in body["messages"] if each["role"] in ("system", "developer")]
        params |= {"system_names": names} if any(names) else {}
        return ModelRequest(
            items, settings.by_name(tools), params, settings.flag(body, "stream"), body, empty
        )

    def body(self, request: ModelRequest, reply: Reply) -> Json:
        message: Json = {"role": "assistant", "content": None, "refusal": None}
        message |= {_text_key(reply): reply.text, "annotations": _annotations(reply)}
        if reply.shown_reasoning is not None:
            message[reply.stream.reasoning_key] = reply.reasoning
        if reply.calls:
            message["tool_calls"] = [_call(reply, i, call.args) for i, call in enumerate(reply.calls)]
        finish = _FINISHES.get(reply.finish, reply.finish)
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": finish}
        return _envelope(request, reply, "chat.completion") | {"choices": [choice], "usage": _usage(reply)}

    def events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        envelope = _envelope(request, reply, "chat.completion.chunk")
        counted = reply.stream.usage_chunk or (request.body.get("stream_options") or {}).get("include_usage")
        if counted or reply.stream.early_usage:
            envelope["usage"] = None
        if reply.stream.omit_chunk_ids:
            del envelope["id"]

        def chunk(delta: Json, finish: str | None = None) -> Json:
            choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
            return envelope | {"choices": [choice]}

        events = [Event(chunk(delta), piece=piece) for delta, piece in _deltas(reply)]
        events.append(Event(chunk({}, _FINISHES.get(reply.finish, reply.finish)), closing=True))
        if reply.stream.early_usage:
            events[0].data["usage"] = _usage(reply)
        elif counted:
            events.append(Event(envelope | {"choices": [], "usage": _usage(reply)}, closing=True))
        return [*events, Event("[DONE]", closing=True)]

    def hear(self, documents: list[dict[str, Json]]) -> Reply:
        choices = [choice for document in documents for choice in document["choices"]]
        messages = [choice.get("message") or choice.get("delta") or {} for choice in choices]
        [finish] = {choice.get("finish_reason") for choice in choices} - {None}
        if finish not in ("stop", "tool_calls", "length") or any(each.get("refusal") for each in messages):
            raise ValueError(finish)
        usage: Json = next((each["usage"] for each in reversed(documents) if each.get("usage")), {})
        return heard_reply(
            [message.get("content") or "" for message in messages],
            [message.get("reasoning_content") or message.get("reasoning") or "" for message in messages],
            _joined_calls([call for message in messages for call in message.get("tool_calls") or []]),
            finish == "length",
            [usage.get("prompt_tokens"), usage.get("completion_tokens"), *_details(usage)],
        )

    def too_long(self) -> Json:
        message = (
            f"This model's maximum context length is {provider.CONTEXT_TOKENS} tokens. However, your "
            f"messages resulted in {provider.TOO_MANY_TOKENS} tokens. "
            "Please reduce the length of the messages."
        )
        return overflow(message, "messages")


def _details(usage: dict[str, Json]) -> list[Json]:
    read, made = (usage.get(f"{side}_tokens_details") or {} for side in ("prompt", "completion"))
    return [read.get("cached_tokens"), read.get("cache_write_tokens"), made.get("reasoning_tokens")]


def _text_key(reply: Reply) -> str:
    return "refusal" if reply.finish == "refusal" else "content"


def _annotations(reply: Reply) -> list[Json]:
    span = {"start_index": len("".join(reply.texts[:-1])), "end_index": len(reply.text or "")}
    return [{"type": "url_citation", "url_citation": span | dict(source)} for source in reply.citations]


def _joined_calls(fragments: list[dict[str, Json]]) -> list[ReplyCall]:
    calls: list[ReplyCall] = []
    places: dict[int | None, int] = {}
    for fragment in fragments:
        index, function = fragment.get("index"), fragment["function"]
        known = calls[places[index]] if index in places else None
        # Some providers give every call the same index, or none, and tell them apart by id.
        if known is None or (fragment.get("id") or known.id) != known.id:
            places[index] = len(calls)
            calls.append(ReplyCall(fragment.get("id") or "", function["name"], ""))
        call = calls[places[index]]
        calls[places[index]] = replace(call, args=call.args + arguments.as_text(function.get("arguments")))
    return calls


def _items(message: dict[str, Json]) -> list[Item]:
    role = message["role"]
    if role in ("tool", "function"):
        # The older `function` role has no ids, and ties a result to its call by name.
        call_id = message.get("tool_call_id" if role == "tool" else "name")
        return [Item("result", content.text(message.get("content")), call_id=string(call_id, "tool_call_id"))]
    parts = content.texts(message.get("content"))
    parts += [jsontext.canonical({key: message[key]}) for key in ("refusal", "audio") if message.get(key)]
    calls = [_read_call(call) for call in array(message.get("tool_calls"), "tool_calls")]
    if function := message.get("function_call"):
        calls.append(_read_call({"id": function.get("name"), "function": function}))
    return _reasoning(message) + content.labelled(content.message(role, parts) + calls, message.get("name"))


def _reasoning(message: dict[str, Json]) -> list[Item]:
    # Some agents send the same text under both names.
    texts = dict.fromkeys(arguments.as_text(message.get(key)) for key in ("reasoning_content", "reasoning"))
    for key in ("reasoning_details", "thinking_blocks"):
        if message.get(key):
            texts[jsontext.canonical(message[key])] = None
    return [Item("reasoning", text) for text in texts if text]


def _read_call(call: dict[str, Json]) -> Item:
    if call.get("type") == "custom":
        name, args = call["custom"].get("name"), arguments.freeform_as_text(call["custom"].get("input"))
    else:
        name, args = call["function"].get("name"), arguments.as_text(call["function"].get("arguments"))
    return Item("call", args, call_id=string(call.get("id"), "id"), name=string(name, "name"))


def _envelope(request: ModelRequest, reply: Reply, kind: str) -> dict[str, Json]:
    return {
        "id": f"chatcmpl-parity{reply.number:04}",
        "object": kind,
        "created": provider.CREATED,
        "model": request.params["model"],
        "service_tier": "default",
        "system_fingerprint": "fp_parity",
    }


def _usage(reply: Reply) -> Json:
    written = {"cache_write_tokens": count} if (count := reply.usage.cache_write_tokens) else {}
    return {
        "prompt_tokens": reply.usage.input_tokens,
        "completion_tokens": reply.usage.output_tokens,
        "total_tokens": reply.usage.input_tokens + reply.usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.usage.cached_tokens, "audio_tokens": 0} | written,
        "completion_tokens_details": {"reasoning_tokens": reply.usage.reasoning_tokens, "audio_tokens": 0},
    }


def _call(reply: Reply, index: int, args: str) -> dict[str, Json]:
    call = reply.calls[index]
    identity = {} if reply.stream.omit_ids else {"id": call.id}
    return identity | {"type": "function", "function": {"name": call.name, "arguments": args}}


def _deltas(reply: Reply) -> Iterator[_Delta]:
    opening = {"role": "assistant", "content": None, "refusal": None}
    yield opening | ({} if reply.text is None else {_text_key(reply): ""}), None
    for fragment in reply.fragments(reply.shown_reasoning or ""):
        yield {reply.stream.reasoning_key: fragment}, "reasoning"
    said: list[_Delta] = [({_text_key(reply): each}, "text") for each in reply.fragments(reply.text or "")]
    if reply.citations:
        said.append(({"annotations": _annotations(reply)}, None))
    calls = [list(_call_deltas(reply, index)) for index in range(len(reply.calls))]
    # No client could tell apart calls that take turns under one index.
    yield from reply.in_order(said, calls, may_interleave=not reply.stream.same_index)


def _call_deltas(reply: Reply, index: int) -> Iterator[_Delta]:
    place = {"index": 0 if reply.stream.same_index else index}
    name = {"name": reply.calls[index].name} if reply.stream.repeat_name else {}
    yield {"tool_calls": [place | _call(reply, index, "")]}, None
    for fragment in reply.fragments(reply.calls[index].args):
        yield {"tool_calls": [{**place, "function": name | {"arguments": fragment}}]}, index
