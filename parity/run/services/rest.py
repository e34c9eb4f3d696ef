"""An HTTP API that answers from routes, or from an OpenAPI file."""

import asyncio
from functools import partial
from urllib.parse import parse_qsl, unquote

from aiohttp import web

from parity.base import Json, jsontext
from parity.config.policy import matches
from parity.model import http_response
from parity.model.server import http_server, read_body
from parity.run.services.base import RunResources, ScriptedReplies, Service
from parity.run.services.call_log import ServiceRequest
from parity.run.services.openapi import Api, load_api
from parity.run.services.request_fields import request_as_fields
from parity.scenario.services import Routes, ServiceReply


class Rest(Service):
    def check(self) -> None:
        self._api()

    async def open(self, resources: RunResources, script: str | Routes | None) -> dict[str, str]:
        replies = ScriptedReplies(script, self.config)
        large_body_slot = asyncio.Semaphore(1)
        api = self._api()
        if self.name in resources.log.sources:
            # Real answers are better than the file's examples.
            api = None

        def choose(sent: dict[str, Json]) -> ServiceReply | None:
            reply = replies.next(partial(_route_matches, sent))
            if reply is None and api:
                return api.reply(sent["method"], sent["path"])
            return reply

        async def handle(request: web.BaseRequest) -> web.StreamResponse:
            body = await read_body(request, large_body_slot)
            sent = request_as_fields(request, body, self.config.host)
            call = ServiceRequest(
                self.name, sent, request.rel_url.raw_path_qs, body, request.headers.get("content-type")
            )
            reply = await resources.log.reply(call, partial(choose, sent))
            if reply is None:
                why = f"parity: no route of {self.name} answers {request.method} {request.path}."
                reply = ServiceReply.model_validate({"status": 404, "json": {"error": why}})
            if reply.reset:
                await http_response.reset(request)
                return web.Response()
            return _response(reply)

        self.handle = handle
        port = resources.network.serve_on(partial(http_server, handle))
        return {"": f"http://127.0.0.1:{port}", ".port": str(port)}

    def _api(self) -> Api | None:
        if not self.config.openapi:
            return None
        return load_api(self.config.read_file(self.root), self.config.openapi)


def _route_matches(sent: dict[str, Json], route: str) -> bool:
    """Return whether the route answers the request. Its query names only the parameters that matter."""
    method, _, target = route.partition(" ")
    path, _, query = target.partition("?")
    if method not in ("*", sent["method"]) or not matches(unquote(path), unquote(sent["path"])):
        return False
    sent_query = sent["query"]
    return all(
        name in sent_query and matches(value, str(sent_query[name])) for name, value in parse_qsl(query)
    )


def _response(reply: ServiceReply) -> web.Response:
    text = ""
    headers = {}
    if reply.json_ is not None:
        text = jsontext.dumps(reply.json_)
        headers["content-type"] = "application/json"
    elif reply.text is not None:
        text = reply.text
        headers["content-type"] = "text/plain; charset=utf-8"
    body = text.encode("utf-8", "surrogatepass")
    return web.Response(status=reply.status, headers=headers | reply.headers, body=body)
