"""JSON-RPC messages on an agent's stdin and stdout, one a line.

ACP's own library is not used, since it buffers a line of any length, skips one that is no message, and rounds
numbers.
"""

import asyncio
from collections.abc import Callable

from parity.base import Json, jsontext
from parity.base.storage import MB

# For one process. It bounds a line, all that is kept of the messages, and the answers left unread.
_MAX_BYTES = 64 * MB
_QUOTED_CHARACTERS = 300


class MessageReader:
    """Parses the agent's messages, up to the end of its stdout or the first line that is not one."""

    def __init__(self) -> None:
        # Why the messages ended before stdout did.
        self.fault: str | None = None
        self.has_ended = False
        self._messages: asyncio.Queue[dict[str, Json] | None] = asyncio.Queue()
        self._line = bytearray()
        self._size = 0

    def feed(self, data: bytes) -> None:
        """Take the next bytes of stdout. Empty data means that stdout has ended."""
        self._size += len(data)
        if self._size > _MAX_BYTES:
            self.end(f"the agent wrote over {_MAX_BYTES // MB} MB to stdout")
        if self.has_ended:
            return
        *line_ends, rest = (data or b"\n").split(b"\n")
        for end in line_ends:
            self._parse_line((self._line + end).decode("utf-8", "surrogateescape").strip())
            self._line.clear()
        self._line += rest
        if not data:
            self.end()

    def end(self, fault: str | None = None) -> None:
        if not self.has_ended:
            self.has_ended = True
            self.fault = fault
            self._messages.put_nowait(None)

    async def next(self) -> dict[str, Json] | None:
        return await self._messages.get()

    def _parse_line(self, line: str) -> None:
        if not line or self.has_ended:
            return
        try:
            message = jsontext.loads(line)
        except ValueError:
            message = None
        if _is_message(message):
            self._messages.put_nowait(message)
        else:
            self.end(f"the agent's stdout holds a line that is not an ACP message: {quoted(line)}")


class RpcError(Exception):
    def __init__(self, error: dict[str, Json]) -> None:
        self.error = error


class JsonRpcConnection:
    """One request of ours is under way at a time. The agent's messages are handled in the order they came."""

    def __init__(
        self,
        reader: MessageReader,
        write: Callable[[str], None],
        handle: Callable[[str, Json, bool], Json],
        on_error: Callable[[str], None],
    ) -> None:
        """`handle` takes a method, its parameters and whether it is a notification. It may raise RpcError.

        `on_error` is told of each way in which a message breaks JSON-RPC, where the connection can go on.
        """
        self._on_error = on_error
        self._reader = reader
        self._write = write
        self._handle = handle
        self._responses: asyncio.Queue[dict[str, Json] | None] = asyncio.Queue()
        self._next_id = 0
        self._listening = asyncio.create_task(self._listen())

    async def request(self, method: str, params: Json) -> Json:
        """Return the request's result. Raise RpcError, or ConnectionError if the agent's messages end."""
        number = self._next_id
        self._next_id += 1
        self._send(id=number, method=method, params=params)
        while response := await self._responses.get():
            if response["id"] == number:
                if ("result" in response) == ("error" in response):
                    self._on_error(f"{method}: the response must have either a result or an error")
                if response.get("error") is not None:
                    raise RpcError(response["error"])
                return response.get("result")
            # An agent may answer a cancelled prompt once more, when its work ends.
            if response["id"] not in range(number):
                self._on_error("a response has an id that no request had")
        self._responses.put_nowait(None)
        await self._listening
        raise ConnectionError

    def notify(self, method: str, params: Json) -> None:
        self._send(method=method, params=params)

    async def close(self) -> None:
        self._reader.end()
        await self._listening

    def _send(self, **message: Json) -> None:
        self._write(jsontext.dumps({"jsonrpc": "2.0"} | message) + "\n")

    async def _listen(self) -> None:
        try:
            while message := await self._reader.next():
                if message.get("method") is None:
                    self._responses.put_nowait(message)
                elif "id" not in message:
                    self._handle(message["method"], message.get("params"), True)
                else:
                    self._answer(message)
                # A response takes effect before the message after it is handled.
                await asyncio.sleep(0)
        finally:
            self._responses.put_nowait(None)

    def _answer(self, request: dict[str, Json]) -> None:
        if isinstance(request["id"], dict | list | bool):
            self._on_error(f"{request['method']}: id must be a string or a number")
        try:
            self._send(id=request["id"], result=self._handle(request["method"], request.get("params"), False))
        except RpcError as refusal:
            self._send(id=request["id"], error=refusal.error)


def quoted(value: Json) -> str:
    text = jsontext.dumps(value)
    return text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "..."


def fields(value: Json) -> dict[str, Json]:
    """Return an object without its null fields, or {} if the value is not an object."""
    return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else {}


def objects(value: Json) -> list[dict[str, Json]]:
    """Return `fields` of each item, or [] if the value is not a list."""
    return [fields(item) for item in value] if isinstance(value, list) else []


def _is_message(value: Json) -> bool:
    message = fields(value)
    if message.get("jsonrpc") != "2.0":
        return False
    if "method" in message:
        return isinstance(message["method"], str)
    return "id" in message and isinstance(message.get("error", {}), dict)
