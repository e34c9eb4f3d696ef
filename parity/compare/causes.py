"""The edits of many scenarios, as few causes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from parity.base import Json
from parity.compare.edits import edits_of
from parity.compare.facets.shared import Edit, Finding
from parity.compare.facets.shared.facet import Harm
from parity.compare.facets.table import FACETS

# So many changes of wording that come together are one message that was written anew.
_FEWEST_OF_A_REWORDING = 4
_TOGETHER = 0.8


class Sighting(NamedTuple):
    scenario: str
    finding: Finding
    edit: Edit

    @property
    def harm(self) -> Harm:
        is_refusal = self.finding.path.parts[:2] == ("checks", "provider_refuses")
        return Harm.REFUSAL if is_refusal else FACETS[self.finding.facet].harm

    @property
    def size(self) -> tuple[int, int]:
        values = self.finding.reference, self.finding.candidate
        return len(self.finding.edits), sum(len(str(value)) for value in values)


@dataclass
class Cause:
    id: str
    # Its own edits, and then what only follows from them.
    own: list[Sighting] = field(default_factory=list)
    consequences: list[Sighting] = field(default_factory=list)

    @property
    def sightings(self) -> list[Sighting]:
        return self.own + self.consequences

    @cached_property
    def scenarios(self) -> list[str]:
        return sorted({each.scenario for each in self.sightings})

    @cached_property
    def example(self) -> Sighting:
        """The smallest of those that do the most harm."""
        example = min(self.own, key=lambda each: (each.harm, each.size))
        beside = [each for each in self.sightings if each.finding is example.finding]
        # A reworded message is best shown from where it first differs.
        is_reworded = len({each.edit.cause for each in beside}) >= _FEWEST_OF_A_REWORDING
        return min(beside, key=lambda each: each.edit.at or []) if is_reworded else example

    @property
    def title(self) -> str:
        """The words for what only one side has do not say what that is."""
        _, finding, edit = self.example
        beside = {each.edit.cause for each in self.sightings if each.finding is finding}
        if edit.is_wording and len(beside) >= _FEWEST_OF_A_REWORDING:
            return f"reworded in {len(beside)} places, such as {edit.words}"
        return edit.words if finding.kind in ("changed", "count") else f"{finding.path}: {edit.words}"

    @cached_property
    def harm(self) -> Harm:
        return min(each.harm for each in self.sightings)

    @cached_property
    def bearing(self) -> str | None:
        """That the candidate breaks something outweighs that it mends something."""
        return min(filter(None, (each.edit.bearing for each in self.sightings)), default=None)

    @cached_property
    def others(self) -> list[Sighting]:
        """One of each edit, but for the example's. Accepting the cause covers these too."""
        firsts = {each.edit.id: each for each in reversed([self.example, *self.sightings])}
        return [each for each in self.sightings if firsts[each.edit.id] is each is not self.example]

    @property
    def ids(self) -> set[str]:
        """What its waiver lists: each edit, and each cause that was merged into it."""
        return {each.edit.id for each in self.sightings} | {each.edit.cause for each in self.own} - {self.id}

    @property
    def shows_ending(self) -> bool:
        """Whether the example's runs end unlike each other because of it."""
        own = (each for each in self.sightings if each.scenario == self.example.scenario)
        return any(each.harm is Harm.ENDING for each in own)

    @property
    def can_be_accepted(self) -> bool:
        """A scenario's own `expect` and its cassette are to be changed, and not waived."""
        return self.example.finding.path.parts[0] not in ("expect", "cassette")

    def as_json(self) -> dict[str, Json]:
        scenario, finding, _ = self.example
        return {
            "id": self.id,
            "harm": self.harm.name.lower(),
            "edit": self.title,
            "bearing": self.bearing,
            "scenarios": self.scenarios,
            "example": {"scenario": scenario, "path": finding.path},
            "edits": sorted(self.ids),
        }


def is_open(finding: Finding, edit: Edit) -> bool:
    return finding.blocks and not finding.flaky and edit.accepted is None


def find_causes(
    findings: Mapping[str, Iterable[Finding]], wanted: Callable[[Finding, Edit], bool] = is_open
) -> list[Cause]:
    """The most harmful first. `findings` are by scenario."""
    seen = [
        Sighting(name, finding, edit)
        for name, own in findings.items()
        for finding in own
        for edit in finding.edits or _worked_out(finding, wanted)
        if wanted(finding, edit)
    ]
    causes: dict[str, Cause] = {}
    attributed = [*_attributed(_as_their_twins(seen))]
    merged = _merged([each.edit for each, lead in attributed if each.edit.cause == lead])
    for sighting, lead in attributed:
        cause = causes.setdefault(id_ := merged.get(lead, lead), Cause(id_))
        (cause.own if sighting.edit.cause == lead else cause.consequences).append(sighting)
    return sorted(causes.values(), key=_rank)


def _worked_out(finding: Finding, wanted: Callable[[Finding, Edit], bool]) -> list[Edit]:
    """That takes long, so not for a finding of which no edit would be wanted."""
    return edits_of(finding) if wanted(finding, Edit(id="", cause="", words="")) else []


def _rank(cause: Cause) -> tuple[Harm, bool, bool, int, str]:
    breaks = (cause.bearing or "").startswith("breaks")
    return cause.harm, not breaks, cause.example.edit.is_wording, -len(cause.scenarios), cause.id


def _as_their_twins(seen: list[Sighting]) -> list[Sighting]:
    """An edit that can be read in two ways is read as the one that shows elsewhere."""
    known = {each.edit.id: each.edit for each in seen if not each.edit.same_as}
    return [
        each._replace(edit=twin.model_copy(update={"at": each.edit.at}))
        if each.edit.id not in known and (twin := known.get(each.edit.same_as or ""))
        else each
        for each in seen
    ]


def _merged(edits: list[Edit]) -> dict[str, str]:
    """For each cause that is like another, the one that stands for both."""
    alike, known = defaultdict[str, set[str]](set), {edit.cause for edit in edits}
    for edit in edits:
        if edit.like:
            alike[edit.like].add(edit.cause)
    merged: dict[str, str] = {}
    for key, causes in sorted(alike.items()):
        lead = key if key in known else min(causes)
        merged = dict.fromkeys(causes - {lead}, merged.get(lead, lead)) | merged
    return merged


def _rewordings(seen: list[Sighting]) -> dict[str, str]:
    """For each cause that is part of a reworded message, the one that shows wherever it does."""
    values, beside = defaultdict[str, set[int]](set), defaultdict[int, set[str]](set)
    for _, finding, edit in seen:
        if edit.is_wording:
            values[edit.cause].add(id(finding))
            beside[id(finding)].add(edit.cause)
    # A cause of which any edit is more than wording stands by itself.
    taken = {edit.cause for _, _, edit in seen if not edit.is_wording}
    leads: dict[str, str] = {}
    for lead in sorted(values, key=lambda cause: (-len(values[cause]), cause)):
        own = values[lead]
        near = set[str]().union(*(beside[value] for value in own)) - taken if lead not in taken else ()
        parts = {each for each in near if values[each] <= own and len(values[each]) >= _TOGETHER * len(own)}
        if len(parts) >= _FEWEST_OF_A_REWORDING:
            leads |= dict.fromkeys(parts - {lead}, lead)
            taken |= parts
    return leads


def _attributed(seen: list[Sighting]) -> Iterator[tuple[Sighting, str]]:
    """Each with the id of its cause."""
    scenarios, by_scenario = defaultdict[str, set[str]](set), defaultdict[str, dict[str, list[Edit]]](dict)
    for name, _, edit in seen:
        scenarios[edit.cause].add(name)
        by_scenario[name].setdefault(edit.cause, []).append(edit)
    # Words that differ where nothing else does are a slip of their own, wherever else they show.
    alone = {
        edit.cause
        for name, _, edit in seen
        if edit.at is not None and not edit.is_whole and edit.follows not in by_scenario[name]
    }

    reworded = _rewordings(seen)
    leads = set(reworded.values())

    def lead(name: str, edit: Edit) -> str | None:
        if edit.follows in by_scenario[name] and edit.follows != edit.cause and edit.cause not in alone:
            return edit.follows
        if edit.cause in reworded:
            return reworded[edit.cause]
        is_joined = edit.joins and scenarios[edit.joins] == scenarios[edit.cause]
        return edit.joins if is_joined and edit.cause not in leads else None

    for sighting in seen:
        name, edit, passed = sighting.scenario, sighting.edit, {sighting.edit.cause}
        while (ahead := lead(name, edit)) and ahead not in passed:
            edit = min(by_scenario[name][ahead], key=lambda each: lead(name, each) is not None)
            passed.add(ahead)
        yield sighting, sighting.edit.cause if ahead else edit.cause
