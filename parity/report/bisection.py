"""What `parity bisect` found, for a terminal and as JSON."""

from collections.abc import Iterator

import click

from parity.base import Json
from parity.base.printable_text import counted, visible, visible_lines
from parity.bisect.bisection import Bisection, CauseSearch
from parity.report.causes import cause_lines
from parity.suite.results import Results

_MAX_SUSPECTS = 10


def bisection_lines(bisection: Bisection, results: Results) -> Iterator[str]:
    """Yield each cause with the version that first shows it, and then the totals."""
    versions = bisection.versions
    explained: set[object] = set()
    for number, target in enumerate(bisection.cause_searches, 1):
        yield from cause_lines(
            target.cause, str(number), results, versions.project, explained=explained, says_steady=False
        )
        yield from _origin_lines(target, bisection)
        yield ""

    # Other versions may have been skipped too, but no answer depends on those.
    skipped: set[int] = set()
    for target in bisection.cause_searches:
        skipped.update(target.search.suspects[:-1])
    for index in sorted(skipped)[:_MAX_SUSPECTS]:
        yield visible_lines(f"{versions.version(index)} could not tell: {bisection.skip_reasons[index]}")

    found = sum(len(target.search.suspects) == 1 for target in bisection.cause_searches)
    between = counted(len(versions.pins) - 2, "version")
    yield (
        f"Found where {found} of {counted(len(bisection.cause_searches), 'cause')} began. "
        f"It tried {len(bisection.tried)} of the {between} in between."
    )


def _origin_lines(target: CauseSearch, bisection: Bisection) -> Iterator[str]:
    versions = bisection.versions
    suspects = target.search.suspects
    labels = [
        visible(f"{versions.version(index)}  {versions.title(index)}".strip())
        for index in suspects[:_MAX_SUSPECTS]
    ]
    if len(suspects) == 1:
        yield f"  {click.style('First in', bold=True)} {labels[0]}"
    else:
        yield f"  {click.style('First in one of', bold=True)} these {len(suspects)}:"
        for label in labels:
            yield f"    {label}"
        if len(suspects) > _MAX_SUSPECTS:
            yield f"    ... up to {versions.version(suspects[-1])}"
    if target.may_be_hidden_before:
        version = versions.version(target.search.last_good)
        yield visible(
            f"  Before that, {version} differs in {target.scenario} in another way, which may hide it."
        )


def bisection_json(bisection: Bisection, results: Results) -> dict[str, Json]:
    pins = bisection.versions.pins
    causes = []
    for target in bisection.cause_searches:
        cause = target.cause.as_json()
        cause["first_in"] = [pins[index] for index in target.search.suspects]
        cause["may_be_hidden_before"] = target.may_be_hidden_before
        causes.append(cause)
    tried = [
        {"version": pins[index], "passed_over": bisection.skip_reasons.get(index)}
        for index in bisection.tried
    ]
    return {"counts": results.counts, "causes": causes, "tried": tried}
