"""A small agent on the OpenAI Agents SDK for Python. agent.mjs is its twin: change both or neither.

usage: agent.py [--chat] PROMPT
"""

import asyncio
import json
import sys
from pathlib import Path

from agents import Agent, Runner, function_tool, set_default_openai_api, set_tracing_disabled

HISTORY = Path.home() / ".example-agent-history.json"


# The tools are coroutines that never wait. The SDK would run plain functions in threads, where two
# calls of one reply could race, and the twin's calls cannot.
@function_tool
async def read(path: str) -> str:
    """Read a text file."""
    return Path(path).read_bytes().decode()


@function_tool
async def write(path: str, content: str) -> str:
    """Create or replace a text file."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.encode())
    return f"Wrote {path}"


@function_tool
async def edit(path: str, old: str, new: str) -> str:
    """Replace the first occurrence of some text in a file."""
    text = Path(path).read_bytes().decode()
    if old not in text:
        return f"{path} does not contain that text"
    Path(path).write_bytes(text.replace(old, new, 1).encode())
    return f"Edited {path}"


@function_tool
async def add(a: int, b: int) -> str:
    """Add two integers."""
    return str(a + b)


@function_tool
async def deploy() -> str:
    """Deploy the project."""
    # The log tells a tool that ran and raised from a call that the SDK refused.
    Path("deploy.log").write_bytes(b"started\n")
    raise RuntimeError("the server is down")


async def main(prompt: str, *, chat: bool) -> None:
    set_tracing_disabled(True)
    agent = Agent(
        name="assistant",
        model="gpt-4.1",
        instructions="You are a careful assistant. Use the tools to work in the current folder.",
        tools=[read, write, edit, add, deploy],
    )
    history = json.loads(HISTORY.read_bytes()) if HISTORY.exists() else []
    history.append({"role": "user", "content": prompt})
    if chat:
        set_default_openai_api("chat_completions")
        result = Runner.run_streamed(agent, history)
        async for _ in result.stream_events():
            pass
    else:
        result = await Runner.run(agent, history)
    HISTORY.write_text(json.dumps(result.to_input_list()))
    print(result.final_output or "")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[-1], chat="--chat" in sys.argv[1:-1]))
