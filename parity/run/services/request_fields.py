"""An HTTP request as the fields that mean something. What a client adds by itself is left out."""

import email.message
import re

from aiohttp import web

from parity.base import Json
from parity.model.http_request import QUERY
from parity.model.request_bodies import body_as_fields, group_by_name, part_headers
from parity.model.server import headers_of

_OF_THE_CONNECTION = re.compile(
    r"host|accept-encoding|connection|keep-alive|te|expect|content-length|content-encoding"
    r"|transfer-encoding|upgrade|http2-settings|proxy-.*"
)
_OF_THE_LIBRARY = re.compile(r"user-agent|(?:sec-fetch|x-stainless)-.*")
OF_TRACING = re.compile(r"traceparent|tracestate|baggage|sentry-trace|(?:x-b3|x-datadog)-.*")
# What clients accept when they are not told.
_DEFAULTS = {"accept": {"*/*", "application/json", "text/plain"}, "accept-language": {"*"}}
_LOOPBACK = ("127.0.0.1", "localhost")


def request_as_fields(request: web.BaseRequest, data: bytes, host: str | None) -> dict[str, Json]:
    """`host` is the name under which the service is also served."""
    headers = meaningful_headers(headers_of(request))
    content_type = request.headers.get("content-type", "")
    if data and "content-type" in request.headers:
        headers["content-type"] = request.content_type
    fields: dict[str, Json] = {
        "method": request.method,
        "path": request.rel_url.path_safe,
        "query": group_by_name(request.rel_url.query.items()),
        "headers": headers,
    }
    extra = _chosen_plumbing(request, host)
    if data:
        fields |= body_as_fields(content_type, data)
        extra["content-type"] = _type_parameters(content_type, data)
        extra["parts"] = part_headers(content_type, data)
    return with_extra(fields, extra)


def with_extra(fields: dict[str, Json], extra: dict[str, Json]) -> dict[str, Json]:
    """Return a call's fields with, under `extra`, those of the rarer ones that are not empty."""
    present = {name: value for name, value in extra.items() if value not in (None, {})}
    return fields | {"extra": present} if present else fields


def meaningful_headers(headers: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if _is_meaningful(name, value)}


def _is_meaningful(name: str, value: str) -> bool:
    if name in (QUERY, "content-type"):
        return False
    if any(pattern.fullmatch(name) for pattern in (_OF_THE_CONNECTION, _OF_THE_LIBRARY, OF_TRACING)):
        return False
    parts = {part.strip() for part in value.split(",")}
    return not parts <= _DEFAULTS.get(name, set())


def _chosen_plumbing(request: web.BaseRequest, host: str | None) -> dict[str, Json]:
    """Return the headers that clients write by themselves, where the value is one that no client would."""
    headers = request.headers
    chosen: dict[str, Json] = {}
    if headers.get("host", "localhost").partition(":")[0].lower() not in (*_LOOPBACK, host):
        chosen["host"] = headers["host"]
    if headers.get("accept", "").strip() == "text/plain":
        chosen["accept"] = "text/plain"
    if headers.get("upgrade", "h2c") != "h2c":
        chosen["upgrade"] = headers["upgrade"]
    return chosen


def _type_parameters(content_type: str, data: bytes) -> dict[str, Json]:
    """Return the parameters of a content type, less a random boundary and a charset that changes nothing."""
    message = email.message.Message()
    message["content-type"] = content_type
    parameters = {name: str(value) for name, value in (message.get_params() or [])[1:] if name}
    parameters.pop("boundary", None)
    charset = parameters.get("charset", "").lower().replace("-", "")
    if charset == "utf8" or (data.isascii() and charset in ("iso88591", "usascii")):
        del parameters["charset"]
    return parameters
