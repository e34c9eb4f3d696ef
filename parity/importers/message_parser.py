"""Parses messages as tracing libraries log them. Most keep the provider's own format, or stay close to it."""

from collections.abc import Iterator

from parity.base import Json, jsontext
from parity.base.value_extraction import parsed_if_json
from parity.model.conversation import Item
from parity.model.dialects.gemini_input import response_text

ATTACHMENT = "[an attachment that was not imported]"

_KIND_BY_ROLE: dict[str, Json] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "AIMessageChunk": "assistant",
    "tool": "result",
    "function": "result",
}
_CALL_TYPES = ("tool_call", "tool-call", "tool_use", "function_call", "custom_tool_call")
_RESULT_TYPES = (
    "tool_call_response",
    "tool-result",
    "tool_result",
    "function_call_output",
    "custom_tool_call_output",
)
_MEDIA_TYPES = (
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
_TEXT_TYPES = ("text", "input_text", "output_text", "refusal")
_REASONING_TYPES = ("reasoning", "thinking", "redacted_thinking")
# Keys that hold the messages of a request or a reply, or that wrap one message.
_CONTAINER_KEYS = (
    "messages",
    "choices",
    "generations",
    "message",
    "kwargs",
    "input",
    "output",
    "contents",
    "candidates",
    "parts",
)
_SYSTEM_KEYS = ("instructions", "system", "system_instruction", "systemInstruction")
# LangChain.js names a message's class, and not its role.
_ROLE_BY_CLASS = {"SystemMessage": "system", "HumanMessage": "user", "AIMessage": "ai", "ToolMessage": "tool"}
_GEMINI_MEDIA_KEYS = ("inline_data", "inlineData", "file_data", "fileData")


class TruncatedJsonError(ValueError):
    """A tracing library cut a logged value short."""


def parse_items(logged: Json, kind: Json = "user") -> Iterator[Item]:
    """Yield the items in a logged request, reply, message or part, or in a list of those.

    Text that names no role becomes an item of the given `kind`.
    """
    if logged is None:
        return
    if isinstance(logged, str):
        if logged:
            yield Item(kind, logged)
        return
    if isinstance(logged, list):
        for element in logged:
            yield from parse_items(element, kind)
        return
    type_name = logged.get("type")
    role = logged.get("role") or type_name
    if type_name == "constructor":
        role = _ROLE_BY_CLASS.get(logged["id"][-1].removesuffix("Chunk"))
        yield from parse_items(({"role": role} if role else {}) | logged["kwargs"], kind)
    elif role is None and _is_gemini_part(logged):
        yield from _parse_gemini_part(logged, kind)
    elif type_name in _CALL_TYPES:
        yield _parse_call(logged)
    elif type_name in _RESULT_TYPES:
        yield _parse_result(logged, first_value(logged, "response", "result", "output", "content"))
    elif type_name in _MEDIA_TYPES:
        if kind == "user":
            yield Item(kind, ATTACHMENT)
    elif role in _KIND_BY_ROLE:
        yield from _parse_message(logged, _KIND_BY_ROLE[role])
    elif type_name in _TEXT_TYPES:
        yield from parse_items(first_value(logged, "text", "content", "refusal"), kind)
    elif type_name not in _REASONING_TYPES:
        settings = logged["config"] if isinstance(logged.get("config"), dict) else logged
        instructions = parse_items(first_value(logged | settings, *_SYSTEM_KEYS), "system")
        # Gemini's SDKs give instructions the user's role.
        yield from (Item("system", item.text) for item in instructions)
        contents = first_value(logged, *_CONTAINER_KEYS)
        is_gemini_candidate = contents is None and isinstance(logged.get("content"), dict)
        yield from parse_items(logged["content"] if is_gemini_candidate else contents, kind)


def _is_gemini_part(logged: dict[str, Json]) -> bool:
    keys = ("text", "function_call", "functionCall", "function_response", "functionResponse")
    # A generation of LangChain's and a response of Gemini's have a text too, beside what they hold.
    is_container = first_value(logged, *_CONTAINER_KEYS) is not None
    return not is_container and first_value(logged, *keys, *_GEMINI_MEDIA_KEYS) is not None


def _parse_gemini_part(part: dict[str, Json], kind: Json) -> Iterator[Item]:
    call = first_value(part, "function_call", "functionCall")
    result = first_value(part, "function_response", "functionResponse")
    if call:
        yield _parse_call(call)
    elif result:
        response = result.get("response")
        failed = isinstance(response, dict) and "error" in response
        yield Item("result", response_text(response), call_id=_call_id(result), is_error=failed)
    elif first_value(part, *_GEMINI_MEDIA_KEYS):
        yield from parse_items({"type": "file"}, kind)
    elif isinstance(part.get("text"), str) and not part.get("thought"):
        yield from parse_items(part["text"], kind)


def _parse_message(message: dict[str, Json], kind: Json) -> Iterator[Item]:
    content = first_value(message, "parts", "content", "contents")
    if kind == "result" and not _has_result_parts(content):
        # The "id" of a tool message names the message, and not the call.
        yield _parse_result(message | {"id": None}, content)
        return
    parts = list(parse_items(content, kind))
    if kind != "result":
        text = "".join(part.text for part in parts if part.kind == kind)
        if text:
            yield Item(kind, text)
    yield from (part for part in parts if part.kind in ("call", "result"))
    # LangChain logs Anthropic's calls twice: as parts of the content, and under "tool_calls".
    if not any(part.kind == "call" for part in parts):
        for call in message.get("tool_calls") or []:
            yield _parse_call(call)


def _has_result_parts(content: Json) -> bool:
    if not isinstance(content, list):
        return False
    parts = [part for part in content if isinstance(part, dict)]
    return any(
        part.get("type") in _RESULT_TYPES or first_value(part, "function_response", "functionResponse")
        for part in parts
    )


def _parse_call(logged: dict[str, Json]) -> Item:
    call = logged.get("tool_call") or logged
    call = call | (call.get("function") or {})
    args = first_value(call, "arguments", "args", "input")
    if call.get("type") == "custom_tool_call":
        args = {"input": args}
    elif args in (None, ""):
        args = {}
    name_parts = [call.get("namespace"), first_value(call, "name", "toolName")]
    name = ".".join(part for part in name_parts if part)
    if not name:
        raise ValueError("a call with no name")
    return Item("call", as_text(args), call_id=_call_id(call), name=name)


def _parse_result(logged: dict[str, Json], content: Json) -> Item:
    failed = bool(logged.get("is_error") or logged.get("isError") or logged.get("status") == "error")
    # The AI SDK wraps a result as {"type": "error-text", "value": ...} and the like.
    is_wrapped = isinstance(content, dict) and content.keys() >= {"type", "value"}
    if logged.get("type") == "tool-result" and is_wrapped:
        failed = failed or content["type"].startswith("error")
        content = content["value"]
    return Item("result", as_text(content), call_id=_call_id(logged), is_error=failed)


def _call_id(logged: dict[str, Json]) -> str:
    return str(first_value(logged, "call_id", "tool_call_id", "tool_use_id", "toolCallId", "id") or "")


def as_text(value: Json) -> str:
    """Return logged content as one string. A list of content parts is joined, and other data becomes JSON."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    if isinstance(value, list) and value and all(_is_content_part(part) for part in value):
        return "\n".join(part.get("text", "") for part in value)
    return jsontext.dumps(value)


def _is_content_part(part: Json) -> bool:
    return isinstance(part, dict) and part.get("type") in ("text", "input_text", "image", "input_image")


def first_value(mapping: dict[str, Json], *keys: str) -> Json:
    """Return the value of the first key that is present and not null, or else None."""
    for key in keys:
        if mapping.get(key) is not None:
            return mapping[key]
    return None


def decode_json_text(value: Json) -> Json:
    """Parse a value that may have been logged as JSON text, and return any other value as it is.

    Raises TruncatedJsonError for text that starts like JSON and does not parse.
    """
    if not isinstance(value, str):
        return value
    document = parsed_if_json(value)
    if isinstance(document, str) and document.startswith(('[{"', '{"')):
        raise TruncatedJsonError
    return document
