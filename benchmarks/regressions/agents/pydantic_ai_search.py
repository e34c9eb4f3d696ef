"""A delivery agent on Pydantic AI and Claude, which streams and keeps its history in the home.

It has the provider's web search beside its own tools.
"""

import sys
from pathlib import Path

from pydantic_ai import Agent, ModelMessagesTypeAdapter
from pydantic_ai.capabilities import WebSearch

HISTORY = Path.home() / ".delivery.json"

agent = Agent("anthropic:claude-sonnet-4-5", instructions="Help with deliveries.", capabilities=[WebSearch()])


@agent.tool_plain
def track_parcel(parcel: str) -> str:
    """Say where a parcel is."""
    return f"Parcel {parcel} is at the depot."


@agent.tool_plain
def move_delivery(parcel: str, day: str) -> str:
    """Have a parcel delivered on another day."""
    return f"Parcel {parcel} will come on {day}."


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
