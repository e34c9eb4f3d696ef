import pytest

from parity.compare.diff import diff
from tests.projects import SOUND, record

CALLS = [{"tool": "echo", "args": {"text": text}} for text in ("one", "two")]
SCENARIO = {
    "prompt": "Go.",
    "model": [
        {"reasoning": "Hm.", "calls": CALLS},
        {"calls": CALLS[:1]},
        {"calls": CALLS[1:]},
        {"text": "Done."},
    ],
}


def sending(expression):
    """An agent that sends `expression` of its history `m`."""
    return f"import datetime\nplain = ask\ndef ask(): m = list(messages); return plain({expression})\n{SOUND}"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return record(tmp_path_factory.mktemp("sound"), SOUND, SCENARIO).trace


@pytest.mark.parametrize(
    ("expression", "path"),
    [
        ("[{k: v for k, v in x.items() if k != 'reasoning_content'} for x in m]", "requests[1].added[0]"),
        ("m[:2] + m[2:4][::-1] + m[4:]", "tool_calls[0].result"),
        ("m[:3] + m[4:]", "tool_calls[1].result"),
        ("m if len(m) < 6 else m[:1] + m[4:]", "requests[2].dropped"),
        ("m if len(m) < 6 else m[:2] + [m[2] | {'content': '[elided]'}] + m[3:]", "requests[2].dropped"),
        ("[m[0] | {'content': 'Go. Now!'}] + m[1:]", "requests[0].added[0]"),
        ("m[:1] + m", "requests[0].added[1]"),
        ("m[:4] + [{'role': 'user', 'content': 'Hurry.'}] * (len(m) > 3) + m[4:]", "requests[1].added[5]"),
    ],
)
def test_a_change_to_the_history_is_one_finding_where_it_first_shows(tmp_path, sound, expression, path):
    findings = diff(sound, record(tmp_path, sending(expression), SCENARIO).trace).findings
    assert [(finding.path, finding.level) for finding in findings] == [(path, "fail")]


@pytest.mark.parametrize(
    "expression",
    [
        "[{'role': 'system', 'content': 'Be brief.'}] + m",
        "[{'role': 'user', 'content': f'It is {datetime.datetime.now()}.'}, {'role': 'assistant', 'content': 'OK.'}] + m",
        "[m[0] | {'content': [{'type': 'text', 'text': t} for t in ('<env/>', 'Go.')]}] + m[1:]",
        "m[:1] + [{'role': 'user', 'content': '<env/>'}] + m[1:]",
    ],
)
def test_added_context_is_an_instruction(tmp_path, sound, expression):
    findings = diff(sound, record(tmp_path, sending(expression), SCENARIO).trace).findings
    assert {(finding.facet, finding.level) for finding in findings} == {("instructions", "fail")}


def test_instructions_forgotten_after_the_first_request_are_seen(tmp_path):
    system = "[{'role': 'system', 'content': 'Be brief.'}]"
    always, once = (
        record(tmp_path, sending(f"{system}{when} + m"), SCENARIO).trace for when in ("", " * (len(m) == 1)")
    )
    assert [finding.path for finding in diff(always, once).findings] == ["instructions.later[1][0]"]


BRIEF = "{'role': 'system', 'content': 'Be brief.'}"
KIND = "{'role': 'system', 'content': 'Be kind.'}"


@pytest.mark.parametrize(
    ("expression", "paths"),
    [
        (f"[{BRIEF} | {{'role': 'user'}}, {KIND}] + m", ["instructions[0].role"]),
        (f"[{BRIEF}] + m[:1] + [{KIND}] + m[1:]", ["instructions[1].place"]),
        (f"[{BRIEF} | {{'weight': 0}}, {KIND}] + m", ["instructions[0].extra.weight"]),
        (f"[{BRIEF}, {KIND}] + [{KIND}] * (len(m) > 1) + m", ["instructions.later[1][2]"]),
        (
            f"[{BRIEF}, {KIND}][:: -1 if len(m) > 1 else 1] + m",
            ["instructions.later[1][0]", "instructions.later[1][1]"],
        ),
        (f"[{BRIEF} | {{'role': 'developer'}}, {KIND}] + m", []),
    ],
)
def test_how_an_instruction_is_sent_counts(tmp_path, expression, paths):
    old, new = (
        record(tmp_path, sending(each), SCENARIO).trace for each in (f"[{BRIEF}, {KIND}] + m", expression)
    )
    assert [finding.path for finding in diff(old, new).findings if finding.level == "fail"] == paths


def test_a_trace_grows_in_step_with_the_run(tmp_path):
    def size(steps):
        model = [{"calls": CALLS[:1], "repeat": steps}, {"text": "Done."}]
        return len(record(tmp_path, SOUND, {"prompt": "Go.", "model": model}).trace.to_json())

    assert size(60) < 3.1 * size(20)
