"""The rules by which Bedrock refuses a Converse request.

The source `service-2.json` is botocore's description of `bedrock-runtime`.
"""

import re
from collections.abc import Iterator

from parity.base import Json
from parity.model.rules.checked_request import CheckedRequest, Objection
from parity.model.rules.lenient_json import Located, as_dict, as_str, locate

# These two: service-2.json
_CALL_ID = re.compile("[a-zA-Z0-9_.:-]{1,64}")
_TOOL_NAME = re.compile("[a-zA-Z0-9_-]{1,64}")


def check(request: CheckedRequest) -> Iterator[Objection]:
    messages = locate(request.body.get("messages"), "messages")
    tools = locate(as_dict(request.body.get("toolConfig")).get("tools"), "toolConfig.tools")
    # service-2.json
    _, _, credentials = request.headers.get("authorization", "").partition(" ")
    if not credentials.strip():
        yield "no_key", "The request is not signed, and has no bearer token."
    calls: dict[str, str] = {}
    for place, message in messages:
        blocks = locate(message.get("content"), f"{place}.content")
        yield from _check_message(request, place, message, blocks)
        # All results are in the next message: https://github.com/agno-agi/agno/issues/6698
        yield from request.check_pairs(calls, _places_by_call_id(blocks, "toolResult"))
        calls = _places_by_call_id(blocks, "toolUse")
        # https://github.com/langgenius/dify/issues/17545
        if calls and not tools:
            yield "missing_field", f"The request has a call in {place}, but no toolConfig."
    yield from request.check_pairs(calls, {})
    for place, tool in tools:
        # service-2.json
        if tool.keys().isdisjoint(("toolSpec", "systemTool", "cachePoint")):
            yield "tool_shape", f"The definition in {place} has no toolSpec."
        elif "toolSpec" in tool:
            name = as_str(as_dict(tool["toolSpec"]).get("name"))
            if not _TOOL_NAME.fullmatch(name):
                yield "tool_name", f"The name of {place} is not 1 to 64 letters, digits, _ or -."


def _check_message(
    request: CheckedRequest, place: str, message: dict[str, Json], blocks: list[Located]
) -> Iterator[Objection]:
    # service-2.json
    if message.get("role") not in ("user", "assistant", "system"):
        yield "unknown_role", f"The role of {place} is not user, assistant or system."
    calls = _places_by_call_id(blocks, "toolUse")
    is_exempt = message.get("role") == "assistant" and request.exemptions.allow_blank_text(
        beside_calls=bool(calls)
    )
    for where, block in blocks:
        # Text within a result may be blank: https://github.com/NousResearch/hermes-agent/issues/55092
        if block.get("text") == "" and not is_exempt:
            yield "empty_text", f"The text of {where} is empty."
        # https://github.com/aws-samples/sample-multi-agent-orchestration-chat-on-agentcore/issues/15
        result = as_dict(block.get("toolResult"))
        if result.get("status") == "error" and not result.get("content"):
            yield "empty_content", f"The result in {where} is an error with no content."
    for call_id, where in calls.items():
        if not _CALL_ID.fullmatch(call_id) and not request.exemptions.allow_call_id(call_id):
            yield "bad_call_id", f"The id of {where} is not 1 to 64 letters, digits or any of _.:-"


def _places_by_call_id(blocks: list[Located], kind: str) -> dict[str, str]:
    places = {}
    for place, block in blocks:
        if kind in block:
            call_id = as_str(as_dict(block[kind]).get("toolUseId"))
            places[call_id] = place
    return places
