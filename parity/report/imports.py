"""What `parity import` prints."""

from collections.abc import Iterator

from parity.base.printable_text import capitalized, counted, short_list, visible
from parity.importers.import_sessions import LoadedSessions
from parity.report.recordings import outcome_tally, outcome_title
from parity.suite.results import Outcome

_MAX_PROBLEMS = 50


def reading_lines(found: LoadedSessions) -> Iterator[str]:
    """Yield how many sessions were read, and what could not be read."""
    reader = found.reader
    formats = f" ({', '.join(reader.formats)})" if reader.formats else ""
    yield f"Read {counted(found.sessions, 'session')} from {counted(reader.files, 'file')}{formats}."
    problems = []
    for file, by_problem in reader.unread.items():
        problems += [(file, problem, unread) for problem, unread in by_problem.items()]
    for file, problem, unread in problems[:_MAX_PROBLEMS]:
        places = [f"{first}-{last}" if last > first else str(first) for first, last in unread.spans]
        is_single = len(places) == 1 and places[0].isdigit()
        unit = unread.unit if is_single else f"{unread.unit}s"
        yield visible(f"  Not read: {file}, {unit} {short_list(places, 12)}: {problem}.")
    if len(problems) > _MAX_PROBLEMS:
        yield f"  Not read: {len(problems) - _MAX_PROBLEMS:,} more places."
    for advice, count in reader.spans.empty.items():
        yield f"  Left out: {counted(count, 'trace')} whose spans lack the messages. {advice}."


def import_lines(found: LoadedSessions, outcomes: list[Outcome], why_unchecked: str | None) -> Iterator[str]:
    """Yield what came of each imported scenario, and then the totals."""
    for outcome in outcomes:
        yield outcome_title(outcome, 9)
        for remark in outcome.remarks:
            sentence = visible(capitalized(remark)).rstrip(".")
            yield f"  {sentence}."
    yield ""
    covered_sessions = 0
    for (_, sessions), outcome in zip(found.kept, outcomes, strict=True):
        if outcome.state != "refused":
            covered_sessions += sessions
    # Rounded down, so that only all of the sessions are 100%.
    per_mille = 1000 * covered_sessions // found.sessions
    share = f"{per_mille / 10:g}%"
    tally = outcome_tally(outcomes)
    shapes = counted(found.shapes, "shape")
    yield f"Scenarios: {tally}. They stand for {share} of the sessions, which have {shapes}."
    if len(outcomes) < found.shapes:
        yield "To keep more shapes, raise --limit."
    if why_unchecked:
        yield visible(f"None was played on a reference, since {why_unchecked}.")
    replaced = ", ".join(f"{kind} ({count:,})" for kind, count in found.replaced.items())
    yield f"Replaced: {replaced or 'nothing'}. People's names are not, so read the files before a commit."
