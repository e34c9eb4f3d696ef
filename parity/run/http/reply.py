"""A service's response as data: one document, a list of events, or text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy

from parity.base import Json, jsontext
from parity.run.services.sent import content_of

_LINES = re.compile(r"nd-?json|jsonl|json-?lines|stream\+json")
# Only where an event says that it holds a piece. Two whole messages are never joined.
_PIECE = re.compile(r"delta|chunk|token", re.IGNORECASE)
_TEXT_KEYS = {
    "delta",
    "text",
    "content",
    "token",
    "chunk",
    "arguments",
    "inputTextDelta",
    "reasoning_content",
}
# When a piece was sent is as much chance as where it was cut.
_CLOCKS = ("timestamp", "created")


def body_fields(kind: str, data: bytes) -> dict[str, Json]:
    text = data.decode("utf-8", "surrogateescape")
    if kind == "text/event-stream":
        return {"events": _joined(_server_sent(text))}
    content = content_of(data) if data else {}
    lines = [line for line in text.split("\n") if line.strip()]
    if _LINES.search(kind) or (kind == "application/json" and "text" in content and len(lines) > 1):
        return {"events": _joined({"data": _parsed(line.removesuffix("\r"))} for line in lines)}
    return content


def as_output(body: dict[str, Json]) -> str:
    """What `final_text` looks in: the text, or a line for each document."""
    if "events" in body:
        return "".join(jsontext.canonical(event["data"]) + "\n" for event in body["events"])
    return jsontext.canonical(body["json"]) if "json" in body else body.get("text") or body.get("sha256", "")


def _server_sent(text: str) -> Iterator[dict[str, Json]]:
    """As a browser reads them, so an event that no blank line ends is lost."""
    name, data = "", list[str]()
    for line in re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))[:-1]:
        key, _, value = line.partition(":")
        if key == "event":
            name = value.removeprefix(" ")
        elif key == "data":
            data.append(value.removeprefix(" "))
        elif not line:
            if data:
                yield ({} if name in ("", "message") else {"event": name}) | {
                    "data": _parsed("\n".join(data))
                }
            name, data = "", []


def _parsed(text: str) -> Json:
    with suppress(ValueError):
        if text.lstrip()[:1] in ("{", "[", '"'):
            return jsontext.loads(text)
    return text


def _joined(events: Iterator[dict[str, Json]]) -> list[Json]:
    """Where a stream cuts its text is spelling, so pieces in a row that are otherwise alike become one."""
    joined: list[tuple[Json, list[str]]] = []
    last: str | None = None
    for event in events:
        rest = deepcopy(event)
        frame, piece = None, ""
        if place := _place_of_piece(rest):
            piece, place[0][place[1]] = place[0][place[1]], ""
            for key in _CLOCKS if isinstance(rest["data"], dict) else ():
                rest["data"].pop(key, None)
            frame = jsontext.canonical(rest)
        if frame is None or frame != last:
            joined.append((event, []))
        joined[-1][1].append(piece)
        last = frame
    for event, pieces in joined:
        if len(pieces) > 1 and (place := _place_of_piece(event)):
            place[0][place[1]] = "".join(pieces)
    return [event for event, _ in joined]


def _place_of_piece(event: dict[str, Json]) -> tuple[dict[str, Json], str] | None:
    data = event["data"]
    is_marked = bool(
        _PIECE.search(f"{event.get('event')} {data.get('type') if isinstance(data, dict) else ''}")
    )
    if isinstance(data, str):
        return (event, "data") if is_marked else None
    places = list(_pieces(data, is_marked))
    return places[0] if len(places) == 1 else None


def _pieces(value: Json, is_marked: bool) -> Iterator[tuple[dict[str, Json], str]]:
    for item in value if isinstance(value, list) else ():
        yield from _pieces(item, is_marked)
    for key, item in value.items() if isinstance(value, dict) else ():
        is_within = is_marked or bool(_PIECE.search(key))
        if isinstance(item, str) and key in _TEXT_KEYS and is_within:
            yield value, key
        yield from _pieces(item, is_within)
