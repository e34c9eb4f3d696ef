"""Messages as tracing libraries log them. Most pass on the provider's own spelling, or stay close to it."""

from collections.abc import Iterator

from parity.base import Json, jsontext
from parity.base.documents import parsed_if_json
from parity.model.conversation import Item

ATTACHMENT = "[an attachment that was not imported]"
_KINDS: dict[str, Json] = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai", "model", "AIMessageChunk"], "assistant"),
    **dict.fromkeys(["tool", "function"], "result"),
}
_CALLS = ("tool_call", "tool-call", "tool_use", "function_call", "custom_tool_call")
_RESULTS = (
    "tool_call_response",
    "tool-result",
    "tool_result",
    "function_call_output",
    "custom_tool_call_output",
)
_MEDIA = (
    "image",
    "image_url",
    "input_image",
    "file",
    "input_file",
    "document",
    "blob",
    "uri",
    "binary",
    "input_audio",
)
# Each holds messages: in a request, in a reply, or around one message.
_HOLDERS = ("messages", "choices", "generations", "message", "kwargs", "input", "output")


def items_of(given: Json, kind: Json = "user") -> Iterator[Item]:
    """`kind` is that of text which names no role."""
    if isinstance(given, str):
        yield from [Item(kind, given)] if given else []
    elif isinstance(given, list):
        for each in given:
            yield from items_of(each, kind)
    elif given is None:
        return
    elif (form := given.get("type")) in _CALLS:
        yield _call(given)
    elif form in _RESULTS:
        yield _result(given, first(given, "response", "result", "output", "content"))
    elif form in _MEDIA:
        yield from [Item(kind, ATTACHMENT)] if kind == "user" else []
    elif role := _KINDS.get(given.get("role") or form):
        yield from _message(given, role)
    elif form in ("text", "input_text", "output_text", "refusal"):
        yield from items_of(first(given, "text", "content", "refusal"), kind)
    elif form not in ("reasoning", "thinking", "redacted_thinking"):
        yield from items_of(first(given, "instructions", "system"), "system")
        yield from items_of(first(given, *_HOLDERS), kind)


def _message(message: dict[str, Json], kind: Json) -> Iterator[Item]:
    content = first(message, "parts", "content", "contents")
    has_results = isinstance(content, list) and any(
        isinstance(part, dict) and part.get("type") in _RESULTS for part in content
    )
    if kind == "result" and not has_results:
        yield _result(message | {"id": None}, content)
        return
    pieces = [*items_of(content, kind)]
    if text := "".join(piece.text for piece in pieces if piece.kind == kind != "result"):
        yield Item(kind, text)
    yield from (piece for piece in pieces if piece.kind in ("call", "result"))
    # LangChain has Anthropic's calls twice.
    if not any(piece.kind == "call" for piece in pieces):
        yield from map(_call, message.get("tool_calls") or [])


def _call(given: dict[str, Json]) -> Item:
    call = given.get("tool_call") or given
    call = call | (call.get("function") or {})
    args = first(call, "arguments", "args", "input")
    args = {"input": args} if call.get("type") == "custom_tool_call" else args
    name = ".".join(filter(None, [call.get("namespace"), first(call, "name", "toolName")]))
    if not name:
        raise ValueError("a call with no name")
    return Item("call", as_text({} if args in (None, "") else args), call_id=_id(call), name=name)


def _result(given: dict[str, Json], content: Json) -> Item:
    failed = bool(given.get("is_error") or given.get("isError") or given.get("status") == "error")
    if (
        given.get("type") == "tool-result"
        and isinstance(content, dict)
        and content.keys() >= {"type", "value"}
    ):
        failed, content = failed or content["type"].startswith("error"), content["value"]
    return Item("result", as_text(content), call_id=_id(given), is_error=failed)


def _id(given: dict[str, Json]) -> str:
    return str(first(given, "call_id", "tool_call_id", "tool_use_id", "toolCallId", "id") or "")


def as_text(value: Json) -> str:
    """Parts of text are joined, and any other data is JSON."""
    if isinstance(value, list) and value and all(_is_part(part) for part in value):
        return "\n".join(part.get("text", "") for part in value)
    return value if isinstance(value, str) else "" if value is None else jsontext.dumps(value)


def _is_part(part: Json) -> bool:
    return isinstance(part, dict) and part.get("type") in ("text", "input_text", "image", "input_image")


def first(given: dict[str, Json], *keys: str) -> Json:
    return next((given[key] for key in keys if given.get(key) is not None), None)


def decoded(value: Json) -> Json:
    """Data that may have been logged as JSON text. Such text that does not parse was cut short."""
    if not isinstance(value, str):
        return value
    if isinstance(document := parsed_if_json(value), str) and document.startswith(('[{"', '{"')):
        raise CutShort
    return document


class CutShort(ValueError):
    pass
