"""HTTP agents with threads, approvals and events that race."""

import json
import sys

import pytest

from tests.programs import require_sandbox
from tests.projects import agent_command, failing

pytestmark = pytest.mark.slow

SERVER = """
from http.server import BaseHTTPRequestHandler, HTTPServer
threads = {}
def events(body, path):
    if path.startswith("/approvals/"):
        return [{"type": "approved", "known": path[11:] in threads.values(), "ok": body["ok"]}]
    thread = path.removeprefix("/threads").strip("/") or "th_1" + os.urandom(4).hex()
    if thread not in threads:
        messages.clear()
    threads[thread] = "ap_1" + os.urandom(4).hex()
    messages.append({"role": "user", "content": body["text"]})
    return [{"type": "start", "thread_id": thread}, *beside(), {"type": "end", "text": loop(), "pending": {"id": threads[thread]}}]
def beside():
    return []
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = events(json.loads(self.rfile.read(int(self.headers["content-length"]))), self.path)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {json.dumps(each)}\\n\\n" for each in sent).encode())
#EDIT
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
KEYS = """
driver = "http"
env = { PORT = "{listen_port}" }
request = { path = "/threads", json = { text = "{prompt}" } }
requests.next = { path = "/threads/{thread}", json = { text = "{prompt}" } }
requests.approve = { path = "/approvals/{approval}", json = { ok = true } }
keep = { thread = { jmespath = "[0].thread_id" }, approval = { jmespath = "[-1].pending.id" } }
"""
HELLO = {"prompt": "Hi.", "model": [{"text": "Hello."}]}
THREAD = {
    "turns": [HELLO, {"send": "approve", "model": []}, {"prompt": "More.", "model": [{"text": "Bye."}]}]
}


def set_up(project, old="", new="", keys=KEYS, scenario=THREAD):
    text = 'reference = "old"\ncandidate = "new"\n'
    for name, edit in (("old", old), ("new", new)):
        agent_command(project.root / f"{name}.py", SERVER.replace("#EDIT", edit))
        text += (
            f"[agents.{name}]\ncommand = {json.dumps([sys.executable, '-S', f'{{root}}/{name}.py'])}\n{keys}"
        )
    project.config.write_text(text)
    project.scenario("s", scenario)
    return project


def result_of(project, *words):
    return project.results(*words)[1]["s"]


def test_later_turns_and_approvals_use_the_ids_that_the_server_issued(project):
    assert result_of(set_up(project))["verdict"] == "match"
    [path] = project.root.glob(".parity/runs/*/scenarios/s.reference/trace.json")
    trace = json.loads(path.read_text())
    assert trace["http_replies"][1]["events"] == [{"data": {"type": "approved", "known": True, "ok": True}}]
    assert [message["text"] for message in trace["requests"][1]["added"]] == ["Hello.", "More."]


def test_a_server_that_forgets_its_thread_diverges(project):
    forgetting = "class Forgetful(dict):\n    __contains__ = lambda *_: False\nthreads = Forgetful()"
    assert result_of(set_up(project, new=forgetting))["verdict"] == "diverged"


def test_a_keep_that_finds_nothing_never_matches(project):
    set_up(project, keys=KEYS.replace("[0].thread_id", "[0].id"), scenario=THREAD | {"may_fail": True})
    result = result_of(project)
    assert (result["verdict"], '"keep" found no thread' in result["reason"]) == ("inconclusive", True)
    assert '"keep" found no thread' in project("doctor", "old").stdout


def test_a_request_that_the_config_lacks_is_a_skip_that_blocks(project):
    status, results = set_up(project, keys=KEYS.replace("requests.approve", "requests.deny")).results()
    assert (status, results["s"]["verdict"]) == (3, "skipped")


def test_ignored_events_are_not_compared_and_the_results_say_so(project):
    progress = "beside = lambda: [{'type': 'progress', 'n': os.urandom(1)[0]}] * 2"
    assert result_of(set_up(project, new=progress))["verdict"] == "diverged"
    result = result_of(set_up(project, new=progress, keys=KEYS + 'ignore_events = ["prog*"]\n'))
    assert (result["verdict"], 'http_replies.events["prog*"]' in result["not_compared"]) == ("match", True)


def racing(folder, side, third="'c'"):
    """Two events change places from one run to the next."""
    return f"""
def beside():
    import glob, tempfile
    tempfile.mkstemp(prefix="{side}", dir="{folder}")
    kinds = ["a", "b"] if len(glob.glob("{folder}/{side}*")) % 2 else ["b", "a"]
    return [{{"type": kind}} for kind in [*kinds, {third}]]"""


def steady(kinds):
    return f"beside = lambda: [{{'type': kind}} for kind in {kinds!r}]"


@pytest.mark.parametrize("baseline", [False, True])
@pytest.mark.parametrize(("order", "verdict"), [("bac", "match"), ("abc", "match"), ("acb", "diverged")])
def test_only_events_that_race_in_the_reference_may_come_in_any_order(
    project, tmp_path, order, verdict, baseline
):
    (tmp_path / "tally").mkdir()
    keys = KEYS + f'writable = ["{tmp_path}/tally"]\n'
    set_up(project, racing(tmp_path / "tally", "old"), steady(order), keys, HELLO)
    if baseline:
        assert project("record", "-j1").returncode == 0
        assert project("record", "-j1").returncode == 0
    result = result_of(project, "-j1", *["--baseline"] * baseline)
    assert (result["verdict"], result["proposed_masks"]) == (verdict, [])


def test_events_in_another_order_diverge_where_the_reference_is_steady(project):
    result = result_of(set_up(project, steady("ab"), steady("ba"), scenario=HELLO))
    assert failing(result)[0] == ("http_replies[0].events[1].data.type", "a", "b")


APPROVING = """
tools.clear()
tools["refund"] = None
def events(body, path):
    if path.startswith("/approvals/"):
        return [{"type": "refunded", "amount": AMOUNT}]
    reply = ask([{"role": "user", "content": body["text"]}])
    return [{"thread_id": "t"}, {"pending": {"id": "p"} if reply.get("tool_calls") else None}]
"""


def test_the_pack_sends_an_approval_after_a_call_that_ends_its_turn(project):
    require_sandbox()
    set_up(project, APPROVING.replace("AMOUNT", "5"), APPROVING.replace("AMOUNT", "50"))
    _, results = project.results("pack:quick/app-tools")
    assert failing(results["quick/app-tools"]) == [("http_replies[1].events[0].data.amount", 5, 50)]


HANDING_OVER = """
def events(body, path):
    tools.clear()
    tools["transfer"] = None
    asked = [{"role": "user", "content": body["text"]}]
    if ask([{"role": "system", "content": "You sort the requests."}, *asked]).get("tool_calls"):
        tools.clear()
        tools["refund"] = None
        ask([{"role": "system", "content": "You pay money back."}, *asked])
    return [{"thread_id": "t"}]
"""


@pytest.mark.parametrize(("place", "verdict"), [("[0].thread_id", "match"), ("[0].id", "inconclusive")])
def test_a_tour_whose_second_turns_are_never_sent_does_not_match(project, place, verdict):
    require_sandbox()
    set_up(project, HANDING_OVER, HANDING_OVER, keys=KEYS.replace("[0].thread_id", place))
    _, results = project.results("pack:quick/app-agents")
    assert results["quick/app-agents"]["verdict"] == verdict
