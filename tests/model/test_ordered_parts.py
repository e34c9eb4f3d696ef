"""A step whose parts come in an order of its own, as each provider's client and the rest of parity see it."""

import pytest
from pydantic import ValidationError

from parity.base.validation import to_plain_data
from parity.config.agent import AgentConfig, AnswerForm
from parity.generate.structured_answers import fit_answer
from parity.model.answer_form import apply_answer_form
from parity.model.bindings import fill_step
from parity.model.output_schema import OutputSchema
from parity.scenario.model import Scenario
from parity.scenario.step import Call, Step
from parity.suite.safety_checks import why_not_allowed
from tests.model.test_contract import fetch

READ_A, READ_B = ({"tool": "read", "args": {"path": name}} for name in "ab")
PARTS = [
    {"reasoning": "First."},
    {"text": "One. "},
    {"call": READ_A},
    {"reasoning": "Second."},
    {"text": "Two."},
    {"call": READ_B},
]


def test_the_parts_reach_the_client_and_come_back_in_their_order(start, kind):
    served, client = start({"parts": PARTS}, {"text": "ok"})
    heard = client.ask()
    assert (heard.reasoning, heard.text) == ("First.Second.", "One. Two.")
    assert heard.calls == [("read", {"path": "a"}), ("read", {"path": "b"})]
    client.answer("x", "y")
    client.ask()
    assert served.player.exchanges[-1].objections == {}
    assert {item.flaw for item in served.last.items} == {None}
    order = [item.kind for item in served.last.items if item.kind in ("reasoning", "assistant", "call")]
    # A message of these two has one place for each kind.
    is_grouped = kind.name in ("chat", "ollama")
    assert order == (["reasoning", "assistant", "call", "call"] if is_grouped else order[:3] * 2)


def test_the_short_keys_are_parts_in_the_usual_order(model, kind, stream):
    short = {"reasoning": "Hm.", "search": "tides", "text": ["A", "B"], "citations": ["u"]}
    short |= {"calls": [READ_A, READ_B], "text_after": 1}
    message = {"text": ["A", "B"], "citations": ["u"]}
    parts = [{"reasoning": "Hm."}, {"search": "tides"}, {"call": READ_A}, message, {"call": READ_B}]
    assert fetch(model(short), kind, stream).data == fetch(model({"parts": parts}), kind, stream).data


def test_a_call_among_the_parts_does_not_escape_the_safety_check():
    step = {"parts": ["Paying.", {"call": {"tool": "refund"}}]}
    scenario = Scenario.model_validate({"prompt": "Go.", "model": [step], "origin": "generated"})
    reason = why_not_allowed(scenario, [AgentConfig(command=["agent"], sandbox=False)], allow=[])
    assert reason.code == "not_allowed"
    assert "refund" in reason.text


def test_calls_are_replaced_where_they_stand():
    step = Step.model_validate({"parts": PARTS})
    doubled = step.with_calls(lambda call: [call, Call(tool="other")])
    assert [part.call and part.call.tool for part in doubled.parts] == [None, None, "read", "other"] * 2


def test_a_taken_value_is_filled_into_every_kind_of_part():
    def step(value):
        parts = [{"reasoning": value}, {"text": [value]}, {"call": {"tool": "t", "args": {"a": value}}}]
        parts += [{"compaction": value}, {"item": "mcp_call", "fields": {"output": value}}]
        return Step.model_validate({"parts": parts})

    assert fill_step(step("{id}"), {"id": "A7"}).parts == step("A7").parts


def test_an_answer_among_the_parts_takes_the_form_that_the_agent_expects():
    step = Step.model_validate({"parts": [{"reasoning": "Hm."}, "One. ", {"search": "q"}, "Two."]})
    kept = [{"reasoning": "Hm."}, {"search": {"query": "q"}}]
    formed = apply_answer_form(step, AnswerForm(text="<{text}>"))
    assert to_plain_data(formed) == {"parts": [*kept, {"text": "<One. Two.>"}]}
    schema = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}
    fitted = fit_answer(step, OutputSchema(schema, "final"))
    assert to_plain_data(fitted) == {
        "parts": [*kept, {"call": {"tool": "final", "args": {"a": "One. Two."}}}]
    }


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        ({"parts": ["a"], "calls": [READ_A]}, 'cannot go with "calls"'),
        ({"parts": ["a"], "status": 500}, "cannot go with"),
        ({"parts": [{}]}, "exactly one of"),
        ({"parts": [{"text": "a", "reasoning": "b"}]}, "exactly one of"),
        ({"parts": [{"text": "a", "redacted": True}]}, 'needs "reasoning"'),
        ({"parts": [{"call": READ_A, "fields": {"name": "bash"}}]}, 'needs "item"'),
        ({"parts": [{"calls": [READ_A]}]}, 'Did you mean "call"'),
    ],
)
def test_parts_that_make_no_sense_are_refused(step, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Step.model_validate(step)
