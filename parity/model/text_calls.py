"""Calls for an agent whose model makes them in its text, and how they are known again in its history."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from parity.base import Json, jsontext
from parity.base.patterns import SLOT, fill, with_quoted
from parity.config.agent import Tool
from parity.model.conversation import Item
from parity.scenario.step import Call, Step

# Marks such a tool among those of a trace.
_AS_TEXT = "as_text"


def text_tools(offered: Mapping[str, Json] | None) -> dict[str, set[str]]:
    """Of the tools in a trace, those that are spelled as text, each with its arguments."""
    return {
        name: set(tool["parameters"]["required"])
        for name, tool in (offered or {}).items()
        if isinstance(tool, dict) and tool.get(_AS_TEXT)
    }


def can_be_spelled(call: Call, tools: Mapping[str, set[str]]) -> bool:
    """Text has no place for an id, or for other arguments than those of its template."""
    return call.id is None and call.raw_args is None and tools.get(call.tool) == set(call.args or {})


class TextCalls:
    def __init__(self, tools: Mapping[str, Tool], places: Mapping[str, str]) -> None:
        self._templates = {name: tool.text for name, tool in tools.items() if tool.text}
        self._places = places
        self.offered = {
            name: _declared(sorted(set(SLOT.findall(text)) - places.keys()))
            for name, text in self._templates.items()
        }
        self._arguments = text_tools(self.offered)
        # By the text of a reply, the step that it spells.
        self._served: dict[str, Step] = {}
        # How often the latest request held each of them.
        self._times: Counter[str] = Counter()
        # Replies after which no request has come, with their turns. What follows one later is a new prompt.
        self._unanswered: dict[tuple[str, int], int] = {}

    def spelled(self, step: Step, turn: int) -> Step:
        """The step with its calls in its text, unless one of them can only be a native call."""
        if not step.calls or not all(can_be_spelled(call, self._arguments) for call in step.calls):
            return step
        blocks = [
            fill(self._templates[call.tool], with_quoted({**self._places, **(call.args or {})}))
            for call in step.calls
        ]
        text = "\n\n".join(filter(None, [step.said, *blocks])).strip()
        self._served[text], self._unanswered[text, self._times[text] + 1] = step, turn
        return step.model_copy(update={"text": text, "calls": []})

    def read(self, items: list[Item], turn: int) -> list[Item]:
        """With each such reply as its calls, and the user message after it as the result of each."""
        self._unanswered = {reply: own for reply, own in self._unanswered.items() if own != turn}
        self._times.clear()
        return [*self._read(items)]

    def _read(self, items: list[Item]) -> Iterator[Item]:
        waiting: list[str] = []
        for item in items:
            if item.kind == "user" and waiting:
                yield from (replace(item, kind="result", parts=(), call_id=each) for each in waiting)
                waiting = []
                continue
            held = (text for text in self._served if item.kind == "assistant" and text in item.text)
            if not (text := max(held, key=len, default="")):
                yield item
                continue
            self._times[text] += 1
            step, reply = self._served[text], (text, self._times[text])
            ids = [f"text_{jsontext.digest([*reply, at])[:12]}" for at in range(len(step.calls))]
            # Whatever the agent put around the reply stays, to be compared.
            before, _, after = item.text.partition(text)
            yield from [replace(item, text=said)] if (said := before + (step.said or "")) else []
            for call_id, call in zip(ids, step.calls, strict=True):
                yield Item("call", jsontext.dumps(call.args or {}), call_id=call_id, name=call.tool)
            yield from [replace(item, text=after)] if after else []
            waiting = [] if reply in self._unanswered else ids


def _declared(arguments: list[str]) -> dict[str, Json]:
    properties = {name: {"type": "string"} for name in arguments}
    return {"parameters": {"type": "object", "properties": properties, "required": arguments}, _AS_TEXT: True}
