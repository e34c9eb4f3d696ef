import json

import pytest

from tests.projects import ECHO, parity

CORE = {
    "tool_calls": [{"name": "read", "args": '{"path":"/tmp/.tmpAb12Cd/a.txt"}', "is_error": False}],
    "final_text": "done at 2026-01-01T10:00:00Z",
    "settle_phase": "completed",
    "session_node_count": 4,
}
RESPELLED = CORE | {
    "tool_calls": [{"name": "read", "args": {"path": "/tmp/run-77/a.txt"}, "is_error": False}],
    "final_text": "done at 2026-01-02T11:00:00.5Z",
}


def diff(folder, a, b, *words):
    for name, trace in (("a.json", a), ("b.json", b)):
        (folder / name).write_text(json.dumps(trace))
    return parity("diff", "a.json", "b.json", *words, cwd=folder)


@pytest.mark.parametrize(
    ("a", "b", "status", "words"),
    [
        (CORE, RESPELLED, 0, "Not compared: exit_code, files"),
        (
            CORE,
            CORE | {"session_node_count": 5},
            1,
            "  session_node_count\n    reference  4\n    candidate  5",
        ),
        (CORE | {"settle_phase": "timeout"}, CORE | {"settle_phase": "timeout"}, 3, "Both timed out"),
        (dict.fromkeys(CORE), dict.fromkeys(CORE), 3, "No facet could be compared"),
        (CORE | {"requests": []}, CORE | {"requests": []}, 3, "Neither agent reached the model"),
        (CORE | {"normalized": 99}, CORE, 3, "different rules"),
        (CORE, {}, 2, 'b.json: the key "tool_calls" is missing'),
    ],
)
def test_each_verdict_has_its_status(tmp_path, a, b, status, words):
    done = diff(tmp_path, a, b)
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True)


def test_json_is_all_that_is_printed_and_is_strict(tmp_path):
    a, b = (CORE | {"tool_calls": [{"name": "t", "args": args}]} for args in ('{"x":NaN}', '{"x":"\\ud83d"}'))
    document = json.loads(diff(tmp_path, a, b, "--json").stdout, parse_constant=pytest.fail)
    [finding] = document["results"][0]["findings"]
    assert (document["schema"], finding["facet"], finding["reference"], finding["candidate"]) == (
        1,
        "tool_calls",
        "NaN",
        "\ud83d",
    )


def test_a_runs_trace_compares_with_one_written_by_another_suite(project):
    project.set_up(scenarios={"a": ECHO})("run")
    [ours] = project.root.glob(".parity/runs/*/scenarios/a.reference/trace.json")
    theirs = CORE | {
        "tool_calls": [{"name": "echo", "args": '{"text": "one"}', "is_error": False}],
        "final_text": "Done.",
    }
    assert diff(project.root, json.loads(ours.read_text()), theirs).returncode == 0


def test_findings_past_those_that_are_explained_still_count_and_json_has_their_edits(tmp_path):
    def calls(ending):
        many = [{"name": "read", "args": {"n": n}, "is_error": False, "result": ending} for n in range(1010)]
        return CORE | {"tool_calls": many}

    text = diff(tmp_path, calls("one word"), calls("other word"))
    [result] = json.loads(diff(tmp_path, calls("one word"), calls("other word"), "--json").stdout)["results"]
    assert (text.returncode, "... and 10 more" in text.stdout) == (1, True)
    assert [len(finding["edits"]) for finding in result["findings"]] == [1] * 1010
