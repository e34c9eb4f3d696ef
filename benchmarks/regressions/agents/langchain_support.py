"""A support agent on LangChain, which keeps its thread in the home.

With `--review` a refund waits for a line on stdin: yes, no, or the amount to pay in its place.
"""

import sys
from pathlib import Path

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

*options, prompt = sys.argv[1:]
THREAD = {"configurable": {"thread_id": "support"}}


def look_up_order(order: str) -> str:
    """Look an order up."""
    return f"Order {order} has shipped."


def refund_order(order: str, amount: float) -> str:
    """Refund an order, by an amount in euros."""
    return f"Paid back {amount} euros for order {order}."


def review(action: dict) -> dict:
    print(f"Allow {action['name']} with {action['args']}? (y, n or another amount)", file=sys.stderr)
    answer = sys.stdin.readline().strip().lower()
    if answer in ("y", "yes"):
        return {"type": "approve"}
    try:
        args = {**action["args"], "amount": float(answer)}
    except ValueError:
        return {"type": "reject"}
    return {"type": "edit", "edited_action": {"name": action["name"], "args": args}}


with SqliteSaver.from_conn_string(str(Path.home() / ".support.db")) as saver:
    agent = create_agent(
        "openai:gpt-4.1",
        tools=[look_up_order, refund_order],
        system_prompt="Help with orders.",
        middleware=[HumanInTheLoopMiddleware({"refund_order": True})] if "--review" in options else [],
        checkpointer=saver,
    )
    state = agent.invoke({"messages": [{"role": "user", "content": prompt}]}, THREAD)
    while waiting := state.get("__interrupt__"):
        decisions = [review(action) for action in waiting[0].value["action_requests"]]
        state = agent.invoke(Command(resume={"decisions": decisions}), THREAD)
print(state["messages"][-1].text)
