"""Turns a reply or an error into the HTTP response of a dialect."""

from parity.base import Json, jsontext
from parity.model import http_response
from parity.model.conversation import ModelRequest
from parity.model.dialects.base import Dialect
from parity.model.http_response import HttpResponse
from parity.model.reply import Reply
from parity.scenario.step import Step


def render_reply(
    dialect: Dialect, request: ModelRequest, reply: Reply, step: Step, pace: float
) -> HttpResponse:
    """Return the reply whole or streamed, as the request asks, with the step's headers and cut."""
    error_status = None
    if step.cut and step.cut.how == "error":
        error_status = step.cut.status or 500

    if not request.stream:
        if error_status:
            return render_error(dialect, error_status, _scripted_message(error_status), step.headers)
        body = jsontext.dumps(dialect.response_body(request, reply))
        return http_response.whole_response(body, step.headers, cut=step.cut)

    events = dialect.stream_events(request, reply)
    sent = events
    if step.cut:
        sent = events[: http_response.count_events_before(step.cut, events)]
    if error_status:
        message = _scripted_message(error_status)
        sent = sent + dialect.stream_error_events(error_status, message, events, len(sent))
    style = dialect.supported_style(step.stream)
    return http_response.streamed_response(sent, dialect.framing, step.headers, style, step.cut, pace)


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
