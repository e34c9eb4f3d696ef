"""Every difference between two normalized traces."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from parity.base import jsontext
from parity.compare.atif_overlap import common_ground
from parity.compare.facets.shared import Finding, Findings, TracePair
from parity.compare.facets.table import DEFAULT_LEVELS, FACETS
from parity.config.policy import Level
from parity.trace.model import Trace

# A stored run no longer says how long it took.
_STORED_SECONDS = 5


@dataclass(frozen=True)
class Diff:
    findings: list[Finding]
    compared: list[str]
    # Why not, by facet.
    not_compared: dict[str, str]
    # Whether two texts are the same, with ids paired as this comparison paired them.
    same: Callable[[str, str], bool]
    # The reference and the candidate, as the paths of the findings see them.
    traces: tuple[Trace, Trace]


def diff(
    reference: Trace, candidate: Trace, named: Mapping[str, Level] = {}, waived: Collection[str] = ()
) -> Diff:
    """`named` has the levels that the user set. No finding in a `waived` facet stands in for another."""
    ours, theirs = (
        trace.aside.seconds or (_STORED_SECONDS if trace.is_run else math.inf)
        for trace in (reference, candidate)
    )
    reference, candidate, unlogged = common_ground(reference, candidate)
    levels = DEFAULT_LEVELS | dict(named)
    pair = TracePair(reference, candidate, Findings(levels, named, waived, (ours, theirs)))
    unshown = {name: why for name in levels if (why := FACETS[name].why_not_compared(pair))}
    gaps = unshown | {name: "switched off in [compare]" for name in levels if levels[name] == "off"}
    pair.findings.levels = {name: "off" if name in gaps else level for name, level in levels.items()}
    for name, facet in FACETS.items():
        if name not in unshown and {name, *facet.also_finds} - gaps.keys():
            facet.compare(pair)
    _fold_spread_values(pair.findings)
    absent = [name for name, f in FACETS.items() if f.is_occasional and not any(map(f.shows, pair.traces))]
    not_compared = {name: gaps[name] for name in levels if name in gaps and name not in absent}
    order = list(levels)
    return Diff(
        sorted(
            pair.findings.unexplained(),
            key=lambda finding: (finding.level != "fail", order.index(finding.facet)),
        ),
        [name for name in levels if name not in gaps],
        not_compared | pair.findings.not_compared | unlogged,
        pair.findings.same,
        pair.traces,
    )


def _fold_spread_values(findings: Findings) -> None:
    """A wrong value that goes from a call into a row and a response is one slip."""
    first: dict[str, Finding] = {}
    for facet in ("service_calls", "databases", "http_replies"):
        for each in (each for each in findings.found if each.facet == facet):
            values = [each.reference, each.candidate]
            # Flags and small counts are alike by chance.
            if all(len(str(value)) > 1 and not isinstance(value, bool | None) for value in values):
                cause = first.setdefault(jsontext.canonical(values), each)
                findings.restated(cause, [each] if cause.facet != facet else [])
