"""Reads what a request says outside its body: in its path, its query and its headers."""

import re
from urllib.parse import parse_qsl

from parity.base import Json
from parity.model.dialects.anthropic_threads import THREADS_BETA
from parity.model.http_request import QUERY, HttpRequest
from parity.model.spelling import Spellings

# The parts of a path by which a cloud picks the model, the account or the region.
_ROUTE = re.compile(r"/(deployment|project|location|endpoint|publisher)s/([^/:]+)")
_USUAL_PUBLISHERS = (("publisher", "google"), ("publisher", "anthropic"))
_USUAL_ANTHROPIC_VERSION = "2023-06-01"
# Where the part of a path begins that the dialect or the route reads.
_END_OF_PREFIX = re.compile(
    r"/(chat|responses|messages|interactions|api/chat|model|deployment|project|publisher)"
)
# The headers that a provider acts on.
_PROVIDER_HEADER = re.compile(
    r"openai-(organization|project)|anthropic-workspace-id|x-amzn-bedrock-(?!accept$).+"
    r"|x-vertex-ai-.+|x-goog-user-project"
)
# The headers that an HTTP library or an SDK writes by itself, and those that carry a key.
_PLUMBING_HEADER = re.compile(
    r":.+|host|connection|keep-alive|upgrade|te|transfer-encoding|expect|user-agent|(accept|content)(-.+)?"
    r"|sec-.+|authorization|(x-|x-goog-)?api-key|x-goog-api-client|x-server-timeout|x-stainless-.+|x-amz-.+"
    r"|amz-sdk-.+|x-amzn-bedrock-accept|anthropic-(version|beta)"
)


def envelope_settings(request: HttpRequest, model: Json) -> dict[str, Json]:
    """Return the settings that are not in the body. `model` is the model that the request names."""
    # Azure's clients name the deployment after the model unless they are told another.
    route = [part for part in _ROUTE.findall(request.path) if part not in _USUAL_PUBLISHERS]
    url = {name: value for name, value in route if value != model}
    url |= {name: value for name, value in _query(request) if name == "api-version"}
    headers = {name: value for name, value in request.headers.items() if _PROVIDER_HEADER.fullmatch(name)}
    version = request.headers.get("anthropic-version", _USUAL_ANTHROPIC_VERSION)
    if version != _USUAL_ANTHROPIC_VERSION:
        headers["anthropic-version"] = version
    settings: dict[str, Json] = {
        "request_url": url,
        "request_headers": headers,
        "anthropic-beta": _betas(request),
    }
    return {name: value for name, value in settings.items() if value}


def envelope_spelling(request: HttpRequest) -> Spellings:
    """Return the start of the path, and the names of other headers and query fields, which may hold keys."""
    found = {("query", name) for name, _ in _query(request) if name not in ("api-version", "key", "alt")}
    prefix = _END_OF_PREFIX.split(request.path, maxsplit=1)[0]
    found.add(("path", f"{prefix}/"))
    for name in request.headers:
        if not (_PLUMBING_HEADER.fullmatch(name) or _PROVIDER_HEADER.fullmatch(name)):
            found.add(("headers", name))
    return found


def _query(request: HttpRequest) -> list[tuple[str, str]]:
    return parse_qsl(request.headers.get(QUERY, ""))


def _betas(request: HttpRequest) -> list[str]:
    names = {name.strip() for name in request.headers.get("anthropic-beta", "").split(",")}
    return sorted(name for name in names if name and not name.startswith(THREADS_BETA))
