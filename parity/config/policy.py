"""What a project accepts, and in which order it must hold."""

from datetime import date
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import Field, PrivateAttr, StringConstraints, model_validator

from parity.base import Json, jsontext
from parity.base.validation import JsonValue, StrictModel, to_plain_data
from parity.scenario.enums import Family
from parity.trace.model import FacetName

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


class Milestone(StrictModel):
    id: Words
    """Scenarios and `parity gate --milestone` name it by this."""
    title: str = ""
    """Reports show this beside the id."""
    scenarios: list[str] = []
    """Takes in the scenarios with these names or globs, unless they name a milestone themselves."""
    tags: list[str] = []
    """Takes in the scenarios with these tags, unless they name a milestone themselves."""


class ExactEdit(StrictModel):
    facet: FacetName
    """Names the facet in which the edit shows."""
    conversation: str | None = None
    """Names the sub-agent's conversation, where it is not the main one."""
    service: str | None = None
    """Names the service or the database."""
    tool: str | None = None
    """Names the tool, or the method and path of an HTTP call. `*` stands for a part of a path that holds an
    id."""
    file: str | None = None
    """Names the file, the screen or the page."""
    key: str | None = None
    """Names the field, also within a text that holds keys and values."""
    scenario: str | None = None
    """Names the scenario, for an ending or a failed check that nothing else tells apart from another."""
    served: str | None = None
    """Names the fault of the model after which the edit shows."""
    old: str | None = None
    """Holds the reference's whole value as JSON. It is left out where only the candidate has a value."""
    new: str | None = None
    """Holds the candidate's whole value as JSON. It is left out where only the reference has a value."""
    removed: str | None = None
    """Holds a part of a text that only the reference has. `{name}` stands for that argument of the call."""
    added: str | None = None
    """Holds a part of a text that only the candidate has. `{name}` stands for that argument of the call."""
    at: Literal["start", "line start", "inside", "line end", "end"] | None = None
    """Says where in the text a part was removed or added."""
    after: str | None = None
    """Holds the word that comes before the edit in its line."""
    times: int | None = None
    """Says how often the line was removed or added, where that is more than once."""
    cut_at: int | None = None
    """Holds the length to which the candidate cuts a text."""
    more: list[int] | None = None
    """Says by how much the candidate's count is higher, in each turn in which the counts differ."""
    conversion: Literal["upper", "lower", "NFC", "NFD", "to text", "to number"] | None = None
    """Names a rule that gives the candidate's value from the reference's."""
    factor: str | None = None
    """Holds the factor by which the candidate's number differs, such as "100" or "0.001"."""


class Waiver(StrictModel):
    scenario: Words = "*"
    """Names the scenarios in which it applies. `*` matches anything."""
    path: Words = "*"
    """Names the findings that it covers, by their whole path. `*` matches anything, and brackets are
    literal."""
    covers: list[ExactEdit] = []
    """Lists the edits that it covers, each with its place. `parity accept` writes these."""
    consequences: list[ExactEdit] = []
    """Lists edits that it covers only in a scenario that also shows one of those under `covers`."""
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
    cause: EditId | None = None
    """Holds the id of a cause, in a waiver by id. `parity accept` rewrites such a waiver with `covers`."""
    edits: list[EditId] = []
    """Holds the ids of the edits, in a waiver by id."""

    _covered_ids: frozenset[str] = PrivateAttr()
    _consequence_ids: frozenset[str] = PrivateAttr()

    def model_post_init(self, context: object) -> None:
        self._covered_ids = frozenset(edit_id(to_plain_data(edit)) for edit in self.covers)
        self._consequence_ids = frozenset(edit_id(to_plain_data(edit)) for edit in self.consequences)

    @model_validator(mode="after")
    def _says_what_it_covers(self) -> Self:
        is_by_id = bool(self.cause or self.edits)
        if "covers" in self.model_fields_set or self.consequences:
            if not self.covers:
                raise ValueError('"covers" lists no edit. List one, or remove the waiver')
            if is_by_id:
                raise ValueError('a waiver with "covers" has no "cause" or "edits". Remove those')
            return self
        for key in ("cause", "edits") if is_by_id else ("scenario", "path"):
            if key not in self.model_fields_set:
                raise ValueError(
                    f'the key "{key}" is missing. A waiver has "scenario" and "path", '
                    'or the "covers" that parity accept writes'
                )
        return self

    @property
    def is_exact(self) -> bool:
        """Whether it names edits, and not all that differs at a path."""
        return bool(self.covers or self.cause)

    def covered_among(self, edit_ids: set[str]) -> set[str]:
        """Return those of one scenario's edits that `covers` and `consequences` cover."""
        if self._covered_ids.isdisjoint(edit_ids):
            return set()
        return edit_ids & (self._covered_ids | self._consequence_ids)

    def in_force(self, today: date) -> bool:
        return self.expires is None or today <= self.expires


def edit_id(*parts: Json) -> str:
    """Return the short digest by which results name an edit or a cause."""
    return jsontext.digest(list(parts))[:12]


class Gate(StrictModel):
    allow_skips: list[str] = []
    """Scenarios with these names or globs may be skipped without blocking the gate."""
    min_coverage: float | None = Field(default=None, ge=0, le=1, strict=True)
    """Demands that this share of the changed lines runs, or for a port of the reference's lines. Without it,
    some changed line of the agent's own code must run, and `0` lifts that."""


class Fuzz(StrictModel):
    without: list[Family] = []
    """Leaves these families of cases out."""
    allow: list[str] = []
    """With `sandbox = false`, invented and imported calls may go to these tools. `*` stands for all."""
    values: dict[str, dict[str, Annotated[list[JsonValue], Field(min_length=1)]]] = {}
    """Gives the values to try, by tool and then by argument."""
