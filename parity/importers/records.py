"""The documents in a log file, one at a time, so that a file of any size is read in little memory."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from io import BufferedReader

from pydantic_core import from_json

from parity.base import Json, jsontext
from parity.base.storage import MB

# Parsed, a document takes several times its size.
_MAX_BYTES = 128 * MB
_TOO_LARGE = f"one document of over {_MAX_BYTES // MB} MB, at which reading stopped. Export JSON lines"
# Under these keys lie whole spans, steps or messages, of which those ahead of a cut are still good.
_LISTS = ("resourceSpans", "scopeSpans", "spans", "data", "observations", "steps", "messages")


@dataclass(frozen=True, slots=True)
class Record:
    # In a binary file these count bytes.
    first: int
    last: int
    # Bytes for OTLP's protobuf.
    document: Json = None
    problem: str | None = None


def is_binary(file: BufferedReader) -> bool:
    """OTLP's protobuf starts with its first field or with a length, and soon has a byte that no text has."""
    head = file.peek(200)[:200]
    return head[:1] in (b"\n", b"\0") and bool(re.search(rb"[\x00-\x08\x0e-\x1a]", head))


def text_records(file: BufferedReader) -> Iterator[Record]:
    """JSON lines, one document of many lines, or several of those with other output between them."""
    if file.peek(2)[:2] in (b"\xff\xfe", b"\xfe\xff"):
        yield Record(1, 1, problem="the file is UTF-16. Save it as UTF-8")
        return
    block, first, number = bytearray(), 0, 0
    while line := file.readline(_MAX_BYTES + 1):
        number += 1
        line = line.removeprefix(b"\xef\xbb\xbf")
        if block and line[:1] not in b' \t\r\n"}]':
            yield from _parsed(block, first, number - 1)
            block = bytearray()
        if len(block) + len(line) > _MAX_BYTES:
            yield Record(first if block else number, number, problem=_TOO_LARGE)
            return
        first = first if block else number
        block += line if block or line.strip() else b""
        # A document of one line is whole, or else cut. Only a line that opens something goes on.
        if line[:1] in b"}]" or (first == number and not line.rstrip().endswith((b"{", b"[", b","))):
            yield from _parsed(block, first, number)
            block = bytearray()
    yield from _parsed(block, first, number)


def _parsed(block: bytearray, first: int, last: int) -> Iterator[Record]:
    # These are what is left of a list that has an item on each line.
    if (data := bytes(block).strip().removesuffix(b",")) in (b"", b"[", b"]"):
        return
    try:
        document = json.loads(data, parse_float=jsontext.number)
    except UnicodeDecodeError:
        yield Record(first, last, problem="not UTF-8")
    except (ValueError, RecursionError):
        saved = _before_the_cut(data)
        yield Record(last if saved else first, last, problem="cut off" if saved else "not whole JSON")
        yield from _listed(saved, first, last) if saved else ()
    else:
        yield from _listed(document, first, last)


def _listed(document: Json, first: int, last: int) -> Iterator[Record]:
    return (Record(first, last, each) for each in (document if isinstance(document, list) else [document]))


def _before_the_cut(data: bytes) -> Json:
    try:
        document = from_json(data, allow_partial=True)
    except ValueError:
        return None
    innermost, holder = None, {"data": document} if isinstance(document, list) else document
    while isinstance(holder, dict) and (key := next(reversed(holder), None)) in _LISTS:
        if not isinstance(holder[key], list):
            break
        innermost = holder[key]
        holder = innermost[-1] if innermost else None
    if innermost is None:
        return None
    del innermost[-1:]
    return document


def binary_records(file: BufferedReader) -> Iterator[Record]:
    """Each `ResourceSpans` of requests that follow each other, bare or as the Collector frames them."""
    position = 0
    for tag in iter(partial(file.read, 1), b""):
        start = position
        if tag != b"\n":
            # The Collector puts four bytes of length ahead of each request.
            position += 1 + len(file.read(3))
            if tag[0] < 8 and file.peek(1)[:1] in (b"\n", b"\0", b""):
                continue
            yield Record(start, start, problem="not OTLP's protobuf from here on")
            return
        size, digits = 0, 0
        for byte in iter(partial(file.read, 1), b""):
            size, digits = size | (byte[0] & 127) << 7 * digits, digits + 1
            if byte[0] < 128 or digits > 5:
                break
        data = file.read(size) if size <= _MAX_BYTES else b""
        position += 1 + digits + len(data)
        if len(data) < size or not digits:
            yield Record(start, position, problem="cut off" if size <= _MAX_BYTES else _TOO_LARGE)
            return
        yield Record(start, position, data)
