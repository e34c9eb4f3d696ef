"""The shape of a real model's reply, which is its structure without its wording. Drift is a changed shape."""

from collections.abc import Iterator
from decimal import Decimal

from parity.base import Json, jsontext
from parity.base.printable_text import short_list
from parity.base.validation import StrictModel
from parity.model.dialects.base import Dialect
from parity.model.dialects.json_fields import SHAPE_ERRORS
from parity.model.reply import Reply
from parity.model.response_parsing import json_objects_in
from parity.run.upstream.response import UpstreamResponse

# Keys whose value is one of a few words, and so belongs to the shape.
_ENUM_KEYS = (
    "type",
    "object",
    "role",
    "status",
    "finish_reason",
    "stop_reason",
    "finishReason",
    "done_reason",
)
# Keys below which lies the model's wording, or an echo of the request.
_OPAQUE_KEYS = (
    "args",
    "arguments",
    "input",
    "action",
    "operation",
    "tools",
    "metadata",
    "format",
    "annotations",
)
_TYPE_NAMES = {
    dict: "object",
    list: "list",
    str: "text",
    bool: "boolean",
    type(None): "null",
    int: "number",
    float: "number",
    Decimal: "number",
}


class ReplyShape(StrictModel):
    status: int
    content_type: str
    # Such as "text" and "call read(path)".
    parts: list[str]
    # Each path in the reply's documents, with its type.
    fields: list[str]


def parse_reply(dialect: Dialect, response: UpstreamResponse) -> Reply | None:
    """Return the reply in a response. An error gives None, as does a reply that is cut or fits no step."""
    if response.status >= 400:
        return None
    try:
        return dialect.parse_response(json_objects_in(response.text))
    except SHAPE_ERRORS:
        return None


def shape_of(response: UpstreamResponse, reply: Reply | None) -> ReplyShape:
    fields: set[str] = set()
    for document in json_objects_in(response.text):
        # The paths of a stream's event begin with the event's type.
        kind = document.get("type")
        root = kind if isinstance(kind, str) else ""
        fields.update(_describe_fields(document, root))
    media_type, _, _ = response.headers.get("content-type", "").partition(";")
    return ReplyShape(
        status=response.status,
        content_type=media_type.strip().lower(),
        parts=list(_describe_parts(reply)) if reply else ["something else"],
        fields=sorted(fields),
    )


def shape_changes(old: ReplyShape, new: ReplyShape) -> list[str]:
    """Describe the coarsest difference between two shapes. The finer ones follow from that one."""
    if old.status != new.status:
        return [f"the status was {old.status}, and is {new.status}"]
    if old.content_type != new.content_type:
        return [f"the content type was {old.content_type}, and is {new.content_type}"]
    if old.parts != new.parts:
        return [f"the reply was {', '.join(old.parts)}; it is {', '.join(new.parts)}"]
    removed = sorted(set(old.fields) - set(new.fields))
    added = sorted(set(new.fields) - set(old.fields))
    lines = []
    if removed:
        lines.append(f"gone: {short_list(removed, 6)}")
    if added:
        lines.append(f"new: {short_list(added, 6)}")
    return lines


def _describe_parts(reply: Reply) -> Iterator[str]:
    if reply.reasoning is not None:
        yield "reasoning"
    if reply.text:
        yield "text"
    for call in reply.calls:
        try:
            names = ", ".join(sorted(jsontext.loads(call.args).keys()))
        except (ValueError, AttributeError):
            names = "not an object"
        yield f"call {call.name}({names})"
    yield f"finish {reply.finish}"


def _describe_fields(value: Json, path: str, key: str = "") -> Iterator[str]:
    """Yield the path of each leaf with its type, or with its value under one of `_ENUM_KEYS`."""
    if isinstance(value, dict) and value and key not in _OPAQUE_KEYS:
        for name, item in value.items():
            yield from _describe_fields(item, f"{path}.{name}".lstrip("."), name)
    elif isinstance(value, list) and value and key not in _OPAQUE_KEYS:
        for item in value:
            yield from _describe_fields(item, f"{path}[]")
    elif key in _ENUM_KEYS and isinstance(value, str):
        yield f"{path} = {value}"
    else:
        yield f"{path} ({_TYPE_NAMES[type(value)]})"
