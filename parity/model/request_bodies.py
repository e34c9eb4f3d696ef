"""Reads the body of any HTTP request, for the requests that no dialect reads."""

import email.message
import email.parser
import email.policy
import hashlib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import parse_qsl

from parity.base import Json, jsontext
from parity.base.storage import MB
from parity.model.conversation import BadRequest
from parity.model.request_parsing import is_too_large, parse_body

# Past this a body is compared by its digest.
_MAX_TEXT_BYTES = 4 * MB


def object_in(data: bytes) -> dict[str, Json] | None:
    """Return the JSON object that `data` is, or None if it is anything else or is too large to parse."""
    try:
        value = None if is_too_large(data) else parse_body(data)
    except BadRequest:
        return None
    return value if isinstance(value, dict) else None


def content_as_fields(data: bytes) -> dict[str, Json]:
    """Return a body under the key `json`, `text` or `sha256`: the first that can hold it."""
    with suppress(UnicodeDecodeError):
        if len(data) <= _MAX_TEXT_BYTES:
            text = data.decode()
            with suppress(ValueError):
                return {"json": jsontext.loads(text)}
            return {"text": text}
    return {"sha256": hashlib.sha256(data).hexdigest()}


def body_as_fields(content_type: str, data: bytes) -> dict[str, Json]:
    """Return a body as `content_as_fields` does, or a form's fields under the key `form`."""
    media_type = content_type.partition(";")[0].strip().lower()
    content = content_as_fields(data)
    if media_type == "application/x-www-form-urlencoded" and "text" in content:
        pairs = parse_qsl(content["text"], keep_blank_values=True, errors="surrogateescape")
        return {"form": group_by_name(pairs)}
    if media_type == "multipart/form-data":
        parts = _multipart_parts(content_type, data)
        if parts:
            return {"form": group_by_name(parts)}
    return content


def part_headers(content_type: str, data: bytes) -> dict[str, Json]:
    """Return, by the name of each part of a multipart form, what its headers say beyond its fields."""
    if not content_type.lower().startswith("multipart/form-data"):
        return {}
    found = []
    for part in _parts(content_type, data):
        headers = {name.lower(): str(value) for name, value in part.items()}
        for name in ("content-disposition", "content-length", "content-transfer-encoding"):
            headers.pop(name, None)
        if part.get_filename() or part.get_content_type() == "text/plain":
            headers.pop("content-type", None)
        elif "content-type" in headers:
            headers["content-type"] = part.get_content_type()
        if headers:
            found.append((str(part.get_param("name", header="content-disposition")), headers))
    return group_by_name(found)


def _parts(content_type: str, data: bytes) -> Iterable[email.message.MIMEPart]:
    head = f"content-type: {content_type}\r\n\r\n".encode(errors="surrogateescape")
    return email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(head + data).iter_parts()


def _multipart_parts(content_type: str, data: bytes) -> list[tuple[str, Json]]:
    parts: list[tuple[str, Json]] = []
    for part in _parts(content_type, data):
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


def group_by_name(pairs: Iterable[tuple[str, Json]]) -> dict[str, Json]:
    """Return the values by name, with a list for a name that is repeated."""
    values = defaultdict(list)
    for name, value in pairs:
        values[name].append(value)
    return {name: each[0] if len(each) == 1 else each for name, each in values.items()}
