"""A support agent on the OpenAI Agents SDK, which streams and keeps its session in the home."""

import asyncio
import sys
from pathlib import Path

from agents import Agent, Runner, SQLiteSession, function_tool, set_tracing_disabled


@function_tool
def look_up_order(order: str) -> str:
    """Look an order up."""
    return f"Order {order} has shipped."


@function_tool
def refund_order(order: str, amount: float) -> str:
    """Refund an order, by an amount in euros."""
    return f"Paid back {amount} euros for order {order}."


async def main():
    set_tracing_disabled(True)
    tools = [look_up_order, refund_order]
    agent = Agent("support", instructions="Help with orders.", model="gpt-4.1", tools=tools)
    session = SQLiteSession("customer", Path.home() / ".support.db")
    result = Runner.run_streamed(agent, sys.argv[1], session=session)
    async for event in result.stream_events():
        if event.type == "run_item_stream_event" and event.name == "tool_called":
            print(f"Calling {event.item.raw_item.name}", file=sys.stderr)
    print(result.final_output)


asyncio.run(main())
