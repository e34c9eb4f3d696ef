"""A smolagents CodeAgent with one tool. Its model acts by writing Python."""

import subprocess
import sys

from smolagents import CodeAgent, OpenAIServerModel, tool


@tool
def run_command(command: str) -> str:
    """Run a shell command, and give what it printed.

    Args:
        command: The command line.
    """
    done = subprocess.run(
        ["bash", "-c", command], capture_output=True, text=True, errors="replace", check=False
    )
    return done.stdout + done.stderr


agent = CodeAgent(tools=[run_command], model=OpenAIServerModel("gpt-4o"), verbosity_level=-1)
print(agent.run(sys.argv[1]))
