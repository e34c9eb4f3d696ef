"""Forwards an agent's service calls to the real HTTP APIs and MCP servers, while a cassette is recorded."""

import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from yarl import URL

from parity.base import Json, jsontext
from parity.base.value_extraction import parsed_if_json
from parity.config.services import Services
from parity.run.services.call_log import ServiceRequest
from parity.run.upstream.client import UpstreamClient, UpstreamError
from parity.run.upstream.response import UpstreamResponse
from parity.scenario.services import ServiceReply

# These headers describe one connection or one moment, or would put a login into the cassette.
_DROPPED_HEADERS = re.compile(
    "connection|keep-alive|transfer-encoding|content-(length|encoding)|date|server|via|vary|age|alt-svc"
    "|set-cookie|cf-.*|strict-transport-security|access-control-.*|x-powered-by"
)
_MCP_TIMEOUT_SECONDS = 600


class RealServices:
    """The clients of the services that have an upstream. They last for a command, as do their caps."""

    def __init__(self, services: Services) -> None:
        self.clients = {
            name: UpstreamClient(each.upstream) for name, each in services.items() if each.upstream
        }
        self._mcp_names = [name for name in self.clients if services[name].kind == "mcp"]

    @property
    def why_absent(self) -> str | None:
        """Why some service has no usable key, or None."""
        for client in self.clients.values():
            if client.why_absent:
                return client.why_absent
        return None

    def redact(self, text: str) -> str:
        for client in self.clients.values():
            text = client.redact(text)
        return text

    @asynccontextmanager
    async def visit(self) -> AsyncIterator["RealServicesSession"]:
        """Open the session for one run. An MCP server may keep state, so a run connects to it only once."""
        stack = AsyncExitStack()
        session = RealServicesSession(self)
        try:
            for name in self._mcp_names:
                await session.connect_mcp(name, stack)
            yield session
        finally:
            # Not `async with`, since the MCP library would then wrap the block's own errors in a group.
            try:
                await stack.aclose()
            except Exception as error:
                session.note_failure(f"an MCP server was lost: {self.redact(_error_message(error))}")


class RealServicesSession:
    """Makes the calls of one run."""

    def __init__(self, services: RealServices) -> None:
        self._services = services
        self._mcp_clients: dict[str, Any] = {}
        self._pending_calls = 0
        # Why a call got no reply that is worth keeping.
        self.trouble: str | None = None

    @property
    def why_incomplete(self) -> str | None:
        """Why the run's service replies are incomplete, or None if every call got its reply."""
        if self.trouble:
            return self.trouble
        if self._pending_calls:
            return "a service had not answered when the run ended"
        return None

    def note_failure(self, message: str) -> None:
        """Keep the message, unless an earlier failure is already kept."""
        if not self.trouble:
            self.trouble = message

    async def connect_mcp(self, name: str, stack: AsyncExitStack) -> None:
        import httpx2
        import mcp
        from mcp.client.streamable_http import streamable_http_client

        client = self._services.clients[name]
        url = client.upstream.url
        http = httpx2.AsyncClient(
            headers=client.credentials(), timeout=_MCP_TIMEOUT_SECONDS, trust_env=url.startswith("https")
        )
        try:
            transport = streamable_http_client(url, http_client=await stack.enter_async_context(http))
            self._mcp_clients[name] = await stack.enter_async_context(mcp.Client(transport))
        except Exception as error:
            self.trouble = f"services.{name}: {url} did not answer: {client.redact(_error_message(error))}"

    async def ask(self, call: ServiceRequest) -> ServiceReply | None:
        """Return the real service's reply to a call, or None after noting why there is no reply."""
        self._pending_calls += 1
        try:
            if "tool" in call.sent:
                return await self._call_mcp_tool(call)
            return await self._send_http(call)
        except UpstreamError as error:
            self.note_failure(f"services.{call.service}: {error}")
            return None
        finally:
            self._pending_calls -= 1

    async def _send_http(self, call: ServiceRequest) -> ServiceReply:
        client = self._services.clients[call.service]
        # Joined to the upstream's URL, a target that is no path could name another host.
        if not call.target.startswith("/"):
            raise UpstreamError("the agent asked for no path")
        url = URL(str(URL(client.upstream.url)) + call.target, encoded=True)
        headers = dict(call.sent["headers"])
        if call.content_type:
            headers["content-type"] = call.content_type
        headers |= client.credentials()
        response = await client.send(call.sent["method"], url, headers, call.body)
        if response.status == 401:
            raise UpstreamError('it answered 401. Check "key_env" and "key_header"')
        if "\ufffd" in response.text:
            path = call.sent["path"]
            raise UpstreamError(f"its reply to {path} is not UTF-8 text, which a cassette cannot hold")
        return _reply_from_http(response)

    async def _call_mcp_tool(self, call: ServiceRequest) -> ServiceReply:
        from mcp.shared.exceptions import MCPError
        from mcp_types import CONNECTION_CLOSED, REQUEST_TIMEOUT

        client = self._services.clients[call.service]
        client.count_request()
        tool = call.sent["tool"]
        try:
            result = await self._mcp_clients[call.service].call_tool(tool, call.sent["args"])
        except Exception as error:
            if isinstance(error, MCPError) and error.code not in (CONNECTION_CLOSED, REQUEST_TIMEOUT):
                return ServiceReply(error=client.redact(error.message))
            raise UpstreamError(client.redact(_error_message(error))) from None
        result_json = client.redact(result.model_dump_json(by_alias=True, exclude_none=True))
        return _reply_from_mcp(tool, jsontext.loads(result_json))


def _reply_from_http(response: UpstreamResponse) -> ServiceReply:
    headers = {
        name: value for name, value in response.headers.items() if not _DROPPED_HEADERS.fullmatch(name)
    }
    reply: dict[str, Json] = {"status": response.status, "headers": headers}
    media_type, _, _ = headers.get("content-type", "").partition(";")
    body = parsed_if_json(response.text) if media_type == "application/json" else response.text
    if not isinstance(body, str):
        reply["json"] = body
        del headers["content-type"]
    elif response.text:
        reply["text"] = response.text
    return ServiceReply.model_validate(reply)


def _reply_from_mcp(tool: str, result: dict[str, Json]) -> ServiceReply:
    texts = []
    image = None
    for part in result["content"]:
        if part["type"] == "text":
            texts.append(part["text"])
        elif part["type"] == "image" and image is None:
            image = f"data:{part['mimeType']};base64,{part['data']}"
        else:
            raise UpstreamError(f"{tool} gave more than text and one image, which a cassette cannot hold")
    reply = {
        "is_error": result.get("isError", False),
        "image": image,
        "json": result.get("structuredContent"),
        "text": "\n".join(texts) if texts else None,
    }
    return ServiceReply.model_validate(reply)


def _error_message(error: BaseException) -> str:
    """Return the message of an error, or of the first error in a group."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
