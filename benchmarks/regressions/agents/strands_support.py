"""A support agent on Strands Agents, which keeps its session in the home.

It speaks Responses. With `--fallback` it asks Gemini, and Claude when Gemini fails. With `--context` each
call of the model is told the terms of the shop.
"""

import sys
from pathlib import Path

from strands import Agent, models, tool
from strands.models.routing import ModelRouter
from strands.session import FileSessionManager
from strands.vended_plugins.context_injector import ContextInjector

*options, prompt = sys.argv[1:]


@tool
def look_up_order(order: str) -> str:
    """Look an order up.

    Args:
        order: The order's number.
    """
    return f"Order {order} has shipped."


@tool
def refund_order(order: str, amount: float) -> str:
    """Refund an order.

    Args:
        order: The order's number.
        amount: How much to pay back, in euros.
    """
    return f"Paid back {amount} euros for order {order}."


if "--fallback" in options:
    gemini = models.GeminiModel(model_id="gemini-2.5-flash")
    model = ModelRouter([gemini, models.AnthropicModel(model_id="claude-sonnet-4-5", max_tokens=4096)])
else:
    model = models.OpenAIResponsesModel(model_id="gpt-5")

context = ContextInjector(lambda _: "Refunds are possible for 30 days.", trigger="everyTurn")
agent = Agent(
    model=model,
    system_prompt="Help with orders.",
    tools=[look_up_order, refund_order],
    plugins=[context] if "--context" in options else [],
    session_manager=FileSessionManager("support", storage_dir=str(Path.home() / ".support")),
    callback_handler=None,
)
print(agent(prompt))
