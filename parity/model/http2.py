"""HTTP/2 with no TLS, which is all that Amazon's JavaScript client for Bedrock speaks."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import unquote

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import H2Error

from parity.model import delivery
from parity.model.delivery import Answer
from parity.model.player import MAX_REQUEST_BYTES, Posted
from parity.model.rules.case import QUERY

# Is given the method, the request, and what sends its answer.
Respond = Callable[[str, Posted, Callable[[Answer], Awaitable[None]]], Coroutine[Any, Any, None]]


class _LingeringConnection(H2Connection):
    def _receive_goaway_frame(self, frame: Any) -> tuple[list[Any], list[events.Event]]:
        """Node says this once a reply has begun, and still reads it. `h2` would send no more of it."""
        return [], []


class Http2(asyncio.Protocol):
    def __init__(self, respond: Respond) -> None:
        self._respond = respond
        self._h2 = _LingeringConnection(H2Configuration(client_side=False, header_encoding="latin-1"))
        self._arriving: dict[int, tuple[list[Any], bytearray]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}
        self._heard = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport
        self._h2.initiate_connection()

    def connection_lost(self, exc: Exception | None) -> None:
        for task in self._answering.values():
            task.cancel()

    def data_received(self, data: bytes) -> None:
        try:
            for event in self._h2.receive_data(data):
                self._take(event)
        except H2Error:
            self._flush()
            self._transport.close()
        else:
            self._flush()
            self._heard.set()

    def _take(self, event: events.Event) -> None:
        match event:
            case events.RequestReceived():
                self._arriving[event.stream_id] = event.headers, bytearray()
            case events.DataReceived():
                body = self._arriving[event.stream_id][1]
                # Cut just past the limit. The player then refuses it.
                body += event.data if len(body) <= MAX_REQUEST_BYTES else b""
                self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            case events.StreamEnded():
                self._answer(event.stream_id)
            case events.StreamReset():
                self._arriving.pop(event.stream_id, None)
                if task := self._answering.get(event.stream_id):
                    task.cancel()

    def _answer(self, stream: int) -> None:
        lines, body = self._arriving.pop(stream)
        headers = dict(lines)
        path, _, query = headers.get(":path", "").partition("?")
        own = {name: value for name, value in headers.items() if not name.startswith(":")}
        posted = Posted(unquote(path), own | ({QUERY: query} if query else {}), bytes(body))
        task = asyncio.create_task(self._respond(headers[":method"], posted, partial(self._send, stream)))
        self._answering[stream] = task
        task.add_done_callback(lambda _: self._answering.pop(stream))

    async def _send(self, stream: int, answer: Answer) -> None:
        length = {} if answer.length is None else {"content-length": str(answer.length)}
        await asyncio.sleep(answer.delay)
        # If the agent hangs up, what it does next is the evidence.
        with suppress(H2Error):
            self._h2.send_headers(
                stream, [(":status", str(answer.status)), *(answer.headers | length).items()]
            )
            for index, data in enumerate(answer.writes):
                await asyncio.sleep(answer.pause if index else 0)
                await self._write(stream, data)
            self._flush()
            if answer.cut and answer.cut.how == "reset":
                await asyncio.sleep(delivery.RESET_PAUSE)
                delivery.abort(self._transport)
            else:
                self._h2.end_stream(stream)
                self._flush()

    async def _write(self, stream: int, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            if (
                room := min(self._h2.local_flow_control_window(stream), self._h2.max_outbound_frame_size)
            ) > 0:
                self._h2.send_data(stream, bytes(rest[:room]))
                rest = rest[room:]
                self._flush()
            else:
                self._heard.clear()
                await self._heard.wait()

    def _flush(self) -> None:
        self._transport.write(self._h2.data_to_send())
