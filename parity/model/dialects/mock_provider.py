"""The key, model name, dates and limits of every mock provider. They are fixed, so that runs agree."""

from parity.base import Json, jsontext

DUMMY_KEY = "parity-dummy-key"
# The one entry of a model list. Any other name is served too.
MODEL = "parity-model"
CREATED = 1_735_689_600
CREATED_TEXT = "2025-01-01T00:00:00Z"
CONTEXT_TOKENS = 1_000_000
OUTPUT_TOKENS = 64_000
# The length of the conversation, as a context overflow error reports it.
TOO_MANY_TOKENS = CONTEXT_TOKENS + 1000


def count_tokens(body: Json) -> int:
    """Estimate one token for every four characters, which is the usual rule of thumb."""
    return max(len(jsontext.canonical(body)) // 4, 1)
