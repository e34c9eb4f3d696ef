"""What points the clients for a cloud's own copy of a model at us, and signs them in.

These variables are set only for an agent that asks. Many a program picks its provider by the keys that it
finds, and OpenAI's older clients refuse to start with both their own and Azure's.
"""

from urllib.parse import urlsplit

from parity.base import jsontext
from parity.base.patterns import fill
from parity.config.agent import Cloud
from parity.model import delivery
from parity.model.dialects.provider import DUMMY_KEY

_PROJECT = "parity-project"
# None takes a variable away.
_VARIABLES: dict[Cloud, dict[str, str | None]] = {
    "azure": {
        "AZURE_OPENAI_ENDPOINT": "{base_url}",
        "AZURE_OPENAI_API_KEY": DUMMY_KEY,
        "OPENAI_API_VERSION": "2024-10-21",
        # LiteLLM's names.
        "AZURE_API_BASE": "{base_url}",
        "AZURE_API_KEY": DUMMY_KEY,
        **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_API_KEY")),
    },
    "bedrock": {
        "AWS_ACCESS_KEY_ID": "PARITYDUMMYKEY",
        "AWS_SECRET_ACCESS_KEY": DUMMY_KEY,
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    },
    "vertex": {
        "GOOGLE_VERTEX_BASE_URL": "{base_url}",
        "GOOGLE_GENAI_USE_VERTEXAI": "true",
        # Given a project in a variable, Google's Python client would post to the bare base URL.
        "GOOGLE_API_KEY": DUMMY_KEY,
        "ANTHROPIC_VERTEX_BASE_URL": "{base_url}/v1",
        "ANTHROPIC_VERTEX_PROJECT_ID": _PROJECT,
        "CLOUD_ML_REGION": "us-east5",
        # Google's libraries ask here for a token, as they would on one of Google's machines.
        "GCE_METADATA_HOST": "{address}",
        "GCE_METADATA_IP": "{address}",
        # Gemini's base URL stays, since Google's Python client reads that one when a variable picks Vertex.
        "GEMINI_API_KEY": None,
    },
}
_METADATA = {
    "/token": {"access_token": DUMMY_KEY, "expires_in": 86_400, "token_type": "Bearer"},
    "/service-accounts/default": {"email": "default", "aliases": ["default"], "scopes": []},
    "/project-id": _PROJECT,
    "/universe-domain": "googleapis.com",
}


def with_cloud(variables: dict[str, str], cloud: Cloud | None, base_url: str) -> dict[str, str]:
    changes = _VARIABLES[cloud] if cloud else {}
    places = {"base_url": base_url, "address": urlsplit(base_url).netloc}
    kept = {name: value for name, value in variables.items() if name not in changes}
    return kept | {name: fill(value, places) for name, value in changes.items() if value}


def metadata(path: str, headers: dict[str, str]) -> delivery.Answer | None:
    """The answer to a request that is meant for Google's metadata server."""
    if headers.get("metadata-flavor") != "Google":
        return None
    found = next((value for end, value in _METADATA.items() if path.rstrip("/").endswith(end)), "")
    if isinstance(found, str):
        return delivery.whole(found, {"metadata-flavor": "Google", "content-type": "text/plain"})
    return delivery.whole(jsontext.dumps(found), {"metadata-flavor": "Google"})
