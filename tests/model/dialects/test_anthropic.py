import json
from itertools import groupby

import pytest

from parity.model.conversation import Item
from parity.model.dialects.anthropic import Anthropic
from parity.model.dialects.signatures import sign

PATH = "/v1/messages"


def items(role, *blocks):
    return Anthropic().parse_request(PATH, {"messages": [{"role": role, "content": list(blocks)}]}).items


@pytest.mark.parametrize(
    ("given", "flag"), [({}, False), ({"is_error": False}, False), ({"is_error": True}, True)]
)
def test_an_absent_error_flag_is_false(given, flag):
    block = {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "r"}], **given}
    assert items("user", block) == [Item("result", "r", call_id="c", is_error=flag)]


def test_text_beside_a_result_keeps_its_place():
    found = items("user", {"type": "tool_result", "tool_use_id": "c"}, {"type": "text", "text": "and"})
    assert found == [Item("result", call_id="c", is_error=False), Item("user", "and")]


@pytest.mark.parametrize(
    ("text", "signature", "flaw"),
    [
        ("r", sign("r"), None),
        ("r", None, "signature missing"),
        ("r", "made up", "signature altered"),
        ("r, reworded", sign("r"), "signature altered"),
        ("", sign("r"), "signature altered"),
    ],
)
def test_thinking_must_come_back_untouched(text, signature, flaw):
    block = {"type": "thinking", "thinking": text, "signature": signature}
    assert items("assistant", block) == [Item("reasoning", text, flaw=flaw)]


def test_a_signature_from_a_recorded_body_is_good(model):
    message = {
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": "r", "signature": "EqQB+w=="}],
    }
    served = model({"raw": json.dumps(message), "repeat": 2})
    served.post(PATH, {"messages": []})
    served.post(PATH, {"messages": [message]})
    assert served.last.items == [Item("reasoning", "r")]


def test_an_unknown_block_is_kept_as_json():
    assert items("assistant", {"type": "new", "a": 1.0}) == [Item("assistant", '{"a":1,"type":"new"}')]


def test_the_stream_has_the_providers_events_in_order(model):
    served = model({"reasoning": "rr", "calls": [{"tool": "f"}]})
    events = served.post(PATH, {"messages": [], "stream": True}).events()
    names = [name for name, _ in groupby(e.get("delta", {}).get("type", e["type"]) for e in events)]
    assert names == [
        *("message_start", "ping"),
        *("content_block_start", "thinking_delta", "signature_delta", "content_block_stop"),
        *("content_block_start", "input_json_delta", "content_block_stop"),
        *("message_delta", "message_stop"),
    ]
