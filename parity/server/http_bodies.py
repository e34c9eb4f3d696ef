"""Reads request bodies within the limits of size and time, and writes JSON responses."""

import asyncio
from collections.abc import Mapping
from typing import TypeVar

from aiohttp import web
from aiohttp.http import HttpProcessingError

from parity.base import Json, jsontext
from parity.base.storage import MB
from parity.base.validation import StrictModel, parse_json, to_plain_data, validate
from parity.server.refusal import Refusal, refused_as

_Model = TypeVar("_Model", bound=StrictModel)
# A sender that stalls would otherwise hold its connection and its partial body forever.
_READ_TIMEOUT_SECONDS = 60


async def read_body(request: web.BaseRequest, max_mb: int) -> bytes:
    too_large = f"The body is larger than {max_mb} MB. --max-body raises the limit."
    if (request.content_length or 0) > max_mb * MB:
        raise Refusal("too_large", too_large)
    data = bytearray()
    try:
        if request.headers.get("expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        async with asyncio.timeout(_READ_TIMEOUT_SECONDS):
            # A chunked or compressed body does not declare how large it is.
            async for chunk in request.content.iter_any():
                data += chunk
                if len(data) > max_mb * MB:
                    raise Refusal("too_large", too_large)
    except TimeoutError:
        raise Refusal("timeout", f"The body did not arrive within {_READ_TIMEOUT_SECONDS} seconds.") from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise Refusal("malformed", "The body is cut short, or is not encoded as its headers say.") from None
    return bytes(data)


async def read_json_body(request: web.BaseRequest, model: type[_Model], max_mb: int) -> _Model:
    if request.content_type != "application/json":
        raise Refusal("not_json", 'Send the body as JSON, with "Content-Type: application/json".')
    data = await read_body(request, max_mb)
    return await asyncio.to_thread(_parse_json_body, data, model)


def json_response(document: Json, status: int = 200, headers: Mapping[str, str] = {}) -> web.Response:
    text = jsontext.dumps(to_plain_data(document, defaults=True)) + "\n"
    return web.Response(text=text, status=status, headers=headers, content_type="application/json")


def refusal_response(refusal: Refusal) -> web.Response:
    return json_response(refusal.body, refusal.status, refusal.headers)


def _parse_json_body(data: bytes, model: type[_Model]) -> _Model:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refusal("malformed", f"The body is not UTF-8 (byte {error.start}).") from None
    if not text.strip():
        raise Refusal("malformed", "The body is empty.")
    with refused_as("malformed"):
        document = parse_json(text, "body")
    with refused_as("invalid"):
        return validate(model, document, "body")
