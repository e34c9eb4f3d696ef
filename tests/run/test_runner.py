import json
import os

import pytest

from parity import ParityError
from tests.projects import ECHO, HELLO, SOUND, agent_command, record

pytestmark = pytest.mark.slow


def test_a_sound_run_gives_the_whole_trace(tmp_path):
    trace = record(tmp_path, SOUND, ECHO).trace
    assert (trace.settle_phase, trace.exit_code, trace.final_text, trace.session_node_count) == (
        "completed",
        0,
        "Done.",
        4,
    )
    assert [(call.name, call.args, call.result) for call in trace.tool_calls] == [
        ("echo", '{"text":"one"}', "one")
    ]
    assert (len(trace.requests), sorted(trace.tool_schemas)) == (2, ["echo", "read"])


def test_a_call_that_was_served_but_not_sent_back_is_no_evidence(tmp_path):
    assert record(tmp_path, "ask()", ECHO).trace.tool_calls == []


def test_two_runs_of_a_steady_agent_give_the_same_bytes(tmp_path):
    code = """
        import datetime, uuid
        tools["echo"] = lambda args: f"{os.getcwd()} {datetime.datetime.now()} {uuid.uuid4()}"
        open(f"{uuid.uuid4()}.log", "w").write(os.environ["HOME"] + os.environ["OPENAI_BASE_URL"])
        print(loop())
    """
    first, second = (record(tmp_path, code, ECHO).trace for _ in range(2))
    assert first.to_json() == second.to_json()
    assert first.tool_calls[0].result == "<WORKSPACE> <TIMESTAMP as YYYY-MM-DD hh:mm:ss> <UUID:1>"
    assert first.files["<UUID:2>.log"].text == "<HOME>http://127.0.0.1:<PORT>/v1"


@pytest.mark.parametrize(
    ("code", "phase", "status"),
    [
        ("loop(); sys.exit(3)", "failed", 3),
        ("os.abort()", "crashed", -6),
        ("ask(); ask()", "runaway", 0),
        ("while True: ask()", "runaway", -9),
    ],
)
def test_how_a_run_settles(tmp_path, code, phase, status):
    trace = record(tmp_path, code).trace
    assert (trace.settle_phase, trace.exit_code) == (phase, status)


def test_forever_ends_at_the_request_cap(tmp_path):
    scenario = {"prompt": "Go.", "model": [ECHO["model"][0] | {"repeat": "forever"}], "max_requests": 7}
    trace = record(tmp_path, SOUND, scenario).trace
    assert (trace.settle_phase, len(trace.tool_calls)) == ("runaway", 7)


def test_the_environment_is_built_from_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-real-0123456789")
    monkeypatch.setenv("UNRELATED", "1")
    monkeypatch.setenv("WANTED", "yes")
    recording = record(
        tmp_path,
        "print(json.dumps(dict(os.environ, FILE=open(os.environ['HOME'] + '/.a/b').read(), IN=sys.stdin.read())))",
        pass_env=["WANTED", "ABSENT"],
        env={"OWN": "{home}/x {other}"},
        home_files={".a/b": '{"url": "{base_url}"}'},
    )
    seen = json.loads(recording.trace.final_text)
    assert not {"UNRELATED", "ABSENT"} & seen.keys()
    assert seen["OPENAI_API_KEY"] == "parity-dummy-key"
    assert (seen["WANTED"], seen["OWN"], seen["TZ"], seen["HOME"], seen["IN"]) == (
        "yes",
        "<HOME>/x {other}",
        "UTC",
        "<HOME>",
        "",
    )
    assert seen["FILE"] == '{"url": "http://127.0.0.1:<PORT>"}'


def test_a_prompt_is_only_ever_text(tmp_path):
    prompt = '{home} $(touch x) `y` "é" 😀\n--flag'
    assert record(tmp_path, "print(prompt)", HELLO | {"prompt": prompt}).trace.final_text == prompt


def test_later_turns_resume_in_the_same_home_and_workspace(tmp_path):
    (tmp_path / "resume.sh").write_text('echo "again $1 $(cat ~/memo) $(cat note)"')
    code = "open(os.environ['HOME'] + '/memo', 'w').write('m'); open('note', 'w').write('n'); print(loop())"
    trace = record(
        tmp_path,
        code,
        {"turns": [HELLO, {"prompt": "two", "model": []}]},
        resume=["sh", "{root}/resume.sh", "{prompt}"],
    ).trace
    assert [ending.final_text for ending in trace.endings] == ["Hello.", "again two m n"]


def test_stdin_carries_the_prompt_and_then_scripted_answers(tmp_path):
    code = """
        import select
        first = os.read(0, 100)
        early = select.select([0], [], [], 0.3)[0]
        print("Allow?", file=sys.stderr, flush=True)
        print(first, bool(early), sys.stdin.read().split())
    """
    scenario = HELLO | {"stdin": [{"wait": "Allow?", "line": "y"}, "n"]}
    assert (
        record(tmp_path, code, scenario, stdin="{prompt}\n").trace.final_text
        == "b'Say hi.\\n' False ['y', 'n']"
    )


@pytest.mark.parametrize(("signal", "status"), [("sigint", 130), ("kill", -9)])
def test_an_interrupt_ends_the_turn_and_the_next_carries_on(tmp_path, signal, status):
    code = "try: print(loop())\nexcept KeyboardInterrupt: sys.exit(130)"
    trace = record(
        tmp_path, code, {"turns": [{"prompt": "one", "model": [{"interrupt": signal}]}, HELLO]}
    ).trace
    assert [(end.settle_phase, end.exit_code) for end in trace.endings] == [
        ("interrupted", status),
        ("completed", 0),
    ]


def test_an_interrupt_can_wait_until_a_call_is_under_way(tmp_path):
    code = "import time\ntools['echo'] = lambda a: (time.sleep(0.5), open('started', 'w').close(), time.sleep(60))\nloop()"
    step = ECHO["model"][0] | {"interrupt": {"once_exists": "started", "after": 0}}
    trace = record(tmp_path, code, {"prompt": "Go.", "model": [step]}).trace
    assert (trace.settle_phase, list(trace.files)) == ("interrupted", ["started"])


def test_every_kind_of_change_to_the_workspace_is_seen(tmp_path):
    (tmp_path / "outside").write_text("not to be read")
    code = f"""
        os.remove("gone"); os.chmod("run.sh", 0o755); os.makedirs("empty"); os.makedirs("d/cache"); os.mkfifo("pipe")
        os.symlink({str(tmp_path / "outside")!r}, "link"); os.symlink("loop", "loop")
        open("crlf", "wb").write(b"a\\r\\n"); open("bin", "wb").write(b"\\xff"); open("d/cache/x", "w"); open("same", "w").write("s")
    """
    files = {"gone": "g", "run.sh": "r", "same": "s", "crlf": "a\n"}
    changes = record(tmp_path, code, HELLO | {"files": files}, ignore=["d/cache"]).trace.files
    assert {path: (each.change, each.kind, each.text, each.executable) for path, each in changes.items()} == {
        "bin": ("created", "file", None, False),
        "crlf": ("changed", "file", "a\r\n", False),
        "empty": ("created", "folder", None, False),
        "gone": ("deleted", "file", None, False),
        "link": ("created", "link", "<ROOT>/outside", False),
        "loop": ("created", "link", "loop", False),
        "pipe": ("created", "special", None, False),
        "run.sh": ("changed", "file", "r", True),
    }
    assert changes["bin"].sha256.startswith("a8100ae6")


def test_an_agent_that_deletes_its_workspace_still_gets_a_trace(tmp_path):
    code = "import shutil; shutil.rmtree(os.getcwd())"
    trace = record(tmp_path, code, {"files": {"a": "x"}, "turns": [HELLO, HELLO]}).trace
    assert trace.files["a"].change == "deleted"


def test_long_output_is_drained_and_its_middle_still_counts(tmp_path):
    code = "sys.stderr.write('e' * 2**24); sys.stdout.buffer.write(b'x' * 2**23 + prompt.encode() + b'x' * 2**23 + b'\\xff')"
    a, b = (record(tmp_path, code, HELLO | {"prompt": prompt}).trace.final_text for prompt in "ab")
    assert a != b
    assert len(a) < 9 * 2**20
    assert a.endswith("x\udcff")


def test_a_request_that_is_not_json_is_evidence_and_uses_no_step(tmp_path):
    trace = record(tmp_path, "post(b'{oops'); print(loop())").trace
    assert [request.served for request in trace.requests] == ["refused: The body is not valid JSON.", "reply"]


def test_side_calls_are_answered_and_counted_apart(tmp_path):
    code = "print(ask([{'role': 'system', 'content': 'Write a title.'}, *messages])['content'], loop())"
    recording = record(tmp_path, code, side_calls=[{"name": "title", "system": "a title", "reply": "T"}])
    assert (recording.trace.final_text, len(recording.trace.requests), recording.side_calls) == (
        "T Hello.",
        1,
        {"title": 1},
    )


def test_a_pattern_gives_error_flags_where_the_wire_has_none(tmp_path):
    flags = [
        record(tmp_path, SOUND, ECHO, **own).trace.tool_calls[0].is_error
        for own in ({}, {"tool_error": "^one"}, {"tool_error": "^E"})
    ]
    assert flags == [None, True, False]


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("no-such-program", "was not found on PATH"),
        ("{root}/agent.py", "is not executable"),
        ("./agent.py", 'Write "{root}/agent.py"'),
    ],
)
def test_a_program_that_cannot_start_is_the_users_error(tmp_path, program, message):
    with pytest.raises(ParityError) as error:
        record(tmp_path, "", command=[program])
    assert message in str(error.value)


def test_a_run_leaves_no_folder_or_descriptor(tmp_path):
    record(tmp_path, SOUND)
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    code = "os.makedirs('a/b'); os.chmod('a', 0o500); print(os.getcwd(), file=sys.stderr)"
    workspace = record(tmp_path, code).launches[0].stderr.strip()
    assert not os.path.exists(os.path.dirname(workspace))  # noqa: PTH110, PTH120
    assert len(os.listdir("/dev/fd")) == before  # noqa: PTH208


def test_the_folder_of_an_agent_outside_the_project_is_masked(tmp_path):
    (tmp_path / "project").mkdir()
    command = agent_command(tmp_path / "elsewhere.py", "print(__file__)")
    assert record(tmp_path / "project", "", command=command).trace.final_text == "<AGENT>/elsewhere.py"
