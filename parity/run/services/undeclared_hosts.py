"""Calls to hosts that the config does not declare. They are answered and compared, and never forwarded."""

import asyncio
import re

from aiohttp import web

from parity.config.agent import AgentConfig
from parity.model.server import read_body
from parity.run.services.call_log import CallLog, ServiceRequest
from parity.run.services.request_fields import request_as_fields
from parity.scenario.services import ServiceReply
from parity.trace.known_hosts import is_housekeeping, is_telemetry

_HOST_NAME = re.compile(r"([\w-]+\.)+[A-Za-z][\w-]*")
_EMPTY_REPLY = ServiceReply.model_validate({"json": {}})


def is_answered(host: str, agent: AgentConfig) -> bool:
    """Return whether a call to an undeclared host is answered and compared, and not refused."""
    is_ignored = is_housekeeping(host) or is_telemetry(host) or agent.ignores_host(host)
    return bool(_HOST_NAME.fullmatch(host)) and not is_ignored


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
