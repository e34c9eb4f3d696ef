import json

import pytest

from parity import BehaviorTrace, ParityError, ToolCall

CORE = {
    "tool_calls": [{"name": "read", "args": '{"path":"a.txt"}', "is_error": False}],
    "final_text": "done",
    "settle_phase": "completed",
    "session_node_count": 4,
}


def test_the_four_field_form_loads_and_is_written_back():
    assert json.loads(BehaviorTrace.from_json(json.dumps(CORE)).to_json()) == {"schema": 1} | CORE


def test_a_bom_and_crlf_change_nothing():
    saved = ("\ufeff" + json.dumps(CORE, indent=2).replace("\n", "\r\n")).encode()
    assert BehaviorTrace.from_json(saved) == BehaviorTrace(**CORE)


def test_a_count_may_be_written_with_a_point():
    assert BehaviorTrace.from_json(json.dumps(CORE | {"session_node_count": 4.0})) == BehaviorTrace(**CORE)


def test_arguments_may_be_an_object_and_lose_nothing():
    text = json.dumps(CORE).replace('"{\\"path\\":\\"a.txt\\"}"', '{"n": 123456789012345678901234567890.5}')
    assert BehaviorTrace.from_json(text).tool_calls[0].args == '{"n":123456789012345678901234567890.5}'


@pytest.mark.parametrize(
    ("a", "b", "equal"),
    [
        ("1", "1.0", True),
        ("100", "1e2", True),
        ("0", "-0.0", True),
        ("NaN", "NaN", True),
        ('{"a":1,"b":2}', '{ "b": 2, "a": 1 }', True),
        ('"é"', '"\\u00e9"', True),
        ("9007199254740993", "9007199254740992", False),
        ("9007199254740993", "9007199254740993.0", True),
        ("0.1", "0.10000000000000000001", False),
        ("1e999999999", "1e999999998", False),
        ("1" * 5000, "1" * 4999 + "2", False),
        ("true", "1", False),
        ('"1"', "1", False),
        ("[1,2]", "[2,1]", False),
        ('{"a":1,"a":2}', '{"a":2}', False),
        ('"a\\r\\n"', '"a\\n"', False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_arguments_are_compared_by_exact_value(a, b, equal):
    assert (ToolCall(name="t", args=f'{{"x":{a}}}') == ToolCall(name="t", args=f'{{"x":{b}}}')) is equal


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("{", "trace:1: not valid JSON"),
        ("[]", "a trace is a JSON object"),
        ("{}", 'the key "tool_calls" is missing'),
        (json.dumps(CORE | {"finalText": "x"}), 'Did you mean "final_text"?'),
        (json.dumps(CORE | {"schema": 2}), "schema 2 is newer"),
        (json.dumps(CORE | {"session_node_count": "4"}), "session_node_count: expected a whole number"),
        (json.dumps(CORE | {"requests": [{"added": [{"role": "call", "call": 5}]}]}), "names call 5"),
        ('{"final_text": "a", "final_text": "b"}', '"final_text" is repeated'),
        ("[" * 100_000, "nests deeper"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_trace_says_what_is_wrong(text, message):
    with pytest.raises(ParityError) as error:
        BehaviorTrace.from_json(text)
    assert message in str(error.value)
