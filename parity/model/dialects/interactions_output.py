"""Writes a reply as an interaction, and as the events that build that interaction."""

from dataclasses import replace

from parity.base import Json, jsontext
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments, mock_provider
from parity.model.dialects.json_fields import without
from parity.model.reply import Event, PartKey, PlacedPart, ProviderItem, Reasoning, Reply, ReplyCall, Text
from parity.scenario.provider_schemas import table
from parity.scenario.required_fields import with_required_fields
from parity.scenario.step import Search

_STATUSES = {
    "stop": "completed",
    "tool_calls": "requires_action",
    "length": "incomplete",
    "refusal": "completed",
    "content_filter": "failed",
    "pause_turn": "completed",
}

# A delta, and the part that it is a fragment of.
_Delta = tuple[Json, PartKey]


def interaction(request: ModelRequest, reply: Reply, signatures: dict[str, str]) -> dict[str, Json]:
    usage = reply.usage
    return {
        "id": f"v1_{reply.id_suffix}",
        "object": "interaction",
        "model": request.params["model"],
        "status": _STATUSES.get(reply.finish, reply.finish),
        "created": mock_provider.CREATED_TEXT,
        "updated": mock_provider.CREATED_TEXT,
        "steps": [step for placed in reply.placed_parts() for step in _steps(placed, signatures)],
        "usage": {
            "total_tokens": usage.input_tokens + usage.output_tokens,
            "total_input_tokens": usage.input_tokens,
            "total_cached_tokens": usage.cached_tokens,
            "total_output_tokens": usage.output_tokens - usage.reasoning_tokens,
            "total_thought_tokens": usage.reasoning_tokens,
            "total_tool_use_tokens": 0,
        },
    }


def events(finished: dict[str, Json], reply: Reply) -> list[Event]:
    """Return the events that build the `finished` interaction."""
    started = {key: finished[key] for key in ("id", "object", "model")}
    started["status"] = "in_progress"
    opening = [
        event("interaction.created", interaction=started),
        event("interaction.status_update", interaction_id=started["id"], status="in_progress"),
    ]
    stream = [replace(each, is_opening=True) for each in opening]
    own_steps = [{"type": item.type} | item.fields for item in reply.parts_of(ProviderItem)]
    for index, step in enumerate(finished["steps"]):
        start, deltas = _split_step(step, index, reply)
        if not deltas and step in own_steps:
            start, deltas = _split_tool_step(step, f"step {index}")
        stream.append(event("step.start", index=index, step=start))
        for delta, part in deltas:
            stream.append(replace(event("step.delta", index=index, delta=delta), fragment_of=part))
        stream.append(event("step.stop", index=index))
    completed = {key: value for key, value in finished.items() if key != "steps"}
    closing = [event("interaction.completed", interaction=completed), Event("[DONE]", "done")]
    return stream + [replace(each, is_closing=True) for each in closing]


def event(kind: str, **fields: Json) -> Event:
    return Event({**fields, "event_type": kind}, kind)


def _steps(placed: PlacedPart, signatures: dict[str, str]) -> list[Json]:
    part = placed.part
    match part:
        case Reasoning():
            thought: Json = {"type": "thought", "signature": signatures[part.text]}
            if part.visible:
                thought["summary"] = [{"type": "text", "text": part.text}]
            return [thought]
        case Search():
            call_id = f"search_{placed.id_suffix}"
            call = {"type": "google_search_call", "id": call_id, "arguments": {"queries": [part.query]}}
            # The pages that were found show only in the citations.
            result = [{"search_suggestions": ""}]
            return [call, {"type": "google_search_result", "call_id": call_id, "result": result}]
        case Text():
            return [_text_step(part)]
        case ReplyCall():
            return [_call_step(part)]
        case ProviderItem():
            return [{"type": part.type} | part.fields]
    return []


def _text_step(part: Text) -> Json:
    contents: list[Json] = [{"type": "text", "text": text} for text in part.pieces]
    if part.citations:
        byte_count = len(part.pieces[-1].encode(errors="replace"))
        span = {"type": "url_citation", "start_index": 0, "end_index": byte_count}
        contents[-1]["annotations"] = [span | dict(source) for source in part.citations]
    return {"type": "model_output", "content": contents}


def _call_step(call: ReplyCall) -> Json:
    args = arguments.as_object(call.args)
    return {"type": "function_call", "id": call.id, "name": call.name, "arguments": args}


def _split_step(step: dict[str, Json], index: int, reply: Reply) -> tuple[Json, list[_Delta]]:
    """Return a step as a stream starts it, and the deltas that complete it."""
    kind = step["type"]
    deltas: list[_Delta] = []
    if kind == "function_call":
        for fragment in reply.fragments(jsontext.dumps(step["arguments"])):
            deltas.append(({"type": "arguments_delta", "arguments": fragment}, index))
        return step | {"arguments": {}}, deltas
    key = f"step {index}"
    if kind == "thought":
        for content in step.get("summary") or []:
            for piece in _content_pieces(content, reply):
                deltas.append(({"type": "thought_summary", "content": piece}, key))
        if step.get("signature"):
            deltas.append(({"type": "thought_signature", "signature": step["signature"]}, None))
        return without(step, "summary", "signature"), deltas
    if kind == "model_output":
        for content in step.get("content") or []:
            deltas += [(piece, key) for piece in _content_pieces(content, reply)]
            if content.get("annotations") and content["type"] == "text":
                notes = {"type": "text_annotation_delta", "annotations": content["annotations"]}
                deltas.append((notes, None))
        return without(step, "content"), deltas
    return step, []


def _split_tool_step(step: dict[str, Json], key: PartKey) -> tuple[Json, list[_Delta]]:
    """Split a step of a server's tool, whose arguments or result come in one delta of the step's own type."""
    delta_type = table("interactions").at("event.delta").variants().get(step["type"])
    if delta_type is None:
        return step, []
    delta = {name: value for name, value in step.items() if name in delta_type.fields}
    emptied = {name: type(step[name])() for name in ("arguments", "result") if delta.get(name)}
    return step | emptied, [(with_required_fields(delta, delta_type, {}), key)]


def _content_pieces(content: dict[str, Json], reply: Reply) -> list[Json]:
    """Split text into fragments. An image, a sound or a document is sent whole."""
    if content["type"] != "text":
        return [content]
    return [{"type": "text", "text": fragment} for fragment in reply.fragments(content["text"])]
