"""The brief form of results, for a coding agent that fixes causes in a loop. Text and JSON say the same."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

import click

from parity.base import Json, jsontext
from parity.base.printable_text import shortened, visible
from parity.compare.causes import Cause
from parity.compare.facets.tracebacks import ERROR_LINE
from parity.config.project import ProjectFolder
from parity.gate.decision import Decision
from parity.report import summary
from parity.report.causes import describe_edits
from parity.report.coverage import blocks_to_show, coverage_sentence, suspect_places
from parity.report.excerpt import excerpt
from parity.report.failures import failed_runs, failure_sentences
from parity.report.snippets import mask_lines
from parity.run.process.output import last_words
from parity.suite.results import Result, Results

_MOST_CAUSES = 50
_MOST_OTHERS = 8
_STDERR_LINES = 4
_LONGEST_LINE = 160
_STATUS_WORDS = {0: "pass", 1: "fail"}


def brief_document(
    results: Results,
    project: ProjectFolder,
    options: Sequence[str],
    status: int,
    decision: Decision | None = None,
) -> dict[str, Json]:
    """Return what to act on. A key that would be empty is left out, except `causes`."""
    causes = results.causes
    coverage = results.coverage
    blocks = blocks_to_show(coverage)[:_MOST_OTHERS] if coverage else []
    document = {
        "verdict": _STATUS_WORDS.get(status, "unknown"),
        "scenarios": summary.tally(results.counts),
        "gate": decision and ("blocked" if decision.status else "open"),
        "blockers": [each.reason for each in decision.blockers] if decision else results.gaps,
        "warnings": decision and decision.warnings,
        "coverage": coverage_sentence(coverage),
        "skipped": _harmless_skips(results),
        "tools_never_called": coverage and not results.not_run and coverage.tools.never_called[:_MOST_OTHERS],
        "lines_not_run": [f"{block.place}  {block.guard or ''}".rstrip() for block in blocks],
        "causes": [_cause(cause, results, project, options) for cause in causes[:_MOST_CAUSES]],
        "more_causes": len(causes[_MOST_CAUSES:]),
        "not_judged": list(_not_judged(results, project, options)),
        "proposed_masks": [
            click.unstyle(line) for line in mask_lines(summary.proposed_masks(results)) if line
        ],
    }
    return {key: value for key, value in document.items() if value or key == "causes"}


def brief_lines(document: dict[str, Json], *, as_json: bool) -> Iterator[str]:
    if as_json:
        yield jsontext.dumps(document)
        return
    for key, value in document.items():
        if key in ("causes", "not_judged"):
            for entry in value:
                first, *rest = (line for name in entry for line in _lines_of(name, entry[name]))
                yield from ("", first, *(f"  {line}" for line in rest))
        else:
            yield from _lines_of(key, value)


def _lines_of(key: str, value: Json) -> Iterator[str]:
    label = key.replace("_", " ")
    if isinstance(value, list):
        yield f"{label}:"
        yield from (f"  {visible(each)}" for each in value)
    else:
        yield f"{label}: {visible(str(value))}"


def _cause(cause: Cause, results: Results, project: ProjectFolder, options: Sequence[str]) -> dict[str, Json]:
    scenario, finding, edit = cause.example
    result = results.by_name[scenario]
    values = excerpt(finding, edit)
    others = describe_edits(cause.others)
    more = f" (and {len(others) - 1:,} more)" if others[1:] else ""
    entry = {
        "cause": cause.title,
        "id": cause.id,
        "scenarios": len(cause.scenarios),
        "input": finding.input,
        "path": ", ".join(filter(None, [finding.path, values.where])),
        "reference": values.reference,
        "candidate": values.candidate,
        "also": others and shortened(others[0], _LONGEST_LINE) + more,
        "failure": cause.shows_ending and _failure(result, results, project),
        "suspects": ", ".join(suspect_places(cause, results)),
        "rerun": results.rerun(result, "--brief", *options),
    }
    return {key: value for key, value in entry.items() if value}


def _harmless_skips(results: Results) -> list[str]:
    reasons = Counter(result.reason for result in results.results if result.skip)
    return [f"{count:,}: {reason}" for reason, count in reasons.most_common(_MOST_OTHERS)]


def _not_judged(results: Results, project: ProjectFolder, options: Sequence[str]) -> Iterator[Json]:
    """Yield one entry for each reason for which a scenario neither passed nor diverged, nor may skip."""
    groups = [(key, group) for key, group in summary.unjudged(results).items() if group[0].skip is None]
    for (_, reason), group in groups[:_MOST_OTHERS]:
        result = group[0]
        entry = {
            "reason": reason,
            "verdict": result.verdict,
            "scenarios": len(group),
            "failure": _failure(result, results, project),
            "next": summary.next_step(result),
            "rerun": results.rerun(result, "--brief", *options),
        }
        yield {key: value for key, value in entry.items() if value}


def _failure(result: Result, results: Results, project: ProjectFolder) -> list[str]:
    """Return why an agent hung or failed. Of two that failed, the candidate's stderr is given."""
    lines = list(failure_sentences(result, project))
    for name, run in list(failed_runs(result, results.names))[-1:]:
        # What follows a gap is the dump that Node prints after an error.
        stderr = list(takewhile("...".__ne__, last_words(run.stderr_tail, 2 * _STDERR_LINES)))
        error = max(
            (index for index, line in enumerate(stderr) if ERROR_LINE.match(line)), default=len(stderr)
        )
        stderr = stderr[: error + _STDERR_LINES - 1][-_STDERR_LINES:]
        lines += [f"{name}: {shortened(line.strip(), _LONGEST_LINE)}" for line in stderr]
    return lines
