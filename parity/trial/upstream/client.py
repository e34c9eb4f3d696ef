"""The one place from which a request leaves for a real model, and the only one that holds its key."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import repeat
from urllib.parse import urlsplit

import aiohttp

from parity.base import Json
from parity.base.secrets import MIN_SECRET_LENGTH
from parity.config.real_model import Upstream
from parity.model.dialects.base import Dialect
from parity.model.player import MAX_REQUEST_BYTES
from parity.model.reply import documents

# Those that change what a request means. The rest describe the agent's SDK, or carry its dummy key.
FORWARDED_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")
RETRY_HEADERS = ("retry-after", "retry-after-ms", "x-should-retry")
_RETURNED_HEADERS = ("content-type", *RETRY_HEADERS)
_TIMEOUT = aiohttp.ClientTimeout(total=600, connect=30)
_VERSION = r"/v\d\w*(?=/|$)"


class Unanswered(Exception):
    """There is no reply, through no fault of the agent."""


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str]
    text: str

    @property
    def trouble(self) -> str | None:
        """A refusal that is about the account or the service, and not about the request."""
        if self.status < 400 and not documents(self.text):
            return "the upstream's answer holds no JSON, so it is not a model's"
        is_ours = self.status in (401, 402, 403, 408, 429) or self.status >= 500
        return f"the upstream answered {self.status}" if is_ours else None


class Client:
    def __init__(self, upstream: Upstream) -> None:
        self.upstream = upstream
        self.sent = 0
        # A key that is pasted or read from a file often ends in a line break.
        self._key = os.environ.get(upstream.key_env or "", "").strip()

    @property
    def why_absent(self) -> str | None:
        name = self.upstream.key_env
        if name and not self._key:
            return f"the variable {name} is not set, so there is no key for the upstream"
        return None if re.fullmatch("[!-~]*", self._key) else f"the variable {name} does not hold a key"

    @property
    def why_spent(self) -> str | None:
        cap = self.upstream.max_requests
        return (
            f"the cap of {cap:,} requests (upstream.max_requests) was reached" if self.sent >= cap else None
        )

    def redact(self, text: str) -> str:
        return text.replace(self._key, "<SECRET>") if len(self._key) >= MIN_SECRET_LENGTH else text

    async def post(
        self, dialect: type[Dialect], path: str, headers: dict[str, str], data: bytes, *, stream: bool
    ) -> Response:
        """Read whole before it is passed on, so that an echo of the key never reaches the agent."""
        if reason := self.why_spent:
            raise Unanswered(reason)
        self.sent += 1
        url = self._address(path) + (dialect.stream_query if stream else "")
        headers = headers | {"content-type": "application/json"}
        headers |= dialect.credentials(self._key) if self._key else {}
        try:
            # A proxy is for the way out. It would also see the key of a request in plain HTTP.
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=url.startswith("https")) as session,
                session.post(url, data=data, headers=headers, allow_redirects=False) as response,
            ):
                body = bytearray()
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_REQUEST_BYTES:
                        raise Unanswered("the upstream's reply is larger than 64 MB")
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            problem = self.redact(str(error)) or "it took too long"
            raise Unanswered(f"{self.upstream.url} did not answer: {problem}") from None
        if 300 <= response.status < 400:
            raise Unanswered(f"{self.upstream.url} redirects, and the key is sent nowhere else")
        kept = {
            name: self.redact(value)
            for name in _RETURNED_HEADERS
            if (value := response.headers.get(name)) and value.isascii() and value.isprintable()
        }
        text = self.redact(body.decode(errors="replace"))
        if any(self.redact(joined) != joined for joined in _joined_fragments(documents(text))):
            raise Unanswered("the upstream's reply spells out the key, so it was not passed on")
        return Response(response.status, kept, text)

    def _address(self, path: str) -> str:
        """Providers print their address with the version or without it."""
        has_version = re.search(_VERSION, urlsplit(self.upstream.url).path)
        return self.upstream.url + (re.sub(f"^{_VERSION}", "", path) if has_version else path)


def _joined_fragments(pieces: list[Json]) -> list[str]:
    """The texts under each JSON key, end to end, which is how a stream's deltas are put together."""
    texts: defaultdict[str, list[str]] = defaultdict(list)

    def visit(key: str, value: Json) -> None:
        if isinstance(value, str):
            texts[key].append(value)
        elif isinstance(value, dict | list):
            for name, item in value.items() if isinstance(value, dict) else zip(repeat(key), value):
                visit(name, item)

    visit("", pieces)
    return [*map("".join, texts.values())]
