"""What Anthropic refuses in Messages."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from parity.base import Json
from parity.model.dialects import caching
from parity.model.dialects.anthropic import ON_VERTEX
from parity.model.dialects.signatures import Signatures
from parity.model.rules.case import Case, Objection, Placed, fields, placed, word

# anthropic/types/content_block_param.py has none of these. Its own list grows with every beta.
_FOREIGN_BLOCKS = ("", "image_url", "input_text", "input_image", "input_file", "output_text", "function_call")
# https://github.com/maximhq/bifrost/issues/5097
_CALL_ID = re.compile("[a-zA-Z0-9_-]+")
# https://github.com/home-assistant/core/issues/147760
_TOOL_NAME = re.compile("[a-zA-Z0-9_-]{1,128}")
# https://github.com/agentjido/req_llm/issues/480
_MAX_CACHE_MARKS = 4
# anthropic/types/thinking_config_enabled_param.py
_MIN_BUDGET = 1024


def check(case: Case, signatures: Signatures) -> Iterator[Objection]:
    messages = placed(case.body.get("messages"), "messages")
    yield from _envelope(case)
    for place, block in placed(case.body.get("system"), "system"):
        yield from _block(case, place, block, signatures, may_be_blank=False)
    for index, (place, message) in enumerate(messages, 1):
        yield from _message(case, place, message, signatures, is_last=index == len(messages))
    yield from _pairing(case, messages)
    yield from _tools(placed(case.body.get("tools"), "tools"))


def _envelope(case: Case) -> Iterator[Objection]:
    body = case.body
    # anthropic/_client.py
    if not case.has_key("x-api-key"):
        yield "no_key", "The request has no x-api-key header and no bearer token."
    # https://github.com/PipedreamHQ/pipedream/issues/9697
    is_on_vertex = ON_VERTEX.search(case.path)
    if not is_on_vertex and not case.headers.get("anthropic-version"):
        yield "no_version", "The request has no anthropic-version header."
    # anthropic/lib/vertex/_client.py
    if is_on_vertex and not body.get("anthropic_version"):
        yield "no_version", "The request has no anthropic_version in its body."
    # These three: anthropic/types/message_create_params.py
    if not (body.get("model") or is_on_vertex):
        yield "no_model", "The request names no model."
    if not body.get("messages"):
        yield "no_messages", "The request has no messages."
    if not isinstance(limit := body.get("max_tokens"), int | float):
        yield "no_max_tokens", "The request has no number as its max_tokens."
    if sum(1 for _ in caching.marks(body)) > _MAX_CACHE_MARKS:
        yield "too_many_cache_marks", f"The request has more than {_MAX_CACHE_MARKS} cache_control marks."
    if isinstance(budget := fields(body.get("thinking")).get("budget_tokens"), int):
        # Thinking between calls has one budget for many replies, so that may well be above the limit of one.
        is_capped = "interleaved" not in case.headers.get("anthropic-beta", "")
        if budget < _MIN_BUDGET or (is_capped and isinstance(limit, int) and budget >= limit):
            yield "thinking_budget", f"The thinking budget is under {_MIN_BUDGET}, or not under max_tokens."


def _blocks(place: str, message: dict[str, Json]) -> list[Placed]:
    content = message.get("content")
    if content and isinstance(content, str):
        return [(f"{place}.content", {"type": "text", "text": content})]
    return placed(content, f"{place}.content")


def _message(
    case: Case, place: str, message: dict[str, Json], signatures: Signatures, *, is_last: bool
) -> Iterator[Objection]:
    role, blocks = message.get("role"), _blocks(place, message)
    # anthropic/types/message_param.py
    if role not in ("user", "assistant", "system"):
        yield "unknown_role", f"The role of {place} is not user, assistant or system."
    has_calls = any(block.get("type") == "tool_use" for _, block in blocks)
    is_echo = role == "assistant" and case.excuses.blank(beside_calls=has_calls)
    # anthropic/types/beta/beta_system_message_output_config_param.py
    is_setting = role == "system" and fields(message.get("output_config"))
    # https://github.com/glowingjade/obsidian-smart-composer/pull/156
    if not (blocks or is_echo or is_setting or (role == "assistant" and is_last)):
        yield "empty_content", f"There is no content in {place}."
    for where, block in blocks:
        yield from _block(case, where, block, signatures, may_be_blank=is_echo)


def _block(
    case: Case, place: str, block: dict[str, Json], signatures: Signatures, *, may_be_blank: bool
) -> Iterator[Objection]:
    kind = word(block.get("type"))
    for where, each in [(place, block), *placed(block.get("content"), f"{place}.content")]:
        if word(each.get("type")) in _FOREIGN_BLOCKS:
            yield "content_type", f"The type of {where} is not one that Anthropic has."
    # https://github.com/home-assistant/core/issues/175637
    if kind == "text" and not word(block.get("text")).strip() and not may_be_blank:
        yield "empty_text", f"The text of {place} is empty or only white space."
    # anthropic/types/tool_use_block_param.py
    if kind == "tool_use" and not isinstance(block.get("input"), dict) and not case.excuses.arguments():
        yield "arguments_type", f"The input of {place} is not an object."
    if kind == "thinking":
        # anthropic/types/thinking_block_param.py, https://github.com/anthropics/anthropic-sdk-python/issues/1598
        signature = word(block.get("signature"))
        if not signature and not case.excuses.raw:
            yield "signature_missing", f"The thinking in {place} has no signature."
        if signature and signatures.read(word(block.get("thinking")), signature).flaw:
            yield "signature_altered", f"The thinking in {place} or its signature is not as it was served."


def _pairing(case: Case, messages: list[Placed]) -> Iterator[Objection]:
    """Results open the turn after their calls. Messages of one role in a row are one turn.

    https://github.com/anthropics/claude-code/issues/8210, https://github.com/anthropics/claude-code/issues/13460
    and anthropic/types/message_create_params.py
    """
    calls: dict[str, str] = {}
    seen: Counter[str] = Counter()
    # Such a call takes more results in later turns: anthropic/types/tool_result_block_param.py
    running: set[str] = set()
    spoken = (each for each in messages if each[1].get("role") != "system")
    for by_model, turn in groupby(spoken, lambda each: each[1].get("role") == "assistant"):
        blocks = [block for message in turn for block in _blocks(*message)]
        results: dict[str, str] = {}
        for place, block in _of_type(blocks, "tool_result"):
            if (call_id := word(block.get("tool_use_id"))) not in running:
                results[call_id] = place
            if block.get("status") == "running":
                running.add(call_id)
        yield from case.unpaired(calls, results)
        if calls:
            yield from _results_come_first(blocks)
        calls = {}
        for place, block in _of_type(blocks, "tool_use") if by_model else []:
            calls[call_id := word(block.get("id"))] = place
            seen[call_id] += 1
            yield from _call_id(case, place, call_id, seen[call_id])
    yield from case.unpaired(calls, {})


def _of_type(blocks: list[Placed], kind: str) -> list[Placed]:
    return [(place, block) for place, block in blocks if block.get("type") == kind]


def _results_come_first(blocks: list[Placed]) -> Iterator[Objection]:
    # https://github.com/anthropics/claude-code/issues/37
    for place, block in blocks[len(_of_type(blocks, "tool_result")) :]:
        if block.get("type") == "tool_result":
            yield "result_not_first", f"The result in {place} comes after other content of its turn."


def _call_id(case: Case, place: str, call_id: str, times: int) -> Iterator[Objection]:
    if not _CALL_ID.fullmatch(call_id) and not case.excuses.call_id(call_id):
        yield "bad_call_id", f"The id of {place} is not made of letters, digits, _ or -."
    # https://github.com/trycua/cua/issues/524
    if times > 1 and not case.excuses.call_id(call_id, times):
        yield "repeated_call_id", f"The id of {place} is that of an earlier call."


def _tools(tools: list[Placed]) -> Iterator[Objection]:
    names = set()
    for place, tool in tools:
        name = word(tool.get("name"))
        # https://github.com/anthropics/claude-code/issues/10687
        if name and name in names:
            yield "repeated_tool", f"The name of {place} is that of an earlier tool."
        names.add(name)
        # Any other type is one of Anthropic's own tools. The rest: anthropic/types/tool_param.py
        if tool.get("type") not in (None, "custom", "function"):
            continue
        if tool.get("type") == "function" or "input_schema" not in tool:
            yield "tool_shape", f"The definition in {place} has the type function, or no input_schema."
            continue
        if fields(tool["input_schema"]).get("type") != "object":
            yield "schema_not_object", f"The schema of {place} does not have the type object."
        if not _TOOL_NAME.fullmatch(name):
            yield "tool_name", f"The name of {place} is not 1 to 128 letters, digits, _ or -."
