import signal
import socket
import time
from http.client import IncompleteRead
from pathlib import Path

import pytest

from tests.projects import ECHO, HELLO
from tests.server.served import DONE, SLOW, ask, send, serving, streaming


def test_a_closed_run_gives_its_normalized_trace_once(bare):
    run = bare.open()
    assert ask(run).json["choices"][0]["message"]["content"] == "Hello."
    trace = bare.close(run, final_text="Hello, it took 12ms\n")["trace"]
    assert (trace["final_text"], trace["session_node_count"]) == ("Hello, it took <DURATION>", 2)
    assert bare("POST", f"/v1/runs/{run['id']}/close", DONE).refusal == (404, "not_found")
    assert ask(run).refusal == (404, "not_found")


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/responses", {"model": "m", "input": "Say hi."}),
        (
            "/v1/messages",
            {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Say hi."}]},
        ),
        (
            "/v1beta/models/m:generateContent",
            {"contents": [{"role": "user", "parts": [{"text": "Say hi."}]}]},
        ),
        ("/api/chat", {"model": "m", "messages": [{"role": "user", "content": "Say hi."}], "stream": False}),
    ],
)
def test_the_other_dialects_are_served_below_the_base_url(bare, path, body):
    run = bare.open()
    assert "Hello." in send("POST", run["base_url"] + path, body).text
    assert bare.close(run)["trace"]["request_params"]["model"] == "m"


def test_what_the_client_cannot_show_is_not_in_the_trace(bare):
    run = bare.open(HELLO | {"files": {"a.txt": "a"}})
    assert run["workspace"] is run["home"] is None
    assert not {"files", "exit_code"} & bare.close(run)["trace"].keys()


def test_a_workspace_starts_with_the_files_and_is_removed(bare):
    run = bare.open(HELLO | {"files": {"a.txt": "a"}}, workspace=True)
    workspace = Path(run["workspace"])
    (workspace / "a.txt").rename(workspace / "b.txt")
    assert bare.close(run)["trace"]["files"] == {
        "a.txt": {"change": "deleted"},
        "b.txt": {"change": "created", "text": "a"},
    }
    assert not workspace.parent.exists()


def test_turns_go_in_order_and_none_is_left_out(bare):
    run = bare.open({"turns": [HELLO, {"prompt": "More.", "model": [{"text": "No."}], "stdin": ["y"]}]})
    assert bare("POST", f"/v1/runs/{run['id']}/close", DONE).refusal == (409, "wrong_turn")
    run = bare.post(f"runs/{run['id']}/next", DONE)
    assert (run["turn"], run["turns"], run["prompt"], run["stdin"][0]["line"]) == (2, 2, "More.", "y")
    assert bare("GET", f"/v1/runs/{run['id']}").json == run
    assert "No." in ask(run).text
    assert bare("POST", f"/v1/runs/{run['id']}/next", DONE).refusal == (409, "wrong_turn")
    assert bare.close(run, final_text="No.")["trace"]["earlier_turns"] == [DONE]


def test_an_agent_that_asks_past_the_script_is_a_runaway_and_is_never_left_waiting(bare):
    run = bare.open()
    assert [ask(run).status for _ in range(8)] == [200, 400, 400, 400, 409, 409, 409, 409]
    trace = bare.close(run)["trace"]
    assert (trace["settle_phase"], len(trace["requests"])) == ("runaway", 5)


def test_numbers_and_lone_surrogates_pass_unchanged(bare):
    steps = '[{"calls": [{"tool": "t", "args": {"n": 0.10000000000000000000001}}]}]'
    run = bare.post("runs", f'{{"scenario": {{"prompt": "Go.", "model": {steps}}}}}')
    assert "0.10000000000000000000001" in ask(run).text
    assert bare.close(run, final_text="\ud83d")["trace"]["final_text"] == "\ud83d"


def test_the_key_is_kept_out_of_the_trace(bare):
    run = bare.open()
    url = run["base_url"]
    quoted = [url, url.replace("/", "\\/"), "POST /" + url.rpartition("/")[2] + "/v1"]
    assert bare.close(run, final_text=" ".join(quoted))["trace"]["final_text"] == (
        "http://127.0.0.1:<PORT> http:\\/\\/127.0.0.1:<PORT> POST /v1"
    )


def test_abandoning_a_run_ends_its_streams_and_removes_its_folders(bare):
    run = bare.open(SLOW, workspace=True)
    with streaming(run) as stream:
        assert bare("DELETE", f"/v1/runs/{run['id']}").status == 204
        with pytest.raises((IncompleteRead, ConnectionError)):
            stream.read()
    assert not Path(run["workspace"]).exists()
    assert bare("GET", f"/v1/runs/{run['id']}").refusal == (404, "not_found")


def test_a_request_that_straddles_two_turns_takes_no_step_of_the_second(bare):
    run = bare.open({"turns": [HELLO, HELLO]})
    host, path = run["base_url"].removeprefix("http://").split("/")
    with socket.create_connection(("127.0.0.1", int(host.split(":")[1]))) as connection:
        head = f"POST /{path}/v1/chat/completions HTTP/1.1\r\nhost: {host}\r\ncontent-length: 9\r\nexpect: 100-continue\r\n\r\n"
        connection.sendall(head.encode())
        assert b"100 Continue" in connection.recv(100)
        bare.post(f"runs/{run['id']}/next", DONE)
        assert connection.recv(100) == b""
    assert bare.close(run)["trace"]["requests"] == []


def test_a_named_agent_gives_its_tool_mapping_but_not_its_environment(service):
    run = service.open(ECHO, agent="mapped")
    assert ask(run).json["choices"][0]["message"]["tool_calls"][0]["function"]["name"] == "say"
    assert "HOME" not in run["env"]
    trace = service.close(run, final_text="See ticket-12.")["trace"]
    assert (trace["final_text"], trace["session_node_source"]) == ("See <MASKED>.", "conversation")


def test_an_agent_s_store_is_read_from_the_run_s_home(service):
    run = service.open(agent="mapped", workspace=True)
    Path(run["home"], "store.jsonl").write_text("{}\n" * 7)
    assert service.close(run)["trace"]["session_node_count"] == 7


def test_a_scenario_with_an_interrupt_is_listed_and_refused_as_unplayable(service):
    listed = service("GET", "/v1/scenarios").json["scenarios"]
    assert [each["name"] for each in listed if each["unplayable"]] == ["interrupted"]
    assert service("POST", "/v1/runs", {"scenario": "interrupted"}).refusal == (422, "unplayable")


def test_an_idle_run_expires_but_not_one_that_is_being_answered(tmp_path):
    with serving(tmp_path, "--idle-timeout", "1") as service:
        busy = service.open(SLOW)
        with streaming(busy):
            idle = service.open(workspace=True)
            for _ in range(600):
                if Path(idle["workspace"]).exists():
                    time.sleep(0.05)
            assert "idle for 1 seconds" in service("GET", f"/v1/runs/{idle['id']}").text
            assert service("GET", f"/v1/runs/{busy['id']}").status == 200


def test_ctrl_c_in_the_middle_of_a_stream_leaves_nothing(tmp_path):
    with serving(tmp_path) as service, streaming(service.open(SLOW)):
        assert list(service.temp.iterdir())
        service.process.send_signal(signal.SIGINT)
        assert service.process.wait(30) == 0
        assert not list(service.temp.iterdir())


def test_a_scenario_with_commands_is_unplayable(project):
    scenarios = {"a": HELLO | {"setup": [["true"]]}, "b": HELLO | {"probes": {"p": {"command": ["true"]}}}}
    project.set_up(
        scenarios=scenarios | {"c": HELLO | {"probes": {"p": "p"}}}, both='probes.p.command = ["true"]'
    )
    with serving(project.root, cwd=project.root) as service:
        for asked in ({"scenario": "a"}, {"scenario": "b"}, {"scenario": "c", "agent": "old"}):
            assert service("POST", "/v1/runs", asked).refusal == (422, "unplayable")


def test_an_imported_call_is_served_only_for_an_allowed_tool(project):
    def calling(tool):
        return {"prompt": "Go.", "model": [{"calls": [{"tool": tool}]}], "tags": ["imported"]}

    project.set_up(
        scenarios={"a": calling("refund"), "b": calling("look")}, config='[fuzz]\nallow = ["look"]'
    )
    with serving(project.root, cwd=project.root) as service:
        assert service("POST", "/v1/runs", {"scenario": "a"}).refusal == (422, "unplayable")
        assert service("POST", "/v1/runs", {"scenario": "b"}).status == 201
