"""An assistant on nanobot's own loop. It prints the messages that it sends to chats, and then its answer."""

import asyncio
import os
import sys
from pathlib import Path

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

from nanobot.agent.loop import AgentLoop
from nanobot.bus.queue import MessageBus
from nanobot.providers.custom_provider import CustomProvider


async def show_progress(text: str, **_: object) -> None:
    print(text, file=sys.stderr)


async def main() -> None:
    bus = MessageBus()
    provider = CustomProvider(os.environ["OPENAI_API_KEY"], os.environ["OPENAI_BASE_URL"], "gpt-4.1")
    agent = AgentLoop(bus=bus, provider=provider, workspace=Path.cwd())
    answer = await agent.process_direct(sys.argv[1], on_progress=show_progress)
    while bus.outbound_size:
        message = await bus.consume_outbound()
        print(f"Sent to {message.channel}:{message.chat_id}: {message.content}")
    print(answer)


asyncio.run(main())
