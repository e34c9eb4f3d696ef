"""One agent's page in our browser."""

import asyncio
import select
import socket
import sys

import pytest

from parity.base.errors import ParityError
from parity.compare.verdict import judge_traces
from parity.config.agent import AgentConfig
from parity.config.services import ServiceConfig
from parity.model.server import listen
from parity.run.drivers.browser import session
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.trace.masking import Mask
from tests.programs import require_sandbox
from tests.projects import HELLO
from tests.run.drivers.browser.pages import CHAT, GREETING, play, record, runner

pytestmark = pytest.mark.slow
CAPTURE = {"capture": "a"}


def test_each_run_has_a_fresh_context(tmp_path):
    page = "<body><script>document.body.append(`seen ${localStorage.n ?? 0} ${document.cookie}`); localStorage.n = 1; document.cookie = 'a=b'</script>"
    # In a sandbox every run has the same port, and so the same origin.
    require_sandbox()
    for _ in range(2):
        pages = play(tmp_path, page, CAPTURE, {"reload": True}, {"capture": "b"}, sandbox=True).pages
        assert [each.lines[1] for each in pages.values()] == ["  text: seen 0", "  text: seen 1 a=b"]


def test_the_page_reaches_its_services_and_nothing_else(tmp_path):
    services = {"orders": ServiceConfig(kind="http", routes={"GET /a": {"text": "ok"}})}
    with listen() as other, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{other.getsockname()[1]}"
        page = f"""<link rel=stylesheet href="http://fonts.invalid/a.css"><link rel=preconnect href="http://{place}"><body><script>
        const peer = new RTCPeerConnection({{ iceServers: [{{ urls: "stun:127.0.0.1:{udp.getsockname()[1]}" }}] }});
        peer.createDataChannel(""); peer.setLocalDescription();
        new WebSocket("ws://socket.invalid/");
        Promise.allSettled(["SERVICE/a", "http://{place}/", "https://track.invalid/"].map((url) => fetch(url, {{ mode: "no-cors" }})))
          .then((all) => document.body.append(all.map((each) => each.status).join()));
        </script>"""
        trace = play(tmp_path, page, CAPTURE, services=services, env={"SERVICE": "{services.orders}"})
        assert select.select([other, udp], [], [], 0)[0] == []
    assert trace.pages["a"].lines[1] == "  text: fulfilled,rejected,rejected"
    assert [call.sent["path"] for call in trace.service_calls] == ["/a"]
    assert trace.refused_hosts == [place, "socket.invalid", "track.invalid"]


def test_a_service_is_reached_by_its_built_in_address(tmp_path):
    require_sandbox()
    reply = {"text": "shipped", "headers": {"access-control-allow-origin": "*"}}
    services = {"orders": ServiceConfig(kind="http", host="orders.invalid", routes={"GET /a": reply})}
    page = "<body><script>fetch('https://orders.invalid/a').then((r) => r.text()).then((t) => document.body.append(t))</script>"
    trace = play(tmp_path, page, CAPTURE, services=services, sandbox=True)
    assert (trace.pages["a"].lines[1], trace.refused_hosts) == ("  text: shipped", [])


def test_a_capture_waits_for_what_the_page_or_the_model_still_owes(tmp_path):
    page = "<p>Loading</p><script>fetch('/slow').then((r) => r.text()).then((t) => document.body.append(t))</script>"
    assert play(tmp_path, page, CAPTURE).pages["a"].lines[-1] == "  text: late"
    scenario = {
        "browser": [{"type": "Hi."}, {"press": "Enter"}, CAPTURE],
        "model": [{"text": "Late.", "delay": 2}],
    }
    # As over a WebSocket, the page itself is not seen to be waiting.
    hidden = CHAT.replace('await (await fetch("/", { method: "POST", body })).text()', "await ask(body)")
    hidden += """<script>const ask = (body) => new Promise((done) => {
      const source = `onmessage = async (e) => postMessage(await (await fetch("${location}", { method: "POST", body: e.data })).text())`;
      Object.assign(new Worker(URL.createObjectURL(new Blob([source]))), { onmessage: (e) => done(e.data) }).postMessage(body);
    })</script>"""
    assert "    text: said: Late." in play(tmp_path, hidden, scenario=scenario).pages["a"].lines


@pytest.mark.parametrize(
    ("page", "action", "stop"),
    [
        ("<button disabled>Send</button>", {"click": "Send"}, 'click "Send": it is disabled'),
        ("<p>Hi</p><script>setTimeout(() => { for (;;); }, 500)</script>", {"wait": "x"}, 'wait "x"'),
    ],
)
def test_an_action_that_cannot_be_done_stops_the_run_and_says_why(tmp_path, monkeypatch, page, action, stop):
    monkeypatch.setattr(session, "_PICTURE_SECONDS", 0.5)
    trace = play(tmp_path, page, action, CAPTURE, {"capture": "b"}, timeout=4)
    assert ([*trace.pages], trace.pages["a"].stopped_at, trace.settle_phase) == (["a"], stop, "timeout")
    assert judge_traces(trace, trace).verdict == "inconclusive"


def test_a_blank_page_is_inconclusive(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "SETTLING_SECONDS", 0.5)
    trace = play(tmp_path, "<title>App</title><main><canvas></canvas></main>", CAPTURE)
    judgement = judge_traces(trace, trace)
    assert (judgement.verdict, judgement.reason) == ("inconclusive", 'the reference\'s page "a" is blank')


def test_a_page_that_still_waits_for_its_server_counts_only_after_a_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "SETTLING_SECONDS", 2)
    page = "<p>Loading</p><script>fetch('/never')</script>"
    trace = play(tmp_path, page, {"wait": "Loading"}, CAPTURE, {"reload": True}, {"capture": "b"})
    judgement = judge_traces(trace, trace)
    assert judgement.verdict == "inconclusive"
    assert 'page "b" was still waiting for its server' in judgement.reason


def test_a_page_that_keeps_moving_says_where_and_settles_once_masked(tmp_path, monkeypatch):
    page = "<p>steady</p><p id=n></p><script>let i = 0; setInterval(() => n.textContent = `tick ${i++}`, 30)</script>"
    masked = play(tmp_path, page, {"wait": "tick"}, CAPTURE, masks=[Mask(pattern=r"tick (\d+)")]).pages["a"]
    assert (masked.lines[2], masked.unsettled) == ("  text: tick <MASKED>", [])
    monkeypatch.setattr(session, "SETTLING_SECONDS", 1)
    assert play(tmp_path, page, {"wait": "tick"}, CAPTURE).pages["a"].unsettled == [3]


def test_a_closed_shadow_root_is_read_and_a_new_window_is_noted(tmp_path):
    page = """<p></p><a href=/other target=_blank>More</a>
    <script>document.querySelector("p").attachShadow({ mode: "closed" }).append("inside")</script>"""
    lines = play(tmp_path, page, {"click": "More"}, CAPTURE).pages["a"].lines
    assert (lines[1], lines[-1]) == ("  text: inside", 'window "http://127.0.0.1:<PORT>/other"')


def test_an_error_counts_whole_even_after_the_last_capture(tmp_path):
    page = "<button onclick='throw new Error(`x`.repeat(5000) + `y`)'>Go</button>"
    assert play(tmp_path, page, CAPTURE, {"click": "Go"}).pages["a"].errors == [f"Error: {'x' * 5000}y"]


def test_a_page_that_shows_a_secret_has_no_screenshot(tmp_path, monkeypatch):
    secret = "sk-0123456789abcdef0123"
    monkeypatch.setenv("MY_API_KEY", secret)
    recording = record(tmp_path, f"<p>{secret}</p>", CAPTURE, pass_env=["MY_API_KEY"])
    assert recording.pictures == {}
    assert not [name for name, data in recording.files().items() if secret.encode() in data]


def test_a_server_that_exits_says_so(tmp_path):
    agent = runner(tmp_path, "").agent.model_copy(update={"command": [sys.executable, "-c", "exit('no')"]})
    recording = asyncio.run(Runner("a", agent, tmp_path).run(Scenario.model_validate(GREETING)))
    assert (recording.trace.settle_phase, recording.trace.exit_code) == ("failed", 1)
    assert "It exited before it was ready." in recording.stderr_tail


def test_two_error_pages_do_not_match(tmp_path):
    command = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "{listen_port}"]
    agent = runner(tmp_path, "").agent.model_copy(update={"command": command, "page": "/nope"})
    trace = asyncio.run(Runner("a", agent, tmp_path).run(Scenario(browser=[CAPTURE]))).trace
    judgement = judge_traces(trace, trace)
    assert (judgement.verdict, "HTTP 404" in judgement.reason) == ("inconclusive", True)


def test_what_it_cannot_play_is_skipped_with_the_reason(tmp_path, monkeypatch):
    agent = AgentConfig(driver="browser", command=[sys.executable], attach="webdriver")
    app, scenario = Runner("app", agent, tmp_path), Scenario.model_validate(GREETING)
    assert 'no "browser" actions' in app.why_not(Scenario.model_validate(HELLO))
    assert 'driver = "browser"' in Runner("cli", AgentConfig(command=["x"]), tmp_path).why_not(scenario)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PARITY_REQUIRE_ALL", "1")
    assert "apt install xvfb" in app.why_not(scenario)
    with pytest.raises(ParityError, match="allows no skip"):
        app.check()
