"""An MCP server that answers from routes, over streamable HTTP and over stdio."""

import shlex
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from pydantic import TypeAdapter

from parity.base import Json
from parity.base.supervisor import BARE_PYTHON
from parity.base.userfile import parse_json
from parity.model.server import http_server
from parity.run.folders import put_file
from parity.run.services.base import Replies, Service, Site
from parity.run.services.network import accepting
from parity.scenario.services import McpTools, Routes

# The program that an agent starts. The server itself is in `parity`, where its calls are logged.
_PIPE = """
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


class Mcp(Service):
    extra = "mcp.server.lowlevel", "mcp"

    def check(self) -> None:
        super().check()
        self.tools()

    async def open(self, site: Site, script: str | Routes | None) -> dict[str, str]:
        from parity.run.services.mcp_server import ScriptedServer

        own = script if isinstance(script, dict) else {}
        self._check_tools(
            {name: tool for each in own.values() for r in each for name, tool in r.add_tools.items()}
        )
        server = ScriptedServer(
            self.name, self.tools(), self.config.page_size, Replies(own, self.config), site.log
        )

        @asynccontextmanager
        async def over_http(listener: socket.socket) -> AsyncIterator[None]:
            async with server.over_http() as self.handle, http_server(self.handle, listener):
                yield

        port = site.network.serve_on(over_http)
        pipe = [*BARE_PYTHON, "-c", _PIPE, str(site.network.serve_on(partial(accepting, server.over_stdio)))]
        put_file(site.folders.services, self.name, f"#!/bin/sh\nexec {shlex.join(pipe)}\n".encode(), 0o755)
        command = str(site.folders.services / self.name)
        return {"": f"http://127.0.0.1:{port}/mcp", ".port": str(port), ".command": command}

    def tools(self) -> dict[str, Json]:
        """A file holds what a real server answers to `tools/list`."""
        tools = self.config.tools
        if isinstance(tools, str):
            listed = parse_json(self.config.read_file(self.root), tools)
            try:
                listed = listed.get("result", listed)["tools"] if isinstance(listed, dict) else listed
                tools = TypeAdapter(McpTools).validate_python({each["name"]: each for each in listed})
            except (LookupError, TypeError, ValueError):
                raise self.error(
                    f'{tools} must hold {{"tools": [...]}}, each with a "name"'
                    ". Save the server's answer to tools/list there"
                ) from None
        added = (reply.add_tools for replies in self.config.routes.values() for reply in replies)
        for each in (tools, *added):
            self._check_tools(each)
        return tools

    def _check_tools(self, tools: dict[str, Json]) -> None:
        from parity.run.services.mcp_server import declared

        for name, tool in tools.items():
            try:
                declared(name, tool)
            except ValueError as error:
                raise self.error(f'the tool "{name}": {error}. Mend its declaration') from None
