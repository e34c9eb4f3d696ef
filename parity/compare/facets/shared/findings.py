"""A difference between two traces, and the list that a comparison collects them in."""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from decimal import Decimal
from enum import StrEnum, auto
from typing import Literal

from pydantic import BaseModel, ConfigDict

from parity.base import Json, jsontext
from parity.base.userfile import Strict
from parity.base.yamltext import Location
from parity.compare.facets.shared.fields import ABSENT, Field, differing_fields
from parity.compare.facets.shared.paths import FindingPath
from parity.config.policy import Kind, Level
from parity.trace.model import FacetName
from parity.trace.placeholders import Likeness

_WEIGHT: dict[Level, int] = {"off": 0, "note": 1, "fail": 2}
# Where it shows that a request got another step than the script meant for it.
OFF_SCRIPT: tuple[str, ...] = (
    "tool_calls",
    "requests",
    "settle_phase",
    "exit_code",
    "final_text",
    "session_node_count",
)
OFF_SCRIPT += ("http_replies", "service_calls", "databases")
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


class Finding(Strict):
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
    # The reason of the waiver that covers it.
    waived: str | None = None
    # The reference differs from itself here.
    flaky: bool = False
    # Only a finding that fails has them.
    edits: list[Edit] = []

    @property
    def blocks(self) -> bool:
        return self.level == "fail" and self.waived is None


def failure(facet: str, path: FindingPath, reference: Json, candidate: Json, summary: str) -> Finding:
    """One that fails whatever the level of its facet, since the user asked for it in another way."""
    values = {"reference": reference, "candidate": candidate}
    return Finding(facet=facet, level="fail", path=path, summary=summary, **values)


class Role(StrEnum):
    REFERENCE = auto()
    CANDIDATE = auto()


class Findings:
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
        # Why not, by facet or path.
        self.not_compared: dict[str, str] = {}
        self.levels, self.named, self._waived = levels, named, waived
        self._ids = Likeness(seconds)
        # Findings that threw the script off, each with the facets in which that is bound to show.
        self._derailing: list[tuple[Finding, Collection[str]]] = []
        # By the id of a finding, an earlier one of which it is only another sign. Both are in `found`.
        self._restating: dict[int, Finding] = {}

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
        only_a_note: bool = False,
        is_loss: bool = False,
    ) -> None:
        """Either value may be ABSENT. A loss fails unless the user has set the facet's level."""
        if (level := self.levels[facet]) == "off":
            return
        level = "fail" if is_loss and facet not in self.named else level
        kind = "extra" if reference is ABSENT else "missing" if candidate is ABSENT else kind
        finding = Finding(
            facet=facet,
            level="note" if only_a_note else level,
            path=path,
            reference=_portable(reference),
            candidate=_portable(candidate),
            kind=kind,
            summary=summary or _SUMMARIES.get(kind, ""),
            context=context,
        )
        self.found.append(finding)

    def add_lone(
        self, facet: str, path: FindingPath, side: Role, value: Json, summary: str, context: str
    ) -> None:
        """What only one side has."""
        ours, theirs = (value, ABSENT) if side is Role.REFERENCE else (ABSENT, value)
        self.add(facet, path, ours, theirs, summary, context=context)

    def same(self, reference: Json, candidate: Json) -> bool:
        if reference is ABSENT or candidate is ABSENT:
            return reference is candidate
        if isinstance(reference, str) and isinstance(candidate, str):
            return self._ids.same(reference, candidate)
        return self._ids.same(jsontext.canonical(reference), jsontext.canonical(candidate))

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
        fields = [field for field in differing_fields(reference, candidate) if not self.same(*field[1:])]
        renamed, found = self._renamed(fields), {}
        # No field differs where the two only disagree on which ids are the same.
        for location, left, right in fields or [((), reference, candidate)]:
            news = f'the candidate calls it "{renamed[location][-1]}"' if location in renamed else ""
            words = "; ".join(filter(None, [summary, news]))
            self.add(facet, path.below(*location), left, right, words, context=context)
            found[location] = self.found[-1]
        for old, new in renamed.items():
            self.restated(found[old], [found[new]])

    def _renamed(self, fields: list[Field]) -> dict[Location, Location]:
        """Keys that are gone, each with the new one beside it that has its value."""
        new = defaultdict[Hashable, list[Location]](list)
        for at, ours, theirs in fields:
            if ours is ABSENT and at and isinstance(at[-1], str):
                new[at[:-1], jsontext.canonical(theirs)].append(at)
        return {
            at: waiting.pop(0)
            for at, ours, theirs in fields
            if theirs is ABSENT and (waiting := new[at[:-1], jsontext.canonical(ours)])
        }

    def restated(self, cause: Finding, effects: Iterable[Finding]) -> None:
        self._restating |= {id(effect): cause for effect in effects if effect is not cause}

    def explains(self, finding: Finding, facets: Collection[str]) -> None:
        self._derailing.append((finding, facets))

    def move(self, start: int, below: FindingPath) -> None:
        """Put the findings from `start` on below a path."""
        old = self.found[start:]
        new = {id(each): each.model_copy(update={"path": below.below(*each.path.parts)}) for each in old}
        self.found[start:] = new.values()
        self._derailing = [(new.get(id(cause), cause), facets) for cause, facets in self._derailing]
        self._restating = {
            id(new[effect]) if effect in new else effect: new.get(id(cause), cause)
            for effect, cause in self._restating.items()
        }

    def unexplained(self) -> list[Finding]:
        """What one of the others explains comes back once that is waived."""
        found = self.found
        for cause, facets in self._derailing:
            if cause.level == "fail" and any(each is cause for each in found):
                hidden = [facet for facet in facets if self.covers(cause.facet, facet)]
                found = [each for each in found if each is cause or each.facet not in hidden]
        left = set(map(id, found))
        return [
            each
            for each in found
            if id(first := self._restating.get(id(each))) not in left
            or not (first and self.covers(first.facet, each.facet) and first.level in ("fail", each.level))
        ]

    def covers(self, cause: str, effect: str) -> bool:
        """Whether a finding in `cause` is unwaived, and weighs enough to stand in for one in `effect`."""
        return cause not in self._waived and _WEIGHT[self.levels[cause]] >= _WEIGHT[self.levels[effect]]


def _portable(value: Json) -> Json:
    """Results are read by strict JSON parsers, which have no NaN or Infinity."""
    if isinstance(value, dict):
        return {key: _portable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_portable(item) for item in value]
    if isinstance(value, float | Decimal) and not math.isfinite(value):
        return jsontext.dumps(value)
    return None if value is ABSENT else value
