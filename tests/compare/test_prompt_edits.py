"""A changed prompt is one cause, and its waiver covers that change and no other."""

import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity import BehaviorTrace
from parity.compare.causes import find_causes
from parity.compare.prompt_edits import changed_passages
from parity.compare.verdict import judge_traces
from parity.config.project import Rules
from parity.suite.accept import Acceptance

OLD = "You handle refunds.\n- Never approve over $500. Ask for the order number first.\n- Be brief.\n- Sign as Ann."
NEW = OLD.replace("$500", "$900").replace("- Be brief.\n", "")


def judge(old, new, *waivers):
    traces = (BehaviorTrace(instructions=[text]) for text in (old, new))
    return judge_traces(*traces, Rules(waivers=list(waivers)))


def accepted(old, new):
    [cause] = find_causes({"one": judge(old, new).findings})
    return Acceptance(cause, "Meant.").entries


def test_it_is_one_cause_in_every_scenario_and_shows_the_words():
    findings = {name: judge(f"{OLD}\nFiles: {name}", f"{NEW}\nFiles: {name}").findings for name in "ab"}
    [cause] = find_causes(findings)
    assert [each.edit.words for each in (cause.example, *cause.others)] == [
        'in the prompt, "500" → "900"',
        'in the prompt, "- Be brief." removed',
    ]


def test_two_prompts_are_two_causes():
    findings = {"a": judge(OLD, NEW).findings, "b": judge("Rate the answer.", "Rate the reply.").findings}
    assert len(find_causes(findings)) == 2


def test_a_changed_text_is_paired_with_the_one_that_is_most_like_it():
    traces = (BehaviorTrace(instructions=texts) for texts in ([OLD], ["Skills: none.", NEW]))
    found = {finding.kind: finding.candidate for finding in judge_traces(*traces).findings}
    assert found == {"extra": "Skills: none.", "changed": NEW}


def test_its_waiver_serves_where_the_rest_of_the_prompt_differs():
    assert judge(f"{OLD}\nFiles: a.", f"{NEW}\nFiles: a.", accepted(OLD, NEW)).verdict == "waived"


@pytest.mark.parametrize(
    ("old", "meant", "further"),
    [
        (OLD, NEW, NEW.replace("Ann", "Bob")),
        ("Do pay. Wait. Do ship.", "Do not pay. Wait. Do ship.", "Do not pay. Wait. Do not ship."),
        ("Pay. Wait. Pay. End.", "Ship. Wait. Pay. End.", "Ship. Wait. Ship. End."),
        ("Always:\nNever:\nEnd.", "Always:\nPay.\nNever:\nEnd.", "Always:\nNever:\nPay.\nEnd."),
        ("Pay. Wait. " * 20, "Ship. Wait. " * 20, "Ship. Wait. " * 19 + "Ship. Go. "),
    ],
)
def test_its_waiver_covers_no_further_change(old, meant, further):
    waiver = accepted(old, meant)
    assert (judge(old, meant, waiver).verdict, judge(old, further, waiver).verdict) == ("waived", "diverged")


TEXTS = st.lists(st.sampled_from(["Pay", "not", ".", ". ", "\n", " ", "。", "!"]), max_size=12).map("".join)


@given(TEXTS, TEXTS)
def test_the_passages_turn_one_text_into_the_other(old, new):
    passages = changed_passages(old, new, operator.eq)
    assert bool(passages) == (old != new)
    text = old
    for removed, added, (start, _) in reversed(passages):
        text = text[:start] + added + text[start + len(removed) :]
    assert "".join(text.split()) == "".join(new.split())


# `parity accept` of the second release wrote these two for OLD and NEW.
BY_ID = [
    {"cause": "7fb0b92ca329", "edits": ["2dde93a39df5"], "reason": "Meant."},
    {"cause": "ddadf09d79f5", "edits": ["5a2a758465b3"], "reason": "Meant."},
]
BY_PATH = [{"scenario": "*", "path": f"instructions[0].sentences[{n}]", "reason": "Meant."} for n in (3, 1)]


@pytest.mark.parametrize("waivers", [BY_ID, BY_PATH])
def test_an_earlier_waiver_for_a_sentence_covers_that_sentence(waivers):
    assert judge(OLD, NEW, *waivers).verdict == "waived"
    assert [judge(OLD, NEW, each).verdict for each in waivers] == ["diverged"] * 2
    assert judge(OLD, NEW + "\n- Smile.\n", *waivers).verdict == "diverged"
    assert judge(OLD, NEW.replace("handle", "refuse"), *waivers).verdict == "diverged"
