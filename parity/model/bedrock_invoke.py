"""Bedrock's InvokeModel, which wraps a model's own dialect in Amazon's paths, errors and event stream.

A request is unwrapped into the one that the model's own API would get, and that API's response is wrapped.
The sources are botocore's description of `bedrock-runtime`, and the Bedrock client of Anthropic's SDK.
"""

import base64
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from parity.base import Json, jsontext
from parity.model.dialects.anthropic import Anthropic
from parity.model.dialects.base import Dialect
from parity.model.dialects.bedrock import Bedrock
from parity.model.dialects.chat import Chat
from parity.model.dialects.json_fields import SHAPE_ERRORS
from parity.model.http_request import TRANSPORT, HttpRequest
from parity.model.http_response import CONTENT_TYPES, HttpResponse
from parity.model.reply import Event
from parity.model.request_bodies import object_in
from parity.model.response_parsing import json_objects_in
from parity.model.sse_reader import SseMessage, messages_by_write
from parity.model.stream_framing import frame_events
from parity.scenario.step import Stream, Usage

# A model's name may be an ARN, which has slashes.
INVOKE_PATH = re.compile(r"/model/(.+)/invoke(-with-response-stream)?$")
COUNT_TOKENS_PATH = re.compile(r"/model/.+/count-tokens$")
# InvokeModel takes its own settings, such as a guardrail, in headers.
SETTING_HEADER_PREFIX = "x-amzn-bedrock-"
SERVED_MODELS = (
    "On InvokeModel it serves Anthropic's Messages, OpenAI's models, and Titan's and Cohere's text"
    " embeddings. Use Converse for any other model."
)
# What stands around the headers and the payload of a frame in Amazon's event stream.
_PRELUDE_BYTES = 12
_CHECKSUM_BYTES = 4
_OPENAI_MODEL = re.compile(r"(?:^|[./])openai\.")


class _BedrockErrors:
    """Gives a dialect the errors of Bedrock, which answers for the model."""

    def error_body(self, status: int, message: str) -> Json:
        return Bedrock().error_body(status, message)

    def context_overflow_body(self) -> Json:
        return Bedrock().context_overflow_body()

    def stream_error_events(self, status: int, message: str, events: list[Event], sent: int) -> list[Event]:
        return Bedrock().stream_error_events(status, message, events, sent)


class _InvokedAnthropic(_BedrockErrors, Anthropic):
    pass


class _InvokedChat(_BedrockErrors, Chat):
    pass


class InvokeModel:
    """The endpoint for one run."""

    def __init__(self) -> None:
        self._anthropic = _InvokedAnthropic()
        self._chat = _InvokedChat()

    def unwrap(self, sent: HttpRequest) -> tuple[Dialect, HttpRequest] | None:
        """Return the dialect and the request within `sent`, or None for a body that is not served."""
        match = INVOKE_PATH.search(sent.path)
        if match is None:
            return None
        body = object_in(sent.data)
        if body is None or "messages" not in body:
            return None
        model = match[1]
        headers = sent.headers | {TRANSPORT: "invoke_model"}
        if headers.get("authorization", "").startswith("AWS4-"):
            headers["authorization"] = "Bearer signed"
        if "anthropic." in model or "anthropic_version" in body:
            dialect: Dialect = self._anthropic
            path = "/v1/messages"
            headers |= _take_anthropic_headers(body)
        elif _OPENAI_MODEL.search(model):
            dialect = self._chat
            path = "/v1/chat/completions"
        else:
            return None
        if body.get("model", model) != model:
            body["model_in_body"] = body["model"]
        body["model"] = model
        body["stream"] = bool(match[2])
        return dialect, HttpRequest(path, headers, jsontext.dumps(body).encode(), sent)


def _take_anthropic_headers(body: dict[str, Json]) -> dict[str, str]:
    """Remove the fields that Anthropic's own API takes as headers, and return them as those."""
    headers = {"anthropic-version": str(body.pop("anthropic_version", None) or ""), "anthropic-beta": ""}
    if isinstance(body.get("anthropic_beta"), list):
        headers["anthropic-beta"] = ",".join(map(str, body.pop("anthropic_beta")))
    return headers


def objections(dialect: Dialect, request: HttpRequest) -> Iterator[tuple[str, str]]:
    """Yield why Bedrock would refuse what the model's own API accepts."""
    if request.envelope is None or not isinstance(dialect, Anthropic):
        return
    body = object_in(request.envelope.data) or {}
    for key in ("model", "stream"):
        if key in body:
            sentence = f"The body has the field {key}, which InvokeModel takes from the path."
            yield f"unknown_field:{key}", sentence


def wrap(dialect: Dialect, answer: HttpResponse) -> HttpResponse:
    """Return the dialect's response as Bedrock sends it, with the token counts that Bedrock adds."""
    if answer.status != 200:
        return answer
    usage = None if answer.cut else _usage_in(dialect, answer)
    if not answer.headers.get("content-type", "").startswith("text/event-stream"):
        return replace(answer, headers=_usage_headers(usage) | answer.headers)
    messages = [message for written in messages_by_write(answer.writes) for message in written]
    if usage and messages:
        messages[-1] = _with_metrics(messages[-1], usage)
    writes = frame_events([_as_event(message) for message in messages], "eventstream", Stream())
    content_types = {
        "content-type": CONTENT_TYPES["eventstream"],
        "x-amzn-bedrock-content-type": CONTENT_TYPES["json"],
    }
    return replace(answer, writes=writes, headers=answer.headers | content_types, length=None)


def stream_as_sse(data: bytes) -> bytes:
    """Return the model's own events in a real stream of InvokeModel, as far as the stream can be read."""
    events = []
    position = 0
    with suppress(struct.error, *SHAPE_ERRORS):
        while position < len(data):
            length, header_length = struct.unpack_from(">II", data, position)
            payload = data[position + _PRELUDE_BYTES + header_length : position + length - _CHECKSUM_BYTES]
            chunk = jsontext.loads(payload.decode())
            if "bytes" in chunk:
                document = jsontext.loads(base64.b64decode(chunk["bytes"]).decode())
                events.append(Event(document, document.get("type")))
            else:
                events.append(Event({"type": "error", **chunk}, "modelStreamErrorException"))
            position += max(length, _PRELUDE_BYTES)
    return b"".join(frame_events(events, "sse", Stream()))


def _usage_in(dialect: Dialect, answer: HttpResponse) -> Usage | None:
    text = b"".join(answer.writes).decode(errors="replace")
    documents = json_objects_in(text)
    try:
        return dialect.parse_response(documents).usage
    except SHAPE_ERRORS:
        return None


def _usage_headers(usage: Usage | None) -> dict[str, str]:
    if usage is None:
        return {}
    return {
        "x-amzn-bedrock-input-token-count": str(_uncached_tokens(usage)),
        "x-amzn-bedrock-output-token-count": str(usage.output_tokens),
        "x-amzn-bedrock-cache-read-input-token-count": str(usage.cached_tokens),
        "x-amzn-bedrock-cache-write-input-token-count": str(usage.cache_write_tokens),
        "x-amzn-bedrock-invocation-latency": "1",
    }


def _with_metrics(message: SseMessage, usage: Usage) -> SseMessage:
    document = object_in(message.data)
    if document is None:
        return message
    metrics = {
        "inputTokenCount": _uncached_tokens(usage),
        "outputTokenCount": usage.output_tokens,
        "cacheReadInputTokenCount": usage.cached_tokens,
        "cacheWriteInputTokenCount": usage.cache_write_tokens,
        "invocationLatency": 1,
        "firstByteLatency": 1,
    }
    document.setdefault("amazon-bedrock-invocationMetrics", metrics)
    return message._replace(data=jsontext.dumps(document).encode())


def _uncached_tokens(usage: Usage) -> int:
    return usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens


def _as_event(message: SseMessage) -> Event:
    if message.name.endswith("Exception"):
        return Event(message.data.decode(errors="replace"), message.name)
    return Event({"bytes": base64.b64encode(message.data).decode()}, "chunk")
