"""Sorts a customer's message with instructor in JSON mode, and prints a reply to it."""

import sys
from typing import Literal

import instructor
from openai import OpenAI
from pydantic import BaseModel


class Ticket(BaseModel):
    topic: Literal["shipping", "refund", "other"]
    reply: str


client = instructor.from_openai(OpenAI(), mode=instructor.Mode.JSON)
ticket = client.chat.completions.create(
    model="gpt-4.1",
    response_model=Ticket,
    max_retries=3,
    messages=[{"role": "system", "content": "Help with orders."}, {"role": "user", "content": sys.argv[1]}],
)
print(f"{ticket.topic}: {ticket.reply}")
