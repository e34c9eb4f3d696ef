"""From a request to a run's model or a route, past the checks that each needs."""

import logging
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from parity.server.access import Access
from parity.server.bodies import read_message, refusal_response
from parity.server.limits import Limits
from parity.server.operation import route
from parity.server.refusal import Refusal
from parity.server.registry import Registry
from parity.server.routes import ALIASES, OPERATIONS, RouteRequest
from parity.server.run import MODEL_PREFIX


class Dispatcher:
    def __init__(self, config: Path | None, access: Access, limits: Limits) -> None:
        self.runs = Registry(limits)
        self._config, self._access, self._limits = config, access, limits

    async def answer(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            self._access.check_source(request)
            if request.path.startswith(MODEL_PREFIX):
                # An agent's SDK does not know the token. The key in its base URL stands in for it.
                return await self._model(request)
            self._access.check_token(request)
            return await self._route(request)
        except Refusal as refusal:
            return refusal_response(refusal)

    async def _model(self, request: web.BaseRequest) -> web.StreamResponse:
        key, _, rest = request.path.removeprefix(MODEL_PREFIX).partition("/")
        run = self.runs.with_key(key)
        try:
            return await run.answer(request, f"/{rest}", self._limits.body_mb)
        finally:
            self.runs.touch(run)

    async def _route(self, request: web.BaseRequest) -> web.Response:
        operation, values = route(OPERATIONS, request.method, ALIASES.get(request.path, request.path))
        if operation.takes:
            values["body"] = await read_message(request, operation.takes, self._limits.body_mb)
        response = await operation.handler(RouteRequest(request, self.runs, self._config), **values)
        response.headers["cache-control"] = "no-store"
        return response


class Connection(web.RequestHandler):
    """Answers in JSON where aiohttp would in plain text: to bytes that are not HTTP, and after a bug."""

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        if status < 500:
            refusal = Refusal("malformed", "The request is not valid HTTP, or a line of it is too long.")
        else:
            logging.getLogger("parity").error("A request failed:", exc_info=exc)
            refusal = Refusal("bug", "This is a bug in parity, and says nothing about your agents.")
        if request.writer.output_size:
            raise ConnectionError("Part of another answer has been sent.")
        response = refusal_response(refusal)
        response.force_close()
        return response

    def log_exception(self, *args: Any, **kw: Any) -> None:
        # aiohttp drains a body that was refused, and there meets the sender's fault again.
        if not isinstance(kw.get("exc_info"), web.RequestPayloadError | HttpProcessingError):
            super().log_exception(*args, **kw)
