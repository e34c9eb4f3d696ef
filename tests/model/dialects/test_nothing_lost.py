"""What a request means beside its texts, calls and results."""

import pytest

from parity.model.dialects.anthropic import Anthropic
from parity.model.dialects.chat import Chat
from parity.model.dialects.ollama import Ollama
from parity.model.dialects.responses import Responses

USER, SAID = {"role": "user", "content": "u"}, {"role": "assistant", "content": "a"}
EMPTY = {"role": "assistant", "content": ""}
CALL = {"id": "c", "function": {"name": "f"}}
MARK = {"cache_control": {"type": "ephemeral"}}
MARKED = [{"type": "text", "text": "t", **MARK}]


def read(dialect, *messages, **fields):
    return dialect().parse_request(
        "/", {"input" if dialect is Responses else "messages": list(messages), **fields}
    )


@pytest.mark.parametrize(("dialect", "count"), [(Chat, 1), (Ollama, 1), (Anthropic, 0), (Responses, 0)])
def test_an_empty_message_beside_a_real_one_counts_unless_they_are_one_reply(dialect, count):
    request = read(dialect, USER, EMPTY, SAID, USER)
    assert (request.empty_replies, request.items) == (count, read(dialect, USER, SAID, USER).items)


@pytest.mark.parametrize(("dialect", "key"), [(Chat, "reasoning_content"), (Ollama, "thinking")])
def test_a_message_of_only_reasoning_is_empty_and_one_of_only_calls_is_not(dialect, key):
    assert read(dialect, EMPTY | {key: "r"}).empty_replies == 1
    assert read(dialect, EMPTY | {"tool_calls": [CALL]}).empty_replies == 0


def test_stored_history_has_as_many_empty_replies_as_history_sent_whole(model):
    served = model({"text": "", "repeat": 4})
    first = served.post("/responses", {"input": [USER, EMPTY, USER]}).json()
    for body in (
        {"input": [USER], "previous_response_id": first["id"]},
        {"input": [USER, EMPTY, USER, *first["output"], USER]},
        {"input": [USER, EMPTY, USER, {"id": first["output"][0]["id"]}, USER]},
    ):
        served.post("/responses", body)
        assert (served.last.empty_replies, len(served.last.items)) == (2, 3)


@pytest.mark.parametrize("dialect", [Chat, Ollama, Anthropic, Responses])
def test_a_messages_name_is_its_author(dialect):
    items = read(dialect, USER | {"name": "ann"}, SAID | {"name": "bot"}, USER).items
    assert [item.author for item in items] == ["ann", "bot", ""]


def test_the_name_of_a_message_with_no_text_is_on_its_first_call():
    items = read(Chat, EMPTY | {"name": "bot", "tool_calls": [CALL, CALL]}).items
    assert [item.author for item in items] == ["bot", ""]


def test_a_phase_is_kept():
    assert [item.phase for item in read(Responses, SAID | {"phase": "commentary"}, SAID).items] == [
        "commentary",
        "",
    ]


@pytest.mark.parametrize(
    ("dialect", "fields", "places"),
    [
        (Anthropic, {"system": MARKED * 2, **MARK}, ["request", "system"]),
        (Anthropic, {"tools": [{"name": "f", "cache_control": {"ttl": "1h"}}]}, ["tools 1h"]),
        (Anthropic, {"tools": [{"name": "f", "cache_control": {"ttl": "5m"}}]}, ["tools"]),
        (
            Anthropic,
            {"messages": [USER | {"content": [{"type": "tool_result", "content": MARKED}]}]},
            ["messages"],
        ),
        (Anthropic, {"messages": [SAID | {"content": [{"type": "tool_use", "input": MARK}]}]}, None),
        (Anthropic, {"tools": [{"name": "f", "input_schema": {"properties": MARK}}]}, None),
        (Chat, {"messages": [{"role": "developer", "content": MARKED}, USER | MARK]}, ["messages", "system"]),
        (Responses, {"input": [USER | {"content": MARKED}]}, ["messages"]),
    ],
)
def test_the_places_of_cache_marks_are_a_setting(dialect, fields, places):
    assert read(dialect, **fields).params.get("cache_control") == places


@pytest.mark.parametrize(("lines", "betas"), [(["b, a", "c,a"], ["a", "b", "c"]), ([""], None), ([], None)])
def test_betas_are_a_setting(model, lines, betas):
    served, data = model({"text": "ok"}), b'{"messages": []}'
    with served.connect() as connection:
        connection.putrequest("POST", "/v1/messages")
        for line in lines:
            connection.putheader("Anthropic-Beta", line)
        connection.putheader("content-length", len(data))
        connection.endheaders(data)
        connection.getresponse().read()
    assert served.last.params.get("anthropic-beta") == betas


def test_only_responses_keeps_strict_false():
    lax = {"type": "function", "name": "f", "strict": False}
    tools = read(Responses, tools=[lax, {"type": "namespace", "name": "n", "tools": [lax]}]).tools
    assert [tool["strict"] for tool in tools.values()] == [False, False]
    assert "strict" not in read(Chat, tools=[{"type": "function", "function": lax}]).tools["f"]


@pytest.mark.parametrize(
    ("said", "read_as"),
    [
        ({"status": "failed"}, (True, "")),
        ({"is_error": True}, (True, "")),
        ({"status": "completed"}, (False, "")),
        ({"status": "running"}, (False, "running")),
    ],
)
def test_the_status_of_an_anthropic_result_is_read(said, read_as):
    result = {"type": "tool_result", "tool_use_id": "c", "content": "r", **said}
    [item] = read(Anthropic, {"role": "user", "content": [result]}).items
    assert (item.is_error, item.phase) == read_as


def test_openais_cache_marks_and_the_names_of_system_messages_are_settings():
    part = {"type": "text", "text": "t", "prompt_cache_breakpoint": {"mode": "explicit", "ttl": "12h"}}
    params = read(Chat, {"role": "system", "name": "example_user", "content": [part]}, USER).params
    assert (params["cache_control"], params["system_names"]) == (["system 12h"], ["example_user"])
