"""A difference between two traces, and the list that a comparison collects them in."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from decimal import Decimal
from enum import StrEnum, auto
from typing import Literal

from pydantic import BaseModel, ConfigDict

from parity.base import Json, jsontext
from parity.base.validation import StrictModel
from parity.base.yamltext import Location
from parity.compare.exceptions import Allowed
from parity.compare.facets.shared.fields import ABSENT, Field, differing_fields
from parity.compare.facets.shared.paths import FindingPath
from parity.config.policy import Kind, Level
from parity.trace.model import FacetName
from parity.trace.placeholders import PlaceholderMatcher

_WEIGHT: dict[Level, int] = {"off": 0, "note": 1, "fail": 2}
# The facets that differ once a request has got another step than the script meant for it.
OFF_SCRIPT_FACETS = (
    "tool_calls",
    "requests",
    "settle_phase",
    "exit_code",
    "final_text",
    "session_node_count",
    "http_replies",
    "service_calls",
    "databases",
)
_SUMMARIES = {"missing": "only the reference has it", "extra": "only the candidate has it"}


class Edit(BaseModel):
    """One of the changes that a finding is made of."""

    # Stored results may hold further hints for grouping, which are kept as they are.
    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    # The digest of `exact`, so it is the same in every scenario.
    id: str
    # The id of its cause, which it shares with the edits of the same kind.
    cause: str
    words: str
    # The place and the change, with the keys of an `ExactEdit` in a waiver.
    exact: dict[str, Json] = {}
    # Where it starts in each of two texts.
    at: list[int] | None = None
    # Only words changed, and no number, id or line end.
    is_wording: bool = False
    # Nothing of the text was kept.
    is_whole: bool = False
    # The cause, in the same scenario, that it only follows from.
    follows: str | None = None
    # For another ending: the last error of the side that failed.
    error: str | None = None
    # What the candidate fixes or breaks by it.
    bearing: str | None = None
    # The reason of the waiver that covers it.
    accepted: str | None = None
    # The mark of each waiver by id that lists it.
    listed_by: list[str] = []

    @property
    def is_partial(self) -> bool:
        """Whether it changes a part of a text and leaves the rest."""
        return self.at is not None and not self.is_whole


class Finding(StrictModel):
    facet: FacetName
    level: Literal["fail", "note"]
    path: FindingPath
    reference: Json = None
    candidate: Json = None
    kind: Kind = "changed"
    # Words for what the values do not say by themselves.
    summary: str = ""
    # What else must be alike for two findings to have one cause, such as the tool or the fault served.
    context: str = ""
    # For one that fails: the call, the model's reply or the prompt that led to it.
    input: str | None = None
    # The reason of the waiver that covers it.
    waived: str | None = None
    # The reference differs from itself here.
    flaky: bool = False
    # Only a finding that fails has them.
    edits: list[Edit] = []

    @property
    def blocks(self) -> bool:
        return self.level == "fail" and self.waived is None


def failing_finding(facet: str, path: FindingPath, reference: Json, candidate: Json, summary: str) -> Finding:
    """Return a finding that fails whatever its facet's level, for a check or `expect` that the user set."""
    return Finding(
        facet=facet, level="fail", path=path, reference=reference, candidate=candidate, summary=summary
    )


class Role(StrEnum):
    REFERENCE = auto()
    CANDIDATE = auto()

    @property
    def other(self) -> "Role":
        return Role.CANDIDATE if self is Role.REFERENCE else Role.REFERENCE


class Findings:
    """Collects the findings of one comparison, and tracks which of them only follow from others."""

    def __init__(
        self,
        levels: Mapping[str, Level],
        named: Collection[str] = (),
        waived: Collection[str] = (),
        seconds: tuple[float, float] = (math.inf, math.inf),
    ) -> None:
        """The user chose the level of the `named` facets, and accepts a finding in the `waived` ones.

        `seconds` is how long each run took.
        """
        self.found: list[Finding] = []
        # By facet or path, the reason that it was not compared.
        self.not_compared: dict[str, str] = {}
        self.levels = levels
        self.named = named
        self._waived = waived
        self._ids = PlaceholderMatcher(seconds)
        # Findings that threw the script off, each with the facets in which that is bound to show.
        self._derailing: list[tuple[Finding, Collection[str]]] = []
        # By the `id` of a finding, the finding that it only restates. Both are in `found`.
        self._restated_causes: dict[int, Finding] = {}

    def add(
        self,
        facet: str,
        path: FindingPath,
        reference: Json,
        candidate: Json,
        summary: str = "",
        *,
        kind: Kind = "changed",
        context: str = "",
        allowed: Allowed | None = None,
    ) -> None:
        """Add a finding, unless its facet is off.

        Either value may be ABSENT. `allowed` is the reason for which the finding is only a note.
        """
        level = self.levels[facet]
        if level == "off":
            return
        if allowed:
            level = "note"
        if reference is ABSENT:
            kind = "extra"
        elif candidate is ABSENT:
            kind = "missing"
        finding = Finding(
            facet=facet,
            level=level,
            path=path,
            reference=_as_strict_json(reference),
            candidate=_as_strict_json(candidate),
            kind=kind,
            summary=summary or _SUMMARIES.get(kind, ""),
            context=context,
        )
        self.found.append(finding)

    def add_one_sided(
        self, facet: str, path: FindingPath, side: Role, value: Json, summary: str, context: str = ""
    ) -> None:
        """Add a finding for a value that only `side` has."""
        if side is Role.REFERENCE:
            self.add(facet, path, value, ABSENT, summary, context=context)
        else:
            self.add(facet, path, ABSENT, value, summary, context=context)

    def same(self, reference: Json, candidate: Json) -> bool:
        """Return whether two values are the same.

        This pairs the ids in them for the rest of the comparison, so the order of the calls matters.
        """
        if reference is ABSENT or candidate is ABSENT:
            return reference is candidate
        if isinstance(reference, str) and isinstance(candidate, str):
            return self._ids.same(reference, candidate)
        return self._ids.same(jsontext.canonical(reference), jsontext.canonical(candidate))

    def without_same(self, fields: list[Field]) -> list[Field]:
        """Return the fields whose two values still differ once their ids are paired."""
        return [(location, ours, theirs) for location, ours, theirs in fields if not self.same(ours, theirs)]

    def compare(
        self,
        facet: str,
        path: FindingPath,
        reference: Json,
        candidate: Json,
        summary: str = "",
        context: str = "",
    ) -> None:
        """Add a finding for each field in which two JSON values differ."""
        if self.levels[facet] == "off" or self.same(reference, candidate):
            return
        fields = self.without_same(differing_fields(reference, candidate))
        renamed = _renamed_keys(fields)
        if not fields:
            # The two only disagree on which ids are the same.
            fields = [((), reference, candidate)]
        added = {}
        for location, ours, theirs in fields:
            remarks = [summary] if summary else []
            if location in renamed:
                remarks.append(f'the candidate calls it "{renamed[location][-1]}"')
            self.add(facet, path.below(*location), ours, theirs, "; ".join(remarks), context=context)
            added[location] = self.found[-1]
        for old, new in renamed.items():
            self.mark_restated(added[old], [added[new]])

    def mark_restated(self, cause: Finding, effects: Iterable[Finding]) -> None:
        """Record that each of the `effects` is only another sign of `cause`."""
        for effect in effects:
            if effect is not cause:
                self._restated_causes[id(effect)] = cause

    def mark_derailing(self, finding: Finding, facets: Collection[str]) -> None:
        """Record that a finding threw the script off, which explains all other findings in `facets`."""
        self._derailing.append((finding, facets))

    def move_below(self, path: FindingPath, start: int) -> None:
        """Put `path` in front of the path of each finding from index `start` on."""
        moved = {}
        for finding in self.found[start:]:
            moved[id(finding)] = finding.model_copy(update={"path": path.below(*finding.path.parts)})
        self.found[start:] = moved.values()

        self._derailing = [(moved.get(id(cause), cause), facets) for cause, facets in self._derailing]
        restated_causes = {}
        for effect_id, cause in self._restated_causes.items():
            new_id = id(moved[effect_id]) if effect_id in moved else effect_id
            restated_causes[new_id] = moved.get(id(cause), cause)
        self._restated_causes = restated_causes

    def unexplained(self) -> list[Finding]:
        """Return the findings that no other explains. A finding in a waived facet explains nothing."""
        remaining = self.found
        for cause, facets in self._derailing:
            if cause.level == "fail" and any(finding is cause for finding in remaining):
                hidden = [facet for facet in facets if self.can_stand_in(cause.facet, facet)]
                remaining = [each for each in remaining if each is cause or each.facet not in hidden]
        remaining_ids = {id(finding) for finding in remaining}
        return [finding for finding in remaining if not self._restates_one_of(finding, remaining_ids)]

    def _restates_one_of(self, finding: Finding, finding_ids: set[int]) -> bool:
        cause = self._restated_causes.get(id(finding))
        if cause is None or id(cause) not in finding_ids:
            return False
        return self.can_stand_in(cause.facet, finding.facet) and cause.level in ("fail", finding.level)

    def can_stand_in(self, cause: str, effect: str) -> bool:
        """Return whether a finding in the facet `cause` may be reported in place of one in `effect`.

        It may if `cause` has no waived finding, and its level is at least as strict.
        """
        return cause not in self._waived and _WEIGHT[self.levels[cause]] >= _WEIGHT[self.levels[effect]]

    def has_failure_in(self, *facets: str) -> bool:
        """Return whether one of these facets has a failing finding so far, and none that is waived."""
        failing = {finding.facet for finding in self.found if finding.level == "fail"}
        return any(facet in failing and self.is_unwaived(facet) for facet in facets)

    def unless_strict(self, facet: str, allowed: Allowed | None) -> Allowed | None:
        """Return `allowed`, or None if the user has set the facet to "fail" to catch every difference."""
        return None if facet in self.named else allowed

    def is_unwaived(self, facet: str) -> bool:
        """Return whether a facet has no waived finding, so that one of its findings may hide its others."""
        return facet not in self._waived


def _renamed_keys(fields: list[Field]) -> dict[Location, Location]:
    """Map each key that is gone to a new key beside it that has its value."""
    new_keys = defaultdict[Hashable, list[Location]](list)
    for location, ours, theirs in fields:
        if ours is ABSENT and location and isinstance(location[-1], str):
            new_keys[location[:-1], jsontext.canonical(theirs)].append(location)
    renamed = {}
    for location, ours, theirs in fields:
        if theirs is ABSENT:
            waiting = new_keys[location[:-1], jsontext.canonical(ours)]
            if waiting:
                renamed[location] = waiting.pop(0)
    return renamed


def _as_strict_json(value: Json) -> Json:
    """Return the value with NaN and Infinity as text, which strict parsers need, and None for ABSENT."""
    if isinstance(value, dict):
        return {key: _as_strict_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_strict_json(item) for item in value]
    if isinstance(value, float | Decimal) and not math.isfinite(value):
        return jsontext.dumps(value)
    return None if value is ABSENT else value
