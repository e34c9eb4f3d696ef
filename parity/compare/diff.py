"""Every difference between two normalized traces."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from parity.base import Json, jsontext
from parity.compare.atif_overlap import comparable_parts
from parity.compare.facets.registry import DEFAULT_LEVELS, FACETS
from parity.compare.facets.shared import Finding, Findings, TracePair
from parity.config.policy import Level
from parity.trace.model import Trace

# A stored run no longer says how long it took.
_STORED_SECONDS = 5


@dataclass(frozen=True)
class Diff:
    findings: list[Finding]
    compared: list[str]
    # By facet or path, the reason that it was not compared.
    not_compared: dict[str, str]
    # Whether two texts are the same, with ids paired as this comparison paired them.
    same: Callable[[str, str], bool]
    # The reference and the candidate, as the paths of the findings see them.
    traces: tuple[Trace, Trace]


def diff(
    reference: Trace, candidate: Trace, named: Mapping[str, Level] = {}, waived: Collection[str] = ()
) -> Diff:
    """Compare two traces facet by facet.

    `named` has the levels that the user set. No finding in a `waived` facet stands in for another.
    """
    seconds = (_duration(reference), _duration(candidate))
    reference, candidate, not_logged = comparable_parts(reference, candidate)
    levels = DEFAULT_LEVELS | dict(named)
    findings = Findings(levels, named, waived, seconds)
    pair = TracePair(reference, candidate, findings)

    not_shown = set()
    skipped = {}
    for name, level in levels.items():
        reason = FACETS[name].why_not_compared(pair)
        if reason:
            not_shown.add(name)
            skipped[name] = reason
        if level == "off":
            skipped[name] = "switched off in [compare]"
    findings.levels = {name: "off" if name in skipped else level for name, level in levels.items()}

    for name, facet in FACETS.items():
        is_needed = any(each not in skipped for each in (name, *facet.also_finds))
        if is_needed and name not in not_shown:
            facet.compare(pair)
    _mark_propagated_values(findings)

    order = list(levels)
    found = sorted(findings.unexplained(), key=lambda each: (each.level != "fail", order.index(each.facet)))
    not_compared = {name: reason for name, reason in skipped.items() if _is_expected(name, pair)}
    return Diff(
        findings=found,
        compared=[name for name in levels if name not in skipped],
        not_compared=not_compared | findings.not_compared | not_logged,
        same=findings.same,
        traces=pair.traces,
    )


def _duration(trace: Trace) -> float:
    """Return how many seconds a run took, or may have taken."""
    if trace.aside.seconds:
        return trace.aside.seconds
    return _STORED_SECONDS if trace.is_run else math.inf


def _is_expected(name: str, pair: TracePair) -> bool:
    """Return whether a facet is one of every run, or one that either trace has."""
    facet = FACETS[name]
    return not facet.is_occasional or facet.shows(pair.reference) or facet.shows(pair.candidate)


def _mark_propagated_values(findings: Findings) -> None:
    """Treat a wrong value that goes from a service call into a row and a response as one finding."""
    first_with_values: dict[str, Finding] = {}
    for facet in ("service_calls", "databases", "http_replies"):
        for finding in findings.found:
            values = [finding.reference, finding.candidate]
            if finding.facet != facet or not all(map(_is_distinctive, values)):
                continue
            cause = first_with_values.setdefault(jsontext.canonical(values), finding)
            if cause.facet != facet:
                findings.mark_restated(cause, [finding])


def _is_distinctive(value: Json) -> bool:
    """Return whether a value is more than a flag or a small count, which are often equal by chance."""
    return len(str(value)) > 1 and not isinstance(value, bool | None)
