"""Responses over a WebSocket, through OpenAI's own client."""

import json
import queue
import time
from functools import partial
from pathlib import Path

import pytest
from openai.types.responses.responses_server_event import ResponsesServerEvent
from pydantic import TypeAdapter
from websockets.exceptions import ConnectionClosedError, ConnectionClosedOK, InvalidStatus
from websockets.sync.client import connect

from parity.config.agent import SideCall
from parity.model import websocket
from parity.model.server import ServerHooks
from parity.testkit import TranscriptServer
from tests.model.played import READ, READING, TOOLS, failing, played, results_for, with_whole_history
from tests.programs import require, require_sandbox
from tests.projects import record

ENDINGS = ("response.completed", "response.incomplete", "response.failed", "error")
EVENT = TypeAdapter(ResponsesServerEvent)


def opened(served):
    url = f"ws://127.0.0.1:{served.port}/v1/responses"
    return connect(url, additional_headers={"authorization": "Bearer x"}, proxy=None)


def send(socket, **fields):
    socket.send(json.dumps({"type": "response.create", "model": "m", "input": "Hi."} | fields))


def receive(socket):
    events = [json.loads(socket.recv(10))]
    while events[-1]["type"] not in ENDINGS:
        events.append(json.loads(socket.recv(10)))
    return events


def ask(socket, **fields):
    send(socket, **fields)
    return receive(socket)


def text_of(events):
    return "".join(event["delta"] for event in events if event["type"] == "response.output_text.delta")


def id_of(events):
    return events[-1]["response"]["id"]


def over_websocket(client, prompt, warm_up=None, **settings):
    with client.responses.connect(websocket_connection_options={"proxy": None}) as connection:

        def create(**fields):
            connection.response.create(model="m", tools=TOOLS, **fields, **settings)
            return next(event for event in connection if event.type in ENDINGS).response

        if warm_up == "continued":
            warmed = create(input=prompt, generate=False)
            response = create(input=[], previous_response_id=warmed.id)
        else:
            if warm_up:
                create(input=warm_up, generate=False)
            response = create(input=prompt)
        while results_for(response):
            response = create(input=results_for(response), previous_response_id=response.id)
        return response.output_text


@pytest.mark.parametrize("store", [False, True])
@pytest.mark.parametrize("warm_up", [None, "continued", "Hi."])
def test_an_agent_on_a_websocket_matches_the_same_agent_on_http(store, warm_up):
    reference = played(partial(with_whole_history, store=store), READING)
    candidate = played(partial(over_websocket, store=store, warm_up=warm_up), READING)
    assert (candidate.final_text, candidate.request_params["transport"]) == ("Done.", "websocket")
    assert candidate.provider_refuses == {}
    assert failing(reference, candidate) == set()


def test_a_warm_up_that_holds_what_no_request_does_is_compared():
    candidate = played(partial(over_websocket, warm_up="The card number."))
    assert candidate.service_calls[0].sent["warm_up"] == [{"kind": "user", "text": "The card number."}]
    assert failing(played(over_websocket), candidate) == {"services.provider[0]"}


@pytest.mark.parametrize(
    "style", [{}, {"line_end": "cr", "comments": True}, {"line_end": "crlf", "split": "bytes"}]
)
def test_the_events_are_those_of_the_http_stream_and_have_the_sdks_types(model, style):
    step = {"reasoning": "Hm.", "text": "Grüße.", "calls": [READ]}
    with opened(model(step | {"stream": style})) as socket:
        events = ask(socket)
        warm_up = ask(socket, generate=False)
    assert (
        events == model(step).post("/v1/responses", {"model": "m", "input": "Hi.", "stream": True}).events()
    )
    assert warm_up[-1]["response"]["output"] == []
    for event in events + warm_up:
        EVENT.validate_python(event)


@pytest.mark.parametrize("body", [{}, {"body": "<html>Busy</html>"}])
def test_a_scripted_error_is_an_event_and_the_connection_lives_on(model, body):
    served = model({"status": 429, "headers": {"retry-after": "5"}} | body, {"text": "Now."})
    with opened(served) as socket:
        [error] = ask(socket)
        assert text_of(ask(socket)) == "Now."
    assert (EVENT.validate_python(error).status, error["headers"]) == (429, {"retry-after": "5"})
    assert served.player.exchanges[1].waited is False


@pytest.mark.parametrize(
    ("step", "ending"),
    [
        ({"text": "Half of it", "cut": "close"}, ConnectionClosedOK),
        ({"text": "Half of it", "cut": "reset"}, ConnectionClosedError),
        ({"raw": 'data: {"type": "response.created"}\n\n'}, ConnectionClosedOK),
    ],
)
def test_a_stream_without_its_end_ends_the_connection(model, step, ending):
    hung_up = []
    with opened(model(step, hooks=ServerHooks(on_hang_up=hung_up.append))) as socket, pytest.raises(ending):
        ask(socket)
    assert hung_up == []


def test_an_error_within_a_stream_and_a_delay(model):
    with opened(model({"text": "Half of it", "cut": "error", "delay": 0.2})) as socket:
        start = time.monotonic()
        events = ask(socket)
    assert time.monotonic() - start >= 0.2
    assert (text_of(events), events[-1]["error"]["code"]) == ("Half ", "server_error")


def test_a_withheld_reply_tells_the_hooks_and_an_agent_that_leaves_has_hung_up(model):
    told = queue.Queue()
    hooks = ServerHooks(on_exchange=lambda _: told.put("answered"), on_hang_up=lambda _: told.put("hung up"))
    with opened(model({"interrupt": "sigint"}, {"text": "Late.", "delay": 60}, hooks=hooks)) as socket:
        send(socket)
        assert told.get(timeout=10) == "answered"
        send(socket, stream_id="other")
    assert told.get(timeout=10) == "hung up"


def test_overruns_side_calls_and_rules_are_as_over_http(model):
    served = model({"text": "One."}, side_calls=[SideCall(name="title", model="small", reply="A title")])
    orphan = [{"type": "function_call_output", "call_id": "x", "output": ""}]
    with opened(served) as socket:
        assert text_of(ask(socket, model="small")) == "A title"
        assert text_of(ask(socket, input=orphan)) == "One."
        assert ask(socket)[0]["status"] == 400
    assert served.outcomes == ["reply", "overrun"]
    assert list(served.player.exchanges[0].objections) == ["result_without_call"]


def test_what_is_not_stored_is_continued_only_on_its_connection_and_until_a_failure(model):
    served = model({"text": "One."}, {"text": "Two."}, {"status": 500})
    with opened(served) as socket, opened(served) as other:
        first = id_of(ask(socket, store=False))
        lost = [ask(other, previous_response_id=first)]
        second = ask(socket, store=False, previous_response_id=first, input="More.")
        assert [item.text for item in served.last.items] == ["Hi.", "One.", "More."]
        assert second[-1]["response"]["previous_response_id"] == first
        lost.append(ask(socket, previous_response_id=first))
        assert ask(socket, store=False, previous_response_id=id_of(second))[0]["status"] == 500
        lost.append(ask(socket, previous_response_id=id_of(second)))
    assert [events[0]["error"]["code"] for events in lost] == ["previous_response_not_found"] * 3


def test_lanes_run_at_once_and_each_in_order(model):
    served = model({"text": "Slow.", "delay": 0.5}, {"text": "Quick."}, {"text": "Last."})
    with opened(served) as socket:
        for lane in "aab":
            send(socket, stream_id=lane)
        answers = [receive(socket) for _ in range(3)]
    lanes = [({event["stream_id"] for event in events}, text_of(events)) for events in answers]
    assert lanes == [({"b"}, "Quick."), ({"a"}, "Slow."), ({"a"}, "Last.")]


def test_a_message_that_is_not_served_or_not_readable_is_recorded(model):
    served = model({"text": "One."})
    steer = {"type": "response.steer", "previous_response_id": "resp_1", "input": "Stop."}
    with opened(served) as socket:
        for message, status in [(json.dumps(steer), 404), ("{", 400), (b"\xff", 400), ("[]", 400)]:
            socket.send(message)
            assert receive(socket)[0]["status"] == status
        assert text_of(ask(socket)) == "One."
    assert served.player.unknown_paths == {"POST /v1/responses#response.steer": 1}
    assert served.player.inputs[0][2]["json"] == steer
    assert len(served.outcomes) == 4


def test_a_message_that_is_too_large_is_refused_as_such(model, monkeypatch):
    monkeypatch.setattr(websocket.ResponsesSocket.serve, "__defaults__", (1000,))
    told = queue.Queue()
    with opened(model({"text": "One."}, hooks=ServerHooks(on_exchange=told.put))) as socket:
        send(socket, input="x" * 2000)
        assert "too large" in told.get(timeout=10).served


def test_a_transcript_server_answers_an_upgrade_from_its_routes():
    with TranscriptServer() as server, pytest.raises(InvalidStatus, match="404"):
        connect(server.base_url.replace("http", "ws", 1) + "/v1/responses", proxy=None)


AGENTS_SDK = """
import sys, agents
agents.set_tracing_disabled(True)
agents.set_default_openai_responses_transport("websocket")
agent = agents.Agent(name="a", model="m")
session = agents.OpenAIConversationsSession()
for prompt in (sys.argv[1], "More."):
    print(agents.Runner.run_sync(agent, prompt, session=session).final_output)
"""


@pytest.mark.slow
def test_the_agents_sdk_runs_in_the_sandbox_on_a_websocket_with_a_stored_session(tmp_path):
    python = Path(__file__).parents[2] / "examples/openai-agents/.venv/bin/python"
    require(python.exists(), "not installed: run examples/install.sh openai-agents")
    require_sandbox()
    scenario = {"prompt": "Hi.", "model": [{"text": "One."}, {"text": "Two."}]}
    command = [str(python), "-c", AGENTS_SDK, "{prompt}"]
    trace = record(tmp_path, "", scenario, command=command, sandbox=True).trace
    assert (trace.final_text, trace.request_params["transport"]) == ("One.\nTwo.", "websocket")
    assert [message.text for message in trace.requests[1].added] == ["One.", "More."]
    [written] = trace.service_calls
    assert [change["add"]["text"] for change in written.sent["changes"]] == ["Hi.", "One.", "More.", "Two."]
