"""Reads the content of messages, in any dialect, into text and conversation items."""

import hashlib
import re
from dataclasses import replace
from itertools import groupby

from parity.base import Json, jsontext
from parity.model.conversation import BadRequest, Item
from parity.model.dialects.arguments import as_text
from parity.model.dialects.json_fields import expect_array, expect_string, merged, without

TEXT_TYPES = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
_MEDIA_TYPES = ("image", "image_url", "input_image", "input_audio", "file", "input_file", "document")
_DATA_KEYS = ("data", "url", "image_url", "file_data")
_DATA_URL = re.compile(r"data:([^,;]*)[^,]*,(.*)", re.DOTALL)
# Holds the place of a message in which the model said nothing, until `remove_empty_replies` counts it.
EMPTY_REPLY = Item("assistant")


def texts(content: Json) -> list[str]:
    """Return the text of each part of `content`, which is a string, a list of parts, or None."""
    if isinstance(content, str):
        return [content]
    return [_part_text(part) for part in expect_array(content, "content")]


def text(content: Json) -> str:
    """Return the text of all parts of `content`, joined."""
    return "".join(texts(content))


def message_items(role: Json, parts: list[str]) -> list[Item]:
    """Return the one item for a message of text. An empty message gives none, unless it is the user's."""
    joined = "".join(parts)
    if role == "user":
        nonempty = tuple(part for part in parts if part)
        return [Item("user", joined, nonempty if len(nonempty) > 1 else ())]
    if role not in ("assistant", "system", "developer"):
        raise BadRequest(f"{jsontext.dumps(role)} is not a role.")
    if not joined:
        return []
    return [Item("assistant" if role == "assistant" else "system", joined)]


def mixed_message_items(role: Json, pieces: list[str | Item]) -> list[Item]:
    """Return the items for a message in which runs of text lie between calls, results or reasoning."""
    items: list[Item] = []
    pending_texts: list[str] = []
    for piece in pieces:
        if isinstance(piece, str):
            pending_texts.append(piece)
            continue
        if pending_texts:
            items += message_items(role, pending_texts)
            pending_texts = []
        items.append(piece)
    if pending_texts or not items:
        items += message_items(role, pending_texts)
    return items


def with_author(items: list[Item], name: Json, phase: Json = None) -> list[Item]:
    """Return one message's items with its `name` and `phase` on its text, or else on its first call."""
    if not name and not phase:
        return items
    for index, item in enumerate(items):
        if item.kind in ("user", "assistant", "call"):
            labelled = replace(item, author=as_text(name), phase=as_text(phase))
            return [*items[:index], labelled, *items[index + 1 :]]
    return items


def is_empty_reply(role: Json, items: list[Item]) -> bool:
    """Return whether a message is an empty reply, in a dialect where one message is a whole reply."""
    return role == "assistant" and not any(item.kind in ("assistant", "call") for item in items)


def remove_empty_replies(items: list[Item]) -> tuple[list[Item], int]:
    """Return the items without `EMPTY_REPLY`, and how many empty replies there were.

    This is for a dialect that spreads a reply over several messages. An empty message counts only if all
    messages of its reply are empty.
    """
    count = 0
    for _, group in groupby(items, lambda item: item.kind in ("assistant", "reasoning", "call")):
        run = list(group)
        if all(item == EMPTY_REPLY for item in run):
            count += len(run)
    return [item for item in items if item != EMPTY_REPLY], count


def media_placeholder(media_type: str, data: str, details: dict[str, Json] | None = None) -> str:
    """Return a short text to put in place of base64 `data`. The text changes whenever the data does."""
    digest = hashlib.sha256(standard_base64(data).encode("utf-8", "surrogatepass")).hexdigest()[:16]
    if details:
        return f"[{media_type} sha256:{digest} {jsontext.canonical(details)}]"
    return f"[{media_type} sha256:{digest}]"


def with_citations(text: str, urls: list[str]) -> str:
    return text + "".join(f"[cites {url}]" for url in urls)


def standard_base64(data: str) -> str:
    """Return `data` in the standard alphabet, unpadded. Google's SDKs send URL-safe base64, padded or not."""
    return data.replace("-", "+").replace("_", "/").rstrip("=")


def _part_text(part: Json) -> str:
    if isinstance(part, str):
        return part
    kind = part.get("type")
    if kind in TEXT_TYPES:
        return expect_string(part["text"], "text")
    if kind in _MEDIA_TYPES:
        placeholder = _inline_media_text(part)
        if placeholder is not None:
            return placeholder
    return jsontext.canonical(without(part))


def _inline_media_text(part: dict[str, Json]) -> str | None:
    """Return the placeholder for a part that carries its data inline, or None for a part that does not."""
    fields = without(part, "type")
    # A dialect nests the data under the name of the part's type, under `source`, or not at all.
    for key in (part["type"], "source"):
        if isinstance(fields.get(key), dict):
            nested = fields.pop(key)
            fields = merged(fields, without(nested))
    if fields.get("detail") == "auto":
        del fields["detail"]
    data_keys = [key for key in _DATA_KEYS if isinstance(fields.get(key), str)]
    source_type = fields.pop("type", "base64")
    if not data_keys or source_type != "base64":
        return None
    data_key = data_keys[0]
    data = fields.pop(data_key)
    data_url = _DATA_URL.fullmatch(data)
    if data_url:
        return media_placeholder(data_url[1], data_url[2], fields)
    if data_key.endswith("url"):
        return None
    media_type = str(fields.pop("media_type", part["type"]))
    return media_placeholder(media_type, data, fields)
