"""The requests that use no step: lookups, embeddings, moderations, stored objects, and what is not served."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

from parity.base import Json, jsontext
from parity.config.services import EMBEDDINGS, MODERATIONS
from parity.model import bedrock_invoke, embeddings, google_metadata, http_response, moderations, websocket
from parity.model.conversation import BadRequest, Item
from parity.model.dialects import mock_provider
from parity.model.dialects.base import Dialect
from parity.model.dialects.bedrock import Bedrock
from parity.model.http_request import HttpRequest
from parity.model.http_response import HttpResponse
from parity.model.provider_calls import PROVIDER, ProviderCalls
from parity.model.request_bodies import object_in
from parity.model.request_envelope import envelope_settings
from parity.model.request_parsing import parse_body
from parity.model.response_rendering import render_error
from parity.model.storage_endpoints import StorageRequest

NO_RETRY = {"x-should-retry": "false"}
READING_METHODS = ("GET", "HEAD", "OPTIONS")
_MAX_UNKNOWN_PATHS = 100

# What is compared as a call to a service: the service, the turn, and what was sent.
Input = tuple[str, int, dict[str, Json]]


class SideRequests:
    """Answers these requests in one run, and records all of them that do more than read."""

    def __init__(self, dialects: list[Dialect]) -> None:
        self.provider_calls = ProviderCalls()
        self.unknown_paths: Counter[str] = Counter()
        self._dialects = dialects
        # Each text that was embedded or moderated.
        self._texts: list[Input] = []

    def __len__(self) -> int:
        return len(self._texts) + len(self.provider_calls)

    def inputs(self, compared: Collection[Item]) -> list[Input]:
        """Return the record. `compared` has the items that the requests for replies hold."""
        return self._texts + [(PROVIDER, turn, sent) for turn, sent in self.provider_calls.listed(compared)]

    def look_up(self, method: str, request: HttpRequest) -> HttpResponse | None:
        """Answer a request for a model list, a token count or the like. Any other gives None."""
        if method in READING_METHODS and google_metadata.handles(request.headers):
            return google_metadata.respond(request.path)
        body = object_in(request.data)
        if method == "POST" and bedrock_invoke.COUNT_TOKENS_PATH.search(request.path):
            count = {"inputTokens": mock_provider.count_tokens(body)}
            return http_response.whole_response(jsontext.dumps(count), {})
        for dialect in self._dialects:
            document = dialect.lookup(method, request.path, request.headers, body)
            if document is not None:
                return http_response.whole_response(jsontext.dumps(document), {})
        return None

    def embed_or_moderate(
        self,
        turn: int,
        request: HttpRequest,
        vectors: Mapping[str, Sequence[float]],
        flagged: Mapping[str, Sequence[str]],
    ) -> HttpResponse:
        try:
            body = parse_body(request.data)
            if moderations.handles(request.path):
                service = MODERATIONS
                document, inputs = moderations.moderate(body, flagged)
            else:
                service = EMBEDDINGS
                document, inputs = embeddings.embed(request.path, body, vectors)
        except BadRequest as refusal:
            self.provider_calls.add_request(turn, "POST", request)
            return self.error(request, refusal)
        for fields in inputs:
            envelope = envelope_settings(request, fields.get("deployment", fields.get("model")))
            if envelope:
                extra = fields.get("extra", {})
                # The agent may itself send a field of that name.
                fields["extra"] = envelope | (extra if isinstance(extra, dict) else {"extra": extra})
            self._texts.append((service, turn, fields))
        return http_response.whole_response(jsontext.dumps(document), {})

    def answer_other(
        self, turn: int, method: str, request: HttpRequest, in_scenario_terms: Callable[[Item], Item]
    ) -> HttpResponse:
        """Answer a request for something stored. Any other path gets 404."""
        storage = StorageRequest(self._dialects, method, request, in_scenario_terms)
        try:
            if not storage.is_served:
                self._note_unknown_path(method, request.path)
                raise BadRequest(_not_served(method, request.path), 404)
            answer = storage.answer()
        except BadRequest as refusal:
            if method not in READING_METHODS:
                self.provider_calls.add_request(turn, method, request)
            return self.error(request, refusal, storage.dialect)
        for path, change in storage.changes:
            self.provider_calls.add_change(turn, path, change)
        return answer

    def refuse_websocket(self, request: HttpRequest) -> HttpResponse:
        message = "Use HTTP streaming."
        if websocket.handles("GET", request.path, request.headers):
            message = "This scenario's baseline was recorded over HTTP. Use that, or run: parity record"
        else:
            self._note_unknown_path("GET", request.path)
        # 426 makes clients fall back to HTTP at once, where 404 makes them try again.
        return render_error(self._dialects[0], 426, message, {})

    def error(
        self, request: HttpRequest, refusal: BadRequest, dialect: Dialect | None = None
    ) -> HttpResponse:
        if bedrock_invoke.INVOKE_PATH.search(request.path):
            dialect = Bedrock()
        return render_error(dialect or self._dialects[0], refusal.status, str(refusal), NO_RETRY)

    def _note_unknown_path(self, method: str, path: str) -> None:
        endpoint = f"{method} {path[:200]}"
        if endpoint in self.unknown_paths or len(self.unknown_paths) < _MAX_UNKNOWN_PATHS:
            self.unknown_paths[endpoint] += 1


def _not_served(method: str, path: str) -> str:
    message = f"parity does not serve {method} {path}."
    if bedrock_invoke.INVOKE_PATH.search(path):
        message += f" {bedrock_invoke.SERVED_MODELS}"
    return message
