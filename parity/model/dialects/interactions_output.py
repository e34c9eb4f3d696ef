"""A reply as an interaction, and as the events that build it."""

from collections.abc import Iterator
from dataclasses import replace

from parity.base import Json, jsontext
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments, provider
from parity.model.reply import Event, Reply

_STATUSES = {"tool_calls": "requires_action", "length": "incomplete", "content_filter": "failed"}

# A delta, and what it is a fragment of.
_Delta = tuple[Json, str | int | None]


def interaction(request: ModelRequest, reply: Reply, signature: str) -> dict[str, Json]:
    usage = reply.usage
    return {
        "id": f"v1_parity{reply.number:04}",
        "object": "interaction",
        "model": request.params["model"],
        "status": _STATUSES.get(reply.finish, "completed"),
        "created": provider.CREATED_TEXT,
        "updated": provider.CREATED_TEXT,
        "steps": [*_steps(reply, signature)],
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
    begun = {key: finished[key] for key in ("id", "object", "model")} | {"status": "in_progress"}
    opening = [
        event("interaction.created", interaction=begun),
        event("interaction.status_update", interaction_id=begun["id"], status="in_progress"),
    ]
    stream = [replace(each, opening=True) for each in opening]
    for index, step in enumerate(finished["steps"]):
        empty, deltas = _streamed(step, index, reply)
        stream.append(event("step.start", index=index, step=empty))
        stream += (replace(event("step.delta", index=index, delta=delta), piece=of) for delta, of in deltas)
        stream.append(event("step.stop", index=index))
    ending = {key: value for key, value in finished.items() if key != "steps"}
    closing = [event("interaction.completed", interaction=ending), Event("[DONE]", "done")]
    return stream + [replace(each, closing=True) for each in closing]


def event(kind: str, **fields: Json) -> Event:
    return Event({**fields, "event_type": kind}, kind)


def _steps(reply: Reply, signature: str) -> Iterator[Json]:
    if reply.reasoning is not None:
        summary = {"summary": [{"type": "text", "text": reply.reasoning}]} if reply.shown_reasoning else {}
        yield {"type": "thought", "signature": signature} | summary
    if reply.search:
        call = f"search_parity{reply.number:04}"
        yield {"type": "google_search_call", "id": call, "arguments": {"queries": [reply.search.query]}}
        # The pages that were found show only in the citations.
        yield {"type": "google_search_result", "call_id": call, "result": [{"search_suggestions": ""}]}
    said: list[Json] = []
    if reply.texts:
        parts: list[Json] = [{"type": "text", "text": text} for text in reply.texts]
        if reply.citations:
            size = len(reply.texts[-1].encode(errors="replace"))
            span = {"type": "url_citation", "start_index": 0, "end_index": size}
            parts[-1]["annotations"] = [span | dict(source) for source in reply.citations]
        said.append({"type": "model_output", "content": parts})
    calls = [
        {
            "type": "function_call",
            "id": each.id,
            "name": each.name,
            "arguments": arguments.as_object(each.args),
        }
        for each in reply.calls
    ]
    yield from reply.placed(said, calls)


def _streamed(step: dict[str, Json], index: int, reply: Reply) -> tuple[Json, list[_Delta]]:
    """The step as it opens, and its deltas."""
    kind = step["type"]
    deltas: list[_Delta] = []
    if kind == "function_call":
        pieces = reply.fragments(jsontext.dumps(step["arguments"]))
        return step | {"arguments": {}}, [
            ({"type": "arguments_delta", "arguments": p}, index) for p in pieces
        ]
    if kind == "thought":
        for piece in reply.fragments(reply.shown_reasoning or ""):
            deltas.append(
                ({"type": "thought_summary", "content": {"type": "text", "text": piece}}, "reasoning")
            )
        deltas.append(({"type": "thought_signature", "signature": step["signature"]}, None))
    elif kind == "model_output":
        for part in step["content"]:
            deltas += (({"type": "text", "text": piece}, "text") for piece in reply.fragments(part["text"]))
            if "annotations" in part:
                deltas.append(({"type": "text_annotation_delta", "annotations": part["annotations"]}, None))
    else:
        return step, []
    return {"type": kind}, deltas
