"""A shop's support desk, on Pydantic AI and FastAPI."""

import asyncio
import os
import uuid
from contextlib import asynccontextmanager
from typing import Literal

import asyncpg
import httpx
from fastapi import FastAPI, HTTPException
from pydantic import BaseModel
from pydantic_ai import Agent, ModelHTTPError, NativeOutput, RunContext
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, UserPromptPart


class Question(BaseModel):
    customer: str
    message: str


class Answer(BaseModel):
    reply: str
    status: Literal["resolved", "escalated"]


shop = httpx.AsyncClient(
    base_url=os.environ["SHOP_URL"], headers={"Authorization": f"Bearer {os.environ['SHOP_TOKEN']}"}
)
rater = Agent("openai:gpt-4.1-mini", instructions="Rate the priority of this ticket. Answer low or high.")
support = Agent(
    "openai:gpt-4.1",
    instructions="You are the support desk of a tea shop. Never refund more than the order's total.",
    deps_type=str,
    output_type=NativeOutput(Answer, strict=True),
    toolsets=[MCPToolset(os.environ["HELP_URL"], tool_error_behavior="failed")],
)


@support.tool
async def list_orders(ctx: RunContext[str], status: Literal["open", "delivered"]) -> list[str]:
    """List the ids of the customer's orders."""
    response = await shop.get("/orders", params={"customer": ctx.deps, "status": status})
    return response.raise_for_status().json()


@support.tool_plain
async def get_orders(order_ids: list[str]) -> dict[str, dict]:
    """Look up the total and the state of some orders."""
    responses = await asyncio.gather(*(shop.get(f"/orders/{order_id}") for order_id in order_ids))
    return dict(zip(order_ids, (response.raise_for_status().json() for response in responses), strict=True))


@support.tool_plain
async def refund(order_id: str, amount: float) -> dict:
    """Refund an amount in dollars."""
    headers = {"Idempotency-Key": str(uuid.uuid4())}
    for attempt in range(3):
        await asyncio.sleep(0.2 * attempt)
        response = await shop.post("/refunds", json={"order": order_id, "amount": amount}, headers=headers)
        if response.status_code != 503:
            break
    return response.raise_for_status().json()


@support.tool
async def open_ticket(ctx: RunContext[str], order_id: str, summary: str) -> dict:
    """Hand a problem to the staff."""
    priority = (await rater.run(summary)).output
    ticket = await app.state.db.fetchval(
        "insert into tickets (customer, order_id, summary, priority) values ($1, $2, $3, $4) returning id",
        ctx.deps,
        order_id,
        summary,
        priority,
    )
    return {"ticket": ticket, "priority": priority}


@asynccontextmanager
async def lifespan(app: FastAPI):
    async with asyncpg.create_pool(os.environ["DATABASE_URL"], min_size=1) as app.state.db, shop, support:
        yield


app = FastAPI(lifespan=lifespan)


@app.post("/chat")
async def chat(question: Question) -> Answer:
    rows = await app.state.db.fetch(
        "select role, content from messages where customer = $1 order by id", question.customer
    )
    history = [
        ModelRequest([UserPromptPart(content)]) if role == "user" else ModelResponse([TextPart(content)])
        for role, content in rows
    ]
    try:
        result = await support.run(question.message, message_history=history, deps=question.customer)
    except ModelHTTPError as error:
        raise HTTPException(502, "The model is not available.") from error
    await app.state.db.execute(
        "insert into messages (customer, role, content) values ($1, 'user', $2), ($1, 'assistant', $3)",
        question.customer,
        question.message,
        result.output.reply,
    )
    return result.output
