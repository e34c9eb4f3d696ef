"""Finds the marks by which a request asks for prompt caching.

An agent moves its marks along as the conversation grows, so only the kind of place counts: the request, the
system prompt, the tools or the messages.
"""

from collections.abc import Iterable, Iterator

from parity.base import Json
from parity.model.dialects.arguments import as_text

DEFAULT_TTL = "5m"
# A mark may lie under these. Under any other key lies the agent's own data, such as arguments or a schema.
_CONTAINER_KEYS = ("content", "output", "source", "tool_calls", "function", "tools")


def cache_params(marks: Iterable[str]) -> dict[str, Json]:
    """Return the model setting that lists the places of the marks, or nothing if there is no mark."""
    places = sorted(set(marks))
    return {"cache_control": places} if places else {}


def find_cache_marks(body: dict[str, Json]) -> Iterator[str]:
    """Yield the place of each Anthropic or OpenAI mark, with its TTL unless that is the default."""
    yield from _marks_in({"cache_control": body.get("cache_control")}, "request")
    yield from _marks_in([body.get("system"), body.get("instructions")], "system")
    yield from _marks_in(body.get("tools"), "tools")
    messages = body.get("messages") or body.get("input")
    if not isinstance(messages, list):
        return
    for message in messages:
        is_system = isinstance(message, dict) and message.get("role") in ("system", "developer")
        yield from _marks_in(message, "system" if is_system else "messages")


def _marks_in(value: Json, place: str) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _marks_in(each, place)
    elif isinstance(value, dict):
        anthropic_mark = value.get("cache_control")
        if isinstance(anthropic_mark, dict):
            ttl = as_text(anthropic_mark.get("ttl") or DEFAULT_TTL)
            yield place if ttl == DEFAULT_TTL else f"{place} {ttl}"
        openai_mark = value.get("prompt_cache_breakpoint")
        if isinstance(openai_mark, dict):
            ttl = openai_mark.get("ttl") or ""
            yield f"{place} {as_text(ttl)}" if ttl else place
        children = [value[key] for key in _CONTAINER_KEYS if key in value]
        yield from _marks_in(children, place)
