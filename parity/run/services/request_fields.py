"""An HTTP request as the fields that mean something. What a client adds by itself is left out."""

import email.parser
import email.policy
import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import parse_qsl

from aiohttp import web

from parity.base import Json, jsontext
from parity.base.storage import MB
from parity.model.http_request import QUERY
from parity.model.server import headers_of

_ADDED_BY_CLIENT = re.compile(
    r"host|user-agent|accept-encoding|connection|keep-alive|te|expect|content-length|content-encoding"
    r"|transfer-encoding|upgrade|http2-settings|traceparent|tracestate|baggage|sentry-trace"
    r"|(?:proxy|sec-fetch|x-stainless|x-b3|x-datadog)-.*"
)
# What clients accept when they are not told.
_DEFAULTS = {"accept": {"*/*", "application/json", "text/plain"}, "accept-language": {"*"}}
# Past this a body is compared by its digest.
_MAX_TEXT_BYTES = 4 * MB


def request_as_fields(request: web.BaseRequest, data: bytes) -> dict[str, Json]:
    headers = meaningful_headers(headers_of(request))
    if data and "content-type" in request.headers:
        # The rest of the header is the character set or a random boundary, which have been read.
        headers["content-type"] = request.content_type
    fields: dict[str, Json] = {
        "method": request.method,
        "path": request.rel_url.path_safe,
        "query": _group_by_name(request.rel_url.query.items()),
        "headers": headers,
    }
    if data:
        fields |= _body_as_fields(request, data)
    return fields


def meaningful_headers(headers: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if _is_meaningful(name, value)}


def _is_meaningful(name: str, value: str) -> bool:
    if name in (QUERY, "content-type") or _ADDED_BY_CLIENT.fullmatch(name):
        return False
    parts = {part.strip() for part in value.split(",")}
    return not parts <= _DEFAULTS.get(name, set())


def content_as_fields(data: bytes) -> dict[str, Json]:
    """Return a body under the key `json`, `text` or `sha256`: the first that can hold it."""
    with suppress(UnicodeDecodeError):
        if len(data) <= _MAX_TEXT_BYTES:
            text = data.decode()
            with suppress(ValueError):
                return {"json": jsontext.loads(text)}
            return {"text": text}
    return {"sha256": hashlib.sha256(data).hexdigest()}


def _body_as_fields(request: web.BaseRequest, data: bytes) -> dict[str, Json]:
    content = content_as_fields(data)
    if request.content_type == "application/x-www-form-urlencoded" and "text" in content:
        pairs = parse_qsl(content["text"], keep_blank_values=True, errors="surrogateescape")
        return {"form": _group_by_name(pairs)}
    if request.content_type == "multipart/form-data":
        parts = _multipart_parts(request.headers["content-type"], data)
        if parts:
            return {"form": _group_by_name(parts)}
    return content


def _multipart_parts(content_type: str, data: bytes) -> list[tuple[str, Json]]:
    head = f"content-type: {content_type}\r\n\r\n".encode(errors="surrogateescape")
    message = email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(head + data)
    parts: list[tuple[str, Json]] = []
    for part in message.iter_parts():
        payload = part.get_payload(decode=True)
        if not isinstance(payload, bytes):
            return []
        name = str(part.get_param("name", header="content-disposition"))
        filename = part.get_filename()
        if filename:
            file = {"filename": filename, "type": part.get_content_type()}
            parts.append((name, file | content_as_fields(payload)))
        else:
            parts.append((name, payload.decode(errors="surrogateescape")))
    return parts


def _group_by_name(pairs: Iterable[tuple[str, Json]]) -> dict[str, Json]:
    """Return the values by name, with a list for a name that is repeated."""
    values = defaultdict(list)
    for name, value in pairs:
        values[name].append(value)
    return {name: each[0] if len(each) == 1 else each for name, each in values.items()}
