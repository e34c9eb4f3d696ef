"""How the objections to two agents' requests bear on the verdict."""

import pytest

from parity.compare.run_checks import run_checks
from parity.config.project import Rules
from parity.trace.model import Trace
from tests.model.rules.samples import ANTHROPIC, REFUSED, REFUSED_SINCE_SCHEMAS, RESPONSES, STEP, TEXT

MINE = RESPONSES.changed("mine", 1)


def trace(sample, normalized=3):
    return Trace(provider_refuses=sample.exchange().objections, normalized=normalized)


def judge(reference, candidate, level=None):
    rules = Rules.model_validate({"checks": {"provider_refuses": level} if level else {}})
    findings, warnings = run_checks(None, reference, candidate, rules)
    return [finding.path.parts[2:] for finding in findings], len(warnings)


def test_an_unknown_field_of_the_reference_does_not_hide_another_of_the_candidate():
    assert judge(trace(MINE), trace(MINE.changed("max_tokens", 5))) == ([("unknown_field", "max_tokens")], 0)


@pytest.mark.parametrize(("level", "warnings"), [(None, 0), ("warn", 1), ("fail", 1)])
def test_an_unknown_field_that_both_send_never_fails(level, warnings):
    assert judge(trace(MINE), trace(MINE), level) == ([], warnings)


def test_a_fault_that_both_have_is_one_objection_wherever_in_the_history_it_stands():
    reference = trace(RESPONSES.changed("input.2.name", 1))
    candidate = trace(RESPONSES.changed("input.3.name", 1))
    assert judge(reference, candidate) == ([], 1)


@pytest.mark.parametrize("level", [None, "fail"])
def test_no_later_rule_fails_against_a_baseline_of_an_earlier_release(level):
    baseline = Trace(provider_refuses={}, normalized=2)
    for broken, _, sample in REFUSED_SINCE_SCHEMAS:
        assert judge(baseline, trace(sample, normalized=2), level) == ([], len(broken.split())), broken


def test_every_earlier_rule_still_fails_against_such_a_baseline():
    baseline = Trace(provider_refuses={}, normalized=2)
    for broken, _, sample in REFUSED:
        paths, _ = judge(baseline, trace(sample, normalized=2))
        assert paths == [(rule,) for rule in broken.split()]


def test_a_raw_reply_excuses_what_the_model_wrote_and_nothing_else():
    raw = {"raw": "{}"}
    echo = ANTHROPIC.changed("messages.1.content.0", TEXT | {"novel": 1})
    assert list(echo.exchange(STEP).objections) == ["unknown_field:messages[].content[].novel"]
    assert echo.exchange(raw).objections == {}
    own = ANTHROPIC.changed("messages.1.content.0", TEXT).changed("messages.2.content.0.novel", 1)
    assert list(own.exchange(raw).objections) == ["unknown_field:messages[].content[].novel"]


def test_a_paused_turn_may_come_back_as_the_last_message():
    history = [ANTHROPIC.body["messages"][0], {"role": "assistant", "content": "a"}]
    resumed = ANTHROPIC.changed("model", "claude-opus-5").changed("messages", history)
    assert resumed.exchange({"text": "a", "finish": "pause_turn"}).objections == {}
    assert list(resumed.exchange({"text": "a"}).objections) == ["prefill"]


def test_a_fault_in_every_item_of_a_long_history_hides_no_other():
    items = [{"role": "user", "content": "go", "novel": 1}] * 300
    found = RESPONSES.changed("input", items).changed("max_tokens", 5).exchange().objections
    assert list(found) == ["unknown_field:input[].novel", "unknown_field:max_tokens"]


def test_an_agent_is_not_blamed_for_a_field_that_the_step_took_out():
    echo = ANTHROPIC.changed("messages.1.content.0", {"type": "thinking", "thinking": "r"})
    assert list(echo.exchange(STEP).objections) == ["signature_missing"]
    assert echo.exchange(STEP | {"edits": [{"omit": "signature"}]}).objections == {}
