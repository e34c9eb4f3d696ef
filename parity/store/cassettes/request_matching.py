"""What a request says, less its spelling and volatile values, and the digest that replay goes by."""

import hashlib
from collections.abc import Collection, Sequence
from itertools import groupby

from parity.base import Json, jsontext
from parity.base.userfile import Strict
from parity.config.real_model import Part
from parity.model.conversation import Item, ModelRequest
from parity.run.observe.added_context import ContextSplitter
from parity.run.stage import Setting
from parity.scenario.model import Scenario
from parity.trace.ids import Ids
from parity.trace.masking import Mask, Masker, RulesOnly

# How a reply is sent and cached. No stored cassette holds these, so a digest with them would never be found.
_UNMATCHED_PARAMS = ("stream", "stream_options", "cache_control", "anthropic-beta", "system_names")


class Content(Strict):
    turn: int
    # Each has `role` and `text`. A call adds `tool`, and a result the place of its `call`.
    messages: list[dict[str, Json]]
    instructions: list[str]
    tool_schemas: dict[str, Json]
    request_params: dict[str, Json]


class ContentReader:
    def __init__(self, setting: Setting, scenario: Scenario) -> None:
        """`scenario` has no steps, so that a request reads the same before its reply is known and after."""
        self._splitter = ContextSplitter([turn.prompt for turn in scenario.all_turns], [])
        # With no clock every date is masked, since a cassette is replayed on other days.
        self._masker = Masker(
            places=setting.places, supplied=scenario.behaviour(), redact=setting.redact, is_coarse=True
        )

    def read(self, request: ModelRequest, turn: int) -> Content:
        items, instructions = self._splitter.split(request.items, turn)
        params = {k: v for k, v in request.params.items() if k not in _UNMATCHED_PARAMS}
        tools = {name: _less_lax_flag(tool) for name, tool in request.tools.items()}
        calls: dict[str, int] = {}
        return Content(
            turn=turn,
            messages=[self._message(item, at, calls) for at, item in enumerate(_as_steps_spell_them(items))],
            instructions=[self._masker.text(text, "instructions") for text in instructions],
            tool_schemas=self._masker.value(tools, "tool_schemas"),
            request_params=self._masker.value(params, "request_params"),
        )

    def _message(self, item: Item, position: int, calls: dict[str, int]) -> dict[str, Json]:
        if item.kind == "call":
            calls[item.call_id] = position
            return {"role": "call", "tool": item.name, "text": self._masker.arguments(item.text)}
        owner = {"call": calls.get(item.call_id)} if item.kind == "result" else {}
        return {"role": item.kind, **owner, "text": self._masker.text(item.text, "requests")}


def _less_lax_flag(tool: dict[str, Json]) -> dict[str, Json]:
    """Stored cassettes spell `strict: false` as its absence."""
    return {key: value for key, value in tool.items() if key != "strict" or value is not False}


def _as_steps_spell_them(items: list[Item]) -> list[Item]:
    """A reply is one text and then its calls. Reasoning is left out: only its provider can seal it."""
    spelled: list[Item] = []
    said = (item for item in items if item.kind != "reasoning")
    for _, group in groupby(said, lambda item: item.kind in ("assistant", "call")):
        pieces = list(group)
        text = "".join(item.text for item in pieces if item.kind == "assistant")
        if text:
            spelled.append(Item("assistant", text))
        spelled += [item for item in pieces if item.kind != "assistant"]
    return spelled


class Matcher:
    """The user's masks and `ignore` apply at replay, so that changing them needs no new recording."""

    def __init__(self, masks: Sequence[Mask], ignore: Collection[Part], scenario: Scenario) -> None:
        self._masker = RulesOnly(rules=masks, supplied=scenario.behaviour(), is_coarse=True)
        self._ignore = ignore

    def view(self, content: Content) -> dict[str, Json]:
        # OpenAI sends this whether or not it is asked to.
        if content.request_params.get("include") == ["reasoning.encrypted_content"]:
            params = {key: value for key, value in content.request_params.items() if key != "include"}
            content = content.model_copy(update={"request_params": params})
        view: dict[str, Json] = {"turn": content.turn, "messages": [*map(self._message, content.messages)]}
        parts: tuple[Part, ...] = ("instructions", "tool_schemas", "request_params")
        return view | {p: self._masker.value(getattr(content, p), p) for p in parts if p not in self._ignore}

    def _message(self, message: dict[str, Json]) -> dict[str, Json]:
        role, text = message.get("role"), str(message.get("text"))
        if role == "result":
            text = "" if "tool_results" in self._ignore else self._masker.text(text, "tool_results")
        else:
            text = self._masker.arguments(text) if role == "call" else self._masker.text(text, "requests")
        return message | {"text": text}


def digest(view: dict[str, Json]) -> str:
    return hashlib.sha256(Ids().adopt(jsontext.canonical(view)).encode()).hexdigest()
