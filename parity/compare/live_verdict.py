"""Runs against a real model, which are judged by how often each side meets the scenario's `expect`."""

from collections.abc import Callable, Collection, Mapping, Sequence

from parity.base.safe_text import counted
from parity.compare.evidence import Evidence, reached_model
from parity.compare.expectations import Expectation, expectations
from parity.compare.facets.shared import Finding, FindingPath
from parity.compare.facets.shared.findings import failure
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
    """`unplayed` says of each trial that was not started why not."""
    voids = [*unplayed, *(run.void for runs in zip(*sides, strict=False) for run in runs if run.void)]
    lost = [f"{counted(len(voids), 'trial')} did not count, since {voids[-1]}"] if voids else []
    ours, theirs = ([run for run in side if not run.void] for side in sides)
    if not ours or not theirs:
        return Judgement.of(Reason(ReasonCode.TOO_FEW_TRIALS, "".join(lost)))
    checks = _ratios(scenario, ours, theirs)
    expected = {str(each.path): each for each in expectations(scenario, ours[0].trace)}
    # The overall ratio is a finding only where none of the others explains it.
    names = [name for name in beyond_chance(checks) if name != OVERALL] or beyond_chance(checks)
    findings = waive([_finding(name, checks[name], expected.get(name)) for name in names])
    waived = [name for name, finding in zip(names, findings, strict=True) if finding.waived]
    reason = why_not_alike(checks, margin, waived)
    # An agent may bring the upstream's errors on itself, or give up on them sooner than the other.
    if not reason and len(ours) != len(theirs) and why_not_alike(_ratios(scenario, *sides), margin, waived):
        reason = Reason(
            ReasonCode.TOO_FEW_TRIALS, "one side lost more trials, and they could change the verdict"
        )
    judgement = Judgement.of(reason, findings, not_compared=_NOT_COMPARED, live=checks)
    return judgement.model_copy(update={"reason": "; ".join(filter(None, [judgement.reason, *lost])) or None})


def why_not_alike(
    checks: Mapping[str, CheckRatios], margin: float, waived: Collection[str] = ()
) -> Reason | None:
    """The checks that are not `waived` must still be shown alike. The overall ratio then cannot be."""
    rest = {name: check for name, check in checks.items() if not waived or name not in {*waived, OVERALL}}
    if rest.keys() & beyond_chance(checks):
        return Reason(ReasonCode.RATIOS_DIFFER, "the pass ratios differ beyond chance")
    # Otherwise a candidate that never passes would be within the margin.
    if checks[OVERALL].reference.low <= margin:
        return Reason(
            ReasonCode.TOO_FEW_TRIALS, "the reference passed too few trials to measure anything against"
        )
    if (widest := max(map(widest_gap, rest.values()), default=0)) > margin:
        gap = f"the ratios may be {widest:.0%} apart, and the margin is {margin:.0%}"
        return Reason(ReasonCode.TOO_FEW_TRIALS, f"too few trials to tell: {gap}")
    return None


def passed(scenario: Scenario, trace: Trace) -> dict[str, bool]:
    is_excused = scenario.may_fail or scenario.expect.settle_phase is not None
    ended_well = is_excused or all(ending.settle_phase == "completed" for ending in trace.endings)
    checks = {"completed": ended_well and reached_model(trace)}
    checks |= {str(each.path): each.is_met for each in expectations(scenario, trace)}
    return {OVERALL: all(checks.values())} | checks


def _ratios(scenario: Scenario, *sides: Sequence[Evidence]) -> dict[str, CheckRatios]:
    """A void run counts as failed."""
    runs = [[(passed(scenario, run.trace), run.void) for run in side] for side in sides]
    return {
        check: check_ratios(*([checks[check] and not void for checks, void in side] for side in runs))
        for check in runs[0][0][0]
    }


def _finding(name: str, ratios: CheckRatios, expected: Expectation | None) -> Finding:
    facet, below = (expected.facet, expected.path.parts[1:]) if expected else ("settle_phase", (name,))
    values = str(ratios.reference), str(ratios.candidate)
    return failure(facet, FindingPath.of("live", *below), *values, f"trials passed, p = {ratios.p:.2g}")
