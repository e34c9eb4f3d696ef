"""An HTTP request to the model as it arrived, whichever version of HTTP it came in."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from parity.base.storage import MB
from parity.model.http_response import HttpResponse

# These travel among the headers, under names that no real header can have. The transport is given for a
# request that stands for a WebSocket message or for a call to Bedrock's InvokeModel.
QUERY = ":query"
TRANSPORT = ":transport"
# Twice what the providers accept.
MAX_REQUEST_BYTES = 64 * MB
# Where Google's and Azure's clients may put the dummy key.
_KEY_PARAMETERS = ("key", "api-key")


class HttpRequest(NamedTuple):
    # Without the query.
    path: str
    # By name in lower case.
    headers: dict[str, str]
    data: bytes
    # The request that this one was unwrapped from, which is the one to forward to a real model.
    envelope: "HttpRequest | None" = None

    @property
    def query_pairs(self) -> list[tuple[str, str]]:
        """The parameters of the query, without the agent's key."""
        pairs = parse_qsl(self.headers.get(QUERY, ""), keep_blank_values=True)
        return [(name, value) for name, value in pairs if name not in _KEY_PARAMETERS]

    @property
    def query(self) -> dict[str, str]:
        """The same by name. Of a repeated parameter, the last value counts."""
        return dict(self.query_pairs)


# Is called with the method, the request, and a function that sends the response.
Respond = Callable[[str, HttpRequest, Callable[[HttpResponse], Awaitable[None]]], Coroutine[Any, Any, None]]
