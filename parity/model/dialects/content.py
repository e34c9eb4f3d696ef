"""Message content in any dialect's spelling, as text."""

import hashlib
import re
from dataclasses import replace
from itertools import groupby

from parity.base import Json, jsontext
from parity.model.conversation import BadRequest, Item
from parity.model.dialects.arguments import as_text

_TEXT_TYPES = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
_MEDIA_TYPES = ("image", "image_url", "input_image", "input_audio", "file", "input_file", "document")
_DATA_KEYS = ("data", "url", "image_url", "file_data")
_DATA_URL = re.compile(r"data:([^,;]*)[^,]*,(.*)", re.DOTALL)
# Holds the place of a message in which the model said nothing, until `less_empty_replies` counts it.
EMPTY_REPLY = Item("assistant")


def string(value: Json, what: str) -> str:
    """`value`, which must be a string or absent."""
    if value is not None and not isinstance(value, str):
        raise BadRequest(f'"{what}" must be a string.')
    return value or ""


def array(value: Json, what: str) -> list[Json]:
    """`value`, which must be an array or absent."""
    if value is not None and not isinstance(value, list):
        raise BadRequest(f'"{what}" must be an array.')
    return value or []


def without(document: dict[str, Json], *keys: str) -> dict[str, Json]:
    """`document` less `keys`, nulls and cache hints."""
    dropped = (*keys, "cache_control")
    return {key: value for key, value in document.items() if value is not None and key not in dropped}


def texts(content: Json) -> list[str]:
    """The text of each part of `content`: a string, a list of parts, or nothing."""
    if isinstance(content, str):
        return [content]
    return [_part_text(part) for part in array(content, "content")]


def text(content: Json) -> str:
    return "".join(texts(content))


def message(role: Json, parts: list[str]) -> list[Item]:
    """The item for a message. Only a user's message counts when it is empty."""
    joined = "".join(parts)
    if role == "user":
        filled = tuple(part for part in parts if part)
        return [Item("user", joined, filled if len(filled) > 1 else ())]
    if role not in ("assistant", "system", "developer"):
        raise BadRequest(f"{jsontext.dumps(role)} is not a role.")
    return [Item("assistant" if role == "assistant" else "system", joined)] if joined else []


def mixed_message(role: Json, pieces: list[str | Item]) -> list[Item]:
    """A message in which runs of text lie between calls, results or reasoning."""
    items: list[Item] = []
    run: list[str] = []
    for piece in pieces:
        if isinstance(piece, str):
            run.append(piece)
        else:
            items += [*(message(role, run) if run else []), piece]
            run = []
    return items + message(role, run) if run or not items else items


def labelled(items: list[Item], name: Json, phase: Json = None) -> list[Item]:
    """One message's items, with its `name` and `phase` on its text, or else on its first call."""
    first = next((at for at, item in enumerate(items) if item.kind in ("user", "assistant", "call")), None)
    if first is None or not (name or phase):
        return items
    marked = replace(items[first], author=as_text(name), phase=as_text(phase))
    return [*items[:first], marked, *items[first + 1 :]]


def is_empty_reply(role: Json, items: list[Item]) -> bool:
    """For a dialect in which each of the model's messages is a whole reply."""
    return role == "assistant" and all(item.kind == "reasoning" for item in items)


def less_empty_replies(items: list[Item]) -> tuple[list[Item], int]:
    """For a dialect that spreads a reply over several messages: an empty one counts only if all are."""
    runs = [[*run] for _, run in groupby(items, lambda item: item.kind in ("assistant", "reasoning", "call"))]
    count = sum(len(run) for run in runs if all(item == EMPTY_REPLY for item in run))
    return [item for item in items if item != EMPTY_REPLY], count


def stand_in(media_type: str, data: str, details: dict[str, Json] | None = None) -> str:
    """Text in place of base64 `data`. It changes whenever the data does."""
    digest = hashlib.sha256(standard_base64(data).encode("utf-8", "surrogatepass")).hexdigest()[:16]
    return f"[{media_type} sha256:{digest}{' ' + jsontext.canonical(details) if details else ''}]"


def cited(text: str, urls: list[str]) -> str:
    """A text with the sources that came back with it."""
    return text + "".join(f"[cites {url}]" for url in urls)


def standard_base64(data: str) -> str:
    """Google's SDKs send the URL-safe alphabet, with or without padding."""
    return data.replace("-", "+").replace("_", "/").rstrip("=")


def _part_text(part: Json) -> str:
    if isinstance(part, str):
        return part
    kind = part.get("type")
    if kind in _TEXT_TYPES:
        return string(part["text"], "text")
    return (_media(part) if kind in _MEDIA_TYPES else None) or jsontext.canonical(without(part))


def _media(part: dict[str, Json]) -> str | None:
    """The stand-in for a part that carries its data, whichever key a dialect nests that under."""
    fields = without(part, "type")
    for key in (part["type"], "source"):
        if isinstance(fields.get(key), dict):
            fields |= without(fields.pop(key))
    if fields.get("detail") == "auto":
        del fields["detail"]
    key = next((key for key in _DATA_KEYS if isinstance(fields.get(key), str)), None)
    if key is None or fields.pop("type", "base64") != "base64":
        return None
    data = fields.pop(key)
    if url := _DATA_URL.fullmatch(data):
        return stand_in(url[1], url[2], fields)
    if key.endswith("url"):
        return None
    return stand_in(str(fields.pop("media_type", part["type"])), data, fields)
