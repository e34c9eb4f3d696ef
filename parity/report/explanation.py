"""One verdict in words, for a terminal or a failing test."""

from collections.abc import Iterable, Iterator

import click

from parity.base.safe_text import some, visible
from parity.compare.edits import edits_of
from parity.compare.facets.shared import Edit, Finding
from parity.compare.judgement import PASSING, Judgement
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
        *grounds(judgement, names),
        *more,
        *mask_lines(judgement.proposed_masks),
    ]
    return [click.unstyle(line) for line in lines]


def failure_note(judgement: Judgement) -> str:
    return "  (both failed)" if judgement.both_failed and judgement.verdict in PASSING else ""


def steadiness(judgement: Judgement) -> str | None:
    if not (repeats := judgement.repeats) or judgement.verdict != "diverged":
        return None
    if judgement.is_steady:
        runs = "both" if repeats.runs == 2 else f"all {repeats.runs:,}"
        return f"The candidate is steady: it differs in this way in {runs} runs."
    return (
        f"The candidate is not steady: it differs in this way in {repeats.alike:,} of {repeats.runs:,} runs."
    )


def reason_lines(judgement: Judgement, *, says_steady: bool = True) -> Iterator[str]:
    if judgement.reason:
        yield f"  {visible(judgement.reason[0].upper() + judgement.reason[1:])}."
    if (words := steadiness(judgement)) and (says_steady or not judgement.is_steady):
        yield f"  {words}"


def grounds(judgement: Judgement, names: tuple[str, str]) -> Iterator[str]:
    """The reason, and each failing edit of one scenario."""
    yield from reason_lines(judgement)
    blocking = [finding for finding in judgement.findings if finding.blocks]
    alike: dict[tuple[str, str, bool], list[tuple[Finding, Edit]]] = {}
    for finding in blocking[:_MAX_GROUPED]:
        for edit in (each for each in edits_of(finding) if not each.accepted):
            alike.setdefault((finding.facet, edit.cause, finding.flaky), []).append((finding, edit))
    for (first, edit), *others in list(alike.values())[:MAX_FINDINGS]:
        path, *values = finding_lines(first, *names, edit)
        which = f"  {visible(edit.words)}" if len(first.edits) > 1 else ""
        yield path + which + ("  [flaky]" if first.flaky and judgement.verdict != "flaky" else "")
        yield from values
        if paths := [*dict.fromkeys(each.path for each, _ in others if each is not first)]:
            yield visible(f"    and likewise {some([*map(str, paths)])}")
    if more := max(len(alike) - MAX_FINDINGS, 0) + len(blocking[_MAX_GROUPED:]):
        yield f"  ... and {more:,} more, which --json lists"
