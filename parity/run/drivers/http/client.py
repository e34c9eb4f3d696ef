"""The client of an agent that is an HTTP service: its sessions, and the request for each prompt."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import quote

import aiohttp
from yarl import URL

from parity.base import Json, jsontext
from parity.base.patterns import PLACEHOLDER, as_texts, fill, fill_json
from parity.base.storage import MB
from parity.base.value_extraction import json_documents_in, last_match, search_jmespath
from parity.config.agent import AgentConfig
from parity.config.http_request import Keep, TurnRequest
from parity.run.drivers.http.agent_server import client_session_for
from parity.run.drivers.http.response_body import as_output, body_fields, parsed_body
from parity.run.process.launch import Process
from parity.scenario.adaptation import NEXT_TURN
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
        # The kept value without which the request could not be made.
        self.lacks: str | None = None

    def fields(self, ignored: Collection[str], issued_ids: Collection[str]) -> dict[str, Json]:
        if self.lacks:
            return {"status": None, "lacks": self.lacks}
        if self.status is None:
            return {"status": None}
        if self.flaw == TOO_LONG:
            return {"status": self.status, "unfinished": self.flaw}
        fields: dict[str, Json] = {"status": self.status}
        if self.content_type and self.data:
            fields["content_type"] = self.content_type
        fields |= body_fields(self.content_type, bytes(self.data), ignored, issued_ids)
        if self.flaw:
            fields["unfinished"] = self.flaw
        return fields


class _ChatMessage(NamedTuple):
    role: str
    text: str


class SessionClient:
    """Sends each turn's request. It keeps each session's history, cookies and ids across restarts."""

    def __init__(self, agent: AgentConfig, values: dict[str, str], session_mark: str = "") -> None:
        """`session_mark` follows the name of each session, wherever the service is told it."""
        assert agent.request is not None
        self._first = agent.request
        self._requests = {NEXT_TURN: agent.request.for_later_turns} | agent.requests
        self._keep = {name: Keep(jmespath=path) for name, path in agent.request.resolved.keep.items()}
        self._keep |= agent.keep
        self._ignored_events = agent.ignore_events
        # By session, the latest value that each name under `keep` has had.
        self._kept: defaultdict[str, dict[str, Json]] = defaultdict(dict)
        self._issued_ids: set[str] = set()
        # The sessions in which a response has come whole, and so should have given its values.
        self._answered: set[str] = set()
        self._values = values
        self._session_mark = session_mark
        self._port = int(values["listen_port"])
        self._histories: defaultdict[str, list[_ChatMessage]] = defaultdict(list)
        self._cookies = defaultdict[str, aiohttp.CookieJar](lambda: aiohttp.CookieJar(unsafe=True))

    async def ask(self, process: Process, turn: Turn, number: int, received: ReceivedResponse) -> None:
        """Send the turn's prompt, and fill in `received` as the response comes."""
        request = self._request_for(turn)
        received.lacks = min(self._lacking(request, turn.session), default=None)
        if received.lacks:
            return
        form = request.resolved
        history = self._histories[turn.session]
        if turn.prompt or not turn.send:
            history.append(_ChatMessage("user", turn.prompt))
        kept = self._kept[turn.session]
        session = turn.session + self._session_mark
        turn_values = as_texts(kept) | {"prompt": turn.prompt, "session": session, "turn": str(number)}
        values = self._values | turn_values
        messages = [
            fill_json(form.message, message._asdict() | {"id": f"{session}-{index}"})
            for index, message in enumerate(history, 1)
        ]
        body = fill_json(form.json, values | kept | {"messages": messages})
        headers = {} if body is None else {"content-type": "application/json"}
        # A header has one line.
        headers |= {name: " ".join(fill(text, values).split()) for name, text in form.headers.items()}
        data = None if body is None else jsontext.dumps(body).encode()
        try:
            async with (
                client_session_for(process, self._cookies[turn.session]) as client,
                client.request(
                    request.method,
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

    def read(self, turn: Turn, received: ReceivedResponse) -> dict[str, Json]:
        """Keep the values that the response gives, and return it as it is compared."""
        if self._keep and received.data and received.flaw != TOO_LONG:
            output = as_output(parsed_body(received.content_type, bytes(received.data)))
            for name, where in self._keep.items():
                value = _find(where, output)
                if value not in (None, "", []):
                    self._kept[turn.session][name] = value
                    self._issued_ids.update([value] if isinstance(value, str) else [])
        if not received.flaw and (received.status or 0) < 300:
            self._answered.add(turn.session)
        return received.fields(self._ignored_events, self._issued_ids)

    def _request_for(self, turn: Turn) -> TurnRequest:
        if turn.send:
            return self._requests[turn.send]
        later = self._requests[NEXT_TURN]
        if not self._histories[turn.session]:
            return self._first
        # A user whose first turn came to nothing starts again.
        is_without_thread = turn.session not in self._answered and self._lacking(later, turn.session)
        return self._first if is_without_thread else later

    def _lacking(self, request: TurnRequest, session: str) -> set[str]:
        form = request.resolved
        used = PLACEHOLDER.findall(jsontext.dumps([form.path, form.json, form.headers]))
        return {name for name in used if name in self._keep and name not in self._kept[session]}

    def note_answer(self, turn: Turn, text: str | None) -> None:
        if text:
            self._histories[turn.session].append(_ChatMessage("assistant", text))

    def _url(self, path: str, turn_values: dict[str, str]) -> URL:
        values = self._values | {name: quote(text, safe="") for name, text in turn_values.items()}
        return URL(f"http://127.0.0.1:{self._port}{fill(path, values)}")


def _find(where: Keep, output: str) -> Json:
    value = search_jmespath(where.jmespath, json_documents_in(output)) if where.jmespath else output
    if where.regex and value is not None:
        return last_match(where.regex, value if isinstance(value, str) else jsontext.dumps(value))
    return value
