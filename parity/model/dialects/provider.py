"""What every provider that we play says of itself. It is fixed, so that two runs get the same bytes."""

from parity.base import Json, jsontext

DUMMY_KEY = "parity-dummy-key"
# The one entry of a model list. Any other name is served too.
MODEL = "parity-model"
CREATED = 1_735_689_600
CREATED_TEXT = "2025-01-01T00:00:00Z"
CONTEXT_TOKENS = 1_000_000
OUTPUT_TOKENS = 64_000
# What an error says that a conversation came to.
TOO_MANY_TOKENS = CONTEXT_TOKENS + 1000


def count_tokens(body: Json) -> int:
    """A token for four characters, the usual rule of thumb."""
    return max(len(jsontext.canonical(body)) // 4, 1)
