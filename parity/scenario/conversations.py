"""Requests that are found by what they hold, and not by when they come."""

from typing import Self

from pydantic import Field, model_validator

from parity.base.userfile import Regex, Strict
from parity.scenario.step import Step


class Conditions(Strict):
    """Every one that is given must hold."""

    system: Regex | None = None
    prompt: Regex | None = None
    model: Regex | None = None
    has_tools: bool | None = None

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if not (self.system or self.prompt or self.model) and self.has_tools is None:
            raise ValueError('give at least one of "system", "prompt", "model" and "has_tools"')
        return self


class Conversation(Strict):
    """A sub-agent or a concurrent call. Its steps last for the whole scenario."""

    when: Conditions
    model: list[Step] = Field(min_length=1)
