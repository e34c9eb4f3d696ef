"""The environment variables that point Azure, Bedrock and Vertex AI clients at the scripted model.

These variables are set only for an agent whose config names a cloud. Many programs pick their provider by the
keys that they find, and OpenAI's older clients refuse to start with both their own key and Azure's.
"""

from urllib.parse import urlsplit

from parity.base.patterns import fill
from parity.config.agent import Cloud
from parity.model.dialects.mock_provider import DUMMY_KEY
from parity.model.google_metadata import PROJECT_ID

# A value of None removes the variable.
_VARIABLES: dict[Cloud, dict[str, str | None]] = {
    "azure": {
        "AZURE_OPENAI_ENDPOINT": "{base_url}",
        "AZURE_OPENAI_API_KEY": DUMMY_KEY,
        "OPENAI_API_VERSION": "2024-10-21",
        # LiteLLM's names.
        "AZURE_API_BASE": "{base_url}",
        "AZURE_API_KEY": DUMMY_KEY,
        "OPENAI_BASE_URL": None,
        "OPENAI_API_BASE": None,
        "OPENAI_API_KEY": None,
    },
    "bedrock": {
        "AWS_ACCESS_KEY_ID": "PARITYDUMMYKEY",
        "AWS_SECRET_ACCESS_KEY": DUMMY_KEY,
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "ANTHROPIC_BEDROCK_BASE_URL": "{base_url}",
    },
    "vertex": {
        "GOOGLE_VERTEX_BASE_URL": "{base_url}",
        "GOOGLE_GENAI_USE_VERTEXAI": "true",
        # Given a project in a variable, Google's Python client would post to the bare base URL.
        "GOOGLE_API_KEY": DUMMY_KEY,
        "ANTHROPIC_VERTEX_BASE_URL": "{base_url}/v1",
        "ANTHROPIC_VERTEX_PROJECT_ID": PROJECT_ID,
        "CLOUD_ML_REGION": "us-east5",
        # Google's libraries ask here for a token, as they would on one of Google's machines.
        "GCE_METADATA_HOST": "{address}",
        "GCE_METADATA_IP": "{address}",
        # Gemini's base URL stays, since Google's Python client reads that one when a variable picks Vertex.
        "GEMINI_API_KEY": None,
    },
}


def with_cloud_variables(variables: dict[str, str], cloud: Cloud | None, base_url: str) -> dict[str, str]:
    """Return `variables` with the additions and removals that the cloud's clients need."""
    changes = _VARIABLES[cloud] if cloud else {}
    placeholders = {"base_url": base_url, "address": urlsplit(base_url).netloc}
    kept = {name: value for name, value in variables.items() if name not in changes}
    added = {name: fill(value, placeholders) for name, value in changes.items() if value}
    return kept | added
