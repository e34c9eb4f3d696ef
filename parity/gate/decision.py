"""The release decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from parity.base.safe_text import counted, some
from parity.base.userfile import Strict
from parity.compare.judgement import PASSING, ReasonCode
from parity.config.policy import NO_REASON, Gate, is_no_reason, matches
from parity.suite.results import Result, Results

Status = Literal[1, 3]


class Blocker(Strict):
    # 1: something is wrong. 3: something is unknown.
    status: Status
    reason: str


def _blocker(status: Status, reason: str) -> Blocker:
    return Blocker(status=status, reason=reason)


@dataclass(frozen=True)
class Doubts:
    """What results do not show of themselves: whether they are whole, and still true."""

    blocking: Sequence[str] = ()
    warnings: Sequence[str] = ()


class Decision(Strict):
    blockers: list[Blocker]
    # What was decided on, and what held.
    scope: str
    held: str
    warnings: list[str] = []

    @property
    def status(self) -> int:
        return min((blocker.status for blocker in self.blockers), default=0)


def decide(
    results: Results,
    policy: Gate,
    milestones: list[str] | None,
    earlier: Results | None,
    doubts: Doubts | None = None,
    picked: str = "",
) -> Decision:
    """`milestones` are those in scope (None: everything). With `earlier`, only regressions block.

    `picked` says which scenarios were asked for by name or tag, if any were.
    """
    passed = sum(result.verdict in PASSING for result in results.results)
    blockers = (
        _regressions(results, earlier)
        if earlier
        else _failures(results, policy, [] if picked else milestones)
    )
    for waiver in results.waivers:
        name = f"the waiver for {waiver.subject}"
        if is_no_reason(waiver.reason):
            blockers.append(
                _blocker(1, f'{name} has no reason yet: it still reads "{NO_REASON}" Write yours')
            )
        if waiver.state == "unused":
            blockers.append(_blocker(1, f"{name} is unused: it covered nothing, so remove it"))
        elif waiver.state == "expired" and not earlier:
            blockers.append(_blocker(1, f"{name} expired on {waiver.expires}. Renew it, or remove it"))
    has_judged = any(result.verdict != "skipped" for result in results.results)
    if not blockers and not (has_judged and earlier.results if earlier else passed):
        blockers.append(_blocker(3, "nothing was compared"))
    doubts = doubts or Doubts()
    blockers += [_blocker(3, reason) for reason in doubts.blocking]
    noun = "milestones" if len(milestones or []) > 1 else "milestone"
    scope = "everything" if milestones is None else f"{noun} {', '.join(milestones)}"
    scope = picked + ("" if milestones is None else f" in {scope}") if picked else scope
    held = f"{passed:,} of {counted(len(results.results), 'scenario')} matched or are waived"
    if results.reference.name == results.candidate.name and not results.from_baseline:
        held += f", comparing {results.reference.name} with itself"
    sizes = [each.scenarios for each in results.milestones if each.id in (milestones or [])]
    if left_out := (len(results.not_run) if milestones is None else sum(sizes) - len(results.results)):
        held += f"; {left_out:,} {'others' if picked else 'in other tiers'} did not run"
    if earlier:
        had_passes = earlier.counts.keys() & PASSING
        held = f"nothing {'that passed before has regressed' if had_passes else 'had passed before'}; {held}"
    elif skipped := results.counts.get("skipped"):
        held += f", and {skipped:,} may be skipped"
    blockers.sort(key=lambda blocker: blocker.status)
    return Decision(blockers=blockers, scope=scope, held=held, warnings=[*doubts.warnings])


def _failures(results: Results, policy: Gate, milestones: list[str] | None) -> list[Blocker]:
    def may_skip(result: Result) -> bool:
        is_allowed = any(matches(each, result.scenario) for each in policy.allow_skips)
        return result.verdict == "skipped" and (is_allowed or result.reason_code == ReasonCode.PREMISE_UNMET)

    blockers = _by_verdict([each for each in results.results if not may_skip(each)], "")
    for milestone in results.milestones:
        if milestones is None or milestone.id in milestones:
            own = [result for result in results.results if result.milestone == milestone.id]
            if not own:
                where = " in these tiers" if milestone.scenarios else ""
                blockers.append(
                    _blocker(
                        3, f"milestone {milestone.id} is empty: it has no scenarios{where}. Give it some"
                    )
                )
            elif all(map(may_skip, own)):
                blockers.append(
                    _blocker(
                        3,
                        f"milestone {milestone.id} is empty: all its scenarios were skipped. Add one",
                    )
                )
    return blockers


def _regressions(results: Results, earlier: Results) -> list[Blocker]:
    passed = {result.scenario for result in earlier.results if result.verdict in PASSING}
    judged = [each for each in results.results if each.reason_code != ReasonCode.PREMISE_UNMET]
    blockers = _by_verdict([each for each in judged if each.scenario in passed], "passed before, now ")
    # Results of a part of the suite do not show that the rest failed then too.
    unknown = [each for each in judged if each.scenario in earlier.not_run and each.verdict != "skipped"]
    blockers += _by_verdict(unknown, "not run for the earlier results, now ")
    if gone := sorted(passed - {result.scenario for result in results.results} - set(results.not_run)):
        blockers.append(_blocker(1, f"passed before, now gone: {some(gone, 5)}"))
    return blockers


def _by_verdict(results: list[Result], prefix: str) -> list[Blocker]:
    blockers = []
    statuses: dict[str, Status] = {"diverged": 1, "flaky": 3, "inconclusive": 3, "skipped": 3}
    for verdict, status in statuses.items():
        if names := [result.scenario for result in results if result.verdict == verdict]:
            hint = " (allow_skips under [gate] can allow that)" if verdict == "skipped" and not prefix else ""
            blockers.append(_blocker(status, f"{prefix}{verdict}: {some(names, 5)}{hint}"))
    return blockers
