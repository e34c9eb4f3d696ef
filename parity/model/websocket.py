"""Responses over a WebSocket: each message becomes the streamed POST that it stands for.

So the player, the provider's rules and cassettes see what they would see over HTTP. The protocol is that of
https://developers.openai.com/api/docs/guides/websocket-mode
"""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote

from aiohttp import WebSocketError, WSCloseCode, WSMessage, WSMsgType, web

from parity.base import Json, jsontext
from parity.model import http_response
from parity.model.dialects.json_fields import SHAPE_ERRORS
from parity.model.dialects.responses import assemble_response, is_warm_up
from parity.model.dialects.responses_items import input_items, without_nulls
from parity.model.http_request import MAX_REQUEST_BYTES, TRANSPORT, HttpRequest, Respond
from parity.model.http_response import HttpResponse
from parity.model.request_bodies import object_in
from parity.model.sse_reader import messages_by_write

_CONTINUABLE_ENDINGS = ("response.completed", "response.incomplete")
_ENDINGS = (*_CONTINUABLE_ENDINGS, "response.failed", "error")
# A message has no headers, so Codex puts what it would send in them into `client_metadata`.
_HEADER_KEYS = ("ws_request_header_", "x-codex-ws-", "x-codex-turn-state")
# Past this many unanswered messages, the others wait in the socket.
_MAX_PENDING = 64


def is_upgrade(headers: dict[str, str]) -> bool:
    return headers.get("upgrade", "").lower() == "websocket"


def handles(method: str, path: str, headers: dict[str, str]) -> bool:
    return method == "GET" and is_upgrade(headers) and path.endswith("/responses")


@dataclass(frozen=True)
class _CachedResponse:
    """A response that only this connection can continue, since the server has not stored it."""

    id: str
    # The stored response that it continued, if any.
    previous_id: Json
    # Its input and its output.
    items: list[Json]


@dataclass
class _Lane:
    """The messages with one `stream_id`, which are answered one after the other."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    latest: _CachedResponse | None = None


class ResponsesSocket:
    """Serves one connection."""

    def __init__(
        self, request: web.BaseRequest, path: str, headers: dict[str, str], respond: Respond
    ) -> None:
        self._request = request
        self._path = path
        self._headers = {name: value for name, value in headers.items() if name != "upgrade"}
        self._headers[TRANSPORT] = "websocket"
        self._respond = respond
        self._lanes: defaultdict[str | None, _Lane] = defaultdict(_Lane)

    async def serve(self, max_bytes: int = MAX_REQUEST_BYTES) -> web.StreamResponse:
        self._socket = web.WebSocketResponse(max_msg_size=max_bytes, compress=False)
        await self._socket.prepare(self._request)
        pending: set[asyncio.Task[None]] = set()
        async with asyncio.TaskGroup() as tasks:
            async for message in self._socket:
                task = tasks.create_task(self._answer(_data_of(message)))
                pending.add(task)
                task.add_done_callback(pending.discard)
                # The request must reach the player even if the next message closes the connection.
                await asyncio.sleep(0)
                if len(pending) >= _MAX_PENDING:
                    await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
            for task in pending:
                task.cancel()
        return self._socket

    async def _answer(self, data: bytes) -> None:
        message = object_in(data)
        if message is None:
            # The player refuses it, and so the trace shows that it was sent.
            await self._exchange(self._path, data, {})
        elif message.get("type") != "response.create":
            kind = quote(str(message.get("type")), safe="", errors="replace")
            await self._exchange(f"{self._path}#{kind}", data, message)
        else:
            await self._create_response(message)

    async def _create_response(self, message: dict[str, Json]) -> None:
        lane = self._lanes[_lane_name(message)]
        async with lane.lock:
            body = self._body_for(message)
            events = await self._exchange(self._path, jsontext.dumps(body).encode(), message)
            if any(event.get("type") in _CONTINUABLE_ENDINGS for event in events):
                lane.latest = _cached_response(body, events)
            elif lane.latest and lane.latest.id == message.get("previous_response_id"):
                # A failure evicts the response that it continued.
                lane.latest = None

    def _body_for(self, message: dict[str, Json]) -> dict[str, Json]:
        """Return the body of the POST, with the history that only this connection holds written out."""
        body = {key: value for key, value in message.items() if key not in ("type", "stream_id")}
        body["stream"] = True
        if body.get("generate") is not False:
            body.pop("generate", None)
        if isinstance(body.get("client_metadata"), dict):
            metadata = body["client_metadata"].items()
            body["client_metadata"] = {
                key: value for key, value in metadata if not key.startswith(_HEADER_KEYS)
            }
        for lane in self._lanes.values():
            cached = lane.latest
            if cached is None or cached.id != message.get("previous_response_id"):
                continue
            # Input of the wrong type stays as it is, for the player to refuse.
            if isinstance(body.get("input"), str | list | None):
                body["input"] = cached.items + input_items(body)
            del body["previous_response_id"]
            if cached.previous_id:
                body["previous_response_id"] = cached.previous_id
            break
        return body

    async def _exchange(self, path: str, data: bytes, message: dict[str, Json]) -> list[dict[str, Json]]:
        """Have one request answered, and return the events that were sent."""
        events: list[dict[str, Json]] = []

        async def send(answer: HttpResponse) -> None:
            await asyncio.sleep(answer.delay)
            writes = answer.writes if answer.status == 200 else [_error_event(answer)]
            # An agent that hangs up is no error of ours. What the agent does next is the evidence.
            with suppress(ConnectionError):
                for index, sse_messages in enumerate(messages_by_write(writes)):
                    if index > 0 and answer.pause:
                        await asyncio.sleep(answer.pause)
                    for each in sse_messages:
                        events.append(await self._send_event(each.data, message))
                if answer.cut and answer.cut.how == "reset":
                    await http_response.reset(self._request)

        await self._respond("POST", HttpRequest(path, self._headers, data), send)
        if not any(event.get("type") in _ENDINGS for event in events):
            # Over HTTP the stream would have ended here. Only closing tells the agent not to wait for more.
            await self._socket.close()
        return events

    async def _send_event(self, data: bytes, message: dict[str, Json]) -> dict[str, Json]:
        """Send an event in answer to `message`, and return it. What is no JSON object is sent as it is."""
        event = object_in(data)
        if event is None:
            await self._socket.send_str(data.decode(errors="replace"))
            return {}
        if _lane_name(message) is not None:
            event["stream_id"] = message["stream_id"]
        if message.get("previous_response_id") and isinstance(event.get("response"), dict):
            event["response"]["previous_response_id"] = message["previous_response_id"]
        await self._socket.send_str(jsontext.dumps(event))
        return event


def _data_of(message: WSMessage) -> bytes:
    """Return a message's bytes. One that could not be read gives a body that the player refuses."""
    if message.type is WSMsgType.TEXT:
        return str(message.data).encode()
    if message.type is WSMsgType.BINARY:
        return bytes(message.data)
    is_too_large = (
        isinstance(message.data, WebSocketError) and message.data.code == WSCloseCode.MESSAGE_TOO_BIG
    )
    return bytes(MAX_REQUEST_BYTES + 1) if is_too_large else b""


def _lane_name(message: dict[str, Json]) -> str | None:
    name = message.get("stream_id")
    return name if isinstance(name, str) else None


def _cached_response(body: dict[str, Json], events: list[dict[str, Json]]) -> _CachedResponse | None:
    """Return what the connection must keep of a response, or None if the server has stored it."""
    # A real model never sees a warm-up, so it could not continue one.
    if body.get("store") is not False and not is_warm_up(body):
        return None
    try:
        response = assemble_response(events)
        output = [without_nulls(item) for item in response["output"]]
        return _CachedResponse(response["id"], body.get("previous_response_id"), input_items(body) + output)
    except SHAPE_ERRORS:
        # A raw body may be broken on purpose.
        return None


def _error_event(answer: HttpResponse) -> bytes:
    """Return the event that stands for an HTTP error. The source is `ResponseWsError` in OpenAI's SDK."""
    data = b"".join(answer.writes)
    error = (object_in(data) or {}).get("error")
    if not isinstance(error, dict):
        kind = "server_error" if answer.status >= 500 else "invalid_request_error"
        error = {"type": kind, "message": data.decode(errors="replace")}
    event: dict[str, Json] = {"type": "error", "status": answer.status, "error": error}
    headers = {name: value for name, value in answer.headers.items() if name != "content-type"}
    if headers:
        # The SDK's types have them in the error, and Codex reads them beside it.
        event["headers"] = headers
        event["error"] = error | {"headers": headers}
    return jsontext.dumps(event).encode()
