import gzip
import json
import socket

import pytest

from parity.server.routes import OPERATIONS
from tests.projects import HELLO, parity
from tests.server.served import DONE, ask, serving

TOKEN = {"authorization": "Bearer open-sesame"}
MB = 1024 * 1024


@pytest.fixture(scope="module")
def exposed(tmp_path_factory):
    options = ["--host", "0.0.0.0", "--allow-host", "Parity.Test", "--max-body", "1", "--max-runs", "2"]
    with serving(
        tmp_path_factory.mktemp("exposed"), *options, env={"PARITY_TOKEN": "open-sesame"}
    ) as service:
        yield service


@pytest.fixture
def run(exposed):
    run = exposed("POST", "/v1/runs", {"scenario": HELLO}, TOKEN).json
    yield run
    exposed("DELETE", f"/v1/runs/{run['id']}", headers=TOKEN)


def test_it_does_not_start_beyond_loopback_without_a_token(tmp_path):
    done = parity("serve", "--host", "0.0.0.0", "--port", "0", cwd=tmp_path, env={"PARITY_TOKEN": ""})
    assert (done.returncode, done.stdout, "PARITY_TOKEN" in done.stderr) == (2, "", True)


def test_a_port_in_use_is_wrong_usage(bare, tmp_path):
    done = parity("serve", "--port", bare.url.rpartition(":")[2], cwd=tmp_path)
    assert (done.returncode, "already in use" in done.stderr) == (2, True)


@pytest.mark.parametrize("given", ["", "Bearer", "Bearer open-sesam", "Basic open-sesame", "Bearer \xff"])
def test_every_route_needs_the_token(exposed, run, given):
    for each in OPERATIONS:
        answer = exposed(each.method, each.path.format(run_id=run["id"]), DONE, {"authorization": given})
        assert (answer.refusal, answer.headers["www-authenticate"]) == ((401, "unauthorized"), "Bearer")


def test_a_model_needs_its_key_and_no_token(exposed, run):
    assert ask(run | {"base_url": f"{exposed.url}/model-{run['id']}"}).refusal == (404, "not_found")
    assert ask(run, headers={"authorization": "Bearer parity-dummy-key"}).status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.test"},
        {"host": "localhost.other.test"},
        {"host": "localhost:1@other.test"},
        {"host": ""},
        {"origin": "http://other.test"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ],
    ids=str,
)
def test_a_foreign_host_or_origin_reaches_neither_a_route_nor_a_model(bare, exposed, run, headers):
    assert bare("GET", "/v1/health", headers=headers).refusal == (403, "forbidden")
    assert exposed("GET", "/v1/health", headers=TOKEN | headers).refusal == (403, "forbidden")
    assert ask(run, headers=headers).refusal == (403, "forbidden")
    assert "Hello." in ask(run).text


@pytest.mark.parametrize("host", ["parity.test:8000", "localhost", "[::1]:8000"])
def test_the_base_url_names_the_service_as_the_client_does(exposed, run, host):
    headers = TOKEN | {"host": host, "origin": f"http://{host}"}
    url = exposed("POST", "/v1/runs", {"scenario": HELLO}, headers).json
    closed = exposed("POST", f"/v1/runs/{url['id']}/close", DONE | {"final_text": url["base_url"]}, TOKEN)
    assert url["base_url"].startswith(f"http://{host}/model-")
    assert closed.json["trace"]["final_text"] == "http://127.0.0.1:<PORT>"


def test_open_runs_are_limited(exposed, run):
    def open_one():
        return exposed("POST", "/v1/runs", {"scenario": HELLO}, TOKEN)

    for _ in range(2):
        second = open_one()
        assert open_one().refusal == (429, "too_many_runs")
        assert exposed("DELETE", second.headers["location"], headers=TOKEN).status == 204


@pytest.mark.parametrize("how", ["declared", "chunked", "compressed"])
def test_a_body_is_limited_however_it_is_sent(exposed, how):
    data = b" " * (MB + 1)
    body, headers = {
        "declared": (data, {}),
        "chunked": (iter([data]), {}),
        "compressed": (gzip.compress(data), {"content-encoding": "gzip"}),
    }[how]
    assert exposed("POST", "/v1/runs", body, TOKEN | headers).refusal == (413, "too_large")


def test_too_large_a_request_to_a_model_shows_in_the_trace(exposed, run):
    assert ask(run, "x" * MB).status == 400
    [request] = exposed("POST", f"/v1/runs/{run['id']}/close", DONE, TOKEN).json["trace"]["requests"]
    assert request["served"].startswith("refused")


@pytest.mark.parametrize(
    ("method", "path", "body", "headers", "refusal"),
    [
        ("GET", "/v2/health", None, {}, (404, "not_found")),
        ("PUT", "/v1/runs", None, {}, (405, "method_not_allowed")),
        ("POST", "/v1/runs", "{}", {"content-type": "text/plain"}, (415, "not_json")),
        ("POST", "/v1/runs", "", {}, (400, "malformed")),
        ("POST", "/v1/runs", b"\xff", {}, (400, "malformed")),
        ("POST", "/v1/runs", "[" * 100_000, {}, (400, "malformed")),
        ("POST", "/v1/runs", '{"scenario": 1, "scenario": 2}', {}, (400, "malformed")),
        ("POST", "/v1/runs", "[]", {}, (422, "invalid")),
        ("POST", "/v1/runs", {"scenario": HELLO, "command": ["true"]}, {}, (422, "invalid")),
        ("POST", "/v1/runs", {"scenario": HELLO, "workspace": "/"}, {}, (422, "invalid")),
        ("POST", "/v1/runs", {"scenario": HELLO, "agent": "\ud800"}, {}, (404, "not_found")),
        ("POST", "/v1/compare/baseline", {"candidate": None}, {}, (422, "invalid")),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_gets_a_json_error(service, method, path, body, headers, refusal):
    assert service(method, path, body, headers).refusal == refusal


def test_a_body_that_is_not_what_its_encoding_says_gets_a_json_error(bare):
    assert bare("POST", "/v1/runs", "{}", {"content-encoding": "gzip"}).refusal == (400, "malformed")


def test_bytes_that_are_not_http_get_a_json_error(bare):
    with socket.create_connection(("127.0.0.1", int(bare.url.rpartition(":")[2]))) as connection:
        connection.sendall(b"\x16\x03 hello\r\n\r\n")
        with connection.makefile("rb") as answer:
            assert json.loads(answer.read().partition(b"\r\n\r\n")[2])["error"]["code"] == "malformed"


def test_a_name_is_never_a_path_or_a_glob(service, recorded):
    file = recorded.root / "scenarios" / "hello.json"
    for name in (str(file), "scenarios/hello.json", "../scenarios/hello", "hel*", "pack:core"):
        assert service("POST", "/v1/runs", {"scenario": name}).refusal == (404, "not_found")


@pytest.mark.parametrize(
    "more",
    [
        {"probes": {"a": "**/*"}},
        {"probes": {"a": {"command": ["true"]}}},
        {"setup": [["true"]]},
        {"files": {"../a": ""}},
        {"files": {"a/" * 2000 + "a": ""}},
        {"files": {str(n): "" for n in range(1001)}},
        {"description": "x" * MB},
    ],
    ids=["probe", "command", "setup", "outside", "deep", "many", "large"],
)
def test_an_inline_scenario_is_limited(bare, more):
    assert bare("POST", "/v1/runs", {"scenario": HELLO | more}).refusal == (422, "invalid")
