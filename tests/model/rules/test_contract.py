"""What holds for every provider's rules."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.model import rules
from parity.model.dialects import DIALECTS
from parity.model.rules.checked_request import CheckedRequest
from parity.model.rules.exemptions import Exemptions
from tests.model.rules.samples import (
    ACCEPTED,
    ANTHROPIC,
    CHAT,
    CLAUDE_ON_VERTEX,
    GEMINI,
    GONE,
    REFUSED,
    REFUSED_SINCE_SCHEMAS,
    RESPONSES,
    SOUND,
    STEP,
    TEXT,
    USES,
)
from tests.model.test_contract import variants

SOURCE = "".join(path.read_text() for path in Path(rules.__file__).parent.glob("*.py"))
ALL_REFUSED = REFUSED + REFUSED_SINCE_SCHEMAS
# Mostly words that the rules look for, since other keys and values would never get past the first check.
WORDS = st.sampled_from(sorted(set(re.findall(r'"([\w$]*)"', SOURCE))))
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)


def objections(name, body):
    dialect = next(dialect for dialect in DIALECTS if dialect.name == name)()
    return rules.objections(dialect, CheckedRequest(SOUND[name].path, {}, body, [], Exemptions()))


def places(value, way=""):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield f"{way}{key}"
        yield from places(value[key], f"{way}{key}.")


@pytest.mark.parametrize(
    ("broken", "place", "sample"),
    ALL_REFUSED,
    ids=[f"{sample.path[-9:]}-{ids}" for ids, _, sample in ALL_REFUSED],
)
def test_a_request_that_would_be_refused_breaks_just_its_rules(model, broken, place, sample):
    found = sample.sent_to(model(STEP, {"text": "ok"})).objections
    assert list(found) == broken.split()
    assert place in found[broken.split()[0]]
    assert not any(re.search("parity|mine", sentence) for sentence in found.values())


@pytest.mark.parametrize("name", ACCEPTED)
def test_a_request_that_would_be_accepted_breaks_none(model, name):
    exchange = ACCEPTED[name].sent_to(model(STEP, {"text": "ok"}))
    assert (exchange.served, exchange.objections) == ("reply", {})


def test_every_rule_has_a_sample_and_a_row_in_the_docs():
    docs = (Path(__file__).parents[3] / "docs/reference/provider-rules.md").read_text()
    sampled = {rule.partition(":")[0] for broken, _, _ in ALL_REFUSED for rule in broken.split()}
    assert set(re.findall(r'yield "(\w+)",', SOURCE)) <= sampled
    assert set(re.findall(r"^\| `(\w+)` \|", docs, re.MULTILINE)) == sampled


def test_every_dialect_but_ollama_has_rules():
    assert {dialect.name for dialect in DIALECTS} - set(SOUND) == {"ollama"}


def test_the_script_plays_on_and_the_next_request_is_judged_afresh(model):
    served = model({"text": "ok", "repeat": 2})
    assert served.post(CHAT.path, CHAT.body).status == 200
    served.send("POST", CHAT.path, CHAT.body, CHAT.headers)
    assert [list(exchange.objections) for exchange in served.player.exchanges] == [["no_key"], []]


@pytest.mark.parametrize(
    ("query", "broken"), [("alt=sse&key=k", []), ("key=", ["no_key"]), ("monkey=k", ["no_key"])]
)
def test_gemini_takes_its_key_in_the_query(model, query, broken):
    served = model({"text": "ok"})
    served.post(f"{GEMINI.path}?{query}", {"contents": GEMINI.body["contents"][:1]})
    assert list(served.player.exchanges[0].objections) == broken


def test_reasoning_that_was_not_stored_needs_its_seal_and_its_calls_do_not_need_it():
    unsealed = RESPONSES.changed("input.1.encrypted_content", GONE)
    assert list(unsealed.exchange(store=False).objections) == ["unknown_item"]
    assert RESPONSES.changed("input.1", GONE).exchange(store=False).objections == {}


def test_an_empty_reply_may_go_back_to_chat_as_a_text_but_not_as_null():
    def objections(content):
        request = CHAT.changed("messages.4", {"role": "assistant", "content": content})
        return list(request.exchange({"text": ""}).objections)

    assert (objections(""), objections(None)) == ([], ["empty_content"])


def test_an_oddity_that_was_served_excuses_only_its_own_echo():
    blank = TEXT | {"text": ""}
    beside_calls = ANTHROPIC.changed("messages.1.content.0", blank)
    assert beside_calls.exchange(STEP | {"text": ""}).objections == {}
    assert list(beside_calls.exchange({"text": ""}).objections) == ["empty_text"]
    assert list(ANTHROPIC.changed("messages.0.content", [blank]).exchange({"text": ""}).objections) == [
        "empty_text"
    ]
    twice = {"calls": [{"tool": "f", "id": USES[0]["id"]}] * 2}
    repeated = ANTHROPIC.changed("messages.1.content.0", USES[0])
    assert repeated.exchange(twice).objections == {}
    assert list(repeated.changed("messages.1.content.3", USES[0]).exchange(twice).objections) == [
        "repeated_call_id"
    ]


@pytest.mark.parametrize("name", SOUND)
def test_every_field_of_the_providers_is_checked(name):
    sound = SOUND[name]
    # What lies within these is the agent's own.
    free_form = re.compile(r"(parameters|input_schema|input|json)\.[a-z]|\.(json|input)$")
    for place in places(sound.body):
        if not free_form.search(place):
            assert sound.changed(place, [[True]]).exchange().objections, place


def test_a_websocket_frame_is_checked_with_the_fields_that_only_a_frame_has():
    over_websocket = RESPONSES.under(RESPONSES.headers | {":transport": "websocket"})
    body = over_websocket.changed("generate", True).changed("max_tokens", 5)
    assert list(body.exchange().objections) == ["unknown_field:max_tokens"]


def test_invoke_model_is_checked_as_its_model_is():
    sample = CLAUDE_ON_VERTEX.at("/model/anthropic.claude-opus-4-6-v1/invoke").changed(
        "anthropic_version", "bedrock"
    )
    assert (
        sample.changed("amazon-bedrock-guardrailConfig", {}).exchange(anthropic_version="v").objections == {}
    )
    assert list(sample.changed("stop", []).exchange(anthropic_version="v").objections) == [
        "unknown_field:stop"
    ]


@pytest.mark.parametrize("name", SOUND)
def test_no_field_of_the_wrong_type_makes_a_rule_raise(name):
    assert all(
        "no_key" in objections(name, body) for body in variants(SOUND[name].body) if isinstance(body, dict)
    )


@pytest.mark.parametrize("name", SOUND)
@settings(max_examples=200)
@given(data=st.data())
def test_no_body_makes_a_rule_raise(name, data):
    sound = SOUND[name]
    sample = sound.changed(data.draw(st.sampled_from(list(places(sound.body)))), data.draw(JSON))
    sample = sample.changed(data.draw(WORDS.filter(str.isalpha)), data.draw(JSON))
    assert "no_key" in sample.under({}).exchange().objections
