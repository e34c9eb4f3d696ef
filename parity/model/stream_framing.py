"""Encodes the events of a stream as SSE, as NDJSON or as Amazon's binary event stream."""

import codecs
import re
import struct
import zlib

from parity.base import jsontext
from parity.model.reply import Event
from parity.scenario.reply_edits import sse_lines
from parity.scenario.step import Stream

_LINE_ENDS = {"lf": b"\n", "crlf": b"\r\n", "cr": b"\r"}
# Amazon's type code for a header whose value is a string.
_AMAZON_STRING = 7
# Two lengths and two checksums, of four bytes each.
_AMAZON_FRAME_OVERHEAD = 16


def frame_events(events: list[Event], framing: str, style: Stream) -> list[bytes]:
    """Return the bytes of each event."""
    if framing == "sse":
        return [_sse_frame(event, style) for event in events]
    if framing == "ndjson":
        return [_ndjson_frame(event, style) for event in events]
    return [_amazon_frame(event) for event in events]


def _payload(event: Event, *, indent: bool = False) -> bytes:
    if isinstance(event.data, str):
        return event.data.encode()
    return jsontext.dumps(event.data, indent=indent).encode()


def _sse_frame(event: Event, style: Stream) -> bytes:
    line_end = _LINE_ENDS[style.line_end]
    if event.is_unframed:
        return _payload(event) + line_end
    space = b" " if style.data_space else b""
    lines = []
    for block in event.blocks_before:
        lines += [line.encode() for line in (*sse_lines(block), "")]
    if style.comments:
        lines += [b": keep-alive", b""]
    lines += [line.encode() for line in event.added_lines]
    name_lines = [b"event:" + space + event.name.encode()] if event.name else []
    payload = _payload(event, indent="multiline_data" in event.spellings)
    # `raw_args` may hold line breaks, and SSE writes those as further data lines.
    data_lines = [b"data:" + space + line for line in payload.splitlines() or [b""]]
    if "name_last" in event.spellings:
        lines += data_lines + name_lines
    else:
        lines += name_lines + data_lines
    start = codecs.BOM_UTF8 if "byte_order_mark" in event.spellings else b""
    return start + line_end.join(lines) + line_end + line_end


def _ndjson_frame(event: Event, style: Stream) -> bytes:
    # NDJSON allows CRLF but not a bare CR, and no line break inside a document.
    line_end = b"\r\n" if style.line_end == "crlf" else b"\n"
    return re.sub(b"[\r\n]", b" ", _payload(event)) + line_end


def _amazon_frame(event: Event) -> bytes:
    """Encode an event as https://smithy.io/2.0/aws/amazon-eventstream.html describes."""
    name = event.name or ""
    kind = "exception" if name.endswith("Exception") else "event"
    fields = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(_amazon_header(key, value) for key, value in fields.items())
    content = headers + _payload(event)
    prelude = struct.pack(">II", len(content) + _AMAZON_FRAME_OVERHEAD, len(headers))
    return _with_checksum(_with_checksum(prelude) + content)


def _amazon_header(key: str, value: str) -> bytes:
    return bytes([len(key)]) + key.encode() + struct.pack(">BH", _AMAZON_STRING, len(value)) + value.encode()


def _with_checksum(data: bytes) -> bytes:
    return data + struct.pack(">I", zlib.crc32(data))
