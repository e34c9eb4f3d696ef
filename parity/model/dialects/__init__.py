"""The providers' protocols, one file each."""

from parity.model.dialects.anthropic import Anthropic
from parity.model.dialects.base import Dialect
from parity.model.dialects.chat import Chat
from parity.model.dialects.gemini import Gemini
from parity.model.dialects.ollama import Ollama
from parity.model.dialects.responses import Responses

# The first one also words the errors that belong to no dialect.
DIALECTS: list[type[Dialect]] = [Chat, Responses, Anthropic, Gemini, Ollama]
