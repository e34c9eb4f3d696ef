import pytest

from parity.model import kept_requests, player
from parity.run import recording
from tests.faults.confined import by_prompt, results, verdicts
from tests.projects import HELLO, record

pytestmark = pytest.mark.slow

CONNECT = (
    "socket.create_connection(('127.0.0.1', int(os.environ['OPENAI_BASE_URL'].split(':')[2].split('/')[0])))"
)
HUGE = f"""
import contextlib, threading
def send(connection):
    with contextlib.suppress(OSError):
        connection.sendall(b'POST /v1/chat/completions HTTP/1.0\\r\\ncontent-length: 999999999\\r\\n\\r\\n')
        for _ in range(65): connection.sendall(b' ' * 2**20)
        connection.recv(1)
threads = [threading.Thread(target=send, args=[{CONNECT}]) for _ in range(8 if side == 'new' else 0)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
"""


def test_bad_requests_get_a_verdict_in_little_memory_and_harm_no_other(project):
    faults = {
        "huge at once": HUGE,
        "many values": "post(b'[' + b'{},' * 9_000_000 + side.encode())",
        "invalid for ever": "while side == 'new': post(b'{')",
        "not http": f"c = {CONNECT}; c.sendall(b'GET / HTTP/1.1\\r\\n\\0\\r\\n\\r\\n'); assert b' 400 ' in c.recv(99)",
        "sound": "",
    }
    found = results(by_prompt(project, faults, HELLO), megabytes=500)
    assert verdicts(found) == {
        "huge at once": "diverged",
        "many values": "inconclusive",
        "invalid for ever": "diverged",
        "not http": "match",
        "sound": "match",
    }
    assert "too large" in found["many values"]["reason"]
    assert found["invalid for ever"]["candidate_run"]["settle_phase"] == "runaway"


def test_an_agent_that_never_reads_its_reply_times_out(tmp_path):
    code = f"""
        body = json.dumps({{"model": "m", "messages": messages}}).encode()
        connection = {CONNECT}
        connection.sendall(b"POST /v1/chat/completions HTTP/1.0\\r\\ncontent-length: %d\\r\\n\\r\\n" % len(body) + body)
        import time; time.sleep(300)
    """
    trace = record(tmp_path, code, HELLO | {"model": [{"text": " " * 8_000_000}]}, timeout=1.5).trace
    assert (trace.settle_phase, len(trace.requests)) == ("timeout", 1)


def test_what_is_kept_of_unknown_paths_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "_MAX_RAW_BYTES", 100_000)
    run = record(tmp_path, "for n in range(300): post(b'', f'/{n}' + 'x' * 4000)\nprint(loop())")
    assert run.trace.final_text == "Hello."
    assert len("".join(run.unknown_paths)) < 25_000
    assert len("".join(run.raw_requests)) < 110_000


def test_a_script_that_repeats_without_end_keeps_a_bounded_history(tmp_path, monkeypatch):
    monkeypatch.setattr(kept_requests, "_MAX_KEPT_BYTES", 100_000)
    code = "while ask([{'role': 'user', 'content': os.urandom(10_000).hex()}]): pass"
    trace = record(tmp_path, code, HELLO | {"model": [{"text": "More.", "repeat": 10**30}]}).trace
    assert [request.served for request in trace.requests] == ["reply"] * 5 + [f"refused: {player.TOO_LARGE}"]
