"""A small order desk on Pydantic AI, which keeps its history in the home folder."""

import sys
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessagesTypeAdapter

ORDERS = {"A-17": "delivered", "A-18": "on its way"}
desk = Agent("openai-chat:gpt-4.1", instructions="You look after orders.")


@desk.tool_plain
def look_up(order_id: str) -> str:
    """Look up an order, such as A-17."""
    return ORDERS.get(order_id, "No such order.")


@desk.tool_plain
def refund(order_id: str, cents: int) -> str:
    """Refund part of an order."""
    return f"Refunded {cents} cents of order {order_id}."


if __name__ == "__main__":
    store = Path.home() / "history.json"
    history = ModelMessagesTypeAdapter.validate_json(store.read_bytes()) if store.exists() else []
    result = desk.run_sync(sys.argv[1], message_history=history)
    store.write_bytes(result.all_messages_json())
    print(result.output)
