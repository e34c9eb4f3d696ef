"""The providers' protocols, one file each."""

from parity.base.patterns import fill
from parity.model.dialects.anthropic import Anthropic
from parity.model.dialects.base import Dialect
from parity.model.dialects.bedrock import Bedrock
from parity.model.dialects.chat import Chat
from parity.model.dialects.gemini import Gemini
from parity.model.dialects.interactions import Interactions
from parity.model.dialects.ollama import Ollama
from parity.model.dialects.responses import Responses

# The first one also words the errors that belong to no dialect.
DIALECTS: list[type[Dialect]] = [Chat, Responses, Anthropic, Gemini, Ollama, Interactions, Bedrock]


def provider_variables(base_url: str) -> dict[str, str]:
    """What points every provider's SDKs at `base_url`, with dummy keys."""
    variables = {name: value for dialect in DIALECTS for name, value in dialect.environment.items()}
    return {name: fill(value, {"base_url": base_url}) for name, value in variables.items()}
