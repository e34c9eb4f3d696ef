"""Messages that break ACP's schema, and the messages that are neither tool calls nor the answer."""

import pytest
from acp import schema

from parity.compare.verdict import judge_traces
from parity.run.drivers.acp.protocol_errors import errors_in
from tests.run.drivers.acp.agents import record_acp, turns

CALL = {"sessionUpdate": "tool_call", "toolCallId": "c", "title": "ls"}
STEP = {"content": "Look.", "priority": "high", "status": "pending"}


def notification(update):
    return {"sessionId": "s", "update": update}


@pytest.mark.parametrize(
    ("update", "error"),
    [
        ({"sessionUpdate": "tool_call", "toolCallId": "c"}, "update.title is missing"),
        (CALL | {"toolCallId": 7}, "update.toolCallId cannot be this number"),
        (CALL | {"status": "done"}, 'update.status cannot be "done"'),
        (CALL | {"content": [{"type": "text", "text": "x"}]}, 'update.content[].type cannot be "text"'),
        (CALL | {"locations": [{"path": "a", "line": "1"}]}, "update.locations[].line cannot be a string"),
        ({"sessionUpdate": "agent_message_chunk", "content": "Hi."}, "update.content cannot be a string"),
        ({"sessionUpdate": "agent_message_chunk", "content": {"text": "Hi."}}, "update.content.type is missing"),
        ({"sessionUpdate": "plan", "entries": [{"content": "Look.", "status": "pending"}]}, "update.entries[].priority is missing"),
        ({"sessionUpdate": "toolCall"}, 'update.sessionUpdate cannot be "toolCall"'),
    ],
)  # fmt: skip
def test_an_update_that_breaks_the_schema_is_named(update, error):
    assert errors_in("session/update", notification(update)) == [
        f"session/update {update['sessionUpdate']}: {error}"
    ]


@pytest.mark.parametrize("exclude_none", [False, True])
def test_what_the_official_library_sends_keeps_the_schema(exclude_none):
    text = schema.TextContentBlock(text="Hi.")
    contents = [
        schema.ContentToolCallContent(content=text),
        schema.FileEditToolCallContent(path="a", new_text="b"),
    ]
    updates = [
        schema.AgentThoughtChunk(content=text),
        schema.ToolCallStart(tool_call_id="c", title="ls", kind="read", content=contents, raw_input=[1]),
        schema.AgentPlanUpdate(entries=[schema.PlanEntry(**STEP)]),
        schema.AvailableCommandsUpdate(
            available_commands=[schema.AvailableCommand(name="a", description="b", input={"hint": "c"})]
        ),
    ]
    messages = [
        ("session/update", schema.SessionNotification(session_id="s", update=each)) for each in updates
    ]
    messages.append(("initialize", schema.InitializeResponse(protocol_version=1)))
    for method, message in messages:
        sent = message.model_dump(mode="json", by_alias=True, exclude_none=exclude_none)
        assert errors_in(method, sent | {"own": 1}) == []


@pytest.mark.parametrize("value", [None, 7, "x", [], {"update": 7}, {"update": {"sessionUpdate": []}}])
def test_any_json_gets_an_error_and_no_crash(value):
    assert errors_in("session/update", value)


def in_a_turn(*lines):
    return "def turn():\n" + "".join(f"    {line}\n" for line in lines) + "    say('Done.')\n"


def answering(method, result):
    return f"handlers[{method!r}] = lambda params: {result!r}\n" + in_a_turn()


def recorded(tmp_path, *codes):
    return [record_acp(tmp_path, code, turns([])).trace for code in codes]


SHOWN = "update('tool_call', toolCallId='c', title='ls'"
CHUNK = "update('agent_message_chunk', content="
PAIRS = {
    "no title": (in_a_turn("update('tool_call', toolCallId='c', title='')"), in_a_turn("update('tool_call', toolCallId='c')"), "protocol_errors"),
    "bare text": (in_a_turn("say('a')"), in_a_turn(CHUNK + "'a')"), "protocol_errors"),
    "another session": (in_a_turn(), in_a_turn("update('plan', session='x', entries=[])"), "protocol_errors"),
    "an update as a request": (in_a_turn(), in_a_turn("request('session/update', update={})"), "protocol_errors"),
    "a stray response": (in_a_turn(), in_a_turn("send(id='x', result={})"), "protocol_errors"),
    "a wrong result": (in_a_turn(), answering("session/new", {"sessionId": "s", "modes": []}), "protocol_errors"),
    "a capability": (in_a_turn(), answering("initialize", {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}), "session_updates"),
    "a thought": (in_a_turn(), in_a_turn("update('agent_thought_chunk', content={'type': 'text', 'text': 'Hm.'})"), "session_updates"),
    "a plan": (in_a_turn(f"update('plan', entries=[{STEP}])"), in_a_turn("update('plan', entries=[])"), "session_updates"),
    "a mode": (in_a_turn(), in_a_turn("update('current_mode_update', currentModeId='yolo')"), "session_updates"),
    "text before a call": (in_a_turn("say('a')", SHOWN + ")"), in_a_turn(SHOWN + ")"), "session_updates"),
    "an audience": (in_a_turn("say('a')"), in_a_turn(CHUNK + "{'type': 'text', 'text': 'a', 'annotations': {'audience': ['assistant']}})"), "session_updates"),
    "an extension": (in_a_turn(), in_a_turn("send(method='_own/news', params={})"), "session_updates"),
    "an error's message": (in_a_turn("raise Refusal(1, 'a')"), in_a_turn("raise Refusal(1, 'b')"), "session_updates"),
    "a raw output": (in_a_turn(SHOWN + ", rawOutput=1)"), in_a_turn(SHOWN + ", rawOutput=2)"), "tool_updates"),
    "an unknown field": (in_a_turn(SHOWN + ")"), in_a_turn(SHOWN + ", colour='red')"), "tool_updates"),
}  # fmt: skip


@pytest.mark.parametrize(("old", "new", "facet"), PAIRS.values(), ids=PAIRS)
def test_a_difference_fails_but_not_against_a_baseline_that_could_not_record_it(tmp_path, old, new, facet):
    reference, candidate = recorded(tmp_path, old, new)
    assert facet in {
        finding.facet for finding in judge_traces(reference, candidate).findings if finding.blocks
    }
    calls = [{key: each[key] for key in each.keys() - {"extra"}} for each in reference.tool_updates]
    older = {"normalized": 2, "session_updates": None, "protocol_errors": None, "tool_updates": calls}
    assert judge_traces(reference.model_copy(update=older), candidate).findings == []


def test_names_defaults_and_timing_do_not_count(tmp_path):
    commands = "update('available_commands_update', availableCommands=[]"
    thought = "update('agent_thought_chunk', messageId={!r}, content={{'type': 'text', 'text': {!r}}})"
    plain = in_a_turn(commands + ")", thought.format("a", "Hm."), SHOWN + ", rawOutput={'pid': os.getpid()})")
    capabilities = {"loadSession": False, "promptCapabilities": {"image": False}}
    spelled_out = {"protocolVersion": 1, "agentInfo": {"name": "b", "version": "2"}, "authMethods": []}
    other = answering("initialize", spelled_out | {"agentCapabilities": capabilities})
    other += (
        f"handlers['session/new'] = lambda params: {commands}, _meta={{'a': 1}}) or {{'sessionId': 's'}}\n"
    )
    other += in_a_turn(thought.format("b", "H"), thought.format("b", "m."), SHOWN + ", rawOutput={'pid': 0})")
    reference, candidate = recorded(tmp_path, plain, other)
    assert (
        reference.session_updates
        == candidate.session_updates
        == {
            "session": {"available_commands_update": [{"availableCommands": []}]},
            "turn 1": {"agent_thought_chunk": "Hm."},
        }
    )
    assert reference.tool_updates == candidate.tool_updates
    assert reference.protocol_errors == candidate.protocol_errors == []
