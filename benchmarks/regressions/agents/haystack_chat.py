"""A support chat on Haystack, which streams its replies and tells the user when a run fails."""

import os
import sys

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"

from haystack.components.agents import Agent
from haystack.components.generators.chat import OpenAIChatGenerator
from haystack.core.errors import PipelineRuntimeError
from haystack.dataclasses import ChatMessage
from haystack.tools import tool


@tool
def look_up_order(order: str) -> str:
    """Look an order up."""
    return f"Order {order} has shipped."


@tool
def refund_order(order: str, amount: float) -> str:
    """Refund an order, by an amount in euros."""
    return f"Paid back {amount} euros for order {order}."


def show_progress(chunk):
    print(chunk.content, end="", file=sys.stderr)


agent = Agent(
    chat_generator=OpenAIChatGenerator(model="gpt-4.1"),
    tools=[look_up_order, refund_order],
    system_prompt="Help with orders.",
    streaming_callback=show_progress,
)
agent.warm_up()
try:
    print(agent.run(messages=[ChatMessage.from_user(sys.argv[1])])["last_message"].text)
except PipelineRuntimeError as error:
    print(f"Sorry, that did not work: {error.__cause__ or error}")
