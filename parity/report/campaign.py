"""What `parity fuzz` prints."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

import click

from parity.base.printable_text import counted, short_list, visible
from parity.config.project import ProjectFolder
from parity.fuzz.campaign import Outcome
from parity.fuzz.tally import FEWEST_EXAMPLES, Tally
from parity.report.causes import all_cause_lines
from parity.report.coverage import coverage_lines, coverage_sentence
from parity.report.explanation import gap_lines
from parity.report.snippets import mask_lines
from parity.report.summary import proposed_masks
from parity.report.terminal import next_commands, problem_lines
from parity.suite.results import count_verdicts


def campaign_lines(outcome: Outcome, project: ProjectFolder, options: Sequence[str]) -> Iterator[str]:
    results = outcome.results
    causes = results.causes
    yield from all_cause_lines(causes, results, project)
    yield from problem_lines(results, project, options, ("inconclusive", "flaky"))
    yield from mask_lines(proposed_masks(results))
    yield ""
    yield from map(visible, _saved_lines(outcome))
    yield from map(visible, _tried_lines(outcome.tally))
    if not outcome.tally.is_cover_whole:
        yield "Not all of the cover was played, so the search may have reached more than is counted here."
    yield from coverage_lines(results)
    if not causes:
        yield from _doubts(outcome.tally)
    yield ""
    yield from next_commands(results, causes, options)
    yield from gap_lines([results.coverage_gap] if results.coverage_gap else [])
    yield _closing_line(outcome)


def search_summary(tally: Tally) -> dict[str, str]:
    """Return what the brief form says of the search."""
    sentences = [f"It tried {counted(tally.examples, 'example')}."]
    if tally.set_aside:
        sentences.append(f"{tally.set_aside.total():,} of them could not be judged.")
    return {"search": " ".join([*sentences, *_doubts(tally)])}


def _doubts(tally: Tally) -> Iterator[str]:
    if tally.is_too_short:
        yield f"The time ran out before {FEWEST_EXAMPLES} examples, too few to tell. Raise --max-time."
    if tally.stops_at_calls:
        yield "Nearly every example ended at its first call. To see why: parity run pack:quick"


def _saved_lines(outcome: Outcome) -> Iterator[str]:
    """Yield the file of each scenario that diverged, with the numbers of its causes."""
    causes = outcome.results.causes
    diverged = [result for result in outcome.reported if result.verdict == "diverged"]
    for result in diverged:
        numbers = [
            str(number) for number, cause in enumerate(causes, 1) if result.scenario in cause.scenarios
        ]
        remarks = filter(None, [f"cause {short_list(numbers)}" if numbers else None, result.reason])
        yield f"SAVED     {result.file}  ({'; '.join(remarks)})"
    if diverged:
        yield ""


def _closing_line(outcome: Outcome) -> str:
    tally = outcome.tally
    if outcome.exit_status == 0:
        headline = click.style("No divergence found.", fg="green", bold=True)
    elif outcome.exit_status == 1:
        headline = click.style("Diverged.", fg="red", bold=True)
    else:
        headline = click.style("Could not be judged.", fg="yellow", bold=True)
    counts = count_verdicts(outcome.reported)
    found = [counted(len(outcome.results.causes), "cause")]
    found += [f"{counts[verdict]:,} {verdict}" for verdict in ("waived", "flaky") if verdict in counts]
    effort = f"{counted(tally.examples, 'example')} ({counted(tally.agent_runs, 'agent run')})"
    # A seed does not bring back the corpus that this campaign went on from.
    repeat = "" if tally.earlier_examples else f"Repeat with: --seed {tally.seed}"
    sentences = [
        f"{headline} {', '.join(found)} in {effort}.",
        "Stopped early." if tally.interrupted else "",
        "Nothing new was coming." if tally.found_nothing_new else "",
        coverage_sentence(outcome.results.coverage),
        repeat,
    ]
    return " ".join(filter(None, sentences))


def _tried_lines(tally: Tally) -> Iterator[str]:
    """Yield what the campaign tried, and what it left out."""
    if not tally.starts:
        return
    for name, start in tally.starts.items():
        if start["reason"]:
            how = "was forked for each launch" if start["kind"] == "forked" else "started cold"
            yield f"Slower: {name} {how}, since {start['reason']}."
    tools = ", ".join(tool for tool in tally.tools if tool not in tally.refused)
    yield f"Tools: {tools or 'none'}."
    yield from (f"Not tried: {why}." for why in tally.refused.values())
    if tally.hangs_at_interrupts:
        yield "Not tried: further interrupts, since an agent hung at one."
    if tally.erratic_tools:
        yield f"Not tried further: {', '.join(tally.erratic_tools)}, which did not do the same twice."
    yield from (f"Left out: {name} ({why})." for name, why in tally.left_out.items())
    if tally.left_out:
        yield "  To call one anyway, give --allow NAME, or run both agents in the sandbox."
    if tally.seeds:
        yield f"From the suite, the pack, the map or the last campaign: {counted(tally.seeds, 'example')}."
    if tally.unsafe_seeds:
        yield (
            f"Not taken: {counted(tally.unsafe_seeds, 'scenario')} of yours, whose calls could do harm."
            " To build on one anyway, give --from NAME."
        )
    if tally.mutated:
        yield f"Made from others that had shown something new: {counted(tally.mutated, 'example')}."
    for reason, number in tally.set_aside.most_common():
        yield f"Set aside: {counted(number, 'example')} that proved nothing ({reason.replace('_', ' ')})."
    if tally.passed_over:
        yield f"Not followed up: {counted(tally.passed_over, 'finding')} much like those of the causes."
    if tally.cover:
        folder = PurePath(tally.cover[0]).parent
        yield f"Played cold for their coverage: {counted(len(tally.cover), 'example')}, saved in {folder}."
