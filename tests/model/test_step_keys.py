"""Every key of a step changes what every dialect serves, or is listed here as having no place in it."""

import json
from typing import get_args

import pytest
from pydantic import BaseModel

from parity.model.dialects import DIALECTS
from parity.model.player import Player
from parity.model.script import Script
from parity.model.tool_mapping import ToolMap
from parity.scenario.step import Step
from tests.model.clients import CLIENTS, plain_request

CALL = {"tool": "read", "args": {"path": "a long enough name.txt"}}
PAGE = {"url": "https://tides.example/"}
FULL = {"text": "Some words 😀 and more of them.", "calls": [CALL, CALL]}


def step(key, value, base=FULL):
    return base, base | {key: value}


def within(key, base, **change):
    return FULL | {key: base}, FULL | {key: base | change}


def call(**change):
    return {"calls": [{"tool": "read"}]}, {"calls": [{"tool": "read"} | change]}


def usage(**counts):
    # A Chat stream holds usage only where the request or the step asks for it.
    return step("usage", counts, FULL | {"stream": {"usage_chunk": True}})


# For each key, two steps that differ only in it.
SAMPLES = {
    "text": step("text", "Other words."),
    "reasoning": step("reasoning", "Hm."),
    "calls": step("calls", []),
    "calls.tool": call(tool="write"),
    "calls.args": call(args={"a": 1}),
    "calls.raw_args": call(raw_args='{"a": 1.10}'),
    "calls.id": call(id="mine"),
    "calls.offered": call(offered=False),
    "finish": step("finish", "length"),
    "usage": usage(input_tokens=1, output_tokens=2),
    "usage.input_tokens": usage(input_tokens=1),
    "usage.output_tokens": usage(output_tokens=1),
    "usage.cached_tokens": usage(cached_tokens=1),
    "usage.cache_write_tokens": usage(cache_write_tokens=1),
    "usage.reasoning_tokens": usage(reasoning_tokens=1),
    "redacted": step("redacted", True, FULL | {"reasoning": "Hm."}),
    "search": step("search", "tides"),
    "search.query": within("search", {"query": "tides"}, query="moon"),
    "search.found": within("search", {"query": "tides"}, found=[PAGE]),
    "search.found.url": within("search", {"query": "tides", "found": [PAGE]}, found=[PAGE | {"url": "b"}]),
    "search.found.title": within(
        "search", {"query": "tides", "found": [PAGE]}, found=[PAGE | {"title": "B"}]
    ),
    "citations": step("citations", [PAGE]),
    "citations.url": step("citations", [PAGE | {"url": "b"}], FULL | {"citations": [PAGE]}),
    "citations.title": step("citations", [PAGE | {"title": "B"}], FULL | {"citations": [PAGE]}),
    "error": step("error", "context_length", {"status": 400}),
    "delay": step("delay", 1),
    "text_after": step("text_after", 1),
    "parts": step("parts", ["Two."], {"parts": ["One."]}),
    "blocked": step("blocked", "SAFETY", {}),
    "edits": step("edits", [{"set_null": key} for key in ("usage", "usageMetadata", "model")]),
    "cut.status": within("cut", {"how": "error"}, status=429),
    "stream.early_usage": within("stream", {}, early_usage=True),
    "stream.omit_chunk_ids": within("stream", {}, omit_chunk_ids=True),
    "stream.reasoning_key": step("stream", {"reasoning_key": "reasoning"}, {"reasoning": "Hm."}),
    "status": step("status", 500, {"status": 429}),
    "headers": step("headers", {"x-mine": "1"}),
    "body": step("body", {"error": "mine"}, {"status": 429}),
    "cut": step("cut", "close"),
    "cut.how": within("cut", {"how": "close"}, how="reset"),
    "cut.at": within("cut", {"how": "close"}, at="start"),
    "cut.after_events": within("cut", {"how": "close"}, after_events=1),
    "cut.after": within("cut", {"how": "close"}, after="no such event"),
    "stream": step("stream", {"fragment": 1}),
    "stream.split": within("stream", {}, split="surrogates"),
    "stream.fragment": within("stream", {}, fragment=1),
    "stream.interleave": within("stream", {}, interleave=True),
    "stream.line_end": within("stream", {}, line_end="crlf"),
    "stream.comments": within("stream", {}, comments=True),
    "stream.data_space": within("stream", {}, data_space=False),
    "stream.pace": within("stream", {}, pace=1),
    "stream.same_index": within("stream", {}, same_index=True),
    "stream.repeat_name": within("stream", {}, repeat_name=True),
    "stream.omit_ids": within("stream", {}, omit_ids=True),
    "stream.usage_chunk": within("stream", {}, usage_chunk=True),
    "take": step("take", {"id": {"regex": "a"}}),
    "take.jmespath": step("take", {"id": {"jmespath": "a"}}),
    "take.regex": step("take", {"id": {"regex": "a"}}),
    "take.call": step("take", {"id": {"regex": "a", "call": 0}}),
    "take.as_": step("take", {"id": {"regex": "a", "as": "number"}}),
    "take.folder": step("take", {"id": {"folder": "workspace"}}),
    "repeat": step("repeat", 2),
    "raw": step("raw", "{}", {}),
    "interrupt": step("interrupt", "sigint", {}),
    "interrupt.signal": within("interrupt", {}, signal="kill"),
    "interrupt.once_exists": within("interrupt", {}, once_exists="a"),
    "interrupt.after": within("interrupt", {}, after=1),
}
# The runner and the verdict act on these, and the model never does.
NOT_SERVED = {"calls.offered", "interrupt.signal", "interrupt.once_exists", "interrupt.after"}
ONLY_STREAMED = {"cut.after_events", "cut.after", *(key for key in SAMPLES if key.startswith("stream"))} - {
    "stream.omit_ids",
    "stream.reasoning_key",
}
CHAT_HABITS = {"stream.same_index", "stream.repeat_name", "stream.omit_ids", "stream.usage_chunk"}
CHAT_HABITS |= {"stream.early_usage", "stream.omit_chunk_ids", "stream.reasoning_key"}
SEARCH, CITATIONS = ({key for key in SAMPLES if key.startswith(name)} for name in ("search", "citations"))
# Calls go whole in these two. Ollama's stream is not SSE, and Google's client fails on SSE's variations.
WHOLE_CALLS_AND_PLAIN_LINES = {"stream.interleave", "stream.comments", "stream.data_space"}
NO_PLACE = {
    "chat": SEARCH,
    "responses": CHAT_HABITS | {"search.found.title"},
    # Its content blocks come one after another.
    "anthropic": CHAT_HABITS | {"stream.interleave"},
    "gemini": CHAT_HABITS | WHOLE_CALLS_AND_PLAIN_LINES | {"usage.cache_write_tokens"},
    "ollama": CHAT_HABITS
    | WHOLE_CALLS_AND_PLAIN_LINES
    | SEARCH
    | CITATIONS
    | {"blocked", "usage.cached_tokens", "usage.cache_write_tokens", "usage.reasoning_tokens"},
    "interactions": CHAT_HABITS
    | SEARCH - {"search", "search.query"}
    | {"stream.interleave", "usage.cache_write_tokens"},
    # Its stream is binary, and has no lines.
    "bedrock": CHAT_HABITS
    | WHOLE_CALLS_AND_PLAIN_LINES
    | SEARCH
    | {"stream.line_end", "usage.reasoning_tokens"},
}


def keys_in(annotation, prefix=""):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            key = prefix + name.replace("calls_", "calls")
            yield key
            # The keys within these two have test files of their own.
            if key not in ("parts", "edits"):
                yield from keys_in(field.annotation, f"{key}.")
    for inner in get_args(annotation):
        yield from keys_in(inner, prefix)


def served(step, path, body):
    """What two requests get, as it goes on the wire."""
    player = Player(ToolMap({}, {}))
    player.begin_turn(Script([Step.model_validate(step)]))
    answers = [player.answer("POST", path.partition("?")[0], {}, json.dumps(body).encode()) for _ in "12"]
    assert answers[0][1].step is not None or "take" in step
    return [a and (a.status, a.headers, a.writes, a.pause, a.delay, a.cut and a.cut.how) for a, _ in answers]


def test_every_key_has_a_sample():
    # `fit` goes by the request's schema, and is tested with the map of an app.
    assert set(SAMPLES) == set(keys_in(Step)) - {"fit"}


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("name", [dialect.name for dialect in DIALECTS])
def test_a_key_changes_what_is_served_unless_it_is_listed(name, stream):
    [kind] = [kind for kind in CLIENTS if kind.name == name]
    request = plain_request(kind, stream)
    # A whole message of these two has one place for its text.
    only_streamed = ONLY_STREAMED | ({"text_after"} if name in ("chat", "ollama") else set())
    ignored = {key for key, (a, b) in SAMPLES.items() if served(a, *request) == served(b, *request)}
    assert ignored == NOT_SERVED | NO_PLACE[name] | (set() if stream else only_streamed)
