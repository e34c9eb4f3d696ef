"""A shop's back-office agent on Pydantic AI and Bedrock, with three tools for each kind of record."""

import sys

from pydantic_ai import Agent, Tool

KINDS = ["order", "customer", "product", "invoice", "shipment", "refund", "coupon", "supplier"]


def tools_for(kind: str) -> list[Tool]:
    def look_up(number: str) -> str:
        return f"The {kind} {number} is open."

    def annotate(number: str, note: str) -> str:
        return f"Noted on {kind} {number}: {note}"

    def archive(number: str) -> str:
        return f"The {kind} {number} is archived."

    return [
        Tool(look_up, name=f"look_up_{kind}", description=f"Look one {kind} up."),
        Tool(annotate, name=f"annotate_{kind}", description=f"Add a note to one {kind}."),
        Tool(archive, name=f"archive_{kind}", description=f"Archive one {kind}."),
    ]


agent = Agent(
    "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    instructions="Help with the shop's records.",
    tools=[tool for kind in KINDS for tool in tools_for(kind)],
)
print(agent.run_sync(sys.argv[1]).output)
