"""Opening a session, and each way in which one ends."""

import gc
import sys
import warnings

import pytest

from parity.base.errors import ParityError
from parity.config.agent import AgentConfig
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from tests.programs import require_sandbox
from tests.projects import HELLO, record
from tests.run.drivers.acp.agents import phases, record_acp, turns

pytestmark = pytest.mark.filterwarnings("error")
KILLED = {"turns": [{"prompt": "Wait.", "model": [{"interrupt": {"signal": "kill", "after": 0}}]}, HELLO]}
SIGN_IN = """
handlers["initialize"] = lambda params: {"protocolVersion": 1, "authMethods": %r}
handlers["authenticate"] = lambda params: {}
def new(params):
    if heard[-2]["params"] != {"methodId": "key"}:
        raise Refusal(-32000, "Sign in first.")
    return {"sessionId": "s"}
handlers["session/new"] = new
"""
BROWSER = {"id": "oauth", "name": "Log in"}


@pytest.fixture(scope="module", autouse=True)
def no_garbage_from_other_tests():
    with warnings.catch_warnings(action="ignore"):
        gc.collect()


@pytest.fixture(autouse=True)
def nothing_is_logged(caplog):
    yield
    # A task that failed unseen is logged only when it is collected.
    gc.collect(0)
    assert caplog.get_records("call") + caplog.records == []


@pytest.mark.parametrize("sandbox", [False, True])
def test_all_turns_go_to_one_process_and_one_session(tmp_path, sandbox):
    if sandbox:
        require_sandbox()
    code = "def turn(): say(' '.join(each['method'] for each in heard))"
    trace = record_acp(tmp_path, code, turns([], []), sandbox=sandbox).trace
    assert trace.final_text == "initialize session/new session/prompt session/prompt"


def test_what_it_stores_when_stdin_closes_is_seen(tmp_path):
    code = "import atexit; atexit.register(lambda: open('saved', 'w').close())"
    assert list(record_acp(tmp_path, code).trace.files) == ["saved"]


def test_an_agent_that_outlives_its_stdin_has_still_completed(tmp_path, monkeypatch):
    monkeypatch.setattr("parity.run.drivers.acp.session._EXIT_SECONDS", 0.05)
    trace = record_acp(tmp_path, "threading.Thread(target=threading.Event().wait).start()").trace
    assert (trace.settle_phase, trace.exit_code) == ("completed", None)


def test_it_signs_in_with_a_key_and_in_no_other_way(tmp_path):
    methods = [BROWSER, {"id": "key", "name": "Use an API key"}]
    assert record_acp(tmp_path, SIGN_IN % methods).trace.final_text == "Hello."
    refused = record_acp(tmp_path, SIGN_IN % [BROWSER])
    assert refused.trace.settle_phase == "failed"
    assert 'none of its methods takes an API key: ["oauth"]' in refused.stderr_tail


def test_the_clients_files_are_refused(tmp_path):
    code = "def turn(): say(str(request('fs/read_text_file', path='a')['error']['code']))"
    recording = record_acp(tmp_path, code)
    assert recording.trace.final_text == "-32601"
    assert "called fs/read_text_file" in recording.stderr_tail


def test_an_error_fails_its_turn_and_the_session_goes_on(tmp_path):
    recording = record_acp(tmp_path, "", {"turns": [{"prompt": "Go.", "model": [{"status": 500}]}, HELLO]})
    assert phases(recording.trace) == ["failed", "completed"]
    assert recording.trace.stop_reason == ["error -32603", "end_turn"]
    assert "The model failed." in recording.stderr_tail


def test_the_session_goes_on_after_an_interrupt(tmp_path):
    waits = {"prompt": "Wait.", "model": [{"interrupt": {"after": 0}}]}
    trace = record_acp(tmp_path, "", {"turns": [waits, HELLO]}).trace
    assert (phases(trace), trace.stop_reason) == (["interrupted", "completed"], ["cancelled", "end_turn"])


def test_after_a_kill_the_session_is_loaded_and_its_replay_is_not_counted(tmp_path):
    code = """
    handlers["initialize"] = lambda params: {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
    handlers["session/load"] = lambda params: update("tool_call", toolCallId="old") or say("Old.")
    def turn(): say(f"{loop()} {heard[1]['method']} {heard[1]['params']['sessionId']}")
    """
    trace = record_acp(tmp_path, code, KILLED).trace
    assert [(end.settle_phase, end.exit_code, end.final_text) for end in trace.endings] == [
        ("interrupted", -9, ""),
        ("completed", None, "Hello. session/load s"),
    ]
    assert trace.tool_updates == []


def test_after_a_kill_an_agent_that_can_only_resume_is_resumed(tmp_path):
    code = """
    offers = {"sessionCapabilities": {"resume": {}}}
    handlers["initialize"] = lambda params: {"protocolVersion": 1, "agentCapabilities": offers}
    handlers["session/resume"] = lambda params: {}
    def turn(): say(f"{loop()} {heard[1]['method']} {heard[1]['params']['sessionId']}")
    """
    assert record_acp(tmp_path, code, KILLED).trace.final_text == "Hello. session/resume s"


def test_after_a_kill_an_agent_that_cannot_load_fails(tmp_path):
    recording = record_acp(tmp_path, "", KILLED)
    assert phases(recording.trace) == ["interrupted", "failed"]
    assert "does not offer session/load" in recording.stderr_tail


@pytest.mark.parametrize(
    ("code", "phase", "exit_code", "words"),
    [
        (
            "def turn(): print('Oh no', file=sys.stderr); os._exit(3)",
            "failed",
            3,
            "Oh no\nparity: the agent ended",
        ),
        ("def turn(): os._exit(0)", "failed", 0, "ended before it answered session/prompt"),
        ("def turn(): os.kill(os.getpid(), 9)", "crashed", -9, "ended before it answered session/prompt"),
        ("def turn(): print('Loading...')", "failed", None, 'not an ACP message: "Loading..."'),
        ("def turn(): os.write(1, b'\\xff\\n')", "failed", None, "not an ACP message"),
        ("def turn(): print('[' * 100_000)", "failed", None, "[[[..."),
        ("def turn(): send(id=2, error='no')", "failed", None, "not an ACP message"),
        ("def turn():\n while True: os.write(1, b'x' * 2**20)", "failed", None, "over 64 MB"),
        ("handlers['session/prompt'] = lambda params: None", "failed", None, 'has no "stopReason"'),
        ("handlers['session/new'] = lambda params: []", "failed", None, 'has no "sessionId"'),
        (
            "handlers['initialize'] = lambda params: {'protocolVersion': 2}",
            "failed",
            None,
            "version 2, not 1",
        ),
        ("def no(params): raise Refusal(1, 'No.')\nhandlers['session/new'] = no", "failed", None, "No."),
        ('print(\'{"type": "init"}\')', "failed", None, "not an ACP message"),
        ("sys.exit('unknown option --acp')", "failed", 1, "in ACP mode?"),
        ("sys.stdin.read()", "timeout", -9, "was stopped before it answered initialize"),
    ],
)
def test_a_broken_agent_ends_every_turn_and_says_why(tmp_path, code, phase, exit_code, words):
    recording = record_acp(tmp_path, code, turns([], []), timeout=0.5 if phase == "timeout" else 60)
    assert phases(recording.trace) == [phase, "failed"]
    assert (recording.trace.endings[0].exit_code, len(recording.trace.stop_reason)) == (exit_code, 2)
    assert words in recording.stderr_tail


def test_requests_from_an_agent_that_has_closed_its_stdin_make_no_noise(tmp_path):
    code = "os.close(0)\nfor n in range(5000): send(id=n, method='_ping')\nsys.exit(4)"
    assert record_acp(tmp_path, code).trace.exit_code == 4


def test_a_program_that_cannot_start_is_the_users_mistake(tmp_path):
    (tmp_path / "agent").write_text("no program")
    (tmp_path / "agent").chmod(0o755)
    with pytest.raises(ParityError, match="Cannot start"):
        record(tmp_path, "", driver="acp", command=[str(tmp_path / "agent")])


def test_a_scenario_with_stdin_cannot_be_played(tmp_path):
    runner = Runner("port", AgentConfig(driver="acp", command=[sys.executable]), tmp_path)
    assert 'cannot be given "stdin"' in runner.why_not(Scenario(**HELLO, stdin=["y"]))
