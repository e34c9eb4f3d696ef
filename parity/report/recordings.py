"""What `record`, `review`, `cassette` and `import` print."""

from collections import Counter
from collections.abc import Iterator

import click

from parity.base.visible import counted, some, visible
from parity.config.project import ProjectFolder
from parity.facets.normalize import normalize_alike
from parity.importers.importing import Harvest
from parity.judge.diff import diff
from parity.report.excerpt import finding_lines
from parity.report.failures import start_failure, stderr_lines
from parity.report.snippets import mask_lines
from parity.report.terminal import orphan_lines
from parity.suite.plan import Plan
from parity.suite.results import Outcome
from parity.trace.model import Trace
from parity.trial.baselines import Baselines
from parity.trial.upstream.client import Client

_MOST_PROBLEMS = 50
_COLOURS = dict.fromkeys(["new", "recorded", "unchanged", "replays", "written"], "green") | dict.fromkeys(
    ["refused", "drifted", "fails"], "red"
)


def baseline_lines(outcomes: list[Outcome], plan: Plan) -> Iterator[str]:
    project, explained = plan.project, False
    for outcome in outcomes:
        if outcome.state != "unchanged":
            yield _title(outcome, 8) + "".join(f"  ({visible(remark)})" for remark in outcome.remarks)
        if outcome.run and not outcome.run.reached_model and not explained:
            explained = True
            yield from start_failure(project, project.config.reference, outcome.run)
    yield from mask_lines(mask for outcome in outcomes for mask in outcome.masks)
    yield ""
    yield from orphan_lines(Baselines(project).orphans(set(plan.suite)))
    folder = Baselines(project).folder.name
    yield f"Baselines in traces/{folder}: {_tally(outcomes) or 'there are no scenarios'}."
    if any(outcome.state == "proposed" for outcome in outcomes):
        yield "The stored ones have not changed. Next: parity review"


def cassette_lines(outcomes: list[Outcome], project: ProjectFolder, clients: list[Client]) -> Iterator[str]:
    for outcome in outcomes:
        yield _title(outcome, 9)
        yield from (f"  {visible(remark)}" for remark in outcome.remarks)
        for finding in outcome.findings:
            yield from finding_lines(finding, "recorded", "sent")
        if outcome.run:
            yield from stderr_lines(project.config.reference, outcome.run, 3)
    yield ""
    sent = (f"{counted(each.sent, 'request')} went to {each.upstream.url}." for each in clients)
    yield visible(f"{_tally(outcomes)}. {' '.join(sent)}")


def reading_lines(found: Harvest) -> Iterator[str]:
    reader = found.reader
    formats = f" ({', '.join(reader.formats)})" if reader.formats else ""
    yield f"Read {counted(found.sessions, 'session')} from {counted(reader.files, 'file')}{formats}."
    problems = [(file, *each) for file, own in reader.unread.items() for each in own.items()]
    for file, problem, unread in problems[:_MOST_PROBLEMS]:
        places = [f"{first}-{last}" if last > first else str(first) for first, last in unread.spans]
        unit = unread.unit + ("" if len(places) == 1 and places[0].isdigit() else "s")
        yield visible(f"  Not read: {file}, {unit} {some(places, 12)}: {problem}.")
    if len(problems) > _MOST_PROBLEMS:
        yield f"  Not read: {len(problems) - _MOST_PROBLEMS:,} more places."
    for advice, count in reader.spans.empty.items():
        yield f"  Left out: {counted(count, 'trace')} whose spans lack the messages. {advice}."


def import_lines(found: Harvest, outcomes: list[Outcome], why_unchecked: str | None) -> Iterator[str]:
    for outcome in outcomes:
        yield _title(outcome, 9)
        yield from (
            f"  {visible(remark[:1].upper() + remark[1:]).rstrip('.')}." for remark in outcome.remarks
        )
    counts = [
        count for (_, count), outcome in zip(found.kept, outcomes, strict=True) if outcome.state != "refused"
    ]
    # Rounded down, so that only all of them are 100%.
    share = f"{1000 * sum(counts) // found.sessions / 10:g}%"
    yield ""
    shapes = counted(found.shapes, "shape")
    yield f"Scenarios: {_tally(outcomes)}. They stand for {share} of the sessions, which have {shapes}."
    if len(outcomes) < found.shapes:
        yield "To keep more shapes, raise --limit."
    if why_unchecked:
        yield visible(f"None was played on a reference, since {why_unchecked}.")
    replaced = ", ".join(f"{kind} ({count:,})" for kind, count in found.replaced.items())
    yield f"Replaced: {replaced or 'nothing'}. People's names are not, so read the files before a commit."


def _title(outcome: Outcome, width: int) -> str:
    badge = click.style(
        f"{outcome.state.upper():{width}}", fg=_COLOURS.get(outcome.state, "yellow"), bold=True
    )
    return f"{badge}  {visible(outcome.scenario)}"


def _tally(outcomes: list[Outcome]) -> str:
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
    if stored == proposed:
        yield "  The behaviour is the same."
    elif not findings:
        yield "  The trace shows other facets than before."
