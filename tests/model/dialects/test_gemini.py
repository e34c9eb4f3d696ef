import pytest
from google.genai.types import Part

from parity.model.conversation import Item
from parity.model.dialects.gemini import Gemini
from tests.model.clients import gemini_client

PATH = "/v1beta/models/m:generateContent"


def test_both_spellings_of_fields_and_types_read_alike():
    camel = {
        "systemInstruction": {"parts": [{"text": "s"}]},
        "contents": [{"role": "model", "parts": [{"functionCall": {"name": "f", "args": {"myKey": 1}}}]}],
        "tools": [{"functionDeclarations": [{"name": "f", "parameters": {"anyOf": [{"type": "STRING"}]}}]}],
        "generationConfig": {"maxOutputTokens": 5, "thinkingConfig": {"includeThoughts": True}},
    }
    snake = {
        "system_instruction": {"parts": {"text": "s"}},
        "contents": {"role": "model", "parts": {"function_call": {"name": "f", "args": {"myKey": 1}}}},
        "tools": {
            "function_declarations": {"name": "f", "parameters_json_schema": {"anyOf": [{"type": "string"}]}}
        },
        "generation_config": {"max_output_tokens": 5, "thinking_config": {"include_thoughts": True}},
    }
    one, other = (Gemini().parse_request(PATH, body) for body in (camel, snake))
    assert (one.items, one.tools, one.params) == (other.items, other.tools, other.params)
    assert one.items[1].text == '{"myKey":1}'
    assert one.params == {"model": "m", "max_tokens": 5, "thinking_config": {"include_thoughts": True}}


@pytest.mark.parametrize(
    ("response", "text", "is_error"),
    [
        *(({key: "r"}, "r", False) for key in ("output", "result", "content")),
        ({"error": "r"}, "r", True),
        ({"output": "r", "error": "e"}, '{"error":"e","output":"r"}', True),
        ({"output": 1}, '{"output":1}', False),
        ({"other": "r"}, '{"other":"r"}', False),
    ],
)
def test_a_lone_string_is_the_results_text(response, text, is_error):
    part = {"functionResponse": {"id": "c", "name": "f", "response": response}}
    request = Gemini().parse_request(PATH, {"contents": [{"parts": [part]}]})
    assert [(item.kind, item.text, item.is_error) for item in request.items] == [("result", text, is_error)]


@pytest.mark.parametrize(
    ("keep_thought", "signature", "expected"),
    [
        (False, {}, [Item("reasoning", "r")]),
        (True, {"thoughtSignature": None}, [Item("reasoning", "r", flaw="signature missing")]),
        (True, {"thoughtSignature": "AAAA"}, [Item("reasoning", "r", flaw="signature altered")]),
        (False, {"thoughtSignature": None}, []),
        (False, {"thoughtSignature": "skip_thought_signature_validator"}, []),
    ],
)
def test_the_signature_on_the_first_call_carries_the_reasoning(model, keep_thought, signature, expected):
    served = model({"reasoning": "r", "calls": [{"tool": "f"}, {"tool": "g"}]}, {"text": "ok"})
    thought, first, second = served.post(PATH, {"contents": []}).json()["candidates"][0]["content"]["parts"]
    assert "thoughtSignature" not in second
    served.post(
        PATH, {"contents": [{"role": "model", "parts": [thought] * keep_thought + [first | signature]}]}
    )
    assert served.last.items[:-1] == expected


def test_unknown_parts_and_built_in_tools_are_kept():
    body = {"contents": [{"parts": [{"fileData": {"fileUri": "u"}}]}], "tools": [{"googleSearch": {}}]}
    request = Gemini().parse_request(PATH, body)
    assert request.items == [Item("user", '{"file_data":{"file_uri":"u"}}')]
    assert list(request.tools) == ["google_search"]


@pytest.mark.parametrize("action", ["generateContent", "streamGenerateContent"])
def test_a_call_with_no_reasoning_is_signed_and_comes_back_with_none(model, action):
    served = model({"calls": [{"tool": "f"}, {"tool": "g"}]}, {"text": "ok"})
    events = served.post(f"/v1beta/models/m:{action}", {"contents": []}).events()
    parts = [part for event in events for part in event["candidates"][0]["content"].get("parts", [])]
    assert ["thoughtSignature" in part for part in parts if "functionCall" in part] == [True, False]
    served.post(PATH, {"contents": [{"role": "model", "parts": parts}]})
    assert [(item.kind, item.flaw) for item in served.last.items] == [("call", None)] * 2


def test_googles_chat_keeps_a_streamed_call_in_its_history(model):
    served = model({"calls": [{"tool": "f"}]}, {"text": "ok"})
    client = gemini_client(served.url)
    chat = client.chats.create(model="gemini-3-pro")
    for message in ("go", Part.from_function_response(name="f", response={"output": "r"})):
        list(chat.send_message_stream(message))
    assert [item.kind for item in served.last.items] == ["user", "call", "result"]
    assert served.player.exchanges[-1].objections == {}
