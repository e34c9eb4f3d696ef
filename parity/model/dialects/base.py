"""What a dialect must do."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

from parity.base import Json
from parity.model.conversation import ModelRequest
from parity.model.reply import Event, Reply
from parity.scenario.step import Stream


class Dialect(ABC):
    """One provider's protocol. Each run has its own instance, which may keep state."""

    name: ClassVar[str]
    # The variables that point this provider's SDKs at us. `{base_url}` is filled in.
    environment: ClassVar[dict[str, str]]
    # Calls go whole, as objects, and have no finish reason of their own.
    has_whole_calls: ClassVar[bool] = False
    framing: ClassVar[Literal["sse", "ndjson", "eventstream"]] = "sse"
    # What the real provider needs in the address of a streamed request.
    stream_query: ClassVar[str] = ""

    @staticmethod
    def credentials(key: str) -> dict[str, str]:
        """The header in which the real provider takes a key."""
        return {"authorization": f"Bearer {key}"}

    @abstractmethod
    def claims(self, path: str) -> bool:
        """Whether a POST to `path` (without its query) asks this dialect's model for a reply."""

    @abstractmethod
    def read(self, path: str, body: dict[str, Json]) -> ModelRequest:
        """The request in neutral form. Raises BadRequest; a body of the wrong shape may raise anything."""

    @abstractmethod
    def body(self, request: ModelRequest, reply: Reply) -> Json:
        """The reply as one document."""

    @abstractmethod
    def events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        """The reply as a stream."""

    @abstractmethod
    def hear(self, documents: list[dict[str, Json]]) -> Reply:
        """A real provider's reply, whole or streamed. One that no step can spell may raise anything."""

    @abstractmethod
    def error(self, status: int, message: str) -> Json:
        """The provider's error body."""

    @abstractmethod
    def too_long(self) -> Json:
        """The body of its 400 for a conversation that overflows the context. Agents know it by its words."""

    def failure(self, status: int, message: str, events: list[Event], sent: int) -> list[Event]:
        """How a stream goes on that fails after so many of these events."""
        return [Event(self.error(status, message))]

    def style(self, asked: Stream) -> Stream:
        """The stream variations to use, of those that a step asks for."""
        return asked

    def note_raw(self, request: ModelRequest, raw: str) -> None:  # noqa: B027
        """Told of a `raw` body that was served, for a dialect that keeps history on the server."""

    def lookup(self, method: str, path: str, headers: dict[str, str], body: Json) -> Json:
        """The answer to a request that asks for no reply (model list, token count), or None."""
        return None
