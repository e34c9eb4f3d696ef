"""A step's `edits`, on the wire, in the providers' clients and in the verdict."""

import json

import pytest
from pydantic import ValidationError

from parity.scenario.step import Step
from tests.model.clients import Anthropic, Bedrock, Chat, Responses, plain_request
from tests.model.test_contract import fetch

CALL = {"tool": "read", "args": {"path": "a long enough name.txt"}}
TEXT = {"text": "one two ", "stream": {"fragment": 4}}
STREAMING = "status, answer = post({'model': 'm', 'messages': messages, 'stream': True})\n"
COPES = STREAMING + "print('Hello.')"
TRIPS = STREAMING + "sys.exit(1) if b'event: ping' in answer else print('Hello.')"
PING = {"prompt": "Say hi.", "model": [{"text": "Hello.", "edits": [{"insert": "event: ping"}]}]}


def blocks(model, kind, *edits):
    served = model(TEXT | {"edits": list(edits)})
    data = fetch(served, kind, True).data.decode()
    assert served.player.unserved == {}
    return data.removesuffix("\n\n").split("\n\n")


def deltas(model, step):
    return [event["choices"][0]["delta"] for event in fetch(model(step), Chat, True).events()]


@pytest.mark.parametrize(
    ("at", "position"),
    [({}, 4), ({"at": 1}, 0), ({"at": -1}, 7), ({"at": "end"}, 6), ({"at": "content_block_stop"}, 5)],
)
def test_a_block_is_inserted_before_the_event_that_is_picked(model, at, position):
    expected = blocks(model, Anthropic)
    expected.insert(position, "event: hello\nretry: 10")
    assert blocks(model, Anthropic, {"insert": "event: hello\nretry: 10\n"} | at) == expected


def test_the_spellings_of_sse(model):
    edits = [{"attach": "id: 7"}, {"spell": "byte_order_mark"}, {"spell": "name_last", "at": -1}]
    first, ping, *_, last = blocks(model, Anthropic, *edits, {"spell": "multiline_data", "at": "ping"})
    assert first.startswith("\ufeffid: 7\nevent: message_start\ndata: {")
    assert ping == 'id: 7\nevent: ping\ndata: {\ndata:   "type": "ping"\ndata: }'
    assert last == 'id: 7\ndata: {"type":"message_stop"}\nevent: message_stop'


@pytest.mark.parametrize("client", [Chat, Responses, Anthropic], ids=lambda kind: kind.name)
def test_the_official_clients_read_the_same_reply_from_other_spellings(model, client):
    edits = [{"attach": "id: 7\nx-unknown: 1\n: note"}, {"spell": "multiline_data"}]
    served = model({"text": "Grüße.", "calls": [CALL], "edits": edits})
    heard = client(served.url, True).ask()
    assert (heard.text, heard.calls, served.player.unserved) == ("Grüße.", [("read", CALL["args"])], {})


def test_a_field_is_left_out_or_null_at_any_depth(model):
    edits = [{"omit": "delta.role"}, {"set_null": "content", "at": 2}]
    assert deltas(model, TEXT | {"edits": edits}) == [
        {"content": "", "refusal": None},
        {"content": None},
        {"content": "two "},
        {},
    ]


@pytest.mark.parametrize("action", ["omit", "set_null"])
def test_a_delta_of_bedrocks_goes_with_its_only_field(model, action):
    served = model({"reasoning": "Hm.", "text": "Hi.", "edits": [{action: "signature"}]})
    heard = Bedrock(served.url, True).ask()
    assert (heard.text, heard.reasoning, served.player.unserved) == ("Hi.", "Hm.", {})


def test_a_field_is_left_out_of_a_whole_reply_too(model):
    assert "usage" not in fetch(model(TEXT | {"edits": [{"omit": "usage"}]}), Chat, False).json()


def test_an_edit_of_one_event_leaves_another_that_repeats_the_item(model):
    step = TEXT | {"edits": [{"omit": "annotations", "at": "response.content_part.done"}]}
    events = fetch(model(step), Responses, True).events()
    assert "annotations" not in events[-3]["part"]
    assert events[-1]["response"]["output"][0]["content"][0]["annotations"] == []


def test_a_delayed_field_comes_in_the_next_event_of_its_own_call(model):
    step = {"calls": [CALL, CALL], "stream": {"interleave": True}, "edits": [{"delay": "tool_calls.id"}]}
    calls = [delta["tool_calls"][0] for delta in deltas(model, step)[1:5]]
    ids = [(call["index"], call.get("id")) for call in calls]
    assert ids == [(0, None), (1, "call_parity0002"), (0, "call_parity0001"), (1, None)]


def test_events_are_dropped_by_name_or_number(model):
    assert blocks(model, Chat, {"drop": "[DONE]"}, {"drop": 1}) == blocks(model, Chat)[1:-1]


def test_a_stream_fails_after_an_event_that_is_named(model):
    step = TEXT | {"cut": {"how": "error", "after": "content_block_stop"}}
    kinds = [event["type"] for event in fetch(model(step), Anthropic, True).events()]
    assert kinds[-2:] == ["content_block_stop", "error"]


@pytest.mark.parametrize("action", ["drop", "omit", "set_null", "delay"])
def test_no_edit_turns_a_call_into_another(model, action):
    """Without its middle, `rm -r a/b/c` is another command."""
    step = {"calls": [CALL], "stream": {"fragment": 8}}
    if action == "drop":
        edits = [{"drop": 4}]
    else:
        edits = [{action: field, "at": 4} for field in ("arguments", "function", "tool_calls", "choices")]
    served = model(step | {"edits": edits})
    assert fetch(served, Chat, True).data == fetch(model(step), Chat, True).data
    assert len(served.player.unserved) == len(edits)


@pytest.mark.parametrize(
    ("keys", "client", "streams"),
    [
        ({"edits": [{"insert": ": hi"}]}, Chat, False),
        ({"edits": [{"insert": ": hi"}]}, Bedrock, True),
        ({"edits": [{"insert": ": hi", "at": 99}]}, Chat, True),
        ({"edits": [{"insert": ": hi", "at": "message_stop"}], "cut": "close"}, Anthropic, True),
        ({"edits": [{"omit": "usgae"}]}, Anthropic, True),
        ({"edits": [{"omit": "usage", "at": 1}]}, Chat, False),
        ({"edits": [{"set_null": "logprobs"}]}, Chat, True),
        ({"edits": [{"delay": "finish_reason"}]}, Chat, True),
        ({"edits": [{"spell": "name_last"}]}, Chat, True),
        ({"edits": [{"drop": "message_stop"}]}, Responses, True),
        ({"edits": [{"insert": ": hi", "at": -1}, {"drop": -1}]}, Chat, True),
        ({"cut": {"how": "close", "after_events": 99}}, Chat, True),
        ({"cut": {"how": "reset", "after": "message_stop"}}, Chat, True),
    ],
)
def test_what_changes_nothing_is_recorded_as_not_served(model, keys, client, streams):
    served = model(TEXT | keys)
    path, body = plain_request(client, streams)
    served.player.answer("POST", path, {}, json.dumps(body).encode())
    assert list(served.player.unserved.values()) == [0]


def test_an_edit_that_trips_the_candidate_diverges(project):
    project.set_up(COPES, TRIPS, {"ping": PING})
    assert project.results()[1]["ping"]["verdict"] == "diverged"


def test_an_edit_that_was_not_served_gives_no_match(project):
    project.set_up(scenarios={"own": PING, "generated": PING | {"origin": "generated"}})
    results = project.results()[1]
    assert (results["own"]["verdict"], results["own"]["reason_code"]) == ("inconclusive", "step_not_served")
    assert "event: ping" in results["own"]["reason"]
    assert results["generated"]["verdict"] == "skipped"
    project("record")
    assert project.results("--baseline")[1]["own"]["verdict"] == "inconclusive"


def test_an_edit_that_only_one_side_was_served_raises_no_alarm(project):
    project.set_up(new=TRIPS, scenarios={"ping": PING})
    assert project.results()[1]["ping"]["reason_code"] == "served_unalike"


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        ({}, "exactly one of"),
        ({"omit": "a", "delay": "b"}, "exactly one of"),
        ({"omit": "choices[0].delta"}, "names no field"),
        ({"omit": "a", "at": 0}, "counted from 1"),
        ({"drop": 1, "at": 2}, 'Leave "at" out'),
        ({"attach": "data: more"}, "no data line"),
        ({"attach": "id: 1\n\nid: 2"}, "no empty line"),
        ({"insert": 'data: {"choices": [{"delta": {"tool_calls": []}}]}'}, 'only a "type"'),
        ({"insert": 'data: {\ndata: "choices": []}'}, 'only a "type"'),
        ({"insert": ": \ud800"}, "surrogate"),
    ],
)
def test_an_edit_that_makes_no_sense_is_refused(edit, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Step.model_validate({"text": "Hi.", "edits": [edit]})
