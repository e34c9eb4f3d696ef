"""Sub-agents and concurrent requests, `take`, `answer` and embeddings."""

import pytest

from tests.run.services.shops import DONE, ONE_CALL, ORDERS, WORK, failing, project_with, tool

pytestmark = pytest.mark.slow

RATE, MOOD = "aside('Rate the priority.', 'Late order')", "aside('Tell the mood.', 'Late order')"
NAMED = ONE_CALL | {
    "conversations": {
        "rater": {"when": {"system": "Rate the"}, "model": [{"text": "high"}]},
        "mood": {"when": {"system": "Tell the"}, "model": [{"text": "angry"}]},
    }
}


def both(first=RATE, second=MOOD, result="a.result(), b.result()", flipped=False):
    starts = [f"a = pool.submit(lambda: {first})", f"b = pool.submit(lambda: {second})"]
    return tool(*starts[:: -1 if flipped else 1], f"return {result}")


def test_starting_them_in_another_order_matches_and_swapping_their_results_does_not(compare):
    assert compare(both(), both(flipped=True), NAMED).findings == []
    assert failing(compare(both(), both(result="b.result(), a.result()", flipped=True), NAMED)) == [
        ("tool_calls[0].result", "('high', 'angry')", "('angry', 'high')")
    ]


@pytest.mark.parametrize(
    ("wrong", "path"),
    [
        ("aside('Rate the priority.', 'Late order', 'big')", "conversations.rater.request_params.model"),
        ("aside('Rate the priority.', 'Late')", "conversations.rater.requests[0].added[0]"),
        ("aside('Guess.', 'Late order')", "conversations.rater"),
        ("'high'", "conversations.rater"),
    ],
)
def test_a_sub_agent_with_the_wrong_model_or_prompt_is_one_finding(compare, wrong, path):
    assert [found for found, *_ in failing(compare(both(), both(wrong), NAMED))] == [path]


def test_lost_concurrency_is_a_note(compare):
    comparison = compare(both(), tool(f"return {RATE}, {MOOD}"), NAMED)
    assert [(each.level, each.summary) for each in comparison.findings] == [
        ("note", "how mood and rater were run")
    ]


def test_a_conversation_that_neither_holds_proves_nothing_and_one_past_its_end_runs_away(compare, run):
    assert 'of the conversation "rater"' in compare("", "", NAMED).reason
    assert run(tool(f"return {RATE}, {RATE}"), NAMED).settle_phase == "runaway"


def test_what_a_sub_agent_was_shown_counts_as_seen(compare):
    scenario = NAMED | {"expect": {"model_never_saw": ["secret"]}}
    assert compare(both(), both(RATE.replace("Late", "secret")), scenario).reason.startswith(
        "the candidate misses"
    )


def test_requests_that_race_are_told_with_conversations_to_paste(project):
    from parity.base import yamltext

    scenario = {"prompt": "Help.", "model": [WORK, {"text": "high"}, {"text": "angry"}, DONE]}
    # Each takes the first reply for the priority, although the second asked for the mood first.
    project_with(project, tool(f"return {RATE}, {MOOD}"), tool(f"return {MOOD}, {RATE}"), {"race": scenario})
    result = project.results()[1]["race"]
    assert result["verdict"] != "match"
    [warning] = [each["message"] for each in result["warnings"] if each["check"] == "racing_requests"]
    proposed, _ = yamltext.parse(
        warning[warning.index("conversations: {") :].replace("[...]", "[{text: x}]"), ""
    )
    project.scenario("race", ONE_CALL | proposed)
    assert project.results()[1]["race"]["verdict"] == "match"


TICKET = """
def work(session, ticket=None):
    global made
    if ticket is None:
        made = str(uuid.uuid4())
        return json.dumps({KEY: made, "count": 2})
    return orders("/close", {"is_mine": ticket == made, "ticket": ticket})[0]
"""
TAKING = {
    "prompt": "Help.",
    "model": [
        WORK,
        {
            "take": {"ticket": {"jmespath": "[0].id"}, "count": {"regex": r'"count": (\d+)'}},
            "calls": [{"tool": "work", "args": {"ticket": "{ticket}"}}],
        },
        {"text": "Closed {count} of {other}: {ticket}"},
    ],
}


def test_take_fills_later_steps_and_only_the_names_that_it_declares(compare):
    sound = TICKET + "KEY = 'id'"
    comparison = compare(sound, sound, TAKING, ORDERS, final_text={"jmespath": "[0].reply"})
    assert (comparison.verdict, comparison.candidate.final_text) == ("match", "Closed 2 of {other}: <UUID:1>")
    assert comparison.candidate.service_calls[0].sent["json"] == {"is_mine": True, "ticket": "<UUID:1>"}


def test_a_take_that_finds_nothing_fails_the_candidate_and_says_nothing_of_the_reference(compare):
    sound, renamed = TICKET + "KEY = 'id'", TICKET + "KEY = 'ticketId'"
    assert [path for path, *_ in failing(compare(sound, renamed, TAKING, ORDERS))] == [
        "tool_calls[0].result",
        "requests[1].served",
    ]
    both_lack = compare(renamed, renamed, TAKING | {"may_fail": True}, ORDERS)
    assert (both_lack.verdict, "found nothing for ticket" in both_lack.reason) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("answer", "text", "served"),
    [
        ({"json": {"reply": "{text}", "n": 1}}, 'Say "hi".', '{"reply":"Say \\"hi\\".","n":1}'),
        ({"json": {"reply": "{text}"}}, '{"mine": 1}', '{"mine": 1}'),
        ({"text": "<final>{text}</final>"}, "Hi.", "<final>Hi.</final>"),
        ({"text": "<final>{text}</final>"}, "<final>Hi.</final>", "<final>Hi.</final>"),
        ({"call": {"name": "finish", "args": {"reply": "{text}"}}}, "Hi.", 'finish {"reply":"Hi."}'),
    ],
)
def test_answer_spells_the_last_step_of_a_turn(run, answer, text, served):
    code = """
    def chat(session, prompt):
        first, last = (ask("s", [{"role": "user", "content": prompt}]) for _ in "12")
        return first["content"] + (last["content"] or "{name} {arguments}".format(**last["tool_calls"][0]["function"]))
    """
    scenario = {"prompt": "Go.", "model": [{"text": "first "}, {"text": text}]}
    assert (
        run(code, scenario, answer=answer, final_text={"jmespath": "[0].reply"}).final_text
        == "first " + served
    )


def embedding(*bodies):
    return tool(*(f"model('/embeddings', {{'model': 'small'}} | {body})" for body in bodies))


def test_the_model_and_input_of_embeddings_are_compared_and_their_batches_are_not(compare):
    old = embedding({"input": ["a", "b"]})
    assert compare(old, embedding({"input": "b"}, {"input": "a", "encoding_format": "base64"})).findings == []
    assert failing(compare(old, embedding({"input": ["a", "c"]}))) == [
        ("services.embeddings[1].input", "b", "c")
    ]
    assert failing(compare(embedding({"input": "a"}), embedding({"input": "a", "model": "large"}))) == [
        ("services.embeddings[0].model", "small", "large")
    ]
    assert [path for path, *_ in failing(compare(tool("pass"), old))] == ["services.embeddings[0]"]
