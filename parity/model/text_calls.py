"""Tool calls that the model writes in its text: serving them, and recognizing them in a later request."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from parity.base import Json, jsontext
from parity.base.patterns import SLOT, fill, with_quoted_forms
from parity.config.agent import Tool
from parity.model.conversation import Item
from parity.scenario.step import Call, Step

# The key that marks such a tool's declaration in a trace.
_AS_TEXT = "as_text"


def text_tools(offered: Mapping[str, Json] | None) -> dict[str, set[str]]:
    """Return the argument names of each tool in a trace that is called in text."""
    return {
        name: set(tool["parameters"]["required"])
        for name, tool in (offered or {}).items()
        if isinstance(tool, dict) and tool.get(_AS_TEXT)
    }


def fits_text_template(call: Call, tools: Mapping[str, set[str]]) -> bool:
    """Return whether a call fits its tool's template, which has no place for an id or other arguments."""
    return call.id is None and call.raw_args is None and tools.get(call.tool) == set(call.args or {})


class TextCalls:
    """The text calls of one run."""

    def __init__(self, tools: Mapping[str, Tool], places: Mapping[str, str]) -> None:
        self._templates = {name: tool.text for name, tool in tools.items() if tool.text}
        self._places = places
        # The agent declares no such tool, so the trace gets these declarations.
        self.declarations = {name: _declaration(text, places) for name, text in self._templates.items()}
        self._argument_names = text_tools(self.declarations)
        # The step behind each text that was served.
        self._steps_by_text: dict[str, Step] = {}
        # How often the latest request held each of those texts.
        self._occurrences: Counter[str] = Counter()
        # The turn of each reply, by text and occurrence, that no request of the same turn has followed. The
        # user message after such a reply is a new prompt, and not a tool result.
        self._unanswered: dict[tuple[str, int], int] = {}

    def spelled(self, step: Step, turn: int) -> Step:
        """Return the step with its calls written into its text, unless one must be a native call."""
        if not step.calls or not all(fits_text_template(call, self._argument_names) for call in step.calls):
            return step
        blocks = [step.said or ""]
        for call in step.calls:
            values = with_quoted_forms({**self._places, **(call.args or {})})
            blocks.append(fill(self._templates[call.tool], values))
        text = "\n\n".join(block for block in blocks if block).strip()
        self._steps_by_text[text] = step
        self._unanswered[text, self._occurrences[text] + 1] = turn
        return step.with_answer(text)

    def read(self, items: list[Item], turn: int) -> list[Item]:
        """Return the items with each served text as its calls, and the next user message as their result."""
        self._unanswered = {
            reply: served_in for reply, served_in in self._unanswered.items() if served_in != turn
        }
        self._occurrences.clear()
        converted: list[Item] = []
        open_call_ids: list[str] = []
        for item in items:
            if item.kind == "user" and open_call_ids:
                for call_id in open_call_ids:
                    converted.append(replace(item, kind="result", parts=(), call_id=call_id))
                open_call_ids = []
                continue
            text = self._served_text_in(item)
            if not text:
                converted.append(item)
                continue
            self._occurrences[text] += 1
            occurrence = self._occurrences[text]
            pieces = self._split_reply(item, text, occurrence)
            converted += pieces
            if (text, occurrence) in self._unanswered:
                open_call_ids = []
            else:
                open_call_ids = [piece.call_id for piece in pieces if piece.kind == "call"]
        return converted

    def _served_text_in(self, item: Item) -> str:
        """Return the longest served text in a message of the model's, or "" if there is none."""
        if item.kind != "assistant":
            return ""
        contained = [text for text in self._steps_by_text if text in item.text]
        return max(contained, key=len, default="")

    def _split_reply(self, item: Item, text: str, occurrence: int) -> list[Item]:
        """Return a message as text and calls. What the agent put around `text` stays, to be compared."""
        step = self._steps_by_text[text]
        before, _, after = item.text.partition(text)
        before += step.said or ""
        pieces = []
        if before:
            pieces.append(replace(item, text=before))
        for index, call in enumerate(step.calls):
            call_id = "text_" + jsontext.digest([text, occurrence, index])[:12]
            pieces.append(Item("call", jsontext.dumps(call.args or {}), call_id=call_id, name=call.tool))
        if after:
            pieces.append(replace(item, text=after))
        return pieces


def _declaration(template: str, places: Mapping[str, str]) -> dict[str, Json]:
    arguments = sorted(set(SLOT.findall(template)) - places.keys())
    properties = {name: {"type": "string"} for name in arguments}
    return {"parameters": {"type": "object", "properties": properties, "required": arguments}, _AS_TEXT: True}
