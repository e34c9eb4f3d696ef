"""Ollama's own chat protocol. Its OpenAI-compatible paths belong to the other dialects."""

from typing import ClassVar

from parity.base import Json
from parity.model.conversation import Item, ModelRequest
from parity.model.dialects import arguments, content, provider, settings
from parity.model.dialects.base import Dialect
from parity.model.dialects.content import array, string
from parity.model.dialects.pairing import Pairing
from parity.model.reply import Event, Reply, ReplyCall, heard_reply

# Recent enough that clients turn on tools and thinking.
_VERSION = "0.13.0"
_DETAILS = {
    "parent_model": "",
    "format": "gguf",
    "family": "llama",
    "families": ["llama"],
    "parameter_size": "8B",
    "quantization_level": "Q4_K_M",
}
_LISTED = {
    "name": provider.MODEL,
    "model": provider.MODEL,
    "modified_at": provider.CREATED_TEXT,
    "size": 1,
    "digest": "0" * 64,
    "details": _DETAILS,
}
_SHOWN = {
    "modelfile": "",
    "parameters": "",
    "template": "{{ .Tools }}{{ .Prompt }}",
    "details": _DETAILS,
    "model_info": {"general.architecture": "llama", "llama.context_length": provider.CONTEXT_TOKENS},
    "capabilities": ["completion", "tools", "thinking", "vision"],
    "modified_at": provider.CREATED_TEXT,
}
_LOOKUPS: dict[tuple[str, str], Json] = {
    ("GET", "tags"): {"models": [_LISTED]},
    ("GET", "ps"): {"models": [_LISTED]},
    ("GET", "version"): {"version": _VERSION},
    ("POST", "show"): _SHOWN,
}
# Not zero: clients divide by these to show a rate.
_NANOSECONDS = 1_000_000


class Ollama(Dialect):
    name = "ollama"
    has_whole_calls = True
    environment: ClassVar[dict[str, str]] = {"OLLAMA_HOST": "{base_url}"}
    framing = "ndjson"

    def claims(self, path: str) -> bool:
        return path.endswith("/api/chat")

    def read(self, path: str, body: dict[str, Json]) -> ModelRequest:
        pairing = Pairing()
        messages = [(_role(each), _items(each, pairing)) for each in array(body["messages"], "messages")]
        items = [item for _, pieces in messages for item in pieces]
        empty = sum(content.is_empty_reply(*message) for message in messages)
        tools = settings.by_name(map(settings.nested_tool, array(body.get("tools"), "tools")))
        stream = settings.flag(body, "stream", default=True)
        flat = settings.lifted(body, "options") | {"stream": stream}
        return ModelRequest(items, tools, settings.params(flat, "messages", "tools"), stream, body, empty)

    def body(self, request: ModelRequest, reply: Reply) -> Json:
        message: dict[str, Json] = {"content": reply.text or ""}
        if reply.shown_reasoning:
            message["thinking"] = reply.reasoning
        if reply.calls:
            message["tool_calls"] = [_call(reply, index) for index in range(len(reply.calls))]
        return _chunk(request, **message) | _ending(reply)

    def events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        thoughts, words = reply.fragments(reply.shown_reasoning or ""), reply.fragments(reply.text or "")
        calls = [_call(reply, index) for index in range(len(reply.calls))]
        return [
            *(Event(_chunk(request, thinking=thought), piece="reasoning") for thought in thoughts),
            *reply.placed(
                (Event(_chunk(request, content=word), piece="text") for word in words),
                [Event(_chunk(request, tool_calls=[call]), piece=index) for index, call in enumerate(calls)],
            ),
            Event(_chunk(request) | _ending(reply), closing=True),
        ]

    def hear(self, documents: list[dict[str, Json]]) -> Reply:
        messages, last = [document["message"] for document in documents], documents[-1]
        calls = [
            _read_call(call, Pairing()) for message in messages for call in message.get("tool_calls") or []
        ]
        if not last["done"]:
            raise ValueError(last)
        return heard_reply(
            [message.get("content") or "" for message in messages],
            [message.get("thinking") or "" for message in messages],
            [ReplyCall(call.call_id, call.name, call.text) for call in calls],
            last.get("done_reason") == "length",
            [last.get("prompt_eval_count"), last.get("eval_count")],
        )

    def error(self, status: int, message: str) -> Json:
        return {"error": message}

    def too_long(self) -> Json:
        return self.error(400, "the input length exceeds the context length")

    def lookup(self, method: str, path: str, headers: dict[str, str], body: Json) -> Json:
        method = "GET" if method == "HEAD" else method
        if (method, path) == ("GET", "/"):
            return "Ollama is running"
        return _LOOKUPS.get((method, path.rpartition("/api/")[2]))


def _role(message: dict[str, Json]) -> str:
    return string(message["role"], "role").lower()


def _items(message: dict[str, Json], pairing: Pairing) -> list[Item]:
    role = _role(message)
    images = [
        content.stand_in("image", string(data, "images")) for data in array(message.get("images"), "images")
    ]
    parts = content.texts(message.get("content")) + images
    if role == "tool":
        name = string(message.get("tool_name") or message.get("name"), "tool_name")
        return [pairing.result(string(message.get("tool_call_id"), "tool_call_id"), name, "".join(parts))]
    if role == "user":
        pairing.end_round()
    thinking = string(message.get("thinking"), "thinking")
    calls = [_read_call(call, pairing) for call in array(message.get("tool_calls"), "tool_calls")]
    said = content.labelled(content.message(role, parts) + calls, message.get("name"))
    return [Item("reasoning", thinking), *said] if thinking else said


def _read_call(call: dict[str, Json], pairing: Pairing) -> Item:
    function = call["function"]
    args = arguments.object_as_text(function.get("arguments"))
    return pairing.call(string(call.get("id"), "id"), string(function.get("name"), "name"), args)


def _call(reply: Reply, index: int) -> Json:
    call = reply.calls[index]
    function = {"index": index, "name": call.name, "arguments": arguments.as_object(call.args)}
    return {"id": call.id, "function": function}


def _chunk(request: ModelRequest, **message: Json) -> dict[str, Json]:
    return {
        "model": request.params["model"],
        "created_at": provider.CREATED_TEXT,
        "message": {"role": "assistant", "content": "", **message},
        "done": False,
    }


def _ending(reply: Reply) -> dict[str, Json]:
    return {
        "done": True,
        "done_reason": "length" if reply.finish == "length" else "stop",
        "total_duration": 3 * _NANOSECONDS,
        "load_duration": _NANOSECONDS,
        "prompt_eval_count": reply.usage.input_tokens,
        "prompt_eval_duration": _NANOSECONDS,
        "eval_count": reply.usage.output_tokens,
        "eval_duration": _NANOSECONDS,
    }
