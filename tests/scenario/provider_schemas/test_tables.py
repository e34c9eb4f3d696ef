"""The tables as they are shipped. No test compares them with the installed SDKs, which may be newer."""

from typing import get_args

import pytest

from parity.scenario.provider_schemas import Api, table


@pytest.mark.parametrize("api", get_args(Api))
def test_a_table_credits_its_sdk_and_has_every_type_that_it_names(api):
    schema = table(api)
    assert schema.source.keys() == {"sdk", "version", "author", "license"}
    shapes = list(schema.roots.values())
    reached = set()
    while shapes:
        shape = shapes.pop()
        shapes += [inner for inner in (shape.item, shape.map_value) if inner]
        for each in shape.objects:
            if each.name not in reached:
                reached.add(each.name)
                shapes += each.fields.values()
    assert reached == schema.objects.keys()


@pytest.mark.parametrize(
    ("api", "path", "value"),
    [
        ("chat", "response.choices[].finish_reason", "tool_calls"),
        ("responses", "response.output[].type", "computer_call"),
        ("responses", "event.type", "response.output_text.delta"),
        ("anthropic", "response.stop_reason", "pause_turn"),
        ("anthropic_beta", "response.content[].type", "compaction"),
        ("gemini", "response.candidates[].finishReason", "MALFORMED_FUNCTION_CALL"),
        ("vertex", "response.promptFeedback.blockReason", "SAFETY"),
        ("interactions", "event.event_type", "step.delta"),
        ("bedrock", "response.stopReason", "guardrail_intervened"),
    ],
)
def test_a_table_has_what_a_provider_may_reply(api, path, value):
    assert value in table(api).at(path).values


def test_a_union_gives_its_objects_by_tag():
    call = table("responses").at("response.output[]").variants()["function_call"]
    assert {"call_id", "arguments"} <= set(call.required)
    assert "null" in call.fields["id"].scalars


def test_gemini_has_the_shape_of_the_wire_and_not_that_of_the_sdk():
    request = table("gemini").at("request").objects[0]
    settings = table("gemini").at("request.generationConfig").objects[0]
    assert {"tools", "systemInstruction"} <= request.fields.keys()
    assert "maxOutputTokens" in settings.fields
    assert settings.fields.keys().isdisjoint({"tools", "httpOptions", "routingConfig"})
    assert table("vertex").at("request.generationConfig.routingConfig").objects
    with pytest.raises(KeyError):
        table("gemini").at("request.temperature")
