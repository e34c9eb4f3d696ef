"""The dialect of Ollama's own chat API. Ollama's OpenAI-compatible paths belong to the other dialects."""

from typing import ClassVar

from parity.base import Json
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments, mock_provider, ollama_input
from parity.model.dialects.base import Dialect
from parity.model.dialects.call_pairing import CallPairing
from parity.model.reply import Event, PlacedPart, Reasoning, Reply, ReplyCall, Text
from parity.model.response_parsing import assemble_reply, reported_usage

# Recent enough that clients turn on tools and thinking.
_VERSION = "0.13.0"
_MODEL_DETAILS = {
    "parent_model": "",
    "format": "gguf",
    "family": "llama",
    "families": ["llama"],
    "parameter_size": "8B",
    "quantization_level": "Q4_K_M",
}
_MODEL_ENTRY = {
    "name": mock_provider.MODEL,
    "model": mock_provider.MODEL,
    "modified_at": mock_provider.CREATED_TEXT,
    "size": 1,
    "digest": "0" * 64,
    "details": _MODEL_DETAILS,
}
_MODEL_DESCRIPTION = {
    "modelfile": "",
    "parameters": "",
    "template": "{{ .Tools }}{{ .Prompt }}",
    "details": _MODEL_DETAILS,
    "model_info": {"general.architecture": "llama", "llama.context_length": mock_provider.CONTEXT_TOKENS},
    "capabilities": ["completion", "tools", "thinking", "vision"],
    "modified_at": mock_provider.CREATED_TEXT,
}
_LOOKUPS: dict[tuple[str, str], Json] = {
    ("GET", "tags"): {"models": [_MODEL_ENTRY]},
    ("GET", "ps"): {"models": [_MODEL_ENTRY]},
    ("GET", "version"): {"version": _VERSION},
    ("POST", "show"): _MODEL_DESCRIPTION,
}
# Not zero, since clients divide by a duration to show a rate.
_DURATION_NANOSECONDS = 1_000_000


class Ollama(Dialect):
    name = "ollama"
    has_whole_calls = True
    environment: ClassVar[dict[str, str]] = {"OLLAMA_HOST": "{base_url}"}
    framing = "ndjson"

    def handles(self, path: str) -> bool:
        return path.endswith("/api/chat")

    def parse_request(self, path: str, body: dict[str, Json]) -> ModelRequest:
        return ollama_input.read_request(path, body)

    def response_body(self, request: ModelRequest, reply: Reply) -> Json:
        message: dict[str, Json] = {"content": reply.text or ""}
        if reply.visible_reasoning:
            message["thinking"] = reply.visible_reasoning
        if reply.calls:
            message["tool_calls"] = [_tool_call(call, index) for index, call in enumerate(reply.calls)]
        return _chunk(request, **message) | _final_fields(reply)

    def stream_events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        stream = []
        for placed in reply.placed_parts():
            for delta in _deltas(reply, placed):
                stream.append(Event(_chunk(request, **delta), fragment_of=placed.key))
        stream.append(Event(_chunk(request) | _final_fields(reply), is_closing=True))
        return stream

    def parse_response(self, documents: list[dict[str, Json]]) -> Reply:
        messages = [document["message"] for document in documents]
        calls = []
        for message in messages:
            for call in message.get("tool_calls") or []:
                item = ollama_input.read_call(call, CallPairing())
                calls.append(ReplyCall(item.call_id, item.name, item.text))
        last = documents[-1]
        if not last["done"]:
            raise ValueError(last)
        usage = reported_usage(
            input_tokens=last.get("prompt_eval_count"), output_tokens=last.get("eval_count")
        )
        return assemble_reply(
            texts=[message.get("content") or "" for message in messages],
            thoughts=[message.get("thinking") or "" for message in messages],
            calls=calls,
            is_cut_short=last.get("done_reason") == "length",
            usage=usage,
        )

    def error_body(self, status: int, message: str) -> Json:
        return {"error": message}

    def context_overflow_body(self) -> Json:
        return self.error_body(400, "the input length exceeds the context length")

    def lookup(self, method: str, path: str, headers: dict[str, str], body: Json) -> Json:
        if method == "HEAD":
            method = "GET"
        if method == "GET" and path == "/":
            return "Ollama is running"
        endpoint = path.rpartition("/api/")[2]
        return _LOOKUPS.get((method, endpoint))


def _deltas(reply: Reply, placed: PlacedPart) -> list[dict[str, Json]]:
    part = placed.part
    if isinstance(part, Reasoning):
        return [{"thinking": fragment} for fragment in reply.fragments(part.visible)]
    if isinstance(part, Text):
        return [{"content": fragment} for fragment in reply.fragments(part.joined)]
    if isinstance(part, ReplyCall):
        return [{"tool_calls": [_tool_call(part, placed.nth)]}]
    return []


def _tool_call(call: ReplyCall, index: int) -> Json:
    function = {"index": index, "name": call.name, "arguments": arguments.as_object(call.args)}
    return {"id": call.id, "function": function}


def _chunk(request: ModelRequest, **message: Json) -> dict[str, Json]:
    return {
        "model": request.params["model"],
        "created_at": mock_provider.CREATED_TEXT,
        "message": {"role": "assistant", "content": "", **message},
        "done": False,
    }


def _final_fields(reply: Reply) -> dict[str, Json]:
    return {
        "done": True,
        "done_reason": "length" if reply.finish == "length" else "stop",
        "total_duration": 3 * _DURATION_NANOSECONDS,
        "load_duration": _DURATION_NANOSECONDS,
        "prompt_eval_count": reply.usage.input_tokens,
        "prompt_eval_duration": _DURATION_NANOSECONDS,
        "eval_count": reply.usage.output_tokens,
        "eval_duration": _DURATION_NANOSECONDS,
    }
