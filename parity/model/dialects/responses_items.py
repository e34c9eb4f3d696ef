"""The items of Responses as JSON: as a request gives them, and as the server lists them."""

from parity.base import Json
from parity.model.conversation import BadRequest
from parity.model.dialects.json_fields import expect_array

# Follows the prefix in the id of an item that came without one.
_OWN_ID_MARK = "_parityitem"
_ID_PREFIXES = {"message": "msg", "function_call": "fc", "function_call_output": "fco", "reasoning": "rs"}
_DEFAULT_PAGE_SIZE = 20
_MAX_PAGE_SIZE = 100


def input_items(body: dict[str, Json]) -> list[Json]:
    """Return a request's `input` as a list, also where it is a prompt."""
    given = body.get("input")
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    return expect_array(given, "input")


def without_nulls(item: dict[str, Json]) -> dict[str, Json]:
    """Return an output item as input, where fewer fields may be null."""
    return {key: value for key, value in item.items() if value is not None}


def is_reference(item: dict[str, Json]) -> bool:
    return _type_of(item) == "item_reference"


def as_listed(item: dict[str, Json], id_suffix: str) -> dict[str, Json]:
    """Return an item with what the server fills in: a type, a status, content as parts, and an id."""
    kind = _type_of(item)
    listed = without_nulls(item) | {"type": kind}
    if not listed.get("id") or not isinstance(listed["id"], str):
        listed["id"] = f"{_ID_PREFIXES.get(kind, 'item')}{_OWN_ID_MARK}{id_suffix}"
    if kind == "message" or "_call" in kind:
        listed.setdefault("status", "completed")
    if kind == "message":
        listed["content"] = _listed_parts(item.get("content"), item.get("role"))
    return listed


def without_own_id(item: Json) -> Json:
    """Return an item without an id that `as_listed` gave it, which a real provider would not know."""
    if isinstance(item, dict) and _OWN_ID_MARK in str(item.get("id")):
        return {key: value for key, value in item.items() if key != "id"}
    return item


def item_list(items: list[Json], *, has_more: bool = False) -> Json:
    first_id = items[0]["id"] if items else None
    last_id = items[-1]["id"] if items else None
    return {"object": "list", "data": items, "first_id": first_id, "last_id": last_id, "has_more": has_more}


def page_of(items: list[Json], query: dict[str, str]) -> Json:
    """Return the page of listed items that the query's `order`, `after` and `limit` ask for."""
    order = query.get("order", "desc")
    if order not in ("asc", "desc"):
        raise BadRequest('"order" must be "asc" or "desc".')
    limit = query.get("limit", str(_DEFAULT_PAGE_SIZE))
    if limit not in map(str, range(1, _MAX_PAGE_SIZE + 1)):
        raise BadRequest(f'"limit" must be a whole number from 1 to {_MAX_PAGE_SIZE}.')
    ordered = items if order == "asc" else items[::-1]
    if query.get("after"):
        # An id that is there twice is taken at its last place, or paging would never end.
        positions = {item["id"]: position for position, item in enumerate(ordered)}
        if query["after"] not in positions:
            raise BadRequest(f"Item with id '{query['after']}' not found.", 404)
        ordered = ordered[positions[query["after"]] + 1 :]
    return item_list(ordered[: int(limit)], has_more=len(ordered) > int(limit))


def _type_of(item: dict[str, Json]) -> str:
    default = "message" if "role" in item else "item_reference"
    return str(item.get("type") or default)


def _listed_parts(content: Json, role: Json) -> list[Json]:
    if isinstance(content, str):
        content = [{"type": "output_text" if role == "assistant" else "input_text", "text": content}]
    parts = []
    for part in content if isinstance(content, list) else filter(None, [content]):
        match part:
            case {"type": "output_text"}:
                parts.append({"annotations": []} | part)
            case {"type": "input_image"}:
                parts.append({"detail": "auto"} | part)
            case _:
                parts.append(part)
    return parts
