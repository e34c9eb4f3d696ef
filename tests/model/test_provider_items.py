"""A provider's own reasons and items, its server's tools and its compaction, as its official client sees them."""

import pytest
from anthropic import beta_tool
from pydantic import ValidationError

from parity.scenario.step import Step
from tests.model.clients import (
    PROMPT,
    Anthropic,
    Bedrock,
    Chat,
    Gemini,
    Interactions,
    Responses,
    anthropic_client,
    gemini_client,
    openai_client,
    plain_request,
)
from tests.model.test_contract import fetch
from tests.model.test_reply_types import sdk_check

USER = [{"role": "user", "content": PROMPT}]


def calling(tool, **args):
    return {"calls": [{"tool": tool, "args": args}]}


def whole_reply(served, kind, **fields):
    path, body = plain_request(kind, False)
    if kind is Interactions:
        body["model"] = "gemini-flash-latest"
    reply = served.post(path, body | fields).json()
    sdk_check(kind.name, False)(reply)
    assert served.player.unserved == {}
    return reply


@pytest.mark.parametrize(
    ("client", "finish"),
    [
        (Chat, "function_call"),
        (Responses, "cancelled"),
        (Anthropic, "model_context_window_exceeded"),
        (Gemini, "MALFORMED_FUNCTION_CALL"),
        (Interactions, "budget_exceeded"),
        (Bedrock, "guardrail_intervened"),
    ],
)
def test_a_providers_own_reason_reaches_its_client(model, client, finish, stream):
    served = model({"text": "Half", "finish": finish})
    assert (client(served.url, stream).ask().finish, served.player.unserved) == (finish, {})


def test_a_response_is_incomplete_or_fails_for_the_reason_given(model):
    served = model({"text": "Half", "finish": "max_messages"}, {"finish": "invalid_prompt"})
    incomplete, failed = whole_reply(served, Responses), whole_reply(served, Responses)
    assert (incomplete["status"], incomplete["incomplete_details"]) == (
        "incomplete",
        {"reason": "max_messages"},
    )
    assert (failed["status"], failed["error"]["code"]) == ("failed", "invalid_prompt")


def test_a_stop_sequence_is_one_that_the_request_named(model):
    reply = whole_reply(model({"text": "A", "finish": "stop_sequence"}), Anthropic, stop_sequences=["END"])
    assert reply["stop_sequence"] == "END"


def test_a_blocked_prompt_has_no_candidate(model):
    with gemini_client(model({"blocked": "JAILBREAK", "repeat": 2}).url) as client:
        whole = client.models.generate_content(model="m", contents=PROMPT)
        [chunk] = client.models.generate_content_stream(model="m", contents=PROMPT)
    for reply in (whole, chunk):
        assert (reply.candidates, reply.prompt_feedback.block_reason) == (None, "JAILBREAK")


@pytest.mark.parametrize(
    ("step", "client", "lacked"),
    [
        ({"finish": "RECITATION"}, Anthropic, '"finish: RECITATION"'),
        ({"blocked": "SAFETY"}, Responses, '"blocked: SAFETY"'),
        ({"parts": [{"item": "mcp_call"}]}, Chat, '"item: mcp_call"'),
        ({"parts": [{"compaction": "So far."}]}, Gemini, '"compaction"'),
        # Interactions has an item of this name too, with other fields.
        ({"parts": [{"item": "file_search_call", "fields": {"queries": []}}]}, Interactions, "file_search"),
        ({"parts": [{"item": "searchResult"}]}, Bedrock, '"item: searchResult"'),
    ],
)
def test_what_a_dialect_cannot_say_is_recorded_as_not_served(model, step, client, lacked):
    served = model(step)
    assert fetch(served, client, True).status == 200
    [what] = served.player.unserved
    assert lacked in what


def test_items_keep_the_fields_given_and_a_result_belongs_to_the_use_before_it(model, stream):
    use = {"item": "server_tool_use", "fields": {"name": "bash_code_execution", "input": {"command": "ls"}}}
    result = {"item": "bash_code_execution_tool_result", "fields": {"content": {"stdout": "a.txt"}}}
    served = model({"parts": [use, result, use, result, "Found."]}, {"text": "ok"})
    client = Anthropic(served.url, stream)
    assert client.ask().calls == []
    first, first_result, second, second_result, _ = client.history[-1]["content"]
    assert (first.input, first_result.content.stdout) == ({"command": "ls"}, "a.txt")
    assert first.id == first_result.tool_use_id != second.id == second_result.tool_use_id
    client.history += USER
    client.ask()
    assert served.player.exchanges[-1].objections == {}
    assert "a.txt" in "".join(item.text for item in served.last.items if item.kind == "assistant")


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        ({"finish": "RECITATON"}, 'Did you mean "RECITATION"'),
        ({"finish": "lenght"}, 'Did you mean "length"'),
        ({"blocked": "safety"}, 'Did you mean "SAFETY"'),
        ({"blocked": "SAFETY", "text": "Hi."}, "cannot go with"),
        ({"parts": [{"item": "code_interpeter_call"}]}, 'Did you mean "code_interpreter_call"'),
        ({"parts": [{"item": "mcp_call", "fields": {"ouput": ""}}]}, 'Did you mean "output"'),
        ({"parts": [{"item": "mcp_call", "fields": {"status": "faild"}}]}, 'Did you mean "failed"'),
        ({"parts": [{"item": "mcp_call", "fields": {"output": 1}}]}, "Give one of: null, string"),
        ({"parts": [{"item": "mcp_call", "fields": {"type": "function_call"}}]}, "fields.type"),
        ({"parts": [{"item": "function_call", "fields": {"name": "bash"}}]}, 'as a "call"'),
        ({"parts": [{"item": "tool_search_call", "fields": {"execution": "client"}}]}, 'as a "call"'),
    ],
)
def test_a_typo_or_a_hidden_call_is_refused(step, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Step.model_validate(step)


CLICK = {"type": "click", "button": "left", "x": 1, "y": 2}
PREVIEW = {"type": "computer_use_preview", "display_width": 1, "display_height": 1, "environment": "linux"}


@pytest.mark.parametrize(
    ("tool", "args", "expected"),
    [
        ({"type": "computer"}, CLICK, {"type": "computer_call", "actions": [CLICK]}),
        ({"type": "computer"}, {"actions": [CLICK, CLICK]}, {"actions": [CLICK, CLICK]}),
        (PREVIEW, CLICK, {"type": "computer_call", "action": CLICK}),
        (
            {"type": "tool_search", "execution": "client"},
            {"query": "a"},
            {"type": "tool_search_call", "execution": "client", "arguments": {"query": "a"}},
        ),
    ],
)
def test_a_call_to_a_built_in_tool_of_the_client_has_its_own_type(model, tool, args, expected):
    client = openai_client(model(calling(tool["type"], **args)).url)
    with client.responses.stream(model="m", input=PROMPT, tools=[tool]) as events:
        [item] = events.get_final_response().output
    assert (expected | {"call_id": "call_parity0001"}).items() <= item.to_dict().items()


MCP = {
    "type": "mcp",
    "server_label": "docs",
    "server_url": "https://docs.example/",
    "allowed_tools": ["find"],
}
TOOLSET = {"type": "mcp_toolset", "mcp_server_name": "docs", "configs": {"find": {"enabled": True}}}
CODE_EXECUTION = {"type": "code_execution_20250825", "name": "code_execution"}
VIDEO = {"type": "video_read", "execution": "server"}
HOSTED_SHELL = {"type": "shell", "environment": {"type": "container_auto"}}


def anthropic_tool(name):
    return Anthropic, {"type": f"{name}_20250910", "name": name}, name


@pytest.mark.parametrize(
    ("kind", "tool", "name", "types"),
    [
        (Responses, {"type": "web_search_preview"}, "web_search_preview", "web_search_call"),
        (Responses, {"type": "file_search", "vector_store_ids": []}, "file_search", "file_search_call"),
        (
            Responses,
            {"type": "code_interpreter", "container": "c"},
            "code_interpreter",
            "code_interpreter_call",
        ),
        (Responses, {"type": "image_generation"}, "image_generation", "image_generation_call"),
        (Responses, {"type": "tool_search"}, "tool_search", "tool_search_call tool_search_output"),
        (Responses, {"type": "clock"}, "clock", "clock_call clock_call_output"),
        (Responses, VIDEO, "video_read", "video_read_call video_read_call_output"),
        (Responses, VIDEO | {"execution": "client"}, "video_read", "video_read_call"),
        (Responses, HOSTED_SHELL, "shell", "shell_call shell_call_output"),
        (Responses, MCP, "mcp", "mcp_call"),
        (Responses, MCP, "find", "mcp_call"),
        (Responses, {"type": "function", "name": "web_search"}, "web_search", "function_call"),
        (*anthropic_tool("web_search"), "server_tool_use web_search_tool_result"),
        (*anthropic_tool("web_fetch"), "server_tool_use web_fetch_tool_result"),
        (*anthropic_tool("advisor"), "server_tool_use advisor_tool_result"),
        (*anthropic_tool("tool_search_tool_regex"), "server_tool_use tool_search_tool_result"),
        (Anthropic, CODE_EXECUTION, "bash_code_execution", "server_tool_use bash_code_execution_tool_result"),
        (Anthropic, TOOLSET, "find", "mcp_tool_use mcp_tool_result"),
        (*anthropic_tool("bash"), "tool_use"),
        (Anthropic, {"name": "web_search", "input_schema": {"type": "object"}}, "web_search", "tool_use"),
        (Gemini, {"codeExecution": {}}, "code_execution", "executableCode codeExecutionResult"),
        (Gemini, {"urlContext": {}}, "url_context", "toolCall toolResponse"),
        (Gemini, {"googleSearch": {}}, "google_search", ""),
        (Interactions, {"type": "google_search"}, "google_search", "google_search_call google_search_result"),
        (Interactions, {"type": "url_context"}, "url_context", "url_context_call url_context_result"),
        (Bedrock, {"systemTool": {"name": "nova_grounding"}}, "nova_grounding", "toolUse toolResult"),
    ],
)
def test_a_call_is_served_as_the_one_who_runs_the_tool_would_get_it(model, kind, tool, name, types):
    tools = {"toolConfig": {"tools": [tool]}} if kind is Bedrock else {"tools": [tool]}
    reply = whole_reply(model(calling(name, query="tides")), kind, **tools)
    if kind is Gemini:
        served = [key for part in reply["candidates"][0]["content"].get("parts", []) for key in part]
    elif kind is Bedrock:
        served = [key for block in reply["output"]["message"]["content"] for key in block]
        assert reply["stopReason"] == "end_turn"
    else:
        served = [item["type"] for item in reply.get("output") or reply.get("content") or reply["steps"]]
    assert served == types.split()
    if kind is Anthropic:
        assert reply["stop_reason"] == ("tool_use" if types == "tool_use" else "end_turn")


def test_the_sdks_tool_runner_gets_the_summary_that_it_asks_for(model, stream):
    @beta_tool
    def read(path: str) -> str:
        """Read a file."""
        return "Its text."

    served = model(calling("read", path="a"), {"text": "They read a."}, {"text": "Done."})
    runner = anthropic_client(served.url).beta.messages.tool_runner(
        model="m", max_tokens=99, messages=USER, tools=[read], betas=["compact-2026-09-04"], stream=stream
    )
    reasons = []
    for reply in runner:
        reasons.append((reply.get_final_message() if stream else reply).stop_reason)
        if len(reasons) == 1:
            runner.compact_before_next_turn()
    assert reasons == ["tool_use", "compaction", "end_turn"]
    history = "".join(item.text for item in served.last.items)
    assert "They read a." in history
    assert PROMPT not in history
    assert served.player.unserved == {}


def test_a_compaction_comes_ahead_of_the_answer_and_has_its_own_usage(model):
    client = anthropic_client(model({"parts": [{"compaction": "So far."}, "Next."], "repeat": 2}).url)
    request = {"model": "m", "max_tokens": 99, "messages": USER}
    request["context_management"] = {"edits": [{"type": "compact_20260112"}]}
    with client.beta.messages.stream(**request) as events:
        streamed = events.get_final_message()
    for reply in (streamed, client.beta.messages.create(**request)):
        assert (reply.content[0].content, reply.content[1].text) == ("So far.", "Next.")
        assert [each.type for each in reply.usage.iterations] == ["compaction", "message"]


def test_calls_that_a_request_for_a_summary_used_up_are_not_served(model):
    served = model(calling("read"))
    path, body = plain_request(Anthropic, False)
    [block] = served.post(path, body | {"compaction": {"type": "summarize"}}).json()["content"]
    assert (block["type"], len(served.player.unserved)) == ("compaction", 1)
