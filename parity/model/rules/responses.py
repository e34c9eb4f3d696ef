"""The rules by which OpenAI refuses a Responses request."""

import re
from collections.abc import Iterator
from itertools import pairwise

from parity.base import Json
from parity.model.dialects.responses_history import ResponseStore
from parity.model.dialects.signatures import Signatures
from parity.model.rules.checked_request import CheckedRequest, Objection
from parity.model.rules.lenient_json import Located, as_dict, as_str, locate
from parity.model.rules.openai_shared import check_arguments, check_key, check_part_types, check_schema

# openai/types/responses/easy_input_message_param.py, response_input_content_param.py and
# response_input_audio_param.py. For the assistant: https://github.com/jeremychone/rust-genai/pull/119
_INPUT_PART_TYPES = ("input_text", "input_image", "input_file", "input_audio")
_PART_TYPES_BY_ROLE = {
    "system": _INPUT_PART_TYPES,
    "developer": _INPUT_PART_TYPES,
    "user": _INPUT_PART_TYPES,
    "assistant": ("output_text", "refusal"),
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
# https://github.com/openai/openai-dotnet/issues/441
_TOOL_NAME = re.compile("[a-zA-Z0-9_-]+")
_CALL_TYPES = ("function_call", "custom_tool_call")
_RESULT_TYPES = ("function_call_output", "custom_tool_call_output")


def check(request: CheckedRequest, history: ResponseStore, signatures: Signatures) -> Iterator[Objection]:
    items = locate(request.body.get("input"), "input")
    yield from check_key(request)
    for place, item in items:
        yield from _check_item(request, place, item)
        yield from _check_id_and_signature(request, place, item, history, signatures)
    # The Conversations API keeps a history that parity does not.
    if not request.body.get("conversation"):
        yield from _check_pairing(request, items)
        yield from _check_reasoning_pairs(request, items, history)
    for place, tool in locate(request.body.get("tools"), "tools"):
        yield from _check_tool(place, tool)
        for where, namespace_member in locate(tool.get("tools"), f"{place}.tools"):
            yield from _check_tool(where, namespace_member)
    text_settings = as_dict(request.body.get("text"))
    output = as_dict(text_settings.get("format"))
    yield from check_schema(output.get("schema"), output.get("strict"), "text.format")


def _item_type(item: dict[str, Json]) -> str:
    default = "message" if "role" in item else "item_reference"
    return as_str(item.get("type")) or default


def _check_item(request: CheckedRequest, place: str, item: dict[str, Json]) -> Iterator[Objection]:
    kind = _item_type(item)
    role = as_str(item.get("role"))
    if kind == "message" and role not in _PART_TYPES_BY_ROLE:
        yield "unknown_role", f"The role of {place} is not one that Responses has."
    elif kind == "message":
        yield from check_part_types(item.get("content"), f"{place}.content", _PART_TYPES_BY_ROLE[role])
        # openai/types/responses/easy_input_message_param.py
        is_exempt = role == "assistant" and request.exemptions.allow_blank_text()
        if item.get("content") is None and not is_exempt:
            yield "empty_content", f"There is no content in {place}."
    elif kind == "function_call":
        yield from check_arguments(request, item.get("arguments"), place)
        # openai/types/responses/response_function_tool_call_param.py
        if not item.get("call_id") and not request.exemptions.allow_call_id(""):
            yield "bad_call_id", f"The call_id of {place} is missing."
    elif kind == "function_call_output":
        # openai/types/responses/response_input_item_param.py
        if not isinstance(item.get("output"), str | list):
            yield "result_type", f"The output of {place} is not a string or a list."
        yield from check_part_types(item.get("output"), f"{place}.output", _INPUT_PART_TYPES)
    # openai/types/responses/response_reasoning_item_param.py
    elif kind == "reasoning" and item.get("summary") is None and not request.exemptions.raw_was_served:
        yield "missing_field", f"The reasoning in {place} has no summary list."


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
    sends_whole_history = not request.body.get("previous_response_id")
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


def _check_tool(place: str, tool: dict[str, Json]) -> Iterator[Objection]:
    # openai/types/responses/function_tool_param.py
    if not tool.get("type") or (tool["type"] == "function" and not tool.get("name")):
        yield "tool_shape", f"The definition in {place} does not have its type and its name at the top."
    elif tool["type"] == "function":
        if not _TOOL_NAME.fullmatch(as_str(tool["name"])):
            yield "tool_name", f"The name of {place} is not made of letters, digits, _ or -."
        yield from check_schema(tool.get("parameters"), tool.get("strict"), place)
