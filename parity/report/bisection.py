"""What `parity bisect` found, for a terminal and as JSON."""

from collections.abc import Iterator

import click

from parity.base import Json
from parity.base.safe_text import counted, visible, visible_lines
from parity.bisect.bisection import Bisection, Trail
from parity.report.causes import cause_lines
from parity.suite.results import Results

_MOST_SUSPECTS = 10


def bisection_lines(bisection: Bisection, results: Results) -> Iterator[str]:
    line, explained = bisection.line, set[object]()
    for number, trail in enumerate(bisection.trails, 1):
        yield from cause_lines(
            trail.cause, str(number), results, line.project, explained=explained, says_steady=False
        )
        yield from _origin_lines(trail, bisection)
        yield ""
    # Others were passed over too, but the answer did not hang on them.
    silent = {each for trail in bisection.trails for each in trail.search.suspects[:-1]}
    for index in sorted(silent)[:_MOST_SUSPECTS]:
        yield visible_lines(f"{line.version(index)} could not tell: {bisection.passed_over[index]}")
    found = sum(len(trail.search.suspects) == 1 for trail in bisection.trails)
    between = counted(len(line.pins) - 2, "version")
    yield (
        f"Found where {found} of {counted(len(bisection.trails), 'cause')} began. "
        f"It tried {len(bisection.tried)} of the {between} in between."
    )


def _origin_lines(trail: Trail, bisection: Bisection) -> Iterator[str]:
    line, suspects = bisection.line, trail.search.suspects
    named = [
        visible(f"{line.version(each)}  {line.title(each)}".strip()) for each in suspects[:_MOST_SUSPECTS]
    ]
    if len(suspects) == 1:
        yield f"  {click.style('First in', bold=True)} {named[0]}"
    else:
        yield f"  {click.style('First in one of', bold=True)} these {len(suspects)}:"
        yield from (f"    {each}" for each in named)
        if suspects[_MOST_SUSPECTS:]:
            yield f"    ... up to {line.version(suspects[-1])}"
    if trail.search.clear in trail.doubtful:
        yield visible(
            f"  Before that, {line.version(trail.search.clear)} differs in {trail.scenario} in another way, "
            "which may hide it."
        )


def bisection_json(bisection: Bisection, results: Results) -> dict[str, Json]:
    pins = bisection.line.pins
    return {
        "counts": results.counts,
        "causes": [
            trail.cause.as_json()
            | {
                "first_in": [pins[each] for each in trail.search.suspects],
                "may_be_hidden_before": trail.search.clear in trail.doubtful,
            }
            for trail in bisection.trails
        ],
        "tried": [{"version": pins[i], "passed_over": bisection.passed_over.get(i)} for i in bisection.tried],
    }
