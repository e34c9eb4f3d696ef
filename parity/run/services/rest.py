"""An HTTP API that answers from routes, or from an OpenAPI file."""

import asyncio
from functools import partial
from urllib.parse import parse_qsl, unquote

from aiohttp import web

from parity.base import Json, jsontext
from parity.config.policy import matches
from parity.model import delivery
from parity.model.server import http_server, read_body
from parity.run.services.base import Replies, Service, Site
from parity.run.services.calls import Inquiry
from parity.run.services.openapi import Api, load_api
from parity.run.services.sent import fields_of
from parity.scenario.services import Routes, ServiceReply


class Rest(Service):
    def check(self) -> None:
        self._api()

    async def open(self, site: Site, script: str | Routes | None) -> dict[str, str]:
        replies, api, large = Replies(script, self.config), self._api(), asyncio.Semaphore(1)
        # Real answers are better than the file's examples.
        api = None if self.name in site.log.sources else api

        def choose(sent: dict[str, Json]) -> ServiceReply | None:
            return replies.next(partial(_fits, sent)) or (
                api.reply(sent["method"], sent["path"]) if api else None
            )

        async def handle(request: web.BaseRequest) -> web.StreamResponse:
            sent = fields_of(request, body := await read_body(request, large))
            target, kind = request.rel_url.raw_path_qs, request.headers.get("content-type")
            reply = await site.log.reply(Inquiry(self.name, sent, target, body, kind), partial(choose, sent))
            if reply is None:
                why = f"parity: no route of {self.name} answers {request.method} {request.path}."
                reply = ServiceReply.model_validate({"status": 404, "json": {"error": why}})
            if reply.reset:
                await delivery.reset(request)
                return web.Response()
            return _response(reply)

        self.handle = handle
        port = site.network.serve_on(partial(http_server, handle))
        return {"": f"http://127.0.0.1:{port}", ".port": str(port)}

    def _api(self) -> Api | None:
        return (
            load_api(self.config.read_file(self.root), self.config.openapi) if self.config.openapi else None
        )


def _fits(sent: dict[str, Json], route: str) -> bool:
    """A route's query names only the parameters that matter to it."""
    method, _, target = route.partition(" ")
    path, _, query = target.partition("?")
    return (
        method in ("*", sent["method"])
        and matches(unquote(path), unquote(sent["path"]))
        and all(
            name in sent["query"] and matches(value, str(sent["query"][name]))
            for name, value in parse_qsl(query)
        )
    )


def _response(reply: ServiceReply) -> web.Response:
    text, kind = reply.text, "text/plain; charset=utf-8"
    if reply.json_ is not None:
        text, kind = jsontext.dumps(reply.json_), "application/json"
    headers = ({"content-type": kind} if text is not None else {}) | reply.headers
    return web.Response(
        status=reply.status, headers=headers, body=(text or "").encode("utf-8", "surrogatepass")
    )
