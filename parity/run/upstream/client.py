"""The one place from which a request leaves for a real model or API, and the only one that holds its key."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import repeat
from urllib.parse import parse_qsl, urlencode, urlsplit

import aiohttp
from yarl import URL

from parity.base import Json, jsontext
from parity.base.credentials import MIN_SECRET_LENGTH
from parity.config.real_model import Upstream
from parity.model.dialects.base import Dialect
from parity.model.player import MAX_REQUEST_BYTES
from parity.model.reply import documents

# Those that change what a request means. The rest describe the agent's SDK, or carry its dummy key.
FORWARDED_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")
RETRY_HEADERS = ("retry-after", "retry-after-ms", "x-should-retry")
# Azure's. That a request had it is kept, and its value is not.
AZURE_KEY = "api-key"
_RETURNED_HEADERS = ("content-type", *RETRY_HEADERS)
# Gemini answers a bad key or no billing with 400, and Anthropic an empty account or a spend limit.
_ABOUT_THE_ACCOUNT = re.compile(
    "(?i)API_KEY_INVALID|FAILED_PRECONDITION|credit balance is too low|reached your .{0,30}usage limits"
)
_ABOUT_THE_REQUEST = re.compile(
    "(?i)^(400|404|413|422)$|invalid_|context_length|too_large|not_found|content_|policy"
)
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
        if self.status >= 400:
            is_ours = self.status in (401, 402, 403, 408, 429) or self.status >= 500
            is_ours |= bool(_ABOUT_THE_ACCOUNT.search(self.text))
            return f"the upstream answered {self.status}" if is_ours else None
        if not (pieces := documents(self.text)):
            return "the upstream's answer holds no JSON, so it is not a model's"
        # Gemini ends a stream that fails with bare JSON.
        pieces += documents(re.split(r"\r?\n\r?\n", self.text.rstrip())[-1])
        for error in filter(None, map(_error_in, pieces)):
            kinds = [error.get(key) for key in ("type", "code", "status")] if isinstance(error, dict) else []
            if not any(_ABOUT_THE_REQUEST.search(str(kind)) for kind in kinds):
                return f"the upstream failed within its reply: {jsontext.dumps(error)[:200]}"
        return None


def _error_in(event: dict[str, Json]) -> Json:
    response = event.get("response")
    nested = event.get("error") or (isinstance(response, dict) and response.get("error"))
    return nested or (event if event.get("type") == "error" else None)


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

    def credentials(self, usual: Callable[[str], dict[str, str]] = Dialect.credentials) -> dict[str, str]:
        if not self._key:
            return {}
        return {self.upstream.key_header: self._key} if self.upstream.key_header else usual(self._key)

    def spend(self) -> None:
        if reason := self.why_spent:
            raise Unanswered(reason)
        self.sent += 1

    async def post(
        self, dialect: type[Dialect], path: str, headers: dict[str, str], data: bytes, *, stream: bool
    ) -> Response:
        """To a model. `path` may have a query."""
        path, _, query = path.partition("?")
        query = urlencode(dict(parse_qsl(query) + parse_qsl(dialect.stream_query[1:] if stream else "")))
        usual = (lambda key: {AZURE_KEY: key}) if AZURE_KEY in headers else dialect.credentials
        headers = {name: value for name, value in headers.items() if name != AZURE_KEY}
        headers |= {"content-type": "application/json"} | self.credentials(usual)
        response = await self.send("POST", URL(self._address(path)).with_query(query), headers, data)
        if any(self.redact(joined) != joined for joined in _joined_fragments(documents(response.text))):
            raise Unanswered("the upstream's reply spells out the key, so it was not passed on")
        kept = {name: value for name, value in response.headers.items() if name in _RETURNED_HEADERS}
        return replace(response, headers=kept)

    async def send(self, method: str, url: URL, headers: dict[str, str], data: bytes) -> Response:
        """Read whole before it is passed on, so that an echo of the key never reaches the agent."""
        self.spend()
        try:
            # A proxy is for the way out. It would also see the key of a request in plain HTTP.
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=url.scheme == "https") as session,
                session.request(
                    method, url, data=data or None, headers=headers, allow_redirects=False
                ) as response,
            ):
                body = bytearray()
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_REQUEST_BYTES:
                        raise Unanswered("the upstream's reply is larger than 64 MB")
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            problem = self.redact(str(error)) or "it took too long"
            raise Unanswered(f"{self.upstream.url} did not answer: {problem}") from None
        if 300 <= response.status < 400 and response.status != 304:
            raise Unanswered(f"{self.upstream.url} redirects, and the key is sent nowhere else")
        kept = {
            name.lower(): self.redact(value)
            for name, value in response.headers.items()
            if value and value.isascii() and value.isprintable()
        }
        return Response(response.status, kept, self.redact(body.decode(errors="replace")))

    def _address(self, path: str) -> str:
        """Providers print their address with the version or without it."""
        own = urlsplit(self.upstream.url).path
        if path.startswith(f"{own}/"):
            return self.upstream.url + path.removeprefix(own)
        has_version = re.search(_VERSION, own)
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
