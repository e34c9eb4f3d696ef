"""Two runs as rows of events, side by side."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from parity.base import Json
from parity.base.align import align
from parity.base.printable_text import counted, visible
from parity.compare.facets.registry import DEFAULT_LEVELS, FACETS
from parity.compare.facets.shared import Finding, Role
from parity.compare.facets.shared.captures import noun_for, why_unsettled
from parity.compare.facets.shared.pair import message_text
from parity.compare.facets.shared.paths import Part
from parity.report.html.highlighting import highlight, without_highlights
from parity.report.html.screens import draw_screens
from parity.trace.model import Message, Request, ToolCall, Trace
from parity.trace.page import Page
from parity.trace.placeholders import unnumbered
from parity.trace.screen import Screen

_LABELS = {"user": "User", "assistant": "Model", "reasoning": "Reasoning", "call": "Call", "result": "Result"}
_WAITED = {True: "after Retry-After, ", False: "before Retry-After ran out, ", None: ""}
_MAX_ROWS = 300
_ROWS_AROUND = 5


@dataclass(frozen=True)
class _Event:
    """One side's half of a row."""

    kind: str
    label: str
    text: str
    # The paths under which a finding speaks of it.
    paths: Sequence[tuple[Part, ...]]
    # What two events that differ must share, beside their kind, to stand in one row.
    slot: str = ""
    screen: Screen | None = None


_EventPair = tuple[_Event | None, _Event | None]


def timeline(
    traces: Sequence[Trace | None],
    findings: list[Finding],
    picture_of: Callable[[Role, str], bytes | None] = lambda *_: None,
) -> list[Json]:
    """Return the rows. Each has a `kind`, both `sides`, and the indexes of the `findings` about it."""
    reference, candidate = traces
    lacks_trace = reference is None or candidate is None
    pairs = _pair_events(reference, candidate)
    findings_by_row = _findings_by_row(findings, pairs)
    rows: list[Json] = []
    next_index = 0
    for index in _rows_to_show(len(pairs), findings_by_row):
        if index > next_index:
            rows.append(_gap_row(index - next_index))
        next_index = index + 1
        has_finding = index in findings_by_row
        fails = any(findings[number].level == "fail" for number in findings_by_row.get(index, []))
        # Two runtimes print other tracebacks for the same error.
        is_harmless = not fails and all(each.paths == [("tracebacks",)] for each in pairs[index] if each)
        row = _row(pairs[index], is_plain=lacks_trace or is_harmless, has_finding=has_finding)
        row["at"] = index
        row["findings"] = findings_by_row.get(index, [])
        # Screenshots are large, so the report holds only those of pages that differ.
        if has_finding or lacks_trace or not row["same"]:
            _add_screenshots(row, pairs[index], picture_of)
        rows.append(row)
    if next_index < len(pairs):
        rows.append(_gap_row(len(pairs) - next_index))
    return rows


def _pair_events(reference: Trace | None, candidate: Trace | None) -> list[_EventPair]:
    ours = list(_events(reference)) if reference else []
    theirs = list(_events(candidate)) if candidate else []
    our_slots = [(event.kind, event.slot) for event in ours]
    their_slots = [(event.kind, event.slot) for event in theirs]
    # With the same events in the same order, rows by position are truer than rows by content.
    if our_slots == their_slots:
        return list(zip(ours, theirs, strict=True))
    contents = (list(map(_content_key, ours)), list(map(_content_key, theirs)))
    pairs = []
    for i, j in align(contents, (our_slots, their_slots)):
        our_event = None if i is None else ours[i]
        their_event = None if j is None else theirs[j]
        pairs.append((our_event, their_event))
    return pairs


def _content_key(event: _Event) -> tuple[str, str, str]:
    return event.kind, event.label, unnumbered(event.text)


def _rows_to_show(total: int, findings_by_row: dict[int, list[int]]) -> list[int]:
    """Return every row of a short run. Of a long one, return those near its ends and its findings."""
    if total <= _MAX_ROWS:
        return list(range(total))
    shown: set[int] = set()
    for centre in [0, *findings_by_row, total - 1]:
        shown.update(range(centre - _ROWS_AROUND, centre + _ROWS_AROUND + 1))
    return sorted(index for index in shown if 0 <= index < total)


def _gap_row(skipped: int) -> dict[str, Json]:
    return {"kind": "gap", "text": counted(skipped, "more row")}


def _row(pair: _EventPair, *, is_plain: bool, has_finding: bool) -> dict[str, Json]:
    """Return a row. In a plain one, nothing is marked."""
    ours, theirs = pair
    event = ours or theirs
    assert event is not None
    is_same = is_plain
    highlighted = None
    if ours and theirs and not is_plain:
        is_same = _content_key(ours) == _content_key(theirs)
        if has_finding or not is_same:
            # Two ids can read alike and yet be the wrong way round.
            highlighted = highlight(ours.text, theirs.text, with_ids=is_same)

    sides: list[Json] = [None, None]
    for index, each in enumerate(pair):
        if each:
            text = highlighted.sides[index] if highlighted else without_highlights(each.text)
            sides[index] = {"label": visible(each.label), "text": text}

    our_screen = ours.screen if ours else None
    their_screen = theirs.screen if theirs else None
    if our_screen or their_screen:
        pictures, has_same_cells = draw_screens(our_screen, their_screen)
        is_same = is_same and has_same_cells
        for side, picture in zip(sides, pictures, strict=True):
            if side:
                side["screen"] = picture

    row: dict[str, Json] = {"kind": event.kind, "same": is_same, "sides": sides}
    if highlighted:
        row["remarks"] = highlighted.remarks
        row["places"] = highlighted.places
    return row


def _add_screenshots(
    row: dict[str, Json], pair: _EventPair, picture_of: Callable[[Role, str], bytes | None]
) -> None:
    for role, event, side in zip(Role, pair, row["sides"], strict=True):
        if event and event.kind == "page":
            picture = picture_of(role, event.slot)
            if picture:
                side["picture"] = b64encode(picture).decode()


def _findings_by_row(findings: list[Finding], pairs: list[_EventPair]) -> dict[int, list[int]]:
    """Map the index of a row to the indexes of the findings that are about it."""
    rows_by_path: dict[tuple[Role, tuple[Part, ...]], int] = {}
    for index, pair in enumerate(pairs):
        for role, event in zip(Role, pair, strict=True):
            if event is None:
                continue
            for path in event.paths:
                rows_by_path.setdefault((role, path), index)
            # A finding on the number of requests goes to the first request that only one side sent.
            if event.kind == "request" and None in pair:
                rows_by_path.setdefault((Role.REFERENCE, ("requests",)), index)

    findings_by_row: dict[int, list[int]] = {}
    for number, finding in enumerate(findings):
        row = _row_of(finding, rows_by_path)
        if row is not None:
            findings_by_row.setdefault(row, []).append(number)
    return findings_by_row


def _row_of(finding: Finding, rows_by_path: dict[tuple[Role, tuple[Part, ...]], int]) -> int | None:
    """Return the row of the event that is named by the longest start of a finding's path."""
    parts = tuple(part.start if isinstance(part, range) else part for part in finding.path.parts)
    if parts[:1] == ("expect",):
        parts = parts[1:]
    # A path counts in the reference's run, except for what only the candidate has.
    first_role = Role.CANDIDATE if finding.kind == "extra" else Role.REFERENCE
    for length in range(len(parts), 0, -1):
        for role in (first_role, first_role.other):
            row = rows_by_path.get((role, parts[:length]))
            if row is not None:
                return row
    return None


def _events(trace: Trace) -> Iterator[_Event]:
    """Yield the events of each turn, and then the rows of the facets that are not in the conversation."""
    endings = trace.endings
    for turn, ending in enumerate(endings):
        for index, request in enumerate(trace.requests or []):
            if request.turn == turn:
                yield from _request_events(trace, index, request)
        prefix = () if turn == len(endings) - 1 else ("turns", turn)
        if trace.captures:
            for name, capture in trace.captures.items():
                yield from _capture_events(name, capture)
        else:
            yield _Event("output", "Final text", ending.final_text or "", [(*prefix, "final_text")])
        paths = [(*prefix, "settle_phase"), (*prefix, "exit_code")]
        status = "" if ending.exit_code is None else f", exit status {ending.exit_code}"
        yield _Event("ending", "Ending", f"{ending.settle_phase}{status}", paths)
    for name in DEFAULT_LEVELS:
        facet = FACETS[name]
        kind = "file" if facet.is_effect else "ending"
        for label, text, path in facet.report_rows(trace):
            yield _Event(kind, label, text, [path.parts], slot=unnumbered(path))


def _capture_events(name: str, capture: Screen | Page) -> Iterator[_Event]:
    kind = noun_for(capture)
    path = (f"{kind}s", name)
    label = f"{kind.title()} {name}"
    if capture.stopped_at:
        label += f", stopped at {capture.stopped_at}"
    elif capture.unsettled:
        label += f", {why_unsettled(capture)}"

    if isinstance(capture, Screen):
        yield _Event(kind, label, "", [path], slot=name, screen=capture)
        details = {"links": _place_lines(capture.links), "images": _place_lines(capture.images)}
    else:
        yield _Event(kind, label, capture.text + "\n", [path], slot=name)
        details = {"errors": capture.errors}
        if capture.hung_up:
            details["hung_up"] = ["It hung up on the model's reply."]
    for key, lines in details.items():
        if lines:
            title = key.replace("_", " ").capitalize()
            yield _Event("ending", title, "\n".join(lines), [(*path, key)], slot=name + key)


def _place_lines(by_place: dict[str, str] | None) -> list[str]:
    return [f"{place} → {value}" for place, value in (by_place or {}).items()]


def _request_events(trace: Trace, index: int, request: Request) -> Iterator[_Event]:
    path = ("requests", index)
    if request.dropped:
        dropped = f"{counted(len(request.dropped), 'earlier message')} dropped"
        yield _Event("dropped", "History", dropped, [(*path, "dropped")])
    for offset, message in enumerate(request.added):
        yield _message_event(message, (*path, "added", offset), trace.tool_calls or [])
    is_retry = index > 0 and not request.added and not request.dropped
    label = "Retry" if is_retry else "Request"
    yield _Event(
        "request", label, f"{_WAITED[request.waited]}answered with {request.served.in_words}", [path]
    )


def _message_event(message: Message, path: tuple[Part, ...], calls: list[ToolCall]) -> _Event:
    label = _LABELS[message.role]
    text = message_text(message, calls)
    paths = [path]
    if message.call is not None:
        call = calls[message.call]
        call_path = ("tool_calls", message.call)
        if message.role == "call":
            text = message.text or call.args
            paths.append(call_path)
        else:
            paths += [(*call_path, "result"), (*call_path, "is_error")]
            if call.is_error:
                label = "Error"
        label += f" · {call.name}"
    if message.flaw:
        label += f" ({message.flaw})"
    return _Event(message.role, label, text, paths)
