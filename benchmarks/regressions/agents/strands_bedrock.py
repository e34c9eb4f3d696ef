"""A support agent on Strands Agents and Bedrock, which keeps its session in the home."""

import sys
from pathlib import Path

from strands import Agent, tool
from strands.session import FileSessionManager


@tool
def look_up_order(order: str) -> str:
    """Look an order up.

    Args:
        order: The order's number.
    """
    return f"Order {order} has shipped."


@tool
def refund_order(order: str, amount: float) -> str:
    """Refund an order.

    Args:
        order: The order's number.
        amount: How much to pay back, in euros.
    """
    return f"Paid back {amount} euros for order {order}."


agent = Agent(
    model="openai.gpt-oss-120b-1:0",
    system_prompt="Help with orders.",
    tools=[look_up_order, refund_order],
    session_manager=FileSessionManager("support", storage_dir=str(Path.home() / ".support")),
    callback_handler=None,
)
print(agent(sys.argv[1]))
