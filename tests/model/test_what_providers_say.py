"""Replies beyond text and calls, as each provider's own client sees them."""

import time

import pytest
from pydantic import TypeAdapter, ValidationError

from parity.model.conversation import Item
from parity.model.dialects import DIALECTS
from parity.model.response_parsing import json_objects_in
from parity.scenario.step import Step, Usage
from tests.model.clients import CLIENTS, Chat, plain_request
from tests.model.test_contract import WIRE_TYPES, fetch

PAGE = {"url": "https://tides.example/", "title": "Tides"}
COUNTS = {"input_tokens": 150, "output_tokens": 30, "cached_tokens": 100}
STEPS = [
    {"text": ["One. ", "Two."]},
    {"text": "I cannot help.", "finish": "refusal"},
    {"text": "Half", "finish": "content_filter"},
    {"search": "tides", "finish": "pause_turn"},
    {"reasoning": "Secret.", "redacted": True, "text": "Said."},
    {"search": {"query": "tides", "found": [PAGE]}, "text": ["See: ", "the moon."], "citations": [PAGE]},
    {"text": "Hi.", "usage": COUNTS | {"cache_write_tokens": 7, "reasoning_tokens": 5}},
]


def said_again(served, client):
    """The model's side of the conversation, as it is sent back."""
    client.history += client.opening()[-1:]
    client.ask()
    assert served.player.exchanges[-1].objections == {}
    return [item for item in served.last.items if item.kind in ("assistant", "reasoning")]


def test_they_pass_the_clients_types_strictly(model, kind, stream):
    served = model(*STEPS)
    for _ in STEPS:
        for document in fetch(served, kind, stream).documents():
            if kind.name in WIRE_TYPES and document != '{"type":"ping"}':
                TypeAdapter(WIRE_TYPES[kind.name][stream]).validate_json(document, strict=True)
    assert served.outcomes == ["reply"] * len(STEPS)


@pytest.mark.parametrize("step", STEPS, ids=lambda step: "-".join(step))
def test_a_client_that_sends_them_back_breaks_no_rule(start, step):
    served, client = start(step, {"text": "ok"})
    client.ask()
    assert {item.flaw for item in said_again(served, client)} <= {None}


def test_the_parts_of_a_text_are_one_message(start):
    served, client = start(STEPS[0], {"text": "ok"})
    assert client.ask().text == "One. Two."
    assert said_again(served, client) == [Item("assistant", "One. Two.")]


def test_a_refusal_a_filter_and_a_pause_end_in_the_providers_words(start, kind):
    _, client = start(*STEPS[1:4])
    assert [client.ask().finish for _ in range(3)] == {
        "chat": ["stop", "content_filter", "stop"],
        "responses": ["completed", "incomplete", "completed"],
        "anthropic": ["refusal", "refusal", "pause_turn"],
        "gemini": ["STOP", "SAFETY", "STOP"],
        "ollama": ["stop"] * 3,
        "interactions": ["completed", "failed", "completed"],
        "bedrock": ["end_turn", "content_filtered", "end_turn"],
    }[kind.name]


def test_openai_keeps_a_refusal_apart_from_the_text(start, kind):
    served, client = start(STEPS[1], {"text": "ok"})
    assert client.ask().text == ("" if kind.name in ("chat", "responses") else "I cannot help.")
    assert "I cannot help." in said_again(served, client)[0].text


def test_redacted_reasoning_is_never_shown_and_is_known_when_it_comes_back(start, kind):
    served, client = start(STEPS[4], {"text": "ok"})
    assert client.ask().reasoning == ""
    sealed = [] if kind.name in ("chat", "ollama") else [Item("reasoning", "Secret.")]
    assert said_again(served, client) == [*sealed, Item("assistant", "Said.")]


def test_a_citation_that_comes_back_is_read(start, kind):
    served, client = start(STEPS[5], {"text": "ok"})
    assert client.ask().text == "See: the moon."
    # The other dialects have no place for one in a request.
    is_sent_back = kind.name in ("responses", "anthropic", "interactions", "bedrock")
    assert said_again(served, client)[-1].text.endswith(f"moon.[cites {PAGE['url']}]") == is_sent_back


def test_a_recording_keeps_cached_tokens(model, kind, stream):
    received = fetch(
        model({"text": "Hi.", "usage": COUNTS, "stream": {"usage_chunk": True}}),
        kind,
        stream and kind.name != "bedrock",
    )
    heard = DIALECTS[CLIENTS.index(kind)]().parse_response(json_objects_in(received.data.decode()))
    assert heard.usage == Usage(**COUNTS | ({"cached_tokens": 0} if kind.name == "ollama" else {}))


@pytest.mark.parametrize("at", ["start", "middle", "end"])
def test_an_error_within_a_stream_reaches_the_client(start, kind, stream, at):
    step = {"text": "first half|other half|", "cut": {"how": "error", "at": at, "status": 503}, "repeat": 2}
    served, client = start(step | {"stream": {"fragment": 11}})
    with pytest.raises(Exception, match="Scripted error 503"):
        client.ask()
    received = fetch(served, kind, stream)
    assert received.status == (200 if stream else 503)
    halves = [half in received.data for half in (b"first half|", b"other half|")]
    assert halves == [stream and at != "start", stream and at == "end"]


def test_an_overflow_is_a_400_in_the_words_that_agents_look_for(start, kind):
    _, client = start({"error": "context_length"})
    words = {
        "chat": "maximum context length",
        "responses": "exceeds the context window",
        "anthropic": "prompt is too long",
        "ollama": "exceeds the context length",
        "bedrock": "ValidationException.*Input is too long",
    }.get(kind.name, "exceeds the maximum number of tokens")
    with pytest.raises(Exception, match=words) as raised:
        client.ask()
    assert kind.name not in ("chat", "responses") or raised.value.code == "context_length_exceeded"


def test_the_first_byte_can_be_late(model):
    served, started = model({"text": "Hi.", "delay": 0.3}), time.monotonic()
    with served.connect() as connection:
        connection.request("POST", Chat.path, b'{"messages": []}')
        connection.getresponse()
    assert time.monotonic() - started >= 0.3


def test_the_habits_of_chat_compatible_providers(model):
    habits = {"early_usage": True, "omit_chunk_ids": True, "reasoning_key": "reasoning"}
    path, body = plain_request(Chat, True)
    served = model({"reasoning": "H", "text": "Hi.", "stream": habits})
    first, second, *rest = served.post(path, body | {"stream_options": {"include_usage": True}}).events()
    assert (first["usage"]["total_tokens"], second["choices"][0]["delta"]) == (30, {"reasoning": "H"})
    assert {(chunk.get("id"), chunk["usage"]) for chunk in (second, *rest)} == {(None, None)}


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        ({"text": []}, "a list of texts"),
        ({"text": [{"a": 1}]}, "a list of texts"),
        ({"redacted": True}, 'needs "reasoning"'),
        ({"citations": ["a"]}, 'need "text"'),
        ({"finish": "refusal"}, 'need "text"'),
        ({"usage": {"cached_tokens": 21}}, "part of"),
        ({"cut": {"how": "close", "status": 500}}, "how: error"),
        ({"raw": "{}", "cut": "error"}, "cannot go with"),
        ({"error": "context_length", "text": "a"}, "cannot go with"),
    ],
)
def test_a_step_that_no_provider_could_say_is_refused(step, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Step.model_validate(step)


def test_text_between_calls_comes_back_in_its_place_where_the_dialect_has_one(start, kind):
    calls = [{"tool": "read", "args": {"path": name}} for name in "ab"]
    served, client = start({"calls": calls, "text": "Now b.", "text_after": 1}, {"text": "ok"})
    heard = client.ask()
    assert (heard.text, len(heard.calls)) == ("Now b.", 2)
    client.answer("one", "two")
    client.ask()
    assert served.player.exchanges[-1].objections == {}
    order = [item.kind for item in served.last.items if item.kind in ("assistant", "call")]
    assert order.index("assistant") == (0 if kind.name in ("chat", "ollama") else 1)


@pytest.mark.parametrize("step", [{"calls": [{"tool": "read"}]}, {"text": "Alone."}])
def test_a_place_for_the_text_needs_text_and_calls(step):
    with pytest.raises(ValidationError, match='"text_after" needs'):
        Step.model_validate(step | {"text_after": 1})
