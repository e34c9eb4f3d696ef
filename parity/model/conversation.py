"""A request to the model in neutral form, which is the same whatever dialect it came in."""

from dataclasses import dataclass, field
from typing import Literal

from parity.base import Json, jsontext
from parity.base.patterns import has_match
from parity.model.output_schema import OutputSchema
from parity.scenario.conversations import Conditions

# The message for a request that was refused unread. Two such requests look equal, whatever they held.
TOO_LARGE = "The request is too large for parity."


@dataclass(frozen=True, slots=True)
class Item:
    """One piece of a conversation.

    The list of items is flat, because dialects group the same pieces into messages differently.
    """

    kind: Literal["system", "user", "assistant", "reasoning", "call", "result"]
    # For a call, its arguments as JSON text.
    text: str = ""
    # For a user message sent in several parts: the parts, which joined give `text`.
    parts: tuple[str, ...] = ()
    # Ties a result to its call. A dialect without ids makes them up by position.
    call_id: str = ""
    # For a call, the tool's name.
    name: str = ""
    # For a result. None where the dialect has no such flag.
    is_error: bool | None = None
    # What the real provider would object to, in the same words in every dialect.
    flaw: Literal["signature missing", "signature altered", "not as served"] | None = None
    # For a message of the user or the model: its `name` and `phase`, where the dialect has them.
    author: str = ""
    phase: str = ""
    # The fields that were sent with it and that nothing above holds, as a JSON object. Empty if it has none.
    extra: str = ""

    @property
    def labels(self) -> dict[str, Json]:
        """Those of its `name`, `phase` and `extra` that it has, as a trace holds them."""
        labels = {
            "name": self.author,
            "phase": self.phase,
            "extra": self.extra and jsontext.loads(self.extra),
        }
        return {key: value for key, value in labels.items() if value}


@dataclass(frozen=True)
class ModelRequest:
    items: list[Item]
    # By name, each as {"description": ..., "parameters": ...} and whatever else was declared.
    tools: dict[str, Json] = field(default_factory=dict)
    # Model settings, without those that are null. The output limit is always `max_tokens`.
    params: dict[str, Json] = field(default_factory=dict)
    stream: bool = False
    # The body as sent, for the fields that a reply echoes.
    body: dict[str, Json] = field(default_factory=dict)
    # How many of the model's messages have no text and no call. Those are not among `items`.
    empty_replies: int = 0
    # How it spells what the fields above read alike, as pairs such as ("assistant.content", "null").
    spelling: frozenset[tuple[str, str]] = frozenset()

    @property
    def system_text(self) -> str:
        return "\n".join(item.text for item in self.items if item.kind == "system")

    @property
    def last_prompt(self) -> str:
        prompts = [item.text for item in self.items if item.kind == "user"]
        return prompts[-1] if prompts else ""


class BadRequest(Exception):
    """A request that the real provider would refuse. Such a request uses up no step."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


def meets_conditions(request: ModelRequest, conditions: Conditions) -> bool:
    """Return whether a request belongs to the side call or conversation that has these conditions."""
    if conditions.has_tools is not None and conditions.has_tools != bool(request.tools):
        return False
    if conditions.output:
        output = OutputSchema.of(request.params, request.tools)
        if not (output and output.is_all_it_asks and has_match(conditions.output, output.fields)):
            return False
    model = str(request.params.get("model", ""))
    checks = [
        (conditions.system, request.system_text),
        (conditions.prompt, request.last_prompt),
        (conditions.model, model),
    ]
    return all(has_match(pattern, text) for pattern, text in checks if pattern)
