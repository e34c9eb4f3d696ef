"""The replies that a Responses or Interactions server keeps, for an agent to poll, fetch or cancel."""

from collections.abc import Callable
from dataclasses import dataclass

from parity.base import Json
from parity.model.conversation import BadRequest, ModelRequest
from parity.model.reply import Event


@dataclass
class StoredReply:
    finished: dict[str, Json]
    # Returns the events that build a finished reply.
    events: Callable[[dict[str, Json]], list[Event]]
    # The fields that are empty until the reply is finished.
    unfinished_fields: dict[str, Json]
    is_background: bool
    # A reply in the background runs until the agent has seen it finished. No clock decides that, so that
    # two runs agree.
    is_running: bool
    # How many more polls find it still running.
    polls_left: int = 0
    is_cancelled: bool = False

    def with_status(self, status: str) -> dict[str, Json]:
        """Return the reply as it is before it has any output."""
        return self.finished | self.unfinished_fields | {"status": status}

    def begin(self, status: str) -> dict[str, Json]:
        """Return the first answer to an agent that will poll. Its first poll finds the reply running."""
        self.polls_left = 1
        return self.with_status(status)

    def poll(self) -> dict[str, Json]:
        if self.is_cancelled:
            return self.with_status("cancelled")
        if self.polls_left:
            self.polls_left -= 1
            return self.with_status("in_progress")
        self.is_running = False
        return self.finished

    def stream(self) -> list[Event]:
        if self.is_cancelled:
            raise BadRequest("Cannot stream a response that was cancelled.")
        self.polls_left = 0
        return self.events(self.finished)

    def cancel(self) -> dict[str, Json]:
        if not self.is_background:
            raise BadRequest("Only a response that was created with background=true can be cancelled.")
        if not self.is_running:
            raise BadRequest("Cannot cancel a completed response.")
        self.is_cancelled = True
        return self.with_status("cancelled")


class StoredReplies:
    def __init__(self, unfinished_fields: dict[str, Json]) -> None:
        self._unfinished_fields = unfinished_fields
        self._replies: dict[str, StoredReply] = {}
        self._latest: dict[str, Json] = {}

    def add(
        self,
        request: ModelRequest,
        finished: dict[str, Json],
        events: Callable[[dict[str, Json]], list[Event]],
    ) -> None:
        # Each reply repeats its request's tools and instructions, so sharing those saves most of the memory.
        shared = {key: value for key, value in self._latest.items() if finished.get(key) == value}
        self._latest = {key: shared.get(key, value) for key, value in finished.items()}
        is_background = request.body.get("background") is True
        self._replies[finished["id"]] = StoredReply(
            finished=self._latest,
            events=events,
            unfinished_fields=self._unfinished_fields,
            is_background=is_background,
            is_running=is_background,
        )

    def get(self, reply_id: str) -> StoredReply:
        if reply_id not in self._replies:
            raise BadRequest(f"Response with id '{reply_id}' not found.", 404)
        return self._replies[reply_id]

    def remove(self, reply_id: str) -> None:
        self.get(reply_id)
        del self._replies[reply_id]


def is_polled(request: ModelRequest) -> bool:
    """Return whether the agent gets the reply by asking for it later, which needs it to be stored."""
    is_stored = request.body.get("store") is not False
    return is_stored and request.body.get("background") is True and not request.stream
