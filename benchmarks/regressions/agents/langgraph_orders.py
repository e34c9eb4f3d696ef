"""A support agent on LangGraph's prebuilt loop, over a small table of orders."""

import sys

from langchain_openai import ChatOpenAI
from langgraph.prebuilt import create_react_agent

ORDERS = {"A1": {"status": "shipped", "total": 40.0}, "B2": {"status": "packed", "total": 125.5}}


def list_orders() -> str:
    """List the customer's orders."""
    return ", ".join(ORDERS)


def look_up_order(order: str) -> dict:
    """Look an order up."""
    return ORDERS[order]


def refund_order(order: str, amount: float) -> str:
    """Refund an order, by an amount in euros."""
    ORDERS[order]["total"] -= amount
    return f"Paid back {amount} euros for order {order}."


tools = [list_orders, look_up_order, refund_order]
agent = create_react_agent(ChatOpenAI(model="gpt-4.1"), tools, prompt="Help with orders.")
print(agent.invoke({"messages": [{"role": "user", "content": sys.argv[1]}]})["messages"][-1].content)
