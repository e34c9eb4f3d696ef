"""The request as the rules see it, and the checks that several providers share."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from parity.base import Json
from parity.model.conversation import Item
from parity.model.rules.exemptions import Exemptions
from parity.model.rules.lenient_json import as_str

# A rule's id, and a sentence that says where the request breaks the rule.
Objection: TypeAlias = tuple[str, str]

# The names of models that neither OpenAI nor Anthropic serves, and a gateway's `vendor/model`.
_OTHER_MODELS = re.compile(
    r"(?i)^(?!arn:).*/|deepseek|qwen|llama|[sx]tral|gemini|gemma|grok|kimi|glm|minimax|gpt-oss"
)


@dataclass(frozen=True)
class CheckedRequest:
    path: str
    headers: dict[str, str]
    body: dict[str, Json]
    # The whole conversation, with what the server stored. Empty where the request could not be read.
    items: list[Item]
    exemptions: Exemptions

    @property
    def is_for_other_provider(self) -> bool:
        """Whether the model's name shows that the request is for a compatible provider."""
        model = as_str(self.body.get("model"))
        is_claude_elsewhere = "claude" in model and not self.path.endswith(("/messages", "Predict"))
        return is_claude_elsewhere or bool(_OTHER_MODELS.search(model))

    def has_key(self, header: str) -> bool:
        """Return whether there is an API key in the provider's own header, or as a bearer token."""
        scheme, _, token = self.headers.get("authorization", "").partition(" ")
        has_bearer_token = scheme.lower() == "bearer" and bool(token.strip())
        return has_bearer_token or bool(self.headers.get(header))

    def check_pairs(self, calls: dict[str, str], results: dict[str, str]) -> Iterator[Objection]:
        """Object to each call without a result, and the reverse. Both map a call id to its place."""
        if "" in calls and self.exemptions.allow_call_id(""):
            return
        for call_id, place in calls.items():
            if call_id not in results:
                yield "call_without_result", f"A call in {place} has no result where one must follow."
        for call_id, place in results.items():
            if call_id not in calls:
                yield "result_without_call", f"A result in {place} does not follow the call that it answers."
