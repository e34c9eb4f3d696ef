"""The rules by which OpenAI refuses a Responses request."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from parity.base import Json
from parity.model.dialects.responses_conversations import is_brought_along
from parity.model.dialects.responses_history import ResponseStore
from parity.model.dialects.signatures import Signatures
from parity.model.http_request import QUERY, TRANSPORT
from parity.model.rules.checked_request import CheckedRequest, Objection
from parity.model.rules.lenient_json import Located, as_dict, as_str, locate
from parity.model.rules.openai_shared import (
    MAX_CALL_ID_LENGTH,
    check_function,
    check_json_schema,
    check_key,
)
from parity.model.rules.schema_check import as_objections, general_place, is_optional_null, rule_for
from parity.scenario.provider_schemas import Checker, Problem, Shape, table

_RULES_BY_PLACE = {
    "tools[].parameters": "schema_not_object",
    "tools[].tools[].parameters": "schema_not_object",
    "text.format.schema": "schema_not_object",
}
# By the type of an item, and a place in that item.
_RULES_BY_ITEM = {
    ("message", "input[].role"): "unknown_role",
    ("message", "input[].content[].type"): "content_type",
    ("function_call_output", "input[].output[].type"): "content_type",
}
# By the type of an item or a tool, and one of its own fields.
_RULES_BY_FIELD: dict[tuple[str, str], str | None] = {
    ("function_call", "arguments"): "arguments_type",
    ("function_call_output", "output"): "result_type",
}
_RULES_BY_ABSENT_FIELD = {
    ("function_call", "call_id"): None,
    ("reasoning", "summary"): "missing_field",
    ("function", "name"): "tool_shape",
}
_ID_PREFIXES = {
    # https://github.com/UKGovernmentBEIS/inspect_ai/pull/1545, by which the rest of an id may be made up.
    "message": "msg",
    # https://github.com/nodetool-ai/nodetool/pull/4252
    "function_call": "fc",
    # https://github.com/jlcodes99/cockpit-tools/issues/2090
    "reasoning": "rs",
}
# https://github.com/langchain-ai/langchainjs/issues/11044
_ID_REST = "[a-zA-Z0-9_-]*"
_CALL_TYPES = ("function_call", "custom_tool_call")
_RESULT_TYPES = ("function_call_output", "custom_tool_call_output")


def check(request: CheckedRequest, history: ResponseStore, signatures: Signatures) -> Iterator[Objection]:
    items = locate(request.body.get("input"), "input")
    yield from check_key(request)
    yield from check_schema(request, _request_shape(request))
    for place, item in items:
        yield from _check_item(request, place, item)
        yield from _check_id_and_signature(request, place, item, history, signatures)
    # The earlier history of a conversation that the agent brought along is unknown.
    if not is_brought_along(request.body):
        yield from _check_pairing(request, items)
        yield from _check_reasoning_pairs(request, items, history)
    for place, tool in locate(request.body.get("tools"), "tools"):
        yield from _check_tool(request, place, tool)
        for where, namespace_member in locate(tool.get("tools"), f"{place}.tools"):
            yield from _check_tool(request, where, namespace_member)
    text_settings = as_dict(request.body.get("text"))
    output = as_dict(text_settings.get("format"))
    yield from check_json_schema(output.get("schema"), output.get("strict"), "text.format")


def check_schema(request: CheckedRequest, shape: Shape) -> Iterator[Objection]:
    problems = Checker(_is_tolerated).check(request.body, shape)
    yield from as_objections(request, problems, partial(_rule_for, request))


def _request_shape(request: CheckedRequest) -> Shape:
    # Clients also use the header for what is no longer a beta, and the beta types have all the others.
    asks_for_beta = "openai-beta" in request.headers or "beta=true" in request.headers.get(QUERY, "")
    roots = table("responses_beta" if asks_for_beta else "responses").roots
    if request.path.endswith("/compact"):
        return roots["compact_request"]
    if request.headers.get(TRANSPORT) == "websocket":
        return roots["websocket_request"]
    return roots["request"]


def _is_tolerated(problem: Problem) -> bool:
    # A null status is refused: https://github.com/openai/openai-python/issues/3008
    # OpenAI takes one on a call, but Azure does not: https://github.com/microsoft/agent-framework/pull/4626
    if problem.path[-1] == "status":
        return False
    return is_optional_null(problem)


def _rule_for(request: CheckedRequest, problem: Problem) -> str | None:
    holder = as_dict(problem.holder)
    field = (as_str(holder.get("type")), str(problem.path[-1]))
    exemptions = request.exemptions
    if problem.path[-1] == "content" and problem.value is None and "role" in holder:
        is_exempt = holder["role"] == "assistant" and exemptions.allow_blank_text()
        return None if is_exempt else "empty_content"
    if problem.kind == "missing_field" and problem.path[0] == "tools" and problem.path[-1] == "type":
        return "tool_shape"
    match problem.path:
        case ("input", int(index), *_):
            kind = _item_type(as_dict(request.body["input"][index]))
            if (kind, general_place(problem)) in _RULES_BY_ITEM:
                return _RULES_BY_ITEM[kind, general_place(problem)]
    rules = _RULES_BY_FIELD | _RULES_BY_ABSENT_FIELD if problem.value is None else _RULES_BY_FIELD
    if field not in rules or problem.path[0] not in ("input", "tools"):
        return rule_for(problem, _RULES_BY_PLACE)
    rule = rules[field]
    if rule == "arguments_type" and problem.value is None and exemptions.allow_non_object_arguments():
        return None
    if rule == "missing_field" and exemptions.raw_was_served:
        return None
    return rule


def _item_type(item: dict[str, Json]) -> str:
    default = "message" if "role" in item else "item_reference"
    return as_str(item.get("type")) or default


def _check_item(request: CheckedRequest, place: str, item: dict[str, Json]) -> Iterator[Objection]:
    kind = _item_type(item)
    if kind == "message":
        yield from _check_parts(item.get("content"), f"{place}.content", role=as_str(item.get("role")))
    elif kind == "function_call_output":
        yield from _check_parts(item.get("output"), f"{place}.output", role="")
    elif kind in _CALL_TYPES:
        call_id = as_str(item.get("call_id"))
        if request.exemptions.allow_call_id(call_id):
            return
        if not item.get("call_id") and kind == "function_call":
            yield "bad_call_id", f"The call_id of {place} is missing."
        if len(call_id) > MAX_CALL_ID_LENGTH:
            yield "bad_call_id", f"The call_id of {place} is longer than {MAX_CALL_ID_LENGTH} characters."


def _check_parts(content: Json, place: str, role: str) -> Iterator[Objection]:
    for where, part in locate(content, place):
        kind = as_str(part.get("type"))
        # The SDK's types allow this, but the server does not: https://github.com/jeremychone/rust-genai/pull/119
        if role == "assistant" and kind.startswith("input_"):
            yield "content_type", f"The type of {where} is not output_text or refusal."
        # https://github.com/openai/openai-agents-js/issues/1176
        elif kind == "input_image" and not (part.get("image_url") or part.get("file_id")):
            yield "missing_field", f"The image in {where} has no image_url and no file_id."


def _check_id_and_signature(
    request: CheckedRequest, place: str, item: dict[str, Json], history: ResponseStore, signatures: Signatures
) -> Iterator[Objection]:
    kind = _item_type(item)
    item_id = item.get("id")
    signature = as_str(item.get("encrypted_content"))
    # https://github.com/openai/codex/issues/8145
    if kind == "reasoning" and signature and not signatures.was_served(signature):
        yield "signature_altered", f"The encrypted_content of {place} is not one that was served."
    if not isinstance(item_id, str) or history.item(item_id) is not None:
        return
    prefix = _ID_PREFIXES.get(kind)
    if prefix and not re.fullmatch(prefix + _ID_REST, item_id) and not request.exemptions.raw_was_served:
        yield "bad_item_id", f"The id of {place} is not {prefix} followed by letters, digits, _ or -."
    # https://github.com/can1357/oh-my-pi/issues/41
    elif kind == "item_reference" or (kind == "reasoning" and not signature):
        yield "unknown_item", f"The id of {place} names no item that the provider has stored."


def _check_pairing(request: CheckedRequest, items: list[Located]) -> Iterator[Objection]:
    """Check that calls and results pair up anywhere in the conversation, including its stored part.

    https://github.com/bytedance/trae-agent/issues/245 and https://github.com/vercel/ai/issues/8216
    """
    call_places = {}
    result_places = {}
    # Built-in tools each have their own way to answer, and their own rules.
    built_in_ids = set()
    for place, item in items:
        kind = _item_type(item)
        if kind in _CALL_TYPES:
            call_places[as_str(item.get("call_id"))] = place
        elif kind in _RESULT_TYPES:
            result_places[as_str(item.get("call_id"))] = place
        elif "_call" in kind:
            built_in_ids.add(as_str(item.get("call_id") or item.get("id")))
    calls = {}
    results = {}
    for entry in request.items:
        if entry.call_id in built_in_ids:
            continue
        if entry.kind == "call":
            calls[entry.call_id] = call_places.get(entry.call_id, "the stored conversation")
        elif entry.kind == "result":
            results[entry.call_id] = result_places.get(entry.call_id, "the stored conversation")
    yield from request.check_pairs(calls, results)


def _check_reasoning_pairs(
    request: CheckedRequest, items: list[Located], history: ResponseStore
) -> Iterator[Objection]:
    """Check that stored reasoning and the item that it led to come back together, or not at all."""
    sent_ids = {as_str(item.get("id")) for _, item in items}
    sends_whole_history = not (request.body.get("previous_response_id") or request.body.get("conversation"))
    # The end of the input ends a reply, as a user's message does.
    end: Located = ("", {"role": "user"})
    for (place, item), (_, following) in pairwise([*items, end]):
        kind = _item_type(item)
        item_id = as_str(item.get("id"))
        # https://github.com/continuedev/continue/issues/10018
        reasoning_id = history.reasoning_id_for(item_id)
        lacks_reasoning = bool(reasoning_id) and reasoning_id not in sent_ids
        if kind == "function_call" and lacks_reasoning and sends_whole_history:
            yield "call_without_reasoning", f"The call in {place} has its id, but not its reasoning item."
        # https://github.com/continuedev/continue/issues/8933
        is_stored_reasoning = kind == "reasoning" and bool(history.item(item_id))
        ends_reply = following.get("role") == "user" or _item_type(following) in _RESULT_TYPES
        if is_stored_reasoning and ends_reply and not request.exemptions.allow_blank_text():
            yield "reasoning_without_reply", f"The reasoning in {place} lacks the item that followed it."


def _check_tool(request: CheckedRequest, place: str, tool: dict[str, Json]) -> Iterator[Objection]:
    name = tool.get("name")
    if tool.get("type") != "function" or not isinstance(name, str):
        return
    if not name:
        yield "tool_shape", f"The name of {place} is empty."
    else:
        yield from check_function(request, tool, place)
