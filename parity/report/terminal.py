"""Results for a terminal: the decision and the causes first, and what to do next last."""

import shlex
from collections.abc import Iterator, Sequence

import click

from parity.base.safe_text import counted, some, visible
from parity.compare.causes import Cause
from parity.compare.judgement import ReasonCode, Verdict
from parity.config.project import ProjectFolder
from parity.gate.decision import Decision
from parity.report import summary
from parity.report.causes import causes_lines
from parity.report.excerpt import finding_lines
from parity.report.explanation import failure_note, grounds, reason_lines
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
_MAX_NOTES = 6
_WARNING = click.style("WARNING ", fg="yellow", bold=True)


def badge(verdict: Verdict) -> str:
    return click.style(f"{verdict.upper():8}", fg=_COLOURS[verdict], bold=True)


def suite_lines(
    results: Results,
    project: ProjectFolder,
    options: Sequence[str] = (),
    *,
    decision: Decision | None = None,
    has_next: bool = True,
) -> Iterator[str]:
    """`options` are what a rerun needs from where the user stands, beyond those in the results."""
    causes = results.causes
    if results.exit_status or (decision and decision.status):
        yield _decision(results, causes, decision)
    yield from causes_lines(causes, results, project)
    yield from problem_lines(results, project, options, ("inconclusive", "flaky"))
    yield ""
    yield from _verdicts(results, causes)
    yield from _asides(results)
    yield from mask_lines(mask for result in results.results for mask in result.proposed_masks)
    yield ""
    if has_next:
        yield from _next_commands(results, causes, options)
    yield f"{summary.tally(results.counts)}." if decision else _decision(results, [], None)


def closing_lines(results: Results, options: Sequence[str]) -> Iterator[str]:
    """What is left after `parity accept`."""
    yield from _stale(results)
    yield _decision(results, causes := results.causes, None)
    if causes:
        yield visible(f"To see what is left: {shlex.join(['parity', 'judge', *options])}")


def _decision(results: Results, causes: Sequence[Cause], decision: Decision | None) -> str:
    status = decision.status if decision else results.exit_status
    words = f"The gate is {'blocked' if status else 'open'}" if decision else summary.headline(results)
    verdict = click.style(f"{words}. ", fg={0: "green", 1: "red"}.get(status, "yellow"), bold=True)
    count = f" {counted(len(causes), 'cause')}." if causes else ""
    return f"{verdict}{summary.tally(results.counts)}.{count}"


def _next_commands(results: Results, causes: Sequence[Cause], options: Sequence[str]) -> Iterator[str]:
    if not causes:
        return
    first = causes[0]
    yield "Mend a cause and run its example again. For the first:"
    yield f"  rerun: {visible(results.rerun(results.by_name[first.example.scenario], *options))}"
    if meant := next((cause for cause in causes if cause.can_be_accepted), None):
        yield "If one is meant, accept it by its id. With no id, parity accept goes through them all."
        yield f"  {visible(summary.accept_command(meant, options))}"
    yield ""


def problem_lines(
    results: Results,
    project: ProjectFolder,
    options: Sequence[str],
    verdicts: Sequence[Verdict] = ("inconclusive", "flaky", "diverged"),
) -> Iterator[str]:
    """Scenario by scenario."""
    explained: set[object] = set()
    for verdict in verdicts:
        for result in (each for each in results.results if each.verdict == verdict):
            yield ""
            if result.reason_code == ReasonCode.SERVED_UNALIKE and len(results.results) > 1:
                # Its findings may be the wire's, so they wait for whoever runs it alone.
                yield from (_title(result), *reason_lines(result))
            else:
                yield from _problem(result, results)
                yield from failure_lines(result, project, explained)
            yield f"  rerun: {visible(results.rerun(result, *options))}"


def pair_lines(results: Results) -> Iterator[str]:
    """For two trace files, which have no command to run again."""
    yield from _problem(results.results[0], results)
    yield from _asides(results)


def _verdicts(results: Results, causes: Sequence[Cause]) -> Iterator[str]:
    numbers: dict[str, list[str]] = {}
    for number, cause in enumerate(causes, 1):
        for name in cause.scenarios:
            numbers.setdefault(name, []).append(str(number))
    diverged = [result for result in results.results if result.verdict == "diverged"]
    if len(diverged) > _MAX_LISTED:
        yield f"{badge('diverged')}  {len(diverged):,} scenarios, which parity report lists"
    for result in (each for each in diverged if len(diverged) <= _MAX_LISTED or each.live):
        own = numbers.get(result.scenario, [])
        yield f"{_title(result)}  ({'cause' if len(own) == 1 else 'causes'} {some(own, 8)})"
        yield from ratio_lines(result, results.names)
    yield from _quiet_verdicts(results)


def _asides(results: Results) -> Iterator[str]:
    for block in (_notes(results), _warnings(results), _housekeeping(results)):
        if lines := list(block):
            yield from ["", *lines]


def _quiet_verdicts(results: Results) -> Iterator[str]:
    matches = [result for result in results.results if result.verdict == "match"]
    if len(matches) > _MAX_LISTED:
        yield _counted("match", results)
    else:
        yield from (_title(result) for result in matches if not result.live)
    for result in (each for each in matches if each.live):
        yield from _problem(result, results)
    skipped: dict[str, list[str]] = {}
    if (waived := results.counts.get("waived", 0)) > _MAX_LISTED:
        yield _counted("waived", results)
    for result in results.results:
        if result.verdict == "waived" and waived <= _MAX_LISTED:
            reasons = dict.fromkeys(finding.waived for finding in result.findings if finding.waived)
            yield f"{_title(result)}  ({visible(' '.join(reasons))})"
            yield from ratio_lines(result, results.names)
        elif result.verdict == "skipped":
            skipped.setdefault(result.reason or "", []).append(result.scenario)
    for reason, names in skipped.items():
        yield f"{badge('skipped')}  {visible(some(names))}  ({visible(reason)})"


def _counted(verdict: Verdict, results: Results) -> str:
    failed = sum(result.both_failed for result in results.results if result.verdict == verdict)
    note = f" (in {failed:,} both failed)" if failed else ""
    return f"{badge(verdict)}  {results.counts[verdict]:,} scenarios{note}"


def _title(result: Result) -> str:
    return f"{badge(result.verdict)}  {visible(result.scenario)}{failure_note(result)}"


def _problem(result: Result, results: Results) -> Iterator[str]:
    yield _title(result)
    yield from grounds(result, results.names)
    yield from ratio_lines(result, results.names)


def _stale(results: Results) -> Iterator[str]:
    for words in results.judged.doubts if results.judged else ():
        yield f"{_WARNING}  {visible(words[0].upper() + words[1:])}. The gate takes no such results."
        yield f"  Renew them with: {visible(_renewal(results))}"


def _renewal(results: Results) -> str:
    """A plain run leaves out what is not in the suite."""
    named = [result.file for result in results.results if result.file]
    words = dict.fromkeys(word.partition("/")[0] if word.startswith("pack:") else word for word in named)
    runs = [[*words]] * bool(named) + [[]] * (len(named) < len(results.results))
    return "; ".join(shlex.join(["parity", "run", *results.options, *each]) for each in runs[::-1])


def _notes(results: Results) -> Iterator[str]:
    if notes := summary.notes(results):
        yield click.style("NOTES", bold=True) + "     These fail nothing."
        for note in notes[:_MAX_NOTES]:
            path, *values = finding_lines(note.finding, *results.names)
            yield path + (f"  and {len(note.paths) - 1:,} more like it" if len(note.paths) > 1 else "")
            yield from values
        if len(notes) > _MAX_NOTES:
            yield f"  ... and {len(notes) - _MAX_NOTES:,} more, which --json and parity report list"


def _warnings(results: Results) -> Iterator[str]:
    yield from _stale(results)
    if words := summary.other_version(results):
        yield f"{_WARNING}  {visible(words)}. Renew them with: parity record"
    for warning, scenarios in summary.warnings(results):
        yield f"{_WARNING}  {warning.check} ({summary.who(warning, results)}) in {visible(some(scenarios))}"
        yield f"  {visible(warning.message)}"
        yield f"  {summary.check_advice(warning)}"


def _housekeeping(results: Results) -> Iterator[str]:
    lines = [
        f"Not compared: {', '.join(facets)} ({why})." for why, facets in summary.not_compared(results).items()
    ]
    if reused := summary.reused(results):
        lines.append(f"Stored runs were reused: {', '.join(reused)}. --fresh makes them anew.")
    lines += [
        f"The mask '{mask.pattern}' matched nothing. Mend it, or remove it." for mask in results.unused_masks
    ]
    for waiver in results.waivers:
        name = f"The waiver for {waiver.subject}"
        if waiver.state == "unused":
            lines.append(f"{name} is unused: it covered nothing. Remove it.")
        elif waiver.state == "expired":
            lines.append(f"{name} expired on {waiver.expires}. Renew it, or remove it.")
        elif waiver.cause:
            lines.append(f"{name} names no tool, key or file. To have it rewritten with those: parity accept")
        elif not waiver.is_exact and len(waiver.causes) > 1:
            lines.append(
                f"{name} is wide: it covers {len(waiver.causes):,} causes. Narrow it, or use: parity accept"
            )
    yield from map(visible, lines)
    yield from orphan_lines(results.orphan_baselines)


def orphan_lines(orphans: list[str]) -> Iterator[str]:
    if orphans:
        names = f"{counted(len(orphans), 'orphan baseline')}, with no scenario: {some(orphans, 10)}."
        yield visible(f"{names} Delete what you no longer need.")


def gate_lines(decision: Decision) -> Iterator[str]:
    yield from (f"Warning: {visible(words)}." for words in decision.warnings)
    if not decision.blockers:
        yield click.style("GATE OPEN", fg="green", bold=True) + visible(
            f" for {decision.scope}: {decision.held}."
        )
        return
    yield f"{click.style('GATE BLOCKED', fg='red', bold=True)} for {visible(decision.scope)}:"
    yield from (f"  {visible(blocker.reason)}" for blocker in decision.blockers)
