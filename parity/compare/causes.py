"""Grouping the edits of many scenarios into causes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from parity.base import Json
from parity.compare.edits import edits_of
from parity.compare.facets.registry import FACETS
from parity.compare.facets.shared import Edit, Finding
from parity.compare.facets.shared.facet import Harm
from parity.compare.text_edits import MIN_REWORDING
from parity.compare.titles import title_of


class Occurrence(NamedTuple):
    """One edit in one scenario."""

    scenario: str
    finding: Finding
    edit: Edit

    @property
    def is_in_ending(self) -> bool:
        """Whether the runs themselves end differently here, and not only their answers."""
        return FACETS[self.finding.facet].harm is Harm.ENDING

    @property
    def harm(self) -> Harm:
        is_refusal = self.finding.path.parts[:2] == ("checks", "provider_refuses")
        if is_refusal:
            return Harm.REFUSAL
        harm = FACETS[self.finding.facet].harm
        # Another answer altogether, such as an error or a refusal that is gone, is another outcome.
        return Harm.ENDING if harm is Harm.WORDING and not self.edit.is_partial else harm

    @property
    def size(self) -> tuple[int, int]:
        characters = len(str(self.finding.reference)) + len(str(self.finding.candidate))
        return len(self.finding.edits), characters


@dataclass
class Cause:
    id: str
    # Its own edits, and those that only follow from them.
    own: list[Occurrence] = field(default_factory=list)
    consequences: list[Occurrence] = field(default_factory=list)

    @property
    def occurrences(self) -> list[Occurrence]:
        return self.own + self.consequences

    @cached_property
    def scenarios(self) -> list[str]:
        return sorted({each.scenario for each in self.occurrences})

    @cached_property
    def example(self) -> Occurrence:
        """The smallest of its own edits that do the most harm."""
        return min(self.own, key=lambda each: (each.harm, each.size))

    @property
    def title(self) -> str:
        """One sentence on what the candidate does differently."""
        return title_of(self.example.finding, self.example.edit, self.words)

    @property
    def words(self) -> str:
        """The example's edit in a few words."""
        _, finding, edit = self.example
        in_same_value = {each.edit.cause for each in self.occurrences if each.finding is finding}
        if edit.is_wording and len(in_same_value) >= MIN_REWORDING:
            return f"reworded in {len(in_same_value)} places, such as {edit.words}"
        if finding.kind in ("changed", "count"):
            return edit.words
        # The words for what only one side has do not say what that is.
        return f"{finding.path}: {edit.words}"

    @cached_property
    def harm(self) -> Harm:
        return min(each.harm for each in self.occurrences)

    @cached_property
    def bearing(self) -> str | None:
        """What the candidate breaks or else what it fixes, where a check or an `expect` tells."""
        bearings = [each.edit.bearing for each in self.occurrences if each.edit.bearing]
        return min(bearings, key=lambda words: (not words.startswith("breaks"), words), default=None)

    @cached_property
    def others(self) -> list[Occurrence]:
        """One occurrence of each edit but the example's. Accepting the cause covers these too."""
        firsts = {self.example.edit.id: self.example}
        for each in self.occurrences:
            firsts.setdefault(each.edit.id, each)
        return list(firsts.values())[1:]

    @property
    def shows_ending(self) -> bool:
        """Whether the example's two runs end differently because of it."""
        scenario = self.example.scenario
        return any(each.scenario == scenario and each.is_in_ending for each in self.occurrences)

    @property
    def can_be_accepted(self) -> bool:
        """A scenario's own `expect` and its cassette are to be changed, and not waived."""
        return self.example.finding.path.parts[0] not in ("expect", "cassette")

    def as_json(self) -> dict[str, Json]:
        return {
            "id": self.id,
            "harm": self.harm.name.lower(),
            "title": self.title,
            "edit": self.words,
            "bearing": self.bearing,
            "scenarios": self.scenarios,
            "example": {"scenario": self.example.scenario, "path": self.example.finding.path},
            "edits": sorted({each.edit.id for each in self.occurrences}),
        }


def find_causes(findings: Mapping[str, Iterable[Finding]]) -> list[Cause]:
    """Return the causes of what still fails, the most harmful first. `findings` are by scenario."""
    occurrences = []
    for scenario, own_findings in findings.items():
        for finding in own_findings:
            if finding.blocks and not finding.flaky:
                open_edits = [edit for edit in edits_of(finding) if edit.accepted is None]
                occurrences += [Occurrence(scenario, finding, edit) for edit in open_edits]
    return group_into_causes(occurrences)


def group_into_causes(occurrences: list[Occurrence]) -> list[Cause]:
    """Put each edit under the cause that it follows in its scenario, or else under its own."""
    shown = {(each.scenario, each.edit.cause) for each in occurrences}
    # Words that differ where nothing else does are a bug of their own, wherever else they show.
    independent = {
        each.edit.cause
        for each in occurrences
        if each.edit.is_partial and (each.scenario, each.edit.follows) not in shown
    }
    own: dict[str, list[Occurrence]] = defaultdict(list)
    followers = []
    for each in occurrences:
        edit = each.edit
        if (
            (each.scenario, edit.follows) in shown
            and edit.follows != edit.cause
            and edit.cause not in independent
        ):
            followers.append(each)
        else:
            own[edit.cause].append(each)
    causes = {cause_id: Cause(cause_id, own=members) for cause_id, members in own.items()}
    for each in followers:
        # What it follows may itself have been put under another cause.
        cause = causes.get(each.edit.follows or "")
        if cause:
            cause.consequences.append(each)
        else:
            causes.setdefault(each.edit.cause, Cause(each.edit.cause)).own.append(each)
    return sorted(causes.values(), key=_rank)


def _rank(cause: Cause) -> tuple[Harm, bool, bool, int, str]:
    breaks = (cause.bearing or "").startswith("breaks")
    return cause.harm, not breaks, cause.example.edit.is_wording, -len(cause.scenarios), cause.id
