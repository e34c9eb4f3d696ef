"""A support agent on the OpenAI Agents SDK, which keeps its session in the home.

It asks through Responses, or with `--chat` through Chat Completions. With `--stream` the replies are
streamed. With `--approve` a large refund needs a yes on stdin.
"""

import asyncio
import sys
from pathlib import Path

from agents import Agent, Runner, SQLiteSession, function_tool, set_default_openai_api, set_tracing_disabled

*options, prompt = sys.argv[1:]


async def is_large(_context, arguments, _call_id):
    return arguments.get("amount", 0) > 100


@function_tool
def look_up_order(order: str) -> str:
    """Look an order up."""
    return f"Order {order} has shipped."


@function_tool(needs_approval=is_large if "--approve" in options else False)
def refund_order(order: str, amount: float) -> str:
    """Refund an order, by an amount in euros."""
    return f"Paid back {amount} euros for order {order}."


async def run(agent, given, session):
    if "--stream" not in options:
        return await Runner.run(agent, given, session=session)
    result = Runner.run_streamed(agent, given, session=session)
    async for event in result.stream_events():
        if event.type == "run_item_stream_event" and event.name == "tool_called":
            print(f"Calling {event.item.raw_item.name}", file=sys.stderr)
    return result


async def main():
    set_tracing_disabled(True)
    if "--chat" in options:
        set_default_openai_api("chat_completions")
    tools = [look_up_order, refund_order]
    agent = Agent("support", instructions="Help with orders.", model="gpt-4.1", tools=tools)
    session = SQLiteSession("customer", Path.home() / ".support.db")
    result = await run(agent, prompt, session)
    while result.interruptions:
        state = result.to_state()
        for call in result.interruptions:
            print(f"Allow {call.name}({call.arguments})? [y/N]", file=sys.stderr)
            if sys.stdin.readline().strip() == "y":
                state.approve(call)
            else:
                state.reject(call)
        result = await run(agent, state, session)
    print(result.final_output)


asyncio.run(main())
