"""The rules by which Anthropic refuses a Messages request."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import groupby

from parity.base import Json
from parity.model.dialects.anthropic_input import VERTEX_PATH
from parity.model.dialects.cache_marks import find_cache_marks
from parity.model.dialects.signatures import Signatures
from parity.model.http_request import QUERY, TRANSPORT
from parity.model.rules import claude
from parity.model.rules.checked_request import CheckedRequest, Objection
from parity.model.rules.lenient_json import Located, as_dict, as_str, locate
from parity.model.rules.schema_check import as_objections, general_place, rule_for
from parity.scenario.provider_schemas import Checker, Problem, table

_RULES_BY_PLACE = {
    "max_tokens": "no_max_tokens",
    "messages[].role": "unknown_role",
    "messages[].content[].id": None,
    "messages[].content[].tool_use_id": None,
    "messages[].content[].signature": None,
    "tools[].name": None,
}
# Vertex AI and Bedrock take the first two in the body, and Anthropic itself as headers. The last is how
# InvokeModel passes on a second model, to which it objects itself.
_FIELDS_OF_CLOUDS = ("anthropic_version", "anthropic_beta", "amazon-bedrock-guardrailConfig", "model_in_body")
# A block of one of these types is a sign of a port. Any other unknown type may be newer than the schema.
_FOREIGN_BLOCKS = (
    None,
    "image_url",
    "input_text",
    "input_image",
    "input_file",
    "output_text",
    "function_call",
)
# https://github.com/maximhq/bifrost/issues/5097
_CALL_ID = re.compile("[a-zA-Z0-9_-]+")
# https://github.com/home-assistant/core/issues/147760
_TOOL_NAME = re.compile("[a-zA-Z0-9_-]{1,128}")
# https://github.com/agentjido/req_llm/issues/480
_MAX_CACHE_MARKS = 4
# anthropic/types/thinking_config_enabled_param.py
_MIN_BUDGET = 1024


def check_schema(request: CheckedRequest) -> Iterator[Objection]:
    body = request.body
    if VERTEX_PATH.search(request.path) or request.headers.get(TRANSPORT) == "invoke_model":
        body = {key: value for key, value in body.items() if key not in _FIELDS_OF_CLOUDS}
    betas = request.headers.get("anthropic-beta") or request.body.get("anthropic_beta")
    asks_for_beta = betas or "beta=true" in request.headers.get(QUERY, "")
    shape = table("anthropic_beta" if asks_for_beta else "anthropic").roots["request"]
    yield from as_objections(request, Checker().check(body, shape), partial(_rule_for, request))


def _rule_for(request: CheckedRequest, problem: Problem) -> str | None:
    place = general_place(problem)
    holder = as_dict(problem.holder)
    # The hand-written rules see to these when they are absent.
    if problem.value is None and place in (
        "model",
        "messages",
        "messages[].content",
        "messages[].content[].text",
    ):
        return None
    if place == "max_tokens" and isinstance(problem.value, int | float):
        return rule_for(problem, {})
    if place.endswith(("content[].type", "system[].type")) and problem.value in _FOREIGN_BLOCKS:
        return "content_type"
    if place == "messages[].content[].input" and holder.get("type") == "tool_use":
        return None if request.exemptions.allow_non_object_arguments() else "arguments_type"
    if place == "tools[].type" and problem.value == "function":
        return "tool_shape"
    if place == "tools[].input_schema" and holder.get("type") in (None, "custom"):
        return "tool_shape" if problem.kind == "missing_field" else None
    return rule_for(problem, _RULES_BY_PLACE)


def check(request: CheckedRequest, signatures: Signatures) -> Iterator[Objection]:
    messages = locate(request.body.get("messages"), "messages")
    yield from _check_envelope(request)
    yield from _check_thinking_budget(request)
    for place, block in locate(request.body.get("system"), "system"):
        yield from _check_block(request, place, block, signatures, may_be_blank=False)
    for place, message in messages:
        yield from _check_message(request, place, message, signatures)
    if messages:
        yield from _check_first_and_last(request, messages)
    yield from _check_pairing(request, messages)
    yield from _check_tools(locate(request.body.get("tools"), "tools"))


def _check_envelope(request: CheckedRequest) -> Iterator[Objection]:
    body = request.body
    # anthropic/_client.py
    if not request.has_key("x-api-key"):
        yield "no_key", "The request has no x-api-key header and no bearer token."
    # https://github.com/PipedreamHQ/pipedream/issues/9697
    is_on_vertex = VERTEX_PATH.search(request.path)
    if not is_on_vertex and not request.headers.get("anthropic-version"):
        yield "no_version", "The request has no anthropic-version header."
    # anthropic/lib/vertex/_client.py
    if is_on_vertex and not body.get("anthropic_version"):
        yield "no_version", "The request has no anthropic_version in its body."
    # These two: anthropic/types/message_create_params.py
    if not (body.get("model") or is_on_vertex):
        yield "no_model", "The request names no model."
    if not body.get("messages"):
        yield "no_messages", "The request has no messages."
    if len(list(find_cache_marks(body))) > _MAX_CACHE_MARKS:
        yield "too_many_cache_marks", f"The request has more than {_MAX_CACHE_MARKS} cache_control marks."


def _check_thinking_budget(request: CheckedRequest) -> Iterator[Objection]:
    budget = as_dict(request.body.get("thinking")).get("budget_tokens")
    if not isinstance(budget, int):
        return
    max_tokens = request.body.get("max_tokens")
    # Interleaved thinking has one budget for many replies, which may well be above the limit of one reply.
    is_interleaved = "interleaved" in request.headers.get("anthropic-beta", "")
    is_over_limit = not is_interleaved and isinstance(max_tokens, int) and budget >= max_tokens
    if budget < _MIN_BUDGET or is_over_limit:
        yield "thinking_budget", f"The thinking budget is under {_MIN_BUDGET}, or not under max_tokens."


def _blocks_of(place: str, message: dict[str, Json]) -> list[Located]:
    content = message.get("content")
    if content and isinstance(content, str):
        return [(f"{place}.content", {"type": "text", "text": content})]
    return locate(content, f"{place}.content")


def _check_first_and_last(request: CheckedRequest, messages: list[Located]) -> Iterator[Objection]:
    place, first = messages[0]
    # A system message may only follow others: https://github.com/maximhq/bifrost/pull/3945
    if first.get("role") == "system" and first.get("content") and not request.is_for_other_provider:
        yield "system_first", f"The system prompt is in {place}, and not in the field system."
    place, last = messages[-1]
    # The token allows one prefill: anthropic/types/beta/message_create_params.py
    if last.get("role") != "assistant" or request.body.get("fallback_credit_token"):
        return
    # A reply that ends in a call lacks a result, which is another fault.
    if not _of_type(_blocks_of(place, last), "tool_use"):
        yield from claude.check_prefill(request, as_str(request.body.get("model")) or request.path, place)


def _check_message(
    request: CheckedRequest, place: str, message: dict[str, Json], signatures: Signatures
) -> Iterator[Objection]:
    role = message.get("role")
    blocks = _blocks_of(place, message)
    has_calls = any(block.get("type") == "tool_use" for _, block in blocks)
    is_exempt = role == "assistant" and request.exemptions.allow_blank_text(beside_calls=has_calls)
    # anthropic/types/beta/beta_system_message_output_config_param.py
    is_setting = role == "system" and as_dict(message.get("output_config"))
    # Only a reply may be empty, wherever it stands: https://github.com/crewAIInc/crewAI/pull/4476
    is_empty_reply = role == "assistant" and message.get("content") is not None
    if not blocks and not (is_exempt or is_setting or is_empty_reply):
        yield "empty_content", f"There is no content in {place}."
    for where, block in blocks:
        yield from _check_block(request, where, block, signatures, may_be_blank=is_exempt)


def _check_block(
    request: CheckedRequest, place: str, block: dict[str, Json], signatures: Signatures, *, may_be_blank: bool
) -> Iterator[Objection]:
    kind = as_str(block.get("type"))
    # https://github.com/home-assistant/core/issues/175637
    if kind == "text" and not as_str(block.get("text")).strip() and not may_be_blank:
        yield "empty_text", f"The text of {place} is empty or only white space."
    # The SDK also takes a reply's own blocks, whose type allows this null. The server does not, and says
    # "tool_use.caller: Input should be a valid dictionary".
    if block.get("caller", {}) is None and not request.exemptions.allow_any_reply():
        yield "wrong_type:messages[].content[].caller", f"The value of {place}.caller is null."
    if kind == "thinking":
        # anthropic/types/thinking_block_param.py, https://github.com/anthropics/anthropic-sdk-python/issues/1598
        signature = as_str(block.get("signature"))
        if not signature and not request.exemptions.raw_was_served:
            yield "signature_missing", f"The thinking in {place} has no signature."
        if signature and signatures.read_signed(as_str(block.get("thinking")), signature).flaw:
            yield "signature_altered", f"The thinking in {place} or its signature is not as it was served."


def _check_pairing(request: CheckedRequest, messages: list[Located]) -> Iterator[Objection]:
    """Check that results open the turn after their calls. Messages of one role in a row are one turn.

    https://github.com/anthropics/claude-code/issues/8210, https://github.com/anthropics/claude-code/issues/13460
    and anthropic/types/message_create_params.py
    """
    # The place of each call of the turn before, by call id.
    calls: dict[str, str] = {}
    id_counts: Counter[str] = Counter()
    # A running call takes more results in later turns: anthropic/types/tool_result_block_param.py
    running_ids: set[str] = set()
    for is_model, blocks in _turns(messages):
        results: dict[str, str] = {}
        for place, block in _of_type(blocks, "tool_result"):
            call_id = as_str(block.get("tool_use_id"))
            if call_id not in running_ids:
                results[call_id] = place
            if block.get("status") == "running":
                running_ids.add(call_id)
        yield from request.check_pairs(calls, results)
        if calls:
            yield from _check_results_come_first(blocks)
        calls = {}
        if not is_model:
            continue
        for place, block in _of_type(blocks, "tool_use"):
            call_id = as_str(block.get("id"))
            calls[call_id] = place
            id_counts[call_id] += 1
            yield from _check_call_id(request, place, call_id, id_counts[call_id])
    yield from request.check_pairs(calls, {})


def _turns(messages: list[Located]) -> Iterator[tuple[bool, list[Located]]]:
    """Yield for each turn whether it is the model's, and its blocks. System messages are left out."""
    dialogue = [(place, message) for place, message in messages if message.get("role") != "system"]
    for is_model, turn in groupby(dialogue, lambda located: located[1].get("role") == "assistant"):
        blocks = []
        for place, message in turn:
            blocks += _blocks_of(place, message)
        yield is_model, blocks


def _of_type(blocks: list[Located], kind: str) -> list[Located]:
    return [(place, block) for place, block in blocks if block.get("type") == kind]


def _check_results_come_first(blocks: list[Located]) -> Iterator[Objection]:
    # https://github.com/anthropics/claude-code/issues/37
    result_count = len(_of_type(blocks, "tool_result"))
    for place, block in blocks[result_count:]:
        if block.get("type") == "tool_result":
            yield "result_not_first", f"The result in {place} comes after other content of its turn."


def _check_call_id(request: CheckedRequest, place: str, call_id: str, times: int) -> Iterator[Objection]:
    if not _CALL_ID.fullmatch(call_id) and not request.exemptions.allow_call_id(call_id):
        yield "bad_call_id", f"The id of {place} is not made of letters, digits, _ or -."
    # https://github.com/trycua/cua/issues/524
    if times > 1 and not request.exemptions.allow_call_id(call_id, times):
        yield "repeated_call_id", f"The id of {place} is that of an earlier call."


def _check_tools(tools: list[Located]) -> Iterator[Objection]:
    names = set()
    for place, tool in tools:
        name = as_str(tool.get("name"))
        # https://github.com/anthropics/claude-code/issues/10687
        if name and name in names:
            yield "repeated_tool", f"The name of {place} is that of an earlier tool."
        names.add(name)
        # Any other type is one of Anthropic's own tools.
        if tool.get("type") not in (None, "custom") or "input_schema" not in tool:
            continue
        yield from claude.check_tool_schema(tool["input_schema"], place)
        # anthropic/types/tool_param.py says so, and then allows any object.
        if as_dict(tool["input_schema"]).get("type") != "object":
            yield "schema_not_object", f"The schema of {place} does not have the type object."
        if not _TOOL_NAME.fullmatch(name):
            yield "tool_name", f"The name of {place} is not 1 to 128 letters, digits, _ or -."
