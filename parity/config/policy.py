"""What a project accepts, and in which order it must hold."""

from datetime import date
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from parity.base.userfile import JsonValue, Strict
from parity.scenario.kinds import Family

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
EditId = Annotated[str, StringConstraints(pattern="^[0-9a-f]{12}$")]
Level = Literal["fail", "note", "off"]
# How two values differ. "missing" is missing from the candidate, and "extra" is extra in it.
Kind = Literal["changed", "missing", "extra", "order", "count"]
# Faults that one run shows by itself, so that both sides can share them without a difference.
Check = Literal[
    "call_without_result",
    "result_without_call",
    "repeated_id",
    "invalid_unicode",
    "silent_failure",
    "tool_not_offered",
    "unknown_path",
    "provider_refuses",
    "tool_failed",
    "runaway",
    "racing_requests",
    "page_error",
]
# What a suggested waiver has in the place of its reason.
NO_REASON = "Say why this is acceptable."


def is_no_reason(reason: str) -> bool:
    return reason.rstrip(".").lower() == NO_REASON.rstrip(".").lower()


def matches(pattern: str, text: str) -> bool:
    """`*` matches anything. Brackets are literal, because paths are full of them."""
    return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]"))


class Milestone(Strict):
    id: Words
    title: str = ""
    # These take in scenarios that name no milestone themselves.
    scenarios: list[str] = []
    tags: list[str] = []


class Waiver(Strict):
    scenario: Words = "*"
    path: Words = "*"
    # The id of a cause, and those of the edits that go with it. `parity accept` writes both.
    cause: EditId | None = None
    edits: list[EditId] = []
    reason: Words
    expires: date | None = None
    owner: str | None = None
    kind: Kind | None = None
    reference: JsonValue = None
    candidate: JsonValue = None

    @model_validator(mode="after")
    def _says_what(self) -> Self:
        needed = ("cause", "edits") if self.cause or self.edits else ("scenario", "path")
        if lacking := [key for key in needed if key not in self.model_fields_set]:
            raise ValueError(
                f'the key "{lacking[0]}" is missing. A waiver has "scenario" and "path", '
                'or the "cause" and "edits" that parity accept writes'
            )
        return self

    def in_force(self, today: date) -> bool:
        return self.expires is None or today <= self.expires


class Gate(Strict):
    allow_skips: list[str] = []


class Fuzz(Strict):
    without: list[Family] = []
    allow: list[str] = []
    # By tool and argument.
    values: dict[str, dict[str, Annotated[list[JsonValue], Field(min_length=1)]]] = {}
