"""The same agent as desk.py, on LangChain, which traces to LangSmith by itself."""

import sys
import uuid

from langchain.agents import create_agent
from langchain_core.tracers.langchain import wait_for_all_tracers

tickets = {}


def open_ticket(email: str) -> dict:
    """Open a ticket."""
    tickets[ticket := str(uuid.uuid4())] = email
    return {"id": ticket}


def close_ticket(ticket: str) -> dict:
    """Close a ticket."""
    return {"told": tickets.pop(ticket, "nobody")}


agent = create_agent("openai:gpt-4.1", [open_ticket, close_ticket], system_prompt="You are a help desk.")
print(agent.invoke({"messages": [sys.argv[2]]})["messages"][-1].content)
wait_for_all_tracers()
