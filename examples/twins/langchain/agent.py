"""A support desk on LangChain for Python. agent.mjs is its twin: change both or neither."""

# ruff: noqa: E402
import gc

gc.disable()  # Collections would take half of this short program's time.

import asyncio
import json
import sys
from pathlib import Path

from langchain.agents import create_agent
from langchain.tools import tool
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import HumanMessage, messages_from_dict, messages_to_dict

HISTORY = Path.home() / "history.json"


@tool
async def get_order(order_id: str) -> str:
    """Look an order up."""
    return f"Order {order_id} has shipped."


@tool
async def refund(order_id: str, cents: int) -> str:
    """Refund part of an order."""
    with Path("refunds.log").open("a") as log:
        log.write(f"{order_id} {cents}\n")
    return f"Refunded {cents} cents of order {order_id}."


async def main(prompt: str) -> None:
    agent = create_agent(
        model=ChatAnthropic(model="claude-sonnet-4-5", max_tokens=4096, max_retries=2, streaming=True),
        system_prompt="You are the support desk of a tea shop.",
        tools=[get_order, refund],
    )
    history = messages_from_dict(json.loads(HISTORY.read_text())) if HISTORY.exists() else []
    result = await agent.ainvoke({"messages": [*history, HumanMessage(prompt)]}, {"recursion_limit": 60})
    HISTORY.write_text(json.dumps(messages_to_dict(result["messages"])))
    print(result["messages"][-1].text)


try:
    asyncio.run(main(sys.argv[1]))
finally:
    gc.freeze()
