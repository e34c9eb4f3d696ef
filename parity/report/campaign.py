"""What `parity fuzz` prints."""

from collections.abc import Iterator, Sequence

import click

from parity.base.printable_text import counted, short_list, visible
from parity.config.project import ProjectFolder
from parity.fuzz.campaign import FEWEST_EXAMPLES, Coverage
from parity.report.coverage import coverage_lines, coverage_sentence
from parity.report.snippets import mask_lines
from parity.report.summary import proposed_masks
from parity.report.terminal import problem_lines
from parity.suite.results import Results


def campaign_lines(
    results: Results, coverage: Coverage, status: int, project: ProjectFolder, options: Sequence[str]
) -> Iterator[str]:
    yield from problem_lines(results, project, options)
    yield from mask_lines(proposed_masks(results))
    yield ""
    yield from map(visible, _tried_lines(coverage))
    yield from coverage_lines(results)
    if coverage.is_too_short:
        yield f"The time ran out before {FEWEST_EXAMPLES} examples, too few to tell. Raise --max-time."
    yield ""
    yield _closing_line(results, coverage, status)


def _closing_line(results: Results, coverage: Coverage, status: int) -> str:
    if status == 0:
        headline = click.style("No divergence found.", fg="green", bold=True)
    elif status == 1:
        headline = click.style("Diverged.", fg="red", bold=True)
    else:
        headline = click.style("Could not be judged.", fg="yellow", bold=True)
    counts = results.counts
    found = [counted(counts.get("diverged", 0), "cause")]
    found += [f"{counts[verdict]:,} {verdict}" for verdict in ("waived", "flaky") if verdict in counts]
    effort = f"{counted(coverage.examples, 'example')} ({counted(coverage.agent_runs, 'agent run')})"
    stopped = "Stopped early." if coverage.interrupted else ""
    # A seed does not bring back the corpus that this campaign went on from.
    repeat = "" if coverage.earlier_examples else f"Repeat with: --seed {coverage.seed}"
    sentences = [
        f"{headline} {', '.join(found)} in {effort}.",
        stopped,
        coverage_sentence(results.coverage),
        repeat,
    ]
    return " ".join(filter(None, sentences))


def _tried_lines(coverage: Coverage) -> Iterator[str]:
    """Yield what the campaign tried, and what it left out."""
    if not coverage.moves:
        return
    for name, start in coverage.starts.items():
        if start["reason"]:
            how = "was forked for each launch" if start["kind"] == "forked" else "started cold"
            yield f"Slower: {name} {how}, since {start['reason']}."
    tools = ", ".join(tool for tool in coverage.tools if tool not in coverage.refused)
    yield f"Tools: {tools or 'none'}."
    yield from (f"Not tried: {why}." for why in coverage.refused.values())
    yield from (f"Left out: {name} ({why})." for name, why in coverage.left_out.items())
    if coverage.left_out:
        yield "  To call one anyway, give --allow NAME, or run both agents in the sandbox."
    families = ", ".join(f"{name} {number:,}" for name, number in sorted(coverage.families.items()))
    yield f"Examples by family: {families or 'none'}."
    not_reached = coverage.moves_not_reached
    cases = f"Cases tried: {coverage.moves - len(not_reached)} of {coverage.moves}."
    if not_reached:
        cases += f" Not yet: {short_list(not_reached)}."
    yield cases
    if coverage.mutated:
        yield f"Made from others that had shown something new: {counted(coverage.mutated, 'example')}."
    for reason, number in coverage.set_aside.most_common():
        yield f"Set aside: {counted(number, 'example')} that proved nothing ({reason.replace('_', ' ')})."
    if coverage.passed_over:
        yield f"Not followed up: {counted(coverage.passed_over, 'finding')} at paths with many causes."
