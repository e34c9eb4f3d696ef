"""The lines that show causes in a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from parity.base.printable_text import capitalized, counted, short_list, visible
from parity.base.storage import display_path
from parity.compare.causes import Cause, Occurrence, find_causes
from parity.config.policy import Waiver
from parity.config.project import ProjectFolder
from parity.report import summary
from parity.report.coverage import suspect_lines
from parity.report.excerpt import excerpt, finding_lines
from parity.report.explanation import reason_lines
from parity.report.failures import failure_lines
from parity.suite.results import Result, Results

if TYPE_CHECKING:
    # It loads tomlkit, which only `parity accept` needs.
    from parity.suite.accept import Acceptance

_MAX_IN_FULL = 30
_MAX_NAMED = 100
_MAX_OTHERS = 4
_WIDTH = 60


def all_cause_lines(causes: Sequence[Cause], results: Results, project: ProjectFolder) -> Iterator[str]:
    """Yield the first causes in full, the next ones by their titles, and then how many more there are."""
    explained: set[object] = set()
    all_steady = len(causes) > 1 and all(_confirming(cause, results).is_steady for cause in causes)
    for number, cause in enumerate(causes[:_MAX_IN_FULL], 1):
        yield ""
        yield from cause_lines(
            cause, str(number), results, project, explained=explained, says_steady=not all_steady
        )
    only_named = causes[_MAX_IN_FULL:_MAX_NAMED]
    if only_named:
        yield ""
    for number, cause in enumerate(only_named, _MAX_IN_FULL + 1):
        yield f"{_title(cause, str(number))}  ({visible(summary.describe_impact(cause))})"
    if len(causes) > _MAX_NAMED:
        yield f"... and {len(causes) - _MAX_NAMED:,} more, which --json and parity report list"
    if all_steady:
        yield ""
        yield "The candidate is steady: each cause showed in the same way when it was run again."


def early_cause_lines(result: Result, told: set[str]) -> list[str]:
    """Return a line for each new cause of a result while the suite runs, and add its id to `told`."""
    if result.verdict != "diverged" or len(told) >= _MAX_IN_FULL:
        return []
    causes = find_causes({result.scenario: result.findings})
    new_causes = [cause for cause in causes if cause.id not in told][:_MAX_OTHERS]
    told.update(cause.id for cause in new_causes)
    return [f"  found: {cause.title}" for cause in new_causes]


def _title(cause: Cause, number: str) -> str:
    label = click.style(f"CAUSE {number}", fg="red", bold=True)
    return f"{label}  {cause.id}  {click.style(visible(cause.title), bold=True)}"


def _confirming(cause: Cause, results: Results) -> Result:
    """Return the result of the scenario that was run again to confirm a cause: the example's, if it was."""
    shown_in = [results.by_name[name] for name in (cause.example.scenario, *cause.scenarios)]
    repeated = [result for result in shown_in if result.repeats]
    return (repeated or shown_in)[0]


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
    """Yield one cause with its example. With `is_whole`, list every edit that accepting it would cover."""
    scenario, finding, edit = cause.example
    result = results.by_name[scenario]
    impact = capitalized(summary.describe_impact(cause))
    scenarios = [scenario, *(name for name in cause.scenarios if name != scenario)]
    yield _title(cause, number)
    yield visible(f"  {impact}: {short_list(scenarios)}")
    yield from finding_lines(finding, *results.names, edit)
    yield from other_edit_lines(cause.others, None if is_whole else _MAX_OTHERS)
    if any(cause.id in waiver.causes and waiver.state == "used" for waiver in results.waivers):
        yield "  It was accepted with other values. Accept these too, or add a mask for the part that varies."
    yield from suspect_lines(cause, results)
    repeats = _confirming(cause, results).repeats
    yield from reason_lines(result.model_copy(update={"repeats": repeats}), says_steady=says_steady)
    # Where both failed at different steps, only their errors say why.
    if cause.shows_ending or (result.both_failed and finding.facet == "tool_calls"):
        yield from failure_lines(result, project, set() if explained is None else explained)


def other_edit_lines(others: Sequence[Occurrence], limit: int | None = None) -> Iterator[str]:
    """Yield a line for each of a cause's edits besides its example's, up to `limit` lines."""
    lines = describe_edits(others)
    for line in lines[:limit]:
        yield f"  also {line}"
    if limit and len(lines) > limit:
        yield f"  ... and {len(lines) - limit:,} more, which parity report lists"


def describe_edits(occurrences: Sequence[Occurrence]) -> list[str]:
    """Return a line for each edit, with the edits that read the same on one line.

    An ending that nothing explains, for example, is an edit of its own in each scenario.
    """
    described = [(_describe_edit(each), _values_of(each), each.scenario) for each in occurrences]
    values_by_line = defaultdict[str, set[str]](set)
    for line, values, _ in described:
        values_by_line[line].add(values)
    scenarios_by_line = defaultdict[str, list[str]](list)
    for line, values, scenario in described:
        is_ambiguous = len(values_by_line[line]) > 1
        scenarios_by_line[f"{line}: {values}" if is_ambiguous else line].append(scenario)
    lines = []
    for line, scenarios in scenarios_by_line.items():
        if len(scenarios) > 1:
            names = short_list(sorted(set(scenarios)))
            line = visible(f"{line} ({len(scenarios):,} edits, in {names})")
        lines.append(line)
    return lines


def _values_of(occurrence: Occurrence) -> str:
    """Return the two values as a waiver holds them, for edits whose words do not tell them apart."""
    exact = occurrence.edit.exact
    return visible(" → ".join(str(exact[side]) for side in ("old", "new") if side in exact))


def _describe_edit(occurrence: Occurrence) -> str:
    _, finding, edit = occurrence
    line = f"{finding.path}: {edit.words}"
    values = excerpt(finding)
    if finding.kind in ("missing", "extra"):
        value = values.reference if finding.kind == "missing" else values.candidate
        if len(value) > _WIDTH:
            value = value[:_WIDTH] + "…"
        line += f": {value}"
    elif finding.kind == "count" and not isinstance(finding.reference, str):
        line += f" ({values.reference} → {values.candidate})"
    return visible(line)


def acceptance_lines(acceptance: "Acceptance", project: ProjectFolder) -> Iterator[str]:
    cause = acceptance.cause
    where = f"in {counted(len(cause.scenarios), 'scenario')}"
    yield visible(
        f"Accepted {cause.id} {where}, and added its waiver to {display_path(project.path)}. It covers:"
    )
    uncovered = {each.edit.id: each for each in acceptance.uncovered}
    for line in describe_edits([cause.example, *cause.others, *uncovered.values()]):
        yield f"  {line}"


def rewritten_lines(waivers: Sequence[Waiver], project: ProjectFolder) -> Iterator[str]:
    for waiver in waivers:
        yield (
            f"Rewrote the waiver for {waiver.cause} in {display_path(project.path)}, "
            "so that it names its edits."
        )
