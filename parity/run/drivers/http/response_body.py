"""A service's response as data: one document, a list of events, or text."""

import re
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy

from parity.base import Json, jsontext
from parity.compare.facets.shared.event_order import is_event_among
from parity.model.request_bodies import content_as_fields

_JSON_LINES_TYPE = re.compile(r"nd-?json|jsonl|json-?lines|stream\+json")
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
_TIMESTAMP_KEYS = ("timestamp", "created")
# A nanoid, or a long run after any prefix. UUIDs and ULIDs have 32 and 26 characters, and are masked anyway.
_RANDOM_ID = re.compile(r"(?=.*[A-Z])[\w-]{21}|([a-z]+[-_])?(?!.{26}$|.{32}$)[0-9A-Za-z]{16,}")
# Long enough to be random, and not yet a UUID.
_ISSUED_ID = re.compile(
    r"(?=.*\d|.{12})(?!.*[0-9a-fA-F]{8}-?[0-9a-fA-F]{4}-?[47][0-9a-fA-F-]{19})[\w-]{8,200}"
)
_CHATKIT_ID = re.compile(rb"\b(?:thr|msg|tc|wf|tsk|atc|shcx)_[0-9a-f]{8}\b")
# For how many whole seconds the model has reasoned.
_CHATKIT_STOPWATCH = re.compile(rb'(?<="summary":\{"duration":)\d+')
# An object and one of its keys.
_Place = tuple[dict[str, Json], str]


def body_fields(
    content_type: str, data: bytes, ignored: Collection[str] = (), issued_ids: Collection[str] = ()
) -> dict[str, Json]:
    """Return a response's body as it is compared: less the `ignored` events, and with its ids as UUIDs.

    `issued_ids` are values that the server has handed out for later requests.
    """
    random_ids = [each.encode() for each in issued_ids if _ISSUED_ID.fullmatch(each)]
    if b'"thread.' in data:
        random_ids += _CHATKIT_ID.findall(data)
        data = _CHATKIT_STOPWATCH.sub(b"0", data)
    for each in sorted(set(random_ids), key=len, reverse=True):
        data = data.replace(each, _as_uuid(each.decode()).encode())
    fields = parsed_body(content_type, data)
    _replace_random_ids(fields.get("json"))
    if "events" in fields:
        events = [each for each in fields["events"] if not is_event_among(each, ignored)]
        for event in events:
            _replace_random_ids(event["data"])
        fields["events"] = _join_text_pieces(events)
    return fields


def parsed_body(content_type: str, data: bytes) -> dict[str, Json]:
    """Return a response's body under the key `events`, `json`, `text` or `sha256`."""
    text = data.decode("utf-8", "surrogateescape")
    if content_type == "text/event-stream":
        events, stray = _parse_server_sent_events(text)
        # Many services send bare text under this type, and their clients read it.
        if events or not stray:
            fields: dict[str, Json] = {"events": events}
            if stray:
                fields["outside_events"] = stray
            return fields
    content = content_as_fields(data) if data else {}
    lines = [line for line in text.split("\n") if line.strip()]
    is_unmarked_json_lines = content_type == "application/json" and "text" in content and len(lines) > 1
    if _JSON_LINES_TYPE.search(content_type) or is_unmarked_json_lines:
        return {"events": [_parse_event(line.removesuffix("\r")) for line in lines]}
    return content


def as_output(body: dict[str, Json]) -> str:
    """Return what `final_text` looks in: the text, or a line for each document."""
    if "events" in body:
        return "".join(jsontext.canonical(event["data"]) + "\n" for event in body["events"])
    if "json" in body:
        return jsontext.canonical(body["json"])
    return str(body.get("text") or body.get("sha256", ""))


def _parse_server_sent_events(text: str) -> tuple[list[dict[str, Json]], list[str]]:
    """Return the events as a browser reads them, and the lines that it would drop, less comments."""
    events: list[dict[str, Json]] = []
    stray: list[str] = []
    name = ""
    data: list[str] = []
    text = text.removeprefix("\ufeff")
    text = re.sub(r"(\r\n|\r|\n)\Z", "", text, count=1)
    for line in re.split(r"\r\n|\r|\n", text):
        key, _, value = line.partition(":")
        if key == "event":
            name = value.removeprefix(" ")
        elif key == "data":
            data.append(value.removeprefix(" "))
        elif not line:
            if data:
                named = {} if name in ("", "message") else {"event": name}
                events.append(named | _parse_event("\n".join(data)))
            name = ""
            data = []
        elif key not in ("", "id", "retry"):
            stray.append(line)
    return events, stray + [f"data: {each}" for each in data]


def _parse_event(text: str) -> dict[str, Json]:
    with suppress(ValueError):
        if text.lstrip()[:1] in ("{", "[", '"'):
            data = jsontext.loads(text)
            if isinstance(data, str):
                # To a client, `[DONE]` in quotes is not `[DONE]`.
                return {"data": data, "quoted": True}
            return {"data": data}
    return {"data": text}


def _replace_random_ids(data: Json) -> None:
    """Turn each id that a protocol has the server make up into a UUID, whose identity masking keeps."""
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
        value = data.get(key)
        found = _RANDOM_ID.fullmatch(value) if isinstance(value, str) else None
        if found:
            data[key] = _as_uuid(found[0])


def _as_uuid(random_id: str) -> str:
    prefix = re.match(r"([a-z]+[-_])?", random_id)
    return (prefix[0] if prefix else "") + str(uuid.UUID(jsontext.digest(random_id) * 2, version=4))


def _join_text_pieces(events: Iterable[dict[str, Json]]) -> list[Json]:
    """Join events in a row that differ only in a piece of text, since where a stream cuts it is spelling."""
    groups: list[tuple[Json, list[str]]] = []
    last_envelope = None
    for event in events:
        piece, envelope = _split_piece(event)
        is_alike = envelope is not None and envelope == last_envelope
        if not (is_alike and _merge_boundaries(groups[-1][0]["data"], event["data"])):
            groups.append((event, []))
        groups[-1][1].append(piece)
        last_envelope = envelope
    for event, pieces in groups:
        place = _place_of_piece(event) if len(pieces) > 1 else None
        if place:
            holder, key = place
            holder[key] = "".join(pieces)
    return [event for event, _ in groups]


def _split_piece(event: dict[str, Json]) -> tuple[str, str | None]:
    """Return an event's piece of text and, as JSON, the rest that the next piece must share.

    The rest is None for an event that holds no piece.
    """
    envelope = deepcopy(event)
    place = _place_of_piece(envelope)
    if not place:
        return "", None
    holder, key = place
    piece = holder[key]
    holder[key] = ""
    if isinstance(envelope["data"], dict):
        for key in _TIMESTAMP_KEYS:
            envelope["data"].pop(key, None)
    for holder, key in _boundary_keys(envelope["data"]):
        holder.pop(key, None)
    return piece, jsontext.canonical(envelope)


def _boundary_keys(data: Json) -> list[_Place]:
    """Return the two keys by which a protocol marks the first piece of a text, and the last."""
    match data:
        case {"choices": [{"delta": dict(delta)} as choice]}:
            return [(delta, "role"), (choice, "finish_reason")]
        case {"result": {"artifactUpdate": dict(update)}}:
            return [(update, "append"), (update, "lastChunk")]
    return []


def _merge_boundaries(first: Json, later: Json) -> bool:
    """Return whether the later piece continues the first. If so, give the first the later one's ending."""
    boundaries = _boundary_keys(first)
    if not boundaries:
        return True
    (head, start_key), (tail, end_key) = boundaries
    (later_head, _), (later_tail, _) = _boundary_keys(later)
    later_start = later_head.get(start_key)
    # In A2A, a piece without `append` replaces the text so far.
    continues = later_start is True if start_key == "append" else later_start in (None, head.get(start_key))
    if tail.get(end_key) or not continues:
        return False
    if end_key in later_tail:
        tail[end_key] = later_tail[end_key]
    return True


def _place_of_piece(event: dict[str, Json]) -> _Place | None:
    """Return where the event's piece of text is, if it has exactly one."""
    data = event["data"]
    data_type = data.get("type") if isinstance(data, dict) else ""
    is_marked = bool(_PIECE.search(f"{event.get('event')} {data_type}"))
    if isinstance(data, str):
        return (event, "data") if is_marked else None
    places = list(_piece_places(data, is_marked or bool(_boundary_keys(data))))
    return places[0] if len(places) == 1 else None


def _piece_places(value: Json, is_marked: bool) -> Iterator[_Place]:
    """Yield each place with text that the event, or a key on the way there, marks as a piece."""
    if isinstance(value, list):
        for item in value:
            yield from _piece_places(item, is_marked)
    elif isinstance(value, dict):
        for key, item in value.items():
            is_item_marked = is_marked or bool(_PIECE.search(key))
            if isinstance(item, str) and key in _TEXT_KEYS and is_item_marked:
                yield value, key
            yield from _piece_places(item, is_item_marked)
