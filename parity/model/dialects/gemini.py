"""Google's generateContent, as the Gemini API and Vertex AI speak it."""

import re
from typing import ClassVar

from parity.base import Json
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments, content, gemini_input, provider
from parity.model.dialects.base import Dialect
from parity.model.dialects.signatures import Signatures
from parity.model.reply import Event, Reply, ReplyCall, heard_reply
from parity.scenario.step import Stream

_MODELS = re.compile(r"/models(?:/([^:]+))?$")
_FINISHES = {"length": "MAX_TOKENS", "content_filter": "SAFETY"}
_STATUSES = {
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


class Gemini(Dialect):
    name = "gemini"
    has_whole_calls = True
    stream_query = "?alt=sse"
    environment: ClassVar[dict[str, str]] = {
        "GOOGLE_GEMINI_BASE_URL": "{base_url}",
        "GEMINI_API_KEY": provider.DUMMY_KEY,
    }

    def __init__(self) -> None:
        self.signatures = Signatures()

    @staticmethod
    def credentials(key: str) -> dict[str, str]:
        return {"x-goog-api-key": key}

    def claims(self, path: str) -> bool:
        return path.endswith((":generateContent", ":streamGenerateContent"))

    def read(self, path: str, body: dict[str, Json]) -> ModelRequest:
        resource, _, action = path.rpartition(":")
        model = resource.rpartition("/models/" if "/models/" in resource else "/")[2]
        stream = action == "streamGenerateContent"
        fields = gemini_input.snake_keys(body)
        params = gemini_input.params(fields | {"model": model, "stream": stream})
        items, empty = content.less_empty_replies(gemini_input.items(fields, self.signatures))
        return ModelRequest(items, gemini_input.tools(fields), params, stream, body, empty)

    def body(self, request: ModelRequest, reply: Reply) -> Json:
        thoughts = [{"text": reply.reasoning, "thought": True}] if reply.shown_reasoning else []
        seal = self._closing_seal(reply)
        words = [{"text": text} for text in reply.texts or ([""] if seal else [])]
        words[-1:] = [word | seal for word in words[-1:]]
        return _last_chunk(request, reply, [*thoughts, *reply.placed(words, self._calls(reply))])

    def events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        def event(part: Json, piece: str | int) -> Event:
            return Event(_chunk(request, reply, [part]), piece=piece)

        thoughts, seal = reply.fragments(reply.shown_reasoning or ""), self._closing_seal(reply)
        # After calls too: at a chunk with no parts, Google's own chat drops the whole turn from its history.
        last = [{"text": "", **seal}] if reply.text is not None or seal or reply.calls else []
        return [
            *(event({"text": thought, "thought": True}, "reasoning") for thought in thoughts),
            *reply.placed(
                (event({"text": word}, "text") for text in reply.texts for word in reply.fragments(text)),
                [event(call, index) for index, call in enumerate(self._calls(reply))],
            ),
            Event(_last_chunk(request, reply, last), closing=True),
        ]

    def hear(self, documents: list[dict[str, Json]]) -> Reply:
        candidates = [candidate for document in documents for candidate in document.get("candidates", [])]
        parts = [part for candidate in candidates for part in candidate.get("content", {}).get("parts", [])]
        finish, usage = candidates[-1]["finishReason"], documents[-1].get("usageMetadata", {})
        known = {"text", "thought", "thoughtSignature", "functionCall"}
        if finish not in ("STOP", "MAX_TOKENS") or any(part.keys() - known for part in parts):
            raise ValueError(finish)
        calls = [part["functionCall"] for part in parts if "functionCall" in part]
        made, thought = (usage.get(f"{kind}TokenCount") or 0 for kind in ("candidates", "thoughts"))
        return heard_reply(
            [part.get("text", "") for part in parts if not part.get("thought")],
            [part.get("text", "") for part in parts if part.get("thought")],
            [ReplyCall(c.get("id", ""), c["name"], arguments.object_as_text(c.get("args"))) for c in calls],
            finish == "MAX_TOKENS",
            [usage.get("promptTokenCount"), made + thought, usage.get("cachedContentTokenCount"), 0, thought],
        )

    def error(self, status: int, message: str) -> Json:
        name = _STATUSES.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": name}}

    def too_long(self) -> Json:
        counts = f"({provider.TOO_MANY_TOKENS}) exceeds the maximum number of tokens allowed"
        return self.error(400, f"The input token count {counts} ({provider.CONTEXT_TOKENS}).")

    def failure(self, status: int, message: str, events: list[Event], sent: int) -> list[Event]:
        # google/genai/_api_client.py, `_iter_response_stream`
        return [Event(self.error(status, message), is_bare=True)]

    def style(self, asked: Stream) -> Stream:
        # Both are legal SSE, but Google's own Python client fails on them, so no agent has to bear them.
        return asked.model_copy(update={"comments": False, "data_space": True})

    def note_raw(self, request: ModelRequest, raw: str) -> None:
        self.signatures.note_raw(raw)

    def lookup(self, method: str, path: str, headers: dict[str, str], body: Json) -> Json:
        if method == "POST" and path.endswith(":countTokens"):
            return {"totalTokens": provider.count_tokens(body)}
        if method != "GET" or not (match := _MODELS.search(path)):
            return None
        return _model(match[1]) if match[1] else {"models": [_model(provider.MODEL)]}

    def _calls(self, reply: Reply) -> list[Json]:
        parts = [
            {"functionCall": {"id": call.id, "name": call.name, "args": arguments.as_object(call.args)}}
            for call in reply.calls
        ]
        seal = self._seal(reply) or {"thoughtSignature": gemini_input.BARE_SEAL}
        return [parts[0] | seal, *parts[1:]] if parts else []

    def _closing_seal(self, reply: Reply) -> dict[str, Json]:
        """The signature rides on the first call, and only where there is none on the last text."""
        return {} if reply.calls else self._seal(reply)

    def _seal(self, reply: Reply) -> dict[str, Json]:
        return {} if reply.reasoning is None else {"thoughtSignature": self.signatures.sign(reply.reasoning)}


def _chunk(request: ModelRequest, reply: Reply, parts: list[Json]) -> dict[str, Json]:
    prompt = reply.usage.input_tokens
    return {
        "candidates": [{"content": ({"parts": parts} if parts else {}) | {"role": "model"}, "index": 0}],
        "usageMetadata": {"promptTokenCount": prompt, "totalTokenCount": prompt},
        "modelVersion": request.params["model"],
        "responseId": f"parity{reply.number:04}",
    }


def _last_chunk(request: ModelRequest, reply: Reply, parts: list[Json]) -> Json:
    chunk = _chunk(request, reply, parts)
    [candidate], usage = chunk["candidates"], reply.usage
    candidate["finishReason"] = _FINISHES.get(reply.finish, "STOP")
    if reply.search or reply.citations:
        candidate["groundingMetadata"] = _grounding(reply)
    details = {"cachedContentTokenCount": usage.cached_tokens, "thoughtsTokenCount": usage.reasoning_tokens}
    chunk["usageMetadata"] |= {key: count for key, count in details.items() if count} | {
        "candidatesTokenCount": usage.output_tokens - usage.reasoning_tokens,
        "totalTokenCount": usage.input_tokens + usage.output_tokens,
    }
    return chunk


def _grounding(reply: Reply) -> Json:
    sources = [*dict.fromkeys([*reply.citations, *(reply.search.found if reply.search else [])])]
    grounding: Json = {
        "groundingChunks": [{"web": {"uri": each.url, "title": each.title}} for each in sources]
    }
    if reply.search:
        grounding["webSearchQueries"] = [reply.search.query]
    if reply.citations:
        # Google counts bytes.
        start, end = (
            len("".join(texts).encode(errors="replace")) for texts in (reply.texts[:-1], reply.texts)
        )
        segment = {"startIndex": start, "endIndex": end, "text": reply.texts[-1]}
        cited = [sources.index(each) for each in reply.citations]
        grounding["groundingSupports"] = [{"segment": segment, "groundingChunkIndices": cited}]
    return grounding


def _model(name: str) -> Json:
    return {
        "name": f"models/{name}",
        "version": "001",
        "displayName": name,
        "inputTokenLimit": provider.CONTEXT_TOKENS,
        "outputTokenLimit": provider.OUTPUT_TOKENS,
        "supportedGenerationMethods": ["generateContent", "countTokens"],
        "thinking": True,
    }
