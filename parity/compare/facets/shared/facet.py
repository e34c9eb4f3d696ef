"""The base classes of facets. The defaults suit a facet whose field in the trace holds any JSON."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple, Protocol

from parity.base import Json, jsontext
from parity.base.word_diff import differs_beyond_noise
from parity.compare.facets.shared.fields import ABSENT
from parity.compare.facets.shared.findings import Finding
from parity.compare.facets.shared.pair import TracePair
from parity.compare.facets.shared.paths import FindingPath, key_of
from parity.config.policy import Level
from parity.trace.model import Trace
from parity.trace.placeholders import unnumbered


@dataclass(frozen=True)
class Launch:
    """How one turn ended, and what the agent printed in it."""

    settle_phase: str
    # None where no process ended with the turn.
    exit_code: int | None
    stdout: str
    stderr: str


class Rewriter(Protocol):
    """Masks the texts of a trace, or numbers their ids. `facet` and `key` say where a text is."""

    def text(self, text: str, facet: str, key: str | None = None) -> str: ...
    def value(self, value: Json, facet: str, key: str | None = None) -> Json: ...
    def arguments(self, args: str) -> str: ...


class ReportRow(NamedTuple):
    """A row in the HTML report's timeline of one run."""

    label: str
    text: str
    path: FindingPath


class Harm(IntEnum):
    """What a difference affects, the worst first."""

    EFFECT = auto()
    REFUSAL = auto()
    ENDING = auto()
    # What the model is told.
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
    """One part of an agent's behaviour: how it is masked, compared and shown."""

    level: Level = "fail"
    # Findings on effects are shown ahead of those on wording.
    is_effect = False
    # Its values are those of fields, each of which can be wrong in one way in many scenarios.
    has_fields = False
    # An occasional facet that neither trace has is not reported as "not compared".
    is_occasional = True
    is_masked = True
    # Other facets whose findings its comparison makes, so that it is needed even when it is switched off.
    also_finds: tuple[str, ...] = ()

    def __init__(self, name: str) -> None:
        self.name = name
        self.path = FindingPath.of(name)

    @property
    def harm(self) -> Harm:
        return Harm.EFFECT if self.is_effect else Harm.TOLD

    def observe(self, launches: Sequence[Launch]) -> Json:
        """Return the facet's unmasked value for a run, or None if a driver or the stage records it."""
        return None

    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        """Pass each of the facet's texts in a trace through the rewriter, in place."""
        if self.is_masked and document.get(self.name) is not None:
            document[self.name] = rewriter.value(document[self.name], self.name)

    def shows(self, trace: Trace) -> bool:
        """Return whether the trace holds this facet."""
        return getattr(trace, self.name) is not None

    def why_not_compared(self, pair: TracePair) -> str | None:
        """Return why the facet cannot be compared in these traces, or None if it can."""
        in_reference = self.shows(pair.reference)
        in_candidate = self.shows(pair.candidate)
        if in_reference and in_candidate:
            return None
        if in_reference:
            return "the candidate's trace does not show it"
        if in_candidate:
            return "the reference's trace does not show it"
        return "neither trace shows it"

    def compare(self, pair: TracePair) -> None:
        """Add the facet's differences to `pair.findings`."""
        ours = getattr(pair.reference, self.name)
        theirs = getattr(pair.candidate, self.name)
        if not (isinstance(ours, dict) and isinstance(theirs, dict)):
            pair.findings.compare(self.name, self.path, ours, theirs)
            return
        # Comparing the whole values first also pairs the ids in their keys.
        if pair.findings.same(ours, theirs):
            return
        for key in sorted(ours.keys() | theirs.keys()):
            our_value = ours.get(key, ABSENT)
            their_value = theirs.get(key, ABSENT)
            pair.findings.compare(self.name, self.path.below(key), our_value, their_value)

    def unreadable_parts(self, trace: Trace) -> Iterable[str]:
        """Describe each part that could not be read. The words are used only if both sides give them."""
        return ()

    def is_noise(self, finding: Finding, noise: Finding) -> bool:
        """Return whether a finding lies within `noise`, a finding at its path between two reference runs."""
        return not differs_beyond_noise(noise.reference, noise.candidate, finding.candidate)

    def mask_key(self, finding: Finding) -> str | None:
        """Return the `key` of a mask for the finding: "" for no key, and None if no mask can reach it."""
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

    def display_values(self, finding: Finding) -> tuple[Json, Json]:
        """Return the part of each of a finding's two values that reports print."""
        return finding.reference, finding.candidate

    def absent_label(self, finding: Finding) -> str:
        """Return what reports print for the side that has no value."""
        return "(nothing)"

    def report_rows(self, trace: Trace) -> Iterable[ReportRow]:
        """Return the facet's rows below the conversation. A facet of every run is shown within it instead."""
        if not (self.is_occasional and self.shows(trace)):
            return ()
        value = getattr(trace, self.name)
        text = value if isinstance(value, str) else jsontext.dumps(value)
        return [ReportRow(self.name, text, self.path)]


class FieldsFacet(Facet):
    """Calls, rows or responses, which are compared field by field."""

    is_effect = True
    has_fields = True

    def mask_key(self, finding: Finding) -> str | None:
        return finding.path.last_key


class NamedFacet(Facet):
    """Files, screens or pages, which are compared by name."""

    is_effect = True

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        parts = finding.path.parts
        return Place(file=unnumbered(str(parts[1])), key=key_of(parts[2:]))
