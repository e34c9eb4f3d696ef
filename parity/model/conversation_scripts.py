"""The scripts of a scenario's `conversations`, and which of them a request belongs to."""

import re
import zlib
from collections.abc import Mapping

from parity.model.conversation import ModelRequest, meets_conditions
from parity.model.output_schema import OutputSchema
from parity.model.script import Script
from parity.scenario.conversations import STEADY_STEP, Conversation

_LABEL_WORDS = 6
_NUMBERS_FOR_LABELS = 10_000


class ConversationScripts:
    def __init__(self, conversations: Mapping[str, Conversation] = {}, max_requests: int = 100) -> None:
        self._conversations = conversations
        self._max_requests = max_requests
        self.scripts = {
            name: Script(each.model, max_requests) for name, each in conversations.items() if each.model
        }

    def __len__(self) -> int:
        return len(self._conversations)

    def begin_turn(self) -> None:
        """Start the count that ends `repeat: forever` afresh."""
        for script in self.scripts.values():
            script.served.clear()

    def scripted(self, request: ModelRequest, turn: int) -> str:
        """Return the name of the conversation that has steps for the request, or "" if none has."""
        return next((name for name in self._matching(request, turn) if name in self.scripts), "")

    def steady(self, request: ModelRequest, turn: int) -> str:
        """Return a name for the request's asker if a conversation without steps takes it, or else ""."""
        messages = [item for item in request.items if item.kind != "system"]
        # Whoever sends a tool's result back goes on with the turn's own conversation.
        if messages and messages[-1].kind == "result":
            return ""
        for name in self._matching(request, turn):
            own_name = f"{name}-{_label(request)}".removesuffix("-")
            self.scripts.setdefault(own_name, Script([STEADY_STEP], self._max_requests))
            return own_name
        return ""

    def number_of(self, name: str) -> int:
        """Return a number for a conversation that no race decides. The turn's own has 0."""
        names = ["", *self._conversations]
        if name in names:
            return names.index(name)
        return len(names) + zlib.crc32(name.encode()) % _NUMBERS_FOR_LABELS

    def _matching(self, request: ModelRequest, turn: int) -> list[str]:
        return [
            name
            for name, each in self._conversations.items()
            if each.turn in (None, turn + 1) and meets_conditions(request, each.when)
        ]


def _label(request: ModelRequest) -> str:
    """Return the first fields that the request asks for, and its first words."""
    output = OutputSchema.of(request.params, request.tools)
    fields = re.findall(r"[A-Za-z_]+", output.fields)[:2] if output else []
    first_text = request.items[0].text[:200] if request.items else ""
    words = re.findall(r"[a-z]+", first_text.lower())[:_LABEL_WORDS]
    return "-".join([*fields, *words])[:80]
