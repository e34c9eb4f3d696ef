"""A support agent on Pydantic AI, which keeps its history in the home.

It asks Claude, with thinking on. With `--deepseek` it asks DeepSeek through Responses. With `--stream` the
replies are streamed.
"""

import sys
from pathlib import Path

from pydantic_ai import Agent, ModelMessagesTypeAdapter

*options, prompt = sys.argv[1:]
HISTORY = Path.home() / ".support.json"

if "--deepseek" in options:
    from pydantic_ai.models.openai import OpenAIResponsesModel

    model, settings = OpenAIResponsesModel("deepseek-v4-flash", provider="deepseek"), None
else:
    model, settings = "anthropic:claude-sonnet-4-5", {"thinking": "low"}

agent = Agent(model, instructions="Help with orders.", model_settings=settings)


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
    prompt,
    message_history=ModelMessagesTypeAdapter.validate_json(HISTORY.read_bytes()) if HISTORY.exists() else [],
    event_stream_handler=show_progress if "--stream" in options else None,
)
HISTORY.write_bytes(result.all_messages_json())
print(result.output)
