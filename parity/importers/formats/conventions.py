"""What a span's attributes say, in OpenTelemetry's GenAI conventions, the AI SDK's or OpenInference's."""

from parity.base import Json
from parity.importers.messages import CutShort, as_text, decoded, first, items_of
from parity.importers.spans import LoggedSpan
from parity.model.conversation import Item

_SESSION_KEYS = ("session.id", "gen_ai.conversation.id", "ai.telemetry.metadata.sessionId")
_GEN_AI_KINDS: dict[Json, Json] = {
    **dict.fromkeys(["chat", "generate_content", "text_completion"], "model"),
    "execute_tool": "tool",
    "invoke_agent": "agent",
}
_OPENINFERENCE_KINDS: dict[Json, Json] = {"LLM": "model", "TOOL": "tool", "AGENT": "agent"}
_HIDDEN = "__REDACTED__"

_AI_SDK = "Set recordInputs and recordOutputs to true in the AI SDK's telemetry options"
_PYDANTIC_AI = "Give Pydantic AI InstrumentationSettings(include_content=True)"
_OPENINFERENCE = "Unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and the others like them"
_GEN_AI = (
    "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY "
    "and OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental"
)
_CUT_SHORT = "Their messages were cut short: raise or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"


def described(span: LoggedSpan, attributes: dict[str, Json], scope: str) -> LoggedSpan:
    span.session = str(first(attributes, *_SESSION_KEYS) or "")
    if span.error is not None and (status := attributes.get("http.response.status_code")):
        span.error = f"{status} {span.error}"
    try:
        if "ai.operationId" in attributes:
            advice = _ai_sdk(span, attributes)
        elif "openinference.span.kind" in attributes:
            advice = _openinference(span, attributes)
        else:
            advice = _gen_ai(span, attributes, scope)
    except CutShort:
        advice = _CUT_SHORT
    return with_advice(span, advice)


def with_advice(span: LoggedSpan, advice: str) -> LoggedSpan:
    """With content off, some libraries still log each message's role and each call's name."""
    has_input = any(item.kind in ("user", "result") and item.text not in ("", _HIDDEN) for item in span.heard)
    has_output = span.error is not None or any(item.text != _HIDDEN for item in span.said)
    if span.kind == "model" and not (has_input and has_output):
        span.advice = advice
    return span


def tool_outcome(call_id: Json, result: Json) -> tuple[Item]:
    return (Item("result", "" if result == _HIDDEN else as_text(result), call_id=str(call_id or "")),)


def _gen_ai(span: LoggedSpan, attributes: dict[str, Json], scope: str) -> str:
    get = attributes.get
    span.kind = _GEN_AI_KINDS.get(get("gen_ai.operation.name"), "other")
    span.name = str(get("gen_ai.tool.name" if span.kind == "tool" else "gen_ai.agent.name", ""))
    if span.kind == "tool":
        span.said = tool_outcome(get("gen_ai.tool.call.id"), get("gen_ai.tool.call.result"))
    elif span.kind == "agent" and span.error is not None:
        span.heard = (*items_of(decoded(get("pydantic_ai.all_messages"))),)
    elif span.kind == "model":
        system = items_of(decoded(get("gen_ai.system_instructions")), "system")
        span.heard = (*system, *items_of(decoded(get("gen_ai.input.messages"))))
        if choices := decoded(get("gen_ai.output.messages")):
            span.said = (*items_of(choices[0], "assistant"),) or (Item("assistant"),)
    return (
        _PYDANTIC_AI
        if "model_request_parameters" in attributes
        else _AI_SDK
        if scope == "gen_ai"
        else _GEN_AI
    )


def _ai_sdk(span: LoggedSpan, attributes: dict[str, Json]) -> str:
    get, operation = attributes.get, attributes["ai.operationId"]
    span.name = str(first(attributes, "ai.toolCall.name", "ai.telemetry.functionId") or "")
    if operation == "ai.toolCall":
        span.kind, span.said = "tool", tool_outcome(get("ai.toolCall.id"), get("ai.toolCall.result"))
    elif operation.endswith((".doGenerate", ".doStream")):
        span.kind, span.heard = "model", (*items_of(decoded(get("ai.prompt.messages"))),)
        text = first(attributes, "ai.response.text", "ai.response.object")
        calls = [call | {"type": "tool-call"} for call in decoded(get("ai.response.toolCalls")) or []]
        span.said = (*([] if text is None else [Item("assistant", as_text(text))]), *items_of(calls))
    elif operation.endswith(("Text", "Object")):
        span.kind = "agent"
    return _AI_SDK


def _openinference(span: LoggedSpan, attributes: dict[str, Json]) -> str:
    span.kind = _OPENINFERENCE_KINDS.get(attributes["openinference.span.kind"], "other")
    span.name = str(first(attributes, "tool.name", "agent.name") or "")
    if span.kind == "tool":
        span.said = tool_outcome(first(attributes, "tool.id", "tool_call.id"), attributes.get("output.value"))
    elif span.kind == "model":
        span.heard = (*items_of(_unflattened(attributes, "llm.input_messages.")),)
        if replies := _unflattened(attributes, "llm.output_messages."):
            span.said = (*items_of(replies, "assistant"),) or (Item("assistant"),)
    return _OPENINFERENCE


def _unflattened(attributes: dict[str, Json], prefix: str) -> Json:
    """The list that keys such as `0.message.role` spell."""
    tree: dict[str, Json] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            *above, last = (name for name in key.removeprefix(prefix).split(".") if name != "message_content")
            branch = tree
            for name in above:
                branch = branch.setdefault(name, {})
            branch[last] = value
    return _with_lists(tree)


def _with_lists(tree: Json) -> Json:
    if not isinstance(tree, dict):
        return tree
    if all(map(str.isdigit, tree)):
        return [_with_lists(tree[key]) for key in sorted(tree, key=int)]
    return {key: _with_lists(value) for key, value in tree.items()}
