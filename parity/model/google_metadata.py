"""A mock of Google's metadata server, from which Vertex AI clients get their token and project."""

from parity.base import Json, jsontext
from parity.model import http_response
from parity.model.dialects.mock_provider import DUMMY_KEY
from parity.model.http_response import HttpResponse

PROJECT_ID = "parity-project"
_VALUES_BY_PATH_ENDING: dict[str, Json] = {
    "/token": {"access_token": DUMMY_KEY, "expires_in": 86_400, "token_type": "Bearer"},
    "/service-accounts/default": {"email": "default", "aliases": ["default"], "scopes": []},
    "/project-id": PROJECT_ID,
    "/universe-domain": "googleapis.com",
}


def handles(headers: dict[str, str]) -> bool:
    return headers.get("metadata-flavor") == "Google"


def respond(path: str) -> HttpResponse:
    value = _value_at(path)
    if isinstance(value, str):
        return http_response.whole_response(
            value, {"metadata-flavor": "Google", "content-type": "text/plain"}
        )
    return http_response.whole_response(jsontext.dumps(value), {"metadata-flavor": "Google"})


def _value_at(path: str) -> Json:
    for ending, value in _VALUES_BY_PATH_ENDING.items():
        if path.rstrip("/").endswith(ending):
            return value
    return ""
