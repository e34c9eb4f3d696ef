"""Causes for a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import click

from parity.base.safe_text import counted, some, visible
from parity.base.storage import shown
from parity.compare.causes import Cause, Occurrence, find_causes
from parity.config.policy import Waiver
from parity.config.project import ProjectFolder
from parity.report import summary
from parity.report.excerpt import excerpt, finding_lines
from parity.report.explanation import reason_lines
from parity.report.failures import failure_lines
from parity.suite.accept import Acceptance
from parity.suite.results import Result, Results

_MOST_IN_FULL = 30
_MOST_NAMED = 100
_MOST_OTHERS = 4
_WIDTH = 60


def causes_lines(causes: Sequence[Cause], results: Results, project: ProjectFolder) -> Iterator[str]:
    explained: set[object] = set()
    examples = [results.by_name[cause.example.scenario] for cause in causes]
    all_steady = len(causes) > 1 and all(each.is_steady for each in examples)
    for number, cause in enumerate(causes[:_MOST_IN_FULL], 1):
        yield ""
        yield from cause_lines(
            cause, str(number), results, project, explained=explained, says_steady=not all_steady
        )
    if rest := causes[_MOST_IN_FULL:_MOST_NAMED]:
        yield ""
    for number, cause in enumerate(rest, _MOST_IN_FULL + 1):
        yield f"{_title(cause, str(number))}  ({visible(summary.about(cause))})"
    if len(causes) > _MOST_NAMED:
        yield f"... and {len(causes) - _MOST_NAMED:,} more, which --json and parity report list"
    if all_steady:
        yield from ["", "The candidate is steady: each example differs in the same way in every run."]


def early_causes(result: Result, told: set[str]) -> list[str]:
    """Those that are not yet among the `told`, while the suite runs. Later scenarios may join them."""
    if result.verdict != "diverged" or len(told) >= _MOST_IN_FULL:
        return []
    causes = [cause for cause in find_causes({result.scenario: result.findings}) if cause.id not in told]
    told.update(cause.id for cause in causes[:_MOST_OTHERS])
    return [f"  found in {cause.example.finding.facet}: {cause.title}" for cause in causes[:_MOST_OTHERS]]


def _title(cause: Cause, number: str) -> str:
    label = click.style(f"CAUSE {number}", fg="red", bold=True)
    return f"{label}  {cause.id}  {click.style(visible(cause.title), bold=True)}"


def cause_lines(
    cause: Cause,
    number: str,
    results: Results,
    project: ProjectFolder,
    *,
    explained: set[object] | None = None,
    is_whole: bool = False,
    says_steady: bool = True,
) -> Iterator[str]:
    """With `is_whole`, every edit that accepting it would cover is listed."""
    name, finding, edit = cause.example
    result, words = results.by_name[name], summary.about(cause)
    names = [name, *(each for each in cause.scenarios if each != name)]
    yield _title(cause, number)
    yield visible(f"  {words[0].upper()}{words[1:]}: {some(names)}")
    yield from finding_lines(finding, *results.names, edit)
    yield from other_lines(cause.others, None if is_whole else _MOST_OTHERS)
    yield from reason_lines(result, says_steady=says_steady)
    # Where both failed at different steps, only their errors say why.
    if cause.shows_ending or (result.both_failed and finding.facet == "tool_calls"):
        yield from failure_lines(result, project, set() if explained is None else explained)


def other_lines(others: Sequence[Occurrence], most: int | None = None) -> Iterator[str]:
    lines = worded(others)
    yield from (f"  also {line}" for line in lines[:most])
    if most and lines[most:]:
        yield f"  ... and {len(lines) - most:,} more, which parity report lists"


def worded(occurrences: Sequence[Occurrence]) -> list[str]:
    """An ending that nothing explains is an edit of its own in each scenario, all in the same words."""
    alike = defaultdict[str, list[str]](list)
    for each in occurrences:
        alike[_words(each)].append(each.scenario)
    return [
        visible(f"{words} ({len(names):,} edits, in {some(sorted({*names}))})") if names[1:] else words
        for words, names in alike.items()
    ]


def _words(occurrence: Occurrence) -> str:
    _, finding, edit = occurrence
    values, value = excerpt(finding), ""
    if finding.kind in ("missing", "extra"):
        value = values.reference if finding.kind == "missing" else values.candidate
        value = f": {value[:_WIDTH]}{'…' * (len(value) > _WIDTH)}"
    elif finding.kind == "count" and not isinstance(finding.reference, str):
        value = f" ({values.reference} → {values.candidate})"
    return visible(f"{finding.path}: {edit.words}{value}")


def acceptance_lines(acceptance: Acceptance, project: ProjectFolder) -> Iterator[str]:
    cause = acceptance.cause
    where = f"in {counted(len(cause.scenarios), 'scenario')}"
    yield visible(f"Accepted {cause.id} {where}, and added its waiver to {shown(project.path)}. It covers:")
    uncovered = {each.edit.id: each for each in acceptance.uncovered}
    for line in worded([cause.example, *cause.others, *uncovered.values()]):
        yield f"  {line}"


def rewritten_lines(waivers: Sequence[Waiver], project: ProjectFolder) -> Iterator[str]:
    for waiver in waivers:
        yield f"Rewrote the waiver for {waiver.cause} in {shown(project.path)}, so that it names its edits."
