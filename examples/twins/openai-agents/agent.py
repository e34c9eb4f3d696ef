"""A support desk on the OpenAI Agents SDK for Python. agent.mjs is its twin: change both or neither."""

# ruff: noqa: E402
import gc

gc.disable()  # Collections would take half of this short program's time.

import asyncio
import json
import sys
from pathlib import Path

from agents import Agent, Runner, function_tool, set_tracing_disabled

HISTORY = Path.home() / "history.json"


@function_tool
async def get_order(order_id: str) -> str:
    """Look an order up."""
    return f"Order {order_id} has shipped."


@function_tool
async def refund(order_id: str, cents: int) -> str:
    """Refund part of an order."""
    with Path("refunds.log").open("a") as log:
        log.write(f"{order_id} {cents}\n")
    return f"Refunded {cents} cents of order {order_id}."


async def main(prompt: str) -> None:
    set_tracing_disabled(True)
    agent = Agent(
        name="desk",
        model="gpt-4.1",
        instructions="You are the support desk of a tea shop.",
        tools=[get_order, refund],
    )
    history = json.loads(HISTORY.read_text()) if HISTORY.exists() else []
    result = Runner.run_streamed(agent, [*history, {"role": "user", "content": prompt}], max_turns=30)
    async for _ in result.stream_events():
        pass
    HISTORY.write_text(json.dumps(result.to_input_list()))
    print(result.final_output or "")


try:
    asyncio.run(main(sys.argv[1]))
finally:
    gc.freeze()
