"""Runs against a real model, which are judged by how often each side meets the scenario's `expect`."""

from collections.abc import Callable, Collection, Mapping, Sequence

from parity.base.printable_text import counted
from parity.compare.evidence import Evidence, reached_model
from parity.compare.expectations import Expectation, expectations
from parity.compare.facets.shared import Finding, FindingPath
from parity.compare.facets.shared.findings import failing_finding
from parity.compare.judgement import Judgement, Reason, ReasonCode
from parity.compare.pass_ratios import OVERALL, CheckRatios, beyond_chance, check_ratios, widest_gap
from parity.scenario.model import Scenario
from parity.trace.model import Trace

_NOT_COMPARED = {"the traces of live scenarios": 'they are judged on "expect" alone'}


def judge_live(
    scenario: Scenario,
    sides: Sequence[Sequence[Evidence]],
    unplayed: Sequence[str],
    margin: float,
    waive: Callable[[list[Finding]], list[Finding]],
) -> Judgement:
    """Judge the runs of a live scenario. `unplayed` says why each trial that was not started was not."""
    reference, candidate = sides
    on_lost_trials = _describe_lost_trials(sides, unplayed)
    ours = [run for run in reference if not run.void]
    theirs = [run for run in candidate if not run.void]
    if not ours or not theirs:
        return Judgement.of(Reason(ReasonCode.TOO_FEW_TRIALS, on_lost_trials))

    checks = _ratios(scenario, ours, theirs)
    differing = beyond_chance(checks)
    # The overall ratio is a finding only where none of the others explains it.
    names = [name for name in differing if name != OVERALL] or differing
    expected = {str(each.path): each for each in expectations(scenario, ours[0].trace)}
    findings = waive([_ratio_finding(name, checks[name], expected.get(name)) for name in names])
    waived = [name for name, finding in zip(names, findings, strict=True) if finding.waived]

    reason = why_not_equivalent(checks, margin, waived)
    if not reason and len(ours) != len(theirs):
        # An agent may bring the upstream's errors on itself, or give up on them sooner than the other.
        with_lost_as_failed = _ratios(scenario, reference, candidate)
        if why_not_equivalent(with_lost_as_failed, margin, waived):
            text = "one side lost more trials, and they could change the verdict"
            reason = Reason(ReasonCode.TOO_FEW_TRIALS, text)
    judgement = Judgement.of(reason, findings, not_compared=_NOT_COMPARED, live=checks)
    remarks = [text for text in (judgement.reason, on_lost_trials) if text]
    return judgement.model_copy(update={"reason": "; ".join(remarks) or None})


def _describe_lost_trials(sides: Sequence[Sequence[Evidence]], unplayed: Sequence[str]) -> str:
    """Return how many trials did not count and why the last did not, or "" if all counted."""
    reasons = list(unplayed)
    for runs in zip(*sides, strict=False):
        reasons += [run.void for run in runs if run.void]
    if not reasons:
        return ""
    return f"{counted(len(reasons), 'trial')} did not count, since {reasons[-1]}"


def why_not_equivalent(
    checks: Mapping[str, CheckRatios], margin: float, waived: Collection[str] = ()
) -> Reason | None:
    """Return why the pass ratios are not shown to be within `margin` of each other, or None if they are."""
    # A waived check also moves the overall ratio, which then cannot be held to the margin.
    excluded = {*waived, OVERALL} if waived else set()
    remaining = {name: check for name, check in checks.items() if name not in excluded}
    if remaining.keys() & beyond_chance(checks):
        return Reason(ReasonCode.RATIOS_DIFFER, "the pass ratios differ beyond chance")
    # Otherwise a candidate that never passes would be within the margin.
    if checks[OVERALL].reference.low <= margin:
        text = "the reference passed too few trials to measure anything against"
        return Reason(ReasonCode.TOO_FEW_TRIALS, text)
    widest = max(map(widest_gap, remaining.values()), default=0)
    if widest > margin:
        gap = f"the ratios may be {widest:.0%} apart, and the margin is {margin:.0%}"
        return Reason(ReasonCode.TOO_FEW_TRIALS, f"too few trials to tell: {gap}")
    return None


def passed(scenario: Scenario, trace: Trace) -> dict[str, bool]:
    """Return whether a run passed each check of a live scenario, and under `OVERALL`, all of them."""
    may_end_otherwise = scenario.may_fail or scenario.expect.settle_phase is not None
    ended_well = may_end_otherwise or all(ending.settle_phase == "completed" for ending in trace.endings)
    checks = {"completed": ended_well and reached_model(trace)}
    for expectation in expectations(scenario, trace):
        checks[str(expectation.path)] = expectation.is_met
    return {OVERALL: all(checks.values())} | checks


def _ratios(
    scenario: Scenario, reference: Sequence[Evidence], candidate: Sequence[Evidence]
) -> dict[str, CheckRatios]:
    ours = [_outcomes(scenario, run) for run in reference]
    theirs = [_outcomes(scenario, run) for run in candidate]
    ratios = {}
    for check in ours[0]:
        ratios[check] = check_ratios([run[check] for run in ours], [run[check] for run in theirs])
    return ratios


def _outcomes(scenario: Scenario, run: Evidence) -> dict[str, bool]:
    """Return whether a run passed each check. A void run fails them all."""
    checks = passed(scenario, run.trace)
    return dict.fromkeys(checks, False) if run.void else checks


def _ratio_finding(name: str, ratios: CheckRatios, expectation: Expectation | None) -> Finding:
    if expectation:
        facet = expectation.facet
        path = FindingPath.of("live", *expectation.path.parts[1:])
    else:
        facet = "settle_phase"
        path = FindingPath.of("live", name)
    summary = f"trials passed, p = {ratios.p:.2g}"
    return failing_finding(facet, path, str(ratios.reference), str(ratios.candidate), summary)
