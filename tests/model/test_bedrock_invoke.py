"""Bedrock's InvokeModel, through boto3 and Anthropic's client."""

import json
from functools import partial

import anthropic
import pytest
from botocore.exceptions import ClientError, EventStreamError
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from tests.model.clients import HTTP, bedrock_client
from tests.model.played import READ, READING, failing, played

CLAUDE = "us.anthropic.claude-sonnet-4-5-v1:0"
PROFILE = "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc"
HI = {"max_tokens": 9, "messages": [{"role": "user", "content": "Hi."}]}
BODY = HI | {"anthropic_version": "bedrock-2023-05-31"}
TOOLS = [{"name": "read", "input_schema": {"type": "object"}}]


def on_bedrock(url):
    keys = {"aws_access_key": "a", "aws_secret_key": "b", "aws_region": "us-east-1"}
    http = anthropic.DefaultHttpxClient(**HTTP)
    return anthropic.AnthropicBedrock(base_url=url, max_retries=0, http_client=http, **keys)


def direct(url):
    return anthropic.Anthropic(base_url=url, api_key="x", http_client=anthropic.DefaultHttpxClient(**HTTP))


def claude(client, prompt, stream):
    history = [{"role": "user", "content": prompt}]
    request = {"model": CLAUDE, "max_tokens": 9, "tools": TOOLS, "messages": history, "betas": ["b-1"]}
    while True:
        if stream:
            with client.beta.messages.stream(**request) as events:
                message = events.get_final_message()
        else:
            message = client.beta.messages.create(**request)
        last = message.content[-1]
        if last.type == "text":
            return last.text
        result = {"type": "tool_result", "tool_use_id": last.id, "content": "hi"}
        history += [{"role": "assistant", "content": message.content}, {"role": "user", "content": [result]}]


def invoke(served, body=BODY, model=CLAUDE, **more):
    response = bedrock_client(served.url).invoke_model(modelId=model, body=json.dumps(body), **more)
    return json.load(response["body"]), response["ResponseMetadata"]["HTTPHeaders"]


def chunks(served, body=BODY, model=CLAUDE):
    client = bedrock_client(served.url)
    stream = client.invoke_model_with_response_stream(modelId=model, body=json.dumps(body))["body"]
    return [json.loads(event["chunk"]["bytes"]) for event in stream]


def test_claude_on_bedrock_matches_claude_on_its_own_api(stream):
    agent = partial(claude, stream=stream)
    candidate = played(agent, READING, connect=on_bedrock)
    assert (candidate.final_text, candidate.provider_refuses) == ("Done.", {})
    assert candidate.request_params["anthropic-beta"] == ["b-1"]
    assert failing(played(agent, READING, connect=direct), candidate) == set()


def test_boto3_gets_the_message_and_bedrocks_token_counts(model):
    served = model({"text": "Grüße.", "calls": [READ], "usage": {"cached_tokens": 5}, "repeat": 2})
    message, headers = invoke(served, model=PROFILE)
    assert anthropic.types.Message.model_validate(message).content[0].text == "Grüße."
    assert (headers["x-amzn-bedrock-input-token-count"], served.last.params["model"]) == ("15", PROFILE)
    last = chunks(served)[-1]
    assert (last["type"], last["amazon-bedrock-invocationMetrics"]["outputTokenCount"]) == (
        "message_stop",
        10,
    )


def test_errors_are_bedrocks(model):
    served = model({"status": 429}, {"text": "Half of it", "cut": {"how": "error", "status": 429}})
    with pytest.raises(ClientError, match="ThrottlingException"):
        invoke(served)
    with pytest.raises(EventStreamError, match="throttlingException"):
        chunks(served)


def test_a_raw_stream_is_wrapped(model):
    raw = 'event: ping\ndata: {"type": "ping"}\n\n: note\n\ndata: {"type": "message_stop"}\n\n'
    assert chunks(model({"raw": raw})) == [{"type": "ping"}, {"type": "message_stop"}]


def test_a_guardrail_is_a_setting_and_the_body_is_checked_as_bedrock_would(model):
    served = model({"text": "Hello.", "repeat": 2})
    invoke(served, guardrailIdentifier="g1", guardrailVersion="2")
    assert served.last.params["request_headers"]["x-amzn-bedrock-guardrailidentifier"] == "g1"
    invoke(served, HI | {"stream": True})
    assert [set(each.objections) for each in served.player.exchanges] == [
        set(),
        {"no_version", "unknown_field:stream"},
    ]


def test_openais_models_speak_chat(model):
    served = model({"text": "Hello.", "repeat": 2})
    name = "openai.gpt-oss-20b-1:0"
    assert ChatCompletion.model_validate(invoke(served, HI, name)[0]).choices[0].message.content == "Hello."
    events = [ChatCompletionChunk.model_validate(chunk) for chunk in chunks(served, HI, name)]
    assert "".join(event.choices[0].delta.content or "" for event in events if event.choices) == "Hello."


def test_embeddings_use_no_step_and_are_recorded(model):
    served = model({"text": "Hello."})
    titan, _ = invoke(served, {"inputText": "a"}, "amazon.titan-embed-text-v2:0")
    cohere, _ = invoke(served, {"texts": ["a", "b"], "input_type": "search_query"}, "cohere.embed-english-v3")
    assert (len(titan["embedding"]), cohere["embeddings"][0]) == (1024, titan["embedding"])
    assert [sent["input"] for _, _, sent in served.player.inputs] == ["a", "a", "b"]
    assert served.outcomes == []


@pytest.mark.parametrize(
    ("name", "body"),
    [("meta.llama3", {"prompt": "Hi."}), ("amazon.nova-pro", HI), (CLAUDE, {"prompt": "Hi."})],
)
def test_another_family_is_refused_and_counts_as_not_served(model, name, body):
    served = model({"text": "Hello."})
    with pytest.raises(ClientError, match="Use Converse"):
        invoke(served, body, name)
    assert (served.outcomes, list(served.player.unknown_paths)) == ([], [f"POST /model/{name}/invoke"])
    assert served.player.inputs[0][2]["json"] == body


def test_tokens_are_counted(model):
    served = model({"text": "Hello."})
    assert (
        on_bedrock(served.url).messages.count_tokens(model=CLAUDE, messages=HI["messages"]).input_tokens > 0
    )
    assert served.player.inputs == served.outcomes == []
