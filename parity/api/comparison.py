"""`Comparison`, and comparing two traces. Nothing here can start an agent, which keeps it quick to load."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from parity.api.arguments import Levels, Masks, make_rules
from parity.api.trace import BehaviorTrace, public
from parity.base.safe_text import counted
from parity.compare.facets.shared import Finding
from parity.compare.judgement import PASSING, Judgement, Verdict
from parity.compare.verdict import judge_traces
from parity.report.excerpt import listed_lines
from parity.report.explanation import explanation
from parity.trace.model import Trace


@dataclass(frozen=True)
class Comparison:
    """A verdict and what it rests on. It is true only for `match` and `waived`, and prints its findings."""

    verdict: Verdict
    reason: str | None
    findings: list[Finding] = field(repr=False)
    not_compared: dict[str, str] = field(repr=False)
    # None for a side that did not have to run.
    reference: BehaviorTrace | None = field(repr=False)
    candidate: BehaviorTrace | None = field(repr=False)
    _text: str = field(repr=False)

    def check(self) -> None:
        """Raise an AssertionError that explains the verdict, unless it is `match` or `waived`."""
        __tracebackhide__ = True
        if not self:
            raise AssertionError(self._text)

    def __bool__(self) -> bool:
        return self.verdict in PASSING

    def __str__(self) -> str:
        return self._text


def comparison_of(judgement: Judgement, traces: Iterable[Trace | None], lines: list[str]) -> Comparison:
    ours, theirs = (public(trace) if trace else None for trace in traces)
    found = judgement.verdict, judgement.reason, judgement.findings, judgement.not_compared
    return Comparison(*found, ours, theirs, "\n".join(lines))


def compare_traces(
    reference: BehaviorTrace,
    candidate: BehaviorTrace,
    *,
    ignore: Sequence[str] = (),
    masks: Masks = (),
    levels: Levels | None = None,
) -> Comparison:
    """Normalize two traces and judge them, as `parity diff` does."""
    for trace in (reference, candidate):
        if not isinstance(trace, Trace):
            raise TypeError(f"Expected two BehaviorTraces, not a {type(trace).__name__}.")
    judgement = judge_traces(reference, candidate, make_rules(ignore, masks, levels))
    return comparison_of(judgement, (reference, candidate), explanation(judgement))


def assert_eq(
    reference: BehaviorTrace,
    candidate: BehaviorTrace,
    *,
    ignore: Sequence[str] = (),
    masks: Masks = (),
    levels: Levels | None = None,
) -> None:
    """Raise an AssertionError that shows each failing finding, unless `compare_traces` finds a match."""
    __tracebackhide__ = True
    comparison = compare_traces(reference, candidate, ignore=ignore, masks=masks, levels=levels)
    if not comparison:
        failing = [finding for finding in comparison.findings if finding.blocks]
        title = f"The traces diverge: {counted(len(failing), 'finding')}."
        if comparison.reason:
            title = f"The traces prove nothing: {comparison.reason}."
        raise AssertionError("\n".join([title, *listed_lines(failing, "reference", "candidate")]))
