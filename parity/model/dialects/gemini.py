"""The dialect of Google's generateContent, as the Gemini API and Vertex AI speak it."""

import re
from typing import ClassVar

from parity.base import Json
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments, gemini_input, gemini_output, mock_provider
from parity.model.dialects.base import Dialect
from parity.model.dialects.signatures import Signatures
from parity.model.reply import Event, Reply, ReplyCall
from parity.model.response_parsing import assemble_reply, reported_usage
from parity.scenario.step import Stream, Usage

CONTEXT_OVERFLOW_MESSAGE = (
    f"The input token count ({mock_provider.TOO_MANY_TOKENS}) exceeds the maximum number of tokens allowed "
    f"({mock_provider.CONTEXT_TOKENS})."
)
_MODELS_PATH = re.compile(r"/models(?:/([^:]+))?$")
_ERROR_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    409: "ABORTED",
    429: "RESOURCE_EXHAUSTED",
    499: "CANCELLED",
    501: "UNIMPLEMENTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
# The keys of a real reply's parts that a step can express.
_KNOWN_PART_KEYS = {"text", "thought", "thoughtSignature", "functionCall"}


class Gemini(Dialect):
    name = "gemini"
    has_whole_calls = True
    stream_query = "?alt=sse"
    environment: ClassVar[dict[str, str]] = {
        "GOOGLE_GEMINI_BASE_URL": "{base_url}",
        "GEMINI_API_KEY": mock_provider.DUMMY_KEY,
    }

    def __init__(self) -> None:
        self.signatures = Signatures()

    @staticmethod
    def credentials(key: str) -> dict[str, str]:
        return {"x-goog-api-key": key}

    def handles(self, path: str) -> bool:
        return path.endswith((":generateContent", ":streamGenerateContent"))

    def parse_request(self, path: str, body: dict[str, Json]) -> ModelRequest:
        return gemini_input.read_request(path, body, self.signatures)

    def response_body(self, request: ModelRequest, reply: Reply) -> Json:
        return gemini_output.response(request, reply, self.signatures.sign_reply(reply))

    def stream_events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        return gemini_output.events(request, reply, self.signatures.sign_reply(reply))

    def parse_response(self, documents: list[dict[str, Json]]) -> Reply:
        candidates = []
        for document in documents:
            candidates += document.get("candidates", [])
        parts = []
        for candidate in candidates:
            parts += candidate.get("content", {}).get("parts", [])
        finish = candidates[-1]["finishReason"]
        if finish not in ("STOP", "MAX_TOKENS") or any(part.keys() - _KNOWN_PART_KEYS for part in parts):
            raise ValueError(finish)
        return assemble_reply(
            texts=[part.get("text", "") for part in parts if not part.get("thought")],
            thoughts=[part.get("text", "") for part in parts if part.get("thought")],
            calls=[_parse_call(part["functionCall"]) for part in parts if "functionCall" in part],
            is_cut_short=finish == "MAX_TOKENS",
            usage=_parse_usage(documents[-1].get("usageMetadata", {})),
        )

    def error_body(self, status: int, message: str) -> Json:
        name = _ERROR_STATUSES.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": name}}

    def context_overflow_body(self) -> Json:
        return self.error_body(400, CONTEXT_OVERFLOW_MESSAGE)

    def stream_error_events(self, status: int, message: str, events: list[Event], sent: int) -> list[Event]:
        # The error comes as bare JSON: google/genai/_api_client.py, `_iter_response_stream`
        return [Event(self.error_body(status, message), is_unframed=True)]

    def supported_style(self, style: Stream) -> Stream:
        # Comments, and `data:` with no space, are legal SSE. But Google's own Python client fails on both, so
        # no agent has to cope with them.
        return style.model_copy(update={"comments": False, "data_space": True})

    def remember_raw(self, request: ModelRequest, raw: str) -> None:
        self.signatures.remember_raw(raw)

    def lookup(self, method: str, path: str, headers: dict[str, str], body: Json) -> Json:
        if method == "POST" and path.endswith(":countTokens"):
            return {"totalTokens": mock_provider.count_tokens(body)}
        match = _MODELS_PATH.search(path)
        if method != "GET" or match is None:
            return None
        if match[1]:
            return _model_entry(match[1])
        return {"models": [_model_entry(mock_provider.MODEL)]}


def _parse_call(call: dict[str, Json]) -> ReplyCall:
    return ReplyCall(call.get("id", ""), call["name"], arguments.object_as_text(call.get("args")))


def _parse_usage(usage: dict[str, Json]) -> Usage:
    visible = usage.get("candidatesTokenCount") or 0
    reasoning = usage.get("thoughtsTokenCount") or 0
    return reported_usage(
        input_tokens=usage.get("promptTokenCount"),
        output_tokens=visible + reasoning,
        cached_tokens=usage.get("cachedContentTokenCount"),
        reasoning_tokens=reasoning,
    )


def _model_entry(name: str) -> Json:
    return {
        "name": f"models/{name}",
        "version": "001",
        "displayName": name,
        "inputTokenLimit": mock_provider.CONTEXT_TOKENS,
        "outputTokenLimit": mock_provider.OUTPUT_TOKENS,
        "supportedGenerationMethods": ["generateContent", "countTokens"],
        "thinking": True,
    }
