import pytest

from parity.scenario.provider_schemas import Checker, table

CALL = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}


def problems(value, api="responses", at="request.input[]", checker=None):
    found = (checker or Checker()).check(value, table(api).at(at))
    return [(problem.kind, problem.place) for problem in found]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (CALL, []),
        ({"role": "user", "content": "a"}, []),
        ({"id": "msg_1"}, []),
        (CALL | {"mine": 1, "name": 2}, [("wrong_type", "name"), ("unknown_field", "mine")]),
        (CALL | {"status": "done"}, [("unknown_value", "status")]),
        (CALL | {"type": "call"}, [("unknown_value", "type")]),
        ({"role": "tool", "content": "a"}, [("unknown_value", "role")]),
        ({"role": "user", "content": [{"type": "input_text"}]}, [("missing_field", "content[0].text")]),
        ("text", [("wrong_type", "")]),
    ],
)
def test_a_value_is_checked_against_the_member_of_a_union_that_it_means(value, expected):
    assert problems(value) == expected


@pytest.mark.parametrize(
    ("value", "fits"), [(1, True), (1.0, True), (1.5, False), (True, False), ("1", False)]
)
def test_an_integer_is_any_whole_number(value, fits):
    assert (problems(value, at="request.max_output_tokens") == []) == fits


@pytest.mark.parametrize("block", [{}, {"text": "a", "cachePoint": {"type": "default"}}])
def test_a_union_of_bedrock_has_exactly_one_field(block):
    assert problems(block, "bedrock", "request.messages[].content[]") == [("wrong_type", "")]


def test_a_problem_that_is_tolerated_hides_no_other():
    checker = Checker(lambda problem: problem.holder["type"] == "function_call" and problem.value is None)
    assert problems(CALL | {"status": None, "name": 1}, checker=checker) == [("wrong_type", "name")]
