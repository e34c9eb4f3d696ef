"""HTTP responses as timed writes: whole or streamed, paced, and cut short where a step asks for that."""

import asyncio
import re
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field

from aiohttp import web

from parity.model.reply import Event, index_at
from parity.model.stream_framing import frame_events
from parity.scenario.step import Cut, Stream

CONTENT_TYPES = {
    "json": "application/json",
    "sse": "text/event-stream; charset=utf-8",
    "ndjson": "application/x-ndjson",
    "eventstream": "application/vnd.amazon.eventstream",
}
# Long enough for a client to read one write before the next arrives and is merged with it.
_SPLIT_PAUSE = 0.003
# A reset can overtake data that the client has not read yet, which would make runs differ.
RESET_PAUSE = 0.2
_AFTER_UTF8_LEAD_BYTE = re.compile(rb"(?<=[\xc2-\xf4])")


@dataclass(frozen=True)
class HttpResponse:
    """An HTTP response, as the writes that make it up."""

    writes: list[bytes]
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    # The Content-Length to declare. None for a chunked stream.
    length: int | None = None
    # Seconds between two writes.
    pause: float = 0
    cut: Cut | None = None
    # Seconds before the first byte.
    delay: float = 0
    # What the step said that this dialect or request had no place for.
    unserved: tuple[str, ...] = ()


def whole_response(
    body: str, headers: dict[str, str], *, status: int = 200, cut: Cut | None = None
) -> HttpResponse:
    """Return a response that is sent in one write. A cut one declares more bytes than it sends."""
    data = body.encode("utf-8", "surrogatepass")
    length = len(data)
    if cut:
        cut_positions = {"start": 0, "middle": length // 2, "end": length - 1}
        data = data[: cut_positions[cut.at]]
    headers = {"content-type": CONTENT_TYPES["json"]} | headers
    return HttpResponse([data], status, headers, length, cut=cut)


def streamed_response(
    events: list[Event], framing: str, headers: dict[str, str], style: Stream, cut: Cut | None, pace: float
) -> HttpResponse:
    """Return a response that streams `events`. The caller has left out the events after the cut."""
    frames = frame_events(events, framing, style)
    return _response_from_frames(frames, framing, headers, style, cut, pace)


def framing_of(raw: str) -> str:
    """Return "sse", "ndjson" or "json", going by the first characters of a recorded body."""
    if re.match(r"\ufeff?\s*(data|event|id|retry)?:", raw):
        return "sse"
    if re.match(r"\{[^\n]*\}\r?\n\s*\{", raw):
        return "ndjson"
    return "json"


def raw_response(
    raw: str, headers: dict[str, str], style: Stream, cut: Cut | None, pace: float
) -> HttpResponse:
    """Return a response that sends a step's `raw` body, frame by frame if the body is a stream."""
    framing = framing_of(raw)
    if framing == "json":
        return whole_response(raw, headers, cut=cut)
    frame_end = r"(?<=\n\n)|(?<=\r\n\r\n)" if framing == "sse" else r"(?<=\n)"
    frames = [frame for frame in re.split(frame_end, raw) if frame]
    if cut:
        last = len(frames) - 1
        events = [Event(frame, fragment_of="text", is_closing=i == last) for i, frame in enumerate(frames)]
        frames = frames[: count_events_before(cut, events)]
    writes = [frame.encode("utf-8", "surrogatepass") for frame in frames]
    return _response_from_frames(writes, framing, headers, style, cut, pace)


def count_events_before(cut: Cut, events: list[Event]) -> int:
    """Return how many of a stream's events are sent before the cut."""
    if cut.after_events is not None:
        return cut.after_events
    if cut.after is not None:
        named = [index for index, event in enumerate(events) if event.is_named(cut.after)]
        return named[0] + 1 if named else len(events)
    if cut.at == "start" and cut.how == "error":
        return sum(event.is_opening for event in events)
    return index_at(cut.at, events)


async def send(request: web.BaseRequest, answer: HttpResponse) -> web.StreamResponse:
    """Write a response over HTTP/1.1."""
    response = web.StreamResponse(status=answer.status, headers=answer.headers)
    response.content_length = answer.length
    # A body after HEAD would be read as the start of the next response.
    writes = [] if request.method == "HEAD" else answer.writes
    if answer.delay:
        await asyncio.sleep(answer.delay)
    # An agent that hangs up is no error of ours. What the agent does next is the evidence.
    with suppress(ConnectionError), nullcontext() if answer.pause or answer.cut else _corked(request):
        await response.prepare(request)
        for index, data in enumerate(writes):
            if index > 0 and answer.pause:
                await asyncio.sleep(answer.pause)
            await response.write(data)
        if answer.cut and answer.cut.how == "reset":
            await reset(request)
        else:
            await response.write_eof()
            if answer.cut and answer.length is not None:
                response.force_close()
    return response


@contextmanager
def _corked(request: web.BaseRequest) -> Iterator[None]:
    """Have Linux send the block's writes together, since each that wakes the agent costs both of us time."""

    def cork(is_on: bool) -> None:
        connection = request.transport and request.transport.get_extra_info("socket")
        if connection and sys.platform == "linux":
            with suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, is_on)

    cork(True)
    try:
        yield
    finally:
        cork(False)


async def reset(request: web.BaseRequest) -> None:
    """Reset the request's connection, once the client has had time to read what was sent."""
    await asyncio.sleep(RESET_PAUSE)
    if request.transport:
        send_tcp_reset(request.transport)


def send_tcp_reset(transport: asyncio.Transport) -> None:
    # Closing with a linger time of zero sends RST in place of FIN.
    linger = struct.pack("ii", 1, 0)
    transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    transport.abort()


def _response_from_frames(
    frames: list[bytes], framing: str, headers: dict[str, str], style: Stream, cut: Cut | None, pace: float
) -> HttpResponse:
    writes = frames
    pause = pace if style.pace is None else style.pace
    if style.split == "bytes":
        writes = []
        for frame in frames:
            writes += _split_frame(frame)
        pause = max(pause, _SPLIT_PAUSE)
    headers = {"content-type": CONTENT_TYPES[framing], "cache-control": "no-cache"} | headers
    return HttpResponse(writes, headers=headers, pause=pause, cut=cut)


def _split_frame(frame: bytes) -> list[bytes]:
    """Split a frame inside its first few multi-byte characters, or in the middle if it has none."""
    pieces = _AFTER_UTF8_LEAD_BYTE.split(frame, maxsplit=4)
    if len(pieces) > 1:
        return pieces
    middle = len(frame) // 2
    return [frame[:middle], frame[middle:]]
