"""What is kept of an agent's updates."""

import asyncio

import pytest

from parity.run.drivers.acp.json_rpc import MessageReader
from parity.run.drivers.acp.transcript import Transcript
from parity.trace.masking import Masker
from tests.run.drivers.acp.agents import record_acp


def start(name, **fields):
    return {"sessionUpdate": "tool_call", "toolCallId": name} | fields


def more(name, **fields):
    return start(name, **fields) | {"sessionUpdate": "tool_call_update"}


def chunk(text, kind="agent_message_chunk"):
    return {"sessionUpdate": kind, "content": {"type": "text", "text": text}}


def told(*updates):
    transcript = Transcript()
    for update in updates:
        transcript.update(update)
    return transcript


def calls(*updates):
    return told(*updates).facets(Masker())["tool_updates"]


@pytest.mark.parametrize(
    ("updates", "text"),
    [
        ([chunk("a"), chunk("hm", "agent_thought_chunk"), chunk("b")], "ab"),
        ([chunk("Let me see."), start("c"), chunk("a"), more("c", status="completed"), chunk("b")], "ab"),
        ([chunk("Let me see."), start("c")], ""),
        ([chunk("\ud83d"), chunk("\ude00")], "😀"),
        ([chunk("") | {"content": {"type": "image", "data": "AA"}}], '{"data":"AA","type":"image"}'),
    ],
)
def test_the_final_text_is_what_was_said_after_the_last_call_began(updates, text):
    assert told(*updates).end_turn("end_turn") == text


def test_ids_and_the_spread_of_fields_over_updates_do_not_count():
    content = {"type": "content", "content": {"type": "text", "text": "out"}}
    at_once = calls(start("a", title="ls", kind="execute"), more("a", status="completed", content=[content]))
    bit_by_bit = calls(
        start("b", title="?", status="pending"),
        more("b", title="ls", content=[]),
        more("b", kind="execute", content=[content | {"_meta": {"pid": 1}}]),
        more("b", status="completed"),
    )
    shown = {"turn": 0, "kind": "execute", "title": "ls", "locations": [], "content": ["out"]}
    assert at_once == bit_by_bit == [shown | {"statuses": ["pending", "completed"]}]


def test_a_race_between_parallel_calls_does_not_count():
    a, b = ([start(name, title=name), more(name, status="completed")] for name in "ab")
    assert calls(*a, *b) == calls(b[0], a[0], b[1], a[1])


def test_an_id_used_again_is_another_call():
    once = [start("a", title="ls"), more("a", status="completed")]
    assert calls(*once, *once) == calls(*once) * 2


def test_fields_that_the_protocol_does_not_allow_are_kept_as_sent():
    [call] = calls(start([], kind="launch", status=7, content="text"))
    assert (call["kind"], call["statuses"], call["content"]) == ("launch", [7], "text")


def test_a_run_masks_its_places_keeps_numbers_and_ignores_other_sessions(tmp_path):
    code = """
    def turn():
        update("tool_call", session="other", toolCallId="x")
        permit(locations=[{"path": os.getcwd() + "/a", "line": None}], rawInput={"n": 2**70 + 1})
        say("half \\ud83d")
    """
    recording = record_acp(tmp_path, code)
    [asked], [call] = recording.trace.permissions, recording.trace.tool_updates
    assert asked["locations"] == call["locations"] == [{"path": "<WORKSPACE>/a"}]
    assert asked["input"] == {"n": 2**70 + 1}
    assert recording.files()["stdout.txt"] == b"half \xed\xa0\xbd"


def test_messages_may_be_split_anywhere_and_the_last_needs_no_line_end():
    line, inbox = '{"jsonrpc": "2.0", "method": "é\u2028"}', MessageReader()
    for byte in f"{line}\r\n\n{line}".encode():
        inbox.feed(bytes([byte]))
    inbox.feed(b"")
    message = {"jsonrpc": "2.0", "method": "é\u2028"}
    assert [asyncio.run(inbox.next()) for _ in range(3)] == [message, message, None]
