"""An HTTP request to the model as it arrived, whichever version of HTTP it came in."""

from typing import NamedTuple

from parity.base.storage import MB

# The query travels among the headers, under a name that no real header can have.
QUERY = ":query"
# Twice what the providers accept.
MAX_REQUEST_BYTES = 64 * MB


class HttpRequest(NamedTuple):
    # Without the query.
    path: str
    # By name in lower case.
    headers: dict[str, str]
    data: bytes
