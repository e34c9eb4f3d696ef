"""The dialect of Google's Interactions API. A conversation is a list of steps, which the server may store."""

from typing import ClassVar

from parity.base import Json, jsontext
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import arguments, content, interactions_output
from parity.model.dialects.base import Dialect
from parity.model.dialects.gemini import CONTEXT_OVERFLOW_MESSAGE, Gemini
from parity.model.dialects.json_fields import (
    expect_array,
    expect_string,
    get_array,
    get_bool,
    get_string,
    without,
)
from parity.model.dialects.model_settings import flatten_settings, read_settings
from parity.model.dialects.responses_history import Entry, ResponseStore
from parity.model.dialects.signatures import Signatures
from parity.model.dialects.tool_declarations import read_tool, tools_by_name
from parity.model.reply import Event, Reply, ReplyCall
from parity.model.response_parsing import assemble_reply, reported_usage
from parity.scenario.step import Usage

_ROLES_BY_STEP_TYPE = {"user_input": "user", "model_output": "assistant", "system_input": "system"}
_CONTENT_TYPES = ("text", "image", "audio", "video", "document", "file")
_ERROR_CODES = {401: "authentication", 403: "permission_denied", 404: "not_found", 429: "too_many_requests"}


class Interactions(Dialect):
    name = "interactions"
    has_whole_calls = True
    environment: ClassVar[dict[str, str]] = Gemini.environment
    credentials = staticmethod(Gemini.credentials)

    def __init__(self) -> None:
        self._history = ResponseStore()
        self._signatures = Signatures()

    def handles(self, path: str) -> bool:
        return path.endswith("/interactions")

    def parse_request(self, path: str, body: dict[str, Json]) -> ModelRequest:
        stored = self._history.conversation(get_string(body, "previous_interaction_id"))
        conversation = [entry for entry in stored if isinstance(entry, Item)]
        conversation += self._read_input(body["input"])
        conversation, empty_replies = content.remove_empty_replies(conversation)
        items = content.message_items("system", content.texts(body.get("system_instruction"))) + conversation
        tools = tools_by_name(read_tool(tool) for tool in get_array(body, "tools"))
        # A request may name an agent in place of a model.
        settings = flatten_settings({"model": body.get("agent")} | body, "generation_config")
        params = read_settings(settings, "input", "system_instruction", "tools", "previous_interaction_id")
        return ModelRequest(items, tools, params, get_bool(body, "stream"), body, empty_replies)

    def response_body(self, request: ModelRequest, reply: Reply) -> Json:
        interaction = interactions_output.interaction(request, reply, self._signatures.sign_reply(reply))
        if request.body.get("store") is not False:
            entries: list[Entry] = []
            entries += self._read_input(request.body["input"])
            entries += self._read_input(interaction["steps"])
            previous_id = get_string(request.body, "previous_interaction_id")
            self._history.store_response(interaction["id"], previous_id, entries)
        return interaction

    def stream_events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        return interactions_output.events(self.response_body(request, reply), reply)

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

    def _read_input(self, given: Json) -> list[Item]:
        """Read a request's `input`: a prompt, the parts of one user message, or a list of steps."""
        values: list[Json] = [given] if isinstance(given, str | dict) else expect_array(given, "input")
        if values and all(_is_content(value) for value in values):
            return content.message_items("user", _part_texts(values))
        items = []
        for step in values:
            items += self._read_step(step)
        return items

    def _read_step(self, step: dict[str, Json]) -> list[Item]:
        kind = expect_string(step["type"], "type")
        if kind in _ROLES_BY_STEP_TYPE:
            return _read_message_step(kind, step)
        if kind == "thought":
            signature = get_string(step, "signature")
            summary = "".join(_part_texts(step.get("summary")))
            return [self._signatures.read_encrypted(summary, signature)]
        if kind == "function_call":
            args = arguments.object_as_text(step.get("arguments"))
            return [Item("call", args, call_id=get_string(step, "id"), name=get_string(step, "name"))]
        if kind == "function_result":
            call_id = get_string(step, "call_id")
            result = step.get("result")
            text = jsontext.canonical(result) if isinstance(result, dict) else "".join(_part_texts(result))
            return [Item("result", text, call_id=call_id, is_error=get_bool(step, "is_error"))]
        # An unknown step that is not a built-in tool's becomes a user's message, where a difference fails.
        role = "assistant" if kind.endswith(("_call", "_result")) else "user"
        return content.message_items(role, [jsontext.canonical(without(step))])


def _is_content(value: Json) -> bool:
    return isinstance(value, str) or value.get("type") in _CONTENT_TYPES


def _read_message_step(kind: str, step: dict[str, Json]) -> list[Item]:
    items = content.message_items(_ROLES_BY_STEP_TYPE[kind], _part_texts(step.get("content")))
    if kind == "model_output" and not items:
        return [content.EMPTY_REPLY]
    if kind == "system_input":
        # Such a step may also add tools.
        other_fields = without(step, "type", "content")
        if other_fields:
            items.append(Item("user", jsontext.canonical(other_fields)))
    return items


def _part_texts(parts: Json) -> list[str]:
    if isinstance(parts, str):
        return [parts]
    return [_part_text(part) for part in expect_array(parts, "content")]


def _part_text(part: Json) -> str:
    if isinstance(part, str):
        return part
    if isinstance(part.get("data"), str):
        media_type = expect_string(part.get("mime_type") or part["type"], "mime_type")
        return content.media_placeholder(media_type, part["data"], without(part, "type", "data", "mime_type"))
    urls = [annotation["url"] for annotation in get_array(part, "annotations") if annotation.get("url")]
    return content.with_citations(content.text([part]), urls)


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
