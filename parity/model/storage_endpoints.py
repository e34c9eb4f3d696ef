"""The endpoints for what a provider stores: conversations, responses and interactions. They use no step."""

import re
from collections.abc import Callable
from functools import partial

from parity.base import Json, jsontext
from parity.model import http_response
from parity.model.conversation import BadRequest, Item
from parity.model.dialects import mock_provider, responses_items
from parity.model.dialects.base import Dialect
from parity.model.dialects.interactions import Interactions
from parity.model.dialects.json_fields import SHAPE_ERRORS, get_array, without
from parity.model.dialects.responses import Responses
from parity.model.dialects.responses_conversations import Conversation, StoredItem
from parity.model.http_request import HttpRequest
from parity.model.http_response import HttpResponse
from parity.model.provider_calls import item_as_fields
from parity.model.reply import Event
from parity.model.request_bodies import object_in
from parity.scenario.step import Stream

# The kind of object, its id, what follows the id, and the id of an item.
_PATH = re.compile(
    r"/(conversations|responses|interactions)(?:/([^/]+)(?:/(items|input_items|cancel)(?:/([^/]+))?)?)?$"
)
_WRITE_PATH = re.compile(r"/conversations(?:/[^/]+/items)?$")
# openai/types/conversations/item_create_params.py
_MAX_ITEMS_AT_ONCE = 20

# A change to a stored object: its path, and what was done to it.
Change = tuple[str, Json]


class StorageRequest:
    """One request for something that is stored."""

    def __init__(
        self,
        dialects: list[Dialect],
        method: str,
        request: HttpRequest,
        in_scenario_terms: Callable[[Item], Item],
    ) -> None:
        self.changes: list[Change] = []
        self._responses = next(each for each in dialects if isinstance(each, Responses))
        self._in_scenario_terms = in_scenario_terms
        self._query = request.query
        self._data = request.data
        match = _PATH.search(request.path)
        self._kind, self._id, below, self._item_id = match.groups("") if match else ("", "", "", "")
        self.dialect: Responses | Interactions = self._responses
        if self._kind == "interactions":
            self.dialect = next(each for each in dialects if isinstance(each, Interactions))
        route = [method, self._kind, self._id and "ID", below, self._item_id and "ID"]
        self._handler = self._handlers().get(" ".join(filter(None, route)))

    @property
    def is_served(self) -> bool:
        # Mistral's API of the same name asks for a reply, with `inputs`.
        return self._handler is not None and "inputs" not in (object_in(self._data) or {})

    def answer(self) -> HttpResponse:
        """Do what the request asks, or raise `BadRequest`."""
        assert self._handler is not None
        try:
            result = self._handler()
        except SHAPE_ERRORS:
            raise BadRequest(f"The body does not have the shape of a request for {self._kind}.") from None
        if isinstance(result, HttpResponse):
            return result
        return http_response.whole_response(jsontext.dumps(result), {})

    def _handlers(self) -> dict[str, Callable[[], Json]]:
        return {
            "POST conversations": self._create_conversation,
            "GET conversations ID": lambda: _conversation_object(self._conversation),
            "POST conversations ID": self._update_conversation,
            "DELETE conversations ID": self._delete_conversation,
            "POST conversations ID items": self._create_items,
            "GET conversations ID items": self._list_items,
            "GET conversations ID items ID": lambda: self._conversation.item(self._item_id).listed,
            "DELETE conversations ID items ID": self._delete_item,
            "GET responses ID": partial(self._retrieve, self._is_after_sequence_number),
            "GET responses ID input_items": self._list_input_items,
            "POST responses ID cancel": self._cancel,
            "DELETE responses ID": self._delete,
            "GET interactions ID": partial(self._retrieve, self._is_after_event_id),
            "POST interactions ID cancel": self._cancel,
            "DELETE interactions ID": self._delete,
        }

    @property
    def _conversation(self) -> Conversation:
        return self._responses.conversations.get(self._id)

    def _body(self) -> dict[str, Json]:
        body = object_in(self._data or b"{}")
        if body is None:
            raise BadRequest("The body is not a JSON object.")
        return body

    def _create_conversation(self) -> Json:
        body = self._body()
        items = self._read_items(body)
        conversation = self._responses.conversations.create()
        self._write(conversation, body, items)
        return _conversation_object(conversation)

    def _update_conversation(self) -> Json:
        conversation = self._conversation
        body = self._body()
        if "metadata" not in body:
            raise BadRequest("Missing required parameter: 'metadata'.")
        conversation.metadata = body["metadata"] or {}
        self._note(conversation, {"set": body})
        return _conversation_object(conversation)

    def _delete_conversation(self) -> Json:
        conversation = self._conversation
        conversation.is_deleted = True
        self._note(conversation, "delete")
        return {"id": conversation.id, "object": "conversation.deleted", "deleted": True}

    def _create_items(self) -> Json:
        conversation = self._conversation
        body = self._body()
        items = self._read_items(body)
        if not items:
            raise BadRequest('"items" must hold at least one item.')
        self._write(conversation, body, items)
        return responses_items.item_list([item.listed for item in items])

    def _list_items(self) -> Json:
        return responses_items.page_of([item.listed for item in self._conversation.items], self._query)

    def _delete_item(self) -> Json:
        conversation = self._conversation
        item = conversation.item(self._item_id)
        position = conversation.items.index(item)
        del conversation.items[position]
        for fields in self._as_fields(item):
            self._note(conversation, {"delete": fields, "position": position})
        return _conversation_object(conversation)

    def _read_items(self, body: dict[str, Json]) -> list[StoredItem]:
        given = get_array(body, "items")
        if len(given) > _MAX_ITEMS_AT_ONCE:
            raise BadRequest(f'"items" may hold at most {_MAX_ITEMS_AT_ONCE} items.')
        return [self._responses.stored_item(item) for item in given]

    def _write(self, conversation: Conversation, body: dict[str, Json], items: list[StoredItem]) -> None:
        settings = {key: value for key, value in without(body, "items").items() if value != {}}
        if settings:
            conversation.metadata = settings.get("metadata", conversation.metadata)
            self._note(conversation, {"set": settings})
        conversation.items += items
        for item in items:
            for fields in self._as_fields(item):
                self._note(conversation, {"add": fields})

    def _as_fields(self, item: StoredItem) -> list[Json]:
        """Return what an item says, in the scenario's terms."""
        fields: list[Json] = []
        for entry in item.entries:
            if isinstance(entry, Item):
                fields.append(item_as_fields(self._in_scenario_terms(entry)))
            else:
                fields.append({"tools": jsontext.loads(entry)})
        # An empty system message says nothing, but it was written.
        return fields or [without(item.listed, "id", "status")]

    def _note(self, conversation: Conversation, change: Json) -> None:
        name = self._responses.conversations.name_of(conversation)
        self.changes.append((f"/conversations/{name}", change))

    def _retrieve(self, is_wanted: Callable[[int, Event], bool]) -> Json:
        reply = self.dialect.replies.get(self._id)
        if self._query.get("stream", "").lower() != "true":
            return reply.poll()
        events = [event for index, event in enumerate(reply.stream()) if is_wanted(index, event)]
        return http_response.streamed_response(events, "sse", {}, Stream(), None, 0)

    def _is_after_sequence_number(self, index: int, event: Event) -> bool:
        return bool(event.data.get("sequence_number", index) > int(self._query.get("starting_after", -1)))

    def _is_after_event_id(self, index: int, event: Event) -> bool:
        return index > int(self._query.get("last_event_id", -1))

    def _list_input_items(self) -> Json:
        return responses_items.page_of(self._responses.listed_input(self._id), self._query)

    def _cancel(self) -> Json:
        cancelled = self.dialect.replies.get(self._id).cancel()
        self.changes.append((f"/{self._kind}/{self._id}", "cancel"))
        return cancelled

    def _delete(self) -> Json:
        self.dialect.replies.remove(self._id)
        self.dialect.history.forget(self._id)
        self.changes.append((f"/{self._kind}/{self._id}", "delete"))
        if self._kind == "interactions":
            return {}
        return {"id": self._id, "object": "response.deleted", "deleted": True}


def written_items(method: str, request: HttpRequest) -> list[Json]:
    """Return the items that a request writes to a conversation. Any other request gives none."""
    if method != "POST" or not _WRITE_PATH.search(request.path):
        return []
    items = (object_in(request.data) or {}).get("items")
    return items if isinstance(items, list) else []


def _conversation_object(conversation: Conversation) -> Json:
    return {
        "id": conversation.id,
        "object": "conversation",
        "created_at": mock_provider.CREATED,
        "metadata": conversation.metadata,
    }
