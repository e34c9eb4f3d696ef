"""Splits a log file into its documents, one at a time, so that a file of any size needs little memory."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedReader

from pydantic_core import from_json

from parity.base import Json, jsontext
from parity.base.storage import MB

# A parsed document takes several times its size in memory.
_MAX_DOCUMENT_BYTES = 128 * MB
_TOO_LARGE = (
    f"one document of over {_MAX_DOCUMENT_BYTES // MB} MB, at which reading stopped. Export JSON lines"
)
# These keys hold lists of spans, steps or messages. In a truncated document, the complete items are usable.
_LIST_KEYS = ("resourceSpans", "scopeSpans", "spans", "data", "observations", "steps", "messages")
_UTF8_BOM = b"\xef\xbb\xbf"
_UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")
# The protobuf tag of `resource_spans`, the only field of an OTLP request.
_RESOURCE_SPANS_TAG = b"\n"
_MAX_VARINT_BYTES = 6


@dataclass(frozen=True, slots=True)
class Record:
    """One document of a log file, or the reason why a part of the file cannot be read."""

    # Line numbers, or byte offsets in a binary file.
    first: int
    last: int
    # Parsed JSON, or bytes for OTLP's protobuf.
    document: Json = None
    problem: str | None = None


def is_binary(file: BufferedReader) -> bool:
    """Return whether the file holds OTLP's protobuf.

    Such a file starts with a field's tag or with a length, and soon has a control byte that no text has.
    """
    head = file.peek(200)[:200]
    return head[:1] in (_RESOURCE_SPANS_TAG, b"\0") and bool(re.search(rb"[\x00-\x08\x0e-\x1a]", head))


def text_records(file: BufferedReader) -> Iterator[Record]:
    """Yield the JSON documents of a text file.

    The file may hold JSON lines, or documents of many lines, with other output between them.
    """
    if file.peek(2)[:2] in _UTF16_BOMS:
        yield Record(1, 1, problem="the file is UTF-16. Save it as UTF-8")
        return
    block = bytearray()
    block_start = 0
    line_number = 0
    while line := file.readline(_MAX_DOCUMENT_BYTES + 1):
        line_number += 1
        line = line.removeprefix(_UTF8_BOM)
        continues_a_document = line[:1] in b' \t\r\n"}]'
        if block and not continues_a_document:
            yield from _parse_block(block, block_start, line_number - 1)
            block = bytearray()
        if not block:
            block_start = line_number
        if len(block) + len(line) > _MAX_DOCUMENT_BYTES:
            yield Record(block_start, line_number, problem=_TOO_LARGE)
            return
        if block or line.strip():
            block += line
        closes_a_document = line[:1] in b"}]"
        # A first line that opens nothing is a document by itself, be it whole or truncated.
        stands_alone = block_start == line_number and not line.rstrip().endswith((b"{", b"[", b","))
        if closes_a_document or stands_alone:
            yield from _parse_block(block, block_start, line_number)
            block = bytearray()
    yield from _parse_block(block, block_start, line_number)


def _parse_block(block: bytearray, first: int, last: int) -> Iterator[Record]:
    # A JSON list with one item on each line leaves trailing commas and lone brackets.
    data = bytes(block).strip().removesuffix(b",")
    if data in (b"", b"[", b"]"):
        return
    try:
        document = json.loads(data, parse_float=jsontext.number)
    except UnicodeDecodeError:
        yield Record(first, last, problem="not UTF-8")
        return
    except (ValueError, RecursionError):
        document = _salvage_truncated(data)
        if not document:
            yield Record(first, last, problem="not whole JSON")
            return
        yield Record(last, last, problem="cut off")
    items = document if isinstance(document, list) else [document]
    for item in items:
        yield Record(first, last, item)


def _salvage_truncated(data: bytes) -> Json:
    """Return a truncated document without the list item that was cut, or None if nothing is usable."""
    try:
        document = from_json(data, allow_partial=True)
    except ValueError:
        return None
    # The cut is in the last item of the last key, at every level.
    innermost_list = None
    parent = {"data": document} if isinstance(document, list) else document
    while isinstance(parent, dict):
        last_key = next(reversed(parent), None)
        if last_key not in _LIST_KEYS or not isinstance(parent[last_key], list):
            break
        innermost_list = parent[last_key]
        parent = innermost_list[-1] if innermost_list else None
    if innermost_list is None:
        return None
    del innermost_list[-1:]
    return document


def binary_records(file: BufferedReader) -> Iterator[Record]:
    """Yield each `ResourceSpans` message of a file of OTLP requests.

    The requests follow each other directly, or each has the length prefix that the Collector writes.
    """
    position = 0
    while first_byte := file.read(1):
        start = position
        if first_byte != _RESOURCE_SPANS_TAG:
            # The Collector's length prefix is four bytes, big-endian.
            position += 1 + len(file.read(3))
            is_length_prefix = first_byte[0] < 8 and file.peek(1)[:1] in (_RESOURCE_SPANS_TAG, b"\0", b"")
            if is_length_prefix:
                continue
            yield Record(start, start, problem="not OTLP's protobuf from here on")
            return
        size, varint_bytes = _read_varint(file)
        position += 1 + varint_bytes
        if size > _MAX_DOCUMENT_BYTES:
            yield Record(start, position, problem=_TOO_LARGE)
            return
        data = file.read(size)
        position += len(data)
        if len(data) < size or varint_bytes == 0:
            yield Record(start, position, problem="cut off")
            return
        yield Record(start, position, data)


def _read_varint(file: BufferedReader) -> tuple[int, int]:
    """Read a protobuf varint. Return its value and the number of bytes read."""
    value = 0
    length = 0
    while byte := file.read(1):
        value |= (byte[0] & 0x7F) << (7 * length)
        length += 1
        if byte[0] < 0x80 or length == _MAX_VARINT_BYTES:
            break
    return value, length
