import pytest

from parity.model.conversation import BadRequest, Item
from parity.model.dialects.chat import Chat

PATH = "/v1/chat/completions"
STREAM = {"model": "m", "messages": [], "stream": True}
CALLS = [{"tool": "read", "args": {"path": name}} for name in "ab"]


def read(*messages, **fields):
    return Chat().parse_request(PATH, {"model": "m", "messages": list(messages), **fields})


def call_deltas(model, **style):
    events = model({"calls": CALLS, "stream": style}).post(PATH, STREAM).events()
    return [call for event in events for call in event["choices"][0]["delta"].get("tool_calls", [])]


def test_spelling_makes_no_difference():
    plain = read({"role": "system", "content": "s"}, {"role": "user", "content": "u"})
    ornate = read(
        {
            "role": "developer",
            "content": [{"type": "text", "text": "s"}],
        },
        {
            "role": "user",
            "content": [{"type": "text", "text": "u"}, {"type": "text", "text": ""}],
        },
        *(
            {"role": "assistant", **content}
            for content in ({}, {"content": None}, {"content": ""}, {"content": []})
        ),
        stream=False,
        tools=[],
        stop=None,
    )
    assert (plain.items, plain.tools, plain.params) == (ornate.items, ornate.tools, ornate.params)


def test_settings_that_are_zero_or_false_are_kept():
    params = read(temperature=0, parallel_tool_calls=False).params
    assert params == {"model": "m", "temperature": 0, "parallel_tool_calls": False}


def test_an_empty_prompt_or_result_is_still_an_item():
    request = read({"role": "user", "content": None}, {"role": "tool", "tool_call_id": "c", "content": []})
    assert request.items == [Item("user"), Item("result", call_id="c")]


def test_a_prompt_in_several_parts_keeps_them():
    parts = [{"type": "text", "text": text} for text in "ab"]
    assert read({"role": "user", "content": parts}).items == [Item("user", "ab", ("a", "b"))]


@pytest.mark.parametrize("keys", [["reasoning"], ["reasoning_content"], ["reasoning", "reasoning_content"]])
def test_reasoning_is_read_under_either_name(keys):
    [item] = read({"role": "assistant", **dict.fromkeys(keys, "r")}).items
    assert (item.kind, item.text, bool(item.extra)) == ("reasoning", "r", keys != ["reasoning_content"])


def test_the_older_function_calling_is_read():
    request = read(
        {"role": "assistant", "function_call": {"name": "f", "arguments": "{}"}},
        {"role": "function", "name": "f", "content": "r"},
        functions=[{"name": "f"}],
    )
    assert request.items == [Item("call", "{}", call_id="f", name="f"), Item("result", "r", call_id="f")]
    assert list(request.tools) == ["f"]


def test_a_tool_declared_twice_in_two_ways_is_kept_twice():
    tools = [{"type": "function", "function": {"name": "f", "description": text}} for text in "ab"]
    assert list(read(tools=tools).tools) == ["f", "f#2"]


def test_an_unknown_role_is_refused():
    with pytest.raises(BadRequest, match='"robot" is not a role'):
        read({"role": "robot", "content": "x"})


def test_the_usage_chunk_comes_only_when_asked_for_or_scripted(model):
    served = model({"text": "a", "repeat": 2}, {"text": "a", "stream": {"usage_chunk": True}})
    bodies = [STREAM, STREAM | {"stream_options": {"include_usage": True}}, STREAM]
    lasts = [served.post(PATH, body).events()[-1] for body in bodies]
    assert [(len(last["choices"]), "usage" in last) for last in lasts] == [(1, False), (0, True), (0, True)]


def test_null_text_is_null_content_and_empty_text_is_empty(model):
    served = model({"text": None}, {"text": ""})
    replies = [served.post(PATH, {"messages": []}).json() for _ in range(2)]
    assert [reply["choices"][0]["message"]["content"] for reply in replies] == [None, ""]


def test_interleaved_calls_take_turns(model):
    assert [delta["index"] for delta in call_deltas(model, interleave=True)] == [0, 1] * 3


def test_calls_under_the_same_index_never_take_turns(model):
    deltas = call_deltas(model, same_index=True, interleave=True)
    assert [(delta["index"], "id" in delta) for delta in deltas] == [(0, True), (0, False), (0, False)] * 2


def test_the_name_can_be_repeated_and_the_ids_left_out(model):
    deltas = call_deltas(model, repeat_name=True, omit_ids=True)
    assert {(delta["function"]["name"], delta.get("id")) for delta in deltas} == {("read", None)}
