"""Anthropic Messages."""

import re
from contextlib import suppress
from typing import ClassVar

from parity.base import Json, jsontext
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import anthropic_output, arguments, caching, content, provider, settings
from parity.model.dialects.anthropic_threads import Threads
from parity.model.dialects.base import Dialect
from parity.model.dialects.content import array, string, without
from parity.model.dialects.signatures import Signatures
from parity.model.reply import Event, Reply, ReplyCall, documents, heard_reply

_ERRORS = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_KINDS_OF_INPUT = ("", "cache_read_", "cache_creation_")
# On Vertex AI the model is in the path, and so is the name under which tokens are counted.
ON_VERTEX = re.compile(
    r"/publishers/anthropic/models/(?!count-tokens:)([^/]+):(?:rawPredict|streamRawPredict)$"
)
_COUNTING = ("/messages/count_tokens", "/count-tokens:rawPredict")
_MODELS = re.compile(r"/models(?:/(.+))?$")


class Anthropic(Dialect):
    name = "anthropic"
    environment: ClassVar[dict[str, str]] = {
        "ANTHROPIC_BASE_URL": "{base_url}",
        "ANTHROPIC_API_KEY": provider.DUMMY_KEY,
    }

    def __init__(self) -> None:
        self.signatures = Signatures()
        self.threads = Threads()

    @staticmethod
    def credentials(key: str) -> dict[str, str]:
        return {"x-api-key": key}

    def claims(self, path: str) -> bool:
        # OpenAI's Assistants API has a path that ends alike.
        return (path.endswith("/messages") and "/threads/" not in path) or bool(ON_VERTEX.search(path))

    def read(self, path: str, body: dict[str, Json]) -> ModelRequest:
        if vertex := ON_VERTEX.search(path):
            body = without(body, "anthropic_version") | {"model": vertex[1]}
        body = self.threads.whole(body)
        items = content.message("system", content.texts(body.get("system")))
        in_force = body
        for message in array(body["messages"], "messages"):
            # A system message can set the effort from there on.
            if isinstance(output := message.get("output_config"), dict):
                in_force = in_force | {"output_config": (in_force.get("output_config") or {}) | output}
            blocks = message.get("content")
            pieces = map(self._piece, [blocks] if isinstance(blocks, str) else array(blocks, "content"))
            said = content.labelled(content.mixed_message(message["role"], list(pieces)), message.get("name"))
            items += [content.EMPTY_REPLY] if message["role"] == "assistant" and not said else said
        items, empty = content.less_empty_replies(items)
        tools = settings.by_name(map(_tool, array(body.get("tools"), "tools")))
        params = settings.params(in_force, "system", "messages", "tools", "thread") | caching.params(body)
        return ModelRequest(items, tools, params, settings.flag(body, "stream"), body, empty)

    def body(self, request: ModelRequest, reply: Reply) -> Json:
        message = anthropic_output.message(request, reply, self._seal(reply))
        self.threads.keep(request.body, message)
        return message

    def events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        if request.body.get("thread"):
            self.body(request, reply)
        return anthropic_output.events(request, reply, self._seal(reply))

    def hear(self, documents: list[dict[str, Json]]) -> Reply:
        message = _message_in(documents)
        blocks: dict[str, list[Json]] = {"text": [], "thinking": [], "tool_use": []}
        for block in message["content"]:
            blocks[block["type"]].append(block)
        if message["stop_reason"] not in ("end_turn", "tool_use", "max_tokens", "stop_sequence"):
            raise ValueError(message["stop_reason"])
        usage = message["usage"]
        fresh, read, written = (usage.get(f"{kind}input_tokens") or 0 for kind in _KINDS_OF_INPUT)
        thought = (usage.get("output_tokens_details") or {}).get("thinking_tokens")
        return heard_reply(
            [block["text"] for block in blocks["text"]],
            [block["thinking"] for block in blocks["thinking"]],
            [
                ReplyCall(
                    call["id"],
                    call["name"],
                    call.get("partial_json") or arguments.object_as_text(call.get("input")),
                )
                for call in blocks["tool_use"]
            ],
            message["stop_reason"] == "max_tokens",
            [fresh + read + written, usage.get("output_tokens"), read, written, thought],
        )

    def error(self, status: int, message: str) -> Json:
        kind = _ERRORS.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_parity"}

    def too_long(self) -> Json:
        counts = f"{provider.TOO_MANY_TOKENS} tokens > {provider.CONTEXT_TOKENS} maximum"
        return self.error(400, f"prompt is too long: {counts}")

    def failure(self, status: int, message: str, events: list[Event], sent: int) -> list[Event]:
        return [Event(self.error(status, message), "error")]

    def note_raw(self, request: ModelRequest, raw: str) -> None:
        self.signatures.note_raw(raw)
        # A raw body may be broken on purpose. Then there is nothing that a later request could continue.
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            self.threads.keep(request.body, _as_sent_back(_message_in(documents(raw))))

    def lookup(self, method: str, path: str, headers: dict[str, str], body: Json) -> Json:
        if method == "POST" and path.endswith(_COUNTING):
            return {"input_tokens": provider.count_tokens(body)}
        if method != "GET" or "anthropic-version" not in headers or not (match := _MODELS.search(path)):
            return None
        only = provider.MODEL
        listing = {"data": [_model(only)], "has_more": False, "first_id": only, "last_id": only}
        return _model(match[1]) if match[1] else listing

    def _piece(self, block: Json) -> str | Item:
        match block:
            case {"type": "tool_use"}:
                call_id, name = string(block.get("id"), "id"), string(block.get("name"), "name")
                return Item("call", arguments.object_as_text(block.get("input")), call_id=call_id, name=name)
            case {"type": "tool_result"}:
                call_id = string(block.get("tool_use_id"), "tool_use_id")
                text = content.text(block.get("content"))
                failed = settings.flag(block, "is_error") or block.get("status") == "failed"
                phase = "running" if block.get("status") == "running" else ""
                return Item("result", text, call_id=call_id, is_error=failed, phase=phase)
            case {"type": "thinking"}:
                signature = string(block.get("signature"), "signature")
                return self.signatures.read(string(block.get("thinking"), "thinking"), signature)
            case {"type": "redacted_thinking", "data": str(data)} if self.signatures.knows(data):
                return self.signatures.read_sealed("", data)
            case {"type": "redacted_thinking"}:
                return Item("reasoning", jsontext.canonical(without(block)))
            case {"type": "text", "citations": list(citations)}:
                # Only those that a step served are read, since older baselines and cassettes hold no others.
                ours = [each for each in citations if each.get("encrypted_index") == anthropic_output.SEALED]
                return content.cited(content.text([block]), [each.get("url") for each in ours])
        return content.text([block])

    def _seal(self, reply: Reply) -> str:
        return "" if reply.reasoning is None else self.signatures.sign(reply.reasoning)


def _as_sent_back(message: dict[str, Json]) -> dict[str, Json]:
    """A streamed call has its arguments as text."""
    blocks = [
        without(block, "partial_json") | {"input": arguments.as_object(block["partial_json"])}
        if "partial_json" in block
        else block
        for block in message["content"]
    ]
    return message | {"content": blocks}


def _message_in(events: list[dict[str, Json]]) -> dict[str, Json]:
    if events[0]["type"] == "message":
        return events[0]
    message: dict[str, Json] = dict(events[0]["message"])
    blocks: dict[int, dict[str, Json]] = {}
    for event in events:
        if event["type"] == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif event["type"] == "content_block_delta":
            block = blocks[event["index"]]
            for key in event["delta"].keys() & {"text", "thinking", "partial_json"}:
                block[key] = block.get(key, "") + event["delta"][key]
        elif event["type"] == "message_delta":
            message |= event["delta"] | {"usage": message["usage"] | event.get("usage", {})}
    return message | {"content": list(blocks.values())}


def _tool(declaration: dict[str, Json]) -> tuple[str, Json]:
    # "custom" is the default type here, where in OpenAI's dialects it means a tool that takes plain text.
    plain = without(declaration, "type") if declaration.get("type") == "custom" else declaration
    return settings.tool(plain, "input_schema")


def _model(name: str) -> Json:
    return {
        "type": "model",
        "id": name,
        "display_name": name,
        "created_at": provider.CREATED_TEXT,
        "lifecycle": "active",
        "max_input_tokens": provider.CONTEXT_TOKENS,
        "max_tokens": provider.OUTPUT_TOKENS,
    }
