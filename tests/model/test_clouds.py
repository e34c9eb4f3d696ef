"""A cloud's official client, given nothing but the variables that `cloud` sets."""

import sys
from pathlib import Path

import pytest

from tests.programs import require, require_sandbox
from tests.projects import HELLO, record

pytestmark = pytest.mark.slow

JS = Path(__file__).with_name("bedrock-js")
ASKING = "messages=[{'role': 'user', 'content': sys.argv[1]}]"
AGENTS = {
    ("azure", "chat"): f"""import openai
print(openai.AzureOpenAI().chat.completions.create(model='m', {ASKING}).choices[0].message.content)""",
    ("vertex", "anthropic"): f"""import anthropic
with anthropic.AnthropicVertex().messages.stream(model='m', max_tokens=9, {ASKING}) as reply:
    print(reply.get_final_text())""",
    ("vertex", "gemini"): """from google import genai
client = genai.Client()
print(client.models.generate_content(model='m', contents=sys.argv[1]).text)""",
    ("bedrock", "anthropic"): f"""import anthropic
with anthropic.AnthropicBedrock().messages.stream(model='m', max_tokens=9, {ASKING}) as reply:
    print(reply.get_final_text())""",
    ("bedrock", "bedrock"): """import boto3
asked = [{'role': 'user', 'content': [{'text': sys.argv[1]}]}]
print(boto3.client('bedrock-runtime').converse(modelId='m', messages=asked)['output']['message']['content'][0]['text'])""",
}


@pytest.fixture(autouse=True)
def sandboxed():
    """A client that heeds no variable would turn to the real provider."""
    require_sandbox()


@pytest.mark.parametrize(("cloud", "dialect"), AGENTS)
def test_it_reaches_the_model_and_breaks_no_rule(tmp_path, cloud, dialect):
    command = [sys.executable, "-c", "import sys\n" + AGENTS[cloud, dialect], "{prompt}"]
    recording = record(tmp_path, "", HELLO, command=command, cloud=cloud, sandbox=True)
    trace = recording.trace
    assert trace.final_text == "Hello.", recording.stderr_tail
    assert (trace.request_params["dialect"], trace.request_params["model"]) == (dialect, "m")
    assert (trace.provider_refuses, trace.aside.unknown_paths) == ({}, [])


@pytest.mark.parametrize(
    ("steps", "printed"),
    [
        ([{"text": "Grüße." * 20_000}], "Grüße." * 20_000),
        ([{"status": 503}, {"text": "Again."}], "Again."),
        ([{"text": "Half of it", "cut": {"how": "error", "status": 429}}], "Half ThrottlingException"),
        ([{"text": "Half of it", "cut": "reset"}], "Half "),
    ],
    ids=["long", "retried", "error", "reset"],
)
def test_amazons_javascript_client_is_served_over_http_2(tmp_path, steps, printed):
    require((JS / "node_modules").exists(), "not installed: run npm ci in tests/model/bedrock-js")
    command = ["node", str(JS / "agent.mjs"), "{prompt}"]
    scenario = {"prompt": "Hi. " * 30_000, "model": steps}
    trace = record(tmp_path, "", scenario, command=command, cloud="bedrock", sandbox=True).trace
    assert trace.final_text[: len(printed)] == printed
    assert "of it" not in trace.final_text
    assert (len(trace.requests), trace.request_params["model"]) == (len(steps), "us.maker.model-v1:0")
