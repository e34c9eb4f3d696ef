"""Writes a reply as a Responses object, and as the events that build that object."""

from dataclasses import replace

from parity.base import Json, jsontext
from parity.model.conversation import ModelRequest
from parity.model.dialects import arguments, mock_provider
from parity.model.dialects.responses_input import BUILT_IN_ARGUMENT_KEYS
from parity.model.dialects.responses_item_events import event, item_events
from parity.model.dialects.server_tools import parsed_arguments
from parity.model.dialects.signatures import sign
from parity.model.reply import Compaction, Event, PlacedPart, ProviderItem, Reasoning, Reply, ReplyCall, Text
from parity.scenario import provider_terms
from parity.scenario.step import COMMON_FINISHES, Search

# The settings that a response repeats, with the value for each where the request gave none.
_ECHOED_DEFAULTS: dict[str, Json] = {
    "instructions": None,
    "max_output_tokens": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "previous_response_id": None,
    "reasoning": {"effort": None, "summary": None},
    "store": True,
    "temperature": 1.0,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "top_p": 1.0,
    "truncation": "disabled",
    "user": None,
}
# A cancelled response has no event of its own.
_CLOSING_EVENTS = {"cancelled": "incomplete"}
_COMPUTER_TOOLS = ("computer", "computer_use_preview")
# The items that can say that they were cut off.
_MAY_BE_INCOMPLETE = (
    "message",
    "web_search_call",
    "function_call",
    "custom_tool_call",
    "local_shell_call",
    "shell_call",
    "computer_call",
    "tool_search_call",
)
_INCOMPLETE_REASONS = {"length": "max_output_tokens", "content_filter": "content_filter"}


def response(request: ModelRequest, reply: Reply, signatures: dict[str, str]) -> dict[str, Json]:
    document: dict[str, Json] = {
        "id": f"resp_{reply.id_suffix}",
        "object": "response",
        "created_at": mock_provider.CREATED,
        "completed_at": mock_provider.CREATED,
        "status": "completed",
        "background": False,
        "error": None,
        "incomplete_details": None,
        "model": request.params["model"],
        "output": [_output_item(request, reply, placed, signatures) for placed in reply.placed_parts()],
        "service_tier": "default",
        "usage": _usage(reply),
    }
    for key, default in _ECHOED_DEFAULTS.items():
        value = request.body.get(key)
        document[key] = default if value is None else value
    document |= _ending(reply.finish)
    output = document["output"]
    if document["status"] == "incomplete" and output and output[-1]["type"] in _MAY_BE_INCOMPLETE:
        output[-1]["status"] = "incomplete"
    return document


def _ending(finish: str) -> dict[str, Json]:
    """Return the fields in which a response differs from a completed one.

    A finish of the provider's own is a status, the reason for being incomplete, or the code of an error.
    """
    reason = _INCOMPLETE_REASONS.get(finish, finish)
    if reason == "completed" or (finish in COMMON_FINISHES and finish not in _INCOMPLETE_REASONS):
        return {}
    unfinished: dict[str, Json] = {"completed_at": None}
    if finish in _INCOMPLETE_REASONS or reason in provider_terms.incomplete_reasons():
        return unfinished | {"status": "incomplete", "incomplete_details": {"reason": reason}}
    code = "server_error" if reason == "failed" else reason
    if code in provider_terms.failure_codes():
        return unfinished | {"status": "failed", "error": {"code": code, "message": f"Scripted {code}."}}
    return unfinished | {"status": reason}


def compaction(reply: Reply, user_contents: list[Json]) -> Json:
    """Return a compacted conversation: the user's messages, and one encrypted item for all the rest.

    The source is openai/types/responses/compacted_response.py
    """
    output = [
        {
            "id": f"msg_{reply.id_suffix}_{index}",
            "type": "message",
            "status": "completed",
            "role": "user",
            "content": parts,
        }
        for index, parts in enumerate(user_contents)
    ]
    encrypted = sign(reply.summary or "")
    output.append({"id": f"cmp_{reply.id_suffix}", "type": "compaction", "encrypted_content": encrypted})
    return {
        "id": f"resp_{reply.id_suffix}",
        "object": "response.compaction",
        "created_at": mock_provider.CREATED,
        "output": output,
        "usage": _usage(reply),
    }


def events(finished: dict[str, Json], reply: Reply) -> list[Event]:
    """Return the events that build the `finished` response."""
    started: dict[str, Json] = finished | {
        "completed_at": None,
        "error": None,
        "incomplete_details": None,
        "usage": None,
        "status": "in_progress",
        "output": [],
    }
    stream = [replace(event(kind, response=started), is_opening=True) for kind in ("created", "in_progress")]
    items = enumerate(finished["output"])
    stream += reply.order_events([list(item_events(index, item, reply)) for index, item in items])
    status: str = finished["status"]
    closing = _CLOSING_EVENTS.get(status, status)
    stream.append(replace(event(closing, response=finished), is_closing=True))
    return [replace(each, data=each.data | {"sequence_number": number}) for number, each in enumerate(stream)]


def error_events(error: dict[str, Json], started: dict[str, Json], sent: int) -> list[Event]:
    """Return the events that fail the `started` response after `sent` events.

    The error is nested, as it really comes, and not flat as the API reference has it:
    https://github.com/openai/openai-dotnet/issues/881
    """
    error = error | {"code": error["code"] or error["type"]}
    failed = started | {"status": "failed", "error": {"code": error["code"], "message": error["message"]}}
    return [
        Event({"type": "error", "error": error, "sequence_number": sent}, "error"),
        event("failed", response=failed, sequence_number=sent + 1),
    ]


def _output_item(
    request: ModelRequest, reply: Reply, placed: PlacedPart, signatures: dict[str, str]
) -> dict[str, Json]:
    part = placed.part
    match part:
        case Reasoning():
            return _reasoning_item(part, f"rs_{placed.id_suffix}", signatures[part.text])
        case Search():
            return _search_item(part, f"ws_{placed.id_suffix}")
        case Text():
            return _message_item(part, f"msg_{placed.id_suffix}", is_refusal=reply.finish == "refusal")
        case ReplyCall():
            prefix, fields = _call_fields(part, request.tools.get(part.name, {}))
            return {"id": f"{prefix}_{placed.id_suffix}", "status": "completed", "call_id": part.id, **fields}
        case Compaction():
            sealed = sign(part.summary)
            return {"id": f"cmp_{placed.id_suffix}", "type": "compaction", "encrypted_content": sealed}
        case ProviderItem():
            return {"type": part.type} | part.fields


def _reasoning_item(part: Reasoning, item_id: str, signature: str) -> dict[str, Json]:
    summary = [{"type": "summary_text", "text": part.text}] if part.visible else []
    return {"id": item_id, "type": "reasoning", "summary": summary, "encrypted_content": signature}


def _search_item(search: Search, item_id: str) -> dict[str, Json]:
    action: Json = {"type": "search", "query": search.query}
    if search.found:
        action["sources"] = [{"type": "url", "url": page.url} for page in search.found]
    return {"id": item_id, "type": "web_search_call", "status": "completed", "action": action}


def _message_item(part: Text, item_id: str, *, is_refusal: bool) -> dict[str, Json]:
    content = [{"type": "refusal", "refusal": part.joined}] if is_refusal else _output_texts(part)
    return {"id": item_id, "type": "message", "status": "completed", "role": "assistant", "content": content}


def _output_texts(part: Text) -> list[Json]:
    texts: list[Json] = [
        {"type": "output_text", "text": text, "annotations": [], "logprobs": []} for text in part.pieces
    ]
    span = {"type": "url_citation", "start_index": 0, "end_index": len(part.pieces[-1])}
    texts[-1]["annotations"] = [span | dict(source) for source in part.citations]
    return texts


def _call_fields(call: ReplyCall, tool: dict[str, Json]) -> tuple[str, dict[str, Json]]:
    """Return the prefix of a call item's id, and its fields. Both depend on how the tool was declared."""
    if tool.get("type") == call.name and call.name in BUILT_IN_ARGUMENT_KEYS:
        key = BUILT_IN_ARGUMENT_KEYS[call.name]
        return "bc", {"type": f"{call.name}_call", key: arguments.as_object(call.args)}
    if tool.get("type") in _COMPUTER_TOOLS:
        return "cu", {"type": "computer_call", **_computer_fields(call.args, tool["type"])}
    if tool.get("type") == "tool_search":
        args = arguments.as_object(call.args)
        return "tsc", {"type": "tool_search_call", "execution": "client", "arguments": args}
    if tool.get("type") == "video_read":
        fields = provider_terms.fitting_fields("responses", "video_read_call", parsed_arguments(call.args))
        return "vrc", fields | {"type": "video_read_call", "execution": "client"}
    name_fields = {"name": call.name}
    namespace = tool.get("namespace")
    if namespace:
        name_fields = {"name": call.name.removeprefix(f"{namespace}."), "namespace": namespace}
    if tool.get("type") == "custom":
        return "ctc", {"type": "custom_tool_call", **name_fields, "input": arguments.as_freeform(call.args)}
    return "fc", {"type": "function_call", **name_fields, "arguments": call.args}


def _computer_fields(args: str, tool_type: str) -> dict[str, Json]:
    """Return the fields of a computer call, whose arguments are one action or those fields themselves."""
    given = parsed_arguments(args) or {"type": "screenshot"}
    if given.keys() & {"action", "actions"} and "type" not in given:
        fields = {key: given[key] for key in ("action", "actions", "pending_safety_checks") if key in given}
    elif tool_type == "computer":
        fields = {"actions": [given]}
    else:
        fields = {"action": given}
    # Verbatim, as all arguments are, so that no edit reaches into them.
    verbatim = {key: jsontext.Verbatim(jsontext.dumps(value)) for key, value in fields.items()}
    return {"pending_safety_checks": []} | verbatim


def _usage(reply: Reply) -> Json:
    usage = reply.usage
    return {
        "input_tokens": usage.input_tokens,
        "input_tokens_details": {
            "cached_tokens": usage.cached_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        },
        "output_tokens": usage.output_tokens,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        "total_tokens": usage.input_tokens + usage.output_tokens,
    }
