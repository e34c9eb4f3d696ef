"""One verdict in words, for a terminal or a failing test."""

from collections.abc import Iterable, Iterator

import click

from parity.base.printable_text import capitalized, short_list, visible
from parity.compare.edits import MOST_EXPLAINED, edits_of
from parity.compare.facets.shared import Edit, Finding
from parity.compare.gaps import gaps
from parity.compare.judgement import PASSING, Judgement
from parity.report.excerpt import finding_lines
from parity.report.snippets import mask_lines

_MAX_FINDINGS = 8


def explanation(
    judgement: Judgement,
    scenario: str = "",
    names: tuple[str, str] = ("reference", "candidate"),
    more: Iterable[str] = (),
) -> list[str]:
    """Return a judgement as lines of plain text. The lines of `more` follow the findings."""
    heading = f"{judgement.verdict.upper()}  {visible(scenario)}".rstrip()
    lines = [
        heading + failure_note(judgement),
        *detail_lines(judgement, names),
        *more,
        *gap_lines(gaps({scenario or "this scenario": judgement}) if judgement.verdict in PASSING else []),
        *mask_lines(judgement.proposed_masks),
    ]
    return [click.unstyle(line) for line in lines]


def gap_lines(sentences: Iterable[str]) -> Iterator[str]:
    """Yield what keeps parity from holding, although no verdict speaks against it."""
    for sentence in sentences:
        yield f"{click.style('UNTESTED', fg='yellow', bold=True)}  {visible(capitalized(sentence))}."


def failure_note(judgement: Judgement) -> str:
    """Return a note for a passing verdict on two agents that both failed, or else ""."""
    return "  (both failed)" if judgement.both_failed and judgement.verdict in PASSING else ""


def steadiness(judgement: Judgement) -> str | None:
    """Return a sentence on how many runs of a diverging candidate agree, or None if it ran only once."""
    repeats = judgement.repeats
    if not repeats or judgement.verdict != "diverged":
        return None
    if judgement.is_steady:
        runs = "both" if repeats.runs == 2 else f"all {repeats.runs:,}"
        return f"The candidate is steady: it differs in this way in {runs} runs."
    runs = f"{repeats.alike:,} of {repeats.runs:,}"
    return f"The candidate is not steady: it differs in this way in {runs} runs."


def reason_lines(judgement: Judgement, *, says_steady: bool = True) -> Iterator[str]:
    """Yield the reason and the candidate's steadiness. Without `says_steady`, only unsteadiness is told."""
    if judgement.reason:
        yield f"  {visible(capitalized(judgement.reason))}."
    sentence = steadiness(judgement)
    if sentence and (says_steady or not judgement.is_steady):
        yield f"  {sentence}"


def detail_lines(judgement: Judgement, names: tuple[str, str]) -> Iterator[str]:
    """Yield the reason for one scenario's verdict, and its failing edits, grouped by cause."""
    yield from reason_lines(judgement)
    blocking = [finding for finding in judgement.findings if finding.blocks]
    groups = _group_open_edits(blocking[:MOST_EXPLAINED])
    for group in groups[:_MAX_FINDINGS]:
        first, edit = group[0]
        heading, *values = finding_lines(first, *names, edit)
        if len(first.edits) > 1:
            heading += f"  {visible(edit.words)}"
        if first.flaky and judgement.verdict != "flaky":
            heading += "  [flaky]"
        yield heading
        yield from values
        other_paths = dict.fromkeys(str(finding.path) for finding, _ in group if finding is not first)
        if other_paths:
            yield visible(f"    and likewise {short_list(list(other_paths))}")
    unlisted = len(groups[_MAX_FINDINGS:]) + len(blocking[MOST_EXPLAINED:])
    if unlisted:
        yield f"  ... and {unlisted:,} more, which --json lists"


def _group_open_edits(findings: list[Finding]) -> list[list[tuple[Finding, Edit]]]:
    """Group the edits that no waiver accepts by their facet and cause."""
    groups: dict[tuple[str, str, bool], list[tuple[Finding, Edit]]] = {}
    for finding in findings:
        for edit in edits_of(finding):
            if not edit.accepted:
                key = (finding.facet, edit.cause, finding.flaky)
                groups.setdefault(key, []).append((finding, edit))
    return list(groups.values())
