import json

import pytest
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from parity.model.conversation import Item
from parity.model.dialects.responses import Responses
from parity.model.dialects.responses_history import ResponseStore

PATH = "/v1/responses"
EVENT = TypeAdapter(ResponseStreamEvent)
CALL = {"calls": [{"tool": "read", "args": {"path": "a"}}]}
CALL_ITEM = Item("call", '{"path":"a"}', call_id="call_parity0001", name="read")
OK = {"text": "ok", "repeat": "forever"}


def read(*items):
    return Responses().parse_request(PATH, {"input": list(items)})


def test_a_previous_response_brings_its_history_and_added_tools_but_not_its_instructions(model):
    served = model(CALL, OK)
    added = {"type": "additional_tools", "role": "developer", "tools": [{"type": "function", "name": "read"}]}
    opening = {"instructions": "old", "input": [added, {"role": "user", "content": "go"}]}
    first = served.post(PATH, opening).json()
    result = {"type": "function_call_output", "call_id": "call_parity0001", "output": "r"}
    second = served.post(PATH, {"previous_response_id": first["id"], "input": [result]}).json()
    served.post(PATH, {"previous_response_id": second["id"], "instructions": "new", "input": "more"})
    assert served.last.items == [
        Item("system", "new"),
        Item("user", "go"),
        CALL_ITEM,
        Item("result", "r", call_id="call_parity0001"),
        Item("assistant", "ok"),
        Item("user", "more"),
    ]
    assert (list(served.last.tools), served.last.params) == (["read"], {"model": ""})


def test_a_response_that_was_not_stored_cannot_be_continued_or_referred_to(model):
    served = model(OK)
    first = served.post(PATH, {"input": "go", "store": False}).json()
    refusal = served.post(PATH, {"previous_response_id": first["id"], "input": "more"})
    assert refusal.status == 400
    assert refusal.json()["error"]["message"] == "Previous response with id 'resp_parity0001' not found."
    assert served.post(PATH, {"input": [{"id": first["output"][0]["id"]}]}).status == 404


def test_an_item_reference_stands_for_the_item(model):
    served = model({"reasoning": "r", **CALL}, OK)
    output = served.post(PATH, {"input": "go"}).json()["output"]
    served.post(PATH, {"input": [{"type": "item_reference", "id": item["id"]} for item in output]})
    assert served.last.items == [Item("reasoning", "r"), CALL_ITEM]


@pytest.mark.parametrize("stream", [False, True])
def test_a_recorded_response_can_be_continued(model, stream):
    recording = model(CALL).post(PATH, {"input": "go", "stream": stream}).data.decode()
    served = model({"raw": recording.replace("resp_parity0001", "resp_real").replace("\n", "\r\n")}, OK)
    served.post(PATH, {"input": "go", "stream": stream})
    served.post(PATH, {"previous_response_id": "resp_real"})
    assert served.last.items == [Item("user", "go"), CALL_ITEM]


@pytest.mark.parametrize(
    "raw", ["{", "data: [1]\n\n", '{"id": [], "output": [1]}', 'data: {"response": 1}\n\n']
)
def test_a_broken_recording_is_served_all_the_same(model, raw):
    assert model({"raw": raw}).post(PATH, {"input": "go"}).data == raw.encode()


@pytest.mark.parametrize(
    ("store", "change", "text", "flaw"),
    [
        (False, {}, "r", None),
        (False, {"summary": []}, "r", None),
        (False, {"encrypted_content": None}, "r", "signature missing"),
        (False, {"encrypted_content": "x"}, "r", "signature altered"),
        (True, {"encrypted_content": None, "summary": []}, "r", None),
        (True, {"encrypted_content": None, "id": None}, "r", "signature missing"),
        (
            True,
            {"encrypted_content": None, "summary": [{"type": "summary_text", "text": "x"}]},
            "x",
            "signature altered",
        ),
    ],
)
def test_reasoning_comes_back_sealed_or_by_its_stored_id(model, store, change, text, flaw):
    served = model({"reasoning": "r"}, OK)
    body = {"input": "go", "store": store, "include": ["reasoning.encrypted_content"]}
    [item] = served.post(PATH, body).json()["output"]
    served.post(PATH, {"input": [item | change]})
    assert served.last.items == [Item("reasoning", text, flaw=flaw)]


def test_reasoning_is_sealed_whether_or_not_that_is_asked(model):
    asked, unasked = (
        model({"reasoning": "r"}).post(PATH, {"input": "go", **more}).json()
        for more in ({"include": ["reasoning.encrypted_content"]}, {})
    )
    assert asked == unasked
    assert unasked["output"][0]["encrypted_content"]


@pytest.mark.parametrize(
    ("tool", "name", "args", "served_as"),
    [
        (
            {"type": "custom", "name": "patch"},
            "patch",
            {"input": "a\nb"},
            {"type": "custom_tool_call", "input": "a\nb"},
        ),
        (
            {"type": "local_shell"},
            "local_shell",
            {"type": "exec", "command": ["ls"], "env": {}},
            {"type": "local_shell_call"},
        ),
        (
            {"type": "apply_patch"},
            "apply_patch",
            {"type": "delete_file", "path": "a"},
            {"type": "apply_patch_call"},
        ),
        *(
            (
                {
                    "type": "namespace",
                    "name": space,
                    "description": "d",
                    "tools": [{"type": "function", "name": "f"}],
                },
                name,
                {},
                {"type": "function_call", "name": "f", "namespace": space},
            )
            for space, name in (("crm", "crm.f"), ("functions", "f"))
        ),
    ],
)
def test_a_call_is_served_as_its_tool_was_declared_and_reads_back_as_scripted(
    model, tool, name, args, served_as
):
    served = model({"calls": [{"tool": name, "args": args}]}, OK)
    received = served.post(PATH, {"input": [], "tools": [tool], "stream": True})
    for document in received.documents():
        EVENT.validate_json(document, strict=True)
    response = received.events()[-1]["response"]
    assert (list(served.last.tools), served_as.items() <= response["output"][0].items()) == ([name], True)
    served.post(PATH, {"previous_response_id": response["id"], "input": response["output"]})
    kept, sent = served.last.items
    assert kept == sent
    assert (sent.name, json.loads(sent.text)) == (name, args)


def test_the_outputs_of_built_in_tools_are_results():
    request = read(
        {"type": "local_shell_call_output", "id": "a", "output": "r"},
        {"type": "apply_patch_call_output", "call_id": "b", "status": "failed", "output": "r"},
    )
    failed = '{"output":"r","status":"failed"}'
    results = [(item.kind, item.text, item.call_id) for item in request.items]
    assert results == [("result", "r", "a"), ("result", failed, "b")]


def test_an_unknown_item_is_kept_as_json():
    assert read({"type": "new", "a": 1}).items == [Item("user", '{"a":1,"type":"new"}')]


def test_deltas_finished_items_and_the_last_event_all_tell_the_same(model):
    events = (
        model({"reasoning": "rr", "text": "tt", **CALL}).post(PATH, {"input": "go", "stream": True}).events()
    )
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert "".join(event.get("delta", "") for event in events) == 'rrtt{"path":"a"}'
    done = [event["item"] for event in events if event["type"] == "response.output_item.done"]
    assert (events[-1]["type"], events[-1]["response"]["output"]) == ("response.completed", done)


def test_requests_that_repeat_the_history_are_kept_once():
    history = ResponseStore()
    for length in range(1, 101):
        history.store_response(f"r{length}", "", [Item("user", str(n)) for n in range(length)])
    assert (len(history), len(history.conversation("r40"))) == (100, 40)
