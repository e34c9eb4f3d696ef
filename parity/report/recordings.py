"""What `record`, `review` and `cassette` print."""

from collections import Counter
from collections.abc import Iterator

import click

from parity.base.safe_text import counted, visible
from parity.compare.diff import diff
from parity.compare.normalize import normalize_alike
from parity.config.project import ProjectFolder
from parity.report.excerpt import finding_lines
from parity.report.failures import start_failure, stderr_lines
from parity.report.snippets import mask_lines
from parity.report.terminal import orphan_lines
from parity.run.upstream.client import Client
from parity.store.baselines import Baselines
from parity.suite.plan import Plan
from parity.suite.results import Outcome
from parity.trace.model import Trace

_COLOURS = dict.fromkeys(["new", "recorded", "unchanged", "replays", "written"], "green") | dict.fromkeys(
    ["refused", "drifted", "fails"], "red"
)


def baseline_lines(outcomes: list[Outcome], plan: Plan) -> Iterator[str]:
    project, explained = plan.project, False
    for outcome in outcomes:
        if outcome.state != "unchanged":
            yield outcome_title(outcome, 8) + "".join(f"  ({visible(remark)})" for remark in outcome.remarks)
        if outcome.run and not outcome.run.reached_model and not explained:
            explained = True
            yield from start_failure(project, project.config.reference, outcome.run)
    yield from mask_lines(mask for outcome in outcomes for mask in outcome.masks)
    yield ""
    yield from orphan_lines(Baselines(project).orphans(set(plan.suite)))
    folder = Baselines(project).folder.name
    yield f"Baselines in traces/{folder}: {outcome_tally(outcomes) or 'there are no scenarios'}."
    if any(outcome.state == "proposed" for outcome in outcomes):
        yield "The stored ones have not changed. Next: parity review"


def cassette_lines(outcomes: list[Outcome], project: ProjectFolder, clients: list[Client]) -> Iterator[str]:
    for outcome in outcomes:
        yield outcome_title(outcome, 9)
        yield from (f"  {visible(remark)}" for remark in outcome.remarks)
        for finding in outcome.findings:
            yield from finding_lines(finding, "recorded", "sent")
        if outcome.run:
            yield from stderr_lines(project.config.reference, outcome.run, 3)
    yield ""
    sent = (f"{counted(each.sent, 'request')} went to {each.upstream.url}." for each in clients)
    yield visible(f"{outcome_tally(outcomes)}. {' '.join(sent)}")


def outcome_title(outcome: Outcome, width: int) -> str:
    badge = click.style(
        f"{outcome.state.upper():{width}}", fg=_COLOURS.get(outcome.state, "yellow"), bold=True
    )
    return f"{badge}  {visible(outcome.scenario)}"


def outcome_tally(outcomes: list[Outcome]) -> str:
    return ", ".join(f"{n:,} {state}" for state, n in Counter(each.state for each in outcomes).items())


def change_lines(name: str, stored: Trace | None, proposed: Trace) -> Iterator[str]:
    yield click.style("CHANGED ", fg="yellow", bold=True) + f"  {visible(name)}"
    if stored is None:
        yield "  The stored baseline is gone."
        return
    old, new = stored.recorded_from or {}, proposed.recorded_from or {}
    if inputs := sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key)):
        yield visible(f"  What it is recorded from has changed: {', '.join(inputs)}.")
    before, after = normalize_alike([stored, proposed], ())
    findings = diff(before, after).findings
    for finding in findings:
        yield from finding_lines(finding, "stored", "proposed")
    if before == after:
        yield "  The behaviour is the same."
    elif not findings:
        yield "  The trace shows other facets than before."
