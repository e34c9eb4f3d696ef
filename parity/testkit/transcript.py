"""`TranscriptServer`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.model import delivery
from parity.model.delivery import Answer
from parity.model.rules.case import QUERY
from parity.testkit.local import LocalServer


class Received(NamedTuple):
    method: str
    path: str
    # Names are in lower case.
    headers: dict[str, str]
    body: bytes


class TranscriptServer(LocalServer):
    """Serves recorded bodies byte for byte. Any other route gets 404."""

    def __init__(self) -> None:
        self.requests: list[Received] = []
        self._routes = _Routes(self.requests)

    def add(
        self,
        method: str,
        path: str,
        body: str | bytes | os.PathLike[str] = "",
        *,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Answers on one route come in order, and the last repeats. The body shows its content type."""
        if not path.startswith("/") or "?" in path:
            raise ParityError(
                f'"{path}" must be a path that starts with "/" and has no query. Give only the path.'
            )
        if not 200 <= status <= 599:
            raise ParityError(f"The status must be from 200 to 599, not {status}. Give one of those.")
        data = Path(body).read_bytes() if isinstance(body, os.PathLike) else body
        data = data.encode() if isinstance(data, str) else data
        framing = delivery.framing_of(data.decode(errors="replace"))
        own = {name.lower(): value for name, value in (headers or {}).items()}
        length = len(data) if framing == "json" else None
        answer = Answer([data], status, {"content-type": delivery.CONTENT_TYPES[framing]} | own, length)
        self._routes.answers.setdefault((method.upper(), path), []).append(answer)

    def _answerer(self) -> "_Routes":
        return self._routes


class _Routes:
    def __init__(self, requests: list[Received]) -> None:
        self.answers: dict[tuple[str, str], list[Answer]] = {}
        self._requests = requests

    def answer(self, method: str, path: str, headers: dict[str, str], data: bytes) -> tuple[Answer, None]:
        sent = {name: value for name, value in headers.items() if name != QUERY}
        self._requests.append(Received(method, path, sent, data))
        if answers := self.answers.get((method, path)):
            return answers.pop(0) if len(answers) > 1 else answers[0], None
        known = ", ".join(" ".join(route) for route in self.answers) or "nothing"
        error = {"error": {"message": f"There is no transcript for {method} {path}. It serves {known}."}}
        return delivery.whole(jsontext.dumps(error), {}, status=404), None
