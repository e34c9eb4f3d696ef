"""What holds in every dialect, streamed or not, as the provider's own client sees it."""

import copy
import json
from dataclasses import replace

import botocore.exceptions
import httpx
import httpx2
import ollama
import pytest
import urllib3
from anthropic.types import Message, RawMessageStreamEvent
from google.genai import _interactions_errors as interactions_errors
from google.genai import errors as google_errors
from google.genai.types import GenerateContentResponse
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from parity.base import jsontext
from parity.config.agent import SideCall
from parity.model.conversation import BadRequest, Item
from parity.model.dialects import DIALECTS
from parity.model.reply import Reasoning, Reply, ReplyCall, Text
from parity.model.server import ServerHooks
from tests.model.clients import CLIENTS, PROMPT, READ, SCHEMA, SYSTEM, Heard, plain_request

TEXT = "Grüße, 世界 😀\nsecond line"
CALLS = [
    {"tool": "read", "args": {"path": "ä.txt"}},
    {"tool": "read", "args": {"path": "b.txt", "n": 2**53 + 1}},
]
HEARD_CALLS = [(call["tool"], call["args"]) for call in CALLS]
FULL = {"reasoning": "Two files, then.", "text": TEXT, "calls": CALLS}
BROKEN_CONNECTION = (
    httpx.TransportError,
    httpx2.TransportError,
    interactions_errors.APIConnectionError,
    botocore.exceptions.HTTPClientError,
    urllib3.exceptions.ProtocolError,
)
WIRE_TYPES = {
    "chat": (ChatCompletion, ChatCompletionChunk),
    "responses": (Response, ResponseStreamEvent),
    "anthropic": (Message, RawMessageStreamEvent),
    "gemini": (GenerateContentResponse, GenerateContentResponse),
    "ollama": (ollama.ChatResponse, ollama.ChatResponse),
}


def fetch(served, kind, stream):
    """The reply as it is on the wire."""
    return served.post(*plain_request(kind, stream))


def status_error(kind, status):
    if kind.name == "ollama":
        return ollama.ResponseError
    if kind.name == "bedrock":
        return botocore.exceptions.ClientError
    if kind.name == "gemini":
        return google_errors.ClientError if status < 500 else google_errors.ServerError
    names = {
        400: "BadRequestError",
        401: "AuthenticationError",
        403: "PermissionDeniedError",
        404: "NotFoundError",
        409: "ConflictError",
        422: "UnprocessableEntityError",
        429: "RateLimitError",
        500: "InternalServerError",
    }
    return getattr(
        interactions_errors if kind.name == "interactions" else kind.errors,
        names.get(status, "APIStatusError"),
    )


def connection_errors(kind):
    return (
        (*BROKEN_CONNECTION, kind.errors.APIConnectionError) if hasattr(kind, "errors") else BROKEN_CONNECTION
    )


def test_every_dialect_has_a_client_here():
    assert [dialect.name for dialect in DIALECTS] == [kind.name for kind in CLIENTS]


def test_text_and_usage_arrive(start, kind):
    _, client = start({"text": TEXT, "usage": {"input_tokens": 7, "output_tokens": 3}})
    assert client.ask() == Heard(TEXT, finish=kind.finishes[0], usage=(7, 3))


def test_null_and_empty_text_end_the_reply_and_add_nothing_to_the_conversation(start, kind):
    served, client = start({"text": None}, {"text": ""}, {"text": "ok"})
    assert client.ask() == client.ask() == Heard(finish=kind.finishes[0], usage=(20, 10))
    client.ask()
    assert served.last.items == [Item("system", SYSTEM), Item("user", PROMPT)]


@pytest.mark.parametrize("calls", [[{"tool": "read"}], CALLS[:1], CALLS], ids=["no-args", "one", "parallel"])
def test_calls_arrive(start, kind, calls):
    _, client = start({"calls": calls})
    expected = [("read", call.get("args", {})) for call in calls]
    assert client.ask() == Heard(calls=expected, finish=kind.finishes[1], usage=(20, 10))


def test_one_conversation_reads_the_same_in_every_dialect(start, kind, stream):
    served, client = start(FULL, {"reasoning": "Done.", "text": "Both read."}, {"text": "Bye."})
    assert client.ask() == Heard(TEXT, FULL["reasoning"], HEARD_CALLS, kind.finishes[1], (20, 10))
    client.answer("first", "")
    client.ask()
    client.history += client.opening()[-1:]
    client.ask()
    flag = None if kind.name in ("chat", "responses", "ollama") else False
    items = [replace(i, text=jsontext.canonical_text(i.text)) for i in served.last.items]
    assert items == [
        Item("system", SYSTEM),
        Item("user", PROMPT),
        Item("reasoning", FULL["reasoning"]),
        Item("assistant", TEXT),
        Item("call", '{"path":"ä.txt"}', call_id="call_parity0001", name="read"),
        Item("call", '{"n":9007199254740993,"path":"b.txt"}', call_id="call_parity0002", name="read"),
        Item("result", "first", call_id="call_parity0001", is_error=flag),
        Item("result", "", call_id="call_parity0002", is_error=flag),
        Item("reasoning", "Done."),
        Item("assistant", "Both read."),
        Item("user", PROMPT),
    ]
    lax = {"strict": False} if kind.name == "responses" else {}
    assert served.last.tools == {"read": {"description": READ["description"], "parameters": SCHEMA, **lax}}
    own = ("stream_options", "store", "include", "request_headers")
    params = {key: value for key, value in served.last.params.items() if key not in own}
    assert params == {"model": "m", "max_tokens": 99} | ({"stream": True} if stream else {})


@pytest.mark.parametrize(
    "odd",
    [
        FULL,
        {"calls": CALLS},
        {"calls": CALLS, "stream": {"omit_ids": True}},
        {"calls": [CALLS[0] | {"id": ""}], "repeat": 2},
        {"calls": [CALLS[0] | {"id": "one|" * 20}], "repeat": 2},
        {"calls": [{"tool": "no such.tool", "raw_args": ""}]},
        {"calls": [{"tool": "read", "raw_args": '{"path": "a'}]},
        {"text": "", "calls": CALLS},
        {"text": " \n"},
        {"text": None},
        {"reasoning": "Only this."},
    ],
)
def test_a_client_that_sends_back_what_it_was_served_breaks_no_rule(start, odd):
    served, client = start(odd, FULL, {"reasoning": "Done.", "text": "Read."}, {"text": "Bye."})
    client.model = "gemini-3-pro"  # Only Gemini's client reads this, and its signatures are then checked.
    for _ in range(4):
        client.ask()
        if client.pending:
            client.answer(*[""] * len(client.pending))
        else:
            client.history += client.opening()[-1:]
    assert [exchange.objections for exchange in served.player.exchanges] == [{}] * 4


@pytest.mark.parametrize("text", [None, "", "Said."])
def test_an_empty_reply_that_is_sent_back_is_counted(start, kind, text):
    served, client = start({"text": text}, {"text": "", "calls": CALLS[:1]}, {"text": "ok"})
    client.ask()
    client.history += client.opening()[-1:]
    client.ask()
    client.answer("r")
    client.ask()
    # With no text these two serve no message, so there is none to send back.
    is_sent_back = text == "" or (text is None and kind.name not in ("responses", "interactions"))
    assert served.last.empty_replies == (1 if is_sent_back else 0)


def test_finish_is_as_scripted_whatever_the_content(start, kind):
    _, client = start(
        {"calls": CALLS, "finish": "stop"},
        {"text": "a", "finish": "tool_calls"},
        {**FULL, "finish": "length"},
    )
    assert tuple(client.ask().finish for _ in range(3)) == kind.finishes


def test_each_error_status_raises_the_clients_own_exception(start, kind):
    statuses = [400, 401, 403, 404, 409, 413, 422, 429, 500, 503, 529]
    _, client = start(*({"status": status} for status in statuses))
    for status in statuses:
        with pytest.raises(status_error(kind, status), match=f"Scripted error {status}") as raised:
            client.ask()
        error = raised.value
        told = error.response["ResponseMetadata"]["HTTPStatusCode"] if kind.name == "bedrock" else None
        assert (told or getattr(error, "status_code", None) or error.code) == status


def test_a_rate_limit_is_retried_and_the_wait_is_recorded(start, kind):
    keeps_retry_after = hasattr(kind, "errors") or kind.name == "interactions"
    headers = {"retry-after-ms": "100"} if keeps_retry_after else {"retry-after": "60"}
    served, client = start({"status": 429, "headers": headers}, {"text": "ok"}, retries=1)
    if kind.name == "ollama":  # Its client never retries.
        with pytest.raises(ollama.ResponseError):
            client.ask()
    assert client.ask().text == "ok"
    assert served.outcomes == ["status 429", "reply"]
    assert [exchange.waited for exchange in served.player.exchanges] == [None, keeps_retry_after]


def test_a_request_past_the_script_is_not_retried(start, kind):
    served, client = start(retries=3)
    with pytest.raises(status_error(kind, 400), match="more replies than"):
        client.ask()
    assert served.outcomes == ["overrun"]


def test_a_reset_breaks_the_connection_and_the_next_request_is_served(start, kind):
    served, client = start({"text": TEXT, "cut": "reset"}, {"text": "ok"})
    with pytest.raises(connection_errors(kind)):
        client.ask()
    assert client.ask().text == "ok"
    assert served.outcomes == ["cut", "reply"]


def test_a_closed_body_is_shorter_than_declared(model, kind):
    with pytest.raises(connection_errors(kind)):
        kind(model({"text": TEXT, "cut": "close"}).url, False).ask()


@pytest.mark.parametrize("at", ["middle", "end"])
def test_a_closed_stream_never_says_that_it_is_over(model, kind, at):
    step = {"reasoning": "Hm.", "text": "first half|other half|", "cut": {"how": "close", "at": at}}
    served = model({**step, "stream": {"fragment": 11}, "repeat": 2})
    assert kind(served.url, True).ask().finish is None
    data = fetch(served, kind, True).data
    assert b"first half|" in data
    assert (b"other half|" in data) == (at == "end")


def test_a_cut_falls_inside_the_last_call(model, kind):
    calls = [{"tool": "read", "args": {"a": "1"}}, {"tool": "read", "args": {"path": "x" * 40 + "Z"}}]
    data = fetch(model({"text": "QQ", "calls": calls, "cut": "close"}), kind, True).data
    assert b"call_parity0001" in data
    assert b"Z\\" not in data
    assert b'xZ"' not in data


@pytest.mark.parametrize(
    "style",
    [
        {"split": "bytes", "fragment": 40},
        {"fragment": 1},
        {"interleave": True},
        {"line_end": "crlf"},
        {"line_end": "cr"},
        {"comments": True},
        {"data_space": False},
        {"pace": 0.001, "usage_chunk": True},
    ],
    ids=lambda style: "-".join(map(str, next(iter(style.items())))),
)
def test_every_stream_variation_gives_the_same_reply(model, kind, style):
    client = kind(model({**FULL, "stream": style}).url, True)
    assert client.ask() == Heard(TEXT, FULL["reasoning"], HEARD_CALLS, kind.finishes[1], (20, 10))


def test_surrogate_pairs_split_over_deltas_join_again(model, kind):
    data = "".join(fetch(model({"text": "a😀b", "stream": {"split": "surrogates"}}), kind, True).documents())
    assert data.index('\\ud83d"') < data.index('"\\ude00')


def test_a_recorded_body_is_served_as_it_is(model, kind, stream):
    # Bedrock's stream is not text, so `raw` cannot hold one.
    stream &= kind.name != "bedrock"
    recording = fetch(model(FULL), kind, stream).data.decode()
    client = kind((served := model({"raw": recording, "repeat": 2})).url, stream)
    assert fetch(served, kind, stream).data.decode() == recording
    assert client.ask().calls == HEARD_CALLS


def test_repeat_gives_fresh_call_ids_until_the_cap(start, kind):
    served, client = start({"calls": CALLS[:1], "repeat": "forever"})
    for _ in range(5):
        client.ask()
        client.answer("again")
    with pytest.raises(status_error(kind, 400)):
        client.ask()
    assert len({item.call_id for item in served.last.items if item.kind == "result"}) == 5


def test_a_side_call_uses_up_no_step(start):
    served, client = start(
        {"text": "ok"}, side_calls=[SideCall(name="title", system="brief", reply="A title")]
    )
    assert client.ask().text == "A title"
    assert (served.player.side_calls, served.outcomes) == ({"title": 1}, [])


def test_two_runs_get_the_same_bytes(model, kind, stream):
    assert fetch(model(FULL), kind, stream).data == fetch(model(FULL), kind, stream).data


# The other two clients take a reply of any shape.
@pytest.mark.parametrize("kind", [each for each in CLIENTS if each.name in WIRE_TYPES], ids=WIRE_TYPES)
def test_replies_pass_the_clients_types_strictly(model, kind, stream):
    steps = [FULL, {"text": None}, {"text": "", "reasoning": ""}, {**FULL, "finish": "length"}]
    served = model(*({**step, "stream": {"usage_chunk": True}} for step in steps))
    wire_type = TypeAdapter(WIRE_TYPES[kind.name][stream])
    for _ in steps:
        for document in fetch(served, kind, stream).documents():
            if document != '{"type":"ping"}':
                wire_type.validate_json(document, strict=True)


@pytest.mark.parametrize("typed", ['{"n": 1.10, "n": 1e400}', '{"path": "a', ""])
def test_raw_args_never_break_the_reply_around_them(model, kind, stream, typed):
    received = fetch(
        model({"calls": [{"tool": "read", "raw_args": typed}], "stream": {"fragment": 99}}), kind, stream
    )
    assert received.events()
    as_text = kind.name in ("chat", "responses") or (kind.name in ("anthropic", "bedrock") and stream)
    as_object = {"": "{}", '{"path": "a': '{"INVALID_JSON":"{\\"path\\": \\"a"}'}.get(typed, typed)
    if kind.name == "interactions" and stream:
        as_object = json.dumps(as_object)
    assert (json.dumps(typed) if as_text else as_object) in "".join(received.documents())


@pytest.mark.parametrize("data", [b"{", b"", b"[]", b"null", b'{"messages": 1, "input": 1, "contents": 1}'])
def test_an_unreadable_body_is_refused_and_uses_up_no_step(model, kind, data):
    served = model({"text": "ok"})
    refusal = served.post(kind.path, data)
    assert (refusal.status, served.last) == (400, None)
    assert {"error", "__type"} & refusal.json().keys()
    assert fetch(served, kind, False).status == 200


def variants(value):
    """`value` with each of its parts in turn replaced by one of another type."""
    yield from (None, 1, True, "x", [], [1], {}, {"a": 1})
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for variant in variants(value[key]):
                changed = copy.copy(value)
                changed[key] = variant
                yield changed


def test_a_field_of_the_wrong_type_is_refused_or_read_as_text(model, kind):
    bodies = []
    hooks = ServerHooks(on_request=lambda method, path, body: bodies.append(json.loads(body)))
    client = kind(model(FULL, {"text": "ok"}, hooks=hooks).url, True)
    client.ask()
    client.answer("one", "two")
    client.ask()
    dialect = DIALECTS[CLIENTS.index(kind)]()
    for body in variants(bodies[-1] | ({"store": True} if kind.name == "responses" else {})):
        try:
            request = dialect.parse_request(kind.path, body)
        except (BadRequest, AttributeError, LookupError, TypeError, ValueError):
            continue
        for item in request.items:
            assert {type(text) for text in (item.text, item.call_id, item.name, *item.parts)} == {str}
            assert item.is_error is None or type(item.is_error) is bool
        assert {type(name) for name in (*request.tools, request.params["model"])} == {str}
        jsontext.dumps(
            [
                e.data
                for e in dialect.stream_events(
                    request, Reply(1, (Reasoning("b"), Text(("a",)), ReplyCall("c", "read", "")))
                )
            ]
        )
