"""The dialect of Anthropic Messages, on Anthropic's own API and on Vertex AI."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

from parity.base import Json
from parity.model.conversation import ModelRequest
from parity.model.dialects import anthropic_input, anthropic_output, arguments, mock_provider
from parity.model.dialects.anthropic_threads import ThreadStore
from parity.model.dialects.base import Dialect
from parity.model.dialects.json_fields import (
    SHAPE_ERRORS,
    without,
)
from parity.model.dialects.signatures import Signatures
from parity.model.reply import Compaction, Event, Reply, ReplyCall
from parity.model.response_parsing import assemble_reply, json_objects_in, reported_usage
from parity.scenario.step import Usage

_ERROR_TYPES = {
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
# A summary cannot be empty.
_DEFAULT_SUMMARY = "A summary of the conversation so far."
_TOKEN_COUNT_PATHS = ("/messages/count_tokens", "/count-tokens:rawPredict")
_MODELS_PATH = re.compile(r"/models(?:/(.+))?$")


class Anthropic(Dialect):
    name = "anthropic"
    environment: ClassVar[dict[str, str]] = {
        "ANTHROPIC_BASE_URL": "{base_url}",
        "ANTHROPIC_API_KEY": mock_provider.DUMMY_KEY,
    }

    def __init__(self) -> None:
        self.signatures = Signatures()
        self.threads = ThreadStore()

    @staticmethod
    def credentials(key: str) -> dict[str, str]:
        return {"x-api-key": key}

    def handles(self, path: str) -> bool:
        if anthropic_input.VERTEX_PATH.search(path):
            return True
        # OpenAI's Assistants API has a path with the same ending.
        return path.endswith("/messages") and "/threads/" not in path

    def parse_request(self, path: str, body: dict[str, Json]) -> ModelRequest:
        return anthropic_input.read_request(path, body, self.signatures, self.threads)

    def restrict_reply(self, request: ModelRequest, reply: Reply) -> Reply:
        if anthropic_output.asks_for_summary(request):
            reply = replace(reply, parts=(Compaction(reply.summary or _DEFAULT_SUMMARY),))
        is_only_summary = bool(reply.parts) and all(isinstance(part, Compaction) for part in reply.parts)
        if is_only_summary and reply.finish in ("stop", "tool_calls"):
            return replace(reply, finish="compaction")
        return reply

    def response_body(self, request: ModelRequest, reply: Reply) -> Json:
        message = anthropic_output.message(request, reply, self.signatures.sign_reply(reply))
        self.threads.store(request.body, message)
        return message

    def stream_events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        signatures = self.signatures.sign_reply(reply)
        if request.body.get("thread"):
            self.threads.store(request.body, anthropic_output.message(request, reply, signatures))
        return anthropic_output.events(request, reply, signatures)

    def parse_response(self, documents: list[dict[str, Json]]) -> Reply:
        message = _assemble_message(documents)
        stop_reason = message["stop_reason"]
        if stop_reason not in ("end_turn", "tool_use", "max_tokens", "stop_sequence"):
            raise ValueError(stop_reason)
        texts = []
        thoughts = []
        calls = []
        for block in message["content"]:
            match block["type"]:
                case "text":
                    texts.append(block["text"])
                case "thinking":
                    thoughts.append(block["thinking"])
                case "tool_use":
                    args = block.get("partial_json") or arguments.object_as_text(block.get("input"))
                    calls.append(ReplyCall(block["id"], block["name"], args))
                case other:
                    raise ValueError(other)
        return assemble_reply(
            texts=texts,
            thoughts=thoughts,
            calls=calls,
            is_cut_short=stop_reason == "max_tokens",
            usage=_parse_usage(message["usage"]),
        )

    def error_body(self, status: int, message: str) -> Json:
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_parity"}

    def context_overflow_body(self) -> Json:
        counts = f"{mock_provider.TOO_MANY_TOKENS} tokens > {mock_provider.CONTEXT_TOKENS} maximum"
        return self.error_body(400, f"prompt is too long: {counts}")

    def stream_error_events(self, status: int, message: str, events: list[Event], sent: int) -> list[Event]:
        return [Event(self.error_body(status, message), "error")]

    def remember_raw(self, request: ModelRequest, raw: str) -> None:
        self.signatures.remember_raw(raw)
        # A raw body may be broken on purpose. Then there is nothing that a later request could continue.
        with suppress(*SHAPE_ERRORS):
            message = _assemble_message(json_objects_in(raw))
            blocks = [_with_parsed_input(block) for block in message["content"]]
            self.threads.store(request.body, message | {"content": blocks})

    def lookup(self, method: str, path: str, headers: dict[str, str], body: Json) -> Json:
        if method == "POST" and path.endswith(_TOKEN_COUNT_PATHS):
            return {"input_tokens": mock_provider.count_tokens(body)}
        match = _MODELS_PATH.search(path)
        if method != "GET" or "anthropic-version" not in headers or match is None:
            return None
        if match[1]:
            return _model_entry(match[1])
        model = mock_provider.MODEL
        return {"data": [_model_entry(model)], "has_more": False, "first_id": model, "last_id": model}


def _assemble_message(documents: list[dict[str, Json]]) -> dict[str, Json]:
    """Return the message of a response, built from its events if it was streamed."""
    if documents[0]["type"] == "message":
        return documents[0]
    message: dict[str, Json] = dict(documents[0]["message"])
    blocks: dict[int, dict[str, Json]] = {}
    for event in documents:
        if event["type"] == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif event["type"] == "content_block_delta":
            block = blocks[event["index"]]
            for key in event["delta"].keys() & {"text", "thinking", "partial_json"}:
                block[key] = block.get(key, "") + event["delta"][key]
        elif event["type"] == "message_delta":
            usage = message["usage"] | event.get("usage", {})
            message |= event["delta"] | {"usage": usage}
    return message | {"content": list(blocks.values())}


def _with_parsed_input(block: dict[str, Json]) -> dict[str, Json]:
    """Return a block as a client would send it back. A streamed call has its arguments as text."""
    if "partial_json" not in block:
        return block
    return without(block, "partial_json") | {"input": arguments.as_object(block["partial_json"])}


def _parse_usage(usage: dict[str, Json]) -> Usage:
    uncached = usage.get("input_tokens") or 0
    cache_read = usage.get("cache_read_input_tokens") or 0
    cache_write = usage.get("cache_creation_input_tokens") or 0
    output_details = usage.get("output_tokens_details") or {}
    return reported_usage(
        input_tokens=uncached + cache_read + cache_write,
        output_tokens=usage.get("output_tokens"),
        cached_tokens=cache_read,
        cache_write_tokens=cache_write,
        reasoning_tokens=output_details.get("thinking_tokens"),
    )


def _model_entry(name: str) -> Json:
    return {
        "type": "model",
        "id": name,
        "display_name": name,
        "created_at": mock_provider.CREATED_TEXT,
        "lifecycle": "active",
        "max_input_tokens": mock_provider.CONTEXT_TOKENS,
        "max_tokens": mock_provider.OUTPUT_TOKENS,
    }
