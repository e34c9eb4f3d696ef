"""A service's response as data: one document, a list of events, or text."""

import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import deepcopy

from parity.base import Json, jsontext
from parity.run.services.request_fields import content_as_fields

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
# A nanoid, or a long run after any prefix. UUIDs and ULIDs have 32 and 26 characters, and are masked anyway.
_RANDOM_ID = re.compile(r"(?=.*[A-Z])[\w-]{21}|([a-z]+[-_])?(?!.{26}$|.{32}$)[0-9A-Za-z]{16,}")
_Place = tuple[dict[str, Json], str]


def body_fields(kind: str, data: bytes) -> dict[str, Json]:
    text = data.decode("utf-8", "surrogateescape")
    if kind == "text/event-stream":
        events, stray = _server_sent(text)
        # Many services send bare text under this type, and their clients read it.
        if events or not stray:
            return {"events": _joined(events)} | ({"outside_events": stray} if stray else {})
    content = content_as_fields(data) if data else {}
    lines = [line for line in text.split("\n") if line.strip()]
    if _LINES.search(kind) or (kind == "application/json" and "text" in content and len(lines) > 1):
        return {"events": _joined(_event(line.removesuffix("\r")) for line in lines)}
    _respell_ids(content.get("json"))
    return content


def as_output(body: dict[str, Json]) -> str:
    """What `final_text` looks in: the text, or a line for each document."""
    if "events" in body:
        return "".join(jsontext.canonical(event["data"]) + "\n" for event in body["events"])
    return jsontext.canonical(body["json"]) if "json" in body else body.get("text") or body.get("sha256", "")


def _server_sent(text: str) -> tuple[list[dict[str, Json]], list[str]]:
    """The events as a browser reads them, and the lines that it would drop, less comments."""
    events: list[dict[str, Json]] = []
    name, data, stray = "", list[str](), list[str]()
    for line in re.split(r"\r\n|\r|\n", re.sub(r"(\r\n|\r|\n)\Z", "", text.removeprefix("\ufeff"), count=1)):
        key, _, value = line.partition(":")
        if key == "event":
            name = value.removeprefix(" ")
        elif key == "data":
            data.append(value.removeprefix(" "))
        elif not line:
            if data:
                events.append(({} if name in ("", "message") else {"event": name}) | _event("\n".join(data)))
            name, data = "", []
        elif key not in ("", "id", "retry"):
            stray.append(line)
    return events, stray + [f"data: {each}" for each in data]


def _event(text: str) -> dict[str, Json]:
    with suppress(ValueError):
        if text.lstrip()[:1] in ("{", "[", '"'):
            _respell_ids(data := jsontext.loads(text))
            # To a client, `[DONE]` in quotes is not `[DONE]`.
            return {"data": data} | ({"quoted": True} if isinstance(data, str) else {})
    return {"data": text}


def _respell_ids(data: Json) -> None:
    """An id that a protocol has the server make up becomes a UUID, of which masking keeps the identity."""
    match data:
        case {"object": "chat.completion" | "chat.completion.chunk"}:
            keys = ["id"]
        case {"type": str(kind)} if re.fullmatch(r"(text|reasoning)-(start|delta|end)", kind):
            keys = ["id"]
        case {"type": str(kind)} if re.match(r"start$|(TEXT_MESSAGE|TOOL_CALL|REASONING)_", kind):
            keys = ["messageId", "parentMessageId"]
        case _:
            return
    for key in keys:
        if isinstance(data.get(key), str) and (found := _RANDOM_ID.fullmatch(data[key])):
            data[key] = f"{found[1] or ''}{uuid.UUID(jsontext.digest(found[0]) * 2, version=4)}"


def _joined(events: Iterable[dict[str, Json]]) -> list[Json]:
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
            for holder, key in _edges(rest["data"]):
                holder.pop(key, None)
            frame = jsontext.canonical(rest)
        if frame is None or frame != last or not _carry_on(joined[-1][0]["data"], event["data"]):
            joined.append((event, []))
        joined[-1][1].append(piece)
        last = frame
    for event, pieces in joined:
        if len(pieces) > 1 and (place := _place_of_piece(event)):
            place[0][place[1]] = "".join(pieces)
    return [event for event, _ in joined]


def _edges(data: Json) -> list[_Place]:
    """The two keys by which a protocol tells the first piece of a text, and the last."""
    match data:
        case {"choices": [{"delta": dict(delta)} as choice]}:
            return [(delta, "role"), (choice, "finish_reason")]
        case {"result": {"artifactUpdate": dict(update)}}:
            return [(update, "append"), (update, "lastChunk")]
    return []


def _carry_on(first: Json, later: Json) -> bool:
    """Whether the later piece belongs to the first, which then ends as that one does."""
    if not (edges := _edges(first)):
        return True
    (head, opens), (tail, closes) = edges
    (later_head, _), (later_tail, _) = _edges(later)
    opening = later_head.get(opens)
    # In A2A, a piece without `append` replaces the text so far.
    goes_on = opening is True if opens == "append" else opening in (None, head.get(opens))
    if tail.get(closes) or not goes_on:
        return False
    if closes in later_tail:
        tail[closes] = later_tail[closes]
    return True


def _place_of_piece(event: dict[str, Json]) -> _Place | None:
    data = event["data"]
    is_marked = bool(
        _PIECE.search(f"{event.get('event')} {data.get('type') if isinstance(data, dict) else ''}")
    )
    if isinstance(data, str):
        return (event, "data") if is_marked else None
    places = list(_pieces(data, is_marked or bool(_edges(data))))
    return places[0] if len(places) == 1 else None


def _pieces(value: Json, is_marked: bool) -> Iterator[_Place]:
    for item in value if isinstance(value, list) else ():
        yield from _pieces(item, is_marked)
    for key, item in value.items() if isinstance(value, dict) else ():
        is_within = is_marked or bool(_PIECE.search(key))
        if isinstance(item, str) and key in _TEXT_KEYS and is_within:
            yield value, key
        yield from _pieces(item, is_within)
