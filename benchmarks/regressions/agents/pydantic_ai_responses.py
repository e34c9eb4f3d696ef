"""A support agent on Pydantic AI and Responses, which streams and keeps its history in the home."""

import sys
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models.openai import OpenAIResponsesModel

HISTORY = Path.home() / ".support.json"

agent = Agent(OpenAIResponsesModel("gpt-5"), instructions="Help with orders.")


@agent.tool_plain
def look_up_order(order: str) -> str:
    """Look an order up."""
    return f"Order {order} has shipped."


@agent.tool_plain
def refund_order(order: str, amount: float) -> str:
    """Refund an order, by an amount in euros."""
    return f"Paid back {amount} euros for order {order}."


async def show_progress(_, events):
    async for event in events:
        if event.event_kind == "function_tool_call":
            print(f"Calling {event.part.tool_name}", file=sys.stderr)


result = agent.run_sync(
    sys.argv[1],
    message_history=ModelMessagesTypeAdapter.validate_json(HISTORY.read_bytes()) if HISTORY.exists() else [],
    event_stream_handler=show_progress,
)
HISTORY.write_bytes(result.all_messages_json())
print(result.output)
