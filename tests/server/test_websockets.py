"""An agent on a WebSocket to the model of a run."""

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.model.test_websocket import ask, id_of, text_of
from tests.projects import HELLO
from tests.server.served import DONE


def opened(run):
    return connect(run["base_url"].replace("http", "ws", 1) + "/v1/responses", proxy=None)


def test_a_connection_lasts_over_the_turns_and_ends_with_the_run(bare):
    run = bare.open({"turns": [HELLO, HELLO]})
    with opened(run) as socket:
        first = id_of(ask(socket, input="Say hi.", store=False))
        bare.post(f"runs/{run['id']}/next", DONE)
        assert text_of(ask(socket, input="Say hi.", store=False, previous_response_id=first)) == "Hello."
        trace = bare.close(run)["trace"]
        with pytest.raises(ConnectionClosed):
            socket.recv(10)
    assert [len(request["added"]) for request in trace["requests"]] == [1, 2]


def test_an_agent_that_keeps_asking_is_not_left_waiting(bare):
    run = bare.open()
    with opened(run) as socket:
        statuses = [ask(socket)[-1].get("status") for _ in range(6)]
    assert statuses == [None, 400, 400, 400, 409, 409]
    assert bare.close(run)["trace"]["settle_phase"] == "runaway"
