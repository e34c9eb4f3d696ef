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
from parity.model.rules.case import QUERY
from parity.model.server import headers_of

_CLIENTS_OWN = re.compile(
    r"host|user-agent|accept-encoding|connection|keep-alive|te|expect|content-length|content-encoding"
    r"|transfer-encoding|upgrade|http2-settings|traceparent|tracestate|baggage|sentry-trace"
    r"|(?:proxy|sec-fetch|x-stainless|x-b3|x-datadog)-.*"
)
# What clients accept when they are not told.
_DEFAULTS = {"accept": {"*/*", "application/json", "text/plain"}, "accept-language": {"*"}}
# Past this a body is compared by its digest.
_MAX_TEXT_BYTES = 4 * MB


def fields_of(request: web.BaseRequest, data: bytes) -> dict[str, Json]:
    address = request.rel_url
    # The rest of the header is the character set or a random boundary, which have been read.
    kind = {"content-type": request.content_type} if data and "content-type" in request.headers else {}
    return {
        "method": request.method,
        "path": address.path_safe,
        "query": _by_name(address.query.items()),
        "headers": meaningful_headers(headers_of(request)) | kind,
    } | (_body(request, data) if data else {})


def meaningful_headers(headers: dict[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in headers.items()
        if name not in (QUERY, "content-type")
        and not _CLIENTS_OWN.fullmatch(name)
        and not {part.strip() for part in value.split(",")} <= _DEFAULTS.get(name, set())
    }


def content_of(data: bytes) -> dict[str, Json]:
    """Under `json`, `text` or `sha256`."""
    with suppress(UnicodeDecodeError):
        if len(data) <= _MAX_TEXT_BYTES:
            text = data.decode()
            with suppress(ValueError):
                return {"json": jsontext.loads(text)}
            return {"text": text}
    return {"sha256": hashlib.sha256(data).hexdigest()}


def _body(request: web.BaseRequest, data: bytes) -> dict[str, Json]:
    content = content_of(data)
    if request.content_type == "application/x-www-form-urlencoded" and "text" in content:
        pairs = parse_qsl(content["text"], keep_blank_values=True, errors="surrogateescape")
        return {"form": _by_name(pairs)}
    if request.content_type == "multipart/form-data" and (
        parts := _parts(request.headers["content-type"], data)
    ):
        return {"form": _by_name(parts)}
    return content


def _parts(kind: str, data: bytes) -> list[tuple[str, Json]]:
    head = f"content-type: {kind}\r\n\r\n".encode(errors="surrogateescape")
    message = email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(head + data)
    parts: list[tuple[str, Json]] = []
    for part in message.iter_parts():
        if not isinstance(payload := part.get_payload(decode=True), bytes):
            return []
        file = {"filename": part.get_filename(), "type": part.get_content_type()}
        value = file | content_of(payload) if file["filename"] else payload.decode(errors="surrogateescape")
        parts.append((str(part.get_param("name", header="content-disposition")), value))
    return parts


def _by_name(pairs: Iterable[tuple[str, Json]]) -> dict[str, Json]:
    """A name that is repeated has a list."""
    values = defaultdict(list)
    for name, value in pairs:
        values[name].append(value)
    return {name: each[0] if len(each) == 1 else each for name, each in values.items()}
