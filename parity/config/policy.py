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
    "unanswered_call",
    "sandbox_refused",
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
    """Scenarios and `parity gate --milestone` name it by this."""
    title: str = ""
    """Reports show this beside the id."""
    scenarios: list[str] = []
    """Takes in the scenarios with these names or globs, unless they name a milestone themselves."""
    tags: list[str] = []
    """Takes in the scenarios with these tags, unless they name a milestone themselves."""


class Waiver(Strict):
    scenario: Words = "*"
    """Names the scenarios in which it applies. `*` matches anything."""
    path: Words = "*"
    """Names the findings that it covers, by their whole path. `*` matches anything, and brackets are
    literal."""
    cause: EditId | None = None
    """Holds the id of the cause that it covers. `parity accept` writes this."""
    edits: list[EditId] = []
    """Holds the ids of the exact changes that it covers. `parity accept` writes these."""
    reason: Words
    """Says why the difference is acceptable. Reports show it."""
    expires: date | None = None
    """The waiver is in force through this day, in UTC."""
    owner: str | None = None
    """Says who answers for it. Reports show it."""
    kind: Kind | None = None
    """Limits it to one kind of finding."""
    reference: JsonValue = None
    """Limits it to findings in which the reference has exactly this value."""
    candidate: JsonValue = None
    """Limits it to findings in which the candidate has exactly this value."""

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
    """Scenarios with these names or globs may be skipped without blocking the gate."""


class Fuzz(Strict):
    without: list[Family] = []
    """Leaves these families of cases out."""
    allow: list[str] = []
    """With `sandbox = false`, invented and imported calls may go to these tools. `*` stands for all."""
    values: dict[str, dict[str, Annotated[list[JsonValue], Field(min_length=1)]]] = {}
    """Gives the values to try, by tool and then by argument."""
