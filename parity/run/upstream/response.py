"""A response of a real model or API, and whether it shows a failure that is not the agent's fault."""

import re
from dataclasses import dataclass

from parity.base import Json, jsontext
from parity.model.response_parsing import json_objects_in

_ACCOUNT_OR_LOAD_STATUSES = (401, 402, 403, 408, 429)
# Gemini answers a bad key or no billing with 400, and Anthropic an empty account or a spend limit.
_ABOUT_THE_ACCOUNT = re.compile(
    "(?i)API_KEY_INVALID|FAILED_PRECONDITION|credit balance is too low|reached your .{0,30}usage limits"
)
_ABOUT_THE_REQUEST = re.compile(
    "(?i)^(400|404|413|422)$|invalid_|context_length|too_large|not_found|content_|policy"
)


@dataclass(frozen=True)
class UpstreamResponse:
    status: int
    headers: dict[str, str]
    text: str

    @property
    def trouble(self) -> str | None:
        """Describes a failure of the account or the service. A refusal of the request itself gives None."""
        if self.status >= 400:
            is_failure_status = self.status in _ACCOUNT_OR_LOAD_STATUSES or self.status >= 500
            if is_failure_status or _ABOUT_THE_ACCOUNT.search(self.text):
                return f"the upstream answered {self.status}"
            return None
        documents = json_objects_in(self.text)
        if not documents:
            return "the upstream's answer holds no JSON, so it is not a model's"
        # Gemini ends a stream that fails with bare JSON.
        last_frame = re.split(r"\r?\n\r?\n", self.text.rstrip())[-1]
        for document in documents + json_objects_in(last_frame):
            error = _error_in(document)
            if error and not _is_about_the_request(error):
                return f"the upstream failed within its reply: {jsontext.dumps(error)[:200]}"
        return None


def _error_in(document: dict[str, Json]) -> Json:
    """Return the error that a body or an event reports, wherever its dialect puts it, or None."""
    if document.get("error"):
        return document["error"]
    response = document.get("response")
    if isinstance(response, dict) and response.get("error"):
        return response["error"]
    return document if document.get("type") == "error" else None


def _is_about_the_request(error: Json) -> bool:
    if not isinstance(error, dict):
        return False
    return any(_ABOUT_THE_REQUEST.search(str(error.get(key))) for key in ("type", "code", "status"))
