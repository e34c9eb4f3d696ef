"""`TranscriptServer`: an HTTP server that replays recorded response bodies."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.model import http_response
from parity.model.http_request import QUERY
from parity.model.http_response import HttpResponse
from parity.testkit.local_server import LocalServer


class ReceivedRequest(NamedTuple):
    method: str
    path: str
    # The names are in lower case.
    headers: dict[str, str]
    body: bytes


class TranscriptServer(LocalServer):
    """An HTTP server at `base_url` that serves recorded bodies byte for byte. Other routes get 404.

    Attributes:
        requests: The `method`, `path`, `headers` and `body` of each request, in order.
    """

    def __init__(self) -> None:
        self.requests: list[ReceivedRequest] = []
        self._routes = _RouteTable(self.requests)

    def add(
        self,
        method: str,
        path: str,
        body: str | bytes | os.PathLike[str] = "",
        *,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Add a response for a route. A route's responses are served in order, and the last one repeats.

        Args:
            method: The HTTP method, such as `"POST"`.
            path: The path, starting with `/` and with no query.
            body: Text, bytes, or the `Path` of a file. It is served as SSE, NDJSON or JSON, by how it starts.
            status: The HTTP status, from 200 to 599.
            headers: More response headers. They may replace the content type.
        """
        if not path.startswith("/") or "?" in path:
            raise ParityError(
                f'"{path}" must be a path that starts with "/" and has no query. Give only the path.'
            )
        if not 200 <= status <= 599:
            raise ParityError(f"The status must be from 200 to 599, not {status}. Give one of those.")
        data = Path(body).read_bytes() if isinstance(body, os.PathLike) else body
        data = data.encode() if isinstance(data, str) else data
        framing = http_response.framing_of(data.decode(errors="replace"))
        all_headers = {"content-type": http_response.CONTENT_TYPES[framing]}
        all_headers |= {name.lower(): value for name, value in (headers or {}).items()}
        length = len(data) if framing == "json" else None
        answer = HttpResponse([data], status, all_headers, length)
        self._routes.answers.setdefault((method.upper(), path), []).append(answer)

    def _answerer(self) -> "_RouteTable":
        return self._routes


class _RouteTable:
    def __init__(self, requests: list[ReceivedRequest]) -> None:
        self.answers: dict[tuple[str, str], list[HttpResponse]] = {}
        self._requests = requests

    def answer(
        self, method: str, path: str, headers: dict[str, str], data: bytes
    ) -> tuple[HttpResponse, None]:
        sent_headers = {name: value for name, value in headers.items() if name != QUERY}
        self._requests.append(ReceivedRequest(method, path, sent_headers, data))
        answers = self.answers.get((method, path))
        if answers:
            answer = answers.pop(0) if len(answers) > 1 else answers[0]
            return answer, None
        known = ", ".join(" ".join(route) for route in self.answers) or "nothing"
        error = {"error": {"message": f"There is no transcript for {method} {path}. It serves {known}."}}
        return http_response.whole_response(jsontext.dumps(error), {}, status=404), None
