"""The well-known hosts that libraries call by themselves, and those that serve models."""

import re
from fnmatch import fnmatchcase

# Libraries report to these by themselves, at times that no run decides.
_TELEMETRY = (
    "*posthog.com *sentry.io *segment.io *segment.com *statsig*.com *statsig.anthropic.com *datadoghq.com "
    "*smith.langchain.com *langfuse.com *logfire*.pydantic.dev telemetry.* *.scarf.sh *.rum.aliyuncs.com "
    "play.googleapis.com api.gradio.app"
)
# Libraries call these by themselves too, but so may a tool, whose refusal then counts.
_HOUSEKEEPING = (
    # Updates, lists of prices, and tokenizers
    "pypi.org *.pythonhosted.org *.npmjs.org raw.githubusercontent.com models.dev huggingface.co "
    "openaipublic.blob.core.windows.net "
    # Credentials, and the providers' own hosts, which `model_hosts` is for
    "metadata.google.internal *.openai.com chatgpt.com *.anthropic.com generativelanguage.googleapis.com"
)
_PROVIDER = re.compile(r"openai|anthropic|generativelanguage|aiplatform|bedrock|openrouter|:11434$")


def is_telemetry(host: str) -> bool:
    return any(fnmatchcase(host, pattern) for pattern in _TELEMETRY.split())


def is_housekeeping(host: str) -> bool:
    return any(fnmatchcase(host, pattern) for pattern in _HOUSEKEEPING.split())


def is_provider(host: str) -> bool:
    return bool(_PROVIDER.search(host))
