"""Where a request asks for caching. An agent moves its marks as it goes, so only the kind of place counts."""

from collections.abc import Iterator

from parity.base import Json
from parity.model.dialects.arguments import as_text

_DEFAULT_TTL = "5m"
# A mark may lie under these. Under any other key lies the agent's own data, such as arguments or a schema.
_HOLDERS = ("content", "output", "source", "tool_calls", "function", "tools")


def params(body: dict[str, Json]) -> dict[str, Json]:
    places = sorted(set(marks(body)))
    return {"cache_control": places} if places else {}


def marks(body: dict[str, Json]) -> Iterator[str]:
    """The place of each mark, in either provider's spelling, with its lifetime unless that is the default."""
    yield from _marks_in({"cache_control": body.get("cache_control")}, "request")
    yield from _marks_in([body.get("system"), body.get("instructions")], "system")
    yield from _marks_in(body.get("tools"), "tools")
    messages = body.get("messages") or body.get("input")
    for message in messages if isinstance(messages, list) else []:
        is_system = isinstance(message, dict) and message.get("role") in ("system", "developer")
        yield from _marks_in(message, "system" if is_system else "messages")


def _marks_in(value: Json, place: str) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _marks_in(each, place)
    elif isinstance(value, dict):
        if isinstance(mark := value.get("cache_control"), dict):
            ttl = as_text(mark.get("ttl") or _DEFAULT_TTL)
            yield place if ttl == _DEFAULT_TTL else f"{place} {ttl}"
        if isinstance(mark := value.get("prompt_cache_breakpoint"), dict):
            yield f"{place} {as_text(mark['ttl'])}" if mark.get("ttl") else place
        yield from _marks_in([value[key] for key in _HOLDERS if key in value], place)
