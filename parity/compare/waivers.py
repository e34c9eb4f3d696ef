"""Differences that a project has accepted."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from parity.base.userfile import Strict
from parity.compare.edits import edits_of
from parity.compare.facets.shared import Edit, Finding
from parity.config.policy import Waiver, matches
from parity.trace.placeholders import coarse, reads_as


class WaiverUse(Strict):
    scenario: str
    path: str
    cause: str | None = None
    reason: str
    owner: str | None = None
    expires: str | None = None
    # "not run": none of its scenarios was compared, so nothing is known.
    state: Literal["used", "unused", "expired", "not run"]
    covered: list[str] = []
    # The ids of the causes that it covers. With more than one, it may hide a slip beside what was meant.
    causes: list[str] = []

    @property
    def subject(self) -> str:
        return f"the cause {self.cause}" if self.cause else f"{self.path} in {self.scenario}"


def covered(waiver: Waiver, scenario: str, findings: Sequence[Finding]) -> list[tuple[Finding, Edit]]:
    """The edits that the waiver is about, expired or not."""
    if not matches(waiver.scenario, scenario):
        return []
    edits = [(each, edit) for each in findings if _is_about(waiver, each) for edit in edits_of(each)]
    if waiver.cause is None:
        return edits
    ids = set(waiver.edits)
    own = [(finding, edit) for finding, edit in edits if edit.id in ids or edit.same_as in ids]
    # What follows from a cause is accepted only where the cause shows.
    return (
        own if any(edit.cause == waiver.cause or {edit.cause, edit.same_as} & ids for _, edit in own) else []
    )


def _is_about(waiver: Waiver, finding: Finding) -> bool:
    pinned = waiver.model_fields_set & {"reference", "candidate"}
    paths = [waiver.path, *([f"{waiver.path}[*"] if waiver.path.endswith(".later") else [])]
    return (
        finding.level == "fail"
        and any(matches(path, each) for path in paths for each in (finding.path, coarse(finding.path)))
        and waiver.kind in (None, finding.kind)
        and all(reads_as(getattr(finding, side), getattr(waiver, side)) for side in pinned)
    )


def apply_waivers(
    findings: list[Finding], waivers: Sequence[Waiver], scenario: str, today: date
) -> list[Finding]:
    """A finding is waived only when each of its edits is accepted."""
    reasons: dict[int, dict[str, str]] = {}
    for waiver in (each for each in waivers if each.in_force(today)):
        for finding, edit in covered(waiver, scenario, findings):
            reasons.setdefault(id(finding), {}).setdefault(edit.id, waiver.reason)
    return [_waived(each, reasons[id(each)]) if id(each) in reasons else each for each in findings]


def _waived(finding: Finding, reasons: dict[str, str]) -> Finding:
    edits = [edit.model_copy(update={"accepted": reasons.get(edit.id)}) for edit in edits_of(finding)]
    is_whole = all(edit.accepted for edit in edits)
    waived = " ".join(dict.fromkeys(reasons.values())) if is_whole else None
    return finding.model_copy(update={"edits": edits, "waived": waived})
