"""A real reply: as a step to play again, and as a shape to tell drift by."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from parity.base import Json, jsontext
from parity.base.safe_text import some
from parity.base.userfile import Strict
from parity.model.dialects.base import Dialect
from parity.model.reply import Reply, documents
from parity.run.upstream.client import Response

# Keys whose value is one of a few words, and so belongs to the shape.
_WORDS = ("type", "object", "role", "status", "finish_reason", "stop_reason", "finishReason", "done_reason")
# Keys below which lies the model's wording, or an echo of the request.
_OPAQUE = ("args", "arguments", "input", "action", "operation", "tools", "metadata", "format", "annotations")


class Shape(Strict):
    status: int
    content_type: str
    # Such as "text" and "call read(path)".
    parts: list[str]
    # Each path in the reply's documents, with its type.
    fields: list[str]


def heard(dialect: Dialect, response: Response) -> Reply | None:
    """None for an error, and for a reply that a step cannot spell or that did not come to its end."""
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        return dialect.hear(documents(response.text)) if response.status < 400 else None
    return None


def shape_of(response: Response, reply: Reply | None) -> Shape:
    fields: set[str] = set()
    for document in documents(response.text):
        kind = document.get("type")
        fields.update(_fields(document, kind if isinstance(kind, str) else ""))
    return Shape(
        status=response.status,
        content_type=response.headers.get("content-type", "").partition(";")[0].strip().lower(),
        parts=list(_parts(reply)) if reply else ["something else"],
        fields=sorted(fields),
    )


def changes(old: Shape, new: Shape) -> list[str]:
    """Only the coarsest difference, since the finer ones follow from it."""
    if old.status != new.status:
        return [f"the status was {old.status}, and is {new.status}"]
    if old.content_type != new.content_type:
        return [f"the content type was {old.content_type}, and is {new.content_type}"]
    if old.parts != new.parts:
        return [f"the reply was {', '.join(old.parts)}; it is {', '.join(new.parts)}"]
    sides = ("gone", old, new), ("new", new, old)
    return [
        f"{label}: {some(fields, 6)}"
        for label, these, those in sides
        if (fields := sorted(set(these.fields) - set(those.fields)))
    ]


def _parts(reply: Reply) -> Iterator[str]:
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


def _fields(value: Json, path: str, key: str = "") -> Iterator[str]:
    if isinstance(value, dict) and value and key not in _OPAQUE:
        for name, item in value.items():
            yield from _fields(item, f"{path}.{name}".lstrip("."), name)
    elif isinstance(value, list) and value and key not in _OPAQUE:
        for item in value:
            yield from _fields(item, f"{path}[]")
    elif key in _WORDS and isinstance(value, str):
        yield f"{path} = {value}"
    else:
        kinds = {dict: "object", list: "list", str: "text", bool: "boolean", type(None): "null"}
        yield f"{path} ({'number' if type(value) in (int, float, Decimal) else kinds[type(value)]})"
