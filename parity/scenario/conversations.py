"""The `conversations` key of a scenario: steps for requests that are matched by content, not by order."""

from typing import Self

from pydantic import Field, model_validator

from parity.base.validation import Regex, StrictModel
from parity.scenario.step import Step

STEADY_TEXT = "Understood."
# What answers a request that a scenario did not foresee.
STEADY_STEP = Step(text=STEADY_TEXT, fit=True, repeat="forever")


class Conditions(StrictModel):
    """The conditions under which a request belongs to a conversation. Every one that is given must hold."""

    system: Regex | None = None
    """This regex must be found in the system prompt."""
    prompt: Regex | None = None
    """This regex must be found in the last user message."""
    model: Regex | None = None
    """This regex must be found in the model's name."""
    has_tools: bool | None = None
    """Says whether the request must offer tools, or must offer none."""
    output: Regex | None = None
    """The request must ask for structured output and offer no other tool. This regex must be found in the
    names of the output's fields, which are sorted and have spaces between them."""

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not (self.system or self.prompt or self.model or self.output) and self.has_tools is None:
            raise ValueError('give at least one of "system", "prompt", "model", "has_tools" and "output"')
        return self


class Conversation(StrictModel):
    """A sub-agent or a concurrent call. Its steps last for the whole scenario."""

    when: Conditions
    """A request belongs to this conversation if all of these hold."""
    model: list[Step] = []
    """These are the model's steps, which last for the whole scenario. Without any, each agent whose request
    fits gets a steady answer in its output schema, and is compared as a conversation of its own."""
    turn: int | None = Field(default=None, ge=1)
    """Only the requests of this turn belong to it. Turns count from 1."""
