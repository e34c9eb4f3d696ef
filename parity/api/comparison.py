"""`Comparison`, and the functions that compare two traces.

Nothing here can start an agent, which keeps this module quick to import.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from parity.api.arguments import Levels, Masks, make_rules
from parity.api.trace import BehaviorTrace, as_behavior_trace
from parity.base.printable_text import counted
from parity.compare.facets.shared import Finding, Role
from parity.compare.gaps import exit_status, why_no_tool_was_tried
from parity.compare.judgement import Judgement, Verdict
from parity.compare.verdict import judge_traces
from parity.report.excerpt import finding_list_lines
from parity.report.explanation import explanation
from parity.run.process.tracers.hits import Hits
from parity.trace.model import Trace


@dataclass(frozen=True)
class Comparison:
    """The result of comparing a candidate with a reference.

    It is truthy where `parity run` would exit 0: the verdict is `match` or `waived`, and not every tool
    failed by accident. `str()` explains the verdict and its findings.

    Attributes:
        verdict: `match`, `waived`, `diverged`, `flaky`, `inconclusive` or `skipped`.
        reason: Why the verdict is what it is, where the findings do not say, as for `inconclusive`.
        findings: The differences, including those that are waived or are only notes.
        not_compared: The reason for each facet that was left out, by the facet's name.
        reference: The reference's trace, or None if the reference did not have to run.
        candidate: The candidate's trace, or None if the candidate did not have to run.
    """

    verdict: Verdict
    reason: str | None
    findings: list[Finding] = field(repr=False)
    not_compared: dict[str, str] = field(repr=False)
    reference: BehaviorTrace | None = field(repr=False)
    candidate: BehaviorTrace | None = field(repr=False)
    _explanation: str = field(repr=False)
    _judgement: Judgement = field(repr=False)
    _hits: Sequence[tuple[Role, Hits]] = field(default=(), repr=False, compare=False)

    def check(self) -> None:
        """Raise an AssertionError that explains the verdict, unless the comparison is truthy."""
        __tracebackhide__ = True
        if not self:
            raise AssertionError(self._explanation)

    def __bool__(self) -> bool:
        return exit_status({"": self._judgement}) == 0

    def __str__(self) -> str:
        return self._explanation


def make_comparison(
    judgement: Judgement,
    reference: Trace | None,
    candidate: Trace | None,
    explanation_lines: list[str],
    hits: Sequence[tuple[Role, Hits]] = (),
) -> Comparison:
    return Comparison(
        verdict=judgement.verdict,
        reason=judgement.reason,
        findings=judgement.findings,
        not_compared=judgement.not_compared,
        reference=as_behavior_trace(reference) if reference else None,
        candidate=as_behavior_trace(candidate) if candidate else None,
        _explanation="\n".join(explanation_lines),
        _judgement=judgement,
        _hits=hits,
    )


def _require_traces(*traces: object) -> None:
    for trace in traces:
        if not isinstance(trace, Trace):
            raise TypeError(f"Expected two BehaviorTraces, not a {type(trace).__name__}.")


def compare_traces(
    reference: BehaviorTrace,
    candidate: BehaviorTrace,
    *,
    ignore: Sequence[str] = (),
    masks: Masks = (),
    levels: Levels | None = None,
) -> Comparison:
    """Normalize two traces and compare them, as `parity diff` does.

    Args:
        reference: The trace that shows the right behaviour.
        candidate: The trace to check against the reference.
        ignore: Paths of findings to waive, each with all that is below it. `*` matches anything. A facet's
            name, such as `"exit_code"`, switches that facet off.
        masks: Regexes or `Mask`s for text to replace with a placeholder on both sides.
        levels: `"fail"`, `"note"` or `"off"` for each facet that should not have its default level.

    Raises:
        ParityError: An option is invalid.
    """
    _require_traces(reference, candidate)
    judgement = judge_traces(reference, candidate, make_rules(ignore, masks, levels))
    return make_comparison(judgement, reference, candidate, explanation(judgement))


def assert_eq(
    reference: BehaviorTrace,
    candidate: BehaviorTrace,
    *,
    ignore: Sequence[str] = (),
    masks: Masks = (),
    levels: Levels | None = None,
) -> None:
    """Assert that two traces show the same behaviour. The arguments are those of `compare_traces`.

    The trace of a run carries its scenario, so the verdict is that of `parity run`. Two runs that stopped
    early in the same way do not pass, unless the scenario says that they may.

    Raises:
        AssertionError: The traces differ, or prove nothing. The message lists each failing finding.
    """
    __tracebackhide__ = True
    _require_traces(reference, candidate)
    judgement = judge_traces(reference, candidate, make_rules(ignore, masks, levels), is_for_reading=True)
    if exit_status({"": judgement}) == 0:
        return
    failing = [finding for finding in judgement.findings if finding.blocks]
    if judgement.verdict == "diverged":
        title = f"The traces diverge: {counted(len(failing), 'finding')}."
    else:
        reason = judgement.reason or why_no_tool_was_tried({"this scenario": judgement})
        title = f"The traces prove nothing: {reason}."
    raise AssertionError("\n".join([title, *finding_list_lines(failing, "reference", "candidate")]))
