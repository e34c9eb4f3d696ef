"""Agents that are HTTP services: their answers, sessions and ends."""

import pytest

from tests.programs import require_sandbox
from tests.run.services.shops import DONE, ONE_CALL, ORDERS, WORK, failing, tool

pytestmark = pytest.mark.slow

HELLO = {"prompt": "Hi.", "model": [{"text": "Hello there."}]}
ADA = {"session": "ada", "prompt": "My card ends in 42.", "model": [DONE]}
BOB = {"session": "bob", "prompt": "Hello from Bob.", "model": [{"text": "Hi, Bob."}]}


def answering(kind, pieces, status=200):
    return f"def respond(body):\n    text = chat(body['session'], body['message'])\n    return {status}, {kind!r}, {pieces}"


def sse(events):
    return answering("text/event-stream", f"['data: ' + json.dumps(e) + '\\r\\n\\r\\n' for e in {events}]")


@pytest.mark.parametrize("sandbox", [False, True])
def test_one_process_takes_every_turn(run, sandbox):
    if sandbox:
        require_sandbox()
    scenario = {"turns": [ONE_CALL, HELLO]}
    trace = run(
        tool("return orders('/a')[1]"),
        scenario,
        ORDERS,
        sandbox=sandbox,
        final_text={"jmespath": "[0].reply"},
    )
    assert [(end.settle_phase, end.final_text) for end in trace.endings] == [
        ("completed", "Done."),
        ("completed", "Hello there."),
    ]
    assert trace.http_replies[0] == {
        "status": 200,
        "content_type": "application/json",
        "json": {"reply": "Done."},
    }
    assert (trace.tool_calls[0].result, [each.dropped for each in trace.requests]) == (
        '{"ok":true}',
        [[]] * 3,
    )


@pytest.mark.parametrize(
    ("new", "found"),
    [
        (answering("application/json; charset=utf-8", "[json.dumps({'reply': text}, indent=2)]"), []),
        (
            answering("application/json", "[json.dumps({'reply': text})]", 201),
            [("http_replies[0].status", 200, 201)],
        ),
        (
            answering("application/json", "[json.dumps({'reply': text, 'n': 1})]"),
            [("http_replies[0].json.n", None, 1)],
        ),
        (answering("application/json", "['{}']", 500), [("settle_phase", "completed", "failed")]),
    ],
)
def test_status_and_body_are_compared_and_a_slip_is_one_finding(compare, new, found):
    assert failing(compare("", new, HELLO)) == found


def test_where_a_stream_cuts_its_text_is_no_difference_but_its_events_are(compare):
    by_letter = sse("[*({'type': 'text-delta', 'delta': c} for c in text), {'type': 'finish'}]")
    whole = "[{'type': 'text-delta', 'delta': text}, {'type': 'finish'}]"
    assert compare(by_letter, sse(whole), HELLO).verdict == "match"
    assert failing(compare(by_letter, sse(whole + "[:1]"), HELLO)) == [
        ("http_replies[0].events[1]", {"data": {"type": "finish"}}, None)
    ]


def test_two_whole_messages_are_not_one(compare):
    two, one = sse("[{'text': text[:5]}, {'text': text[5:]}]"), sse("[{'text': text}]")
    assert compare(two, one, HELLO).verdict == "diverged"


def test_final_text_is_picked_from_ndjson(run):
    lines = answering("application/x-ndjson", "['{\"n\": 1}\\n', json.dumps({'reply': text})]")
    assert run(lines, HELLO, final_text={"jmespath": "[-1].reply"}).final_text == "Hello there."


def test_one_users_history_in_anothers_session_is_named(compare):
    leaky = "own = chat\ndef chat(session, prompt): return own('all', prompt)"
    [finding] = compare("", leaky, {"turns": [ADA, BOB]}).findings
    assert finding.summary == 'in the session "bob", the candidate showed the model messages of "ada"'


def test_a_leak_through_the_system_prompt_fails_too(compare):
    leaky = """
    own, seen = chat, []
    def chat(session, prompt):
        global SYSTEM
        SYSTEM = " ".join(["You help customers.", *seen])
        seen.append(prompt)
        return own(session, prompt)
    """
    assert "My card ends in 42." in str(failing(compare("", leaky, {"turns": [ADA, BOB]})))


def test_a_restart_shows_history_that_is_only_in_memory(compare):
    saved = """
    store, own = os.environ["HOME"] + "/history", chat
    histories = json.load(open(store)) if os.path.exists(store) else {}
    def chat(session, prompt):
        text = own(session, prompt)
        with open(store, "w") as file:
            json.dump(histories, file)
        return text
    """
    assert compare(saved, "", {"turns": [ADA, ADA | {"prompt": "More."}]}).verdict == "match"
    [(path, _, lost)] = failing(
        compare(saved, "", {"turns": [ADA, BOB, ADA | {"prompt": "More.", "restart": True}]})
    )
    assert (path, "My card ends in 42." in lost) == ("requests[2].dropped", True)


OVERLAP = {"turns": [ADA | {"model": [WORK, DONE]}, BOB | {"model": [WORK, DONE], "overlap": True}]}
OWN_USER = tool("return orders('/refund', {'user': session})[0]")


def test_turns_that_overlap_show_state_that_is_shared(compare):
    shared = "own = chat\ndef chat(session, prompt):\n    global user; user = session\n    return own(session, prompt)\n"
    shared += tool("return orders('/refund', {'user': user})[0]")
    assert failing(compare(OWN_USER, shared, OVERLAP, ORDERS)) == [
        ("services.orders[0].json.user", "ada", "bob")
    ]


def test_a_service_that_takes_turns_one_at_a_time_matches_with_a_note(compare):
    locked = "own, lock = chat, threading.Lock()\ndef chat(*words):\n    with lock: return own(*words)\n"
    comparison = compare(OWN_USER, locked + OWN_USER, OVERLAP, ORDERS)
    assert comparison.verdict == "match"
    assert [(each.level, each.summary) for each in comparison.findings] == [
        ("note", "how turns 1 and 2 were run")
    ]


def test_work_just_after_the_response_is_seen(compare):
    late = tool("threading.Timer(0.05, orders, ['/mail', {}]).start()", "return 'ok'")
    assert [path for path, *_ in failing(compare(late, "", services=ORDERS))] == ["services.orders[0]"]


def test_a_service_that_never_gets_ready_gets_a_verdict(compare):
    stuck = "time.sleep(999)"
    comparison = compare("", stuck, {"turns": [HELLO, HELLO]}, timeout=3)
    assert (comparison.verdict, failing(comparison)[0]) == (
        "diverged",
        ("turns[0].settle_phase", "completed", "timeout"),
    )
    assert "It never got ready: nothing answered" in str(comparison)
    assert compare(stuck, "", HELLO, timeout=1).verdict == "inconclusive"


def test_ready_waits_for_its_path(run):
    late = """
    began = time.time()
    def get(self):
        self.send_response(200 if time.time() - began > 0.5 else 503)
        self.end_headers()
    Handler.do_GET = get
    """
    assert (
        run(late + "def work(session): return time.time() - began > 0.5", ready="/health")
        .tool_calls[0]
        .result
        == "True"
    )
    assert run("", ready="/health", timeout=1).settle_phase == "timeout"


def test_a_service_that_dies_in_a_turn_stays_down_until_a_restart(run):
    trace = run(tool("os._exit(7)"), {"turns": [ONE_CALL, HELLO, HELLO | {"restart": True}]})
    assert [(end.settle_phase, end.exit_code) for end in trace.endings] == [
        ("failed", 7),
        ("failed", None),
        ("completed", None),
    ]


def test_a_flood_of_calls_or_an_endless_response_is_stopped(run, compare):
    flood = tool("while True: list(pool.map(orders, ['/a'] * 50))")
    trace = run(flood, services=ORDERS)
    assert (trace.settle_phase, len(trace.service_calls)) == ("runaway", 1000)
    endless = answering("text/plain", "iter(lambda: 'x' * 65536, None)")
    assert failing(compare("", endless, HELLO)) == [("settle_phase", "completed", "runaway")]
    assert compare(endless, endless, HELLO | {"may_fail": True}).verdict == "inconclusive"


@pytest.mark.parametrize(("signal", "dropped"), [("sigint", []), ("kill", [0])])
def test_an_interrupt_is_a_hang_up_or_a_kill(run, signal, dropped):
    trace = run("", {"turns": [{"prompt": "One.", "model": [{"interrupt": signal}]}, HELLO]})
    assert [end.settle_phase for end in trace.endings] == ["interrupted", "completed"]
    assert trace.requests[1].dropped == dropped
