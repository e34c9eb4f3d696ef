"""Keeps the fields of a message that a dialect has no meaning for, so that they are compared as they are."""

from dataclasses import replace

from parity.base import Json, jsontext
from parity.model.conversation import Item
from parity.model.dialects.content import TEXT_TYPES
from parity.model.dialects.json_fields import merged, without

# A provider's reply has these with nothing in them, and a client may send them back so or leave them out.
_BLANK_FIELDS: dict[str, Json] = {
    "annotations": [],
    "logprobs": [],
    "citations": [],
    "caller": {"type": "direct"},
}
# By the kind of item, the roles under which it is at home.
_USUAL_ROLES = {"call": ("assistant",), "reasoning": ("assistant",), "result": ("user", "tool", "function")}


def unread(document: dict[str, Json], *read: str) -> dict[str, Json]:
    """Return the fields of `document` other than those that were `read`, and those that say nothing."""
    fields = without(document, *read)
    for key in fields.keys() & _BLANK_FIELDS.keys():
        if fields[key] == _BLANK_FIELDS[key]:
            del fields[key]
    if isinstance(fields.get("prompt_cache_breakpoint"), dict):
        del fields["prompt_cache_breakpoint"]
    return fields


def below(key: str, fields: dict[str, Json]) -> dict[str, Json]:
    """Return `fields` under `key`, or nothing if there are none."""
    return {key: fields} if fields else {}


def numbered_parts(fields_by_part: list[dict[str, Json]]) -> dict[str, Json]:
    """Return the fields of a message's parts, under `part1`, `part2` and so on."""
    return {f"part{number}": fields for number, fields in enumerate(fields_by_part, 1) if fields}


def text_part_fields(content: Json) -> dict[str, Json]:
    """Return what the text parts of `content` hold beside their text. Other parts are read whole."""
    if not isinstance(content, list):
        return {}
    text_parts = [part for part in content if isinstance(part, dict) and part.get("type") in TEXT_TYPES]
    return numbered_parts([unread(part, "type", "text") for part in text_parts])


def misplaced_role(role: Json, items: list[Item]) -> dict[str, Json]:
    """Return a message's role as a field if it holds a call, a result or reasoning under the wrong one."""
    for item in items:
        if item.kind in _USUAL_ROLES and role not in _USUAL_ROLES[item.kind]:
            return {"role": role}
    return {}


def with_fields(item: Item, fields: dict[str, Json]) -> Item:
    """Return the item with more fields in its `extra`."""
    if not fields:
        return item
    return replace(item, extra=jsontext.canonical(merged(fields, item.labels.get("extra", {}))))


def with_message_fields(items: list[Item], fields: dict[str, Json]) -> list[Item]:
    """Return one message's items with `fields` on its text, or else on its first call or result.

    A message with none of those gets an item that only carries the fields, which `finish_items` removes.
    """
    if not fields:
        return items
    for index, item in enumerate(items):
        is_empty_reply = item.kind == "assistant" and not item.text
        if item.kind != "reasoning" and not is_empty_reply:
            return [*items[:index], with_fields(item, fields), *items[index + 1 :]]
    return [*items, with_fields(Item("system"), fields)]


def finish_items(items: list[Item]) -> list[Item]:
    """Return a request's items with every field in its last place.

    The fields of an empty message go to the item before it, or else to the first. The tool's name that a
    result gives is kept only where it is not the name of the call that the result answers.
    """
    finished: list[Item] = []
    leading_fields = []
    call_names: dict[str, list[str]] = {}
    last_index = None
    for item in items:
        if item.kind == "system" and not item.text:
            fields = {"empty_message": jsontext.loads(item.extra)}
            if last_index is None:
                leading_fields.append(fields)
            else:
                finished[last_index] = with_fields(finished[last_index], fields)
            continue
        if item.kind == "call":
            call_names.setdefault(item.call_id, []).append(item.name)
        elif item.kind == "result" and item.name:
            is_right = item.name in call_names.get(item.call_id, [])
            item = with_fields(replace(item, name=""), {} if is_right else {"name": item.name})
        if item.kind != "assistant" or item.text:
            last_index = len(finished)
            while leading_fields:
                item = with_fields(item, leading_fields.pop(0))
        finished.append(item)
    return finished
