"""Results for a terminal: the decision and the causes first, and what to do next last."""

import shlex
from collections.abc import Iterable, Iterator, Sequence

import click

from parity.base.printable_text import capitalized, counted, short_list, visible
from parity.compare.causes import Cause
from parity.compare.judgement import PASSING, ReasonCode, Verdict
from parity.compare.waivers import WaiverUse
from parity.config.project import ProjectFolder
from parity.gate.decision import Decision
from parity.report import summary
from parity.report.causes import all_cause_lines
from parity.report.coverage import coverage_lines, coverage_sentence
from parity.report.excerpt import finding_lines
from parity.report.explanation import detail_lines, failure_note, gap_lines, reason_lines
from parity.report.failures import failure_lines
from parity.report.snippets import mask_lines
from parity.report.summary import ratio_lines
from parity.suite.results import Result, Results

_COLOURS: dict[Verdict, str] = {
    "match": "green",
    "waived": "cyan",
    "skipped": "bright_black",
    "flaky": "yellow",
    "inconclusive": "yellow",
    "diverged": "red",
}
_MAX_LISTED = 40
# More matches, waived scenarios or skips than this are only counted.
_MAX_NAMED = 5
_MAX_NOTES = 6
_WARNING = click.style("WARNING ", fg="yellow", bold=True)


def _badge(verdict: Verdict) -> str:
    return click.style(f"{verdict.upper():8}", fg=_COLOURS[verdict], bold=True)


def suite_lines(
    results: Results,
    project: ProjectFolder,
    options: Sequence[str] = (),
    *,
    decision: Decision | None = None,
    has_next: bool = True,
) -> Iterator[str]:
    """Yield all that a run of a suite prints.

    `options` are what a rerun needs from where the user stands, beyond those in the results.
    """
    causes = results.causes
    if results.exit_status or (decision and decision.status):
        yield _status_line(results, causes, decision)
    yield from all_cause_lines(causes, results, project)
    yield from problem_lines(results, project, options, ("inconclusive", "flaky"))
    yield ""
    yield from _diverged_lines(results, causes)
    yield from _match_lines(results)
    yield from _waived_lines(results)
    yield from _skipped_lines(results)
    yield from _remark_lines(results)
    yield from mask_lines(summary.proposed_masks(results))
    yield ""
    if has_next:
        yield from next_commands(results, causes, options)
    if decision:
        yield f"{summary.tally(results.counts)}. {coverage_sentence(results.coverage)}".rstrip()
    else:
        yield from gap_lines(results.gaps)
        yield _status_line(results, [], None)


def closing_lines(results: Results, options: Sequence[str]) -> Iterator[str]:
    """Yield what is left after `parity accept`."""
    causes = results.causes
    yield from _stale_run_lines(results)
    yield _status_line(results, causes, None)
    if causes:
        yield visible(f"To see what is left: {shlex.join(['parity', 'judge', *options])}")


def _status_line(results: Results, causes: Sequence[Cause], decision: Decision | None) -> str:
    """Return the headline, or the gate's decision if there is one, with the counts."""
    if decision:
        status = decision.status
        headline = "The gate is blocked" if status else "The gate is open"
    else:
        status = results.exit_status
        headline = summary.headline(results)
    colour = {0: "green", 1: "red"}.get(status, "yellow")
    line = click.style(f"{headline}. ", fg=colour, bold=True) + f"{summary.tally(results.counts)}."
    if causes:
        line += f" {counted(len(causes), 'cause')}."
    return f"{line} {coverage_sentence(results.coverage)}".rstrip()


def next_commands(results: Results, causes: Sequence[Cause], options: Sequence[str]) -> Iterator[str]:
    if not causes:
        return
    first_example = results.by_name[causes[0].example.scenario]
    yield "Fix a cause and run its example again. For the first:"
    yield f"  rerun: {visible(results.rerun(first_example, *options))}"
    acceptable = [cause for cause in causes if cause.can_be_accepted]
    if acceptable:
        yield "If one is meant, accept it by its id. With no id, parity accept goes through them all."
        yield f"  {visible(summary.accept_command(acceptable[0], options))}"
    yield ""


def problem_lines(
    results: Results,
    project: ProjectFolder,
    options: Sequence[str],
    verdicts: Sequence[Verdict] = ("inconclusive", "flaky", "diverged"),
) -> Iterator[str]:
    """Yield each scenario that has one of these verdicts in full, with the command that runs it again.

    Of several that would read the same, only the first is shown.
    """
    explained: set[object] = set()
    for verdict in verdicts:
        for result, *alike in _grouped(_with_verdict(results, verdict)):
            yield ""
            if result.reason_code == ReasonCode.SERVED_UNALIKE and len(results.results) > 1:
                # The dialects may explain its findings, so those are shown only when it is run alone.
                yield _title(result)
                yield from reason_lines(result)
            else:
                yield from _result_lines(result, results)
                yield from failure_lines(result, project, explained)
            yield f"  rerun: {visible(results.rerun(result, *options))}"
            if alike:
                yield visible(f"  Likewise: {short_list([each.scenario for each in alike], _MAX_NAMED)}")


def _grouped(results: list[Result]) -> Iterable[list[Result]]:
    groups: dict[object, list[Result]] = {}
    for result in results:
        places = [finding.path.general for finding in result.findings if finding.blocks]
        runs = [
            (run.last_reply, run.stderr_tail) for run in (result.reference_run, result.candidate_run) if run
        ]
        key = (
            result.scenario
            if result.verdict == "diverged" or result.live
            else (result.reason, *places, *runs)
        )
        groups.setdefault(key, []).append(result)
    return groups.values()


def pair_lines(results: Results) -> Iterator[str]:
    """Yield the result for two trace files, which have no command to run again."""
    yield from _result_lines(results.results[0], results)
    yield from _remark_lines(results)
    if results.results[0].verdict in PASSING:
        yield from gap_lines(results.gaps)


def _with_verdict(results: Results, verdict: Verdict) -> list[Result]:
    return [result for result in results.results if result.verdict == verdict]


def _diverged_lines(results: Results, causes: Sequence[Cause]) -> Iterator[str]:
    """Yield each diverged scenario with the numbers of its causes. Of very many, only the live ones."""
    cause_numbers: dict[str, list[str]] = {}
    for number, cause in enumerate(causes, 1):
        for scenario in cause.scenarios:
            cause_numbers.setdefault(scenario, []).append(str(number))
    diverged = _with_verdict(results, "diverged")
    if len(diverged) > _MAX_LISTED:
        yield f"{_badge('diverged')}  {len(diverged):,} scenarios, which parity report lists"
        diverged = [result for result in diverged if result.live]
    for result in diverged:
        numbers = cause_numbers.get(result.scenario, [])
        noun = "cause" if len(numbers) == 1 else "causes"
        yield f"{_title(result)}  ({noun} {short_list(numbers, 8)})"
        yield from ratio_lines(result, results.names)


def _match_lines(results: Results) -> Iterator[str]:
    matches = _with_verdict(results, "match")
    if len(matches) > _MAX_NAMED:
        yield _count_line("match", matches)
    else:
        yield from (_title(result) for result in matches if not result.live)
    for result in matches:
        if result.live:
            yield from _result_lines(result, results)


def _waived_lines(results: Results) -> Iterator[str]:
    waived = _with_verdict(results, "waived")
    if len(waived) > _MAX_NAMED:
        yield _count_line("waived", waived)
        return
    for result in waived:
        reasons = dict.fromkeys(finding.waived for finding in result.findings if finding.waived)
        yield f"{_title(result)}  ({visible(' '.join(reasons))})"
        yield from ratio_lines(result, results.names)


def _skipped_lines(results: Results) -> Iterator[str]:
    """Yield the skips by their reasons. Those that block nothing are only counted, if they are many."""
    skipped = _with_verdict(results, "skipped")
    harmless = [result for result in skipped if not result.is_blocking_skip]
    if len(harmless) > _MAX_NAMED:
        yield f"{_count_line('skipped', harmless)} that need not run, which parity report lists"
        skipped = [result for result in skipped if result.is_blocking_skip]
    scenarios_by_reason: dict[str, list[str]] = {}
    for result in skipped:
        scenarios_by_reason.setdefault(result.reason or "", []).append(result.scenario)
    for reason, scenarios in scenarios_by_reason.items():
        yield f"{_badge('skipped')}  {visible(short_list(scenarios))}  ({visible(reason)})"


def _count_line(verdict: Verdict, results: list[Result]) -> str:
    line = f"{_badge(verdict)}  {len(results):,} scenarios"
    both_failed = [result.scenario for result in results if result.both_failed]
    if both_failed:
        line += f" (both failed in {visible(short_list(both_failed))})"
    return line


def _title(result: Result) -> str:
    return f"{_badge(result.verdict)}  {visible(result.scenario)}{failure_note(result)}"


def _result_lines(result: Result, results: Results) -> Iterator[str]:
    yield _title(result)
    yield from detail_lines(result, results.names)
    yield from ratio_lines(result, results.names)


def _remark_lines(results: Results) -> Iterator[str]:
    """Yield all that fails nothing: the notes, warnings, housekeeping and coverage, each as a block."""
    blocks = [_note_lines, _warning_lines, _housekeeping_lines, coverage_lines]
    for block in blocks:
        lines = list(block(results))
        if lines:
            yield ""
            yield from lines


def _stale_run_lines(results: Results) -> Iterator[str]:
    if not results.judged:
        return
    for doubt in results.judged.doubts:
        yield f"{_WARNING}  {visible(capitalized(doubt))}. The gate takes no such results."
        yield f"  Renew them with: {visible(_renewal_commands(results))}"


def _renewal_commands(results: Results) -> str:
    """Return the commands that run these scenarios again. A plain run leaves out what is not in the suite."""
    command = ["parity", "run", *results.options]
    files = [result.file for result in results.results if result.file]
    commands = []
    if len(files) < len(results.results):
        commands.append(shlex.join(command))
    if files:
        # The scenarios of a pack are named by their pack.
        targets = [file.partition("/")[0] if file.startswith("pack:") else file for file in files]
        commands.append(shlex.join([*command, *dict.fromkeys(targets)]))
    return "; ".join(commands)


def _note_lines(results: Results) -> Iterator[str]:
    notes = summary.notes(results)
    if not notes:
        return
    yield click.style("NOTES", bold=True) + "     These fail nothing."
    for note in notes[:_MAX_NOTES]:
        heading, *values = finding_lines(note.finding, *results.names)
        if len(note.paths) > 1:
            heading += f"  and {len(note.paths) - 1:,} more like it"
        yield heading
        yield from values
    if len(notes) > _MAX_NOTES:
        yield f"  ... and {len(notes) - _MAX_NOTES:,} more, which --json and parity report list"


def _warning_lines(results: Results) -> Iterator[str]:
    yield from _stale_run_lines(results)
    mismatch = summary.baseline_version_warning(results)
    if mismatch:
        yield f"{_WARNING}  {visible(mismatch)}. Renew them with: parity record"
    for warning, scenarios in summary.warnings(results):
        agent = summary.warned_agent(warning, results)
        yield f"{_WARNING}  {warning.check} ({agent}) in {visible(short_list(scenarios))}"
        yield f"  {visible(warning.message)}"
        yield f"  {summary.check_advice(warning)}"


def _housekeeping_lines(results: Results) -> Iterator[str]:
    """Yield what was not compared or was reused, and the masks, waivers and baselines to tidy up."""
    for reason, facets in summary.not_compared(results).items():
        yield visible(f"Not compared: {', '.join(facets)} ({reason}).")
    reused = summary.reused_runs(results)
    if reused:
        yield visible(f"Stored runs were reused: {', '.join(reused)}. --fresh makes them anew.")
    for mask in results.unused_masks:
        yield visible(f"The mask '{mask.pattern}' matched nothing. Fix it, or remove it.")
    for waiver in results.waivers:
        problem = _waiver_problem(waiver)
        if problem:
            yield visible(f"The waiver for {waiver.subject} {problem}")
    by_id = [waiver for waiver in results.waivers if waiver.cause and waiver.state == "used"]
    if by_id:
        count = counted(len(by_id), "waiver")
        yield f"The config has {count} with ids and no tool, key or file. To have those named: parity accept"
    yield from orphan_lines(results.orphan_baselines)


def _waiver_problem(waiver: WaiverUse) -> str | None:
    if waiver.state == "unused":
        return "is unused: it covered nothing. Remove it."
    if waiver.state == "expired":
        return f"expired on {waiver.expires}. Renew it, or remove it."
    if not waiver.is_exact and len(waiver.causes) > 1:
        return f"is wide: it covers {len(waiver.causes):,} causes. Narrow it, or use: parity accept"
    return None


def orphan_lines(orphans: list[str]) -> Iterator[str]:
    if orphans:
        names = f"{counted(len(orphans), 'orphan baseline')}, with no scenario: {short_list(orphans, 10)}."
        yield visible(f"{names} Delete what you no longer need.")


def gate_lines(decision: Decision) -> Iterator[str]:
    for warning in decision.warnings:
        yield f"Warning: {visible(warning)}."
    if not decision.blockers:
        label = click.style("GATE OPEN", fg="green", bold=True)
        yield label + visible(f" for {decision.scope}: {decision.held}.")
        return
    label = click.style("GATE BLOCKED", fg="red", bold=True)
    yield f"{label} for {visible(decision.scope)}:"
    for blocker in decision.blockers:
        yield f"  {visible(blocker.reason)}"
