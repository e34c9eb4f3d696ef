"""What `import` prints."""

from collections.abc import Iterator

from parity.base.safe_text import counted, some, visible
from parity.importers.importing import Harvest
from parity.report.recordings import outcome_tally, outcome_title
from parity.suite.results import Outcome

_MOST_PROBLEMS = 50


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
        yield outcome_title(outcome, 9)
        yield from (
            f"  {visible(remark[:1].upper() + remark[1:]).rstrip('.')}." for remark in outcome.remarks
        )
    counts = [
        count for (_, count), outcome in zip(found.kept, outcomes, strict=True) if outcome.state != "refused"
    ]
    # Rounded down, so that only all of them are 100%.
    share = f"{1000 * sum(counts) // found.sessions / 10:g}%"
    yield ""
    tally, shapes = outcome_tally(outcomes), counted(found.shapes, "shape")
    yield f"Scenarios: {tally}. They stand for {share} of the sessions, which have {shapes}."
    if len(outcomes) < found.shapes:
        yield "To keep more shapes, raise --limit."
    if why_unchecked:
        yield visible(f"None was played on a reference, since {why_unchecked}.")
    replaced = ", ".join(f"{kind} ({count:,})" for kind, count in found.replaced.items())
    yield f"Replaced: {replaced or 'nothing'}. People's names are not, so read the files before a commit."
