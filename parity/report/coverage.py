"""What reports say of coverage, and the lines that show it in a terminal."""

import shlex
from collections.abc import Iterator

import click

from parity.base.printable_text import counted, short_list, visible
from parity.compare.causes import Cause
from parity.compare.facets.shared import Role
from parity.coverage.summary import Block, Coverage, Share
from parity.suite.results import Results

SHOWN_SUSPECTS = 3
_MAX_LISTED = 8


def coverage_sentence(coverage: Coverage | None) -> str:
    """Return words such as "9 of 10 tools were called, and 14 of 19 changed lines ran.", or none."""
    if coverage is None:
        return ""
    clauses = []
    agents = coverage.agents
    mapped = len(agents.reached) + len(agents.never_reached) if agents else 0
    if agents and mapped > 1:
        clauses.append(f"{len(agents.reached)} of {mapped} agents were reached")
    tools = coverage.tools
    offered = len(tools.called) + len(tools.never_called)
    if offered:
        verb = "was" if offered == 1 else "were"
        clauses.append(f"{len(tools.called):,} of {counted(offered, 'tool')} {verb} called")
    changed = coverage.changed_lines
    if changed and changed.total:
        clauses.append(f"{changed.ran:,} of {counted(changed.total, 'changed line')} ran")
    elif coverage.is_port and coverage.reference_lines:
        lines = coverage.reference_lines
        clauses.append(f"{lines} lines of the reference ran ({lines.percent})")
    first = ", ".join(clauses[:-1])
    return ", and ".join(filter(None, [first, *clauses[-1:]])) + "." if clauses else ""


def remarks(coverage: Coverage) -> list[str]:
    """Return the sentences that say what the counts are of, and what was not measured."""
    sentences = []
    agents = coverage.agents
    if agents and agents.never_reached:
        sentences.append(f"Agents never reached: {short_list(agents.never_reached, _MAX_LISTED)}.")
    if agents and agents.is_partial:
        sentences.append("Exploring the app ended at a limit, so it may have more agents and tools.")
    changed = coverage.changed_lines
    if changed is None:
        key = "reference_lines" if coverage.is_port else "changed_lines"
        if key in coverage.not_measured:
            sentences.append(f"Lines were not measured ({coverage.not_measured[key]}).")
    elif not changed.total and not coverage.left_out:
        sentences.append("No statement differs in the code that the two agents load.")
    elif changed.dependencies:
        ordered = sorted(changed.dependencies.items(), key=lambda item: -item[1].total)
        parts = [f"{share} in {name}" for name, share in ordered[:_MAX_LISTED]]
        if len(ordered) > _MAX_LISTED:
            parts.append(f"more in {counted(len(ordered) - _MAX_LISTED, 'other package')}")
        own = f"{changed.own} in the agent's own code" if changed.own.total else None
        sentences.append(f"Changed lines that ran: {', '.join([own, *parts] if own else parts)}.")
    said = " ".join(sentences)
    return sentences + [f"Not measured: {each}." for each in coverage.left_out if each not in said]


def blocks_to_show(coverage: Coverage) -> list[Block]:
    """Return the agent's own changed lines that did not run. Those of dependencies are only counted."""
    return (
        [block for block in coverage.changed_lines.not_run if block.is_own] if coverage.changed_lines else []
    )


def agent_of(side: Role, results: Results) -> str:
    return results.names[side is Role.CANDIDATE]


def suspect_places(cause: Cause, results: Results) -> list[str]:
    """Return the first suspects of a cause, each as `file:line (agent)`."""
    suspects = results.suspects.get(cause.id, [])[:SHOWN_SUSPECTS]
    return [f"{each.file}:{each.line} ({agent_of(each.side, results)})" for each in suspects]


def suspect_lines(cause: Cause, results: Results) -> Iterator[str]:
    for index, place in enumerate(suspect_places(cause, results)):
        yield visible(f"  {'suspects:' if index == 0 else '':9} {place}")


def least_covered(files: dict[str, Share]) -> list[tuple[str, Share]]:
    return sorted(files.items(), key=lambda item: (item[1].ran - item[1].total, item[0]))


def coverage_lines(results: Results, *, is_whole: bool = False) -> Iterator[str]:
    """Yield what did not run, and what was not measured. Without `is_whole`, long lists are cut short."""
    coverage = results.coverage
    if coverage is None:
        return
    limit = None if is_whole else _MAX_LISTED
    if coverage.tools.never_called:
        names = coverage.tools.never_called
        yield visible(f"Tools never called: {', '.join(names[:limit])}{_and_more(len(names), limit)}.")
    yield from map(visible, remarks(coverage))

    changed = coverage.changed_lines
    blocks = changed.not_run if changed and is_whole else blocks_to_show(coverage)
    if blocks:
        yield (
            click.style("NOT RUN", bold=True)
            + "   No scenario got to these changed lines. Each is shown with its guard."
        )
    for block in blocks[:limit]:
        yield visible(f"  {block.place} ({agent_of(block.side, results)})  {block.guard or ''}".rstrip())
        nearest = results.by_name.get(block.nearest or "")
        if nearest:
            yield visible(f"    nearest: {nearest.file or nearest.scenario}")
    if limit and len(blocks) > limit:
        yield "  ... and more, which parity coverage lists"
    if blocks:
        command = shlex.join(["parity", "run", *results.options, "FILE"])
        yield visible(f"  Write a scenario that passes the guard. This shows whether it does: {command}")
    if changed and changed.branches.total and is_whole:
        yield f"{changed.branches} branches of changed conditions were taken."

    reference = coverage.reference_lines
    if reference and coverage.is_port:
        if reference.milestones:
            yield "The reference's lines that ran, by milestone:"
            yield from _share_lines(list(reference.milestones.items()))
        if len(reference.files) > 1 or is_whole:
            yield "The reference's lines that ran, by file:"
            yield from _share_lines(least_covered(reference.files)[:limit])
            if limit and len(reference.files) > limit:
                yield "  ... and more, which parity coverage lists"


def _and_more(count: int, limit: int | None) -> str:
    return f" and {count - limit:,} more" if limit and count > limit else ""


def _share_lines(shares: list[tuple[str, Share]]) -> Iterator[str]:
    width = max(len(str(share)) for _, share in shares)
    for name, share in shares:
        yield visible(f"  {share.percent:>4}  {share!s:>{width}}  {name}")
