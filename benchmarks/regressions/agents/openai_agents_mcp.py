"""A support agent on the OpenAI Agents SDK, whose tools are those of an MCP server."""

import asyncio
import os
import sys

from agents import Agent, Runner, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp


async def main():
    set_tracing_disabled(True)
    async with MCPServerStreamableHttp({"url": os.environ["SHOP_URL"]}) as shop:
        agent = Agent("support", instructions="Help with orders.", model="gpt-4.1", mcp_servers=[shop])
        print((await Runner.run(agent, sys.argv[1])).final_output)


asyncio.run(main())
