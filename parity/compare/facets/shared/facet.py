"""What every facet answers. The defaults suit one whose field in the trace holds any JSON."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple, Protocol

from parity.base import Json, jsontext
from parity.base.words import differs_beyond
from parity.compare.facets.shared.fields import ABSENT
from parity.compare.facets.shared.findings import Finding
from parity.compare.facets.shared.pair import TracePair
from parity.compare.facets.shared.paths import FindingPath, key_of
from parity.config.policy import Level
from parity.trace.model import Trace
from parity.trace.placeholders import unnumbered


@dataclass(frozen=True)
class Launch:
    """What came of one turn."""

    settle_phase: str
    # None where no process ended with the turn.
    exit_code: int | None
    stdout: str
    stderr: str


class Rewriter(Protocol):
    def text(self, text: str, facet: str, key: str | None = None) -> str: ...
    def value(self, value: Json, facet: str, key: str | None = None) -> Json: ...
    def arguments(self, args: str) -> str: ...


class Listed(NamedTuple):
    """A row in a report's picture of one run."""

    label: str
    text: str
    path: FindingPath


class Harm(IntEnum):
    """The worst first."""

    EFFECT = auto()
    REFUSAL = auto()
    ENDING = auto()
    TOLD = auto()
    WORDING = auto()


@dataclass(frozen=True)
class Place:
    """Where an edit is, in terms that are the same in every scenario."""

    service: str | None = None
    tool: str | None = None
    file: str | None = None
    key: str | None = None


@dataclass(frozen=True)
class DraftEdit:
    """An edit that has no place yet."""

    words: str
    # What changed, with the keys of an `ExactEdit` in a waiver.
    exact: dict[str, Json]
    # The change less its particulars. Edits with the same pattern have one cause.
    pattern: Json
    # Where it starts in each of two texts.
    at: tuple[int, int] | None = None
    # The key within the value, where a text holds keys and values.
    key: str | None = None
    # Whether the pattern is telling enough to be one cause in whichever facet it shows.
    spans_facets: bool = False
    is_wording: bool = False
    is_whole: bool = False
    # The pattern of another edit in the same value, which this one may be a part of.
    part_of: Json = None


def whole_values(reference: Json, candidate: Json) -> dict[str, Json]:
    """Return the `exact` of a change from one value to another. Either may be ABSENT."""
    values = {"old": reference, "new": candidate}
    return {name: jsontext.canonical(value) for name, value in values.items() if value is not ABSENT}


def values_of(finding: Finding) -> tuple[Json, Json]:
    """Return a finding's two values, with ABSENT for the side that has none."""
    reference = ABSENT if finding.kind == "extra" else finding.reference
    candidate = ABSENT if finding.kind == "missing" else finding.candidate
    return reference, candidate


class Facet:
    level: Level = "fail"
    # Findings on effects are shown ahead of those on wording.
    is_effect = False
    # Its values are those of fields, each of which can be wrong in one way in many scenarios.
    has_fields = False
    # Where neither trace has an occasional facet, nothing is missing.
    is_occasional = True
    is_masked = True
    # Other facets whose findings its comparison makes, so that it is needed even when it is switched off.
    also_finds: tuple[str, ...] = ()

    def __init__(self, name: str) -> None:
        self.name, self.path = name, FindingPath.of(name)

    @property
    def harm(self) -> Harm:
        return Harm.EFFECT if self.is_effect else Harm.TOLD

    def observe(self, launches: Sequence[Launch]) -> Json:
        """Its value, not yet masked, unless a driver or the stage puts that into the trace."""
        return None

    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        """Pass each of its texts in a trace through the rewriter, which masks them or numbers their ids."""
        if self.is_masked and document.get(self.name) is not None:
            document[self.name] = rewriter.value(document[self.name], self.name)

    def shows(self, trace: Trace) -> bool:
        return getattr(trace, self.name) is not None

    def why_not_compared(self, pair: TracePair) -> str | None:
        ours, theirs = map(self.shows, pair.traces)
        if ours and theirs:
            return None
        if ours or theirs:
            return f"the {'candidate' if ours else 'reference'}'s trace does not show it"
        return "neither trace shows it"

    def compare(self, pair: TracePair) -> None:
        ours, theirs = (getattr(trace, self.name) for trace in pair.traces)
        if not (isinstance(ours, dict) and isinstance(theirs, dict)):
            pair.findings.compare(self.name, self.path, ours, theirs)
            return
        # Taking them whole also pairs the ids in their keys.
        if pair.findings.same(ours, theirs):
            return
        for key in sorted(ours.keys() | theirs.keys()):
            pair.findings.compare(
                self.name, self.path.below(key), ours.get(key, ABSENT), theirs.get(key, ABSENT)
            )

    def unread(self, trace: Trace) -> Iterable[str]:
        """What could not be read, in words that fit where the other side could not read it either."""
        return ()

    def is_noise(self, finding: Finding, noise: Finding) -> bool:
        """Whether it lies within `noise`, in which two runs of the reference differ at the same path."""
        return not differs_beyond(noise.reference, noise.candidate, finding.candidate)

    def mask_key(self, finding: Finding) -> str | None:
        """The `key` of a mask for the finding. Empty for none, and None where no mask can reach it."""
        return "" if self.is_masked else None

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        """Return where a finding is. `traces` are the two that were compared, or empty ones."""
        parts = finding.path.parts
        if parts[0] == "turns":
            return Place()
        # The first index counts turns or entries, and so depends on the scenario.
        below = parts[2:] if isinstance(finding.path.item(self.name), int) else parts[1:]
        return Place(key=key_of(below))

    def draft_edits(self, finding: Finding) -> list[DraftEdit]:
        """Split a finding into its edits. With none, its two values are compared as texts or as a whole."""
        return []

    def shown(self, finding: Finding) -> tuple[Json, Json]:
        """The part of its two values to print."""
        return finding.reference, finding.candidate

    def absent(self, finding: Finding) -> str:
        """What to print for the side that lacks it."""
        return "(nothing)"

    def listed(self, trace: Trace) -> Iterable[Listed]:
        """Its rows below the conversation. What every run has is a part of the conversation instead."""
        if not (self.is_occasional and self.shows(trace)):
            return ()
        value = getattr(trace, self.name)
        return [Listed(self.name, value if isinstance(value, str) else jsontext.dumps(value), self.path)]


class FieldsFacet(Facet):
    """Calls, rows or responses, which are compared field by field."""

    is_effect = has_fields = True

    def mask_key(self, finding: Finding) -> str:
        return finding.path.last_key


class NamedFacet(Facet):
    """Files, screens or pages, which are compared by name."""

    is_effect = True

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        parts = finding.path.parts
        return Place(file=unnumbered(str(parts[1])), key=key_of(parts[2:]))
