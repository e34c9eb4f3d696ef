"""Two runs as rows of events, side by side."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from parity.base import Json
from parity.base.align import align
from parity.base.safe_text import counted, visible
from parity.compare.facets.shared import Finding, Role
from parity.compare.facets.shared.captures import noun_for, why_unsettled
from parity.compare.facets.shared.pair import message_text
from parity.compare.facets.shared.paths import Part
from parity.compare.facets.table import DEFAULT_LEVELS, FACETS
from parity.report.html.marking import marked, unmarked
from parity.report.html.screens import painted
from parity.trace.model import Request, Trace
from parity.trace.page import Page
from parity.trace.placeholders import unnumbered
from parity.trace.screen import Screen

_LABELS = {"user": "User", "assistant": "Model", "reasoning": "Reasoning", "call": "Call", "result": "Result"}
_MAX_ROWS = 300
_ROWS_AROUND = 5


@dataclass(frozen=True)
class _Moment:
    kind: str
    label: str
    text: str
    # The paths under which a finding speaks of it.
    paths: Sequence[tuple[Part, ...]]
    # What it takes for two events that differ to stand in one row.
    slot: str = ""
    screen: Screen | None = None


def timeline(
    traces: Sequence[Trace | None],
    findings: list[Finding],
    picture_of: Callable[[Role, str], bytes | None] = lambda *_: None,
) -> list[Json]:
    """Each row has a `kind` and both `sides`, and the indexes of the `findings` that are about it."""
    left, right = (list(_events(trace)) if trace else [] for trace in traces)
    exact = [[(event.kind, event.label, unnumbered(event.text)) for event in side] for side in (left, right)]
    loose = [[(event.kind, event.slot) for event in side] for side in (left, right)]
    # With the same events in the same order, rows by position are truer than rows by content.
    stages = [(loose[0], loose[1])] if loose[0] == loose[1] else [(exact[0], exact[1]), (loose[0], loose[1])]
    pairs = [(None if i is None else left[i], None if j is None else right[j]) for i, j in align(*stages)]
    about = _place(findings, pairs)
    one_sided = None in traces
    rows: list[Json] = []
    for index in _worth_showing(len(pairs), about):
        if skipped := index - (rows[-1]["at"] + 1 if rows else 0):
            rows.append({"kind": "gap", "text": counted(skipped, "more row")})
        rows.append(
            _row(*pairs[index], one_sided, index in about) | {"at": index, "findings": about.get(index, [])}
        )
        # Screenshots are large, so the report holds only those of pages that differ.
        for role, event, side in zip(Role, pairs[index], rows[-1]["sides"], strict=True):
            is_wanted = index in about or one_sided or not rows[-1]["same"]
            if event and event.kind == "page" and is_wanted and (picture := picture_of(role, event.slot)):
                side["picture"] = b64encode(picture).decode()
    if rows and (skipped := len(pairs) - 1 - rows[-1]["at"]):
        rows.append({"kind": "gap", "text": counted(skipped, "more row")})
    return rows


def _worth_showing(total: int, about: dict[int, list[int]]) -> list[int]:
    if total <= _MAX_ROWS:
        return list(range(total))
    centres = [0, *about, total - 1]
    near = {centre + step for centre in centres for step in range(-_ROWS_AROUND, _ROWS_AROUND + 1)}
    return sorted(index for index in near if 0 <= index < total)


def _row(a: _Moment | None, b: _Moment | None, one_sided: bool, is_found: bool) -> dict[str, Json]:
    same = one_sided or (a and b and (a.label, unnumbered(a.text)) == (b.label, unnumbered(b.text)))
    # Two ids can read alike and yet be the wrong way round.
    marking = marked(a.text, b.text, with_ids=bool(same)) if a and b and (is_found or not same) else None
    texts = marking.sides if marking else [unmarked(event.text if event else "") for event in (a, b)]
    sides: list[Json] = [
        event and {"label": visible(event.label), "text": text}
        for event, text in zip((a, b), texts, strict=True)
    ]
    if any(event and event.screen for event in (a, b)):
        pictures, alike = painted(*(event.screen if event else None for event in (a, b)))
        sides = [side and side | {"screen": picture} for side, picture in zip(sides, pictures, strict=True)]
        same = same and alike
    row = {"kind": next(event.kind for event in (a, b) if event), "same": bool(same), "sides": sides}
    return row | ({"remarks": marking.remarks, "places": marking.places} if marking else {})


def _place(
    findings: list[Finding], pairs: list[tuple[_Moment | None, _Moment | None]]
) -> dict[int, list[int]]:
    """Findings by row. A path counts in the reference's run, but for what only the candidate has."""
    rows: dict[tuple[Role, tuple[Part, ...]], int] = {}
    for index, pair in enumerate(pairs):
        for role, event in zip(Role, pair, strict=True):
            if event is None:
                continue
            for path in event.paths:
                rows.setdefault((role, path), index)
            if event.kind == "request" and None in pair:
                rows.setdefault((Role.REFERENCE, ("requests",)), index)
    about: dict[int, list[int]] = {}
    for number, finding in enumerate(findings):
        parts = [part.start if isinstance(part, range) else part for part in finding.path.parts]
        parts = parts[1:] if parts[:1] == ["expect"] else parts
        # The longest start of the path that names an event.
        starts = [tuple(parts[:length]) for length in range(len(parts), 0, -1)]
        roles = sorted(Role, key=lambda role: (role is Role.CANDIDATE) != (finding.kind == "extra"))
        if found := [rows[role, start] for start in starts for role in roles if (role, start) in rows]:
            about.setdefault(found[0], []).append(number)
    return about


def _events(trace: Trace) -> Iterator[_Moment]:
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
            yield _Moment("output", "Final text", ending.final_text or "", [(*prefix, "final_text")])
        paths = (*prefix, "settle_phase"), (*prefix, "exit_code")
        status = "" if ending.exit_code is None else f", exit status {ending.exit_code}"
        yield _Moment("ending", "Ending", f"{ending.settle_phase}{status}", paths)
    for facet in (FACETS[name] for name in DEFAULT_LEVELS):
        for label, text, path in facet.listed(trace):
            yield _Moment(
                "file" if facet.is_effect else "ending", label, text, [path.parts], unnumbered(path)
            )


def _capture_events(name: str, capture: Screen | Page) -> Iterator[_Moment]:
    kind = noun_for(capture)
    label, path = f"{kind.title()} {name}", (f"{kind}s", name)
    if capture.stopped_at:
        label += f", stopped at {capture.stopped_at}"
    elif capture.unsettled:
        label += f", {why_unsettled(capture)}"
    if isinstance(capture, Screen):
        yield _Moment(kind, label, "", [path], name, capture)
        lists = {"links": capture.links or {}, "images": capture.images or {}}
        more = {key: [f"{place} → {what}" for place, what in each.items()] for key, each in lists.items()}
    else:
        yield _Moment(kind, label, capture.text + "\n", [path], name)
        more = {"errors": capture.errors, "hung_up": ["It hung up on the model's reply."] * capture.hung_up}
    for key, lines in more.items():
        if lines:
            yield _Moment(
                "ending", key.replace("_", " ").capitalize(), "\n".join(lines), [(*path, key)], name + key
            )


def _request_events(trace: Trace, index: int, request: Request) -> Iterator[_Moment]:
    path, calls = ("requests", index), trace.tool_calls or []
    if request.dropped:
        dropped = f"{counted(len(request.dropped), 'earlier message')} dropped"
        yield _Moment("dropped", "History", dropped, [(*path, "dropped")])
    for offset, message in enumerate(request.added):
        label, text = _LABELS[message.role], message_text(message, calls)
        paths: list[tuple[Part, ...]] = [(*path, "added", offset)]
        if message.call is not None:
            call, own = calls[message.call], ("tool_calls", message.call)
            if message.role == "call":
                text, paths = message.text or call.args, [*paths, own]
            else:
                label = "Error" if call.is_error else label
                paths += [(*own, "result"), (*own, "is_error")]
            label += f" · {call.name}"
        yield _Moment(message.role, label + (f" ({message.flaw})" if message.flaw else ""), text, paths)
    waited = {True: "after Retry-After, ", False: "before Retry-After ran out, ", None: ""}[request.waited]
    label = "Request" if request.added or request.dropped or not index else "Retry"
    yield _Moment("request", label, f"{waited}answered with {request.served.in_words}", (path,))
