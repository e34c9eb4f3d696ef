"""What the rules look at, and ways to read a body of any shape without raising."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from parity.base import Json, jsontext
from parity.model.conversation import Item
from parity.model.reply import Reply

# The query travels among the headers, under a name that no real header can have.
QUERY = ":query"
# A rule's id, and a sentence on where the request breaks it.
Objection: TypeAlias = tuple[str, str]
# An object of the request, and its place there, such as `messages[3]`.
Placed: TypeAlias = tuple[str, dict[str, Json]]


@dataclass
class Excuses:
    """What the script served that no provider would. An agent that sends it back is not at fault."""

    # A body that parity did not spell may have held any of these.
    raw: bool = False
    _ids: Counter[str] = field(default_factory=Counter)
    _empty_reply: bool = False
    _blank_beside_calls: bool = False
    _odd_arguments: bool = False

    def note(self, reply: Reply) -> None:
        self._ids.update("" if reply.stream.omit_ids else call.id for call in reply.calls)
        self._odd_arguments |= not all(_is_object(call.args) for call in reply.calls)
        if (
            not (reply.text or "").strip()
            or reply.finish == "refusal"
            or not all(map(str.strip, reply.parts))
        ):
            self._empty_reply |= not reply.calls
            self._blank_beside_calls |= bool(reply.calls) and reply.text is not None

    def call_id(self, call_id: str, times: int = 1) -> bool:
        return self.raw or self._ids[call_id] >= times

    def blank(self, *, beside_calls: bool = False) -> bool:
        return self.raw or (self._blank_beside_calls if beside_calls else self._empty_reply)

    def arguments(self) -> bool:
        return self.raw or self._odd_arguments


@dataclass(frozen=True)
class Case:
    """One request, as it is held against the rules."""

    path: str
    headers: dict[str, str]
    body: dict[str, Json]
    # The whole conversation, with what the server kept. Empty where the request could not be read.
    items: list[Item]
    excuses: Excuses

    def has_key(self, header: str) -> bool:
        """In the provider's own header, or as a bearer token."""
        scheme, _, token = self.headers.get("authorization", "").partition(" ")
        return bool(self.headers.get(header) or (scheme.lower() == "bearer" and token.strip()))

    def unpaired(self, calls: dict[str, str], results: dict[str, str]) -> Iterator[Objection]:
        """Each is the place of a call or of a result, by call id."""
        if "" in calls and self.excuses.call_id(""):
            return
        for call_id, place in calls.items():
            if call_id not in results:
                yield "call_without_result", f"A call in {place} has no result where one must follow."
        for call_id, place in results.items():
            if call_id not in calls:
                yield "result_without_call", f"A result in {place} does not follow the call that it answers."


def fields(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}


def word(value: Json) -> str:
    return value if isinstance(value, str) else ""


def listed(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def placed(value: Json, place: str) -> list[Placed]:
    return [(f"{place}[{index}]", fields(each)) for index, each in enumerate(listed(value))]


def subschemas(schema: Json) -> Iterator[dict[str, Json]]:
    waiting = [schema]
    while waiting:
        if isinstance(each := waiting.pop(), dict):
            yield each
            waiting.append(each.get("items"))
            for key in ("properties", "$defs", "definitions"):
                waiting += fields(each.get(key)).values()
            for key in ("anyOf", "any_of", "oneOf", "allOf"):
                waiting += listed(each.get(key))


def _is_object(text: str) -> bool:
    try:
        return isinstance(jsontext.loads(text), dict)
    except ValueError:
        return False
