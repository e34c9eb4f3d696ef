"""The client for a real model or API. No other code sends a request there, or holds the key."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import parse_qsl, urlencode, urlsplit

import aiohttp
from yarl import URL

from parity.base import Json
from parity.base.secret_detection import MIN_SECRET_LENGTH
from parity.config.real_model import Upstream
from parity.model import bedrock_invoke
from parity.model.dialects.base import Dialect
from parity.model.http_request import MAX_REQUEST_BYTES
from parity.model.response_parsing import json_objects_in
from parity.run.upstream.response import UpstreamResponse

# The headers that change what a request means. The rest describe the agent's SDK, or carry its dummy key.
FORWARDED_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")
RETRY_HEADERS = ("retry-after", "retry-after-ms", "x-should-retry")
# A cassette keeps the fact that a request had this header, but not its value.
AZURE_KEY_HEADER = "api-key"
_RETURNED_HEADERS = ("content-type", *RETRY_HEADERS)
_TIMEOUT = aiohttp.ClientTimeout(total=600, connect=30)
_VERSION_SEGMENT = r"/v\d\w*(?=/|$)"


class UpstreamError(Exception):
    """The upstream gave no usable reply, through no fault of the agent."""


class UpstreamClient:
    def __init__(self, upstream: Upstream) -> None:
        self.upstream = upstream
        # How many requests have been sent.
        self.sent = 0
        # A key that is pasted or read from a file often ends in a line break.
        self._key = os.environ.get(upstream.key_env or "", "").strip()

    @property
    def why_absent(self) -> str | None:
        """Why there is no usable key, or None if there is one or none is needed."""
        name = self.upstream.key_env
        if name and not self._key:
            return f"the variable {name} is not set, so there is no key for the upstream"
        if not re.fullmatch("[!-~]*", self._key):
            return f"the variable {name} does not hold a key"
        return None

    @property
    def why_spent(self) -> str | None:
        """Says that the cap on requests is reached, or is None while more may be sent."""
        cap = self.upstream.max_requests
        if self.sent < cap:
            return None
        return f"the cap of {cap:,} requests (upstream.max_requests) was reached"

    def redact(self, text: str) -> str:
        if len(self._key) < MIN_SECRET_LENGTH:
            return text
        return text.replace(self._key, "<SECRET>")

    def credentials(self, default: Callable[[str], dict[str, str]] = Dialect.credentials) -> dict[str, str]:
        """Return the header that carries the key: the configured one, or else what `default` makes."""
        if not self._key:
            return {}
        if self.upstream.key_header:
            return {self.upstream.key_header: self._key}
        return default(self._key)

    def count_request(self) -> None:
        """Count one request against the cap, or raise if the cap is reached."""
        reason = self.why_spent
        if reason:
            raise UpstreamError(reason)
        self.sent += 1

    async def post(
        self, dialect: type[Dialect], path: str, headers: dict[str, str], data: bytes, *, stream: bool
    ) -> UpstreamResponse:
        """Send a request to the real model. `path` may have a query."""
        path, _, query = path.partition("?")
        params = dict(parse_qsl(query))
        if stream:
            params.update(parse_qsl(dialect.stream_query.removeprefix("?")))
        url = URL(self._url_for(path)).with_query(urlencode(params))

        default_credentials = dialect.credentials
        if AZURE_KEY_HEADER in headers:
            default_credentials = _azure_credentials
        elif bedrock_invoke.INVOKE_PATH.search(path):
            default_credentials = Dialect.credentials
        headers = {name: value for name, value in headers.items() if name != AZURE_KEY_HEADER}
        headers["content-type"] = "application/json"
        headers |= self.credentials(default_credentials)

        response = await self.send("POST", url, headers, data)
        # A key that is split over the deltas of a stream escapes the redaction of the body.
        for text in _join_strings_by_key(json_objects_in(response.text)):
            if self.redact(text) != text:
                raise UpstreamError("the upstream's reply spells out the key, so it was not passed on")
        kept = {name: value for name, value in response.headers.items() if name in _RETURNED_HEADERS}
        return replace(response, headers=kept)

    async def send(self, method: str, url: URL, headers: dict[str, str], data: bytes) -> UpstreamResponse:
        """Send any request. The response is read whole and redacted, so no echo of the key is passed on."""
        self.count_request()
        # Only HTTPS goes through the user's proxy, which would see the key of a request in plain HTTP.
        use_proxy = url.scheme == "https"
        try:
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT, trust_env=use_proxy) as session,
                session.request(
                    method, url, data=data or None, headers=headers, allow_redirects=False
                ) as response,
            ):
                body = await _read_body(response)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            problem = self.redact(str(error)) or "it took too long"
            raise UpstreamError(f"{self.upstream.url} did not answer: {problem}") from None
        if 300 <= response.status < 400 and response.status != 304:
            raise UpstreamError(f"{self.upstream.url} redirects, and the key is sent nowhere else")
        kept = {
            name.lower(): self.redact(value)
            for name, value in response.headers.items()
            if value and value.isascii() and value.isprintable()
        }
        if url.path.endswith("/invoke-with-response-stream") and response.status == 200:
            body = bytearray(bedrock_invoke.stream_as_sse(bytes(body)))
            kept["content-type"] = "text/event-stream"
        return UpstreamResponse(response.status, kept, self.redact(body.decode(errors="replace")))

    def _url_for(self, path: str) -> str:
        """Join the upstream's URL and a path. Providers give their URL with a version or without one."""
        base_path = urlsplit(self.upstream.url).path
        if path.startswith(f"{base_path}/"):
            path = path.removeprefix(base_path)
        elif re.search(_VERSION_SEGMENT, base_path):
            path = re.sub(f"^{_VERSION_SEGMENT}", "", path)
        return self.upstream.url + path


def _azure_credentials(key: str) -> dict[str, str]:
    return {AZURE_KEY_HEADER: key}


async def _read_body(response: aiohttp.ClientResponse) -> bytearray:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise UpstreamError("the upstream's reply is larger than 64 MB")
    return body


def _join_strings_by_key(documents: list[Json]) -> list[str]:
    """Return, for each JSON key, all strings under it joined, as a client joins the deltas of a stream."""
    strings: defaultdict[str, list[str]] = defaultdict(list)

    def collect(key: str, value: Json) -> None:
        if isinstance(value, str):
            strings[key].append(value)
        elif isinstance(value, dict):
            for name, item in value.items():
                collect(name, item)
        elif isinstance(value, list):
            for item in value:
                collect(key, item)

    collect("", documents)
    return ["".join(pieces) for pieces in strings.values()]
