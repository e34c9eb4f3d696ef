"""A small order desk on LlamaIndex."""

import asyncio
import os
import sys

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI

ORDERS = {"A-17": "delivered", "A-18": "on its way"}


def look_up(order_id: str) -> str:
    """Look up an order, such as A-17."""
    return ORDERS.get(order_id, "No such order.")


async def main():
    model = OpenAI(model="gpt-4o-mini", api_base=os.environ["OPENAI_BASE_URL"])
    agent = FunctionAgent(llm=model, tools=[look_up], system_prompt="You look after orders.")
    print(await agent.run(sys.argv[1]))


asyncio.run(main())
