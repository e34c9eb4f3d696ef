"""What a baseline or a cassette of an earlier release was served is served again."""

import asyncio
import json
from contextlib import suppress
from functools import partial

import pytest

from parity.scenario.model import Scenario
from parity.store.cassettes.format import Cassette
from parity.store.cassettes.replay import CassetteReplay
from parity.store.cassettes.request_matching import RequestMatcher
from parity.suite.older_baselines import with_model_of
from parity.trace.model import Trace
from tests.model.played import HELLO, runner_of
from tests.model.test_websocket import over_websocket

FAILING = {"prompt": "Hi.", "model": [{"status": 500}, {"text": "Hello."}]}
TWO_REPLIES = {"prompt": "Hi.", "model": [{"text": "One."}, {"text": "Two."}]}


def falling_back(client, prompt):
    with suppress(Exception):
        return over_websocket(client, prompt)
    with suppress(Exception):
        client.responses.create(model="m", input=prompt)
    return "Fell back."


def asking_twice(client, prompt):
    ask = partial(client.responses.create, model="m", conversation="conv_1")
    return ask(input=prompt).output_text + ask(input="More.").output_text


def run_against(rules, agent, scenario, **params):
    baseline = Trace(normalized=rules, request_params={"dialect": "responses"} | params)
    scenario = Scenario.model_validate(scenario)
    return asyncio.run(with_model_of(baseline, runner_of(agent), scenario).run(scenario)).trace


@pytest.mark.parametrize(
    ("rules", "scenario", "transport"),
    [(2, FAILING, None), (2, HELLO, "websocket"), (3, FAILING, "websocket")],
)
def test_an_agent_falls_back_to_http_where_an_older_baseline_has_failures(rules, scenario, transport):
    trace = run_against(rules, falling_back, scenario)
    assert (trace.request_params.get("transport"), trace.aside.unknown_paths) == (transport, [])


@pytest.mark.parametrize(("rules", "added"), [(2, ["More."]), (3, ["One.", "More."])])
def test_a_conversation_holds_no_history_for_an_older_baseline(rules, added):
    trace = run_against(rules, asking_twice, TWO_REPLIES, conversation="conv_1")
    assert [message.text for message in trace.requests[1].added] == added


def test_a_cassette_whose_history_the_real_model_held_replays():
    def entry(prompt, text):
        params = {"model": "m", "conversation": "conv_1"}
        request = {"turn": 0, "messages": [{"role": "user", "text": prompt}], "request_params": params}
        sent = {"dialect": "responses", "path": "/v1/responses", "stream": False, "headers": {}}
        return {
            "reply": {"text": text},
            "request": request | {"instructions": [], "tool_schemas": {}},
            "shape": {"status": 200, "content_type": "application/json", "parts": [], "fields": []},
            "sent": sent | {"body": json.dumps(params | {"input": prompt})},
        }

    scenario = Scenario(tier="cassette", prompt="Hi.")
    cassette = Cassette.model_validate({"takes": [entry("Hi.", "One."), entry("More.", "Two.")]})
    replay = CassetteReplay(cassette, scenario, RequestMatcher([], [], scenario))
    runner, scenario = replay.of(runner_of(asking_twice))
    assert asyncio.run(runner.run(scenario)).trace.final_text == "One.Two."
