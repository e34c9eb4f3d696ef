from parity.model.dialects.ollama import Ollama

PATH = "/api/chat"


def calls(*names):
    return {"role": "assistant", "tool_calls": [{"function": {"name": name}} for name in names]}


def result(**fields):
    return {"role": "tool", "content": "r", **fields}


def answered(*messages):
    items = Ollama().parse_request(PATH, {"messages": list(messages)}).items
    return [item.call_id.removeprefix("call_parity000") for item in items if item.kind == "result"]


def test_it_streams_unless_told_not_to(model):
    served = model({"text": "ab"})
    received = served.post(PATH, {"model": "m", "messages": []})
    assert received.headers["content-type"] == "application/x-ndjson"
    assert [event["done"] for event in received.events()] == [False, False, True]
    assert served.last.params == {"model": "m", "stream": True}


def test_results_pair_by_name_and_then_by_order():
    assert answered(calls("f", "g", "f"), *(result(tool_name=name) for name in "gff")) == ["2", "1", "3"]


def test_results_without_names_pair_by_order():
    assert answered(calls("f", "g"), result(), result()) == ["1", "2"]


def test_a_call_left_unanswered_takes_no_later_result():
    assert answered(calls("f"), {"role": "user", "content": "stop"}, calls("f"), result()) == ["2"]


def test_a_result_for_no_call_is_not_paired():
    assert answered(calls("f"), result(tool_name="g")) == ["unpaired:g"]


def test_ids_win_over_order():
    message = {"role": "assistant", "tool_calls": [{"id": each, "function": {"name": "f"}} for each in "ab"]}
    assert answered(message, result(tool_call_id="b"), result(tool_call_id="x"), result()) == ["b", "x", "a"]


def test_images_are_part_of_the_prompt():
    bodies = [
        {"messages": [{"role": "user", "content": "see", "images": [data]}]} for data in ("AAAA", "AAAB")
    ]
    one, other = (Ollama().parse_request(PATH, body).items for body in bodies)
    assert one != other
