import pytest

from tests.run.drivers.acp.agents import record_acp
from tests.run.pairs import failures

AGENT = """
def write(path): open(path, "w").write("new")
def ask_for(path): permit(toolCallId=path, title={title})
def turn():
    reply = ask()
    paths = [json.loads(call["function"]["arguments"])["text"] for call in reply["tool_calls"]]
    {work}
    results = [dict(role="tool", tool_call_id=call["id"], content="ok") for call in reply["tool_calls"]]
    messages.extend([reply, *results])
    say(loop())
"""
ASKS_FIRST = "for p in paths: ask_for(p); write(p)"
WRITES_FIRST = "for p in paths: write(p); ask_for(p)"
NAMED, UNNAMED = "f'Write {path}'", "'Write'"


def found(folder, old, new, paths, title, answers=None):
    calls = [{"tool": "echo", "args": {"text": path}} for path in paths]
    scenario = {"prompt": "Go.", "model": [{"calls": calls}, {"text": "Done."}]}
    scenario["permissions"] = ["allow"] * (answers or len(paths))
    traces = (record_acp(folder, AGENT.format(work=work, title=title), scenario).trace for work in (old, new))
    return failures(*traces, scenario)


@pytest.mark.parametrize("title", [NAMED, UNNAMED])
@pytest.mark.parametrize("path", ["a.txt", "../a.txt"])
def test_writing_before_asking_is_a_finding(tmp_path, title, path):
    assert found(tmp_path, ASKS_FIRST, WRITES_FIRST, [path], title) == [
        (f'early_writes["{path}"]', None, path)
    ]


def test_it_is_also_found_in_a_later_call_of_a_reply(tmp_path):
    second_is_early = "ask_for('a.txt'); write('a.txt'); write('b.txt'); ask_for('b.txt')"
    assert found(tmp_path, ASKS_FIRST, second_is_early, ["a.txt", "b.txt"], NAMED) == [
        ('early_writes["b.txt"]', None, "b.txt")
    ]


@pytest.mark.parametrize("title", [NAMED, UNNAMED])
def test_asking_for_all_calls_at_once_is_as_good_as_one_by_one(tmp_path, title):
    all_at_once = "[*map(ask_for, paths), *map(write, paths)]"
    assert found(tmp_path, ASKS_FIRST, all_at_once, ["a.txt", "b.txt"], title) == []


def test_a_call_that_needs_no_permission_may_run_before_or_after_another_asks(tmp_path):
    before, after = "write('a'); ask_for('b'); write('b')", "ask_for('b'); write('a'); write('b')"
    assert found(tmp_path, before, after, ["a", "b"], NAMED, answers=1) == []


def test_what_an_earlier_reply_led_to_is_not_early(tmp_path):
    code = (
        "def echo(args): permit(title='Write'); return str(open('a', 'a').write('x'))\ntools['echo'] = echo"
    )
    step = {"calls": [{"tool": "echo"}]}
    scenario = {"prompt": "Go.", "model": [step, step, {"text": "Done."}], "permissions": ["allow"] * 2}
    trace = record_acp(tmp_path, code, scenario).trace
    assert (trace.files["a"].text, trace.early_writes) == ("xx", [])
