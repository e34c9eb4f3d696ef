"""What `record`, `review` and `cassette` print."""

from collections import Counter
from collections.abc import Iterator

import click

from parity.base.printable_text import counted, visible
from parity.compare.common_rules import normalize_together
from parity.compare.diff import diff
from parity.config.project import ProjectFolder
from parity.report.excerpt import finding_lines
from parity.report.failures import start_failure, stderr_lines
from parity.report.snippets import mask_lines
from parity.report.terminal import orphan_lines
from parity.run.upstream.client import UpstreamClient
from parity.store.baselines import Baselines
from parity.suite.plan import Plan
from parity.suite.results import Outcome
from parity.trace.model import Trace

# Every other state is yellow.
_COLOURS = {
    "new": "green",
    "recorded": "green",
    "unchanged": "green",
    "replays": "green",
    "written": "green",
    "refused": "red",
    "drifted": "red",
    "fails": "red",
}


def baseline_lines(outcomes: list[Outcome], plan: Plan) -> Iterator[str]:
    """Yield what `parity record` did with each scenario, and then the totals."""
    project = plan.project
    has_explained_failure = False
    for outcome in outcomes:
        if outcome.state != "unchanged":
            remarks = "".join(f"  ({visible(remark)})" for remark in outcome.remarks)
            yield outcome_title(outcome, 8) + remarks
        if outcome.run and not outcome.run.reached_model and not has_explained_failure:
            has_explained_failure = True
            yield from start_failure(project, project.config.reference, outcome.run)
    yield from mask_lines(mask for outcome in outcomes for mask in outcome.masks)
    yield ""
    baselines = Baselines(project)
    yield from orphan_lines(baselines.orphans(set(plan.suite)))
    tally = outcome_tally(outcomes) or "there are no scenarios"
    yield f"Baselines in traces/{baselines.folder.name}: {tally}."
    if any(outcome.state == "proposed" for outcome in outcomes):
        yield "The stored ones have not changed. Next: parity review"


def cassette_lines(
    outcomes: list[Outcome], project: ProjectFolder, clients: list[UpstreamClient]
) -> Iterator[str]:
    """Yield what came of each cassette, and how many requests went to each upstream."""
    for outcome in outcomes:
        yield outcome_title(outcome, 9)
        yield from (f"  {visible(remark)}" for remark in outcome.remarks)
        for finding in outcome.findings:
            yield from finding_lines(finding, "recorded", "sent")
        if outcome.run:
            yield from stderr_lines(project.config.reference, outcome.run, 3)
    yield ""
    sent = [f"{counted(client.sent, 'request')} went to {client.upstream.url}." for client in clients]
    yield visible(f"{outcome_tally(outcomes)}. {' '.join(sent)}")


def outcome_title(outcome: Outcome, width: int) -> str:
    colour = _COLOURS.get(outcome.state, "yellow")
    badge = click.style(outcome.state.upper().ljust(width), fg=colour, bold=True)
    return f"{badge}  {visible(outcome.scenario)}"


def outcome_tally(outcomes: list[Outcome]) -> str:
    counts = Counter(outcome.state for outcome in outcomes)
    return ", ".join(f"{count:,} {state}" for state, count in counts.items())


def change_lines(name: str, stored: Trace | None, proposed: Trace) -> Iterator[str]:
    """Yield how a proposed baseline differs from the stored one."""
    yield click.style("CHANGED ", fg="yellow", bold=True) + f"  {visible(name)}"
    if stored is None:
        yield "  The stored baseline is gone."
        return
    old = stored.recorded_from or {}
    new = proposed.recorded_from or {}
    inputs = sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
    if inputs:
        yield visible(f"  What it is recorded from has changed: {', '.join(inputs)}.")
    before, after = normalize_together([stored, proposed], ())
    findings = diff(before, after).findings
    for finding in findings:
        yield from finding_lines(finding, "stored", "proposed")
    if before == after:
        yield "  The behaviour is the same."
    elif not findings:
        yield "  The trace shows other facets than before."
