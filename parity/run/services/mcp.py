"""An MCP server that answers from routes, over streamable HTTP and over stdio."""

import shlex
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from functools import partial

from pydantic import TypeAdapter

from parity.base import Json
from parity.base.supervisor import BARE_PYTHON
from parity.base.validation import parse_json
from parity.model.server import http_server
from parity.run.folders import put_file
from parity.run.services.base import RunResources, ScriptedReplies, Service
from parity.run.services.relay import accept_connections
from parity.scenario.services import McpTools, Routes

# The program that an agent starts. The server itself is in `parity`, where its calls are logged.
_STDIO_BRIDGE = """
import os, socket, sys, threading
link = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
def up():
    while data := os.read(0, 65536):
        link.sendall(data)
    link.shutdown(socket.SHUT_WR)
threading.Thread(target=up, daemon=True).start()
while data := link.recv(65536):
    sys.stdout.buffer.write(data)
    sys.stdout.flush()
"""


def _added_tools(routes: Routes) -> Iterator[tuple[str, Json]]:
    """Yield the name and declaration of each tool that a reply adds."""
    for replies in routes.values():
        for reply in replies:
            yield from reply.add_tools.items()


class Mcp(Service):
    extra = "mcp.server.lowlevel", "mcp"

    def check(self) -> None:
        super().check()
        self.tools()

    async def open(self, resources: RunResources, script: str | Routes | None) -> dict[str, str]:
        from parity.run.services.mcp_server import ScriptedServer

        routes = script if isinstance(script, dict) else {}
        self._check_tools(dict(_added_tools(routes)))
        replies = ScriptedReplies(routes, self.config)
        server = ScriptedServer(self.name, self.tools(), self.config.page_size, replies, resources.log)

        @asynccontextmanager
        async def over_http(listener: socket.socket) -> AsyncIterator[None]:
            async with server.over_http() as self.handle, http_server(self.handle, listener):
                yield

        port = resources.network.serve_on(over_http)
        stdio_port = resources.network.serve_on(partial(accept_connections, server.over_stdio))
        bridge = shlex.join([*BARE_PYTHON, "-c", _STDIO_BRIDGE, str(stdio_port)])
        put_file(resources.folders.services, self.name, f"#!/bin/sh\nexec {bridge}\n".encode(), 0o755)
        command = str(resources.folders.services / self.name)
        return {"": f"http://127.0.0.1:{port}/mcp", ".port": str(port), ".command": command}

    def tools(self) -> dict[str, Json]:
        """Return the declared tools: those in the config, or in a file with an answer to `tools/list`."""
        tools = self.config.tools
        if isinstance(tools, str):
            listed = parse_json(self.config.read_file(self.root), tools)
            try:
                if isinstance(listed, dict):
                    listed = listed.get("result", listed)["tools"]
                tools = TypeAdapter(McpTools).validate_python({each["name"]: each for each in listed})
            except (LookupError, TypeError, ValueError):
                raise self.error(
                    f'{tools} must hold {{"tools": [...]}}, each with a "name"'
                    ". Save the server's answer to tools/list there"
                ) from None
        self._check_tools(tools)
        for name, tool in _added_tools(self.config.routes):
            self._check_tools({name: tool})
        return tools

    def _check_tools(self, tools: dict[str, Json]) -> None:
        from parity.run.services.mcp_server import validated_tool

        for name, tool in tools.items():
            try:
                validated_tool(name, tool)
            except ValueError as error:
                raise self.error(f'the tool "{name}": {error}. Fix its declaration') from None
