"""A front desk on the OpenAI Agents SDK, which hands refunds over to a second agent."""

import sys

from agents import Agent, Runner, function_tool, set_tracing_disabled


@function_tool
def look_up_order(order: str) -> str:
    """Look an order up."""
    return f"Order {order} has shipped."


@function_tool
def refund_order(order: str, amount: float) -> str:
    """Refund an order, by an amount in euros."""
    return f"Paid back {amount} euros for order {order}."


set_tracing_disabled(True)
refunds = Agent("refunds", instructions="Settle refunds.", model="gpt-5", tools=[refund_order])
desk = Agent(
    "desk", instructions="Help with orders.", model="gpt-5", tools=[look_up_order], handoffs=[refunds]
)
print(Runner.run_sync(desk, sys.argv[1]).final_output)
