"""A server for HTTP/2 without TLS, which is all that Amazon's JavaScript client for Bedrock speaks."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import unquote

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import H2Error

from parity.model import http_response
from parity.model.http_request import MAX_REQUEST_BYTES, QUERY, HttpRequest, Respond
from parity.model.http_response import HttpResponse

# The wire format is that of RFC 9113, sections 3.4, 4.1 and 6.8.
_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_FRAME_HEADER_BYTES = 9
_GOAWAY_TYPE = 0x7
_MIN_GOAWAY_BYTES = 8


class GoawayFilter:
    """Removes GOAWAY frames from the bytes that a client sends.

    Node sends GOAWAY as soon as a response has begun, and goes on reading that response, as the protocol
    allows. `h2` takes any GOAWAY for the end of the connection, and would refuse to send the rest.
    """

    def __init__(self) -> None:
        self._incomplete_header = b""
        # How much is still to come of the preface or of the current frame, and whether to drop those bytes.
        self._bytes_left = len(_PREFACE)
        self._is_dropping = False

    def feed(self, data: bytes) -> bytes:
        """Return the bytes to pass on. `data` may begin and end anywhere in a frame."""
        data = self._incomplete_header + data
        self._incomplete_header = b""
        kept = []
        position = 0
        while position < len(data):
            if self._bytes_left == 0:
                header = data[position : position + _FRAME_HEADER_BYTES]
                if len(header) < _FRAME_HEADER_BYTES:
                    self._incomplete_header = header
                    break
                self._begin_frame(header)
            piece = data[position : position + self._bytes_left]
            position += len(piece)
            self._bytes_left -= len(piece)
            if not self._is_dropping:
                kept.append(piece)
        return b"".join(kept)

    def _begin_frame(self, header: bytes) -> None:
        payload_bytes = int.from_bytes(header[:3], "big")
        frame_type = header[3]
        stream_id = int.from_bytes(header[5:], "big")
        self._bytes_left = _FRAME_HEADER_BYTES + payload_bytes
        # A malformed GOAWAY is passed on, for `h2` to refuse.
        is_well_formed = stream_id == 0 and payload_bytes >= _MIN_GOAWAY_BYTES
        self._is_dropping = frame_type == _GOAWAY_TYPE and is_well_formed


class Http2Protocol(asyncio.Protocol):
    """Serves one connection."""

    def __init__(self, respond: Respond) -> None:
        self._respond = respond
        self._h2 = H2Connection(H2Configuration(client_side=False, header_encoding="latin-1"))
        self._goaway_filter = GoawayFilter()
        # By stream id: the headers and body of each request that is still arriving, and the task of each
        # response that is being sent.
        self._requests: dict[int, tuple[list[Any], bytearray]] = {}
        self._responses: dict[int, asyncio.Task[None]] = {}
        # Wakes the responses that wait for the client to widen the flow control window.
        self._data_arrived = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport
        self._h2.initiate_connection()

    def connection_lost(self, exc: Exception | None) -> None:
        for task in self._responses.values():
            task.cancel()

    def data_received(self, data: bytes) -> None:
        try:
            for event in self._h2.receive_data(self._goaway_filter.feed(data)):
                self._handle_event(event)
        except H2Error:
            self._flush()
            self._transport.close()
        else:
            self._flush()
            self._data_arrived.set()

    def _handle_event(self, event: events.Event) -> None:
        match event:
            case events.RequestReceived():
                self._requests[event.stream_id] = (event.headers, bytearray())
            case events.DataReceived():
                _, body = self._requests[event.stream_id]
                # A body is kept until just past the limit. The player then refuses the request.
                if len(body) <= MAX_REQUEST_BYTES:
                    body += event.data
                self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            case events.StreamEnded():
                self._start_response(event.stream_id)
            case events.StreamReset():
                self._requests.pop(event.stream_id, None)
                if event.stream_id in self._responses:
                    self._responses[event.stream_id].cancel()

    def _start_response(self, stream_id: int) -> None:
        header_lines, body = self._requests.pop(stream_id)
        fields = dict(header_lines)
        path, _, query = fields.get(":path", "").partition("?")
        headers = {name: value for name, value in fields.items() if not name.startswith(":")}
        if query:
            headers[QUERY] = query
        request = HttpRequest(unquote(path), headers, bytes(body))
        send = partial(self._send, stream_id)
        task = asyncio.create_task(self._respond(fields[":method"], request, send))
        self._responses[stream_id] = task
        task.add_done_callback(lambda _: self._responses.pop(stream_id))

    async def _send(self, stream_id: int, answer: HttpResponse) -> None:
        headers = dict(answer.headers)
        if answer.length is not None:
            headers["content-length"] = str(answer.length)
        await asyncio.sleep(answer.delay)
        # An agent that hangs up is no error of ours. What the agent does next is the evidence.
        with suppress(H2Error):
            self._h2.send_headers(stream_id, [(":status", str(answer.status)), *headers.items()])
            for index, data in enumerate(answer.writes):
                await asyncio.sleep(answer.pause if index > 0 else 0)
                await self._write(stream_id, data)
            self._flush()
            if answer.cut and answer.cut.how == "reset":
                await asyncio.sleep(http_response.RESET_PAUSE)
                http_response.send_tcp_reset(self._transport)
            else:
                self._h2.end_stream(stream_id)
                self._flush()

    async def _write(self, stream_id: int, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            room = min(self._h2.local_flow_control_window(stream_id), self._h2.max_outbound_frame_size)
            if room > 0:
                self._h2.send_data(stream_id, bytes(rest[:room]))
                rest = rest[room:]
                self._flush()
            else:
                self._data_arrived.clear()
                await self._data_arrived.wait()

    def _flush(self) -> None:
        self._transport.write(self._h2.data_to_send())
