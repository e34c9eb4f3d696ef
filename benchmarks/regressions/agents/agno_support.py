"""A support agent on Agno. With `--stateless` it uses Responses, and OpenAI stores nothing."""

import json
import sys
from pathlib import Path

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat, OpenAIResponses
from agno.run.base import RunStatus


def look_up_order(order_id: str) -> str:
    """Look an order up.

    Args:
        order_id: The number of the order.
    """
    return f"Order {order_id} has shipped."


def refund_order(order_id: str, reason: str) -> str:
    """Refund an order.

    Args:
        order_id: The number of the order.
        reason: Why the customer wants a refund.
    """
    return f"Order {order_id} is refunded: {reason}"


*options, prompt = sys.argv[1:]
agent = Agent(
    id="support",
    model=OpenAIResponses(id="gpt-5", store=False) if "--stateless" in options else OpenAIChat(id="gpt-5"),
    instructions="Help with orders.",
    tools=[look_up_order, refund_order],
    db=SqliteDb(db_file=str(Path.home() / "support.db")),
    session_id="customer",
    add_history_to_context=True,
    telemetry=False,
)
run = agent.run(prompt)
if run.status == RunStatus.error:
    sys.exit(f"The run failed: {run.content}")
usage = {name: count for name, count in run.metrics.to_dict().items() if name.endswith("_tokens")}
print(json.dumps({"answer": run.content, "usage": usage}))
