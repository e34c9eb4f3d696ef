"""What Bedrock refuses in Converse. `service-2.json` is botocore's description of `bedrock-runtime`."""

import re
from collections.abc import Iterator

from parity.base import Json
from parity.model.rules.case import Case, Objection, Placed, fields, placed, word

# These two: service-2.json
_CALL_ID = re.compile("[a-zA-Z0-9_.:-]{1,64}")
_TOOL_NAME = re.compile("[a-zA-Z0-9_-]{1,64}")


def check(case: Case) -> Iterator[Objection]:
    messages = placed(case.body.get("messages"), "messages")
    tools = placed(fields(case.body.get("toolConfig")).get("tools"), "toolConfig.tools")
    # service-2.json
    if not case.headers.get("authorization", "").partition(" ")[2].strip():
        yield "no_key", "The request is not signed, and has no bearer token."
    calls: dict[str, str] = {}
    for place, message in messages:
        blocks = placed(message.get("content"), f"{place}.content")
        yield from _message(case, place, message, blocks)
        # All results are in the next message: https://github.com/agno-agi/agno/issues/6698
        yield from case.unpaired(calls, _ids(blocks, "toolResult"))
        calls = _ids(blocks, "toolUse")
        # https://github.com/langgenius/dify/issues/17545
        if calls and not tools:
            yield "missing_field", f"The request has a call in {place}, but no toolConfig."
    yield from case.unpaired(calls, {})
    for place, tool in tools:
        # service-2.json
        if tool.keys().isdisjoint(("toolSpec", "systemTool", "cachePoint")):
            yield "tool_shape", f"The definition in {place} has no toolSpec."
        elif "toolSpec" in tool and not _TOOL_NAME.fullmatch(word(fields(tool["toolSpec"]).get("name"))):
            yield "tool_name", f"The name of {place} is not 1 to 64 letters, digits, _ or -."


def _message(case: Case, place: str, message: dict[str, Json], blocks: list[Placed]) -> Iterator[Objection]:
    # service-2.json
    if message.get("role") not in ("user", "assistant", "system"):
        yield "unknown_role", f"The role of {place} is not user, assistant or system."
    calls = _ids(blocks, "toolUse")
    is_echo = message.get("role") == "assistant" and case.excuses.blank(beside_calls=bool(calls))
    for where, block in blocks:
        # Within a result it may be blank: https://github.com/NousResearch/hermes-agent/issues/55092
        if block.get("text") == "" and not is_echo:
            yield "empty_text", f"The text of {where} is empty."
        # https://github.com/aws-samples/sample-multi-agent-orchestration-chat-on-agentcore/issues/15
        if (result := fields(block.get("toolResult"))).get("status") == "error" and not result.get("content"):
            yield "empty_content", f"The result in {where} is an error with no content."
    for call_id, where in calls.items():
        if not _CALL_ID.fullmatch(call_id) and not case.excuses.call_id(call_id):
            yield "bad_call_id", f"The id of {where} is not 1 to 64 letters, digits or any of _.:-"


def _ids(blocks: list[Placed], kind: str) -> dict[str, str]:
    return {word(fields(block[kind]).get("toolUseId")): place for place, block in blocks if kind in block}
