"""The rules by which Bedrock refuses a Converse request.

The source `service-2.json` is botocore's description of `bedrock-runtime`.
"""

import re
from collections.abc import Iterator
from functools import partial

from parity.base import Json
from parity.model.rules import claude
from parity.model.rules.checked_request import CheckedRequest, Objection
from parity.model.rules.lenient_json import Located, as_dict, as_str, locate
from parity.model.rules.schema_check import as_objections, is_optional_null, rule_for
from parity.scenario.provider_schemas import Checker, Problem, table

_RULES_BY_PLACE = {
    "messages[].role": "unknown_role",
    "messages[].content[].toolUse.toolUseId": None,
    "messages[].content[].toolResult.toolUseId": None,
    "toolConfig.tools[].toolSpec.name": None,
}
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
    root = "stream_request" if request.path.endswith("-stream") else "request"
    problems = Checker(_is_tolerated).check(request.body, table("bedrock").roots[root])
    yield from as_objections(request, problems, partial(_rule_for, request))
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
    if messages and messages[-1][1].get("role") == "assistant" and not calls:
        yield from claude.check_prefill(request, request.path, messages[-1][0])
    for place, tool in tools:
        if "toolSpec" in tool:
            yield from _check_tool(request, place, as_dict(tool["toolSpec"]))


def _is_tolerated(problem: Problem) -> bool:
    # Amazon's services skip a member that they do not know, unless it is all that a union holds.
    is_in_union = problem.holder_type is not None and problem.holder_type.has_one_field
    if problem.kind == "unknown_field":
        return not is_in_union or problem.value is None
    return is_optional_null(problem)


def _rule_for(request: CheckedRequest, problem: Problem) -> str | None:
    is_in_tool = problem.holder_type is not None and problem.holder_type.name == "Tool"
    if is_in_tool and as_dict(problem.holder).keys().isdisjoint(("toolSpec", "systemTool", "cachePoint")):
        return "tool_shape"
    if problem.path[-2:] == ("toolUse", "input") and request.exemptions.allow_non_object_arguments():
        return None
    return rule_for(problem, _RULES_BY_PLACE)


def _check_tool(request: CheckedRequest, place: str, tool: dict[str, Json]) -> Iterator[Objection]:
    if not _TOOL_NAME.fullmatch(as_str(tool.get("name"))):
        yield "tool_name", f"The name of {place} is not 1 to 64 letters, digits, _ or -."
    if "claude" in request.path:
        yield from claude.check_tool_schema(as_dict(tool.get("inputSchema")).get("json"), place)


def _check_message(
    request: CheckedRequest, place: str, message: dict[str, Json], blocks: list[Located]
) -> Iterator[Objection]:
    calls = _places_by_call_id(blocks, "toolUse")
    is_exempt = message.get("role") == "assistant" and request.exemptions.allow_blank_text(
        beside_calls=bool(calls)
    )
    for where, block in blocks:
        # Text within a result may be blank: https://github.com/NousResearch/hermes-agent/issues/55092
        if block.get("text") == "" and not is_exempt:
            yield "empty_text", f"The text of {where} is empty."
        # Claude finds it invalid, and other models take none: https://github.com/maximhq/bifrost/pull/6942
        if as_dict(as_dict(block.get("reasoningContent")).get("reasoningText")).get("signature") == "":
            yield "empty_signature", f"The signature in {where} is empty."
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
