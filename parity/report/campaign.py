"""What `parity fuzz` prints."""

from collections.abc import Iterator, Sequence

import click

from parity.base.safe_text import counted, some, visible
from parity.config.project import ProjectFolder
from parity.fuzz.campaign import FEWEST_EXAMPLES, Coverage
from parity.report.snippets import mask_lines
from parity.report.terminal import problem_lines
from parity.suite.results import Results


def campaign_lines(
    results: Results, coverage: Coverage, status: int, project: ProjectFolder, options: Sequence[str]
) -> Iterator[str]:
    yield from problem_lines(results, project, options)
    yield from mask_lines(mask for result in results.results for mask in result.proposed_masks)
    yield ""
    yield from map(visible, _covered(coverage))
    if coverage.is_too_short:
        yield f"The time ran out before {FEWEST_EXAMPLES} examples, too few to tell. Raise --max-time."
    counts = results.counts
    words, colour = {0: ("No divergence found.", "green"), 1: ("Diverged.", "red")}.get(
        status, ("Could not be judged.", "yellow")
    )
    found = [counted(counts.get("diverged", 0), "cause")]
    found += [f"{counts[verdict]:,} {verdict}" for verdict in ("waived", "flaky") if verdict in counts]
    stopped = " Stopped early." if coverage.interrupted else ""
    effort = f"{counted(coverage.examples, 'example')} ({counted(coverage.agent_runs, 'agent run')})"
    headline = click.style(words, fg=colour, bold=True)
    yield ""
    yield f"{headline} {', '.join(found)} in {effort}.{stopped} Repeat with: --seed {coverage.seed}"


def _covered(coverage: Coverage) -> Iterator[str]:
    if not coverage.moves:
        return
    yield f"Tools: {', '.join(tool for tool in coverage.tools if tool not in coverage.refused) or 'none'}."
    yield from (f"Not tried: {why}." for why in coverage.refused.values())
    yield from (f"Left out: {name} ({why})." for name, why in coverage.left_out.items())
    if coverage.left_out:
        yield "  To call one anyway, give --allow NAME, or run both agents in the sandbox."
    families = ", ".join(f"{name} {number:,}" for name, number in sorted(coverage.families.items()))
    yield f"Examples by family: {families or 'none'}."
    rest = coverage.moves_not_reached
    yield f"Cases tried: {coverage.moves - len(rest)} of {coverage.moves}." + (
        f" Not yet: {some(rest)}." if rest else ""
    )
    for reason, number in coverage.set_aside.most_common():
        yield f"Set aside: {counted(number, 'example')} that proved nothing ({reason.replace('_', ' ')})."
    if coverage.passed_over:
        yield f"Not followed up: {counted(coverage.passed_over, 'finding')} at paths with many causes."
