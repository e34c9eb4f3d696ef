"""The interface that every dialect implements."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

from parity.base import Json
from parity.model.conversation import ModelRequest
from parity.model.reply import Event, Reply
from parity.scenario.step import Stream


class Dialect(ABC):
    """One provider's protocol. Each run has its own instance, which may keep state."""

    name: ClassVar[str]
    # The variables that point this provider's SDKs at the scripted model. `{base_url}` is filled in.
    environment: ClassVar[dict[str, str]]
    # Whether calls are sent in one piece, as objects, with no finish reason of their own.
    has_whole_calls: ClassVar[bool] = False
    framing: ClassVar[Literal["sse", "ndjson", "eventstream"]] = "sse"
    # What the real provider needs in the URL of a streamed request.
    stream_query: ClassVar[str] = ""

    @staticmethod
    def credentials(key: str) -> dict[str, str]:
        """Return the header in which the real provider takes a key."""
        return {"authorization": f"Bearer {key}"}

    @abstractmethod
    def handles(self, path: str) -> bool:
        """Return whether a POST to `path` (without its query) asks this dialect's model for a reply."""

    @abstractmethod
    def parse_request(self, path: str, body: dict[str, Json]) -> ModelRequest:
        """Return the request in neutral form. Raises `BadRequest`, or one of `SHAPE_ERRORS`."""

    def restrict_reply(self, request: ModelRequest, reply: Reply) -> Reply:
        """Return the reply in the only form that the provider would give to this request."""
        return reply

    def can_stream(self, item_type: str) -> bool:
        """Return whether a stream has a way to send this type of the provider's own items."""
        return True

    @abstractmethod
    def response_body(self, request: ModelRequest, reply: Reply) -> Json:
        """Return the reply as one JSON document."""

    @abstractmethod
    def stream_events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        """Return the reply as the events of a stream."""

    @abstractmethod
    def parse_response(self, documents: list[dict[str, Json]]) -> Reply:
        """Return the reply in a real provider's response, given as its body or as its events.

        Raises one of `SHAPE_ERRORS` for a response that no step can express.
        """

    @abstractmethod
    def error_body(self, status: int, message: str) -> Json:
        """Return the body that the provider sends with an error status."""

    @abstractmethod
    def context_overflow_body(self) -> Json:
        """Return the body of the 400 for a conversation that is too long. Agents match on its wording."""

    def stream_error_events(self, status: int, message: str, events: list[Event], sent: int) -> list[Event]:
        """Return the events that end a stream which fails after the first `sent` of `events`."""
        return [Event(self.error_body(status, message))]

    def supported_style(self, style: Stream) -> Stream:
        """Return a step's stream variations, without those that the provider's own client fails on."""
        return style

    def remember_raw(self, request: ModelRequest, raw: str) -> None:  # noqa: B027
        """Keep the history and signatures of a `raw` body that was served, for later requests to use."""

    def lookup(self, method: str, path: str, headers: dict[str, str], body: Json) -> Json:
        """Return the response to a request for a model list or a token count, or None for any other."""
        return None
