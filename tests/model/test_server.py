import gzip
import json
import queue

import pytest

from parity.model.dialects import DIALECTS
from parity.model.server import ServerHooks
from tests.model import clients

CHAT = "/v1/chat/completions"
HELLO = {"model": "m", "messages": [{"role": "user", "content": "hi"}]}


def test_a_websocket_that_is_not_served_is_told_to_use_http_and_is_counted(model):
    served = model({"text": "ok"})
    headers = {"Connection": "Upgrade", "Upgrade": "websocket"}
    assert served.send("GET", "/v1/realtime", headers=headers).status == 426
    assert (served.outcomes, served.player.unknown_paths) == ([], {"GET /v1/realtime": 1})


def test_an_unknown_path_is_counted_and_uses_up_no_step(model):
    served = model({"text": "ok"})
    assert served.post("/v1/images?x=1", {}).status == served.send("GET", CHAT).status == 404
    assert served.player.unknown_paths == {"POST /v1/images": 1, f"GET {CHAT}": 1}
    assert served.outcomes == []


@pytest.mark.parametrize(
    ("path", "dialect"),
    [
        ("/chat/completions", "chat"),
        ("/openai/deployments/m/chat/completions?api-version=1", "chat"),
        ("/responses", "responses"),
        ("/anthropic/v1/messages?beta=true", "anthropic"),
        ("/v1/projects/p/locations/l/publishers/google/models/m:generateContent", "gemini"),
        ("/v1/api/chat", "ollama"),
    ],
)
def test_a_path_may_have_any_prefix(model, path, dialect):
    served = model({"text": "ok"})
    assert served.post(path, HELLO | {"input": "hi", "contents": []}).status == 200
    assert (served.player.exchanges[0].dialect, served.last.params["model"]) == (dialect, "m")


def test_the_variables_name_every_provider():
    assert {name: value for dialect in DIALECTS for name, value in dialect.environment.items()} == {
        **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), "{base_url}/v1"),
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST"), "{base_url}"),
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "{base_url}",
        **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "parity-dummy-key"),
    }


def test_each_client_gets_model_lists_and_token_counts_in_its_own_shape(model):
    served = model()
    openai, anthropic = clients.openai_client(served.url), clients.anthropic_client(served.url)
    gemini, ollama = clients.gemini_client(served.url), clients.ollama_client(served.url)
    for sdk in (openai, anthropic):
        [listed] = sdk.models.list()
        assert type(listed).model_validate(listed.to_dict()).id == "parity-model"
        assert sdk.models.retrieve("any").id == "any"
    assert [each.name for each in gemini.models.list()] == ["models/parity-model"]
    assert gemini.models.get(model="any").input_token_limit
    assert [each.model for each in ollama.list().models] == ["parity-model"]
    assert "tools" in ollama.show("any").capabilities
    assert served.send("GET", "/api/version").json()["version"]
    assert openai.responses.input_tokens.count(model="m", input="hi").input_tokens
    assert anthropic.messages.count_tokens(**HELLO).input_tokens
    assert gemini.models.count_tokens(model="m", contents="hi").total_tokens
    assert (served.outcomes, served.player.unknown_paths) == ([], {})


def test_head_sends_no_body_so_the_connection_stays_usable(model):
    with model().connect() as connection:
        connection.connect()
        connection.sock.sendall(
            b"HEAD / HTTP/1.1\r\nHost: x\r\n\r\nGET / HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n"
        )
        with connection.sock.makefile("rb") as received:
            data = received.read()
    assert (data.count(b"200 OK"), data.count(b"Ollama is running")) == (2, 1)


def test_a_compressed_body_is_read(model):
    served = model({"text": "ok"})
    data = gzip.compress(json.dumps(HELLO).encode())
    assert served.send("POST", CHAT, data, {"Content-Encoding": "gzip"}).status == 200


def test_an_error_step_may_bring_its_own_body_and_headers(model):
    step = {"status": 502, "body": "<h1>Bad gateway</h1>", "headers": {"Content-Type": "text/html"}}
    received = model(step).post(CHAT, HELLO)
    assert (received.headers["content-type"], received.data) == ("text/html", b"<h1>Bad gateway</h1>")


def test_a_cut_can_count_events_or_come_before_the_first(model):
    served = model(
        *({"text": "abc", "cut": {"how": "close", **at}} for at in ({"after_events": 2}, {"at": "start"}))
    )
    assert [len(served.post(CHAT, HELLO | {"stream": True}).events()) for _ in range(2)] == [2, 0]


def test_an_interrupt_step_is_announced_and_leaves_the_request_waiting(model):
    told = queue.Queue()
    with model({"interrupt": "sigint"}, hooks=ServerHooks(on_exchange=told.put)).connect() as connection:
        connection.request("POST", CHAT, json.dumps(HELLO))
        assert told.get(timeout=10).served == "interrupt"
        connection.sock.settimeout(0.05)
        with pytest.raises(TimeoutError):
            connection.getresponse()


def test_a_repeated_history_is_kept_once(model):
    served = model({"text": "ok", "repeat": 2})
    served.post(CHAT, HELLO)
    served.post(CHAT, HELLO)
    first, second = (exchange.request.items[0] for exchange in served.player.exchanges)
    assert first is second
