"""The request as the rules see it, and the checks that several providers share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from parity.base import Json
from parity.model.conversation import Item
from parity.model.rules.exemptions import Exemptions

# A rule's id, and a sentence that says where the request breaks the rule.
Objection: TypeAlias = tuple[str, str]


@dataclass(frozen=True)
class CheckedRequest:
    path: str
    headers: dict[str, str]
    body: dict[str, Json]
    # The whole conversation, with what the server stored. Empty where the request could not be read.
    items: list[Item]
    exemptions: Exemptions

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
