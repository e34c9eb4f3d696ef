"""The dialects: each provider's protocol, read into neutral form and written from it."""

from parity.base.patterns import fill
from parity.model.dialects.anthropic import Anthropic
from parity.model.dialects.base import Dialect
from parity.model.dialects.bedrock import Bedrock
from parity.model.dialects.chat import Chat
from parity.model.dialects.gemini import Gemini
from parity.model.dialects.interactions import Interactions
from parity.model.dialects.ollama import Ollama
from parity.model.dialects.responses import Responses

# The first one also gives the error body for a request that belongs to no dialect.
DIALECTS: list[type[Dialect]] = [Chat, Responses, Anthropic, Gemini, Ollama, Interactions, Bedrock]


def provider_variables(base_url: str) -> dict[str, str]:
    """Return the environment variables that point every provider's SDKs at `base_url`, with dummy keys."""
    variables = {}
    for dialect in DIALECTS:
        for name, template in dialect.environment.items():
            variables[name] = fill(template, {"base_url": base_url})
    return variables
