"""An agent on Agno and Claude that turns a customer's message into a ticket for a help desk's API."""

import sys

from agno.agent import Agent
from agno.models.anthropic import Claude
from pydantic import BaseModel


class Ticket(BaseModel):
    orderId: str
    summary: str
    isUrgent: bool


def look_up_order(order_id: str) -> str:
    """Look an order up.

    Args:
        order_id: The number of the order.
    """
    return f"Order {order_id} has shipped."


agent = Agent(
    model=Claude(id="claude-sonnet-4-5"),
    instructions="Write a ticket for the customer's message.",
    tools=[look_up_order],
    response_model=Ticket,
    telemetry=False,
)
ticket = agent.run(sys.argv[1]).content
# Agno hands back the bare text if it could not parse it.
print(ticket.model_dump_json() if isinstance(ticket, Ticket) else f"No ticket: {ticket}")
