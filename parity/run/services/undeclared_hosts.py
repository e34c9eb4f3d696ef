"""Calls to hosts that the config does not declare. They are answered and compared, and never forwarded."""

import asyncio
import re

from aiohttp import web

from parity.config.agent import AgentConfig
from parity.config.policy import matches
from parity.model.server import read_body
from parity.run.services.call_log import CallLog, ServiceRequest
from parity.run.services.request_fields import request_as_fields
from parity.scenario.services import ServiceReply

_HOST_NAME = re.compile(r"([\w-]+\.)+[A-Za-z][\w-]*")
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
_EMPTY_REPLY = ServiceReply.model_validate({"json": {}})


def is_answered(host: str, agent: AgentConfig) -> bool:
    """Return whether a call to an undeclared host is answered and compared, and not refused."""
    is_housekeeping = any(matches(pattern, host) for pattern in _HOUSEKEEPING.split())
    is_ignored = is_housekeeping or is_telemetry(host) or agent.ignores_host(host)
    return bool(_HOST_NAME.fullmatch(host)) and not is_ignored


def is_telemetry(host: str) -> bool:
    return any(matches(pattern, host) for pattern in _TELEMETRY.split())


def service_name(host: str) -> str:
    """Return the name under which the calls to a host are compared."""
    name = re.sub(r"[^a-z0-9]", "_", host.lower())
    return name if name[0].isalpha() else f"host_{name}"


async def answer(log: CallLog, request: web.BaseRequest) -> web.StreamResponse:
    host = request.url.host or ""
    body = await read_body(request, asyncio.Semaphore(1))
    sent = {"host": host} | request_as_fields(request, body, host)
    await log.reply(ServiceRequest(service_name(host), sent), lambda: _EMPTY_REPLY)
    return web.json_response(_EMPTY_REPLY.json_)
