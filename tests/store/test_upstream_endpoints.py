"""Recording and replaying agents that use a WebSocket, a conversation, polling or InvokeModel."""

import asyncio
from functools import partial

import pytest

from parity.config.real_model import Upstream
from parity.run.upstream.client import UpstreamClient
from parity.scenario.model import Scenario
from parity.store.cassettes.record import UpstreamRecorder
from parity.store.cassettes.replay import CassetteReplay
from parity.store.cassettes.request_matching import RequestMatcher
from tests.model.played import READING, TOOLS, results_for, runner_of, with_whole_history
from tests.model.test_bedrock_invoke import claude, on_bedrock
from tests.model.test_storage_endpoints import in_conversation
from tests.model.test_websocket import over_websocket

SCENARIO = Scenario(tier="cassette", prompt="Hi.")


def polling(client, prompt):
    request = {"input": prompt}
    while request["input"]:
        response = client.responses.create(model="m", tools=TOOLS, background=True, **request)
        while response.status != "completed":
            response = client.responses.retrieve(response.id)
        request = {"input": results_for(response), "previous_response_id": response.id}
    return client.responses.retrieve(response.id).output_text


def final_text(model, runner):
    runner, scenario = model.of(runner)
    recording = asyncio.run(runner.run(scenario))
    assert not recording.misses
    return recording.trace.final_text or recording.stderr_tail


WEBSOCKET = runner_of(partial(over_websocket, store=False, warm_up="continued"))
HTTP = runner_of(partial(with_whole_history, store=False))
PAIRS = {
    "websocket": (WEBSOCKET, HTTP),
    "http": (HTTP, WEBSOCKET),
    "stored": (runner_of(partial(over_websocket, warm_up="continued")), runner_of(with_whole_history)),
    "conversation": (runner_of(in_conversation), runner_of(with_whole_history)),
    "background": (runner_of(polling),),
    "invoke": (runner_of(partial(claude, stream=False), on_bedrock),),
    "invoke streamed": (runner_of(partial(claude, stream=True), on_bedrock),),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_recording_replays_to_the_same_agent_and_to_its_twin(provider, name):
    seen = []

    def decide(items):
        seen.append([item.kind for item in items])
        return READING["model"][items[-1].kind == "result"]

    provider.decide = decide
    recorder = UpstreamRecorder(UpstreamClient(Upstream(url=provider.url, key_env="REAL_KEY")), SCENARIO)
    assert final_text(recorder, PAIRS[name][0]) == "Done."
    assert seen == [["user"], ["user", "reasoning", "call", "result"]]
    assert (recorder.trouble, [entry.reply.raw for entry in recorder.entries]) == (None, [None, None])
    assert not any("parityitem" in entry.sent.body for entry in recorder.entries)
    replay = CassetteReplay(recorder.cassette({}), SCENARIO, RequestMatcher([], [], SCENARIO))
    for runner in PAIRS[name]:
        assert final_text(replay, runner) == "Done."
