"""Google's Interactions API, in which a conversation is a list of steps that the server may keep."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from parity.base import Json, jsontext
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import arguments, content, interactions_output, settings
from parity.model.dialects.base import Dialect
from parity.model.dialects.content import array, string, without
from parity.model.dialects.gemini import Gemini
from parity.model.dialects.responses_history import ResponseStore
from parity.model.dialects.signatures import Signatures
from parity.model.reply import Event, Reply, ReplyCall, heard_reply

_ROLES = {"user_input": "user", "model_output": "assistant", "system_input": "system"}
_CONTENT = ("text", "image", "audio", "video", "document", "file")
_CODES = {401: "authentication", 403: "permission_denied", 404: "not_found", 429: "too_many_requests"}


class Interactions(Dialect):
    name = "interactions"
    has_whole_calls = True
    environment: ClassVar[dict[str, str]] = Gemini.environment
    credentials = staticmethod(Gemini.credentials)

    def __init__(self) -> None:
        self._history, self._signatures = ResponseStore(), Signatures()

    def claims(self, path: str) -> bool:
        return path.endswith("/interactions")

    def read(self, path: str, body: dict[str, Json]) -> ModelRequest:
        kept = [each for each in self._history.conversation(_previous(body)) if isinstance(each, Item)]
        said, empty = content.less_empty_replies(kept + self._items(body["input"]))
        items = content.message("system", content.texts(body.get("system_instruction"))) + said
        tools = settings.by_name(map(settings.tool, array(body.get("tools"), "tools")))
        flat = settings.lifted({"model": body.get("agent")} | body, "generation_config")
        params = settings.params(flat, "input", "system_instruction", "tools", "previous_interaction_id")
        return ModelRequest(items, tools, params, settings.flag(body, "stream"), body, empty)

    def body(self, request: ModelRequest, reply: Reply) -> Json:
        signature = "" if reply.reasoning is None else self._signatures.sign(reply.reasoning)
        interaction = interactions_output.interaction(request, reply, signature)
        if request.body.get("store") is not False:
            entries = [*self._items(request.body["input"]), *self._items(interaction["steps"])]
            self._history.keep_response(interaction["id"], _previous(request.body), [*entries])
        return interaction

    def events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        return interactions_output.events(self.body(request, reply), reply)

    def hear(self, documents: list[dict[str, Json]]) -> Reply:
        whole = documents[0] if "steps" in documents[0] else _joined(documents)
        steps: dict[str, list[Json]] = {
            "model_output": [],
            "thought": [],
            "function_call": [],
            "user_input": [],
        }
        for step in whole["steps"]:
            steps[step["type"]].append(step)
        if whole["status"] not in ("completed", "requires_action", "incomplete"):
            raise ValueError(whole["status"])
        kinds = ("input", "output", "cached", "thought")
        read, made, cached, thought = (
            (whole.get("usage") or {}).get(f"total_{k}_tokens") or 0 for k in kinds
        )
        return heard_reply(
            [part["text"] for step in steps["model_output"] for part in step.get("content") or []],
            [part["text"] for step in steps["thought"] for part in step.get("summary") or []],
            [
                ReplyCall(
                    call["id"],
                    call["name"],
                    call.get("typed") or arguments.object_as_text(call.get("arguments")),
                )
                for call in steps["function_call"]
            ],
            whole["status"] == "incomplete",
            [read, made + thought, cached, 0, thought],
        )

    def error(self, status: int, message: str) -> Json:
        code = _CODES.get(status, "api_error" if status >= 500 else "invalid_request")
        return {"error": {"message": message, "code": code}}

    def too_long(self) -> Json:
        return self.error(400, Gemini().too_long()["error"]["message"])

    def failure(self, status: int, message: str, events: list[Event], sent: int) -> list[Event]:
        return [interactions_output.event("error", **self.error(status, message))]

    def note_raw(self, request: ModelRequest, raw: str) -> None:
        self._signatures.note_raw(raw)

    def _items(self, given: Json) -> list[Item]:
        """The input is a text, content that is the user's, or steps."""
        listed: list[Json] = [given] if isinstance(given, str | dict) else array(given, "input")
        if listed and all(isinstance(each, str) or each.get("type") in _CONTENT for each in listed):
            return content.message("user", _texts(listed))
        return [item for step in listed for item in self._step(step)]

    def _step(self, step: dict[str, Json]) -> Iterator[Item]:
        kind = string(step["type"], "type")
        if kind in _ROLES:
            said = content.message(_ROLES[kind], _texts(step.get("content")))
            yield from said or ([content.EMPTY_REPLY] if kind == "model_output" else [])
            if kind == "system_input" and (tools := without(step, "type", "content")):
                yield Item("user", jsontext.canonical(tools))
        elif kind == "thought":
            signature = string(step.get("signature"), "signature")
            yield self._signatures.read_sealed("".join(_texts(step.get("summary"))), signature)
        elif kind == "function_call":
            call = Item("call", arguments.object_as_text(step.get("arguments")))
            yield replace(call, call_id=string(step.get("id"), "id"), name=string(step.get("name"), "name"))
        elif kind == "function_result":
            result, call_id = step.get("result"), string(step.get("call_id"), "call_id")
            text = jsontext.canonical(result) if isinstance(result, dict) else "".join(_texts(result))
            yield Item("result", text, call_id=call_id, is_error=settings.flag(step, "is_error"))
        else:
            # As a user's message if it is no tool's, since there a difference fails.
            role = "assistant" if kind.endswith(("_call", "_result")) else "user"
            yield from content.message(role, [jsontext.canonical(without(step))])


def _previous(body: dict[str, Json]) -> str:
    return string(body.get("previous_interaction_id"), "previous_interaction_id")


def _texts(parts: Json) -> list[str]:
    return [parts] if isinstance(parts, str) else [*map(_text, array(parts, "content"))]


def _text(part: Json) -> str:
    if isinstance(part, str):
        return part
    if isinstance(part.get("data"), str):
        media_type = string(part.get("mime_type") or part["type"], "mime_type")
        return content.stand_in(media_type, part["data"], without(part, "type", "data", "mime_type"))
    urls = [note["url"] for note in array(part.get("annotations"), "annotations") if note.get("url")]
    return content.cited(content.text([part]), urls)


def _joined(events: list[dict[str, Json]]) -> dict[str, Json]:
    steps: dict[int, dict[str, Json]] = {}
    for event in events:
        if event["event_type"] == "step.start":
            steps[event["index"]] = {"content": [], "summary": [], "typed": ""} | event["step"]
        elif event["event_type"] == "step.delta":
            step, delta = steps[event["index"]], event["delta"]
            step["content"] += [delta] if delta["type"] == "text" else []
            step["summary"] += [delta["content"]] if delta["type"] == "thought_summary" else []
            step["typed"] += delta["arguments"] if delta["type"] == "arguments_delta" else ""
    [ending] = [event["interaction"] for event in events if event["event_type"] == "interaction.completed"]
    return dict(ending, steps=[*steps.values()])
