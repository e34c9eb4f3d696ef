"""The dialect of Anthropic Messages, on Anthropic's own API and on Vertex AI."""

import re
from contextlib import suppress
from typing import ClassVar

from parity.base import Json, jsontext
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import anthropic_output, arguments, content, mock_provider
from parity.model.dialects.anthropic_threads import ThreadStore
from parity.model.dialects.base import Dialect
from parity.model.dialects.cache_marks import cache_params, find_cache_marks
from parity.model.dialects.json_fields import (
    SHAPE_ERRORS,
    expect_array,
    get_array,
    get_bool,
    get_string,
    without,
)
from parity.model.dialects.model_settings import read_settings
from parity.model.dialects.signatures import Signatures
from parity.model.dialects.tool_declarations import NamedTool, read_tool, tools_by_name
from parity.model.reply import Event, Reply, ReplyCall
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
# On Vertex AI the model is in the path. Tokens are counted under a model named `count-tokens`.
VERTEX_PATH = re.compile(
    r"/publishers/anthropic/models/(?!count-tokens:)([^/]+):(?:rawPredict|streamRawPredict)$"
)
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
        if VERTEX_PATH.search(path):
            return True
        # OpenAI's Assistants API has a path with the same ending.
        return path.endswith("/messages") and "/threads/" not in path

    def parse_request(self, path: str, body: dict[str, Json]) -> ModelRequest:
        vertex = VERTEX_PATH.search(path)
        if vertex:
            body = without(body, "anthropic_version") | {"model": vertex[1]}
        body = self.threads.expand(body)
        items = content.message_items("system", content.texts(body.get("system")))
        settings = dict(body)
        for message in expect_array(body["messages"], "messages"):
            # A system message can set the effort from there on.
            output_config = message.get("output_config")
            if isinstance(output_config, dict):
                settings["output_config"] = (settings.get("output_config") or {}) | output_config
            items += self._read_message(message)
        items, empty_replies = content.remove_empty_replies(items)
        tools = tools_by_name(_read_tool(tool) for tool in get_array(body, "tools"))
        params = read_settings(settings, "system", "messages", "tools", "thread")
        params |= cache_params(find_cache_marks(body))
        return ModelRequest(items, tools, params, get_bool(body, "stream"), body, empty_replies)

    def response_body(self, request: ModelRequest, reply: Reply) -> Json:
        message = anthropic_output.message(request, reply, self.signatures.sign_reply(reply))
        self.threads.store(request.body, message)
        return message

    def stream_events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        signature = self.signatures.sign_reply(reply)
        if request.body.get("thread"):
            self.threads.store(request.body, anthropic_output.message(request, reply, signature))
        return anthropic_output.events(request, reply, signature)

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

    def _read_message(self, message: dict[str, Json]) -> list[Item]:
        given = message.get("content")
        blocks = [given] if isinstance(given, str) else expect_array(given, "content")
        role = message["role"]
        items = content.mixed_message_items(role, [self._read_block(block) for block in blocks])
        if role == "assistant" and not items:
            return [content.EMPTY_REPLY]
        return content.with_author(items, message.get("name"))

    def _read_block(self, block: Json) -> str | Item:
        match block:
            case {"type": "tool_use"}:
                args = arguments.object_as_text(block.get("input"))
                return Item("call", args, call_id=get_string(block, "id"), name=get_string(block, "name"))
            case {"type": "tool_result"}:
                call_id = get_string(block, "tool_use_id")
                text = content.text(block.get("content"))
                is_error = get_bool(block, "is_error") or block.get("status") == "failed"
                phase = "running" if block.get("status") == "running" else ""
                return Item("result", text, call_id=call_id, is_error=is_error, phase=phase)
            case {"type": "thinking"}:
                signature = get_string(block, "signature")
                return self.signatures.read_signed(get_string(block, "thinking"), signature)
            case {"type": "redacted_thinking", "data": str(data)} if self.signatures.was_served(data):
                return self.signatures.read_encrypted("", data)
            case {"type": "redacted_thinking"}:
                return Item("reasoning", jsontext.canonical(without(block)))
            case {"type": "text", "citations": list(citations)}:
                # Only those that a step served are read, since older baselines and cassettes hold no others.
                urls = [
                    citation.get("url")
                    for citation in citations
                    if citation.get("encrypted_index") == anthropic_output.ENCRYPTED_PLACEHOLDER
                ]
                return content.with_citations(content.text([block]), urls)
        return content.text([block])


def _read_tool(declaration: dict[str, Json]) -> NamedTool:
    # "custom" is the default type here, where in OpenAI's dialects it means a tool that takes plain text.
    if declaration.get("type") == "custom":
        declaration = without(declaration, "type")
    return read_tool(declaration, "input_schema")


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
