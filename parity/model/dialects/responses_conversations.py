"""The conversations that OpenAI's server stores, to which a Responses request can add."""

from dataclasses import dataclass, field

from parity.base import Json
from parity.model.conversation import BadRequest
from parity.model.dialects.json_fields import expect_string
from parity.model.dialects.responses_history import Entry

_OWN_ID_PREFIX = "conv_parity"


@dataclass(frozen=True)
class StoredItem:
    listed: dict[str, Json]
    # The same in neutral form.
    entries: list[Entry]


@dataclass
class Conversation:
    id: str
    items: list[StoredItem] = field(default_factory=list)
    metadata: Json = field(default_factory=dict)
    is_deleted: bool = False

    @property
    def is_from_this_run(self) -> bool:
        return self.id.startswith(_OWN_ID_PREFIX)

    @property
    def entries(self) -> list[Entry]:
        return [entry for item in self.items for entry in item.entries]

    def item(self, item_id: str) -> StoredItem:
        for item in self.items:
            if item.listed["id"] == item_id:
                return item
        raise BadRequest(f"Item with id '{item_id}' not found in conversation.", 404)


class ConversationStore:
    def __init__(self) -> None:
        self.are_ignored = False
        self._conversations: dict[str, Conversation] = {}
        # By id, in the order in which they were first named.
        self._numbers: dict[str, int] = {}

    def create(self) -> Conversation:
        conversation = Conversation(f"{_OWN_ID_PREFIX}{len(self._conversations) + 1:04}")
        self._conversations[conversation.id] = conversation
        return conversation

    def get(self, conversation_id: str) -> Conversation:
        """Return a conversation. An id that the agent brought along names one that exists and is empty."""
        conversation = self._conversations.get(conversation_id)
        if conversation is None and not conversation_id.startswith(_OWN_ID_PREFIX):
            conversation = self._conversations[conversation_id] = Conversation(conversation_id)
        if conversation is None or conversation.is_deleted:
            raise BadRequest(f"Conversation with id '{conversation_id}' not found.", 404)
        return conversation

    def named_in(self, body: dict[str, Json]) -> Conversation | None:
        """Return the conversation that a Responses request belongs to, if any."""
        conversation_id = expect_string(_id_in(body), "conversation")
        if not conversation_id or self.are_ignored:
            return None
        if body.get("previous_response_id"):
            raise BadRequest("Give only one of 'previous_response_id' and 'conversation'.")
        return self.get(conversation_id)

    def name_of(self, conversation: Conversation) -> str:
        """Return a conversation's name in a trace. One that is created and never used shifts no name."""
        if not conversation.is_from_this_run:
            return conversation.id
        return str(self._numbers.setdefault(conversation.id, len(self._numbers) + 1))


def is_brought_along(body: dict[str, Json]) -> bool:
    """Return whether a request names a conversation from before the run, whose history is not known."""
    conversation_id = _id_in(body)
    return bool(conversation_id) and not str(conversation_id).startswith(_OWN_ID_PREFIX)


def _id_in(body: dict[str, Json]) -> Json:
    given = body.get("conversation")
    return given.get("id", given) if isinstance(given, dict) else given
