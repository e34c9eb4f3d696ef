"""What the model is given: any change fails, unless the table of exceptions lists it."""

import pytest

from parity import BehaviorTrace, compare_traces
from parity.model.dialects.anthropic import Anthropic
from tests.projects import ECHO, HELLO, SOUND, failing

RULES = "You handle refunds.\nNever approve over $500. Ask for the order number first.\nBe brief."
AMOUNT = {"type": "integer", "maximum": 500, "description": "In whole dollars."}
SCHEMA = {"type": "object", "properties": {"amount": AMOUNT, "why": {"enum": ["late", "broken"]}}}
OUTPUT = {"type": "json_schema", "json_schema": {"name": "Answer", "schema": SCHEMA}}


def levels(old, new):
    found = compare_traces(BehaviorTrace(**old), BehaviorTrace(**new)).findings
    return "fail" if any(each.level == "fail" for each in found) else "note" if found else "equal"


@pytest.mark.parametrize(
    "new",
    [
        [],
        ["Hi."],
        [RULES.replace("Never approve over $500. ", "")],
        [RULES.replace("over", "under")],
        [RULES.replace("first", "last")],
        [RULES.replace("Be brief.", "Keep it short.")],
        [RULES + "\nNever swear."],
        [RULES, "Never swear."],
        [RULES + "\n"],
        ["\n".join(RULES.split("\n")[::-1])],
        [RULES.replace("order number", "order\nnumber")],
    ],
)
def test_any_change_in_the_instructions_fails(new):
    assert levels({"instructions": [RULES]}, {"instructions": new}) == "fail"


def with_amount(amount, **more):
    return SCHEMA | {"properties": SCHEMA["properties"] | {"amount": amount}} | more


@pytest.mark.parametrize(
    ("new", "level"),
    [
        (with_amount({"type": "integer", "description": "In whole dollars."}), "fail"),
        (with_amount(AMOUNT | {"maximum": 501}), "fail"),
        (with_amount(AMOUNT | {"minimum": 1}), "fail"),
        (with_amount(AMOUNT | {"type": "string"}), "fail"),
        (with_amount({"type": "integer", "maximum": 500}), "fail"),
        (SCHEMA | {"properties": {"amount": AMOUNT, "why": {}}}, "fail"),
        (SCHEMA | {"properties": {"amount": AMOUNT}}, "fail"),
        (SCHEMA | {"required": ["why"]}, "fail"),
        (with_amount(AMOUNT | {"description": "The sum, in whole dollars."}), "fail"),
        (SCHEMA | {"properties": SCHEMA["properties"] | {"title": {"type": "string"}}}, "fail"),
        (with_amount(AMOUNT | {"type": ["integer", "null"]}, required=["amount"]), "fail"),
        (with_amount({"anyOf": [AMOUNT, {"type": "null"}], "default": None}), "fail"),
        (with_amount(AMOUNT | {"$comment": "Round down."}), "fail"),
        (with_amount(AMOUNT, additionalProperties=False), "fail"),
        (with_amount({"$ref": "#/$defs/A"} | AMOUNT, **{"$defs": {"A": {"description": "Net."}}}), "fail"),
        (with_amount(AMOUNT | {"title": "Amount"}, title="Refund", required=[], **{"$schema": "x"}), "equal"),
        (with_amount({"$ref": "#/$defs/Amount"}, **{"$defs": {"Amount": AMOUNT}}), "equal"),
        (with_amount(AMOUNT | {"minimum": -(2**53) + 1}), "equal"),
        (SCHEMA | {"properties": {"amount": AMOUNT, "why": {"enum": ["broken", "late"]}}}, "equal"),
    ],
)
def test_a_schema_of_a_tool_or_of_the_output(new, level):
    tools = ({"tool_schemas": {"refund": {"parameters": each}}} for each in (SCHEMA, new))
    assert levels(*tools) == level
    formats = (OUTPUT | {"json_schema": {"name": "Answer", "schema": each}} for each in (SCHEMA, new))
    assert levels(*({"request_params": {"response_format": each}} for each in formats)) == level


def test_a_schema_that_refers_to_itself_or_doubles_at_every_level_is_compared():
    def doubling(leaf):
        table = {f"n{n}": {"anyOf": [{"$ref": f"#/$defs/n{n + 1}"}] * 2} for n in range(40)}
        return {"$ref": "#/$defs/n0", "$defs": table | {"n40": leaf}}

    def tree(leaf):
        return {"properties": {"below": {"$ref": "#"}, "leaf": leaf}}

    for make in (doubling, tree):
        tools = (
            {"tool_schemas": {"t": {"parameters": make(leaf)}}} for leaf in (AMOUNT, {"type": "integer"})
        )
        assert levels(*tools) == "fail"


ANTHROPIC = {"dialect": "anthropic"}
RESPONSES = {"dialect": "responses"}
GEMINI = {"dialect": "gemini"}
STRICT_OUTPUT = OUTPUT | {"json_schema": OUTPUT["json_schema"] | {"strict": True}}


@pytest.mark.parametrize(
    ("old", "new", "level"),
    [
        ({}, {"model": "other"}, "fail"),
        ({}, {"tool_choice": "none"}, "fail"),
        ({}, {"temperature": 0}, "fail"),
        ({"max_tokens": 100}, {}, "fail"),
        ({"response_format": OUTPUT}, {}, "fail"),
        ({"its_own_key": 1}, {}, "fail"),
        ({"prompt_cache_key": "a"}, {}, "fail"),
        (
            ANTHROPIC | {"cache_control": ["system", "tools"]},
            ANTHROPIC | {"cache_control": ["tools"]},
            "fail",
        ),
        (ANTHROPIC | {"anthropic-beta": ["long-context"]}, ANTHROPIC, "fail"),
        ({"tool_choice": "required"}, ANTHROPIC | {"tool_choice": {"type": "none"}}, "fail"),
        (
            {"response_format": OUTPUT},
            RESPONSES | {"text": {"format": {"schema": {"type": "object"}}}},
            "fail",
        ),
        ({"prompt_cache_key": "a"}, {"prompt_cache_key": "b"}, "note"),
        ({"stream": True}, {}, "note"),
        ({"metadata": {"turn": "3f9a1c07b2#1"}}, {"metadata": {"turn": "77b2c0de41#1"}}, "note"),
        ({"metadata": {"turn": "3f9a1c07b2#1"}}, {"metadata": {"turn": "77b2c0de41#2"}}, "fail"),
        ({"metadata": {"cost_center": "1000471100"}}, {"metadata": {"cost_center": "2000999900"}}, "fail"),
        ({"user": "cus_N1a2b3c4d5e6"}, {"user": "cus_Z9a2b3c4d5e7"}, "fail"),
        ({}, RESPONSES | {"store": False}, "note"),
        (RESPONSES | {"store": False}, {}, "fail"),
        ({"user": "alison"}, {"user": "robert"}, "fail"),
        ({"user": "3f9a1c07"}, {}, "fail"),
        ({"store": False}, {}, "fail"),
        (RESPONSES | {"store": False}, RESPONSES, "fail"),
        ({}, {"provider": {"order": ["a"]}}, "fail"),
        ({}, {"top_p": 1}, "fail"),
        ({}, {"logprobs": 0}, "fail"),
        ({"web_search_options": {}}, {}, "fail"),
        (ANTHROPIC | {"thinking": {"type": "disabled"}}, ANTHROPIC, "fail"),
        (ANTHROPIC, ANTHROPIC | {"mcp_servers": [{"name": "docs"}]}, "fail"),
        (ANTHROPIC, ANTHROPIC | {"cache_control": ["tools"]}, "fail"),
        (ANTHROPIC | {"cache_control": ["tools"]}, {"dialect": "bedrock"}, "fail"),
        (ANTHROPIC | {"cache_control": ["tools"]}, {"prompt_cache_key": "a"}, "note"),
        (GEMINI, GEMINI | {"safety_settings": [{"threshold": "OFF"}]}, "fail"),
        (GEMINI, GEMINI | {"temperature": 1}, "fail"),
        ({"response_format": STRICT_OUTPUT}, RESPONSES | {"text": {"format": {"schema": SCHEMA}}}, "fail"),
        ({"response_format": STRICT_OUTPUT}, GEMINI | {"response_json_schema": SCHEMA}, "note"),
        ({"tool_choice": "required"}, ANTHROPIC | {"tool_choice": {"type": "any", "more": 1}}, "fail"),
        ({"stop": ["A"]}, ANTHROPIC | {"stop": ["A"], "stop_sequences": ["B"]}, "fail"),
        ({"tool_choice": "required"}, ANTHROPIC | {"tool_choice": {"type": "any"}, "max_tokens": 9}, "note"),
        ({"stop": "END"}, ANTHROPIC | {"stop_sequences": ["END"]}, "note"),
        (
            {"response_format": OUTPUT, "reasoning_effort": "low"},
            RESPONSES
            | {"text": {"format": {"type": "json_schema", "schema": SCHEMA}}, "reasoning": {"effort": "low"}},
            "note",
        ),
        ({}, {"temperature": 1, "tool_choice": "auto", "parallel_tool_calls": True}, "note"),
        (RESPONSES | {"include": ["reasoning.encrypted_content"]}, RESPONSES, "note"),
    ],
)
def test_settings(old, new, level):
    assert (
        levels(*({"request_params": {"dialect": "chat", "model": "m"} | each} for each in (old, new)))
        == level
    )


IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
WITH_IMAGE = f"messages[0]['content'] = [{{'type': 'text', 'text': prompt}}, {IMAGE}]\n{SOUND}"
LATER = "plain = ask\nask = lambda: plain(**({%s} if len(messages) > 1 else {}))\n" + SOUND
STRICT = "print(post({'model': 'm', 'input': prompt, 'tools': [{'type': 'function', 'name': 't', %s}]}, '/responses')[0], 'Hello.')"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "scenario", "path"),
    [
        (f"messages.insert(0, {{'role': 'system', 'content': {RULES!r}}})\n{SOUND}", SOUND, HELLO, "instructions[0]"),
        (SOUND, f"del tools['read']\n{SOUND}", HELLO, "tool_schemas.read"),
        (WITH_IMAGE, SOUND, HELLO, "instructions[0]"),
        (WITH_IMAGE, WITH_IMAGE.replace("AAAA", "BBBB"), HELLO, "instructions[0]"),
        (LATER % "'user': 'a'", LATER % "'user': 'a', 'model': 'small'", ECHO, "request_params.later[1].model"),
        (f"messages[0]['name'] = 'ada'\n{SOUND}", SOUND, HELLO, "requests[0].added[0].name"),
        (SOUND, f"messages.append({{'role': 'assistant', 'content': ''}})\n{SOUND}", ECHO, "requests[0].empty_replies"),
        (SOUND, f"messages[0]['extra_content'] = {{'google': 1}}\n{SOUND}", HELLO, "requests[0].added[0].extra.extra_content"),
        (STRICT % "'strict': False", STRICT % "", HELLO, "tool_schemas.t.strict"),
    ],
)  # fmt: skip
def test_what_a_real_request_loses(judged, old, new, scenario, path):
    result = judged(old, new, scenario)
    assert (result["verdict"], [at for at, *_ in failing(result)]) == ("diverged", [path])


@pytest.mark.slow
def test_naming_the_facet_sets_one_level_and_a_waiver_for_later_covers_its_fields(judged):
    new = LATER % "'model': 'small'"
    assert judged(SOUND, new, ECHO, config='[compare]\nrequest_params = "note"')["verdict"] == "match"
    waiver = '[[waivers]]\nscenario = "a"\npath = "request_params.later"\nreason = "Cheaper."'
    assert judged(SOUND, new, ECHO, config=waiver)["verdict"] == "waived"


@pytest.mark.slow
def test_a_provider_rule_fails_where_only_the_candidate_breaks_it(judged):
    doubled = f"plain = post\npost = lambda body: plain(body, '/v1/chat/completions')\n{SOUND}"
    result = judged(SOUND, doubled)
    assert [at for at, *_ in failing(result)] == ["checks.provider_refuses.doubled_version"]
    shared = judged(doubled, doubled)
    assert shared["verdict"] == "match"
    assert [(each["check"], len(each["agents"])) for each in shared["warnings"]] == [("provider_refuses", 2)]
    assert judged(doubled, doubled, config='[checks]\nprovider_refuses = "fail"')["verdict"] == "diverged"


def test_the_effort_that_a_system_message_sets_is_a_setting():
    def params(messages, **more):
        return Anthropic().parse_request("/v1/messages", {"model": "m", "messages": messages} | more).params

    prompt = {"role": "user", "content": "Hi."}
    low = {"output_config": {"effort": "low"}}
    by_message = params([prompt, {"role": "system", "content": []} | low], output_config={"effort": "high"})
    assert by_message == params([prompt], **low) != params([prompt])
