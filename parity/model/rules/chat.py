"""The rules by which OpenAI refuses a Chat request. Compatible providers have others, which are not here."""

from collections.abc import Iterator
from functools import partial

from parity.base import Json
from parity.model.rules.checked_request import CheckedRequest, Objection
from parity.model.rules.lenient_json import Located, as_dict, as_str, locate
from parity.model.rules.openai_shared import (
    MAX_CALL_ID_LENGTH,
    check_function,
    check_json_schema,
    check_key,
)
from parity.model.rules.schema_check import as_objections, is_optional_null, rule_for
from parity.scenario.provider_schemas import Checker, Problem, table

_RULES_BY_PLACE = {
    "messages": "no_messages",
    "messages[].role": "unknown_role",
    "messages[].content[].type": "content_type",
    "messages[].tool_calls[].type": "missing_field",
    "messages[].tool_call_id": None,
    "messages[].tool_calls[].id": None,
    "messages[].tool_calls[].function.arguments": "arguments_type",
    "tools[].type": "tool_shape",
    "tools[].function": "tool_shape",
    "tools[].custom": "tool_shape",
    "tools[].function.name": None,
    "tools[].function.parameters": "schema_not_object",
    "response_format.json_schema.schema": "schema_not_object",
}
# https://github.com/julep-ai/julep/issues/330
_MAX_TOOLS = 128


def check(request: CheckedRequest) -> Iterator[Objection]:
    body = request.body
    messages = locate(body.get("messages"), "messages")
    yield from check_key(request)
    problems = Checker(_is_tolerated).check(body, table("chat").roots["request"])
    yield from as_objections(request, problems, partial(_rule_for, request))
    # These three: openai/types/chat/completion_create_params.py. Azure names the model in the path.
    if not body.get("model") and "/deployments/" not in request.path:
        yield "no_model", "The request names no model."
    if body.get("messages") == []:
        yield "no_messages", "The request has no messages."
    if body.get("stream_options") and not body.get("stream"):
        yield "stream_options", "The request has stream_options, but does not ask for a stream."
    for place, message in messages:
        yield from _check_message(request, place, message)
    yield from _check_pairing(request, messages)
    yield from _check_tools(request, locate(body.get("tools"), "tools"))
    response_format = as_dict(body.get("response_format"))
    output = as_dict(response_format.get("json_schema"))
    yield from check_json_schema(output.get("schema"), output.get("strict"), "response_format")


def _is_tolerated(problem: Problem) -> bool:
    # Within messages and tools OpenAI ignores what it does not know: https://github.com/vllm-project/vllm/pull/10463
    if problem.kind == "unknown_field" and problem.path[0] in ("messages", "tools"):
        return True
    return is_optional_null(problem)


def _rule_for(request: CheckedRequest, problem: Problem) -> str | None:
    if problem.value is None and problem.path[-1] in ("content", "model"):
        return None
    rule = rule_for(problem, _RULES_BY_PLACE)
    if rule == "arguments_type" and problem.value is None and request.exemptions.allow_non_object_arguments():
        return None
    return rule


def _check_message(request: CheckedRequest, place: str, message: dict[str, Json]) -> Iterator[Objection]:
    role = message.get("role")
    # A reply needs no content if it holds something else: chat_completion_assistant_message_param.py
    if message.get("content") is None and role in ("system", "developer", "user", "assistant", "tool"):
        holds_more = any(message.get(key) for key in ("tool_calls", "function_call", "refusal", "audio"))
        if role != "assistant":
            yield "empty_content", f"There is no content in {place}."
        elif not (holds_more or request.exemptions.raw_was_served):
            advice = (
                " An empty reply must go back as a text." if request.exemptions.allow_blank_text() else ""
            )
            yield "empty_content", f"There is no content in {place}.{advice}"
    # https://github.com/openai/openai-node/pull/1341
    if message.get("tool_calls") == []:
        yield "empty_calls", f"The tool_calls of {place} are an empty list."
    for where, call in locate(message.get("tool_calls"), f"{place}.tool_calls"):
        yield from _check_call(request, where, call)


def _check_call(request: CheckedRequest, place: str, call: dict[str, Json]) -> Iterator[Objection]:
    call_id = as_str(call.get("id"))
    if not 0 < len(call_id) <= MAX_CALL_ID_LENGTH and not request.exemptions.allow_call_id(call_id):
        yield "bad_call_id", f"The id of {place} is missing, or has over {MAX_CALL_ID_LENGTH} characters."


def _check_pairing(request: CheckedRequest, messages: list[Located]) -> Iterator[Objection]:
    """Check that a message with calls is followed by their results, and by nothing else before them.

    https://github.com/microsoft/promptflow/pull/3130 has the refusal for each direction.
    """
    calls: dict[str, str] = {}
    results: dict[str, str] = {}
    for place, message in messages:
        if message.get("role") == "tool":
            results.setdefault(as_str(message.get("tool_call_id")), place)
            continue
        yield from request.check_pairs(calls, results)
        calls = {as_str(call.get("id")): place for _, call in locate(message.get("tool_calls"), place)}
        results = {}
    yield from request.check_pairs(calls, results)


def _check_tools(request: CheckedRequest, tools: list[Located]) -> Iterator[Objection]:
    if len(tools) > _MAX_TOOLS:
        yield "too_many_tools", f"The request has more than {_MAX_TOOLS} tools."
    for place, tool in tools:
        definition = tool.get("function")
        if tool.get("type") != "function" or not isinstance(definition, dict):
            continue
        if not definition:
            yield "tool_shape", f"The definition in {place} is empty."
        else:
            yield from check_function(request, definition, place)
