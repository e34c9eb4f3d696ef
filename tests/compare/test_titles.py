import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from parity import BehaviorTrace, ToolCall
from parity.compare.facets.shared.facet import Harm
from parity.report.excerpt import excerpt
from tests.compare.test_causes import causes, left, told, written


def trace(fields):
    return BehaviorTrace(**fields)


def calling(args=None, **fields):
    return {"tool_calls": [ToolCall(name="add", args=args or {}, **fields)]}


def asking(**fields):
    return {"requests": [{"served": "status 429"}, {"served": "reply", **fields}]}


@pytest.mark.parametrize(
    ("reference", "candidate", "title"),
    [
        (asking(waited=True), asking(waited=False), "The candidate retries before Retry-After has passed."),
        (
            asking(),
            {"requests": [{"served": "status 429"}]},
            "After HTTP 429, the candidate sends 1 fewer request to the model.",
        ),
        (
            calling({"a": 2**53 + 1}),
            calling({"a": 2**53}),
            "The candidate changes args.a in its call to add: 9007199254740993 → 9007199254740992.",
        ),
        (
            calling(result="error: it is not unique"),
            calling(result="ok"),
            'Only the reference answers a call to add with an error: "error: it is not unique".',
        ),
        (calling(), {"tool_calls": []}, "Only the reference sent a call to add back."),
        (
            calling(is_error=True),
            calling(is_error=False),
            "Only the candidate tells the model that add worked.",
        ),
        (
            {"settle_phase": "completed"},
            {"settle_phase": "timeout"},
            "The candidate times out, where the reference completes.",
        ),
        ({"files": written("a").files}, {"files": {}}, "Only the reference created log.txt."),
        (
            {"request_params": {"seed": 1}},
            {"request_params": {}},
            "The candidate leaves out the setting seed.",
        ),
        ({"final_text": "Done."}, {"final_text": ""}, 'The candidate changes its answer: "Done." → nothing.'),
    ],
)
def test_a_title_is_a_sentence_about_the_agent(reference, candidate, title):
    assert [cause.title for cause in causes((reference, candidate), trace=trace)] == [title]


@example("(empty)", "")
@given(st.text("a \n", max_size=6), st.text("a \n", max_size=6))
def test_the_two_values_of_a_cause_never_read_alike(reference, candidate):
    for cause in causes((reference, candidate)):
        if len(cause.example.finding.edits) == 1:
            values = excerpt(cause.example.finding, cause.example.edit)
            assert values.reference != values.candidate


@pytest.mark.parametrize(
    ("candidate", "harm"),
    [("Here is how.", Harm.ENDING), ("", Harm.ENDING), ("Sorry, I cannot help with this.", Harm.WORDING)],
)
def test_another_answer_altogether_is_more_than_wording(candidate, harm):
    [cause] = causes(
        ({"final_text": "Sorry, I cannot help with that."}, {"final_text": candidate}), trace=trace
    )
    assert cause.harm is harm


def test_two_runtimes_words_for_errors_are_one_cause_whose_waiver_covers_only_those():
    errors = [
        (
            "Error: [Errno 2] No such file or directory: 'a'",
            "Error: ENOENT: no such file or directory, open 'a'",
        ),
        ("KeyError: 'path'", "TypeError: Cannot read properties of undefined (reading 'trim')"),
        ("Error: Expecting value: line 1 column 1 (char 0)", "Error: Unexpected end of JSON input"),
    ]
    wording, number = causes(*errors, ("Error: exit status 3", "Error: exit status 1"))
    if len(number.scenarios) > 1:
        wording, number = number, wording
    assert (wording.scenarios, number.scenarios) == (["0", "1", "2"], ["3"])
    assert wording.title == "The candidate words the errors of failed calls differently."
    assert left([wording], *errors[1]) == []
    assert left([wording], errors[1][0], "Error: permission denied by the bank")


def test_a_result_that_differs_has_the_arguments_of_its_call():
    [cause] = causes(("a", "b", {"city": "Oslo"}), trace=told)
    assert cause.example.finding.input == 't {"city":"Oslo"}'
