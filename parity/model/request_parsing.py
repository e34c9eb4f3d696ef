"""Turns the body of an HTTP request into JSON and then into a `ModelRequest`, or raises `BadRequest`."""

from dataclasses import replace

from parity.base import Json, jsontext
from parity.model.conversation import BadRequest, ModelRequest
from parity.model.dialects.base import Dialect
from parity.model.dialects.json_fields import SHAPE_ERRORS
from parity.model.http_request import MAX_REQUEST_BYTES, HttpRequest
from parity.model.request_envelope import envelope_settings, envelope_spelling
from parity.model.spelling import spelling_of

# Once parsed, an empty object takes twenty times its size.
_MAX_REQUEST_VALUES = 4_000_000


def is_too_large(data: bytes) -> bool:
    """Return whether a body has too many bytes, or too many JSON values, to be parsed."""
    if len(data) <= _MAX_REQUEST_VALUES:
        return False
    if len(data) > MAX_REQUEST_BYTES:
        return True
    value_count = data.count(b",") + data.count(b"[") + data.count(b"{")
    return value_count > _MAX_REQUEST_VALUES


def parse_body(data: bytes) -> Json:
    try:
        return jsontext.loads(data.decode("utf-8", "surrogateescape"))
    except ValueError:
        raise BadRequest("The body is not valid JSON.") from None


def parse_model_request(dialect: Dialect, http_request: HttpRequest, body: Json) -> ModelRequest:
    try:
        request = dialect.parse_request(http_request.path, body)
    except SHAPE_ERRORS:
        raise BadRequest(f"The body does not have the shape of a {dialect.name} request.") from None
    settings = request.params | envelope_settings(http_request, request.params.get("model"))
    spelling = spelling_of(body) | envelope_spelling(http_request)
    return replace(request, params=settings, spelling=frozenset(spelling))
