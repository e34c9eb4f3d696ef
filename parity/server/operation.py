"""What the router and the OpenAPI description both know of a route."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from parity.base.userfile import Strict
from parity.server.refusal import Code, Refusal


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    # Its name and docstring are the operation's id and summary.
    handler: Callable[..., Awaitable[web.Response]]
    takes: type[Strict] | None = None
    # A model for JSON, a media type for any other content, or None for none.
    gives: type[Strict] | str | None = None
    status: int = 200
    # Beyond those of every route, and of every route that takes a body.
    refusals: Sequence[Code] = ()

    def parameters(self, path: str) -> dict[str, Any] | None:
        """None where `path` is not this route's."""
        match = re.fullmatch(re.escape(self.path).replace(r"\{run_id\}", "(?P<run_id>[^/]+)"), path)
        return match.groupdict() if match else None


def route(operations: Sequence[Operation], method: str, path: str) -> tuple[Operation, dict[str, Any]]:
    found = {
        each.method: (each, values) for each in operations if (values := each.parameters(path)) is not None
    }
    if not found:
        raise Refusal(
            "not_found",
            f"There is no route {path[:200]!a}. /v1/openapi.json lists them. "
            "A request to the model starts with the whole base_url of a run.",
        )
    if "GET" in found:
        found["HEAD"] = found["GET"]
    if method not in found:
        allowed = ", ".join(found)
        raise Refusal("method_not_allowed", f"This route takes {allowed}.", {"allow": allowed})
    return found[method]
