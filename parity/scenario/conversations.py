"""The `conversations` key of a scenario: steps for requests that are matched by content, not by order."""

from typing import Self

from pydantic import Field, model_validator

from parity.base.validation import Regex, StrictModel
from parity.scenario.step import Step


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

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not (self.system or self.prompt or self.model) and self.has_tools is None:
            raise ValueError('give at least one of "system", "prompt", "model" and "has_tools"')
        return self


class Conversation(StrictModel):
    """A sub-agent or a concurrent call. Its steps last for the whole scenario."""

    when: Conditions
    """A request belongs to this conversation if all of these hold."""
    model: list[Step] = Field(min_length=1)
    """These are the model's steps, which last for the whole scenario."""
