"""An agent on Google's Agent Development Kit that sorts support tickets, with an OpenAI model."""

import asyncio
import os
import sys
from typing import Literal

# LiteLLM would otherwise download its table of prices on import.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

from google.adk.agents import LlmAgent
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner
from google.genai import types
from pydantic import BaseModel


class Ticket(BaseModel):
    team: Literal["billing", "shipping", "other"]
    summary: str


async def main():
    model = LiteLlm(model="openai/gpt-4.1")
    agent = LlmAgent(name="triage", model=model, instruction="Sort the ticket.", output_schema=Ticket)
    runner = InMemoryRunner(agent, app_name="support")
    session = await runner.session_service.create_session(app_name="support", user_id="customer")
    message = types.Content(role="user", parts=[types.Part(text=sys.argv[1])])
    async for event in runner.run_async(user_id="customer", session_id=session.id, new_message=message):
        if event.is_final_response() and event.content:
            print("".join(part.text or "" for part in event.content.parts or [] if not part.thought))


asyncio.run(main())
