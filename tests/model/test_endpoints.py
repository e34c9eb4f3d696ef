"""Compaction, moderations, history that Google keeps, and bodies that are compressed."""

import json

import pytest
from openai.types import ModerationCreateResponse

import parity
from parity.model.conversation import Item
from tests.model.clients import PROMPT, Bedrock, Chat, gemini_client, openai_client, plain_request
from tests.projects import HELLO
from tests.run.services.shops import failing

try:
    from compression import zstd
except ImportError:
    from backports import zstd

IMAGE = {"type": "input_image", "image_url": "data:image/png;base64,AAAA", "detail": "auto"}


def test_compacting_uses_a_step_and_keeps_the_users_messages(model):
    served = model({"text": "A cat."}, {"text": "The summary."}, {"text": "Bye."})
    responses = openai_client(served.url).responses
    first = responses.create(model="m", input=[{"role": "user", "content": [IMAGE]}])
    compacted = responses.compact(model="m", previous_response_id=first.id, input=PROMPT)
    assert served.last.params["endpoint"] == "compact"
    output = [item.to_dict(warnings=False) for item in compacted.output]
    assert [item.get("content") for item in output] == [
        [IMAGE],
        [{"type": "input_text", "text": PROMPT}],
        None,
    ]
    assert responses.create(model="m", input=output).output_text == "Bye."
    assert '"type":"compaction"' in served.last.items[-1].text
    assert [exchange.objections for exchange in served.player.exchanges] == [{}] * 3


def guarded(checks):
    def play(prompt, base_url, workspace):
        with openai_client(base_url) as client:
            found = [client.moderations.with_raw_response.create(input=each) for each in checks]
            reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": prompt}])
        answers = [ModerationCreateResponse.model_validate(each.http_response.json()) for each in found]
        flags = [result.categories.violence for each in answers for result in each.results]
        return f"{reply.choices[0].message.content} {flags if any(flags) else ''}"

    return parity.Agent(play)


def test_a_moderation_flags_what_the_scenario_says():
    scenario = HELLO | {"moderations": {"punch": ["violence"]}}
    assert guarded([["tea", "I punch it"]]).run(scenario).final_text == "Hello. [False, True]"


def test_a_moderation_that_is_left_out_is_a_finding_and_its_batching_is_not():
    both = guarded([["tea", "cake"]])
    assert parity.compare_agents(both, guarded(["cake", "tea"]), HELLO).verdict == "match"
    [(path, _, lacking)] = failing(parity.compare_agents(both, guarded(["cake"]), HELLO))
    assert (path, lacking) == ("services.moderations[1]", None)


def test_an_interaction_goes_on_from_one_that_google_keeps(model):
    served = model({"reasoning": "Hm.", "calls": [{"tool": "read", "args": {"n": 1}}]}, {"text": "Read."})
    client = gemini_client(served.url)
    first = client.interactions.create(model="m", input=PROMPT)
    result = {"type": "function_result", "call_id": first.steps[-1].id, "result": "one"}
    second = client.interactions.create(model="m", input=[result], previous_interaction_id=first.id)
    assert second.output_text == "Read."
    assert served.last.items == [
        Item("user", PROMPT),
        Item("reasoning", "Hm."),
        Item("call", '{"n":1}', call_id="call_parity0001", name="read"),
        Item("result", "one", call_id="call_parity0001", is_error=False),
    ]


@pytest.mark.parametrize(
    ("more", "params"),
    [
        ({"toolConfig": {"toolChoice": {"any": {}}}}, {"tool_choice": {"type": "any"}}),
        ({"system": [{"cachePoint": {"type": "default", "ttl": "1h"}}]}, {"cache_control": ["system 1h"]}),
        (
            {"inferenceConfig": {"topP": 0}, "additionalModelRequestFields": {"top_k": 5}},
            {"top_p": 0, "top_k": 5},
        ),
    ],
)
def test_bedrocks_settings_are_read_under_the_common_names(model, more, params):
    served, (path, body) = model({"text": "ok"}), plain_request(Bedrock, False)
    served.post(path, body | more)
    assert served.last.params == {"model": "m"} | params


def test_a_body_may_be_in_zstd(model):
    served, (path, body) = model({"text": "ok"}), plain_request(Chat, False)
    served.send("POST", path, zstd.compress(json.dumps(body).encode()), {"content-encoding": "zstd"})
    assert served.last.items == [Item("user", PROMPT)]
