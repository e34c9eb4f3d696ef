"""A support agent on smolagents, which can pay part of an order back."""

import json
import sys

from smolagents import OpenAIServerModel, ToolCallingAgent, tool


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


agent = ToolCallingAgent(tools=[look_up_order, refund_order], model=OpenAIServerModel("gpt-4.1"))
# The framework's own log comes first on stdout.
print(json.dumps({"answer": str(agent.run(sys.argv[1]))}))
