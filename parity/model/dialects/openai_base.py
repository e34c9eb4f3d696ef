"""The base class of OpenAI's two dialects, Chat and Responses: variables, errors and the model list."""

import re
from typing import ClassVar

from parity.base import Json
from parity.model.dialects import mock_provider
from parity.model.dialects.base import Dialect
from parity.model.response_parsing import reported_usage
from parity.scenario.step import Usage

# By status: the error's type and code.
_ERRORS = {
    401: ("invalid_request_error", "invalid_api_key"),
    429: ("rate_limit_error", "rate_limit_exceeded"),
}
_MODELS_PATH = re.compile(r"/models(?:/(.+))?$")


class OpenAIDialect(Dialect):
    environment: ClassVar[dict[str, str]] = {
        "OPENAI_BASE_URL": "{base_url}/v1",
        "OPENAI_API_BASE": "{base_url}/v1",
        "OPENAI_API_KEY": mock_provider.DUMMY_KEY,
    }

    def error_body(self, status: int, message: str) -> Json:
        default_kind = "server_error" if status >= 500 else "invalid_request_error"
        kind, code = _ERRORS.get(status, (default_kind, None))
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def lookup(self, method: str, path: str, headers: dict[str, str], body: Json) -> Json:
        match = _MODELS_PATH.search(path)
        if method != "GET" or match is None:
            return None
        # Anthropic and Google list their models under the same path.
        if "anthropic-version" in headers or "x-goog-api-key" in headers or "/v1beta/models" in path:
            return None
        if match[1]:
            return _model_entry(match[1])
        return {"object": "list", "data": [_model_entry(mock_provider.MODEL)]}


def context_length_error(message: str, param: str) -> Json:
    return {
        "error": {
            "message": message,
            "type": "invalid_request_error",
            "param": param,
            "code": "context_length_exceeded",
        }
    }


def parse_openai_usage(usage: dict[str, Json], input_key: str, output_key: str) -> Usage:
    """Read a real response's `usage`. The two dialects differ only in the keys of the two totals."""
    input_details = usage.get(f"{input_key}_details") or {}
    output_details = usage.get(f"{output_key}_details") or {}
    return reported_usage(
        input_tokens=usage.get(input_key),
        output_tokens=usage.get(output_key),
        cached_tokens=input_details.get("cached_tokens"),
        cache_write_tokens=input_details.get("cache_write_tokens"),
        reasoning_tokens=output_details.get("reasoning_tokens"),
    )


def _model_entry(name: str) -> Json:
    return {"id": name, "object": "model", "created": mock_provider.CREATED, "owned_by": "parity"}
