"""A support agent on Agno, which asks Claude on Bedrock."""

import sys

from agno.agent import Agent
from agno.models.aws import Claude


def look_up_order(order: str) -> str:
    """Look an order up."""
    return f"Order {order} has shipped."


def refund_order(order: str, amount: float) -> str:
    """Refund an order, by an amount in euros."""
    return f"Paid back {amount} euros for order {order}."


agent = Agent(
    model=Claude(id="us.anthropic.claude-sonnet-4-20250514-v1:0"),
    instructions="Help with orders.",
    tools=[look_up_order, refund_order],
    telemetry=False,
)
print(agent.run(sys.argv[1]).content)
