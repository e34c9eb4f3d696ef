"""A support desk on Strands Agents for Python. agent.mjs is its twin: change both or neither."""

# ruff: noqa: E402
import gc

gc.disable()  # Collections would take half of this short program's time.

import asyncio
import sys
from pathlib import Path

from strands import Agent, tool
from strands.models.openai import OpenAIModel
from strands.session import SnapshotSessionManager
from strands.storage import LocalFileStorage


@tool
async def get_order(order_id: str) -> str:
    """Look an order up.

    Args:
        order_id: The order.
    """
    return f"Order {order_id} has shipped."


@tool
async def refund(order_id: str, cents: int) -> str:
    """Refund part of an order.

    Args:
        order_id: The order.
        cents: The amount.
    """
    with Path("refunds.log").open("a") as log:
        log.write(f"{order_id} {cents}\n")
    return f"Refunded {cents} cents of order {order_id}."


async def main(prompt: str) -> None:
    agent = Agent(
        model=OpenAIModel(model_id="gpt-4.1"),
        system_prompt="You are the support desk of a tea shop.",
        tools=[get_order, refund],
        session_manager=SnapshotSessionManager("desk", storage=LocalFileStorage(f"{Path.home()}/sessions")),
        callback_handler=None,
    )
    result = await agent.invoke_async(prompt)
    print("".join(block.get("text", "") for block in result.message["content"]))


try:
    asyncio.run(main(sys.argv[1]))
finally:
    gc.freeze()
