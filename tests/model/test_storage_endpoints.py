"""Conversations and stored replies, through the providers' own clients."""

import json
from contextlib import suppress
from functools import partial

import openai
import pytest
from google import genai
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.conversations import Conversation, ConversationItemList
from openai.types.responses import Response, ResponseItemList

from parity.compare.migrations.provider_calls import without_provider_calls
from parity.model.player import Player
from parity.model.script import Script
from parity.model.tool_mapping import ToolMap
from parity.scenario.step import Step
from tests.model.clients import HTTP, openai_client
from tests.model.played import READ, READING, TOOLS, failing, played, results_for, with_whole_history


def said(text, role="user"):
    return {"role": role, "content": text}


def texts(items):
    return [item.content[0].text for item in items]


def in_conversation(client, prompt, conversation=None):
    conversation = conversation or client.conversations.create().id
    news = prompt
    while news:
        stream = client.responses.create(
            model="m", input=news, tools=TOOLS, conversation=conversation, stream=True
        )
        response = list(stream)[-1].response
        news = results_for(response)
    return response.output_text


def test_history_in_a_conversation_matches_history_that_is_sent_whole():
    candidate = played(in_conversation, READING)
    assert (candidate.tool_calls[0].result, candidate.provider_refuses) == ("hi", {})
    assert failing(played(with_whole_history, READING), candidate) == set()


def test_a_conversation_that_the_agent_brings_along_exists_and_its_id_counts():
    ours, theirs = (
        played(partial(in_conversation, conversation=name), READING) for name in ("conv_a", "conv_b")
    )
    assert ours.tool_calls[0].result == "hi"
    assert failing(ours, theirs) == {"request_params.conversation"}


def test_the_life_of_a_conversation(model):
    served = model({"reasoning": "Hm.", "text": "Hello.", "calls": [READ]}, {"text": "Again."})
    client = openai_client(served.url)
    conversations = client.conversations
    name = conversations.create(items=[said("Be brief.", "system")], metadata={"a": "1"}).id
    assert conversations.update(name, metadata={"a": "2"}).metadata == {"a": "2"}
    response = client.responses.create(model="m", input="Hi.", conversation={"id": name}, store=False)
    assert response.conversation.id == name
    added = conversations.items.create(name, items=[*results_for(response), said("Oops.", "assistant")])
    ConversationItemList.model_validate(served.send("GET", f"/v1/conversations/{name}/items").json())
    Conversation.model_validate(conversations.retrieve(name).to_dict())

    listed = list(conversations.items.list(name, order="asc", limit=2))
    assert [item.type[:3] for item in listed] == ["mes", "mes", "rea", "mes", "fun", "fun", "mes"]
    assert list(conversations.items.list(name, limit=3)) == listed[::-1]
    assert conversations.items.retrieve(added.last_id, conversation_id=name) == listed[-1]
    conversations.items.delete(added.last_id, conversation_id=name)
    client.responses.create(model="m", input=[{"id": listed[1].id}], conversation=name)
    kinds = ["system", "user", "reasoning", "assistant", "call", "result", "user"]
    assert [item.kind for item in served.last.items] == kinds

    assert conversations.delete(name).deleted
    for use in (conversations.retrieve, lambda name: client.responses.create(model="m", conversation=name)):
        with pytest.raises(openai.NotFoundError):
            use(name)
    assert served.player.unknown_paths == {}


@pytest.mark.parametrize("failure", [{"status": 500}, {"text": "Half of it", "cut": "close"}])
def test_a_request_that_failed_adds_nothing_to_its_conversation(model, failure):
    served = model(failure, {"text": "Hello."})
    for _ in "12":
        served.post("/v1/responses", {"model": "m", "input": "Hi.", "conversation": "conv_1", "stream": True})
    assert [item.text for item in served.last.items] == ["Hi."]


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("POST", "conversations", b"{", 400),
        ("POST", "conversations", {"items": [7]}, 400),
        ("POST", "conversations", {"items": [said("a")] * 21}, 400),
        ("POST", "conversations", {"inputs": "Mistral's API"}, 404),
        ("POST", "conversations/c", {}, 400),
        ("POST", "conversations/c/items", {"items": [{"id": "msg_unknown"}]}, 404),
        ("GET", "conversations/c/items?limit=0", None, 400),
        ("GET", "conversations/c/items?after=x", None, 404),
        ("DELETE", "conversations/c/items/x", None, 404),
        ("POST", "responses", {"conversation": 7}, 400),
        ("POST", "responses", {"conversation": "c", "previous_response_id": "resp_1"}, 400),
        ("GET", "responses/resp_1", None, 404),
    ],
)
def test_a_bad_request_is_refused_and_one_that_writes_is_recorded(model, method, path, body, status):
    served = model({"text": "Hello."})
    assert served.send(method, f"/v1/{path}", body).status == status
    assert len(served.player.inputs) == (method != "GET")


def ending_with(action):
    def agent(client, prompt):
        name = client.conversations.create(items=[said("a"), said("b")]).id
        response = client.responses.create(model="m", input=prompt)
        with suppress(openai.APIStatusError):
            action(client, name, response.id)
        return response.output_text

    return played(agent)


def deleting(position):
    def action(client, name, _):
        item = client.conversations.items.list(name).data[position]
        client.conversations.items.delete(item.id, conversation_id=name)

    return action


def adding(*batches):
    return lambda client, name, _: [client.conversations.items.create(name, items=each) for each in batches]


LAST_ACTIONS = [
    lambda client, name, response: None,
    adding([said("x"), said("y")]),
    adding([said("y"), said("x")]),
    adding([said("x", "assistant"), said("y")]),
    deleting(0),
    deleting(1),
    lambda client, name, response: client.conversations.create(items=[said("x"), said("y")]),
    lambda client, name, response: client.conversations.update(name, metadata={"user": "a"}),
    lambda client, name, response: client.conversations.update(name, metadata={"user": "b"}),
    lambda client, name, response: client.conversations.delete(name),
    lambda client, name, response: client.responses.delete(response),
    lambda client, name, response: client.responses.cancel(response),
    lambda client, name, response: client.files.create(file=("a.txt", b"one"), purpose="user_data"),
    lambda client, name, response: client.files.create(file=("a.txt", b"two"), purpose="user_data"),
    lambda client, name, response: client.files.delete("file-1"),
    lambda client, name, response: client.embeddings.create(model="m", input="one", dimensions=0),
    lambda client, name, response: client.embeddings.create(model="m", input="two", dimensions=0),
    lambda client, name, response: client.responses.create(model="m", input=[["one"]]),
    lambda client, name, response: client.responses.create(model="m", input=[["two"]]),
    lambda client, name, response: client.post(
        "/deployments/a/embeddings", body={"input": "x"}, cast_to=object
    ),
    lambda client, name, response: client.post(
        "/deployments/b/embeddings", body={"input": "x"}, cast_to=object
    ),
]


def test_whatever_an_agent_writes_deletes_or_sends_in_vain_differs_from_all_else():
    traces = [ending_with(action) for action in LAST_ACTIONS]
    for index, trace in enumerate(traces):
        assert [other for other in range(index) if not failing(traces[other], trace)] == [], index


def test_batching_spelling_reading_and_a_forms_boundary_make_no_difference():
    def otherwise(client, name, response):
        client.conversations.create()
        client.responses.retrieve(response)
        parts = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "x"}]}
        adding([parts], [said("y")])(client, name, response)

    assert failing(ending_with(LAST_ACTIONS[1]), ending_with(otherwise)) == set()
    assert failing(ending_with(LAST_ACTIONS[12]), ending_with(LAST_ACTIONS[12])) == set()


def test_written_items_are_held_to_the_providers_rules(model):
    served = model({"reasoning": "Hm.", "calls": [READ]})
    client = openai_client(served.url)
    name = client.conversations.create(items=[said("a") | {"type": "message", "id": "mine-1"}]).id
    for item in client.responses.create(model="m", input="Hi.").output:
        client.conversations.items.create(name, items=[item.to_dict()])
    assert list(served.player.exchanges[0].objections) == ["bad_item_id"]
    client.conversations.items.create(name, items=[said([{"type": "text", "text": "Chat's part"}])])
    assert len(served.player.exchanges[0].objections) > 1


def test_an_older_baseline_is_compared_without_these_calls():
    assert without_provider_calls(ending_with(LAST_ACTIONS[1])).service_calls is None
    assert without_provider_calls(ending_with(LAST_ACTIONS[-1])).service_calls[0].sent == {"input": "x"}


def test_a_response_is_retrieved_with_its_input_until_it_is_deleted(model):
    served = model({"text": "One."}, {"text": "Two."}, {"text": "Three."})
    responses = openai_client(served.url).responses
    first = responses.create(model="m", input="Hi.")
    events = list(responses.create(model="m", input="More.", previous_response_id=first.id, stream=True))
    second = events[-1].response
    assert (responses.retrieve(first.id), responses.retrieve(second.id)) == (first, second)
    assert list(responses.retrieve(second.id, stream=True, starting_after=2)) == events[3:]
    assert texts(responses.input_items.list(second.id, order="asc", limit=1)) == ["Hi.", "One.", "More."]
    ResponseItemList.model_validate(served.send("GET", f"/v1/responses/{second.id}/input_items").json())

    responses.delete(first.id)
    for gone in (first, responses.create(model="m", input="Hi.", store=False)):
        with pytest.raises(openai.NotFoundError):
            responses.retrieve(gone.id)
    with pytest.raises(openai.BadRequestError) as refusal:
        responses.create(model="m", input="Hi.", previous_response_id=first.id)
    assert refusal.value.code == "previous_response_not_found"


def test_a_response_in_the_background_is_polled_cancelled_or_resumed(model):
    served = model({"text": "One."}, {"text": "Two."}, {"text": "Half of it", "cut": "close"})
    responses = openai_client(served.url).responses
    create = partial(responses.create, model="m", input="Hi.", background=True)
    states = [create()]
    states += [responses.retrieve(states[0].id) for _ in "12"]
    with pytest.raises(openai.BadRequestError):
        responses.cancel(states[0].id)
    states.append(responses.cancel(create().id))
    states.append(responses.retrieve(states[-1].id))
    assert [(Response.model_validate(each.to_dict()).status, each.output_text) for each in states] == [
        ("queued", ""),
        ("in_progress", ""),
        ("completed", "One."),
        ("cancelled", ""),
        ("cancelled", ""),
    ]
    events = list(create(stream=True))
    with responses.stream(
        response_id=events[0].response.id, starting_after=events[-1].sequence_number
    ) as rest:
        events += rest
    assert "".join(getattr(event, "delta", "") for event in events) == "Half of it"


def test_an_interaction_is_polled_resumed_cancelled_and_deleted(model):
    served = model({"text": "One."}, {"text": "Two."}, {"text": "Half of it", "cut": "close"})
    client = genai.Client(api_key="dummy", http_options={"base_url": served.url, "client_args": HTTP})
    interactions = client.interactions
    create = partial(interactions.create, model="m", input="Hi.", background=True)
    states = [create()]
    states += [interactions.get(states[0].id) for _ in "12"]
    states.append(interactions.cancel(create().id))
    assert [each.status for each in states] == ["in_progress", "in_progress", "completed", "cancelled"]
    assert [len(each.steps) for each in states] == [0, 0, 1, 0]

    events = list(create(stream=True))
    events += interactions.get(events[0].interaction.id, stream=True, last_event_id=events[-1].event_id)
    assert "".join(event.delta.text for event in events if event.event_type == "step.delta") == "Half of it"
    interactions.delete(states[0].id)
    with pytest.raises(Exception, match="not found"):
        interactions.get(states[0].id)
    assert [sent["changes"] for _, _, sent in served.player.inputs] == [["cancel"], ["delete"]]


WORDS = st.sampled_from(
    ["user", "assistant", "message", "reasoning", "function_call", "msg_parity0001", "", "x"]
)
KEYS = st.sampled_from(["role", "type", "id", "content", "text", "call_id", "summary", "status"])
VALUES = st.recursive(
    st.none() | st.integers(0, 1) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)
ITEMS = st.builds(
    dict.__or__,
    st.sampled_from([{}, said("a"), {"type": "function_call_output", "call_id": "c"}, {"type": "reasoning"}]),
    st.dictionaries(KEYS, VALUES, max_size=2),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(ITEMS, min_size=1, max_size=2))
def test_any_items_are_refused_or_can_be_listed_and_continued(items):
    player = Player(ToolMap({}, {}))
    player.begin_turn(Script([Step(text="Hello.", repeat="forever")]))

    def status(method, path, **body):
        return player.answer(method, path, {}, json.dumps(body).encode())[0].status

    assert status("POST", "/responses", model="m", input="Hi.") == 200
    assert status("POST", "/conversations/c/items", items=items) in (200, 400, 404)
    if status("POST", "/responses", model="m", input=items, conversation="c") == 200:
        assert status("GET", "/responses/resp_parity0002/input_items") == 200
    assert status("GET", "/conversations/c/items") == 200
    assert status("POST", "/responses", model="m", input="More.", conversation="c") == 200
