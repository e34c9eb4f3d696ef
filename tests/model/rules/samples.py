"""For each dialect, a sound second request of a tool loop, and changes to it that a provider would refuse."""

import copy
import json
from dataclasses import dataclass, replace

from parity.model.dialects.gemini_input import NO_REASONING_SIGNATURE
from parity.model.dialects.signatures import sign
from parity.model.player import Player
from parity.model.script import Script
from parity.model.tool_mapping import ToolMap
from parity.scenario.step import Step

GONE = object()
IDS = ["call_parity0001", "call_parity0002"]
STEP = {"reasoning": "r", "calls": [{"tool": "f"}, {"tool": "f"}]}
OPENING = {"messages": [], "contents": [], "input": []}
USER = {"role": "user", "content": "go"}
SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}}
TOOL = {"name": "f", "parameters": SCHEMA}
BEARER = {"authorization": "Bearer k"}


@dataclass(frozen=True)
class Sample:
    path: str
    headers: dict
    body: dict

    def at(self, path):
        return replace(self, path=path)

    def under(self, headers):
        return replace(self, headers=headers)

    def changed(self, where, value):
        """`where` is keys and indexes joined by dots. An index one past the end appends."""
        holder = body = copy.deepcopy(self.body)
        *way, last = (int(key) if key.isdigit() else key for key in where.split("."))
        for key in way:
            holder = holder[key]
        if value is GONE:
            del holder[last]
        elif isinstance(holder, list):
            holder[last : last + 1] = [value]
        else:
            holder[last] = value
        return replace(self, body=body)

    def exchange(self, step=STEP, **opening):
        """What becomes of it after `step` was served."""
        player = Player(ToolMap({}, {}))
        player.begin_turn(Script([Step.model_validate(step), Step(text="ok")]))
        for body in (OPENING | opening, self.body):
            _, exchange = player.answer("POST", self.path, self.headers, json.dumps(body).encode())
        return exchange

    def sent_to(self, served):
        """The same over HTTP, to a model that serves `STEP` first."""
        for body in (OPENING, self.body):
            served.send("POST", self.path, body, self.headers)
        return served.player.exchanges[-1]


CHAT_CALLS = [{"id": id_, "type": "function", "function": {"name": "f", "arguments": "{}"}} for id_ in IDS]
CHAT_RESULTS = [{"role": "tool", "tool_call_id": id_, "content": ""} for id_ in IDS]
CHAT = Sample(
    "/v1/chat/completions",
    BEARER,
    {
        "model": "m",
        "messages": [USER, {"role": "assistant", "tool_calls": CHAT_CALLS}, *CHAT_RESULTS],
        "tools": [{"type": "function", "function": TOOL}],
    },
)
REASONING = {"type": "reasoning", "id": "rs_parity0001", "summary": [], "encrypted_content": sign("r")}
RESPONSES = Sample(
    "/v1/responses",
    BEARER,
    {
        "input": [
            USER,
            REASONING,
            *(
                {
                    "type": "function_call",
                    "id": f"fc_parity0001_{n}",
                    "call_id": id_,
                    "name": "f",
                    "arguments": "{}",
                }
                for n, id_ in enumerate(IDS)
            ),
            *({"type": "function_call_output", "call_id": id_, "output": ""} for id_ in IDS),
        ],
        "tools": [{"type": "function", **TOOL}],
    },
)
USES = [{"type": "tool_use", "id": id_, "name": "f", "input": {}} for id_ in IDS]
RESULTS = [{"type": "tool_result", "tool_use_id": id_} for id_ in IDS]
TEXT = {"type": "text", "text": "t"}
VERSION = {"anthropic-version": "2023-06-01"}
ANTHROPIC = Sample(
    "/v1/messages",
    {"x-api-key": "k", **VERSION},
    {
        "model": "m",
        "max_tokens": 2000,
        "messages": [
            USER,
            {
                "role": "assistant",
                "content": [{"type": "thinking", "thinking": "r", "signature": sign("r")}, *USES],
            },
            {"role": "user", "content": RESULTS},
        ],
        "tools": [{"name": "f", "input_schema": SCHEMA}],
    },
)
PROMPT = {"parts": [{"text": "go"}]}
CALL, RESULT = {"functionCall": {"name": "f"}}, {"functionResponse": {"name": "f", "response": {}}}
GEMINI = Sample(
    "/v1beta/models/gemini-3-pro:generateContent",
    {"x-goog-api-key": "k"},
    {
        "contents": [
            PROMPT,
            {"role": "model", "parts": [CALL | {"thoughtSignature": sign("r")}, CALL]},
            {"role": "user", "parts": [RESULT, RESULT]},
        ],
        "tools": [{"functionDeclarations": [TOOL]}],
    },
)
INTERACTIONS = Sample(
    "/v1beta/interactions",
    {"x-goog-api-key": "k"},
    {
        "model": "m",
        "input": [
            {"type": "user_input", "content": [TEXT]},
            {"type": "function_call", "id": IDS[0], "name": "f", "arguments": {}},
            {"type": "function_result", "call_id": IDS[0], "result": ""},
        ],
    },
)
BEDROCK_RESULTS = [{"toolResult": {"toolUseId": id_, "content": [{"text": ""}]}} for id_ in IDS]
BEDROCK = Sample(
    "/model/m/converse",
    {"authorization": "AWS4-HMAC-SHA256 Credential=k"},
    {
        "messages": [
            {"role": "user", "content": [{"text": "go"}]},
            {
                "role": "assistant",
                "content": [{"toolUse": {"toolUseId": id_, "name": "f", "input": {}}} for id_ in IDS],
            },
            {"role": "user", "content": BEDROCK_RESULTS},
        ],
        "toolConfig": {"tools": [{"toolSpec": {"name": "f", "inputSchema": {"json": SCHEMA}}}]},
    },
)
SOUND = {"chat": CHAT, "responses": RESPONSES, "anthropic": ANTHROPIC, "gemini": GEMINI}
SOUND |= {"interactions": INTERACTIONS, "bedrock": BEDROCK}
CLAUDE_ON_VERTEX = (
    ANTHROPIC.at("/v1/projects/p/locations/l/publishers/anthropic/models/m:rawPredict")
    .under(BEARER)
    .changed("model", GONE)
)

SEAL, DECLARED = "contents.1.parts.0.thoughtSignature", "tools.0.functionDeclarations.0"
ONE_CALL_EACH = [{"role": "assistant", "tool_calls": [call]} for call in CHAT_CALLS]
ARRAY = {"type": "object", "properties": {"a": {"anyOf": [{"type": "array"}]}}}
CLOSED = SCHEMA | {"additionalProperties": False}
VERTEX = "/v1/projects/p/locations/l/publishers/google/models/m:generateContent"
BETA = ANTHROPIC.headers | {"anthropic-beta": "a-beta"}
REPLY = {"role": "assistant", "content": "a"}
OUTPUT_TEXT = {"type": "output_text", "text": "a"}
ANY_OF = SCHEMA | {"anyOf": [{"required": ["a"]}]}
FLASH_LATEST = GEMINI.at("/v1beta/models/gemini-flash-latest:generateContent")
SIGNED_CLAUDE = BEDROCK.at("/model/us.anthropic.claude-opus-4-6-v1/converse")


def with_call_id(length):
    return RESPONSES.changed("input.2.call_id", "x" * length).changed("input.4.call_id", "x" * length)


def prefilled(model):
    return ANTHROPIC.changed("model", model).changed("messages.3", REPLY)


# The rules that each breaks, the first place that they name, and the request. One row reads best on one line.
# fmt: off
REFUSED = [
    *(("no_key", "request", sample.under(VERSION)) for sample in SOUND.values()),
    *(("doubled_version", "path", each.at("/v1" + each.path)) for each in SOUND.values() if each is not BEDROCK),
    ("missing_field", "input[0]", RESPONSES.changed("input.0.content", [{"type": "input_image"}])),
    ("no_version", "request", CLAUDE_ON_VERTEX),
    ("bad_call_id", "input[1]", INTERACTIONS.changed("input.1.id", GONE)),
    ("arguments_type", "input[1]", INTERACTIONS.changed("input.1.arguments", "{}")),
    ("missing_field", "input[2]", INTERACTIONS.changed("input.2.result", GONE)),
    ("call_without_result result_without_call", "messages[1]", BEDROCK.changed(
        "messages.2.content", BEDROCK_RESULTS[:1]).changed("messages.3", {"role": "user", "content": BEDROCK_RESULTS[1:]})),
    ("missing_field", "messages[1]", BEDROCK.changed("toolConfig", GONE)),
    ("unknown_role", "messages[2]", BEDROCK.changed("messages.2.role", "tool")),
    ("empty_text", "messages[1]", BEDROCK.changed("messages.1.content.2", {"text": ""})),
    ("empty_content", "messages[2]", BEDROCK.changed(
        "messages.2.content.0.toolResult", {"toolUseId": IDS[0], "status": "error", "content": []})),
    ("bad_call_id", "messages[1]", BEDROCK.changed("messages.1.content.0.toolUse.toolUseId", "a|b").changed(
        "messages.2.content.0.toolResult.toolUseId", "a|b")),
    ("tool_shape", "tools[0]", BEDROCK.changed("toolConfig.tools.0", TOOL)),
    ("tool_name", "tools[0]", BEDROCK.changed("toolConfig.tools.0.toolSpec.name", "a.b")),
    ("no_key", "request", CHAT.under({"authorization": "Bearer"})),
    ("no_key", "request", CHAT.under({"x-api-key": "k"})),
    ("no_model", "request", CHAT.changed("model", GONE)),
    ("no_messages", "request", CHAT.changed("messages", [])),
    ("stream_options", "request", CHAT.changed("stream_options", {"include_usage": True})),
    ("call_without_result result_without_call", "messages[1]",
     CHAT.changed("messages", [USER, *ONE_CALL_EACH, *CHAT_RESULTS])),
    ("call_without_result", "messages[1]", CHAT.changed("messages.3", USER)),
    ("result_without_call", "messages[1]", CHAT.changed("messages.1", GONE)),
    ("arguments_type", "messages[1].tool_calls[1]", CHAT.changed("messages.1.tool_calls.1.function.arguments", {})),
    ("missing_field", "messages[1].tool_calls[0]", CHAT.changed("messages.1.tool_calls.0.type", GONE)),
    ("bad_call_id", "messages[1].tool_calls[0]",
     CHAT.changed("messages.1.tool_calls.0.id", "x" * 65).changed("messages.2.tool_call_id", "x" * 65)),
    ("unknown_role", "messages[0]", CHAT.changed("messages.0.role", "human")),
    ("content_type", "messages[0].content[0]", CHAT.changed("messages.0.content", [TEXT | {"type": "input_text"}])),
    ("empty_content", "messages[2]", CHAT.changed("messages.2.content", None)),
    ("empty_content", "messages[4]", CHAT.changed("messages.4", {"role": "assistant"})),
    ("empty_calls", "messages[4]", CHAT.changed("messages.4", {"role": "assistant", "content": "a", "tool_calls": []})),
    ("tool_shape", "tools[0]", CHAT.changed("tools.0", {"type": "function", **TOOL})),
    ("tool_name", "tools[0]", CHAT.changed("tools.0.function.name", "a.b")),
    ("too_many_tools", "request", CHAT.changed("tools", CHAT.body["tools"] * 129)),
    ("schema_not_object", "tools[0]", CHAT.changed("tools.0.function.parameters", "{}")),
    ("array_without_items", "tools[0]", CHAT.changed("tools.0.function.parameters", ARRAY)),
    ("strict_schema", "tools[0]", CHAT.changed("tools.0.function", TOOL | {"strict": True, "parameters": CLOSED})),
    ("strict_schema", "response_format",
     CHAT.changed("response_format", {"type": "json_schema", "json_schema": {"name": "a", "strict": True, "schema": {"type": "object"}}})),

    ("bad_item_id", "input[2]", RESPONSES.changed("input.2.id", IDS[0])),
    ("bad_item_id", "input[6]", RESPONSES.changed("input.6", {"role": "assistant", "content": "a", "id": "mine"})),
    ("unknown_item", "input[1]",
     RESPONSES.changed("input", [USER, {"type": "reasoning", "id": "rs_mine", "summary": []}])),
    ("unknown_item", "input[6]", RESPONSES.changed("input.6", {"type": "item_reference", "id": "msg_mine"})),
    ("signature_altered", "input[1]", RESPONSES.changed("input.1.encrypted_content", "AAAA")),
    ("call_without_reasoning", "input[1]", RESPONSES.changed("input.1", GONE)),
    ("reasoning_without_reply", "input[1]", RESPONSES.changed("input", [USER, REASONING, USER])),
    ("call_without_result", "input[3]", RESPONSES.changed("input.5", GONE)),
    ("call_without_result", "stored", RESPONSES.changed("input", "on").changed("previous_response_id", "resp_parity0001")),
    ("result_without_call", "input[4]", RESPONSES.changed("input.3", GONE)),
    ("bad_call_id", "input[2]", RESPONSES.changed("input.2.call_id", "").changed("input.4.call_id", "")),
    ("arguments_type", "input[2]", RESPONSES.changed("input.2.arguments", {})),
    ("result_type", "input[4]", RESPONSES.changed("input.4.output", {"ok": True})),
    ("missing_field", "input[1]", RESPONSES.changed("input.1.summary", GONE)),
    ("unknown_role", "input[0]", RESPONSES.changed("input.0.role", "tool")),
    ("empty_content", "input[0]", RESPONSES.changed("input.0.content", None)),
    ("content_type", "input[0].content[0]", RESPONSES.changed("input.0.content", [TEXT])),
    ("content_type", "input[6].content[0]",
     RESPONSES.changed("input.6", {"role": "assistant", "content": [TEXT | {"type": "input_text"}]})),
    ("tool_shape", "tools[0]", RESPONSES.changed("tools", CHAT.body["tools"])),
    ("tool_name", "tools[0]", RESPONSES.changed("tools.0.name", "a.b")),
    ("strict_schema", "tools[0]", RESPONSES.changed("tools.0.strict", True)),

    ("no_version", "request", ANTHROPIC.under(BEARER)),
    ("no_model", "request", ANTHROPIC.changed("model", GONE)),
    ("no_messages", "request", ANTHROPIC.changed("messages", [])),
    ("no_max_tokens", "request", ANTHROPIC.changed("max_tokens", GONE)),
    ("thinking_budget", "budget", ANTHROPIC.changed("thinking", {"type": "enabled", "budget_tokens": 2000})),
    ("thinking_budget", "budget", ANTHROPIC.changed("thinking", {"type": "enabled", "budget_tokens": 1023})),
    ("too_many_cache_marks", "request", ANTHROPIC.changed("system", [TEXT | {"cache_control": {"type": "ephemeral"}}] * 5)),
    ("empty_text", "messages[1].content[0]", ANTHROPIC.changed("messages.1.content.0", TEXT | {"text": ""})),
    ("empty_text", "messages[0]", ANTHROPIC.changed("messages.0.content", " ")),
    ("empty_content", "messages[0]", ANTHROPIC.changed("messages.0.content", [])),
    ("unknown_role", "messages[0]", ANTHROPIC.changed("messages.0.role", "developer")),
    ("content_type", "messages[0].content[0]", ANTHROPIC.changed("messages.0.content", [{"type": "image_url"}])),
    ("arguments_type", "messages[1].content[1]", ANTHROPIC.changed("messages.1.content.1.input", "{}")),
    ("signature_missing", "messages[1].content[0]", ANTHROPIC.changed("messages.1.content.0.signature", GONE)),
    ("signature_altered", "messages[1].content[0]", ANTHROPIC.changed("messages.1.content.0.thinking", "R")),
    ("call_without_result", "messages[1].content[2]", ANTHROPIC.changed("messages.2.content.1", GONE)),
    ("call_without_result", "messages[1].content[1]", ANTHROPIC.changed("messages.2", GONE)),
    ("result_without_call", "messages[2].content[1]", ANTHROPIC.changed("messages.1.content.2", GONE)),
    ("result_not_first", "messages[2].content[2]", ANTHROPIC.changed("messages.2.content", [TEXT, *RESULTS])),
    ("repeated_call_id", "messages[1].content[3]", ANTHROPIC.changed("messages.1.content.3", USES[0])),
    ("bad_call_id", "messages[1].content[1]",
     ANTHROPIC.changed("messages.1.content.1.id", "f:0").changed("messages.2.content.0.tool_use_id", "f:0")),
    ("repeated_tool", "tools[1]", ANTHROPIC.changed("tools", ANTHROPIC.body["tools"] * 2)),
    ("tool_shape", "tools[0]", ANTHROPIC.changed("tools.0", TOOL)),
    ("tool_name", "tools[0]", ANTHROPIC.changed("tools.0.name", "a.b")),
    ("schema_not_object", "tools[0]", ANTHROPIC.changed("tools.0.input_schema", {})),

    ("call_without_result result_without_call", "contents[1]",
     GEMINI.changed("contents.2.parts", [RESULT]).changed("contents.3", {"parts": [RESULT]})),
    ("call_before_user", "contents[0]", GEMINI.changed("contents.0", GONE)),
    ("no_messages", "request", GEMINI.changed("contents", [])),
    ("unknown_role", "contents[0]", GEMINI.changed("contents.0.role", "assistant")),
    ("unknown_role", "contents[2]",
     GEMINI.changed("contents.2.role", "function").at("/v1beta/models/gemini-3.6-flash:generateContent")),
    ("empty_content", "contents[0]", GEMINI.changed("contents.0.parts", [])),
    ("empty_content", "contents[0].parts[1]", GEMINI.changed("contents.0.parts.1", {})),
    ("content_type", "contents[0].parts[0]", GEMINI.changed("contents.0.parts.0", TEXT)),
    ("arguments_type", "contents[1].parts[0]", GEMINI.changed("contents.1.parts.0.functionCall.args", "{}")),
    ("result_type", "contents[2].parts[0]", GEMINI.changed("contents.2.parts.0.functionResponse.response", "r")),
    ("missing_field", "contents[2].parts[0]", GEMINI.changed("contents.2.parts.0.functionResponse.name", GONE)),
    ("signature_missing", "contents[1].parts[0]", GEMINI.changed(SEAL, GONE)),
    ("signature_altered", "contents[1].parts[0]", GEMINI.changed(SEAL, "AAAA")),
    ("tool_name", "tools[0].functionDeclarations[0]", GEMINI.changed(f"{DECLARED}.name", "1st")),
    ("tool_shape", "tools[0]", GEMINI.changed(f"{DECLARED}.parametersJsonSchema", SCHEMA)),
    ("schema_keyword", "tools[0]", GEMINI.changed(f"{DECLARED}.parameters", CLOSED)),
    ("schema_keyword", "tools[0]", GEMINI.changed(f"{DECLARED}.parameters.properties.a.type", ["string", "null"])),
    ("array_without_items", "tools[0]", GEMINI.changed(f"{DECLARED}.parameters", ARRAY)),
]
# What the providers' schemas refuse, and the hand-written rules that came with them.
REFUSED_SINCE_SCHEMAS = [
    ("empty_signature", "messages[1]", BEDROCK.changed(
        "messages.1.content.2", {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": ""}}})),
    ("unknown_field:max_tokens", "max_tokens", RESPONSES.changed("max_tokens", 5)),
    ("unknown_field:max_tokens", "max_tokens", RESPONSES.changed("max_tokens", 5).changed("model", "openai/gpt-5")),
    ("unknown_field:response_format", "response_format", RESPONSES.changed("response_format", {"type": "json_object"})),
    ("unknown_field:input[].parsed_arguments", "input[2].parsed_arguments", RESPONSES.changed("input.2.parsed_arguments", None)),
    ("unknown_field:input[].content[].parsed", "input[6].content[0].parsed",
     RESPONSES.changed("input.6", REPLY | {"content": [OUTPUT_TEXT | {"parsed": None}]})),
    ("wrong_type:input[].status", "input[1].status", RESPONSES.changed("input.1.status", None)),
    ("wrong_type:input[].status", "input[2].status", RESPONSES.changed("input.2.status", None)),
    ("wrong_type:input[].status", "input[6].status", RESPONSES.changed("input.6", REPLY | {"content": [OUTPUT_TEXT], "status": None})),
    ("unknown_field:tool_choice.function missing_field:tool_choice.name", "tool_choice.function",
     RESPONSES.changed("tool_choice", {"type": "function", "function": {"name": "f"}})),
    ("unknown_value:reasoning.effort", "reasoning.effort", RESPONSES.changed("reasoning", {"effort": "mine"})),
    ("unknown_value:input[].type", "input[6].type", RESPONSES.changed("input.6", {"type": "mine"})),
    ("unknown_field:*", "has *", RESPONSES.changed("3f2a9c1e-mine", 1)),
    ("wrong_type:metadata.*", "metadata.*", RESPONSES.changed("metadata", {"mine": 1})),
    ("bad_call_id", "input[2]", with_call_id(65)),
    ("tool_name", "tools[0]", RESPONSES.changed("tools.0.name", "x" * 129)),
    ("schema_top_level", "tools[0]", RESPONSES.changed("tools.0.parameters", ANY_OF)),

    ("unknown_field:max_output_tokens", "max_output_tokens", CHAT.changed("max_output_tokens", 5)),
    ("wrong_type:temperature", "temperature", CHAT.changed("temperature", "0.5")),
    ("wrong_type:messages[].content", "messages[2].content", CHAT.changed("messages.2.content", {"ok": True})),
    ("wrong_type:messages[].content[].image_url", "messages[0].content[0].image_url",
     CHAT.changed("messages.0.content", [{"type": "image_url", "image_url": "data:,"}])),
    ("schema_top_level", "tools[0]", CHAT.changed("tools.0.function.parameters", ANY_OF)),

    ("unknown_field:stop", "stop", ANTHROPIC.changed("stop", ["a"])),
    ("wrong_type:tool_choice", "tool_choice", ANTHROPIC.changed("tool_choice", "auto")),
    ("wrong_type:temperature", "temperature", ANTHROPIC.changed("temperature", None)),
    ("wrong_type:messages[].content[].caller", "messages[1].content[1].caller", ANTHROPIC.changed("messages.1.content.1.caller", None)),
    ("unknown_field:mcp_servers", "mcp_servers", ANTHROPIC.changed("mcp_servers", [])),
    ("unknown_field:stop", "stop", ANTHROPIC.changed("stop", ["a"]).under(BETA)),
    ("missing_field:thinking.budget_tokens", "thinking", ANTHROPIC.changed("thinking", {"type": "enabled"})),
    ("system_first", "messages[0]", ANTHROPIC.changed("messages", [{"role": "system", "content": "s"}, USER])),
    *(("prefill", "messages[3]", prefilled(model)) for model in ("claude-sonnet-4-6", "claude-opus-4-10", "claude-fable-5")),
    ("schema_top_level", "tools[0]", ANTHROPIC.changed("tools.0.input_schema", ANY_OF)),

    ("unknown_field:temperature", "temperature", GEMINI.changed("temperature", 0)),
    ("unknown_field:maxOutputTokens", "maxOutputTokens", GEMINI.changed("max_output_tokens", 5)),
    ("unknown_field:generationConfig.tools", "generationConfig", GEMINI.changed("generationConfig", {"tools": []})),
    ("wrong_type:systemInstruction", "systemInstruction", GEMINI.changed("systemInstruction", "s")),
    ("schema_keyword:$ref", "parameters.properties.*.$ref", GEMINI.changed(f"{DECLARED}.parameters.properties.a", {"$ref": "#/$defs/mine"})),
    ("schema_keyword:$defs", "parameters.$defs", GEMINI.at(VERTEX).changed(f"{DECLARED}.parameters.$defs", {})),
    ("schema_keyword:enum", "enum[0]", GEMINI.changed(f"{DECLARED}.parameters.properties.a", {"type": "integer", "enum": [1]})),
    ("schema_keyword:additionalProperties", "responseSchema", GEMINI.changed("generationConfig", {"responseSchema": CLOSED})),
    ("signature_missing", "contents[1].parts[0]", FLASH_LATEST.changed(SEAL, GONE)),
    ("signature_altered", "contents[1].parts[0]", FLASH_LATEST.changed(SEAL, "AAAA")),

    ("unknown_field:temperature", "temperature", INTERACTIONS.changed("temperature", 0)),
    ("wrong_type:system", "system", BEDROCK.changed("system", "s")),
    ("unknown_field:messages[].content[].type", "messages[0].content[0].type", BEDROCK.changed("messages.0.content.0", TEXT)),
    ("prefill", "messages[3]", SIGNED_CLAUDE.changed("messages.3", {"role": "assistant", "content": [{"text": "a"}]})),
    ("schema_top_level", "tools[0]", SIGNED_CLAUDE.changed("toolConfig.tools.0.toolSpec.inputSchema.json", ANY_OF)),
]

ACCEPTED = {
    **SOUND,
    "claude on vertex": CLAUDE_ON_VERTEX.changed("anthropic_version", "vertex-2023-10-16"),
    "a gateway's prefix": CHAT.at("/v1/team/openai/v1/chat/completions"),
    "azure": CHAT.at("/openai/deployments/m/chat/completions").under({"api-key": "k"}).changed("model", GONE),
    "results in another order": CHAT.changed("messages.2", CHAT_RESULTS[1]).changed("messages.3", CHAT_RESULTS[0]),
    "a strict schema": CHAT.changed(
        "tools.0.function", TOOL | {"strict": True, "parameters": CLOSED | {"required": ["a"]}}),
    "stored calls": RESPONSES.changed("input", RESPONSES.body["input"][4:]).changed(
        "previous_response_id", "resp_parity0001"),
    "a reference to a call": RESPONSES.changed("input.2", {"type": "item_reference", "id": "fc_parity0001_0"}),
    "stored reasoning without its seal": RESPONSES.changed("input.1.encrypted_content", GONE),
    "calls without ids or reasoning": RESPONSES.changed("input.2.id", GONE).changed("input.3.id", GONE).changed(
        "input.1", GONE),
    "a well-formed id of the agent's": RESPONSES.changed("input.0.id", "msg_mine"),
    "a bearer token for anthropic": ANTHROPIC.under(BEARER | VERSION),
    "two user messages": ANTHROPIC.changed("messages.3", USER),
    "results in two messages": ANTHROPIC.changed("messages.2.content", RESULTS[:1]).changed(
        "messages.3", {"role": "user", "content": RESULTS[1:]}),
    "an empty last reply": ANTHROPIC.changed("messages.3", {"role": "assistant", "content": ""}),
    "a message that only sets the effort": ANTHROPIC.changed(
        "messages.3", {"role": "system", "content": [], "output_config": {"effort": "low"}}).under(BETA),
    "a built-in tool": ANTHROPIC.changed("tools.1", {"type": "bash_20250124", "name": "bash"}),
    "a budget for many replies": ANTHROPIC.changed("thinking", {"type": "enabled", "budget_tokens": 4000}).under(
        ANTHROPIC.headers | {"anthropic-beta": "interleaved-thinking-2025-05-14"}),
    "vertex": GEMINI.at(VERTEX).under(BEARER).changed(f"{DECLARED}.parameters", CLOSED),
    "json schema": GEMINI.changed(DECLARED, {"name": "f", "parametersJsonSchema": CLOSED}),
    "a property named as a keyword": GEMINI.changed(f"{DECLARED}.parameters.properties.const", {"type": "string"}),
    "no signature for an older model": GEMINI.at("/v1beta/models/gemini-2.5-pro:generateContent").changed(SEAL, GONE),
    "no signature in an earlier turn": GEMINI.changed(SEAL, GONE).changed("contents.3", PROMPT),
    "google's placeholder": GEMINI.changed(SEAL, "skip_thought_signature_validator"),
    "a signature for no reasoning": GEMINI.changed(SEAL, NO_REASONING_SIGNATURE),
    "an id of 64 characters in chat": CHAT.changed("messages.1.tool_calls.0.id", "x" * 64).changed("messages.2.tool_call_id", "x" * 64),
    "a tool's name of 128 characters": CHAT.changed("tools.0.function.name", "x" * 128),
    "a call_id of 64 characters": with_call_id(64),
    "a reply as the sdk dumps it": CHAT.changed("messages.4", REPLY | {"tool_calls": None, "annotations": [], "reasoning_content": "r"}),
    "null for a setting": CHAT.changed("tool_choice", None),
    "a gateway's own fields": CHAT.changed("model", "qwen/qwen3").changed("provider", {}).changed("tools.1", {"type": "openrouter:web_search"}),
    "claude behind a gateway": CHAT.changed("model", "claude-sonnet-5").changed("thinking", {"type": "adaptive"}),
    "a video": RESPONSES.changed("input.0.content", [{"type": "input_video_reference", "execution": "client", "video_id": "v"}]),
    "a bare reply": RESPONSES.changed("input.6", REPLY | {"content": [OUTPUT_TEXT]}),
    "reasoning as codex sends it": RESPONSES.changed("input.1.content", None).changed("client_metadata", {"a": "b"}),
    "a beta of openai": RESPONSES.changed("multi_agent", {"enabled": True}).under(BEARER | {"openai-beta": "a-beta"}),
    "sampling settings": ANTHROPIC.changed("temperature", 0).changed("top_p", 0.5).changed("top_k", 5),
    "a beta of anthropic": ANTHROPIC.changed("mcp_servers", []).under(BETA),
    "an empty reply in the middle": ANTHROPIC.changed("messages.3", REPLY | {"content": []}).changed("messages.4", USER),
    "a later system message": ANTHROPIC.changed("messages.3", {"role": "system", "content": "s"}),
    **{f"a prefill for {model}": prefilled(model) for model in ("claude-haiku-4-5-20251001", "claude-opus-4-20250514", "claude-3-7-sonnet-latest")},
    "anyOf in a property": ANTHROPIC.changed("tools.0.input_schema.properties.a", {"anyOf": [{"type": "string"}]}),
    "protobuf's other spellings": GEMINI.changed("tools", GEMINI.body["tools"][0]).changed("generation_config", {
        "max_output_tokens": "5", "topK": None, "thinking_config": {"thinkingLevel": "low"}, "stopSequences": "a"}),
    "ref on vertex": GEMINI.at(VERTEX).changed(f"{DECLARED}.parameters.properties.a", {"ref": "#/defs/a"}),
    "$ref in a json schema": GEMINI.changed(DECLARED, {"name": "f", "parametersJsonSchema": {"$ref": "#/$defs/a"}}),
    "an object as a result": INTERACTIONS.changed("input.2.result", {"ok": True}),
    "a field that bedrock skips": BEDROCK.changed("messages.0.name", "a"),
}
# fmt: on
