"""The client of an agent that is an HTTP service: its sessions, and the request for each prompt."""

from collections import defaultdict
from typing import NamedTuple
from urllib.parse import quote

import aiohttp
from yarl import URL

from parity.base import Json, jsontext
from parity.base.patterns import fill, fill_json
from parity.base.storage import MB
from parity.config.http_request import TurnRequest
from parity.run.drivers.http.agent_server import client_session_for
from parity.run.drivers.http.response_body import body_fields
from parity.run.process.launch import Process
from parity.scenario.model import Turn

_MAX_REPLY_BYTES = 8 * MB
TOO_LONG = f"it went past {_MAX_REPLY_BYTES // MB} MB"


class ReceivedResponse:
    """A response that is filled in as it comes, so that a part is known if it is broken off."""

    def __init__(self) -> None:
        self.status: int | None = None
        self.content_type = ""
        self.data = bytearray()
        # Why the response is incomplete. None once it is whole.
        self.flaw: str | None = "it did not end"

    def fields(self) -> dict[str, Json]:
        if self.status is None:
            return {"status": None}
        if self.flaw == TOO_LONG:
            return {"status": self.status, "unfinished": self.flaw}
        fields: dict[str, Json] = {"status": self.status}
        if self.content_type and self.data:
            fields["content_type"] = self.content_type
        fields |= body_fields(self.content_type, bytes(self.data))
        if self.flaw:
            fields["unfinished"] = self.flaw
        return fields


class _ChatMessage(NamedTuple):
    role: str
    text: str


class SessionClient:
    """Sends each turn's request. It keeps each session's history and cookies across restarts."""

    def __init__(self, request: TurnRequest, values: dict[str, str]) -> None:
        self._request = request
        self._values = values
        self._port = int(values["listen_port"])
        self._histories: defaultdict[str, list[_ChatMessage]] = defaultdict(list)
        self._cookies = defaultdict[str, aiohttp.CookieJar](lambda: aiohttp.CookieJar(unsafe=True))

    async def ask(self, process: Process, turn: Turn, number: int, received: ReceivedResponse) -> None:
        """Send the turn's prompt, and fill in `received` as the response comes."""
        form = self._request.resolved
        history = self._histories[turn.session]
        history.append(_ChatMessage("user", turn.prompt))
        turn_values = {"prompt": turn.prompt, "session": turn.session, "turn": str(number)}
        values = self._values | turn_values
        messages = [
            fill_json(form.message, message._asdict() | {"id": f"{turn.session}-{index}"})
            for index, message in enumerate(history, 1)
        ]
        body = fill_json(form.json, values | {"messages": messages})
        headers = {} if body is None else {"content-type": "application/json"}
        # A header has one line.
        headers |= {name: " ".join(fill(text, values).split()) for name, text in form.headers.items()}
        data = None if body is None else jsontext.dumps(body).encode()
        try:
            async with (
                client_session_for(process, self._cookies[turn.session]) as client,
                client.request(
                    self._request.method,
                    self._url(form.path, turn_values),
                    data=data,
                    headers=headers,
                    allow_redirects=False,
                ) as response,
            ):
                received.status = response.status
                received.content_type = response.content_type if "content-type" in response.headers else ""
                async for chunk in response.content.iter_any():
                    received.data += chunk
                    if len(received.data) > _MAX_REPLY_BYTES:
                        received.flaw = TOO_LONG
                        return
            received.flaw = None
        except (OSError, ValueError, aiohttp.ClientError):
            received.flaw = "the connection broke"

    def note_answer(self, turn: Turn, text: str | None) -> None:
        if text:
            self._histories[turn.session].append(_ChatMessage("assistant", text))

    def _url(self, path: str, turn_values: dict[str, str]) -> URL:
        values = self._values | {name: quote(text, safe="") for name, text in turn_values.items()}
        return URL(f"http://127.0.0.1:{self._port}{fill(path, values)}")
