"""The ready-made requests, put to servers on the protocols' own libraries, and how their responses are read."""

import json

import pytest

import parity
from parity.config.http_request import TurnRequest
from parity.run.drivers.http.response_body import body_fields
from tests.run.services.shops import failing, shop

ANSWERS = ["Hello there, Ada é😀.", "Hi, Bob.", "Here again."]
TURNS = {
    "turns": [
        {"session": session, "prompt": f"Prompt {number}.", "model": [{"text": text}]}
        for number, (session, text) in enumerate(zip(["ada", "bob", "ada"], ANSWERS, strict=True))
    ]
}
# Each server cuts its answer into pieces of SIZE, and adds SLIP to it.
SHARED = """
import secrets

def pieces(text):
    text += SLIP
    return [text[at : at + SIZE] for at in range(0, len(text), SIZE)]

def stream(events):
    return 200, "text/event-stream", [f"data: {each}\\n\\n" for each in events]
"""
OPENAI = """
from openai.types.chat import ChatCompletion, ChatCompletionChunk

def respond(body):
    cut = pieces(ask(SYSTEM, body["messages"])["content"])
    head = {"id": "chatcmpl-" + secrets.token_hex(12), "created": int(time.time()), "model": body["model"]}
    if not body.get("stream"):
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "".join(cut)}}
        return 200, "application/json", [ChatCompletion(**head, object="chat.completion", choices=[choice]).to_json()]
    choices = [{"index": 0, "delta": {"content": each}} for each in cut]
    choices[0]["delta"]["role"], choices[-1]["finish_reason"] = "assistant", "stop"
    chunks = (ChatCompletionChunk(**head, object="chat.completion.chunk", choices=[each]) for each in choices)
    return stream([*(each.model_dump_json() for each in chunks), "[DONE]"])
"""
# The AI SDK is for Node, so this sends the events that it was seen to send.
AI_SDK = """
def respond(body):
    messages = [{"role": each["role"], "content": each["parts"][0]["text"]} for each in body["messages"]]
    part = {"id": "aitxt-" + secrets.token_hex(12)}
    deltas = [part | {"type": "text-delta", "delta": each} for each in pieces(ask(SYSTEM, messages)["content"])]
    start = {"type": "start", "messageId": secrets.token_hex(8)}
    events = [start, part | {"type": "text-start"}, *deltas, part | {"type": "text-end"}, {"type": "finish"}]
    return stream([*map(json.dumps, events), "[DONE]"])
"""
AG_UI = """
from ag_ui import core
from ag_ui.encoder import EventEncoder

def respond(body):
    given = core.RunAgentInput.model_validate(body)
    text = ask(SYSTEM, [{"role": each.role, "content": each.content} for each in given.messages])["content"]
    run, name = {"thread_id": given.thread_id, "run_id": given.run_id}, str(uuid.uuid4())
    events = [
        core.RunStartedEvent(**run),
        core.TextMessageStartEvent(message_id=name),
        *(core.TextMessageContentEvent(message_id=name, delta=each, timestamp=int(time.time() * 1000) + at)
          for at, each in enumerate(pieces(text))),
        core.TextMessageEndEvent(message_id=name),
        core.RunFinishedEvent(**run),
    ]
    return 200, EventEncoder().get_content_type(), map(EventEncoder().encode, events)
"""
A2A = """
import uvicorn
from a2a import helpers, types
from a2a.server import agent_execution, request_handlers, routes, tasks
from starlette.applications import Starlette

class Executor(agent_execution.AgentExecutor):
    async def execute(self, context, queue):
        cut = pieces(chat(context.context_id, context.get_user_input()))
        whole = [helpers.new_text_part("".join(cut))]
        if WAY == "message":
            return await queue.enqueue_event(helpers.new_message(whole))
        await queue.enqueue_event(helpers.new_task_from_user_message(context.message))
        task = tasks.TaskUpdater(queue, context.task_id, context.context_id)
        await task.start_work(task.new_agent_message([helpers.new_text_part("Working.")]))
        if WAY == "artifact":
            await task.add_artifact(whole)
        for at, each in enumerate(cut if WAY == "pieces" else []):
            await task.add_artifact([helpers.new_text_part(each)], "answer", append=at > 0, last_chunk=at == len(cut) - 1)
        await task.complete(task.new_agent_message(whole) if WAY == "status" else None)

    async def cancel(self, context, queue):
        pass

def serve():
    card = types.AgentCard(capabilities=types.AgentCapabilities(streaming=True))
    handler = request_handlers.DefaultRequestHandler(Executor(), tasks.InMemoryTaskStore(), card)
    uvicorn.run(Starlette(routes=routes.create_jsonrpc_routes(handler, "/")), port=int(os.environ["PORT"]))
"""
A2A_STREAM = {"form": "a2a", "json": {"method": "SendStreamingMessage"}}
SERVERS = {
    "openai": (OPENAI, "openai"),
    "openai-streamed": (OPENAI, {"form": "openai", "json": {"stream": True}}),
    "ai-sdk": (AI_SDK, "ai-sdk"),
    "ag-ui": (AG_UI, "ag-ui"),
    "a2a-message": (A2A + "WAY = 'message'", "a2a"),
    "a2a-artifact": (A2A + "WAY = 'artifact'", "a2a"),
    "a2a-status-streamed": (A2A + "WAY = 'status'", A2A_STREAM),
    "a2a-pieces-streamed": (A2A + "WAY = 'pieces'", A2A_STREAM),
}


@pytest.mark.parametrize(
    "name",
    [name if name in ("ai-sdk", "ag-ui") else pytest.param(name, marks=pytest.mark.slow) for name in SERVERS],
)
def test_a_server_matches_itself_however_it_cuts_its_answer_but_not_with_another_answer(tmp_path, name):
    code, request = SERVERS[name]
    first, recut, changed = (
        shop(tmp_path / "agent.py", f"SIZE, SLIP = {each}{SHARED}{code}", request=request).run(TURNS)
        for each in ((3, ""), (99, ""), (3, "!"))
    )
    assert [(end.settle_phase, end.final_text) for end in first.endings] == [
        ("completed", each) for each in ANSWERS
    ]
    assert parity.compare_traces(first, recut).verdict == "match"
    assert failing(parity.compare_traces(first, changed))[0][1:] == (ANSWERS[0], ANSWERS[0] + "!")


def test_a_session_is_sent_its_own_history_only(run):
    code = (
        "SIZE, SLIP = 3, ''"
        + SHARED
        + AI_SDK
        + "def ask(system, messages): return {'content': '+'.join(each['content'] for each in messages)}"
    )
    endings = run(code, TURNS, request="ai-sdk").endings
    assert [end.final_text for end in endings] == ["Prompt 0.", "Prompt 1.", "Prompt 0.+Prompt 0.+Prompt 2."]


def test_an_id_that_should_be_fresh_shows_when_it_is_used_again(compare):
    fresh = "SIZE, SLIP = 3, ''" + SHARED + AI_SDK
    stale = fresh.replace("secrets.token_hex(8)", "globals().setdefault('ID', secrets.token_hex(8))")
    assert (
        failing(compare(fresh, stale, TURNS, request="ai-sdk"))[0][0]
        == "http_replies[1].events[0].data.messageId"
    )


def test_a_setting_is_added_beside_the_forms_prompt():
    request = TurnRequest.model_validate(
        {"form": "a2a", "json": {"params": {"message": {"metadata": {"a": 1}}}}}
    )
    message = request.resolved.json["params"]["message"]
    assert (message["parts"], message["metadata"]) == ([{"text": "{prompt}"}], {"a": 1})


def read(stream):
    text = stream if isinstance(stream, str) else "".join(f"data: {json.dumps(each)}\n\n" for each in stream)
    return body_fields("text/event-stream", text.encode())


def chunk(text, finish=None, **delta):
    return {"choices": [{"delta": {"content": text} | delta, "finish_reason": finish}]}


def artifact(text, **flags):
    return {"result": {"artifactUpdate": {"artifact": {"parts": [{"text": text}]}} | flags}}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("Hello", "Goodbye"),
        ("data: a\n\nHello\n\n", "data: a\n\nGoodbye\n\n"),
        ("data: a\n\ndata: b\n", "data: a\n\ndata: c\n"),
        ("data: a\n\ndata: b\n", "data: a\n\ndata: b\n\n"),
        ("data: [DONE]\n\n", 'data: "[DONE]"\n\n'),
        ([chunk("a"), chunk("b", "stop")], [chunk("a"), chunk("b", "length")]),
        ([chunk("a"), chunk("b", "stop")], [chunk("a", "stop"), chunk("b", "stop")]),
        ([chunk("a", role="assistant"), chunk("b")], [chunk("a", role="assistant"), chunk("b", role="tool")]),
        ([artifact("a"), artifact("b", append=True)], [artifact("a"), artifact("b")]),
        (
            [artifact("a"), artifact("b", append=True)],
            [artifact("a"), artifact("b", append=True, lastChunk=True)],
        ),
        ([{"type": "order", "id": "a" * 16}], [{"type": "order", "id": "b" * 16}]),
    ],
)
def test_streams_that_a_client_can_tell_apart_are_read_apart(ours, theirs):
    assert read(ours) != read(theirs)


@pytest.mark.parametrize(
    "text",
    ["\ufeffdata:a\r\n\r\n", "data: a\r\r", ": ping\n\nid: 7\nretry: 5\nevent: message\ndata: a\n\n: ping"],
)
def test_framing_is_spelling(text):
    assert read(text) == {"events": [{"data": "a"}]}


def test_chatkit_s_ids_and_its_stopwatch_are_no_difference():
    def read(item, seconds):
        event = (
            f'{{"type":"thread.item.done","item":{{"id":"wf_{item}","summary":{{"duration":{seconds}}}}}}}'
        )
        [event] = body_fields("text/event-stream", f"data: {event}\n\n".encode())["events"]
        return event["data"]["item"]

    first, second = read("0a1b2c3d", 0), read("ffffeeee", 1)
    assert first["summary"] == second["summary"]
    assert [len(each["id"].removeprefix("wf_")) for each in (first, second)] == [36, 36]
