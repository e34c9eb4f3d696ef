"""A coding agent on Deep Agents and Claude, which works on the files of its folder."""

import sys
from pathlib import Path

from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend

agent = create_deep_agent(
    model="anthropic:claude-sonnet-4-5",
    system_prompt="Help with the project in this folder.",
    backend=FilesystemBackend(root_dir=Path.cwd(), virtual_mode=True),
)
state = agent.invoke({"messages": [{"role": "user", "content": sys.argv[1]}]})
print(state["messages"][-1].text)
