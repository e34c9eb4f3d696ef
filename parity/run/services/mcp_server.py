"""The scripted MCP server itself, on the official library. That is an extra, so this is imported late."""

import asyncio
import logging
import re
import socket
from collections.abc import AsyncIterator, MutableMapping
from contextlib import asynccontextmanager, suppress
from typing import Any

import mcp_types as types
from aiohttp import web
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from parity.base import Json, jsontext
from parity.base.errors import suggestion
from parity.base.json_schema import SchemaDocument, SchemaError
from parity.base.storage import MB
from parity.base.value_extraction import parsed_if_json
from parity.generate.schema_values import ReplyValues
from parity.model.request_bodies import group_by_name
from parity.model.server import Handler, read_body
from parity.run.services.base import ScriptedReplies
from parity.run.services.call_log import HOLD_SECONDS, CallLog, ServiceRequest
from parity.run.services.request_fields import OF_TRACING, meaningful_headers, with_extra
from parity.scenario.services import DATA_URL, ServiceReply

_MAX_LINE_BYTES = 16 * MB
# A client's library sends these when it sees fit. A call to a tool is logged where it is answered.
_ROUTINE_METHOD = re.compile(
    r"initialize|server/discover|ping|.+/list|subscriptions/listen|logging/setLevel|tools/call"
)
# These say which library and version of the protocol a call came by, or repeat what its body says.
_PROTOCOL_HEADER = re.compile(r"mcp-(session-id|protocol-version|method|name|param-.*)")
_PROTOCOL_META = re.compile(
    r"progressToken|io\.modelcontextprotocol/(protocolVersion|clientInfo|clientCapabilities|logLevel)"
)
# An agent that is stopped mid-call is no error, and the library logs a traceback for it.
logging.getLogger("mcp.server").addHandler(logging.NullHandler())


def validated_tool(name: str, tool: dict[str, Json]) -> types.Tool:
    """Return the declaration as the library's type. Raise ValueError if it has a wrong key or value."""
    known = [field.alias or key for key, field in types.Tool.model_fields.items()]
    key = min(tool.keys() - set(known), default=None)
    if key:
        raise ValueError(f'unknown key "{key}". {suggestion(key, known)}')
    defaults = {"inputSchema": {"type": "object", "properties": {}}}
    return types.Tool.model_validate(defaults | tool | {"name": name})


class ScriptedServer(Server[Any]):
    def __init__(
        self, name: str, tools: dict[str, Json], page_size: int | None, replies: ScriptedReplies, log: CallLog
    ) -> None:
        self._bus = InMemorySubscriptionBus()
        super().__init__(
            name,
            version="1",
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        self._tools = dict(tools)
        self._page_size = page_size
        self._replies = replies
        self._log = log
        self.middleware.append(self._note_unserved)

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=True))

    @asynccontextmanager
    async def over_http(self) -> AsyncIterator[Handler]:
        manager = StreamableHTTPSessionManager(self)
        is_running = asyncio.Event()

        async def run() -> None:
            async with manager.run():
                is_running.set()
                await asyncio.Future()

        # The manager runs in a task of its own, or it would wrap the errors of this block in a group.
        running = asyncio.create_task(run())
        request_tasks: set[asyncio.Task[None]] = set()
        try:
            await is_running.wait()
            yield lambda request: _handle_with_asgi(manager, request, request_tasks)
        finally:
            tasks = [*request_tasks, running]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def over_stdio(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=connection.dup(), limit=_MAX_LINE_BYTES)
        lines: Any = _LineStream(reader, writer)
        try:
            async with stdio_server(lines, lines) as (incoming, outgoing):
                await self.run(incoming, outgoing, self.create_initialization_options())
        finally:
            writer.close()

    async def _note_unserved(self, ctx: ServerRequestContext[Any], call_next: CallNext) -> HandlerResult:
        """Log a request for what is not served, such as a resource. The library then refuses it."""
        if ctx.request_id is not None and not _ROUTINE_METHOD.fullmatch(ctx.method):
            self._log.note(ServiceRequest(self.name, _as_fields(ctx, {"method": ctx.method})))
        return await call_next(ctx)

    async def _list_tools(
        self, context: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        cursor = params.cursor if params else None
        if cursor and cursor not in self._tools:
            raise MCPError(types.INVALID_PARAMS, "Invalid cursor.")
        names = list(self._tools)
        if cursor:
            names = names[names.index(cursor) :]
        page = names[: self._page_size]
        rest = names[len(page) :]
        tools = [validated_tool(name, self._tools[name]) for name in page]
        return types.ListToolsResult(tools=tools, next_cursor=rest[0] if rest else None)

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        call = {"tool": params.name, "args": params.arguments or {}}
        sent = _as_fields(context, call, "name", "arguments")

        def choose() -> ServiceReply | None:
            return self._replies.next(lambda route: route == params.name)

        reply = await self._log.reply(ServiceRequest(self.name, sent), choose)
        if reply is None:
            raise MCPError(types.INVALID_PARAMS, f"parity: no route of {self.name} answers {params.name}.")
        output_schema = self._tools.get(params.name, {}).get("outputSchema")
        if reply.add_tools or reply.remove_tools:
            kept = {name: tool for name, tool in self._tools.items() if name not in reply.remove_tools}
            self._tools = kept | reply.add_tools
            await self._bus.publish(ToolsListChanged())
            if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
                await context.session.send_tool_list_changed()
            # The notification travels apart from the result, and must not race it.
            await asyncio.sleep(HOLD_SECONDS)
        if reply.error is not None:
            raise MCPError(types.INTERNAL_ERROR, reply.error)
        return _tool_result(reply, output_schema)


def _as_fields(context: ServerRequestContext[Any], call: dict[str, Json], *read: str) -> dict[str, Json]:
    """Return a call with its headers, its query, and all its parameters but those that have been `read`."""
    params = dict(context.params or {})
    meta = params.pop("_meta", None)
    extra = {name: value for name, value in params.items() if name not in read}
    if isinstance(meta, dict):
        extra["_meta"] = {
            name: value
            for name, value in meta.items()
            if not (_PROTOCOL_META.fullmatch(name) or OF_TRACING.fullmatch(name))
        }
    headers = {}
    if context.request:
        lines = context.request.headers
        headers = meaningful_headers({name: ", ".join(lines.getlist(name)) for name in lines})
        extra["query"] = group_by_name(context.request.query_params.multi_items())
        path = context.request.scope["path"].rstrip("/")
        extra["path"] = None if path == "/mcp" else path or "/"
        extra["headers"] = {
            name: value
            for name, value in headers.items()
            if name.startswith("mcp-") and not _PROTOCOL_HEADER.fullmatch(name)
        }
    plain = {
        name: value for name, value in headers.items() if name != "accept" and not name.startswith("mcp-")
    }
    return with_extra(call | {"headers": plain}, extra)


def _tool_result(reply: ServiceReply, output_schema: Json) -> types.CallToolResult:
    text = reply.text
    if text is None and reply.json_ is not None:
        text = jsontext.dumps(reply.json_)
    content: list[Json] = []
    if text is not None:
        content.append({"type": "text", "text": text})
    image = DATA_URL.fullmatch(reply.image or "")
    if image:
        content.append({"type": "image", "mimeType": image[1], "data": image[2]})
    result: dict[str, Json] = {"content": content, "isError": reply.is_error}
    if isinstance(reply.json_, dict):
        result["structuredContent"] = reply.json_
    elif output_schema and not reply.is_error:
        result["structuredContent"] = _structured(text or "", output_schema)
    return types.CallToolResult.model_validate(result)


def _structured(text: str, schema: Json) -> Json:
    """Return a text as the content that a tool with this output schema must give, or clients refuse it.

    Servers put a result that is no object under one key. With more keys, the others get plain values.
    """
    parsed = parsed_if_json(text)
    plain = {}
    with suppress(SchemaError, RecursionError, AttributeError, LookupError, TypeError, ValueError):
        plain = dict(ReplyValues(SchemaDocument(schema)).make(schema))
    if isinstance(parsed, dict) and (list(plain) != ["result"] or "result" in parsed):
        return parsed
    text_keys = [key for key, value in plain.items() if isinstance(value, str)]
    if text_keys:
        return plain | {text_keys[0]: text}
    return dict.fromkeys(plain, parsed) if len(plain) == 1 else plain


class _LineStream:
    """A connection as the two text files that the library's stdio transport takes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def __aiter__(self) -> AsyncIterator[str]:
        with suppress(OSError, ValueError):
            async for line in self._reader:
                yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(OSError):
            await self._writer.drain()


async def _handle_with_asgi(
    manager: StreamableHTTPSessionManager, request: web.BaseRequest, request_tasks: set[asyncio.Task[None]]
) -> web.StreamResponse:
    """Pass an aiohttp request to the library, which speaks only ASGI, and stream its response back."""
    events: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    events.put_nowait({"type": "http.request", "body": await read_body(request, asyncio.Semaphore())})
    response = web.StreamResponse()

    async def send(event: MutableMapping[str, Any]) -> None:
        with suppress(ConnectionError):
            if event["type"] == "http.response.start":
                response.set_status(event["status"])
                response.headers.extend((name.decode(), value.decode()) for name, value in event["headers"])
                await response.prepare(request)
            elif event.get("body"):
                await response.write(event["body"])

    scope = {
        "type": "http",
        "method": request.method,
        "path": request.path,
        "query_string": request.rel_url.raw_query_string.encode(),
        "headers": [(name.lower(), value) for name, value in request.raw_headers],
    }
    task = asyncio.create_task(manager.handle_request(scope, events.get, send))
    request_tasks.add(task)
    task.add_done_callback(request_tasks.discard)
    try:
        # A client may hang up as soon as it has its answer. Cancelled, the library would end its session.
        await asyncio.shield(task)
    finally:
        events.put_nowait({"type": "http.disconnect"})
    return response
