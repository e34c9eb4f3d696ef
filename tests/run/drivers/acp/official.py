"""An agent on the official library, which checks all that it is sent. It asks before it writes a file."""

import asyncio
import json
import os
from pathlib import Path

import acp
from acp import schema

from tests import mini

OPTIONS = [
    schema.PermissionOption(option_id="yes", name="Yes", kind="allow_once"),
    schema.PermissionOption(option_id="no", name="No", kind="reject_once"),
]


class Writer:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, client_capabilities, **_):
        assert not (client_capabilities.terminal or client_capabilities.fs.write_text_file)
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **_):
        self.folder, self.cancelled = Path(cwd), asyncio.Event()
        return schema.NewSessionResponse(session_id=os.urandom(8).hex())

    async def cancel(self, session_id, **_):
        self.cancelled.set()

    async def prompt(self, session_id, prompt, **_):
        self.cancelled.clear()
        mini.messages.append({"role": "user", "content": prompt[0].text})
        while True:
            reply = mini.ask()
            mini.messages.append(reply)
            if not reply.get("tool_calls"):
                text = schema.TextContentBlock(text=reply["content"])
                await self.client.session_update(session_id, schema.AgentMessageChunk(content=text))
                return schema.PromptResponse(stop_reason="end_turn")
            [call] = reply["tool_calls"]
            status = await self.write(session_id, json.loads(call["function"]["arguments"]))
            mini.messages.append({"role": "tool", "tool_call_id": call["id"], "content": status})
            if self.cancelled.is_set():
                return schema.PromptResponse(stop_reason="cancelled")

    async def write(self, session_id, args):
        name = os.urandom(8).hex()
        start = schema.ToolCallStart(tool_call_id=name, title=args["path"], kind="edit", raw_input=args)
        await self.client.session_update(session_id, start)
        answer = await self.client.request_permission(
            session_id=session_id, tool_call=schema.ToolCallUpdate(tool_call_id=name), options=OPTIONS
        )
        status = "failed"
        if answer.outcome.outcome == "cancelled":
            await self.cancelled.wait()
        elif answer.outcome.option_id == "yes":
            (self.folder / args["path"]).touch()
            status = "completed"
        await self.client.session_update(
            session_id, schema.ToolCallProgress(tool_call_id=name, status=status)
        )
        return status


mini.messages.clear()
mini.tools["write"] = None
asyncio.run(acp.run_agent(Writer()))
