"""What OpenAI's two protocols share: variables, errors and the model list."""

import re
from typing import ClassVar

from parity.base import Json
from parity.model.dialects import provider
from parity.model.dialects.base import Dialect

_ERRORS = {
    401: ("invalid_request_error", "invalid_api_key"),
    429: ("rate_limit_error", "rate_limit_exceeded"),
}
_MODELS = re.compile(r"/models(?:/(.+))?$")


class OpenAIDialect(Dialect):
    environment: ClassVar[dict[str, str]] = {
        "OPENAI_BASE_URL": "{base_url}/v1",
        "OPENAI_API_BASE": "{base_url}/v1",
        "OPENAI_API_KEY": provider.DUMMY_KEY,
    }

    def error(self, status: int, message: str) -> Json:
        kind, code = _ERRORS.get(status, ("server_error" if status >= 500 else "invalid_request_error", None))
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def lookup(self, method: str, path: str, headers: dict[str, str], body: Json) -> Json:
        # Anthropic and Google list their models under the same path.
        foreign = "anthropic-version" in headers or "x-goog-api-key" in headers or "/v1beta/models" in path
        if method != "GET" or foreign or not (match := _MODELS.search(path)):
            return None
        return _model(match[1]) if match[1] else {"object": "list", "data": [_model(provider.MODEL)]}


def overflow(message: str, param: str) -> Json:
    kind = {"type": "invalid_request_error", "param": param, "code": "context_length_exceeded"}
    return {"error": {"message": message} | kind}


def _model(name: str) -> Json:
    return {"id": name, "object": "model", "created": provider.CREATED, "owned_by": "parity"}
