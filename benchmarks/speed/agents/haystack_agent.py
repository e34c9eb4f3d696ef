"""A small order desk on Haystack."""

import os
import sys

from haystack.components.agents import Agent
from haystack.components.generators.chat import OpenAIChatGenerator
from haystack.dataclasses import ChatMessage
from haystack.tools import tool

ORDERS = {"A-17": "delivered", "A-18": "on its way"}


@tool
def look_up(order_id: str) -> str:
    """Look up an order, such as A-17."""
    return ORDERS.get(order_id, "No such order.")


model = OpenAIChatGenerator(model="gpt-4o-mini", api_base_url=os.environ["OPENAI_BASE_URL"])
agent = Agent(
    chat_generator=model, tools=[look_up], system_prompt="You look after orders.", max_agent_steps=20
)
print(agent.run(messages=[ChatMessage.from_user(sys.argv[1])])["messages"][-1].text)
