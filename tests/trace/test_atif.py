"""ATIF trajectories as traces: against each other, and against our own runs."""

import base64
import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity import BehaviorTrace, ToolCall
from parity.api.trace import load_trace
from parity.base.errors import ParityError
from parity.compare.verdict import judge_traces
from parity.model.dialects.content import media_placeholder
from tests.projects import parity, record


def trajectory(*steps, **more):
    return {"schema_version": "ATIF-v1.7", "agent": {"name": "a", "version": "1"}, "steps": [*steps]} | more


def said(source, message, calls=(), results=None, **more):
    step = {"source": source, "message": message} | more
    if calls:
        step["tool_calls"] = [
            {"tool_call_id": i, "function_name": "echo", "arguments": {"text": t}} for i, t in calls
        ]
    if results:
        step["observation"] = {"results": [{"source_call_id": i, "content": text} for i, text in results]}
    return step


def delegating(**ref):
    step = said("agent", "", [("d", "help")], [("d", "helped")])
    step["observation"]["results"][0]["subagent_trajectory_ref"] = [ref]
    return step


def image(path):
    return {"type": "image", "source": {"media_type": "image/png", "path": path}}


def read(document):
    return BehaviorTrace.from_json(json.dumps(document))


def saved(path, document):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def judged(reference, candidate):
    return judge_traces(read(reference), read(candidate))


def changed(document, old, new):
    text = json.dumps(document)
    assert old in text
    return json.loads(text.replace(old, new))


ASK, DONE = said("user", "Go."), said("agent", "Done.")
CHILD = trajectory(
    said("user", "child-prompt"),
    said("agent", "", [("c1", "child-arg")], [("c1", "child-result")]),
    said("agent", "child-answer"),
    trajectory_id="id-child",
    agent={"name": "child-name", "version": "1"},
)
RICH = trajectory(
    said("system", "system-prompt"),
    said("agent", "copied-text", [("c0", "copied-arg")], [("c0", "copied-result")], is_copied_context=True),
    said(
        "user",
        [{"type": "text", "text": "user-prompt"}, image("image-path")],
        timestamp="2026-01-01T10:00:00Z",
    ),
    said(
        "agent",
        "middle-text",
        [("c1", "first-arg"), ("c2", "second-arg")],
        [("c1", "first-result"), ("c2", "second-result"), ("c2", "result-again"), ("nobody", "stray-result")],
        reasoning_content="some-reasoning",
        reasoning_effort="some-effort",
        metrics={"prompt_tokens": 111},
    ),
    said("agent", "not JSON", results=[(None, "parse-error")]),
    delegating(trajectory_id="id-child"),
    said(
        "system",
        "later-system",
        results=[(None, "the-summary")],
        extra={"context_management": {"boundary": "replace"}},
    ),
    said("agent", "last-text"),
    session_id="id-session",
    subagent_trajectories=[CHILD, trajectory(said("agent", "unreferenced-text"), trajectory_id="id-other")],
    agent={
        "name": "agent-name",
        "version": "agent-version",
        "model_name": "model-name",
        "tool_definitions": [{"type": "function", "function": {"name": "echo", "description": "tool-words"}}],
    },
)
FACET_OF = {
    **dict.fromkeys(["first-arg", "child-arg"], "tool_calls"),
    **dict.fromkeys(["first-result", "result-again", "stray-result", "parse-error"], "tool_results"),
    **dict.fromkeys(["child-result", "copied-result", "the-summary"], "tool_results"),
    **dict.fromkeys(["user-prompt", "image-path", "middle-text", "some-reasoning", "replace"], "requests"),
    **dict.fromkeys(["child-prompt", "child-answer", "child-name", "unreferenced-text"], "requests"),
    **dict.fromkeys(["copied-text", "copied-arg"], "requests"),
    **dict.fromkeys(["system-prompt", "later-system"], "instructions"),
    "last-text": "final_text",
    "tool-words": "tool_schemas",
    "some-effort": "request_params",
}


@pytest.mark.parametrize(("word", "facet"), FACET_OF.items())
def test_all_that_a_trajectory_says_is_compared_and_found_once(word, facet):
    [finding] = judged(RICH, changed(RICH, word, "other")).findings
    assert (finding.facet, word in str(finding.reference), "other" in str(finding.candidate)) == (
        facet,
        True,
        True,
    )


def test_another_model_diverges():
    judgement = judged(RICH, changed(RICH, "model-name", "other"))
    assert (judgement.verdict, judgement.findings[0].path) == ("diverged", "request_params.model")


@pytest.mark.parametrize(
    "word", ["c1", "id-child", "id-session", "2026", "111", "agent-name", "agent-version"]
)
def test_ids_clocks_metrics_and_labels_are_not_behaviour(word):
    assert read(changed(RICH, word, "2031")) == read(RICH)


def test_what_the_format_cannot_say_is_listed():
    judgement = judged(RICH, RICH)
    assert (judgement.verdict, judgement.findings) == ("match", [])
    unknown = {"settle_phase", "exit_code", "files", "session_node_count", "tool_calls[*].is_error"}
    assert judgement.not_compared.keys() >= unknown | {"images and audio", "extra, llm_call_count"}


def test_it_can_be_stored_as_a_trace():
    assert BehaviorTrace.from_json(read(RICH).to_json()) == read(RICH)


def test_copied_calls_were_not_made_and_a_subagents_stand_where_it_ran():
    texts = [json.loads(call.args)["text"] for call in read(RICH).tool_calls]
    assert texts == ["first-arg", "second-arg", "help", "child-arg"]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([said("agent", "", [("a", "")], [(None, "1")])], ["1"]),
        ([said("agent", "", [("a", ""), ("b", "")], [(None, "2"), ("a", "1")])], ["1", "2"]),
        ([said("agent", "", [("a", ""), ("b", "")], [(None, "both")])], [None, None]),
        ([said("agent", "", [("a", ""), ("a", "")], [("a", "1"), ("a", "2")])], ["1", "2"]),
        ([said("agent", "", [("a", "")]), said("agent", "", [("a", "")], [("a", "2")])], [None, "2"]),
        ([said("agent", "", [("a", "")]), said("system", "", results=[("a", "late")])], ["late"]),
        ([said("agent", "", [("a", "")], [("a", None)])], [""]),
    ],
    ids=["no id", "one id", "too few", "same id", "id used again", "later step", "no content"],
)
def test_each_result_finds_its_call(steps, expected):
    assert [call.result for call in read(trajectory(*steps)).tool_calls] == expected


def test_calls_at_once_differ_from_calls_in_turn():
    calls = [("a", "1"), ("b", "2")]
    in_turn = trajectory(ASK, *(said("agent", "", [call], [call]) for call in calls), DONE)
    assert judged(trajectory(ASK, said("agent", "", calls, calls), DONE), in_turn).verdict == "diverged"


STEPS = st.sampled_from(
    [ASK, said("user", "More."), DONE, said("agent", ""), said("agent", "Hm.", results=[(None, "seen")])]
    + [said("agent", "", [("a", text)], [("a", result)]) for text in "12" for result in "12"]
)


@settings(max_examples=60)
@given(st.lists(STEPS, max_size=5), STEPS, st.integers(0, 6))
def test_one_more_step_anywhere_diverges(steps, extra, at):
    steps = [DONE, *steps]
    assert judged(trajectory(*steps), trajectory(*steps[:at], extra, *steps[at:])).verdict == "diverged"


def test_the_place_of_the_last_answer_counts():
    assert judged(trajectory(ASK, DONE, ASK), trajectory(ASK, ASK, DONE)).verdict == "diverged"


def test_two_trajectories_without_a_reply_prove_nothing():
    assert judged(trajectory(ASK), trajectory(ASK)).verdict == "inconclusive"


def test_it_compares_with_a_trace_of_the_four_core_fields():
    logged = read(
        trajectory(ASK, said("agent", "", [("a", "one")], [("a", "one")]), said("agent", "Done.\n"))
    )
    for text, verdict in (("one", "match"), ("two", "diverged")):
        calls = [ToolCall(name="echo", args={"text": text})]
        core = BehaviorTrace(
            tool_calls=calls, final_text="Done.", settle_phase="completed", session_node_count=9
        )
        assert judge_traces(core, logged).verdict == verdict


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Two turns, with context beside the prompt, a retry and reasoning that is not sent back."""
    code = """
        messages.insert(0, {"role": "system", "content": "Be brief."})
        messages.insert(1, {"role": "user", "content": "<context>"})
        once = ask
        ask = lambda: {k: v for k, v in (once() or once()).items() if k != "reasoning_content"}
        print(loop())
    """
    call = {"text": "Looking.", "reasoning": "Hm.", "calls": [{"tool": "echo", "args": {"text": "one"}}]}
    turns = [
        {"prompt": "Hi.", "model": [{"text": "Hello."}]},
        {"prompt": "Go.", "model": [{"status": 500}, call, {"text": "Done."}]},
    ]
    return record(tmp_path_factory.mktemp("run"), code, {"turns": turns}).trace


TOOLS = [{"type": "function", "function": {"name": name}} for name in ("echo", "read")]
SAME_AS_RUN = trajectory(
    said("system", "Be brief."),
    said("user", "<context>"),
    said("user", "Hi."),
    said("agent", "Hello."),
    ASK,
    said("agent", "Looking.", [("x", "one")], [("x", "one")], reasoning_content="Hm."),
    DONE,
    agent={"name": "a", "model_name": "m", "tool_definitions": TOOLS},
)


def test_a_log_of_a_run_matches_that_run(run):
    for pair in ((run, read(SAME_AS_RUN)), (read(SAME_AS_RUN), run)):
        judgement = judge_traces(*pair)
        assert (judgement.verdict, judgement.findings) == ("match", [])
        assert "requests[*]" in judgement.not_compared


@pytest.mark.parametrize("word", ["Hi.", "Hello.", "Go.", "Looking.", '"one"}}', '"one"}]', "Done."])
def test_a_log_of_other_behaviour_diverges_from_the_run(run, word):
    other = changed(SAME_AS_RUN, word, word.replace(".", "!").replace("one", "two"))
    assert judge_traces(run, read(other)).verdict == "diverged"


def test_a_last_call_that_no_run_could_show_is_listed(run):
    finishing = copy.deepcopy(SAME_AS_RUN)
    finishing["steps"][-1] = said("agent", "Done.", [("y", "finish")])
    judgement = judge_traces(run, read(finishing))
    assert (judgement.verdict, "tool_calls[-1]" in judgement.not_compared) == ("match", True)
    assert judged(SAME_AS_RUN, finishing).verdict == "diverged"


def test_a_continuation_and_a_subagent_are_read_from_their_files(tmp_path):
    saved(tmp_path / "more/child.json", CHILD)
    saved(tmp_path / "more/next.json", trajectory(delegating(trajectory_path="child.json"), DONE))
    first = saved(tmp_path / "a.json", trajectory(ASK, continued_trajectory_ref="more/next.json"))
    whole = trajectory(ASK, delegating(trajectory_id="id-child"), DONE, subagent_trajectories=[CHILD])
    assert load_trace(first) == read(whole)


def test_an_image_beside_the_file_is_compared_by_its_bytes_as_in_a_run(tmp_path):
    (tmp_path / "shot.png").write_bytes(b"\xff\xfe")
    trace = load_trace(saved(tmp_path / "a.json", trajectory(said("user", [image("shot.png")]), DONE)))
    assert trace.requests[0].added[0].text == media_placeholder(
        "image/png", base64.b64encode(b"\xff\xfe").decode()
    )


@pytest.mark.parametrize("name", ["gone.json", "../outside.json", "link.json", "s3://b/c", "\0", "."])
def test_a_part_of_the_run_that_cannot_be_read_is_an_error(tmp_path, name):
    outside = saved(tmp_path / "outside.json", trajectory(DONE))
    for document in (
        trajectory(ASK, continued_trajectory_ref=name),
        trajectory(delegating(trajectory_path=name)),
    ):
        path = saved(tmp_path / "in/a.json", document)
        link = tmp_path / "in/link.json"
        if not link.exists():
            link.symlink_to(outside)
        with pytest.raises(ParityError, match=r"a\.json: .*not in this file's folder"):
            load_trace(path)


def test_text_with_no_file_can_make_us_read_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "next.json", trajectory(DONE))
    with pytest.raises(ParityError, match="only read when the trace is a file"):
        read(trajectory(ASK, continued_trajectory_ref="next.json"))


def test_files_that_name_each_other_come_to_an_end(tmp_path):
    with pytest.raises(ParityError, match="leads back"):
        load_trace(saved(tmp_path / "a.json", trajectory(DONE, continued_trajectory_ref="a.json")))
    assert (
        len(
            load_trace(
                saved(tmp_path / "b.json", trajectory(delegating(trajectory_path="b.json")))
            ).tool_calls
        )
        == 2
    )
    for n in range(40):
        saved(tmp_path / f"{n}.json", trajectory(delegating(trajectory_path=f"{n + 1}.json")))
    with pytest.raises(ParityError, match="nest deeper"):
        load_trace(tmp_path / "0.json")


@pytest.mark.parametrize(
    ("document", "words"),
    [
        (trajectory(DONE, schema_version="ATIF-v2.0", turns=[]), 'reads "ATIF-v1.x", and not "ATIF-v2.0"'),
        ({"agent": {"name": "a"}, "steps": [DONE]}, 'the key "schema_version" is missing'),
        (trajectory(), "steps: "),
        (trajectory(said("tool", "")), 'steps[0].source: unknown value "tool"'),
        (trajectory(said("agent", "", tool_call=[])), 'Did you mean "tool_calls"'),
        (trajectory(said("agent", 4)), "steps[0].message: expected text or a list of parts"),
        (trajectory(said("user", [{"type": "image"}])), 'has "source" and no "text"'),
        (trajectory(delegating(trajectory_id="nobody")), "names no embedded trajectory"),
    ],
)
def test_a_malformed_file_is_named_with_its_fault(tmp_path, document, words):
    with pytest.raises(ParityError, match=r"^\S*bad\.json: [^\n]*$") as raised:
        load_trace(saved(tmp_path / "bad.json", document))
    assert words in str(raised.value)


@settings(max_examples=200)
@given(st.data(), st.sampled_from([None, 1, True, "", "\ud800", [], [[]], {}, {"a": {}}]))
def test_a_value_of_the_wrong_type_is_refused_or_read(data, value):
    holder = document = copy.deepcopy(RICH)
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not isinstance(holder[key], dict | list) or data.draw(st.integers(0, 5)) == 5:
            break
        holder = holder[key]
    holder[key] = value
    try:
        trace = read(document)
    except ParityError:
        return
    assert judge_traces(trace, trace).findings == []


def test_the_command_reads_a_file_with_a_bom_and_crlf(tmp_path):
    saved(tmp_path / "a.json", RICH)
    text = json.dumps(changed(RICH, "last-text", "other"), indent=1)
    (tmp_path / "b.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    done = parity("diff", "a.json", "b.json", "--json", cwd=tmp_path)
    [result] = json.loads(done.stdout)["results"]
    assert (done.returncode, [finding["path"] for finding in result["findings"]]) == (1, ["final_text"])
