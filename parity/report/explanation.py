"""One verdict in words, for a terminal or a failing test."""

from collections.abc import Hashable, Iterable, Iterator

import click

from parity.base.visible import some, visible
from parity.facets.shared import Finding
from parity.judge.causes import cause
from parity.judge.judgement import Judgement
from parity.report.excerpt import finding_lines
from parity.report.snippets import mask_lines

MAX_FINDINGS = 8
# Finding a cause takes longer than finding the difference, and only a few are shown.
_MAX_GROUPED = 1000


def explanation(
    judgement: Judgement,
    scenario: str = "",
    names: tuple[str, str] = ("reference", "candidate"),
    more: Iterable[str] = (),
) -> list[str]:
    """Plain text. `more` follows the findings."""
    lines = [
        f"{judgement.verdict.upper()}  {visible(scenario)}".rstrip() + failure_note(judgement),
        *grounds(judgement, scenario, names, {}),
        *more,
        *mask_lines(judgement.proposed_masks),
    ]
    return [click.unstyle(line) for line in lines]


def failure_note(judgement: Judgement) -> str:
    return "  (both failed)" if judgement.both_failed and judgement.verdict == "match" else ""


def steadiness(judgement: Judgement) -> str | None:
    if not (repeats := judgement.repeats) or judgement.verdict != "diverged":
        return None
    if repeats.alike == repeats.runs:
        runs = "both" if repeats.runs == 2 else f"all {repeats.runs:,}"
        return f"The candidate is steady: it differs in this way in {runs} runs."
    return (
        f"The candidate is not steady: it differs in this way in {repeats.alike:,} of {repeats.runs:,} runs."
    )


def grounds(
    judgement: Judgement, scenario: str, names: tuple[str, str], seen: dict[Hashable, str]
) -> Iterator[str]:
    """The reason and the failing findings. `seen` has the scenario in which each cause was first shown."""
    if judgement.reason:
        yield f"  {visible(judgement.reason[0].upper() + judgement.reason[1:])}."
    if words := steadiness(judgement):
        yield f"  {words}"
    alike: dict[Hashable, list[Finding]] = {}
    blocking = [finding for finding in judgement.findings if finding.blocks]
    for finding in blocking[:_MAX_GROUPED]:
        alike.setdefault((cause(finding), finding.flaky), []).append(finding)
    for key, (first, *others) in list(alike.items())[:MAX_FINDINGS]:
        if seen.setdefault(key, scenario) != scenario:
            yield visible(f"  {some([each.path for each in alike[key]])}  (as in {seen[key]})")
            continue
        path, *values = finding_lines(first, *names)
        yield path + ("  [flaky]" if first.flaky and judgement.verdict != "flaky" else "")
        yield from values
        if others:
            yield visible(f"    and likewise {some([each.path for each in others])}")
    if more := max(len(alike) - MAX_FINDINGS, 0) + len(blocking[_MAX_GROUPED:]):
        yield f"  ... and {more:,} more, which --json lists"
