"""Turns a reply or an error into the HTTP response of a dialect."""

from dataclasses import replace

from parity.base import Json, jsontext
from parity.model import http_response
from parity.model.conversation import ModelRequest
from parity.model.dialects.base import Dialect
from parity.model.http_response import HttpResponse
from parity.model.reply import Event, Reply
from parity.model.reply_editing import edit_body, edit_stream
from parity.model.reply_fitting import fit_reply
from parity.scenario.reply_edits import Edit
from parity.scenario.step import Cut, Step


def render_reply(
    dialect: Dialect, request: ModelRequest, reply: Reply, step: Step, pace: float
) -> HttpResponse:
    """Return the reply whole or streamed, as the request asks, with the step's headers, edits and cut."""
    reply, unserved = fit_reply(dialect, request, reply)
    if request.stream:
        response = _render_stream(dialect, request, reply, step, pace)
    else:
        response = _render_whole(dialect, request, reply, step)
    return replace(response, unserved=(*unserved, *response.unserved))


def _render_whole(dialect: Dialect, request: ModelRequest, reply: Reply, step: Step) -> HttpResponse:
    status = _error_status(step.cut)
    if status:
        response = render_error(dialect, status, _scripted_message(status), step.headers)
        unapplied = step.edits
    else:
        body, unapplied = edit_body(dialect.response_body(request, reply), step.edits)
        response = http_response.whole_response(jsontext.dumps(body), step.headers, cut=step.cut)
    unserved = _edit_names(unapplied)
    if step.cut and step.cut.after is not None:
        unserved.append(_cut_name(step.cut))
    return replace(response, unserved=tuple(unserved))


def _render_stream(
    dialect: Dialect, request: ModelRequest, reply: Reply, step: Step, pace: float
) -> HttpResponse:
    events = dialect.stream_events(request, reply)
    sent = events
    unserved = []
    if step.cut:
        sent = events[: http_response.count_events_before(step.cut, events)]
        if _misses_the_stream(step.cut, events):
            unserved.append(_cut_name(step.cut))
    status = _error_status(step.cut)
    if status:
        sent = sent + dialect.stream_error_events(status, _scripted_message(status), events, len(sent))
    # The edits come after the cut, so that one which falls beyond it is known not to have been served.
    sent, unapplied = edit_stream(sent, step.edits, is_sse=dialect.framing == "sse")
    style = dialect.supported_style(step.stream)
    response = http_response.streamed_response(sent, dialect.framing, step.headers, style, step.cut, pace)
    return replace(response, unserved=(*unserved, *_edit_names(unapplied)))


def _error_status(cut: Cut | None) -> int | None:
    if cut and cut.how == "error":
        return cut.status or 500
    return None


def _misses_the_stream(cut: Cut, events: list[Event]) -> bool:
    """Return whether a cut names no event of the stream, or closes it where it ends anyway."""
    if cut.after is not None and not any(event.is_named(cut.after) for event in events):
        return True
    return cut.how == "close" and http_response.count_events_before(cut, events) >= len(events)


def _cut_name(cut: Cut) -> str:
    return f"the cut after event {cut.after or cut.after_events}"


def _edit_names(edits: list[Edit]) -> list[str]:
    return [f"the edit {edit}" for edit in edits]


def render_scripted_error(dialect: Dialect, step: Step, status: int) -> HttpResponse:
    """Return the response for a step that has a `status`."""
    body = dialect.context_overflow_body() if step.error else step.body
    return render_error(dialect, status, _scripted_message(status), step.headers, body)


def render_error(
    dialect: Dialect, status: int, message: str, headers: dict[str, str], body: Json = None
) -> HttpResponse:
    """Return an error response with `body`, or by default with the dialect's own body for the message."""
    if body is None:
        body = dialect.error_body(status, message)
    text = body if isinstance(body, str) else jsontext.dumps(body)
    return http_response.whole_response(text, headers, status=status)


def _scripted_message(status: int) -> str:
    return f"Scripted error {status}."
