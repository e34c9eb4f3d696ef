"""The events that build one output item of a Responses stream."""

from collections.abc import Iterator

from parity.base import Json
from parity.model.reply import Event, PartKey, Reply, ReplyCall

# For the items that have a text which arrives as deltas: the key that holds it, and the events' name.
_STREAMED_FIELDS = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
    "mcp_call": ("arguments", "mcp_call_arguments"),
    "code_interpreter_call": ("code", "code_interpreter_call_code"),
}
# For the work that the server reports on: the stages between `in_progress` and the end.
_STAGES = {
    "web_search_call": ["searching"],
    "file_search_call": ["searching"],
    "code_interpreter_call": ["interpreting"],
    "image_generation_call": ["generating"],
    "mcp_call": [],
    "mcp_list_tools": [],
}
# Only these have an event for having failed.
_MAY_FAIL = ("mcp_call", "mcp_list_tools")


def event(kind: str, fragment_of: PartKey = None, /, **fields: Json) -> Event:
    name = f"response.{kind}"
    return Event({"type": name, **fields}, name, fragment_of)


def item_events(index: int, item: dict[str, Json], reply: Reply) -> Iterator[Event]:
    """Yield the events for the item that stands at `index` in the output, as its part does in the reply."""
    kind = item["type"]
    is_call = isinstance(reply.parts[index], ReplyCall)
    key: PartKey = index if is_call else f"item {index}"
    location = {"item_id": item.get("id"), "output_index": index}
    yield event("output_item.added", output_index=index, item=_started(item))
    if kind == "reasoning":
        yield from _reasoning_events(item, location, key, reply)
    elif kind == "message":
        yield from _message_events(item, location, key, reply)
    elif kind == "compaction":
        yield event("compaction.compacting", **location)
    elif kind in _STAGES:
        yield from _stage_events(item, location, key, reply)
    elif kind in _STREAMED_FIELDS:
        yield from _field_events(item, location, key, reply)
    is_whole_call = is_call and kind not in _STREAMED_FIELDS
    yield event("output_item.done", key if is_whole_call else None, output_index=index, item=item)


def _started(item: dict[str, Json]) -> dict[str, Json]:
    """Return an item as the stream announces it."""
    kind = item["type"]
    if kind == "reasoning":
        return {"id": item["id"], "type": kind, "summary": []}
    if kind == "message":
        return item | {"status": "in_progress", "content": []}
    started = dict(item)
    if kind.endswith("_call") and "status" in item:
        started["status"] = "in_progress"
    if kind in _STREAMED_FIELDS:
        field, _ = _STREAMED_FIELDS[kind]
        started[field] = ""
    return started


def _reasoning_events(
    item: dict[str, Json], location: dict[str, Json], key: PartKey, reply: Reply
) -> Iterator[Event]:
    for index, part in enumerate(item["summary"]):
        place = location | {"summary_index": index}
        yield event("reasoning_summary_part.added", **place, part=part | {"text": ""})
        for fragment in reply.fragments(part["text"]):
            yield event("reasoning_summary_text.delta", key, **place, delta=fragment)
        yield event("reasoning_summary_text.done", **place, text=part["text"])
        yield event("reasoning_summary_part.done", **place, part=part)
    for index, part in enumerate(item.get("content") or []):
        place = location | {"content_index": index}
        yield event("content_part.added", **place, part=part | {"text": ""})
        for fragment in reply.fragments(part["text"]):
            yield event("reasoning_text.delta", key, **place, delta=fragment)
        yield event("reasoning_text.done", **place, text=part["text"])
        yield event("content_part.done", **place, part=part)


def _message_events(
    item: dict[str, Json], location: dict[str, Json], key: PartKey, reply: Reply
) -> Iterator[Event]:
    for index, part in enumerate(item["content"]):
        place = location | {"content_index": index}
        if part["type"] == "refusal":
            yield from _refusal_events(part, place, key, reply)
        else:
            yield from _text_events(part, place, key, reply)
        yield event("content_part.done", **place, part=part)


def _refusal_events(
    part: dict[str, Json], place: dict[str, Json], key: PartKey, reply: Reply
) -> Iterator[Event]:
    yield event("content_part.added", **place, part=part | {"refusal": ""})
    for fragment in reply.fragments(part["refusal"]):
        yield event("refusal.delta", key, **place, delta=fragment)
    yield event("refusal.done", **place, refusal=part["refusal"])


def _text_events(
    part: dict[str, Json], place: dict[str, Json], key: PartKey, reply: Reply
) -> Iterator[Event]:
    yield event("content_part.added", **place, part=part | {"text": "", "annotations": []})
    for fragment in reply.fragments(part["text"]):
        yield event("output_text.delta", key, **place, delta=fragment, logprobs=[])
    for index, annotation in enumerate(part["annotations"]):
        yield event("output_text.annotation.added", **place, annotation_index=index, annotation=annotation)
    yield event("output_text.done", **place, text=part["text"], logprobs=[])


def _stage_events(
    item: dict[str, Json], location: dict[str, Json], key: PartKey, reply: Reply
) -> Iterator[Event]:
    kind = item["type"]
    yield event(f"{kind}.in_progress", **location)
    if kind in _STREAMED_FIELDS:
        yield from _field_events(item, location, key, reply)
    for stage in _STAGES[kind]:
        yield event(f"{kind}.{stage}", **location)
    if kind == "image_generation_call" and item.get("result"):
        image = {"partial_image_index": 0, "partial_image_b64": item["result"]}
        yield event(f"{kind}.partial_image", **location, **image)
    has_failed = bool(item.get("error")) or item.get("status") == "failed"
    if not has_failed:
        yield event(f"{kind}.completed", **location)
    elif kind in _MAY_FAIL:
        yield event(f"{kind}.failed", **location)


def _field_events(
    item: dict[str, Json], location: dict[str, Json], key: PartKey, reply: Reply
) -> Iterator[Event]:
    field, event_name = _STREAMED_FIELDS[item["type"]]
    text = item.get(field) or ""
    for fragment in reply.fragments(text):
        yield event(f"{event_name}.delta", key, **location, delta=fragment)
    name_field = {"name": item["name"]} if "call_id" in item else {}
    yield event(f"{event_name}.done", **location, **name_field, **{field: text})
