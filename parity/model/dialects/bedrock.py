"""Amazon Bedrock's Converse."""

import re
from collections.abc import Iterator
from typing import ClassVar

from parity.base import Json, jsontext
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import arguments, bedrock_output, content, settings
from parity.model.dialects.base import Dialect
from parity.model.dialects.content import array, string, without
from parity.model.dialects.gemini_input import snake_keys
from parity.model.dialects.signatures import Signatures
from parity.model.reply import Event, Reply, ReplyCall, heard_reply

_PATH = re.compile(r"/model/(.+)/converse(-stream)?$")
_ERRORS = {
    401: "AccessDeniedException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    408: "ModelTimeoutException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
    529: "ServiceUnavailableException",
}


class Bedrock(Dialect):
    name = "bedrock"
    framing = "eventstream"
    environment: ClassVar[dict[str, str]] = {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "{base_url}"}

    def __init__(self) -> None:
        self._signatures = Signatures()

    def claims(self, path: str) -> bool:
        return bool(_PATH.search(path))

    def read(self, path: str, body: dict[str, Json]) -> ModelRequest:
        [(model, suffix)] = _PATH.findall(path)
        config = body.get("toolConfig") or {}
        places = {
            "system": array(body.get("system"), "system"),
            "tools": array(config.get("tools"), "tools"),
            "messages": [
                b for each in array(body["messages"], "messages") for b in array(each["content"], "content")
            ],
        }
        items = content.message("system", [*map(_text, _unmarked(places["system"]))])
        for message in body["messages"]:
            said = content.mixed_message(message["role"], [*map(self._piece, _unmarked(message["content"]))])
            items += [content.EMPTY_REPLY] if message["role"] == "assistant" and not said else said
        items, empty = content.less_empty_replies(items)
        rest = _settings(body, config.get("toolChoice") or {}) | {"model": model, "stream": bool(suffix)}
        params = settings.params(rest) | (
            {"cache_control": marks} if (marks := sorted({*_marks(places)})) else {}
        )
        tools = settings.by_name(map(_tool, _unmarked(places["tools"])))
        return ModelRequest(items, tools, params, bool(suffix), body, empty)

    def body(self, request: ModelRequest, reply: Reply) -> Json:
        return bedrock_output.response(reply, self._seal(reply))

    def events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        return bedrock_output.events(reply, self._seal(reply))

    def hear(self, documents: list[dict[str, Json]]) -> Reply:
        """Only a whole reply, since a stream is not text."""
        [whole] = documents
        blocks: dict[str, list[Json]] = {"text": [], "reasoningContent": [], "toolUse": []}
        for block in whole["output"]["message"]["content"]:
            [(kind, value)] = block.items()
            blocks[kind].append(value)
        if whole["stopReason"] not in ("end_turn", "tool_use", "max_tokens", "stop_sequence"):
            raise ValueError(whole["stopReason"])
        kinds = ("input", "output", "cacheReadInput", "cacheWriteInput")
        fresh, made, read, written = (whole["usage"].get(f"{kind}Tokens") or 0 for kind in kinds)
        return heard_reply(
            blocks["text"],
            [each["reasoningText"]["text"] for each in blocks["reasoningContent"]],
            [
                ReplyCall(c["toolUseId"], c["name"], arguments.object_as_text(c["input"]))
                for c in blocks["toolUse"]
            ],
            whole["stopReason"] == "max_tokens",
            [fresh + read + written, made, read, written],
        )

    def error(self, status: int, message: str) -> Json:
        kind = _ERRORS.get(status, "InternalServerException" if status >= 500 else "ValidationException")
        return {"__type": kind, "message": message}

    def too_long(self) -> Json:
        return self.error(
            400, "The model returned the following errors: Input is too long for requested model."
        )

    def failure(self, status: int, message: str, events: list[Event], sent: int) -> list[Event]:
        kind = self.error(status if status == 429 or status >= 500 else 400, message)["__type"]
        return [Event({"message": message}, kind[0].lower() + kind[1:])]

    def note_raw(self, request: ModelRequest, raw: str) -> None:
        self._signatures.note_raw(raw)

    def _seal(self, reply: Reply) -> str:
        return "" if reply.reasoning is None else self._signatures.sign(reply.reasoning)

    def _piece(self, block: dict[str, Json]) -> str | Item:
        match block:
            case {"toolUse": call}:
                call_id, name = string(call.get("toolUseId"), "toolUseId"), string(call.get("name"), "name")
                return Item("call", arguments.object_as_text(call.get("input")), call_id=call_id, name=name)
            case {"toolResult": result}:
                text = "".join(map(_text, array(result.get("content"), "content")))
                call_id = string(result.get("toolUseId"), "toolUseId")
                return Item("result", text, call_id=call_id, is_error=result.get("status") == "error")
            case {"reasoningContent": {"redactedContent": data}}:
                return self._signatures.read_sealed("", string(data, "redactedContent"))
            case {"reasoningContent": {"reasoningText": thought}}:
                return self._signatures.read(
                    *(string(thought.get(key), key) for key in ("text", "signature"))
                )
        return _text(block)


def _settings(body: dict[str, Json], choice: dict[str, Json]) -> dict[str, Json]:
    """As Anthropic's own API has them, since `{"any": {}}` would be taken for an empty setting."""
    found = snake_keys(without(body, "system", "messages", "toolConfig"))
    found["inference_config"] = snake_keys(found.get("inference_config") or {})
    found = settings.lifted(settings.lifted(found, "inference_config"), "additional_model_request_fields")
    kind = min(choice, default=None)
    return found | ({"tool_choice": {"type": kind, **choice[kind]}} if kind else {})


def _unmarked(blocks: Json) -> list[Json]:
    return [block for block in array(blocks, "content") if "cachePoint" not in block]


def _marks(places: dict[str, list[Json]]) -> Iterator[str]:
    for place, blocks in places.items():
        for ttl in (block["cachePoint"].get("ttl") for block in blocks if "cachePoint" in block):
            yield place if ttl in (None, "5m") else f"{place} {ttl}"


def _text(block: dict[str, Json]) -> str:
    match block:
        case {"text": text}:
            return string(text, "text")
        case {"json": value}:
            return jsontext.canonical(value)
        case {"citationsContent": cited}:
            urls = [_address(each) for each in array(cited.get("citations"), "citations")]
            return content.cited("".join(map(_text, array(cited.get("content"), "content"))), urls)
    [(kind, media)] = without(block).items()
    if isinstance(media, dict) and isinstance(data := (media.get("source") or {}).get("bytes"), str):
        return content.stand_in(f"{kind}/{media.get('format')}", data, without(media, "source", "format"))
    return jsontext.canonical(block)


def _address(citation: dict[str, Json]) -> str:
    place = citation.get("location") or {}
    return str((place.get("web") or {}).get("url") or jsontext.canonical(place))


def _tool(declaration: dict[str, Json]) -> tuple[str, Json]:
    if "toolSpec" not in declaration:
        return settings.tool(declaration["systemTool"] | {"type": "system"})
    spec = declaration["toolSpec"]
    return settings.tool(without(spec, "inputSchema") | {"parameters": spec["inputSchema"]["json"]})
