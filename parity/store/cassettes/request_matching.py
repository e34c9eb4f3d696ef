"""How a replay finds the recorded request that equals the one an agent sends.

`ContentReader` reduces a request to its content, without dialect or volatile values, and a cassette stores
that. `RequestMatcher` applies the user's masks to the content, which gives a view. Views match by digest.
"""

import hashlib
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import TypeAlias

from parity.base import Json, jsontext
from parity.base.validation import StrictModel
from parity.compare.migrations.requests import earlier_settings, earlier_tools
from parity.config.real_model import Part
from parity.model.conversation import Item, ModelRequest
from parity.run.observe.added_context import ContextSplitter
from parity.run.stage import ModelContext
from parity.scenario.model import Scenario
from parity.trace.id_numbering import IdNumbering
from parity.trace.masking import Mask, Masker, UserRulesMasker

# How a reply is sent and cached. No stored cassette holds these, so a digest with them would never be found.
_UNMATCHED_PARAMS = (
    "stream",
    "stream_options",
    "cache_control",
    "anthropic-beta",
    "system_names",
    "transport",
)

# The fields of a `RequestContent` under the user's masks, without the parts that the user ignores.
RequestView: TypeAlias = dict[str, Json]


class RequestContent(StrictModel):
    turn: int
    # Each has `role` and `text`. A call adds `tool`, and a result the position of its `call`.
    messages: list[dict[str, Json]]
    instructions: list[str]
    tool_schemas: dict[str, Json]
    request_params: dict[str, Json]


class ContentReader:
    """Reads the content of the requests of one run."""

    def __init__(self, setting: ModelContext, scenario: Scenario) -> None:
        """`scenario` has no steps, so that a request reads the same before its reply is known and after."""
        self._splitter = ContextSplitter([turn.prompt for turn in scenario.all_turns], [])
        # With no clock every date is masked, since a cassette is replayed on other days.
        self._masker = Masker(
            places=setting.places, supplied=scenario.behaviour(), redact=setting.redact, is_coarse=True
        )

    def read(self, request: ModelRequest, turn: int) -> RequestContent:
        items, instructions = self._splitter.split(request.items, turn)
        settings = earlier_settings(request.params)
        params = {key: value for key, value in settings.items() if key not in _UNMATCHED_PARAMS}
        tools = {name: _without_strict_false(tool) for name, tool in earlier_tools(request.tools).items()}
        return RequestContent(
            turn=turn,
            messages=self._read_messages(_normalize_replies(items)),
            instructions=[self._masker.text(each.text, "instructions") for each in instructions],
            tool_schemas=self._masker.value(tools, "tool_schemas"),
            request_params=self._masker.value(params, "request_params"),
        )

    def _read_messages(self, items: list[Item]) -> list[dict[str, Json]]:
        messages = []
        call_positions: dict[str, int] = {}
        for position, item in enumerate(items):
            message: dict[str, Json] = {"role": item.kind}
            if item.kind == "call":
                call_positions[item.call_id] = position
                message["tool"] = item.name
                message["text"] = self._masker.arguments(item.text)
            else:
                if item.kind == "result":
                    message["call"] = call_positions.get(item.call_id)
                message["text"] = self._masker.text(item.text, "requests")
            messages.append(message)
        return messages


def _without_strict_false(tool: dict[str, Json]) -> dict[str, Json]:
    """Return a tool without `strict: false`, which stored cassettes express by leaving the key out."""
    return {key: value for key, value in tool.items() if key != "strict" or value is not False}


def _normalize_replies(items: list[Item]) -> list[Item]:
    """Return the items with each reply as a step has it: one text, and then the calls.

    Reasoning is left out, since only the provider that made it can sign it.
    """
    normalized: list[Item] = []
    without_reasoning = [item for item in items if item.kind != "reasoning"]
    for _, group in groupby(without_reasoning, lambda item: item.kind in ("assistant", "call")):
        run = list(group)
        text = "".join(item.text for item in run if item.kind == "assistant")
        if text:
            normalized.append(Item("assistant", text))
        normalized += [item for item in run if item.kind != "assistant"]
    return normalized


class RequestMatcher:
    """Applies the user's masks and `ignore` at replay, so that changing them needs no new recording."""

    def __init__(self, masks: Sequence[Mask], ignore: Collection[Part], scenario: Scenario) -> None:
        self._masker = UserRulesMasker(rules=masks, supplied=scenario.behaviour(), is_coarse=True)
        self._ignore = ignore

    def view(self, content: RequestContent) -> RequestView:
        params = dict(content.request_params)
        # OpenAI sends encrypted reasoning whether or not the request asks for it.
        if params.get("include") == ["reasoning.encrypted_content"]:
            del params["include"]
        messages = [self._mask_message(message) for message in content.messages]
        view: RequestView = {"turn": content.turn, "messages": messages}
        parts: dict[Part, Json] = {
            "instructions": content.instructions,
            "tool_schemas": content.tool_schemas,
            "request_params": params,
        }
        for part, value in parts.items():
            if part not in self._ignore:
                view[part] = self._masker.value(value, part)
        return view

    def _mask_message(self, message: dict[str, Json]) -> dict[str, Json]:
        role = message.get("role")
        text = str(message.get("text"))
        if role == "call":
            text = self._masker.arguments(text)
        elif role != "result":
            text = self._masker.text(text, "requests")
        elif "tool_results" in self._ignore:
            text = ""
        else:
            text = self._masker.text(text, "tool_results")
        return message | {"text": text}


def request_digest(view: RequestView) -> str:
    text = IdNumbering().adopt(jsontext.canonical(view))
    return hashlib.sha256(text.encode()).hexdigest()
