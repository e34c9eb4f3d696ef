"""The dialect of OpenAI Responses. Its input, its output and its stored history each have a file."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from parity.base import Json, jsontext
from parity.model.conversation import BadRequest, Item, ModelRequest
from parity.model.dialects import mock_provider, responses_items, responses_output
from parity.model.dialects.json_fields import SHAPE_ERRORS, get_string, without
from parity.model.dialects.openai_base import OpenAIDialect, context_length_error, parse_openai_usage
from parity.model.dialects.responses_conversations import ConversationStore, StoredItem
from parity.model.dialects.responses_history import PREVIOUS_NOT_FOUND, Entry, ResponseStore
from parity.model.dialects.responses_input import InputReader
from parity.model.dialects.signatures import Signatures
from parity.model.dialects.stored_replies import StoredReplies, is_polled
from parity.model.reply import Event, Reply, ReplyCall
from parity.model.response_parsing import assemble_reply, json_objects_in

_COMPACT_PATH = "/responses/compact"
_UNFINISHED: dict[str, Json] = {"output": [], "usage": None, "completed_at": None, "incomplete_details": None}


class Responses(OpenAIDialect):
    name = "responses"

    def __init__(self) -> None:
        self.history = ResponseStore()
        self.signatures = Signatures()
        self.conversations = ConversationStore()
        self.replies = StoredReplies(_UNFINISHED)
        self._reader = InputReader(self.history, self.signatures)
        # The history again, with each item as its JSON text, for an agent that lists a response's input.
        self._history_as_sent = ResponseStore()
        # The items that a reference may name, by id.
        self._listed_items: dict[str, dict[str, Json]] = {}

    def handles(self, path: str) -> bool:
        return path.endswith(("/responses", _COMPACT_PATH))

    def parse_request(self, path: str, body: dict[str, Json]) -> ModelRequest:
        conversation = self.conversations.named_in(body)
        stored = self.history.conversation(get_string(body, "previous_response_id"))
        fields = dict(body)
        if conversation:
            stored = conversation.entries
            del fields["conversation"]
        request = self._reader.read_request(fields, stored, is_compaction=path.endswith(_COMPACT_PATH))
        if conversation is None:
            return request
        params = request.params | {"transport": "conversation"}
        # Such a conversation has more to it than its history, so it matters which one is added to.
        if conversation.metadata or not conversation.is_from_this_run:
            params["conversation"] = self.conversations.name_of(conversation)
        return replace(request, params=params, body=body)

    def response_body(self, request: ModelRequest, reply: Reply) -> Json:
        if request.params.get("endpoint") == "compact":
            return responses_output.compaction(reply, self._user_contents(request))
        # Signed whatever `include` holds: openai/types/responses/response_reasoning_item_param.py
        response = responses_output.response(request, reply, self.signatures.sign_reply(reply))
        self._reader.served_citations.update(source.url for source in reply.citations)
        response["background"] = request.body.get("background") is True
        conversation = self.conversations.named_in(request.body)
        if conversation:
            response["conversation"] = {"id": conversation.id}
        self._store(request, response, partial(responses_output.events, reply=reply))
        if is_polled(request):
            return self.replies.get(response["id"]).begin("queued")
        return response

    def stream_events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        return responses_output.events(self.response_body(request, reply), reply)

    def parse_response(self, documents: list[dict[str, Json]]) -> Reply:
        response = assemble_response(documents)
        kinds = {item["type"] for item in response["output"] if "call_id" not in item}
        if response["status"] not in ("completed", "incomplete") or kinds - {"message", "reasoning"}:
            raise ValueError(kinds)
        # Without its encrypted content, reasoning is only the text that can be read.
        output = [without(item, "encrypted_content", "id") for item in response["output"]]
        items = [entry for entry in self._reader.read_input(output) if isinstance(entry, Item)]
        return assemble_reply(
            texts=[item.text for item in items if item.kind == "assistant"],
            thoughts=[item.text for item in items if item.kind == "reasoning"],
            calls=[ReplyCall(item.call_id, item.name, item.text) for item in items if item.kind == "call"],
            is_cut_short=response["status"] == "incomplete",
            usage=parse_openai_usage(response.get("usage") or {}, "input_tokens", "output_tokens"),
        )

    def error_body(self, status: int, message: str) -> Json:
        body = super().error_body(status, message)
        # On this code, clients send the whole history again.
        if message.startswith(PREVIOUS_NOT_FOUND):
            body["error"] |= {"code": "previous_response_not_found", "param": "previous_response_id"}
        return body

    def context_overflow_body(self) -> Json:
        message = (
            "Your input exceeds the context window of this model. Please adjust your input and try again."
        )
        return context_length_error(message, "input")

    def stream_error_events(self, status: int, message: str, events: list[Event], sent: int) -> list[Event]:
        error = self.error_body(status, message)["error"]
        started_response = events[0].data["response"]
        return responses_output.error_events(error, started_response, sent)

    def remember_raw(self, request: ModelRequest, raw: str) -> None:
        self.signatures.remember_raw(raw)
        # A raw body may be broken on purpose. Then there is nothing that a later request could continue.
        with suppress(BadRequest, *SHAPE_ERRORS):
            documents = json_objects_in(raw)
            self._store(request, assemble_response(documents), partial(_raw_events, documents))

    def lookup(self, method: str, path: str, headers: dict[str, str], body: Json) -> Json:
        if method == "POST" and path.endswith("/responses/input_tokens"):
            return {"object": "response.input_tokens", "input_tokens": mock_provider.count_tokens(body)}
        return None

    def stored_item(self, item: dict[str, Json]) -> StoredItem:
        """Return an item that an agent adds to a conversation, and let later requests refer to it."""
        entries = self._reader.read_input([item])
        listed = self._as_listed(item, f"{len(self._listed_items) + 1:04}")
        if listed["id"] not in self._listed_items:
            self._listed_items[listed["id"]] = listed
            self.history.store_item(listed["id"], entries, "")
        return StoredItem(listed, entries)

    def listed_input(self, response_id: str) -> list[Json]:
        """Return the items that a stored response was given, with the history that it continued."""
        output = self.replies.get(response_id).finished["output"]
        texts = self._history_as_sent.conversation(response_id)
        items = [jsontext.loads(str(text)) for text in texts[: len(texts) - len(output)]]
        return [self._as_listed(item, f"_{position}") for position, item in enumerate(items)]

    def for_real_model(self, body: dict[str, Json]) -> dict[str, Json]:
        """Return a request with its conversation written out, since that is kept here and not upstream."""
        conversation = self.conversations.named_in(body)
        if conversation is None and not isinstance(body.get("input"), list):
            return body
        items = [item.listed for item in conversation.items] if conversation else []
        items += responses_items.input_items(body)
        fields = {key: value for key, value in body.items() if key != "conversation"}
        return fields | {"input": [responses_items.without_own_id(item) for item in items]}

    def _as_listed(self, item: dict[str, Json], id_suffix: str) -> dict[str, Json]:
        if responses_items.is_reference(item):
            item = self._listed_items[item["id"]]
        return responses_items.as_listed(item, id_suffix)

    def _user_contents(self, request: ModelRequest) -> list[Json]:
        """Return the content of each of the user's messages as it was sent, as a list of parts."""
        contents = []
        for item in request.items:
            if item not in self._reader.user_contents:
                continue
            sent = self._reader.user_contents[item]
            if isinstance(sent, str):
                sent = [{"type": "input_text", "text": sent}]
            contents.append(sent)
        return contents

    def _store(self, request: ModelRequest, response: Json, events: Callable[[Json], list[Event]]) -> None:
        body = request.body
        conversation = self.conversations.named_in(body)
        is_stored = body.get("store") is not False
        if not is_stored and conversation is None:
            return
        given = responses_items.input_items(body)
        earlier = conversation.items[:] if conversation else []
        output = self._store_output(response["output"])
        if conversation and response.get("status") in ("completed", "incomplete"):
            conversation.items += [*map(self.stored_item, given), *output]
        if not is_stored:
            return
        entries = [entry for item in earlier for entry in item.entries]
        entries += self._reader.read_input(given)
        entries += [entry for item in output for entry in item.entries]
        previous_id = get_string(body, "previous_response_id")
        self.history.store_response(response["id"], previous_id, entries)
        as_sent = [item.listed for item in earlier] + given + response["output"]
        texts: list[Entry] = [jsontext.dumps(item) for item in as_sent]
        self._history_as_sent.store_response(response["id"], previous_id, texts)
        self.replies.add(request, response, events)

    def _store_output(self, output: list[dict[str, Json]]) -> list[StoredItem]:
        stored = []
        reasoning_id = ""
        for item in output:
            item_id = get_string(item, "id")
            entries = self._reader.read_output_item(item)
            self.history.store_item(item_id, entries, reasoning_id)
            if item.get("type") == "reasoning":
                reasoning_id = item_id
            listed = responses_items.as_listed(item, f"{len(self._listed_items) + 1:04}")
            self._listed_items[listed["id"]] = listed
            stored.append(StoredItem(listed, entries))
        return stored


def is_warm_up(body: dict[str, Json]) -> bool:
    """Return whether a request only prepares the server for a later one, and asks for no output."""
    options = body.get("prompt_cache_options")
    prewarms = isinstance(options, dict) and options.get("prewarm") is True
    return prewarms or body.get("generate") is False


def _raw_events(documents: list[dict[str, Json]], finished: dict[str, Json]) -> list[Event]:
    """Return the events of a raw body. One that was no stream gives only the last event."""
    if "type" not in documents[0]:
        documents = [
            {"type": f"response.{finished.get('status')}", "response": finished, "sequence_number": 0}
        ]
    return [Event(document, str(document.get("type", ""))) for document in documents]


def assemble_response(documents: list[dict[str, Json]]) -> Json:
    """Return the response object of a body, built from its events if it was streamed."""
    response: dict[str, Json] = {}
    finished_items = []
    for document in documents:
        if document.get("type") == "response.output_item.done":
            finished_items.append(document["item"])
        if document.get("response"):
            response |= document["response"]
        elif "output" in document:
            response |= document
    # Some servers leave the output out of their last event.
    return response | {"output": response.get("output") or finished_items}
