import pytest

from parity import BehaviorTrace
from parity.compare.dialect_limits import why_served_differently
from parity.scenario.model import Scenario

BROKEN = {"calls": [{"tool": "t", "raw_args": '{"a": '}]}


@pytest.mark.parametrize(
    ("step", "dialects", "differs"),
    [
        (BROKEN, ("gemini", "chat"), True),
        ({"text": "x", "finish": "tool_calls"}, ("responses", "ollama"), True),
        (BROKEN, ("gemini", "gemini"), False),
        (BROKEN, ("chat", "responses"), False),
        ({"calls": [{"tool": "t", "raw_args": '{ "a": 1 }'}]}, ("gemini", "chat"), False),
    ],
)
def test_a_fault_that_only_one_dialect_carries_is_no_fair_test(step, dialects, differs):
    scenario = Scenario.model_validate({"prompt": "Go.", "model": [step]})
    traces = (BehaviorTrace(request_params={"dialect": name}, requests=[{}]) for name in dialects)
    assert bool(why_served_differently(scenario, *traces)) is differs


@pytest.mark.parametrize("fault", [BROKEN, {"text": "No.", "finish": "refusal"}])
@pytest.mark.parametrize(("requests", "differs"), [((1, 1), False), ((1, 2), True), ((2, 1), True)])
def test_a_fault_that_was_served_to_neither_excuses_nothing(fault, requests, differs):
    scenario = Scenario.model_validate({"prompt": "Go.", "model": [{"calls": [{"tool": "t"}]}, fault]})
    traces = (
        BehaviorTrace(request_params={"dialect": name}, requests=[{}] * count)
        for name, count in zip(("gemini", "chat"), requests, strict=True)
    )
    assert bool(why_served_differently(scenario, *traces)) is differs
