"""The `llm` command with two tools for orders and its own tool for the time. It continues its last chat."""

import sys

from llm.cli import cli

FUNCTIONS = '''
def look_up_order(order: str) -> str:
    """Look an order up."""
    return f"Order {order} has shipped."


def refund_order(order: str, amount: float) -> str:
    """Refund an order, by an amount in euros."""
    return f"Paid back {amount} euros for order {order}."
'''

tools = ["--functions", FUNCTIONS, "--tool", "llm_time"]
model = ["--model", "gpt-4.1", "--system", "Help with orders."]
cli(["prompt", *model, *tools, "--continue", "--", sys.argv[1]])
