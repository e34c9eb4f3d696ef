"""A reply as a Responses document, and as the events that build that document."""

from collections.abc import Iterator
from dataclasses import replace

from parity.base import Json
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments, provider
from parity.model.dialects.responses_input import BUILT_IN_ARGUMENTS
from parity.model.reply import Event, Reply, ReplyCall, sign

# The settings that a response repeats, with the value for each where the request gave none.
_ECHOED: dict[str, Json] = {
    "instructions": None,
    "max_output_tokens": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "previous_response_id": None,
    "reasoning": {"effort": None, "summary": None},
    "store": True,
    "temperature": 1.0,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "top_p": 1.0,
    "truncation": "disabled",
    "user": None,
}
# For the calls whose arguments arrive as deltas: the key that holds them, and the events' name.
_STREAMED_CALLS = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
}
_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


def response(request: ModelRequest, reply: Reply, signature: str | None) -> dict[str, Json]:
    cut_short = _INCOMPLETE.get(reply.finish)
    output = list(_output(request, reply, signature))
    if cut_short and output and "status" in output[-1]:
        output[-1]["status"] = "incomplete"
    echoed = {key: value for key in _ECHOED if (value := request.body.get(key)) is not None}
    return {
        "id": f"resp_parity{reply.number:04}",
        "object": "response",
        "created_at": provider.CREATED,
        "completed_at": None if cut_short else provider.CREATED,
        "status": "incomplete" if cut_short else "completed",
        "background": False,
        "error": None,
        "incomplete_details": {"reason": cut_short} if cut_short else None,
        "model": request.params["model"],
        "output": output,
        "service_tier": "default",
        "usage": _usage(reply),
        **(_ECHOED | echoed),
    }


def compaction(reply: Reply, users_messages: list[Json]) -> Json:
    """The user's messages, and then one item that seals all the rest.

    openai/types/responses/compacted_response.py
    """
    suffix = f"parity{reply.number:04}"
    kept = [
        {
            "id": f"msg_{suffix}_{at}",
            "type": "message",
            "status": "completed",
            "role": "user",
            "content": parts,
        }
        for at, parts in enumerate(users_messages)
    ]
    sealed = {"id": f"cmp_{suffix}", "type": "compaction", "encrypted_content": sign(reply.text or "")}
    return {
        "id": f"resp_{suffix}",
        "object": "response.compaction",
        "created_at": provider.CREATED,
        "output": [*kept, sealed],
        "usage": _usage(reply),
    }


def events(finished: dict[str, Json], reply: Reply) -> list[Event]:
    unknown = dict.fromkeys(("completed_at", "incomplete_details", "usage"))
    begun = finished | unknown | {"status": "in_progress", "output": []}
    stream = [replace(_event(kind, response=begun), opening=True) for kind in ("created", "in_progress")]
    said: list[Event] = []
    calls = []
    for index, item in enumerate(finished["output"]):
        if item["type"] == "reasoning":
            stream += _reasoning_events(index, item, reply)
        elif item["type"] == "message":
            said += _message_events(index, item, reply)
        elif item["type"] == "web_search_call":
            stream += _search_events(index, item)
        else:
            calls.append(list(_call_events(index, item, reply)))
    stream += reply.in_order(said, calls)
    stream.append(replace(_event(finished["status"], response=finished), closing=True))
    return [replace(event, data=event.data | {"sequence_number": n}) for n, event in enumerate(stream)]


def failure(error: dict[str, Json], begun: dict[str, Json], sent: int) -> list[Event]:
    """The error is nested, as it really comes, and not flat as the reference has it.

    https://github.com/openai/openai-dotnet/issues/881
    """
    error = error | {"code": error["code"] or error["type"]}
    failed = begun | {"status": "failed", "error": {key: error[key] for key in ("code", "message")}}
    return [
        Event({"type": "error", "error": error, "sequence_number": sent}, "error"),
        _event("failed", response=failed, sequence_number=sent + 1),
    ]


def _output(request: ModelRequest, reply: Reply, signature: str | None) -> Iterator[dict[str, Json]]:
    suffix = f"parity{reply.number:04}"
    if reply.reasoning is not None:
        summary = [{"type": "summary_text", "text": reply.reasoning}] if reply.shown_reasoning else []
        sealed = {"encrypted_content": signature} if signature else {}
        yield {"id": f"rs_{suffix}", "type": "reasoning", "summary": summary, **sealed}
    if reply.search:
        sources = [{"type": "url", "url": source.url} for source in reply.search.found]
        action = {"type": "search", "query": reply.search.query} | ({"sources": sources} if sources else {})
        yield {"id": f"ws_{suffix}", "type": "web_search_call", "status": "completed", "action": action}
    message = {"id": f"msg_{suffix}", "type": "message", "status": "completed", "role": "assistant"}
    calls: list[dict[str, Json]] = []
    for index, call in enumerate(reply.calls):
        prefix, fields = _call(call, request.tools.get(call.name, {}))
        calls.append(
            {"id": f"{prefix}_{suffix}_{index}", "status": "completed", "call_id": call.id, **fields}
        )
    yield from reply.placed([] if reply.text is None else [message | {"content": _parts(reply)}], calls)


def _parts(reply: Reply) -> list[Json]:
    if reply.finish == "refusal":
        return [{"type": "refusal", "refusal": reply.text}]
    parts: list[Json] = [
        {"type": "output_text", "text": text, "annotations": [], "logprobs": []} for text in reply.texts
    ]
    span = {"type": "url_citation", "start_index": 0, "end_index": len(reply.texts[-1])}
    parts[-1]["annotations"] = [span | dict(source) for source in reply.citations]
    return parts


def _call(call: ReplyCall, tool: dict[str, Json]) -> tuple[str, dict[str, Json]]:
    """The prefix of the item's id, and its fields. Both depend on how the agent declared the tool."""
    if tool.get("type") == call.name and call.name in BUILT_IN_ARGUMENTS:
        return "bc", {
            "type": f"{call.name}_call",
            BUILT_IN_ARGUMENTS[call.name]: arguments.as_object(call.args),
        }
    named = {"name": call.name}
    if namespace := tool.get("namespace"):
        named = {"name": call.name.removeprefix(f"{namespace}."), "namespace": namespace}
    if tool.get("type") == "custom":
        return "ctc", {"type": "custom_tool_call", **named, "input": arguments.as_freeform(call.args)}
    return "fc", {"type": "function_call", **named, "arguments": call.args}


def _usage(reply: Reply) -> Json:
    return {
        "input_tokens": reply.usage.input_tokens,
        "input_tokens_details": {
            "cached_tokens": reply.usage.cached_tokens,
            "cache_write_tokens": reply.usage.cache_write_tokens,
        },
        "output_tokens": reply.usage.output_tokens,
        "output_tokens_details": {"reasoning_tokens": reply.usage.reasoning_tokens},
        "total_tokens": reply.usage.input_tokens + reply.usage.output_tokens,
    }


def _event(kind: str, piece: str | int | None = None, /, **fields: Json) -> Event:
    return Event({"type": f"response.{kind}", **fields}, f"response.{kind}", piece)


def _reasoning_events(index: int, item: dict[str, Json], reply: Reply) -> Iterator[Event]:
    where = {"item_id": item["id"], "output_index": index, "summary_index": 0}
    opening = {"id": item["id"], "type": "reasoning", "summary": []}
    yield _event("output_item.added", output_index=index, item=opening)
    for part in item["summary"]:
        yield _event("reasoning_summary_part.added", **where, part=part | {"text": ""})
        for fragment in reply.fragments(part["text"]):
            yield _event("reasoning_summary_text.delta", "reasoning", **where, delta=fragment)
        yield _event("reasoning_summary_text.done", **where, text=part["text"])
        yield _event("reasoning_summary_part.done", **where, part=part)
    yield _event("output_item.done", output_index=index, item=item)


def _search_events(index: int, item: dict[str, Json]) -> Iterator[Event]:
    yield _event("output_item.added", output_index=index, item=item | {"status": "in_progress"})
    for stage in ("in_progress", "searching", "completed"):
        yield _event(f"web_search_call.{stage}", item_id=item["id"], output_index=index)
    yield _event("output_item.done", output_index=index, item=item)


def _message_events(index: int, item: dict[str, Json], reply: Reply) -> Iterator[Event]:
    yield _event(
        "output_item.added", output_index=index, item=item | {"status": "in_progress", "content": []}
    )
    for number, part in enumerate(item["content"]):
        where = {"item_id": item["id"], "output_index": index, "content_index": number}
        kind = part["type"]
        key, more = ("refusal", {}) if kind == "refusal" else ("text", {"logprobs": list[Json]()})
        unsaid: Json = {key: ""} | ({"annotations": []} if more else {})
        yield _event("content_part.added", **where, part=part | unsaid)
        for fragment in reply.fragments(part[key]):
            yield _event(f"{kind}.delta", "text", **where, delta=fragment, **more)
        for at, note in enumerate(part.get("annotations", [])):
            yield _event("output_text.annotation.added", **where, annotation_index=at, annotation=note)
        yield _event(f"{kind}.done", **where, **{key: part[key]}, **more)
        yield _event("content_part.done", **where, part=part)
    yield _event("output_item.done", output_index=index, item=item)


def _call_events(index: int, item: dict[str, Json], reply: Reply) -> Iterator[Event]:
    opening = item | {"status": "in_progress"}
    if item["type"] not in _STREAMED_CALLS:
        yield _event("output_item.added", output_index=index, item=opening)
        yield _event("output_item.done", index, output_index=index, item=item)
        return
    key, name = _STREAMED_CALLS[item["type"]]
    where = {"item_id": item["id"], "output_index": index}
    yield _event("output_item.added", output_index=index, item=opening | {key: ""})
    for fragment in reply.fragments(item[key]):
        yield _event(f"{name}.delta", index, **where, delta=fragment)
    yield _event(f"{name}.done", **where, name=item["name"], **{key: item[key]})
    yield _event("output_item.done", output_index=index, item=item)
