"""Checks each request, and passes it to a run's scripted model or to a route's handler."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from parity.server.access import Access
from parity.server.http_bodies import read_json_body, refusal_response
from parity.server.limits import Limits
from parity.server.open_run import MODEL_PREFIX
from parity.server.refusal import Refusal
from parity.server.routes import OPERATIONS, PATH_ALIASES, RequestContext
from parity.server.routing import find_operation
from parity.server.run_registry import RunRegistry


class Dispatcher:
    def __init__(self, config_path: Path | None, access: Access, limits: Limits) -> None:
        self.runs = RunRegistry(limits)
        self._config_path = config_path
        self._access = access
        self._limits = limits

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            self._access.check_host_and_origin(request)
            if request.path.startswith(MODEL_PREFIX):
                # An agent's SDK does not know the token. The key in its base URL stands in for the token.
                return await self._handle_model_request(request)
            self._access.check_token(request)
            return await self._handle_route(request)
        except Refusal as refusal:
            return refusal_response(refusal)

    async def _handle_model_request(self, request: web.BaseRequest) -> web.StreamResponse:
        key, _, model_path = request.path.removeprefix(MODEL_PREFIX).partition("/")
        run = self.runs.get_by_model_key(key)
        note_activity = partial(self.runs.restart_idle_timer, run)
        try:
            return await run.answer_model_request(
                request, f"/{model_path}", self._limits.body_mb, note_activity
            )
        finally:
            note_activity()

    async def _handle_route(self, request: web.BaseRequest) -> web.Response:
        path = PATH_ALIASES.get(request.path, request.path)
        operation, arguments = find_operation(OPERATIONS, request.method, path)
        if operation.request_body:
            arguments["body"] = await read_json_body(request, operation.request_body, self._limits.body_mb)
        context = RequestContext(request, self.runs, self._config_path)
        response = await operation.handler(context, **arguments)
        response.headers["cache-control"] = "no-store"
        return response


class JsonErrorProtocol(web.RequestHandler):
    """A connection that reports errors in JSON, where aiohttp would use plain text.

    Those errors are bytes that are not HTTP, and a bug in a handler.
    """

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
        # aiohttp drains a refused body, and so meets the sender's fault again. That is not worth a log.
        if not isinstance(kw.get("exc_info"), web.RequestPayloadError | HttpProcessingError):
            super().log_exception(*args, **kw)
