"""Writes a reply as an interaction, and as the events that build that interaction."""

from dataclasses import replace

from parity.base import Json, jsontext
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments, mock_provider
from parity.model.reply import Event, PartKey, Reply, ReplyCall

_STATUSES = {"tool_calls": "requires_action", "length": "incomplete", "content_filter": "failed"}

# A delta, and the part that it is a fragment of.
_Delta = tuple[Json, PartKey]


def interaction(request: ModelRequest, reply: Reply, signature: str) -> dict[str, Json]:
    usage = reply.usage
    return {
        "id": f"v1_{reply.id_suffix}",
        "object": "interaction",
        "model": request.params["model"],
        "status": _STATUSES.get(reply.finish, "completed"),
        "created": mock_provider.CREATED_TEXT,
        "updated": mock_provider.CREATED_TEXT,
        "steps": _steps(reply, signature),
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
    for index, step in enumerate(finished["steps"]):
        start, deltas = _split_step(step, index, reply)
        stream.append(event("step.start", index=index, step=start))
        for delta, part in deltas:
            stream.append(replace(event("step.delta", index=index, delta=delta), fragment_of=part))
        stream.append(event("step.stop", index=index))
    completed = {key: value for key, value in finished.items() if key != "steps"}
    closing = [event("interaction.completed", interaction=completed), Event("[DONE]", "done")]
    return stream + [replace(each, is_closing=True) for each in closing]


def event(kind: str, **fields: Json) -> Event:
    return Event({**fields, "event_type": kind}, kind)


def _steps(reply: Reply, signature: str) -> list[Json]:
    steps: list[Json] = []
    if reply.reasoning is not None:
        thought: Json = {"type": "thought", "signature": signature}
        if reply.visible_reasoning:
            thought["summary"] = [{"type": "text", "text": reply.reasoning}]
        steps.append(thought)
    if reply.search:
        call_id = f"search_{reply.id_suffix}"
        search_arguments = {"queries": [reply.search.query]}
        steps.append({"type": "google_search_call", "id": call_id, "arguments": search_arguments})
        # The pages that were found show only in the citations.
        result = [{"search_suggestions": ""}]
        steps.append({"type": "google_search_result", "call_id": call_id, "result": result})
    text_steps = [_text_step(reply)] if reply.texts else []
    call_steps = [_call_step(call) for call in reply.calls]
    return steps + reply.order_parts(text_steps, call_steps)


def _text_step(reply: Reply) -> Json:
    parts: list[Json] = [{"type": "text", "text": text} for text in reply.texts]
    if reply.citations:
        byte_count = len(reply.texts[-1].encode(errors="replace"))
        span = {"type": "url_citation", "start_index": 0, "end_index": byte_count}
        parts[-1]["annotations"] = [span | dict(source) for source in reply.citations]
    return {"type": "model_output", "content": parts}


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
    if kind == "thought":
        for fragment in reply.fragments(reply.visible_reasoning or ""):
            summary = {"type": "text", "text": fragment}
            deltas.append(({"type": "thought_summary", "content": summary}, "reasoning"))
        deltas.append(({"type": "thought_signature", "signature": step["signature"]}, None))
        return {"type": kind}, deltas
    if kind == "model_output":
        for part in step["content"]:
            for fragment in reply.fragments(part["text"]):
                deltas.append(({"type": "text", "text": fragment}, "text"))
            if "annotations" in part:
                deltas.append(({"type": "text_annotation_delta", "annotations": part["annotations"]}, None))
        return {"type": kind}, deltas
    return step, []
