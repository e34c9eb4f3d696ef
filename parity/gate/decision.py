"""The release decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from parity.base.printable_text import counted, short_list
from parity.base.validation import StrictModel
from parity.compare.gaps import gaps, why_no_tool_was_tried, with_skip_allowed
from parity.compare.judgement import PASSING, ReasonCode
from parity.config.policy import NO_REASON, Gate, is_no_reason
from parity.suite.results import Result, Results

# 1: something is wrong. 3: something is unknown.
Status = Literal[1, 3]
_STATUS_BY_VERDICT: dict[str, Status] = {"diverged": 1, "flaky": 3, "inconclusive": 3, "skipped": 3}


class Blocker(StrictModel):
    status: Status
    reason: str
    # The part of a report that says more.
    topic: Literal["causes", "unjudged", "coverage", "waivers", "milestones"] | None = None


@dataclass(frozen=True)
class Doubts:
    """What results do not show of themselves: whether they are whole, and still true."""

    blocking: Sequence[str] = ()
    warnings: Sequence[str] = ()

    def __add__(self, other: "Doubts") -> "Doubts":
        return Doubts([*self.blocking, *other.blocking], [*self.warnings, *other.warnings])


class Decision(StrictModel):
    blockers: list[Blocker]
    # What was decided on, in words.
    scope: str
    # What passed, in words.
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
    """Decide whether the candidate may be released.

    `milestones` are those in scope, and None means everything. With `earlier`, only regressions block.
    `picked` says which scenarios were asked for by name or tag, if any were.
    """
    if earlier:
        blockers = _regressions(results, earlier)
    else:
        blockers = _failures(results, policy, [] if picked else milestones)
    uncovered = _why_too_little_ran(results, policy)
    if uncovered:
        blockers.append(Blocker(status=3, reason=uncovered, topic="coverage"))
    blockers += _waiver_problems(results, allows_expired=earlier is not None)
    if not blockers and not _compared_anything(results, earlier):
        blockers.append(Blocker(status=3, reason="nothing was compared"))
    doubts = doubts or Doubts()
    blockers += [Blocker(status=3, reason=reason) for reason in doubts.blocking]
    blockers.sort(key=lambda blocker: blocker.status)
    return Decision(
        blockers=blockers,
        scope=_describe_scope(milestones, picked),
        held=_describe_passes(results, milestones, earlier, picked),
        warnings=list(doubts.warnings),
    )


def _why_too_little_ran(results: Results, policy: Gate) -> str | None:
    if results.coverage:
        return results.coverage_gap
    if policy.min_coverage:
        return "the gate has a min_coverage, and these results have no coverage"
    return None


def _compared_anything(results: Results, earlier: Results | None) -> bool:
    if earlier:
        return bool(earlier.results) and any(result.verdict != "skipped" for result in results.results)
    return any(result.verdict in PASSING for result in results.results)


def _waiver_problems(results: Results, *, allows_expired: bool) -> list[Blocker]:
    reasons = []
    for waiver in results.waivers:
        name = f"the waiver for {waiver.subject}"
        if is_no_reason(waiver.reason):
            reasons.append(f'{name} has no reason yet: it still reads "{NO_REASON}" Write yours')
        if waiver.state == "unused":
            reasons.append(f"{name} is unused: it covered nothing, so remove it")
        elif waiver.state == "expired" and not allows_expired:
            reasons.append(f"{name} expired on {waiver.expires}. Renew it, or remove it")
    return [Blocker(status=1, reason=reason, topic="waivers") for reason in reasons]


def _failures(results: Results, policy: Gate, milestones: list[str] | None) -> list[Blocker]:
    by_name = {name: with_skip_allowed(result, name, policy) for name, result in results.by_name.items()}
    counted_results = [result for result in by_name.values() if result.skip is None]
    blockers = _blockers_by_verdict([each for each in counted_results if each.verdict != "skipped"], "")
    blockers += [Blocker(status=3, reason=gap, topic="unjudged") for gap in gaps(by_name)]
    for milestone in results.milestones:
        if milestones is not None and milestone.id not in milestones:
            continue
        if any(result.milestone == milestone.id for result in counted_results):
            continue
        if any(result.milestone == milestone.id for result in results.results):
            why = "all its scenarios were skipped. Add one"
        else:
            where = " in these tiers" if milestone.scenarios else ""
            why = f"it has no scenarios{where}. Give it some"
        reason = f"milestone {milestone.id} is empty: {why}"
        blockers.append(Blocker(status=3, reason=reason, topic="milestones"))
    return blockers


def _regressions(results: Results, earlier: Results) -> list[Blocker]:
    passed_before = {result.scenario for result in earlier.results if result.verdict in PASSING}
    judged = [result for result in results.results if result.reason_code != ReasonCode.PREMISE_UNMET]
    known = [result for result in judged if result.scenario in passed_before]
    blockers = _blockers_by_verdict(known, "passed before, now ")
    # Results of a part of the suite do not show that the rest failed then too.
    unknown = [each for each in judged if each.scenario in earlier.not_run and each.verdict != "skipped"]
    blockers += _blockers_by_verdict(unknown, "not run for the earlier results, now ")
    untried = why_no_tool_was_tried(results.by_name)
    if untried and not why_no_tool_was_tried(earlier.by_name):
        blockers.append(Blocker(status=3, reason=untried))
    gone = sorted(passed_before - results.by_name.keys() - set(results.not_run))
    if gone:
        blockers.append(Blocker(status=1, reason=f"passed before, now gone: {short_list(gone, 5)}"))
    return blockers


def _blockers_by_verdict(results: list[Result], prefix: str) -> list[Blocker]:
    blockers = []
    for verdict, status in _STATUS_BY_VERDICT.items():
        names = [result.scenario for result in results if result.verdict == verdict]
        if names:
            reason = f"{prefix}{verdict}: {short_list(names, 5)}"
            blockers.append(
                Blocker(status=status, reason=reason, topic="causes" if status == 1 else "unjudged")
            )
    return blockers


def _describe_scope(milestones: list[str] | None, picked: str) -> str:
    if milestones is None:
        return picked or "everything"
    noun = "milestones" if len(milestones) > 1 else "milestone"
    scope = f"{noun} {', '.join(milestones)}"
    return f"{picked} in {scope}" if picked else scope


def _describe_passes(
    results: Results, milestones: list[str] | None, earlier: Results | None, picked: str
) -> str:
    passed = sum(result.verdict in PASSING for result in results.results)
    words = f"{passed:,} of {counted(len(results.results), 'scenario')} matched or are waived"
    if results.reference.name == results.candidate.name and not results.from_baseline:
        words += f", comparing {results.reference.name} with itself"

    if milestones is None:
        left_out = len(results.not_run)
    else:
        in_scope = sum(each.scenarios for each in results.milestones if each.id in milestones)
        left_out = in_scope - len(results.results)
    if left_out:
        words += f"; {left_out:,} {'others' if picked else 'in other tiers'} did not run"

    if earlier:
        had_passes = earlier.counts.keys() & PASSING
        return f"nothing {'that passed before has regressed' if had_passes else 'had passed before'}; {words}"
    skipped = results.counts.get("skipped")
    return f"{words}, and {skipped:,} may be skipped" if skipped else words
