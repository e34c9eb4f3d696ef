"""Asking the real HTTP APIs and MCP servers, while a cassette is recorded."""

import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from yarl import URL

from parity.base import Json, jsontext
from parity.base.documents import parsed_if_json
from parity.config.services import Services
from parity.run.services.calls import Inquiry
from parity.run.upstream.client import Client, Unanswered
from parity.scenario.services import ServiceReply

# They describe one connection or one moment, or would put a login into the cassette.
_NOT_KEPT = re.compile(
    "connection|keep-alive|transfer-encoding|content-(length|encoding)|date|server|via|vary|age|alt-svc"
    "|set-cookie|cf-.*|strict-transport-security|access-control-.*|x-powered-by"
)
_MCP_SECONDS = 600


class RealServices:
    """For one command, so that each cap holds for all of it."""

    def __init__(self, services: Services) -> None:
        self.clients = {name: Client(each.upstream) for name, each in services.items() if each.upstream}
        self._mcp = [name for name in self.clients if services[name].kind == "mcp"]

    @property
    def why_absent(self) -> str | None:
        return next(filter(None, (client.why_absent for client in self.clients.values())), None)

    def redact(self, text: str) -> str:
        for client in self.clients.values():
            text = client.redact(text)
        return text

    @asynccontextmanager
    async def visit(self) -> AsyncIterator["RealCalls"]:
        """An MCP server may keep state, so one run has one session with it."""
        stack, visit = AsyncExitStack(), RealCalls(self)
        try:
            for name in self._mcp:
                await visit.connect(name, stack)
            yield visit
        finally:
            # Closed apart from the block, whose errors the library would wrap in a group.
            try:
                await stack.aclose()
            except Exception as error:
                visit.trouble = visit.trouble or f"an MCP server was lost: {self.redact(_words(error))}"


class RealCalls:
    """One run's calls."""

    def __init__(self, services: RealServices) -> None:
        self._services = services
        self._sessions: dict[str, Any] = {}
        self._under_way = 0
        # Why a call got no reply that is worth keeping.
        self.trouble: str | None = None

    @property
    def why_not_whole(self) -> str | None:
        return self.trouble or ("a service had not answered when the run ended" if self._under_way else None)

    async def connect(self, name: str, stack: AsyncExitStack) -> None:
        import httpx2
        import mcp
        from mcp.client.streamable_http import streamable_http_client

        client = self._services.clients[name]
        url = client.upstream.url
        http = httpx2.AsyncClient(
            headers=client.credentials(), timeout=_MCP_SECONDS, trust_env=url.startswith("https")
        )
        try:
            transport = streamable_http_client(url, http_client=await stack.enter_async_context(http))
            self._sessions[name] = await stack.enter_async_context(mcp.Client(transport))
        except Exception as error:
            self.trouble = f"services.{name}: {url} did not answer: {client.redact(_words(error))}"

    async def ask(self, asked: Inquiry) -> ServiceReply | None:
        self._under_way += 1
        try:
            return await (self._call_tool(asked) if "tool" in asked.sent else self._request(asked))
        except Unanswered as reason:
            self.trouble = self.trouble or f"services.{asked.service}: {reason}"
            return None
        finally:
            self._under_way -= 1

    async def _request(self, asked: Inquiry) -> ServiceReply:
        client = self._services.clients[asked.service]
        headers = asked.sent["headers"] | ({"content-type": asked.content_type} if asked.content_type else {})
        # Joined to the address, any other target could name another host.
        if not asked.target.startswith("/"):
            raise Unanswered("the agent asked for no path")
        url = URL(str(URL(client.upstream.url)) + asked.target, encoded=True)
        response = await client.send(asked.sent["method"], url, headers | client.credentials(), asked.body)
        if response.status == 401:
            raise Unanswered('it answered 401. Check "key_env" and "key_header"')
        if "\ufffd" in response.text:
            raise Unanswered(
                f"its reply to {asked.sent['path']} is not UTF-8 text, which a cassette cannot hold"
            )
        kept = {name: value for name, value in response.headers.items() if not _NOT_KEPT.fullmatch(name)}
        body: dict[str, Json] = {"text": response.text} if response.text else {}
        is_json = kept.get("content-type", "").partition(";")[0] == "application/json"
        if is_json and not isinstance(document := parsed_if_json(response.text), str):
            body = {"json": document}
            del kept["content-type"]
        return ServiceReply.model_validate({"status": response.status, "headers": kept} | body)

    async def _call_tool(self, asked: Inquiry) -> ServiceReply:
        from mcp.shared.exceptions import MCPError
        from mcp_types import CONNECTION_CLOSED, REQUEST_TIMEOUT

        client = self._services.clients[asked.service]
        client.spend()
        try:
            result = await self._sessions[asked.service].call_tool(asked.sent["tool"], asked.sent["args"])
        except Exception as error:
            if isinstance(error, MCPError) and error.code not in (CONNECTION_CLOSED, REQUEST_TIMEOUT):
                return ServiceReply(error=client.redact(error.message))
            raise Unanswered(client.redact(_words(error))) from None
        said = jsontext.loads(client.redact(result.model_dump_json(by_alias=True, exclude_none=True)))
        texts = [part["text"] for part in said["content"] if part["type"] == "text"]
        images = [f"data:{p['mimeType']};base64,{p['data']}" for p in said["content"] if p["type"] == "image"]
        if len(texts) + len(images[:1]) < len(said["content"]):
            raise Unanswered(
                f"{asked.sent['tool']} gave more than text and one image, which a cassette cannot hold"
            )
        reply: dict[str, Json] = {"is_error": said.get("isError", False), "image": next(iter(images), None)}
        reply |= {"json": said.get("structuredContent"), "text": "\n".join(texts) if texts else None}
        return ServiceReply.model_validate(reply)


def _words(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
