"""Applying waivers to findings, and saying what use each waiver had."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Literal, TypeVar

from parity.base.printable_text import short_list
from parity.base.validation import StrictModel
from parity.compare.causes import Occurrence
from parity.compare.edits import edits_of
from parity.compare.facets.shared import Finding
from parity.compare.judgement import Judgement
from parity.compare.migrations.sentences import sentence_findings
from parity.compare.migrations.waivers import ambiguous_edits, is_listed, without_listings
from parity.config.policy import Waiver, matches
from parity.trace.placeholders import matches_written_value, strip_placeholder_details

# "not run": none of its scenarios was compared, so nothing is known.
WaiverState = Literal["used", "unused", "expired", "not run"]
J = TypeVar("J", bound=Judgement)


class WaiverUse(StrictModel):
    """What results say about one waiver."""

    scenario: str
    path: str
    # For a waiver by id, that id.
    cause: str | None = None
    # For a waiver with `covers`, the places that it names.
    places: list[str] = []
    reason: str
    owner: str | None = None
    expires: str | None = None
    state: WaiverState
    covered: list[str] = []
    # The ids of the causes that it covers. With more than one, it may hide a bug beside what was meant.
    causes: list[str] = []

    @property
    def is_exact(self) -> bool:
        return bool(self.cause or self.places)

    @property
    def subject(self) -> str:
        if self.places:
            return short_list(self.places)
        if self.cause:
            return f"the cause {self.cause}"
        return f"{self.path} in {self.scenario}"


def places_named(waiver: Waiver) -> list[str]:
    """Return each place under a waiver's `covers` in a few words, such as `tool_results get_user admin`."""
    places = []
    for edit in waiver.covers:
        parts = [edit.facet, edit.conversation, edit.service, edit.tool, edit.file, edit.key]
        places.append(" ".join(part for part in parts if part))
    return list(dict.fromkeys(places))


def covered(waiver: Waiver, scenario: str, findings: Sequence[Finding]) -> list[Occurrence]:
    """Return the edits of one scenario that a waiver is about, whether or not it has expired."""
    if not matches(waiver.scenario, scenario):
        return []
    occurrences = []
    for finding in findings:
        if finding.level == "fail" and _fits(waiver, finding):
            occurrences += [Occurrence(scenario, finding, edit) for edit in edits_of(finding)]
        elif finding.level == "fail" and not waiver.is_exact:
            for edit, sentence in sentence_findings(finding):
                if sentence and _fits(waiver, sentence):
                    occurrences.append(Occurrence(scenario, finding, edit))
    if waiver.covers:
        edit_ids = waiver.covered_among({each.edit.id for each in occurrences})
        return [each for each in occurrences if each.edit.id in edit_ids]
    if waiver.cause:
        return [each for each in occurrences if is_listed(each.edit, waiver)]
    return occurrences


def _fits(waiver: Waiver, finding: Finding) -> bool:
    """Whether a finding has the path, the kind and the values that the waiver is limited to."""
    if waiver.kind not in (None, finding.kind):
        return False
    for side in waiver.model_fields_set & {"reference", "candidate"}:
        if not matches_written_value(getattr(finding, side), getattr(waiver, side)):
            return False
    if waiver.path == "*":
        return True
    patterns = [waiver.path]
    if waiver.path.endswith(".later"):
        patterns.append(f"{waiver.path}[*")
    return any(
        matches(pattern, path)
        for pattern in patterns
        for path in (finding.path, strip_placeholder_details(finding.path))
    )


def apply_waivers(
    findings: list[Finding], waivers: Sequence[Waiver], scenario: str, today: date
) -> list[Finding]:
    """Return the findings with their accepted edits marked. A finding is waived when all its edits are."""
    # By the `id` of a finding, the reason for each of its accepted edits.
    reasons: dict[int, dict[str, str]] = {}
    for waiver in waivers:
        if waiver.in_force(today):
            for _, finding, edit in covered(waiver, scenario, findings):
                reasons.setdefault(id(finding), {}).setdefault(edit.id, waiver.reason)
    return [_accepted(each, reasons[id(each)]) if id(each) in reasons else each for each in findings]


def reopen_ambiguous(judgements: Mapping[str, J], waivers: Sequence[Waiver]) -> dict[str, J]:
    """Return a suite's judgements, with no edit waived by an id that fits other keys in other scenarios."""
    checked = dict(judgements)
    if not any(waiver.cause for waiver in waivers):
        return checked
    ambiguous = ambiguous_edits([finding for each in judgements.values() for finding in each.findings])
    for scenario, judgement in judgements.items():
        findings = without_listings(judgement.findings, ambiguous)
        if findings != judgement.findings:
            findings = apply_waivers(findings, waivers, scenario, datetime.now(UTC).date())
            verdict = (
                Judgement.of(None, findings).verdict if judgement.verdict == "waived" else judgement.verdict
            )
            checked[scenario] = judgement.model_copy(update={"findings": findings, "verdict": verdict})
    return checked


def _accepted(finding: Finding, reasons: dict[str, str]) -> Finding:
    edits = [edit.model_copy(update={"accepted": reasons.get(edit.id)}) for edit in edits_of(finding)]
    waived = None
    if all(edit.accepted for edit in edits):
        waived = " ".join(dict.fromkeys(reasons.values()))
    return finding.model_copy(update={"edits": edits, "waived": waived})
