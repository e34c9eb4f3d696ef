"""Reads a span's attributes, in the conventions of OpenTelemetry's GenAI, the AI SDK or OpenInference."""

from parity.base import Json
from parity.importers.finishes import early_finish
from parity.importers.message_parser import (
    TruncatedJsonError,
    as_text,
    decode_json_text,
    first_value,
    parse_items,
)
from parity.importers.spans import LoggedSpan
from parity.model.conversation import Item

_SESSION_KEYS = ("session.id", "gen_ai.conversation.id", "ai.telemetry.metadata.sessionId")
_GEN_AI_KINDS: dict[Json, Json] = {
    "chat": "model",
    "generate_content": "model",
    "text_completion": "model",
    "execute_tool": "tool",
    "invoke_agent": "agent",
}
_OPENINFERENCE_KINDS: dict[Json, Json] = {"LLM": "model", "TOOL": "tool", "AGENT": "agent"}

# What to tell the user when a model's span lacks its messages.
_AI_SDK_ADVICE = "Set recordInputs and recordOutputs to true in the AI SDK's telemetry options"
_PYDANTIC_AI_ADVICE = "Give Pydantic AI InstrumentationSettings(include_content=True)"
_OPENINFERENCE_ADVICE = "Unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and the others like them"
_GEN_AI_ADVICE = (
    "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY "
    "and OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental"
)
_TRUNCATED_ADVICE = "Their messages were cut short: raise or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"


def apply_attributes(span: LoggedSpan, attributes: dict[str, Json], scope_name: str) -> None:
    """Fill in the span's kind, name and messages. `scope_name` names the library that logged the span."""
    span.session_id = str(first_value(attributes, *_SESSION_KEYS) or "")
    span.finish = early_finish(attributes)
    status = attributes.get("http.response.status_code")
    if span.error is not None and status:
        span.error = f"{status} {span.error}"
    try:
        if "ai.operationId" in attributes:
            _apply_ai_sdk(span, attributes)
            advice = _AI_SDK_ADVICE
        elif "openinference.span.kind" in attributes:
            _apply_openinference(span, attributes)
            advice = _OPENINFERENCE_ADVICE
        else:
            _apply_gen_ai(span, attributes)
            advice = _gen_ai_advice(attributes, scope_name)
    except TruncatedJsonError:
        advice = _TRUNCATED_ADVICE
    span.advise_if_content_is_missing(advice)


def _apply_gen_ai(span: LoggedSpan, attributes: dict[str, Json]) -> None:
    span.kind = _GEN_AI_KINDS.get(attributes.get("gen_ai.operation.name"), "other")
    name_key = "gen_ai.tool.name" if span.kind == "tool" else "gen_ai.agent.name"
    span.name = str(attributes.get(name_key, ""))
    if span.kind == "tool":
        span.set_tool_result(attributes.get("gen_ai.tool.call.id"), attributes.get("gen_ai.tool.call.result"))
    elif span.kind == "agent" and span.error is not None:
        span.inputs = _parse_attribute(attributes, "pydantic_ai.all_messages")
    elif span.kind == "model":
        instructions = _parse_attribute(attributes, "gen_ai.system_instructions", "system")
        span.inputs = instructions + _parse_attribute(attributes, "gen_ai.input.messages")
        choices = decode_json_text(attributes.get("gen_ai.output.messages"))
        if choices:
            span.outputs = _parse_reply(choices[0])


def _gen_ai_advice(attributes: dict[str, Json], scope_name: str) -> str:
    """Return the advice for the library that logged the span. Several follow the GenAI conventions."""
    if "model_request_parameters" in attributes:
        return _PYDANTIC_AI_ADVICE
    if scope_name == "gen_ai":
        return _AI_SDK_ADVICE
    return _GEN_AI_ADVICE


def _apply_ai_sdk(span: LoggedSpan, attributes: dict[str, Json]) -> None:
    operation = attributes["ai.operationId"]
    span.name = str(first_value(attributes, "ai.toolCall.name", "ai.telemetry.functionId") or "")
    if operation == "ai.toolCall":
        span.kind = "tool"
        span.set_tool_result(attributes.get("ai.toolCall.id"), attributes.get("ai.toolCall.result"))
    elif operation.endswith((".doGenerate", ".doStream")):
        span.kind = "model"
        span.inputs = _parse_attribute(attributes, "ai.prompt.messages")
        span.outputs = _parse_ai_sdk_reply(attributes)
    elif operation.endswith(("Text", "Object")):
        span.kind = "agent"


def _parse_ai_sdk_reply(attributes: dict[str, Json]) -> tuple[Item, ...]:
    items = []
    text = first_value(attributes, "ai.response.text", "ai.response.object")
    if text is not None:
        items.append(Item("assistant", as_text(text)))
    for call in decode_json_text(attributes.get("ai.response.toolCalls")) or []:
        items += parse_items(call | {"type": "tool-call"})
    return tuple(items)


def _apply_openinference(span: LoggedSpan, attributes: dict[str, Json]) -> None:
    span.kind = _OPENINFERENCE_KINDS.get(attributes["openinference.span.kind"], "other")
    span.name = str(first_value(attributes, "tool.name", "agent.name") or "")
    if span.kind == "tool":
        call_id = first_value(attributes, "tool.id", "tool_call.id")
        span.set_tool_result(call_id, attributes.get("output.value"))
    elif span.kind == "model":
        span.inputs = tuple(parse_items(_unflatten(attributes, "llm.input_messages.")))
        replies = _unflatten(attributes, "llm.output_messages.")
        if replies:
            span.outputs = _parse_reply(replies)


def _parse_attribute(attributes: dict[str, Json], key: str, kind: Json = "user") -> tuple[Item, ...]:
    return tuple(parse_items(decode_json_text(attributes.get(key)), kind))


def _parse_reply(reply: Json) -> tuple[Item, ...]:
    """Return the items of a reply. An empty reply gives one item, to tell it from one that was not logged."""
    return tuple(parse_items(reply, "assistant")) or (Item("assistant"),)


def _unflatten(attributes: dict[str, Json], prefix: str) -> Json:
    """Rebuild the list of messages from flat keys, such as `prefix` + "0.message.role"."""
    tree: dict[str, Json] = {}
    for key, value in attributes.items():
        if not key.startswith(prefix):
            continue
        path = [name for name in key.removeprefix(prefix).split(".") if name != "message_content"]
        branch = tree
        for name in path[:-1]:
            branch = branch.setdefault(name, {})
        branch[path[-1]] = value
    return _numbered_dicts_to_lists(tree)


def _numbered_dicts_to_lists(tree: Json) -> Json:
    if not isinstance(tree, dict):
        return tree
    if all(key.isdigit() for key in tree):
        return [_numbered_dicts_to_lists(tree[key]) for key in sorted(tree, key=int)]
    return {key: _numbered_dicts_to_lists(value) for key, value in tree.items()}
