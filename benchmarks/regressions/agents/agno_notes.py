"""An agent on Agno that keeps notes in the files of its working folder."""

import sys
from pathlib import Path

from agno.agent import Agent
from agno.models.openai import OpenAIChat
from agno.tools.file import FileTools

agent = Agent(
    model=OpenAIChat(id="gpt-4.1"),
    instructions="Keep the user's notes in files.",
    tools=[FileTools(base_dir=Path.cwd())],
    telemetry=False,
)
print(agent.run(sys.argv[1]).content)
