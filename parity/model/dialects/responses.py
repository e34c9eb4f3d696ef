"""OpenAI Responses. Its input, its output and the history it keeps each have a file of their own."""

from contextlib import suppress

from parity.base import Json, jsontext
from parity.model.conversation import BadRequest, Item, ModelRequest
from parity.model.dialects import caching, content, provider, responses_output, settings
from parity.model.dialects.content import array, string
from parity.model.dialects.openai import OpenAIDialect, overflow
from parity.model.dialects.responses_history import Entry, ResponseStore
from parity.model.dialects.responses_input import InputReader, declared_tools
from parity.model.dialects.signatures import Signatures
from parity.model.reply import Event, Reply, ReplyCall, documents, heard_reply

_COMPACT = "/responses/compact"


class Responses(OpenAIDialect):
    name = "responses"

    def __init__(self) -> None:
        self.history = ResponseStore()
        self.signatures = Signatures()
        self._reader = InputReader(self.history, self.signatures)

    def claims(self, path: str) -> bool:
        return path.endswith(("/responses", _COMPACT))

    def read(self, path: str, body: dict[str, Json]) -> ModelRequest:
        array(body.get("include"), "include")
        entries = self.history.conversation(_previous(body)) + self._reader.entries(body.get("input"))
        said, empty = content.less_empty_replies([entry for entry in entries if isinstance(entry, Item)])
        items = content.message("system", content.texts(body.get("instructions"))) + said
        added = [tool for entry in entries if isinstance(entry, str) for tool in jsontext.loads(entry)]
        tools = settings.by_name(declared_tools([*array(body.get("tools"), "tools"), *added]))
        params = settings.params(body, "input", "instructions", "tools", "previous_response_id")
        params |= {"endpoint": "compact"} if path.endswith(_COMPACT) else {}
        return ModelRequest(
            items,
            tools,
            params | caching.params(body),
            settings.flag(body, "stream") and not path.endswith(_COMPACT),
            body,
            empty,
        )

    def body(self, request: ModelRequest, reply: Reply) -> Json:
        if request.params.get("endpoint") == "compact":
            return responses_output.compaction(reply, self._users_messages(request))
        # Whatever `include` holds: openai/types/responses/response_reasoning_item_param.py
        signature = None if reply.reasoning is None else self.signatures.sign(reply.reasoning)
        response = responses_output.response(request, reply, signature)
        self._reader.cited.update(source.url for source in reply.citations)
        self._remember(request, response)
        return response

    def events(self, request: ModelRequest, reply: Reply) -> list[Event]:
        return responses_output.events(self.body(request, reply), reply)

    def hear(self, documents: list[dict[str, Json]]) -> Reply:
        response = _recorded_response(documents)
        kinds = {item["type"] for item in response["output"] if "call_id" not in item}
        if response["status"] not in ("completed", "incomplete") or kinds - {"message", "reasoning"}:
            raise ValueError(kinds)
        # Without its seal, so that reasoning is only the text that can be read.
        output = [content.without(item, "encrypted_content", "id") for item in response["output"]]
        items = [entry for entry in self._reader.entries(output) if isinstance(entry, Item)]
        usage = response.get("usage") or {}
        read, made = (usage.get(f"{side}_tokens_details") or {} for side in ("input", "output"))
        details = [read.get("cached_tokens"), read.get("cache_write_tokens"), made.get("reasoning_tokens")]
        return heard_reply(
            [item.text for item in items if item.kind == "assistant"],
            [item.text for item in items if item.kind == "reasoning"],
            [ReplyCall(item.call_id, item.name, item.text) for item in items if item.kind == "call"],
            response["status"] == "incomplete",
            [usage.get("input_tokens"), usage.get("output_tokens"), *details],
        )

    def too_long(self) -> Json:
        message = (
            "Your input exceeds the context window of this model. Please adjust your input and try again."
        )
        return overflow(message, "input")

    def failure(self, status: int, message: str, events: list[Event], sent: int) -> list[Event]:
        return responses_output.failure(
            self.error(status, message)["error"], events[0].data["response"], sent
        )

    def note_raw(self, request: ModelRequest, raw: str) -> None:
        self.signatures.note_raw(raw)
        # A raw body may be broken on purpose. Then there is nothing that a later request could continue.
        with suppress(AttributeError, BadRequest, LookupError, TypeError, ValueError):
            self._remember(request, _recorded_response(documents(raw)))

    def lookup(self, method: str, path: str, headers: dict[str, str], body: Json) -> Json:
        if method == "POST" and path.endswith("/responses/input_tokens"):
            return {"object": "response.input_tokens", "input_tokens": provider.count_tokens(body)}
        return None

    def _users_messages(self, request: ModelRequest) -> list[Json]:
        sent = (self._reader.contents[item] for item in request.items if item in self._reader.contents)
        return [[{"type": "input_text", "text": each}] if isinstance(each, str) else each for each in sent]

    def _remember(self, request: ModelRequest, response: Json) -> None:
        if request.body.get("store") is False:
            return
        entries: list[Entry] = self._reader.entries(request.body.get("input"))
        reasoning_id = ""
        for item in response["output"]:
            item_id, served = string(item.get("id"), "id"), self._reader.served(item)
            self.history.keep_item(item_id, served, reasoning_id)
            if item.get("type") == "reasoning":
                reasoning_id = item_id
            entries += served
        self.history.keep_response(response["id"], _previous(request.body), entries)


def _previous(body: dict[str, Json]) -> str:
    return string(body.get("previous_response_id"), "previous_response_id")


def _recorded_response(pieces: list[dict[str, Json]]) -> Json:
    """The response that a `raw` body spells, whole or as a stream."""
    response: dict[str, Json] = {}
    done = []
    for document in pieces:
        if document.get("type") == "response.output_item.done":
            done.append(document["item"])
        response |= document.get("response") or (document if "output" in document else {})
    # Some servers leave the output out of their last event.
    return response | {"output": response.get("output") or done}
