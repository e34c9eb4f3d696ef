"""The users of an agent that is an HTTP service: their sessions, and the request for each prompt."""

from collections import defaultdict
from typing import NamedTuple
from urllib.parse import quote

import aiohttp
from yarl import URL

from parity.base import Json, jsontext
from parity.base.patterns import fill, fill_json
from parity.base.storage import MB
from parity.config.request import TurnRequest
from parity.run.drivers.http.reply import body_fields
from parity.run.drivers.http.server import client_of
from parity.run.process.launch import Process
from parity.scenario.model import Turn

_MAX_REPLY_BYTES = 8 * MB
TOO_LONG = f"it went past {_MAX_REPLY_BYTES // MB} MB"


class Arrived:
    """Filled as the response comes, so that what came is known if it is broken off."""

    def __init__(self) -> None:
        self.status: int | None = None
        self.kind = ""
        self.data = bytearray()
        # None once it is whole.
        self.flaw: str | None = "it did not end"

    def fields(self) -> dict[str, Json]:
        if self.status is None:
            return {"status": None}
        if self.flaw == TOO_LONG:
            return {"status": self.status, "unfinished": self.flaw}
        body = body_fields(self.kind, bytes(self.data))
        kind = {"content_type": self.kind} if self.kind and self.data else {}
        return {"status": self.status} | kind | body | ({"unfinished": self.flaw} if self.flaw else {})


class _Said(NamedTuple):
    role: str
    text: str


class Users:
    """They outlast a restart of the service."""

    def __init__(self, request: TurnRequest, values: dict[str, str]) -> None:
        self._request, self._values = request, values
        self._port = int(values["listen_port"])
        self._said: defaultdict[str, list[_Said]] = defaultdict(list)
        self._cookies = defaultdict[str, aiohttp.CookieJar](lambda: aiohttp.CookieJar(unsafe=True))

    async def ask(self, process: Process, turn: Turn, number: int, received: Arrived) -> None:
        form, said = self._request.resolved, self._said[turn.session]
        said.append(_Said("user", turn.prompt))
        own = {"prompt": turn.prompt, "session": turn.session, "turn": str(number)}
        messages = [
            fill_json(form.message, each._asdict() | {"id": f"{turn.session}-{index}"})
            for index, each in enumerate(said, 1)
        ]
        body = fill_json(form.json, self._values | own | {"messages": messages})
        headers = {} if body is None else {"content-type": "application/json"}
        # A header has one line.
        headers |= {
            name: " ".join(fill(text, self._values | own).split()) for name, text in form.headers.items()
        }
        data = None if body is None else jsontext.dumps(body).encode()
        try:
            async with (
                client_of(process, self._cookies[turn.session]) as client,
                client.request(
                    self._request.method,
                    self._url(form.path, own),
                    data=data,
                    headers=headers,
                    allow_redirects=False,
                ) as response,
            ):
                received.status = response.status
                received.kind = response.content_type if "content-type" in response.headers else ""
                async for chunk in response.content.iter_any():
                    received.data += chunk
                    if len(received.data) > _MAX_REPLY_BYTES:
                        received.flaw = TOO_LONG
                        return
            received.flaw = None
        except (OSError, ValueError, aiohttp.ClientError):
            received.flaw = "the connection broke"

    def note_answer(self, turn: Turn, text: str | None) -> None:
        self._said[turn.session] += [_Said("assistant", text)] if text else []

    def _url(self, path: str, own: dict[str, str]) -> URL:
        values = self._values | {name: quote(text, safe="") for name, text in own.items()}
        return URL(f"http://127.0.0.1:{self._port}{fill(path, values)}")
