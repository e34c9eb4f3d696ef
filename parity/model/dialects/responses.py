"""The dialect of OpenAI Responses. Its input, its output and its stored history each have a file."""

from contextlib import suppress

from parity.base import Json
from parity.model.conversation import BadRequest, Item, ModelRequest
from parity.model.dialects import mock_provider, responses_output
from parity.model.dialects.json_fields import SHAPE_ERRORS, get_string, without
from parity.model.dialects.openai_base import OpenAIDialect, context_length_error, parse_openai_usage
from parity.model.dialects.responses_history import ResponseStore
from parity.model.dialects.responses_input import InputReader
from parity.model.dialects.signatures import Signatures
from parity.model.reply import Event, Reply, ReplyCall
from parity.model.response_parsing import assemble_reply, json_objects_in

_COMPACT_PATH = "/responses/compact"


class Responses(OpenAIDialect):
    name = "responses"

    def __init__(self) -> None:
        self.history = ResponseStore()
        self.signatures = Signatures()
        self._reader = InputReader(self.history, self.signatures)

    def handles(self, path: str) -> bool:
        return path.endswith(("/responses", _COMPACT_PATH))

    def parse_request(self, path: str, body: dict[str, Json]) -> ModelRequest:
        stored = self.history.conversation(get_string(body, "previous_response_id"))
        return self._reader.read_request(body, stored, is_compaction=path.endswith(_COMPACT_PATH))

    def response_body(self, request: ModelRequest, reply: Reply) -> Json:
        if request.params.get("endpoint") == "compact":
            return responses_output.compaction(reply, self._user_contents(request))
        # Signed whatever `include` holds: openai/types/responses/response_reasoning_item_param.py
        response = responses_output.response(request, reply, self.signatures.sign_reply(reply))
        self._reader.served_citations.update(source.url for source in reply.citations)
        self._store(request, response)
        return response

    def stream_events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        return responses_output.events(self.response_body(request, reply), reply)

    def parse_response(self, documents: list[dict[str, Json]]) -> Reply:
        response = _assemble_response(documents)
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
            self._store(request, _assemble_response(json_objects_in(raw)))

    def lookup(self, method: str, path: str, headers: dict[str, str], body: Json) -> Json:
        if method == "POST" and path.endswith("/responses/input_tokens"):
            return {"object": "response.input_tokens", "input_tokens": mock_provider.count_tokens(body)}
        return None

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

    def _store(self, request: ModelRequest, response: Json) -> None:
        if request.body.get("store") is False:
            return
        entries = self._reader.read_input(request.body.get("input"))
        reasoning_id = ""
        for item in response["output"]:
            item_id = get_string(item, "id")
            item_entries = self._reader.read_output_item(item)
            self.history.store_item(item_id, item_entries, reasoning_id)
            if item.get("type") == "reasoning":
                reasoning_id = item_id
            entries += item_entries
        previous_id = get_string(request.body, "previous_response_id")
        self.history.store_response(response["id"], previous_id, entries)


def _assemble_response(documents: list[dict[str, Json]]) -> Json:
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
