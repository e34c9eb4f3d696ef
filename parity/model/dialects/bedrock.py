"""The dialect of Amazon Bedrock's Converse API."""

from typing import ClassVar

from parity.base import Json
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments, bedrock_input, bedrock_output
from parity.model.dialects.base import Dialect
from parity.model.dialects.signatures import Signatures
from parity.model.reply import Event, Reply, ReplyCall
from parity.model.response_parsing import assemble_reply, reported_usage
from parity.scenario.step import Usage

_ERROR_TYPES = {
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

    def handles(self, path: str) -> bool:
        return bool(bedrock_input.CONVERSE_PATH.search(path))

    def parse_request(self, path: str, body: dict[str, Json]) -> ModelRequest:
        return bedrock_input.read_request(path, body, self._signatures)

    def can_stream(self, item_type: str) -> bool:
        return item_type in bedrock_output.STREAMED_ITEMS

    def response_body(self, request: ModelRequest, reply: Reply) -> Json:
        return bedrock_output.response(request, reply, self._signatures.sign_reply(reply))

    def stream_events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        return bedrock_output.events(request, reply, self._signatures.sign_reply(reply))

    def parse_response(self, documents: list[dict[str, Json]]) -> Reply:
        """Read a response that was not streamed. Bedrock's streams are binary, and cannot be read here."""
        [response] = documents
        stop_reason = response["stopReason"]
        if stop_reason not in ("end_turn", "tool_use", "max_tokens", "stop_sequence"):
            raise ValueError(stop_reason)
        texts = []
        thoughts = []
        calls = []
        for block in response["output"]["message"]["content"]:
            [(kind, value)] = block.items()
            if kind == "text":
                texts.append(value)
            elif kind == "reasoningContent":
                thoughts.append(value["reasoningText"]["text"])
            elif kind == "toolUse":
                args = arguments.object_as_text(value["input"])
                calls.append(ReplyCall(value["toolUseId"], value["name"], args))
            else:
                raise ValueError(kind)
        return assemble_reply(
            texts=texts,
            thoughts=thoughts,
            calls=calls,
            is_cut_short=stop_reason == "max_tokens",
            usage=_parse_usage(response["usage"]),
        )

    def error_body(self, status: int, message: str) -> Json:
        return {"__type": _error_type(status), "message": message}

    def context_overflow_body(self) -> Json:
        message = "The model returned the following errors: Input is too long for requested model."
        return self.error_body(400, message)

    def stream_error_events(self, status: int, message: str, events: list[Event], sent: int) -> list[Event]:
        # Within a stream, every client error other than throttling is sent as a validation error.
        if status < 500 and status != 429:
            status = 400
        kind = _error_type(status)
        event_name = kind[0].lower() + kind[1:]
        return [Event({"message": message}, event_name)]

    def remember_raw(self, request: ModelRequest, raw: str) -> None:
        self._signatures.remember_raw(raw)


def _error_type(status: int) -> str:
    return _ERROR_TYPES.get(status, "InternalServerException" if status >= 500 else "ValidationException")


def _parse_usage(usage: dict[str, Json]) -> Usage:
    uncached = usage.get("inputTokens") or 0
    cache_read = usage.get("cacheReadInputTokens") or 0
    cache_write = usage.get("cacheWriteInputTokens") or 0
    return reported_usage(
        input_tokens=uncached + cache_read + cache_write,
        output_tokens=usage.get("outputTokens"),
        cached_tokens=cache_read,
        cache_write_tokens=cache_write,
    )
