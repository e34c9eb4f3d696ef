"""Every reply that a step can make fits its SDK's types, and the manual says how much of those we serve."""

import json
import re
from functools import cache
from pathlib import Path

import botocore.session
import pytest
from anthropic.types.beta import BetaMessage, BetaRawMessageStreamEvent
from botocore.eventstream import EventStreamBuffer
from botocore.validate import ParamValidator
from google.genai._gaos.types.interactions import Interaction, InteractionSSEEvent
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from parity.model.player import Player
from parity.model.response_parsing import json_objects_in
from parity.model.script import Script
from parity.model.tool_mapping import ToolMap
from parity.scenario import provider_terms as terms
from parity.scenario.provider_schemas import Checker, table
from parity.scenario.step import COMMON_FINISHES, Step
from tests.model.clients import CLIENTS, plain_request
from tests.model.test_contract import WIRE_TYPES

PAGE = Path(__file__).parents[2] / "docs/reference/replies.md"
NAMES = [kind.name for kind in CLIENTS]
SDK_TYPES = WIRE_TYPES | {
    "anthropic": (BetaMessage, BetaRawMessageStreamEvent),
    "interactions": (Interaction, InteractionSSEEvent),
}
# We send these in some place where the SDK's type does not have them. The manual lists the places.
UNTYPED_FIELDS = {"reasoning_content", "annotations", "store", "object", "status", "name"}
RESPONSES_TOOLS = [
    {"type": "custom", "name": "free"},
    {"type": "computer"},
    {"type": "local_shell"},
    {"type": "shell"},
    {"type": "apply_patch"},
    {"type": "tool_search", "execution": "client"},
]
CALLS = [
    {"tool": "read", "args": {"path": "ä.txt"}},
    {"tool": "free", "args": {"input": "Free text."}},
    {"tool": "computer", "args": {"type": "click", "button": "left", "x": 1, "y": 2}},
    {"tool": "local_shell", "args": {"type": "exec", "command": ["ls"], "env": {}}},
    {"tool": "shell", "args": {"commands": ["ls"]}},
    {"tool": "apply_patch", "args": {"type": "delete_file", "path": "a"}},
    {"tool": "tool_search", "args": {"query": "weather"}},
]
# Items whose optional fields bring events of their own.
DETAILED_ITEMS = [
    {"item": "code_interpreter_call", "fields": {"code": "print(1)", "outputs": [{"logs": "1"}]}},
    {"item": "image_generation_call", "fields": {"result": "cGFyaXR5"}},
    {"item": "mcp_call", "fields": {"status": "failed"}},
    {"item": "mcp_list_tools", "fields": {"error": "Down."}},
    {"item": "reasoning", "fields": {"content": [{"text": "Raw thought."}]}},
    {"item": "message", "fields": {"phase": "commentary", "content": [{"text": "Looking."}]}},
    {"item": "web_fetch_tool_result", "fields": {"content": {"error_code": "url_not_accessible"}}},
    {"item": "model_output", "fields": {"content": [{"type": "image", "data": "cGFyaXR5"}]}},
    {
        "item": "model_output",
        "fields": {"content": [{"type": kind} for kind in ("audio", "video", "document")]},
    },
    {"item": "inlineData", "fields": {"mimeType": "image/png", "data": "cGFyaXR5"}},
    {"item": "toolResult", "fields": {"content": [{"text": "Found."}]}},
]
COMMON_PARTS = [
    {"reasoning": "Let me see."},
    {"reasoning": ""},
    {"reasoning": "Secret.", "redacted": True},
    {"search": {"query": "tides", "found": ["https://tides.example/"]}},
    {"text": "Grüße 😀"},
    {"text": ""},
    {"text": ["One. ", "Two."], "citations": ["https://tides.example/"]},
    {"compaction": "So far."},
    *({"call": call} for call in CALLS),
]


@cache
def own_parts(name):
    kinds = [kind for kind in terms.item_types(name) if kind not in terms.CLIENT_CALLS]
    return [{"item": kind} for kind in kinds] + [each for each in DETAILED_ITEMS if each["item"] in kinds]


def finishes(name):
    return [*COMMON_FINISHES, *sorted(terms.finish_reasons(name))]


def serve(name, stream, step):
    """The documents that a step becomes. An event of Bedrock's stands under its name, as in its SDK."""
    [kind] = [kind for kind in CLIENTS if kind.name == name]
    path, body = plain_request(kind, stream)
    if name == "responses":
        body["tools"] = RESPONSES_TOOLS
    if name == "interactions":
        body["model"] = "gemini-flash-latest"
    player = Player(ToolMap({}, {}))
    player.begin_turn(Script([Step.model_validate(step)]))
    answer, _ = player.answer("POST", path.partition("?")[0], {}, json.dumps(body).encode())
    assert answer.status == 200
    data = b"".join(answer.writes)
    if name != "bedrock" or not stream:
        return json_objects_in(data.decode())
    messages = EventStreamBuffer()
    messages.add_data(data)
    names = [(each.headers.get(":event-type") or each.headers[":exception-type"], each) for each in messages]
    return [{event: json.loads(message.payload)} for event, message in names]


def schemas(name):
    return table("anthropic_beta" if name == "anthropic" else name)


@cache
def sdk_check(name, stream):
    if name != "bedrock":
        adapter = TypeAdapter(SDK_TYPES[name][stream])
        return lambda document: adapter.validate_json(json.dumps(document), strict=True)
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    shape = service.shape_for("ConverseStreamOutput" if stream else "ConverseResponse")

    def check(document):
        report = ParamValidator().validate(document, shape)
        assert not report.has_errors(), report.generate_report()

    return check


def assert_valid(name, stream, step):
    # Some SDKs let any enum value or unknown field pass, and the table that is derived from them does not.
    checker = Checker(lambda problem: problem.kind == "unknown_field" and problem.path[-1] in UNTYPED_FIELDS)
    for document in serve(name, stream, step):
        if document == {"type": "ping"}:
            continue
        sdk_check(name, stream)(document)
        if name != "ollama":
            problems = checker.check(document, schemas(name).roots["event" if stream else "response"])
            assert [(each.kind, each.place) for each in problems] == []


def single_steps(name):
    """A step for each part and each way to end."""
    steps = [{"parts": [part]} for part in COMMON_PARTS + own_parts(name)]
    steps += [{"text": "Hi.", "finish": finish} for finish in finishes(name)]
    return steps + [{"blocked": reason} for reason in sorted(terms.block_reasons(name))]


@pytest.mark.parametrize("name", NAMES)
def test_each_part_and_each_reason_fits_the_sdks_types(name, stream):
    for step in single_steps(name):
        assert_valid(name, stream, step)


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
@given(data=st.data(), streams=st.booleans())
def test_any_parts_in_any_order_fit_the_sdks_types(name, data, streams):
    # Another provider's items and reasons must be left out, and not be passed on.
    other = data.draw(st.sampled_from(NAMES))
    part = st.sampled_from(COMMON_PARTS) | st.sampled_from(own_parts(name) + own_parts(other) + COMMON_PARTS)
    parts = data.draw(st.lists(part, max_size=6))
    finish = data.draw(st.none() | st.sampled_from(finishes(name) + finishes(other)))
    if finish == "refusal":
        parts.append({"text": "No."})
    style = {"interleave": data.draw(st.booleans()), "fragment": data.draw(st.integers(1, 20))}
    usage = {"cached_tokens": 3, "cache_write_tokens": 2, "reasoning_tokens": data.draw(st.integers(0, 1))}
    assert_valid(name, streams, {"parts": parts, "finish": finish, "stream": style, "usage": usage})


# The rows of the manual's table: a dialect, what is counted, and where it stands in a body or an event.
SHARES = [
    ("chat", "finish reasons", "response.choices[].finish_reason"),
    ("chat", "calls", "response.choices[].message.tool_calls[].type"),
    ("responses", "statuses", "response.status"),
    ("responses", "reasons for `incomplete`", "response.incomplete_details.reason"),
    ("responses", "codes for `failed`", "response.error.code"),
    ("responses", "items", "response.output[].type"),
    ("responses", "events", "event.type"),
    ("anthropic", "stop reasons", "response.stop_reason"),
    ("anthropic", "blocks", "response.content[].type"),
    ("anthropic", "events", "event.type"),
    ("anthropic", "deltas", "event.delta.type"),
    ("gemini", "finish reasons", "response.candidates[].finishReason"),
    ("gemini", "block reasons", "response.promptFeedback.blockReason"),
    ("gemini", "fields of a part", "response.candidates[].content.parts[]"),
    ("interactions", "statuses", "response.status"),
    ("interactions", "steps", "response.steps[].type"),
    ("interactions", "events", "event.event_type"),
    ("interactions", "deltas", "event.delta.type"),
    ("bedrock", "stop reasons", "response.stopReason"),
    ("bedrock", "blocks", "response.output.message.content[]"),
    ("bedrock", "events", "event"),
    ("bedrock", "deltas", "event.contentBlockDelta.delta"),
]


@cache
def all_documents(name, stream):
    errors = [{"text": "Hi.", "cut": {"how": "error", "status": code}} for code in (400, 429, 500, 503)]
    steps = single_steps(name) + (errors if stream else [])
    return [document for step in steps for document in serve(name, stream, step)]


def words_at(path, documents):
    """The texts at a path, or the keys of the objects there."""
    values = documents
    for key in path.replace("[]", ".[]").split(".")[1:]:
        if key == "[]":
            values = [item for value in values for item in value]
        else:
            values = [value[key] for value in values if isinstance(value, dict) and value.get(key)]
    return {word for value in values for word in ([value] if isinstance(value, str) else value)}


def share_row(name, what, path):
    shape = schemas(name).at(path)
    known = shape.values or {field for kind in shape.objects for field in kind.fields}
    missing = known - words_at(path, all_documents(name, path.startswith("event")))
    listed = ", ".join(f"`{word}`" for word in sorted(missing))
    return f"| `{name}` | {what} | {len(known) - len(missing)} of {len(known)} | {listed} |"


def test_the_manual_gives_the_shares_that_can_be_served():
    rows = [share_row(*share) for share in SHARES]
    written = re.findall(r"(?m)^\|.*\| \d+ of \d+ \|.*$", PAGE.read_text())
    assert written == rows, "Put these rows into the page:\n" + "\n".join(rows)
