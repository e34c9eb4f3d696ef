"""Recording and replaying in every dialect, through each provider's own client."""

import asyncio

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.base import jsontext
from parity.config.real_model import Upstream
from parity.model.dialects import DIALECTS
from parity.run.drivers.function import FunctionAgent
from parity.run.runner import Runner
from parity.run.upstream.client import UpstreamClient
from parity.run.upstream.response import UpstreamResponse
from parity.scenario.model import Scenario
from parity.scenario.step import Step
from parity.store.cassettes.format import Cassette, load_cassette
from parity.store.cassettes.record import UpstreamRecorder
from parity.store.cassettes.replay import CassetteReplay
from parity.store.cassettes.reply_shape import parse_reply, shape_changes, shape_of
from parity.store.cassettes.request_matching import RequestMatcher
from tests.model.clients import CLIENTS, PROMPT, openai_client
from tests.model.served import serving

SCENARIO = Scenario(tier="cassette", prompt=PROMPT)
CALLS = [{"tool": "read", "args": {"path": "a.txt"}}, {"tool": "read", "args": {"path": "é"}}]
STEPS = [{"reasoning": "Hm.", "text": "Looking.", "calls": CALLS}, {"text": "It says hi."}]
# Bedrock's stream is not text, and is not recorded.
TEXTUAL = [dialect for dialect in DIALECTS if dialect.framing != "eventstream"]
each_dialect = pytest.mark.parametrize("dialect", TEXTUAL, ids=lambda dialect: dialect.name)
each_way = pytest.mark.parametrize("stream", [False, True])


def runner(dialect, stream, folder):
    def agent(prompt, base_url, workspace):
        client = next(kind for kind in CLIENTS if kind.name == dialect.name)(base_url, stream)
        client.ask()
        client.answer("hi", "ho")
        return client.ask().text

    return Runner("agent", FunctionAgent(function=agent), folder)


def play(run, runner):
    runner, scenario = run.of(runner)
    return asyncio.run(runner.run(scenario))


@each_dialect
@each_way
def test_a_recording_replays_in_its_own_dialect_and_in_another(dialect, stream, provider, tmp_path):
    provider.decide = lambda items: STEPS[items[-1].kind == "result"]
    forwarding = UpstreamRecorder(UpstreamClient(Upstream(url=provider.url, key_env="REAL_KEY")), SCENARIO)
    assert play(forwarding, runner(dialect, stream, tmp_path)).trace.final_text == "It says hi."
    assert [entry.reply for entry in forwarding.entries] == [Step(**step) for step in STEPS]
    assert "dummy" not in str(provider.received)
    (tmp_path / "c.json").write_text(Cassette(takes=forwarding.entries).to_json())
    other = DIALECTS[DIALECTS.index(dialect) - 1]
    for speaker, streams, ignore in (
        (dialect, not stream, []),
        (other, stream, ["request_params", "tool_schemas"]),
    ):
        replaying = CassetteReplay(
            load_cassette(tmp_path / "c.json"), SCENARIO, RequestMatcher([], ignore, SCENARIO)
        )
        replayed = play(replaying, runner(speaker, streams, tmp_path))
        assert (replayed.misses, replayed.trace.final_text) == ([], "It says hi.")
    assert len(provider.received) == 2


def test_what_stored_cassettes_do_not_hold_is_no_miss(provider, tmp_path):
    def speaker(headers, tool, **more):
        def agent(prompt, base_url, workspace):
            tools = [{"type": "function", "name": "read", **tool}]
            create = openai_client(base_url).responses.create
            return create(
                model="m", input=prompt, tools=tools, extra_headers=headers, extra_body=more
            ).output_text

        return Runner("agent", FunctionAgent(function=agent), tmp_path)

    forwarding = UpstreamRecorder(UpstreamClient(Upstream(url=provider.url, key_env="REAL_KEY")), SCENARIO)
    play(forwarding, speaker({}, {}))
    replaying = CassetteReplay(Cassette(takes=forwarding.entries), SCENARIO, RequestMatcher([], [], SCENARIO))
    newer = speaker({"anthropic-beta": "b"}, {"strict": False}, cache_control={"type": "ephemeral"})
    assert play(replaying, newer).trace.final_text == "Hello."
    assert play(replaying, speaker({}, {"strict": True})).misses


BODIES = {
    "chat": ("/v1/chat/completions", {"messages": []}),
    "responses": ("/v1/responses", {"input": "x"}),
    "anthropic": ("/v1/messages", {"messages": []}),
    "gemini": ("/v1beta/models/m:{}enerateContent", {"contents": []}),
    "interactions": ("/v1beta/interactions", {"input": "x"}),
    "ollama": ("/api/chat", {"messages": []}),
}


def responses(dialect, stream, *steps):
    path, body = BODIES[dialect.name]
    with serving(steps) as model:
        answers = [
            model.post(path.format("streamG" if stream else "g"), body | {"stream": stream}) for _ in steps
        ]
    return [
        UpstreamResponse(each.status, {"content-type": each.headers["content-type"]}, each.data.decode())
        for each in answers
    ]


@given(
    st.sampled_from(TEXTUAL),
    st.booleans(),
    st.text(min_size=1),
    st.lists(st.dictionaries(st.text(), st.text() | st.integers(), max_size=2), max_size=3),
    st.fixed_dictionaries(
        {
            "interleave": st.booleans(),
            "same_index": st.booleans(),
            "line_end": st.sampled_from(["lf", "crlf"]),
        }
    ),
)
def test_what_is_served_is_heard(dialect, stream, text, calls, style):
    step = {"text": text, "calls": [{"tool": "t", "args": args} for args in calls], "stream": style}
    reply = parse_reply(dialect(), *responses(dialect, stream, step))
    assert (reply.text, [jsontext.loads(call.args) for call in reply.calls]) == (text, calls)


@each_dialect
def test_a_stream_that_ends_early_is_not_taken_for_a_whole_reply(dialect):
    assert (
        parse_reply(dialect(), *responses(dialect, True, {"text": "Half of this.", "cut": "close"})) is None
    )


@each_dialect
@each_way
def test_wording_is_no_drift_and_another_argument_is(dialect, stream):
    steps = [
        {"text": "Short.", "calls": CALLS[:1]},
        {"text": "Far longer, in many more fragments.", "calls": CALLS[1:], "usage": {"input_tokens": 7}},
        {"text": "Short.", "calls": [{"tool": "read", "args": {"file": "a.txt"}}]},
    ]
    first, second, third = (
        shape_of(each, parse_reply(dialect(), each)) for each in responses(dialect, stream, *steps)
    )
    assert shape_changes(first, second) == []
    assert "it is text, call read(file)" in shape_changes(first, third)[0]


@each_dialect
@each_way
def test_cached_tokens_are_kept_in_the_step(dialect, stream):
    cached = 0 if dialect.name == "ollama" else 150_000
    step = {
        "text": "Hi.",
        "usage": {"input_tokens": 150_004, "cached_tokens": cached},
        "stream": {"usage_chunk": True},
    }
    assert parse_reply(dialect(), *responses(dialect, stream, step)).usage == Step(**step).usage


@each_dialect
def test_an_overload_within_a_stream_is_not_the_agents_failure(dialect):
    steps = [{"text": "Hello.", "cut": {"how": "error", "status": status}} for status in (529, 500, 429, 400)]
    troubles = [bool(each.trouble) for each in responses(dialect, True, *steps, {"text": "An error."})]
    # Ollama's errors do not say of what kind they are.
    assert troubles == [True, True, True, dialect.name == "ollama", False]


@pytest.mark.parametrize(
    ("error", "is_ours"),
    [
        ({"status": "INVALID_ARGUMENT", "details": [{"reason": "API_KEY_INVALID"}]}, True),
        ({"status": "FAILED_PRECONDITION"}, True),
        ({"type": "invalid_request_error", "message": "Your credit balance is too low to access"}, True),
        ({"status": "INVALID_ARGUMENT", "message": "Unknown name"}, False),
    ],
)
def test_a_400_about_the_account_is_not_the_agents_failure(error, is_ours):
    assert bool(UpstreamResponse(400, {}, jsontext.dumps({"error": error})).trouble) == is_ours


@pytest.mark.parametrize("ending", ["", "/openai"])
def test_azure_gets_its_version_and_its_own_header_for_the_key(provider, tmp_path, ending):
    def agent(prompt, base_url, workspace):
        client = openai.AzureOpenAI(azure_endpoint=base_url, api_key="dummy", api_version="2024-10-21")
        reply = client.chat.completions.create(model="mine", messages=[{"role": "user", "content": prompt}])
        return reply.choices[0].message.content

    forwarding = UpstreamRecorder(
        UpstreamClient(Upstream(url=provider.url + ending, key_env="REAL_KEY")), SCENARIO
    )
    assert (
        play(forwarding, Runner("agent", FunctionAgent(function=agent), tmp_path)).trace.final_text
        == "Hello."
    )
    [sent] = (entry.sent for entry in forwarding.entries)
    asyncio.run(
        forwarding.client.post(DIALECTS[0], sent.path, sent.headers, sent.body.encode(), stream=False)
    )
    assert [
        (path, headers[":query"], headers["api-key"], "authorization" in headers)
        for path, headers in provider.received
    ] == [("/openai/deployments/mine/chat/completions", "api-version=2024-10-21", provider.key, False)] * 2
