"""The dialect of Google's Interactions API. A conversation is a list of steps, which the server may store."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import ClassVar

from parity.base import Json
from parity.model.conversation import BadRequest, ModelRequest
from parity.model.dialects import arguments, interactions_input, interactions_output
from parity.model.dialects.base import Dialect
from parity.model.dialects.gemini import CONTEXT_OVERFLOW_MESSAGE, Gemini
from parity.model.dialects.json_fields import SHAPE_ERRORS, get_string
from parity.model.dialects.responses_history import Entry, ResponseStore
from parity.model.dialects.signatures import Signatures
from parity.model.dialects.stored_replies import StoredReplies, is_polled
from parity.model.reply import Event, Reply, ReplyCall
from parity.model.response_parsing import assemble_reply, json_objects_in, reported_usage
from parity.scenario.step import Usage

_ERROR_CODES = {401: "authentication", 403: "permission_denied", 404: "not_found", 429: "too_many_requests"}
_UNFINISHED: dict[str, Json] = {"steps": [], "usage": None}


class Interactions(Dialect):
    name = "interactions"
    has_whole_calls = True
    environment: ClassVar[dict[str, str]] = Gemini.environment
    credentials = staticmethod(Gemini.credentials)

    def __init__(self) -> None:
        self.history = ResponseStore()
        self.replies = StoredReplies(_UNFINISHED)
        self._signatures = Signatures()

    def handles(self, path: str) -> bool:
        return path.endswith("/interactions")

    def parse_request(self, path: str, body: dict[str, Json]) -> ModelRequest:
        return interactions_input.read_request(path, body, self._signatures, self.history)

    def response_body(self, request: ModelRequest, reply: Reply) -> Json:
        interaction = interactions_output.interaction(request, reply, self._signatures.sign_reply(reply))
        self._store(request, interaction, partial(_resumable_events, reply=reply))
        if is_polled(request):
            return self.replies.get(interaction["id"]).begin("in_progress")
        return interaction

    def stream_events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        events = _resumable_events if request.body.get("background") else interactions_output.events
        return events(self.response_body(request, reply), reply)

    def parse_response(self, documents: list[dict[str, Json]]) -> Reply:
        interaction = documents[0] if "steps" in documents[0] else _assemble_interaction(documents)
        status = interaction["status"]
        if status not in ("completed", "requires_action", "incomplete"):
            raise ValueError(status)
        texts = []
        thoughts = []
        calls = []
        for step in interaction["steps"]:
            if step["type"] == "model_output":
                texts += [part["text"] for part in step.get("content") or []]
            elif step["type"] == "thought":
                thoughts += [part["text"] for part in step.get("summary") or []]
            elif step["type"] == "function_call":
                args = step.get("streamed_arguments") or arguments.object_as_text(step.get("arguments"))
                calls.append(ReplyCall(step["id"], step["name"], args))
            elif step["type"] != "user_input":
                raise ValueError(step["type"])
        return assemble_reply(
            texts=texts,
            thoughts=thoughts,
            calls=calls,
            is_cut_short=status == "incomplete",
            usage=_parse_usage(interaction.get("usage") or {}),
        )

    def error_body(self, status: int, message: str) -> Json:
        code = _ERROR_CODES.get(status, "api_error" if status >= 500 else "invalid_request")
        return {"error": {"message": message, "code": code}}

    def context_overflow_body(self) -> Json:
        return self.error_body(400, CONTEXT_OVERFLOW_MESSAGE)

    def stream_error_events(self, status: int, message: str, events: list[Event], sent: int) -> list[Event]:
        return [interactions_output.event("error", **self.error_body(status, message))]

    def remember_raw(self, request: ModelRequest, raw: str) -> None:
        self._signatures.remember_raw(raw)
        # A raw body may be broken on purpose. Then there is nothing that a later request could continue.
        with suppress(BadRequest, *SHAPE_ERRORS):
            [interaction] = json_objects_in(raw)
            completed = interactions_output.event("interaction.completed", interaction=interaction)
            self._store(request, interaction, lambda finished: [completed])

    def _store(self, request: ModelRequest, interaction: Json, events: Callable[[Json], list[Event]]) -> None:
        if request.body.get("store") is False:
            return
        entries: list[Entry] = []
        entries += interactions_input.read_input(request.body["input"], self._signatures)
        entries += interactions_input.read_input(interaction["steps"], self._signatures)
        previous_id = get_string(request.body, "previous_interaction_id")
        self.history.store_response(interaction["id"], previous_id, entries)
        self.replies.add(request, interaction, events)


def _resumable_events(finished: dict[str, Json], reply: Reply) -> list[Event]:
    """Return the events, each with its position as the id after which a client can resume the stream."""
    events = interactions_output.events(finished, reply)
    for position, event in enumerate(events):
        if isinstance(event.data, dict):
            events[position] = replace(event, data=event.data | {"event_id": str(position)})
    return events


def _assemble_interaction(events: list[dict[str, Json]]) -> dict[str, Json]:
    """Return the interaction that the events of a stream build."""
    steps: dict[int, dict[str, Json]] = {}
    for event in events:
        if event["event_type"] == "step.start":
            steps[event["index"]] = {"content": [], "summary": [], "streamed_arguments": ""} | event["step"]
        elif event["event_type"] == "step.delta":
            step = steps[event["index"]]
            delta = event["delta"]
            if delta["type"] == "text":
                step["content"].append(delta)
            elif delta["type"] == "thought_summary":
                step["summary"].append(delta["content"])
            elif delta["type"] == "arguments_delta":
                step["streamed_arguments"] += delta["arguments"]
    [completed] = [event["interaction"] for event in events if event["event_type"] == "interaction.completed"]
    return dict(completed, steps=list(steps.values()))


def _parse_usage(usage: dict[str, Json]) -> Usage:
    visible = usage.get("total_output_tokens") or 0
    reasoning = usage.get("total_thought_tokens") or 0
    return reported_usage(
        input_tokens=usage.get("total_input_tokens"),
        output_tokens=visible + reasoning,
        cached_tokens=usage.get("total_cached_tokens"),
        reasoning_tokens=reasoning,
    )
