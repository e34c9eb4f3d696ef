"""A support agent on smolagents. With `--code` its model acts by writing Python."""

import json
import sys

from smolagents import CodeAgent, OpenAIServerModel, ToolCallingAgent, tool


@tool
def look_up_order(order_id: str) -> str:
    """Look an order up.

    Args:
        order_id: The number of the order.
    """
    return f"Order {order_id} has shipped."


@tool
def refund_order(order_id: str, reason: str) -> str:
    """Refund an order.

    Args:
        order_id: The number of the order.
        reason: Why the customer wants a refund.
    """
    return f"Order {order_id} is refunded: {reason}"


*options, prompt = sys.argv[1:]
agent = (CodeAgent if "--code" in options else ToolCallingAgent)(
    tools=[look_up_order, refund_order], model=OpenAIServerModel("gpt-4.1"), instructions="Help with orders."
)
# The framework's own log comes first on stdout.
print(json.dumps({"answer": str(agent.run(prompt))}))
