"""Putting an answer on the wire: framing, pacing, and ending early on purpose."""

import asyncio
import re
import socket
import struct
import zlib
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import web

from parity.base import jsontext
from parity.model.reply import Event
from parity.scenario.step import Cut, Stream

CONTENT_TYPES = {
    "json": "application/json",
    "sse": "text/event-stream; charset=utf-8",
    "ndjson": "application/x-ndjson",
    "eventstream": "application/vnd.amazon.eventstream",
}
_LINE_ENDS = {"lf": b"\n", "crlf": b"\r\n", "cr": b"\r"}
# Long enough for a client to read one write before the next arrives and is merged with it.
_SPLIT_PAUSE = 0.003
# A reset can overtake data that the client has not read yet, which would make runs differ.
RESET_PAUSE = 0.2
_AFTER_LEAD_BYTE = re.compile(rb"(?<=[\xc2-\xf4])")


@dataclass(frozen=True)
class Answer:
    """An HTTP response as the writes that make it up."""

    writes: list[bytes]
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    # The length to declare; None for a chunked stream.
    length: int | None = None
    pause: float = 0
    cut: Cut | None = None
    # Seconds before its first byte.
    delay: float = 0


def whole(body: str, headers: dict[str, str], *, status: int = 200, cut: Cut | None = None) -> Answer:
    data = body.encode("utf-8", "surrogatepass")
    sent = {"start": 0, "middle": len(data) // 2, "end": len(data) - 1}[cut.at] if cut else len(data)
    return Answer(
        [data[:sent]], status, {"content-type": CONTENT_TYPES["json"]} | headers, len(data), cut=cut
    )


def streamed(
    events: list[Event], framing: str, headers: dict[str, str], style: Stream, cut: Cut | None, pace: float
) -> Answer:
    """`events` are those that come before the cut."""
    frames = {"sse": _sse, "ndjson": _ndjson, "eventstream": _eventstream}[framing](events, style)
    return _stream(frames, framing, headers, style, cut, pace)


def framing_of(raw: str) -> str:
    """A recorded body's first characters say which kind it is."""
    if re.match(r"\ufeff?\s*(data|event|id|retry)?:", raw):
        return "sse"
    return "ndjson" if re.match(r"\{[^\n]*\}\r?\n\s*\{", raw) else "json"


def recorded(raw: str, headers: dict[str, str], style: Stream, cut: Cut | None, pace: float) -> Answer:
    if (framing := framing_of(raw)) == "json":
        return whole(raw, headers, cut=cut)
    frames = re.split(r"(?<=\n\n)|(?<=\r\n\r\n)" if framing == "sse" else r"(?<=\n)", raw)
    frames = [frame for frame in frames if frame]
    if cut:
        events = [Event(frame, piece="text", closing=i == len(frames) - 1) for i, frame in enumerate(frames)]
        frames = frames[: events_before(cut, events)]
    return _stream(
        [frame.encode("utf-8", "surrogatepass") for frame in frames], framing, headers, style, cut, pace
    )


async def send(request: web.BaseRequest, answer: Answer) -> web.StreamResponse:
    response = web.StreamResponse(status=answer.status, headers=answer.headers)
    response.content_length = answer.length
    # A body after HEAD would be read as the start of the next response.
    writes = [] if request.method == "HEAD" else answer.writes
    if answer.delay:
        await asyncio.sleep(answer.delay)
    # If the agent hangs up, what it does next is the evidence.
    with suppress(ConnectionError):
        await response.prepare(request)
        for index, data in enumerate(writes):
            if index and answer.pause:
                await asyncio.sleep(answer.pause)
            await response.write(data)
        if answer.cut and answer.cut.how == "reset":
            await reset(request)
        else:
            await response.write_eof()
            if answer.cut and answer.length is not None:
                response.force_close()
    return response


async def reset(request: web.BaseRequest) -> None:
    await asyncio.sleep(RESET_PAUSE)
    if request.transport:
        abort(request.transport)


def abort(transport: asyncio.Transport) -> None:
    # Closing with a linger time of zero sends RST in place of FIN.
    linger = struct.pack("ii", 1, 0)
    transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    transport.abort()


def _stream(
    writes: list[bytes], framing: str, headers: dict[str, str], style: Stream, cut: Cut | None, pace: float
) -> Answer:
    pause = pace if style.pace is None else style.pace
    if style.split == "bytes":
        writes = [piece for frame in writes for piece in _split_awkwardly(frame)]
        pause = max(pause, _SPLIT_PAUSE)
    kind = CONTENT_TYPES[framing]
    return Answer(
        writes, 200, {"content-type": kind, "cache-control": "no-cache"} | headers, None, pause, cut
    )


def _split_awkwardly(frame: bytes) -> list[bytes]:
    """Split inside the first few characters that have several bytes, or else inside the line."""
    pieces = _AFTER_LEAD_BYTE.split(frame, maxsplit=4)
    return pieces if len(pieces) > 1 else [frame[: len(frame) // 2], frame[len(frame) // 2 :]]


def events_before(cut: Cut, events: list[Event]) -> int:
    if cut.after_events is not None:
        return cut.after_events
    if cut.at == "start":
        return sum(event.opening for event in events) if cut.how == "error" else 0
    end = next((index for index, event in enumerate(events) if event.closing), len(events))
    pieces = [event.piece for event in events if event.piece is not None]
    if cut.at == "end" or not pieces:
        return end
    fragments = [index for index, event in enumerate(events) if event.piece == pieces[-1]]
    return min(fragments[len(fragments) // 2], end)


def _payload(event: Event) -> bytes:
    if isinstance(event.data, str):
        return event.data.encode()
    return jsontext.dumps(event.data).encode()


def _sse(events: list[Event], style: Stream) -> list[bytes]:
    end, space = _LINE_ENDS[style.line_end], b" " if style.data_space else b""
    comment, field = b": keep-alive" + end + end if style.comments else b"", b"data:" + space
    return [
        _payload(event) + end
        if event.is_bare
        else comment
        + (b"event:" + space + event.name.encode() + end if event.name else b"")
        # `raw_args` may hold line breaks, and SSE spells those as further data lines.
        + field
        + (end + field).join(_payload(event).splitlines())
        + end * 2
        for event in events
    ]


def _ndjson(events: list[Event], style: Stream) -> list[bytes]:
    # NDJSON allows CRLF but not a bare CR, and no line break inside a document.
    end = b"\r\n" if style.line_end == "crlf" else b"\n"
    return [re.sub(b"[\r\n]", b" ", _payload(event)) + end for event in events]


def _eventstream(events: list[Event], style: Stream) -> list[bytes]:
    """Amazon's binary framing: https://smithy.io/2.0/aws/amazon-eventstream.html"""

    def checked(data: bytes) -> bytes:
        return data + struct.pack(">I", zlib.crc32(data))

    frames = []
    for event in events:
        name = event.name or ""
        kind = "exception" if name.endswith("Exception") else "event"
        fields = {f":{kind}-type": name, ":content-type": CONTENT_TYPES["json"], ":message-type": kind}
        # The type 7 is that of a string.
        headers = b"".join(
            bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
            for key, value in fields.items()
        )
        content = headers + _payload(event)
        frames.append(checked(checked(struct.pack(">II", len(content) + 16, len(headers))) + content))
    return frames
