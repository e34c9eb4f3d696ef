"""`Operation`, which describes a route to the router and to the OpenAPI document, and the router."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from parity.base.validation import StrictModel
from parity.server.refusal import Code, Refusal


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    # The handler's name and docstring are the operation's id and summary in the OpenAPI document.
    handler: Callable[..., Awaitable[web.Response]]
    request_body: type[StrictModel] | None = None
    # A model for JSON, a media type for any other content, or None for no content.
    response_body: type[StrictModel] | str | None = None
    status: int = 200
    # The errors of this route, beyond those of every route and of every route that takes a body.
    refusals: Sequence[Code] = ()

    def match_path(self, path: str) -> dict[str, Any] | None:
        """Return the parameters in `path`, or None if it is not this route's path."""
        pattern = re.escape(self.path).replace(r"\{run_id\}", "(?P<run_id>[^/]+)")
        match = re.fullmatch(pattern, path)
        return match.groupdict() if match else None


def find_operation(
    operations: Sequence[Operation], method: str, path: str
) -> tuple[Operation, dict[str, Any]]:
    """Return the operation for a request and the parameters in its path, or raise Refusal."""
    by_method = {}
    for operation in operations:
        parameters = operation.match_path(path)
        if parameters is not None:
            by_method[operation.method] = (operation, parameters)
    if not by_method:
        raise Refusal(
            "not_found",
            f"There is no route {path[:200]!a}. /v1/openapi.json lists them. "
            "A request to the model starts with the whole base_url of a run.",
        )
    if "GET" in by_method:
        by_method["HEAD"] = by_method["GET"]
    if method not in by_method:
        allowed = ", ".join(by_method)
        raise Refusal("method_not_allowed", f"This route takes {allowed}.", {"allow": allowed})
    return by_method[method]
