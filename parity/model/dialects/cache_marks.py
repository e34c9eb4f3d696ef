"""Finds the marks by which a request asks for prompt caching, and gives them as settings."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from parity.base import Json, jsontext
from parity.model.dialects.arguments import as_text
from parity.model.dialects.json_fields import without

_DEFAULT_TTL = "5m"
# By the key of a mark, the field that every such mark has.
_PLAIN_MARKS = {
    "cache_control": ("type", "ephemeral"),
    "prompt_cache_breakpoint": ("mode", "explicit"),
    "cachePoint": ("type", "default"),
}
# A mark may lie under these. Under any other key lies the agent's own data, such as arguments or a schema.
_CONTAINER_KEYS = ("content", "output", "source", "tool_calls", "function", "tools")


class CacheMark(NamedTuple):
    # "request", "system", "tools" or "messages".
    place: str
    # Which entry of that place it is on, counted from the end, since agents move their marks along.
    position: int
    # Empty for the default.
    ttl: str
    other_fields: dict[str, Json]


def cache_params(marks: Iterable[CacheMark]) -> dict[str, Json]:
    """Return the settings for the marks.

    `cache_control` lists the places that have any. `cache_marks` lists each mark, unless every place has
    just one plain mark at its end.
    """
    marks = list(marks)
    if not marks:
        return {}
    places = sorted({f"{mark.place} {mark.ttl}".strip() for mark in marks})
    is_plain = all(mark.position == -1 and not mark.other_fields for mark in marks)
    if is_plain and len(marks) == len(places):
        return {"cache_control": places}
    return {"cache_control": places, "cache_marks": [_describe(mark) for mark in marks]}


def find_cache_marks(body: dict[str, Json]) -> Iterator[CacheMark]:
    """Yield each mark of a request to Anthropic or OpenAI."""
    yield from marks_in([{"cache_control": body.get("cache_control")}], "request")
    messages = body.get("messages") or body.get("input")
    system = []
    for given in (body.get("system"), body.get("instructions")):
        if isinstance(given, list):
            system += given
    conversation: list[Json] = []
    for message in messages if isinstance(messages, list) else []:
        is_system = isinstance(message, dict) and message.get("role") in ("system", "developer")
        entries = system if is_system else conversation
        entries.append(message)
    yield from marks_in(system, "system")
    yield from marks_in(body.get("tools"), "tools")
    yield from marks_in(conversation, "messages")


def marks_in(entries: Json, place: str) -> Iterator[CacheMark]:
    """Yield the marks in the list of a request's system blocks, tools or messages."""
    if not isinstance(entries, list):
        return
    for index, entry in enumerate(entries, -len(entries)):
        for key, mark in _marks_below(entry):
            ttl = as_text(mark.get("ttl"))
            if ttl == _DEFAULT_TTL and key != "prompt_cache_breakpoint":
                ttl = ""
            name, usual = _PLAIN_MARKS[key]
            other_fields = {name: None} | without(mark, "ttl")
            if other_fields[name] == usual:
                del other_fields[name]
            yield CacheMark(place, index, ttl, other_fields)


def _marks_below(value: Json) -> Iterator[tuple[str, dict[str, Json]]]:
    if isinstance(value, list):
        for each in value:
            yield from _marks_below(each)
    elif isinstance(value, dict):
        for key, child in value.items():
            if key in _PLAIN_MARKS and isinstance(child, dict):
                yield key, child
            elif key in _CONTAINER_KEYS:
                yield from _marks_below(child)


def _describe(mark: CacheMark) -> str:
    fields = jsontext.canonical(mark.other_fields) if mark.other_fields else ""
    return " ".join(filter(None, [f"{mark.place}[{mark.position}]", mark.ttl, fields]))
