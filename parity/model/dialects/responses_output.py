"""Writes a reply as a Responses object, and as the events that build that object."""

from collections.abc import Iterator
from dataclasses import replace

from parity.base import Json
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments, mock_provider
from parity.model.dialects.responses_input import BUILT_IN_ARGUMENT_KEYS
from parity.model.dialects.signatures import sign
from parity.model.reply import Event, PartKey, Reply, ReplyCall
from parity.scenario.step import Search

# The settings that a response repeats, with the value for each where the request gave none.
_ECHOED_DEFAULTS: dict[str, Json] = {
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
# For the calls whose arguments arrive as deltas: the key that holds the arguments, and the events' name.
_STREAMED_CALLS = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
}
_INCOMPLETE_REASONS = {"length": "max_output_tokens", "content_filter": "content_filter"}


def response(request: ModelRequest, reply: Reply, signature: str) -> dict[str, Json]:
    document: dict[str, Json] = {
        "id": f"resp_{reply.id_suffix}",
        "object": "response",
        "created_at": mock_provider.CREATED,
        "completed_at": mock_provider.CREATED,
        "status": "completed",
        "background": False,
        "error": None,
        "incomplete_details": None,
        "model": request.params["model"],
        "output": _output_items(request, reply, signature),
        "service_tier": "default",
        "usage": _usage(reply),
    }
    for key, default in _ECHOED_DEFAULTS.items():
        value = request.body.get(key)
        document[key] = default if value is None else value
    if reply.finish in _INCOMPLETE_REASONS:
        document["completed_at"] = None
        document["status"] = "incomplete"
        document["incomplete_details"] = {"reason": _INCOMPLETE_REASONS[reply.finish]}
        output = document["output"]
        if output and "status" in output[-1]:
            output[-1]["status"] = "incomplete"
    return document


def compaction(reply: Reply, user_contents: list[Json]) -> Json:
    """Return a compacted conversation: the user's messages, and one encrypted item for all the rest.

    The source is openai/types/responses/compacted_response.py
    """
    output = [
        {
            "id": f"msg_{reply.id_suffix}_{index}",
            "type": "message",
            "status": "completed",
            "role": "user",
            "content": parts,
        }
        for index, parts in enumerate(user_contents)
    ]
    encrypted = sign(reply.text or "")
    output.append({"id": f"cmp_{reply.id_suffix}", "type": "compaction", "encrypted_content": encrypted})
    return {
        "id": f"resp_{reply.id_suffix}",
        "object": "response.compaction",
        "created_at": mock_provider.CREATED,
        "output": output,
        "usage": _usage(reply),
    }


def events(finished: dict[str, Json], reply: Reply) -> list[Event]:
    """Return the events that build the `finished` response."""
    started: dict[str, Json] = finished | {
        "completed_at": None,
        "incomplete_details": None,
        "usage": None,
        "status": "in_progress",
        "output": [],
    }
    stream = [replace(_event(kind, response=started), is_opening=True) for kind in ("created", "in_progress")]
    text_events: list[Event] = []
    events_by_call = []
    for index, item in enumerate(finished["output"]):
        if item["type"] == "reasoning":
            stream += _reasoning_events(index, item, reply)
        elif item["type"] == "message":
            text_events += _message_events(index, item, reply)
        elif item["type"] == "web_search_call":
            stream += _search_events(index, item)
        else:
            events_by_call.append(list(_call_events(index, item, reply)))
    stream += reply.order_events(text_events, events_by_call)
    stream.append(replace(_event(finished["status"], response=finished), is_closing=True))
    return [
        replace(event, data=event.data | {"sequence_number": number}) for number, event in enumerate(stream)
    ]


def error_events(error: dict[str, Json], started: dict[str, Json], sent: int) -> list[Event]:
    """Return the events that fail the `started` response after `sent` events.

    The error is nested, as it really comes, and not flat as the API reference has it:
    https://github.com/openai/openai-dotnet/issues/881
    """
    error = error | {"code": error["code"] or error["type"]}
    failed = started | {"status": "failed", "error": {"code": error["code"], "message": error["message"]}}
    return [
        Event({"type": "error", "error": error, "sequence_number": sent}, "error"),
        _event("failed", response=failed, sequence_number=sent + 1),
    ]


def _output_items(request: ModelRequest, reply: Reply, signature: str) -> list[dict[str, Json]]:
    items = []
    if reply.reasoning is not None:
        items.append(_reasoning_item(reply, signature))
    if reply.search:
        items.append(_search_item(reply.search, f"ws_{reply.id_suffix}"))
    messages = [] if reply.text is None else [_message_item(reply)]
    calls = []
    for index, call in enumerate(reply.calls):
        prefix, fields = _call_fields(call, request.tools.get(call.name, {}))
        item_id = f"{prefix}_{reply.id_suffix}_{index}"
        calls.append({"id": item_id, "status": "completed", "call_id": call.id, **fields})
    return items + reply.order_parts(messages, calls)


def _reasoning_item(reply: Reply, signature: str) -> dict[str, Json]:
    summary = [{"type": "summary_text", "text": reply.reasoning}] if reply.visible_reasoning else []
    return {
        "id": f"rs_{reply.id_suffix}",
        "type": "reasoning",
        "summary": summary,
        "encrypted_content": signature,
    }


def _search_item(search: Search, item_id: str) -> dict[str, Json]:
    action: Json = {"type": "search", "query": search.query}
    if search.found:
        action["sources"] = [{"type": "url", "url": page.url} for page in search.found]
    return {"id": item_id, "type": "web_search_call", "status": "completed", "action": action}


def _message_item(reply: Reply) -> dict[str, Json]:
    return {
        "id": f"msg_{reply.id_suffix}",
        "type": "message",
        "status": "completed",
        "role": "assistant",
        "content": _message_parts(reply),
    }


def _message_parts(reply: Reply) -> list[Json]:
    if reply.finish == "refusal":
        return [{"type": "refusal", "refusal": reply.text}]
    parts: list[Json] = [
        {"type": "output_text", "text": text, "annotations": [], "logprobs": []} for text in reply.texts
    ]
    span = {"type": "url_citation", "start_index": 0, "end_index": len(reply.texts[-1])}
    parts[-1]["annotations"] = [span | dict(source) for source in reply.citations]
    return parts


def _call_fields(call: ReplyCall, tool: dict[str, Json]) -> tuple[str, dict[str, Json]]:
    """Return the prefix of a call item's id, and its fields. Both depend on how the tool was declared."""
    if tool.get("type") == call.name and call.name in BUILT_IN_ARGUMENT_KEYS:
        key = BUILT_IN_ARGUMENT_KEYS[call.name]
        return "bc", {"type": f"{call.name}_call", key: arguments.as_object(call.args)}
    name_fields = {"name": call.name}
    namespace = tool.get("namespace")
    if namespace:
        name_fields = {"name": call.name.removeprefix(f"{namespace}."), "namespace": namespace}
    if tool.get("type") == "custom":
        return "ctc", {"type": "custom_tool_call", **name_fields, "input": arguments.as_freeform(call.args)}
    return "fc", {"type": "function_call", **name_fields, "arguments": call.args}


def _usage(reply: Reply) -> Json:
    usage = reply.usage
    return {
        "input_tokens": usage.input_tokens,
        "input_tokens_details": {
            "cached_tokens": usage.cached_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        },
        "output_tokens": usage.output_tokens,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        "total_tokens": usage.input_tokens + usage.output_tokens,
    }


def _event(kind: str, fragment_of: PartKey = None, /, **fields: Json) -> Event:
    name = f"response.{kind}"
    return Event({"type": name, **fields}, name, fragment_of)


def _reasoning_events(index: int, item: dict[str, Json], reply: Reply) -> Iterator[Event]:
    location = {"item_id": item["id"], "output_index": index, "summary_index": 0}
    started = {"id": item["id"], "type": "reasoning", "summary": []}
    yield _event("output_item.added", output_index=index, item=started)
    for part in item["summary"]:
        yield _event("reasoning_summary_part.added", **location, part=part | {"text": ""})
        for fragment in reply.fragments(part["text"]):
            yield _event("reasoning_summary_text.delta", "reasoning", **location, delta=fragment)
        yield _event("reasoning_summary_text.done", **location, text=part["text"])
        yield _event("reasoning_summary_part.done", **location, part=part)
    yield _event("output_item.done", output_index=index, item=item)


def _search_events(index: int, item: dict[str, Json]) -> Iterator[Event]:
    yield _event("output_item.added", output_index=index, item=item | {"status": "in_progress"})
    for stage in ("in_progress", "searching", "completed"):
        yield _event(f"web_search_call.{stage}", item_id=item["id"], output_index=index)
    yield _event("output_item.done", output_index=index, item=item)


def _message_events(index: int, item: dict[str, Json], reply: Reply) -> Iterator[Event]:
    started = item | {"status": "in_progress", "content": []}
    yield _event("output_item.added", output_index=index, item=started)
    for content_index, part in enumerate(item["content"]):
        location = {"item_id": item["id"], "output_index": index, "content_index": content_index}
        if part["type"] == "refusal":
            yield from _refusal_events(part, location, reply)
        else:
            yield from _text_events(part, location, reply)
        yield _event("content_part.done", **location, part=part)
    yield _event("output_item.done", output_index=index, item=item)


def _refusal_events(part: dict[str, Json], location: dict[str, Json], reply: Reply) -> Iterator[Event]:
    yield _event("content_part.added", **location, part=part | {"refusal": ""})
    for fragment in reply.fragments(part["refusal"]):
        yield _event("refusal.delta", "text", **location, delta=fragment)
    yield _event("refusal.done", **location, refusal=part["refusal"])


def _text_events(part: dict[str, Json], location: dict[str, Json], reply: Reply) -> Iterator[Event]:
    yield _event("content_part.added", **location, part=part | {"text": "", "annotations": []})
    for fragment in reply.fragments(part["text"]):
        yield _event("output_text.delta", "text", **location, delta=fragment, logprobs=[])
    for index, annotation in enumerate(part["annotations"]):
        yield _event(
            "output_text.annotation.added", **location, annotation_index=index, annotation=annotation
        )
    yield _event("output_text.done", **location, text=part["text"], logprobs=[])


def _call_events(index: int, item: dict[str, Json], reply: Reply) -> Iterator[Event]:
    started = item | {"status": "in_progress"}
    if item["type"] not in _STREAMED_CALLS:
        yield _event("output_item.added", output_index=index, item=started)
        yield _event("output_item.done", index, output_index=index, item=item)
        return
    key, event_name = _STREAMED_CALLS[item["type"]]
    location = {"item_id": item["id"], "output_index": index}
    yield _event("output_item.added", output_index=index, item=started | {key: ""})
    for fragment in reply.fragments(item[key]):
        yield _event(f"{event_name}.delta", index, **location, delta=fragment)
    yield _event(f"{event_name}.done", **location, name=item["name"], **{key: item[key]})
    yield _event("output_item.done", output_index=index, item=item)
