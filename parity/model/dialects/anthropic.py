"""Anthropic Messages."""

import re
from collections.abc import Iterator
from typing import ClassVar

from parity.base import Json, jsontext
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import arguments, caching, content, provider, settings
from parity.model.dialects.base import Dialect
from parity.model.dialects.content import array, string, without
from parity.model.dialects.signatures import Signatures
from parity.model.reply import Event, Reply, ReplyCall, heard_reply

_STOP_REASONS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}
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
_MODELS = re.compile(r"/models(?:/(.+))?$")

# A block as it opens, its deltas, and what those are fragments of.
_Block = tuple[Json, list[Json], str | int]


class Anthropic(Dialect):
    name = "anthropic"
    environment: ClassVar[dict[str, str]] = {
        "ANTHROPIC_BASE_URL": "{base_url}",
        "ANTHROPIC_API_KEY": provider.DUMMY_KEY,
    }

    def __init__(self) -> None:
        self.signatures = Signatures()

    @staticmethod
    def credentials(key: str) -> dict[str, str]:
        return {"x-api-key": key}

    def claims(self, path: str) -> bool:
        # OpenAI's Assistants API has a path that ends alike.
        return path.endswith("/messages") and "/threads/" not in path

    def read(self, path: str, body: dict[str, Json]) -> ModelRequest:
        items = content.message("system", content.texts(body.get("system")))
        for message in array(body["messages"], "messages"):
            blocks = message.get("content")
            pieces = map(self._piece, [blocks] if isinstance(blocks, str) else array(blocks, "content"))
            said = content.labelled(content.mixed_message(message["role"], list(pieces)), message.get("name"))
            items += [content.EMPTY_REPLY] if message["role"] == "assistant" and not said else said
        items, empty = content.less_empty_replies(items)
        tools = settings.by_name(map(_tool, array(body.get("tools"), "tools")))
        params = settings.params(body, "system", "messages", "tools") | caching.params(body)
        return ModelRequest(items, tools, params, settings.flag(body, "stream"), body, empty)

    def body(self, request: ModelRequest, reply: Reply) -> Json:
        blocks: list[Json] = []
        if reply.reasoning is not None:
            blocks.append(_thinking(reply.reasoning, self.signatures.sign(reply.reasoning)))
        if reply.text is not None:
            blocks.append({"type": "text", "text": reply.text})
        blocks += [_tool_use(call, arguments.as_object(call.args)) for call in reply.calls]
        return _message(request, reply) | {"content": blocks} | _stop(reply)

    def events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        opening = _message(request, reply)
        opening["usage"]["output_tokens"] = min(reply.usage.output_tokens, 1)
        events = [_event("message_start", message=opening), _event("ping")]
        for index, (block, deltas, piece) in enumerate(self._blocks(reply)):
            events.append(_event("content_block_start", index=index, content_block=block))
            for delta in deltas:
                fragment_of = None if delta["type"] == "signature_delta" else piece
                events.append(_event("content_block_delta", piece=fragment_of, index=index, delta=delta))
            events.append(_event("content_block_stop", index=index))
        ending = _event("message_delta", closing=True, delta=_stop(reply), usage=_usage(reply))
        return [*events, ending, _event("message_stop", closing=True)]

    def hear(self, documents: list[dict[str, Json]]) -> Reply:
        message = documents[0] if documents[0]["type"] == "message" else _joined_message(documents)
        blocks: dict[str, list[Json]] = {"text": [], "thinking": [], "tool_use": []}
        for block in message["content"]:
            blocks[block["type"]].append(block)
        if message["stop_reason"] not in (*_STOP_REASONS.values(), "stop_sequence"):
            raise ValueError(message["stop_reason"])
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
            [message["usage"].get("input_tokens"), message["usage"].get("output_tokens")],
        )

    def error(self, status: int, message: str) -> Json:
        kind = _ERRORS.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_parity"}

    def note_raw(self, request: ModelRequest, raw: str) -> None:
        self.signatures.note_raw(raw)

    def lookup(self, method: str, path: str, headers: dict[str, str], body: Json) -> Json:
        if method == "POST" and path.endswith("/messages/count_tokens"):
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
            case {"type": "redacted_thinking"}:
                return Item("reasoning", jsontext.canonical(without(block)))
        return content.text([block])

    def _blocks(self, reply: Reply) -> Iterator[_Block]:
        def deltas(kind: str, key: str, text: str) -> list[Json]:
            return [{"type": kind, key: fragment} for fragment in reply.fragments(text)]

        if reply.reasoning is not None:
            seal = {"type": "signature_delta", "signature": self.signatures.sign(reply.reasoning)}
            thoughts = deltas("thinking_delta", "thinking", reply.reasoning)
            yield _thinking("", ""), [*thoughts, seal], "reasoning"
        if reply.text is not None:
            yield {"type": "text", "text": ""}, deltas("text_delta", "text", reply.text), "text"
        for index, call in enumerate(reply.calls):
            # The real API begins each call with an empty delta.
            empty = {"type": "input_json_delta", "partial_json": ""}
            yield _tool_use(call, {}), [empty, *deltas("input_json_delta", "partial_json", call.args)], index


def _joined_message(events: list[dict[str, Json]]) -> dict[str, Json]:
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


def _event(kind: str, *, piece: str | int | None = None, closing: bool = False, **fields: Json) -> Event:
    return Event({"type": kind, **fields}, kind, piece, closing)


def _thinking(text: str, signature: str) -> Json:
    return {"type": "thinking", "thinking": text, "signature": signature}


def _tool_use(call: ReplyCall, args: Json) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": args}


def _message(request: ModelRequest, reply: Reply) -> dict[str, Json]:
    return {
        "id": f"msg_parity{reply.number:04}",
        "type": "message",
        "role": "assistant",
        "model": request.params["model"],
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": _usage(reply) | {"service_tier": "standard"},
    }


def _stop(reply: Reply) -> dict[str, Json]:
    return {"stop_reason": _STOP_REASONS[reply.finish], "stop_sequence": None}


def _usage(reply: Reply) -> dict[str, Json]:
    return {
        "input_tokens": reply.usage.input_tokens,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": 0,
        "output_tokens": reply.usage.output_tokens,
    }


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
