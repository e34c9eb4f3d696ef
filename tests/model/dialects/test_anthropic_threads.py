"""The official SDK's tool runner, which by default leaves the history on the server."""

import json

import anthropic
import pytest

from parity import Agent, compare_agents
from parity.model.conversation import BadRequest
from parity.model.dialects.anthropic import Anthropic
from parity.model.player import Player
from parity.model.script import Script
from parity.model.tool_mapping import ToolMap
from parity.scenario.step import Step

CALL = {"reasoning": "Hm.", "text": "Looking.", "calls": [{"tool": "look", "args": {"city": "Oslo"}}]}
RECORDED = {
    "id": "msg_1", "type": "message", "role": "assistant", "model": "m", "stop_reason": "tool_use",
    "content": [{"type": "tool_use", "id": "toolu_1", "name": "look", "input": {"city": "Rome"}}],
    "usage": {"input_tokens": 1, "output_tokens": 1},
}  # fmt: skip


def agent(weather, **options):
    @anthropic.beta_tool
    def look(city: str) -> str:
        """The weather."""
        return f"{weather} in {city}"

    def answer(prompt, base_url, workspace):
        with anthropic.Anthropic(base_url=base_url, api_key="dummy") as client:
            asked = {"model": "m", "max_tokens": 99, "system": "Be brief.", "tools": [look]}
            runner = client.beta.messages.tool_runner(
                messages=[{"role": "user", "content": prompt}], **asked, **options
            )
            return runner.until_done().content[0].text

    return Agent(answer)


@pytest.mark.parametrize(
    ("stream", "step"), [(False, CALL), (True, CALL), (False, {"raw": json.dumps(RECORDED)})]
)
def test_a_thread_is_only_a_way_of_sending_the_history(stream, step):
    scenario = {"prompt": "Weather?", "model": [CALL, step, {"text": "Fine."}]}
    same = compare_agents(agent("Sun", stream=stream, thread=False), agent("Sun", stream=stream), scenario)
    assert (same.verdict, same.candidate.provider_refuses) == ("match", {})
    assert [finding.path for finding in same.findings] == ["spelling.thread"]
    other = compare_agents(agent("Sun", stream=stream), agent("Rain", stream=stream), scenario)
    assert other.findings[0].path == "tool_calls[0].result"


def test_a_thread_that_is_not_held_is_refused():
    with pytest.raises(BadRequest, match="previous_message_id"):
        Anthropic().parse_request(
            "/v1/messages", {"messages": [], "thread": {"type": "continue", "previous_message_id": "x"}}
        )


def test_a_thread_on_vertex_has_its_version():
    player = Player(ToolMap({}, {}))
    player.begin_turn(Script([Step(text="Hello.")], 9))
    body = {"anthropic_version": "vertex-2023-10-16", "max_tokens": 9, "thread": {"type": "create"}}
    body["messages"] = [{"role": "user", "content": "Hi."}]
    path = "/v1/projects/p/locations/global/publishers/anthropic/models/m:rawPredict"
    headers = {"authorization": "Bearer x", "anthropic-beta": "message-threads-2026-08-12"}
    _, exchange = player.answer("POST", path, headers, json.dumps(body).encode())
    assert (exchange.served.is_answer, exchange.objections) == (True, {})
