"""The requests that each official SDK really sends in a tool loop, with many of its options in use."""

import json
from dataclasses import dataclass
from functools import cache, partial

from tests.model.clients import SCHEMA
from tests.model.served import serving

PIXELS = "iVBORw0KGgoAAAAN"
PICTURE = f"data:image/png;base64,{PIXELS}"
MARK = {"cache_control": {"type": "ephemeral"}}
ANSWER = {"title": "Answer", "type": "object", "properties": {"sum": {"type": "integer", "minimum": 1}}}
CALLS = [{"tool": "read", "args": {"path": name}} for name in ("a.txt", "b.txt")]
STEPS = [
    {"reasoning": "Two files.", "text": "Reading.", "calls": CALLS},
    {"text": "Found.", "citations": [{"url": "https://example.com/a", "title": "A"}], "calls": CALLS[:1]},
    {"text": "Done."},
]


@dataclass(frozen=True)
class Sent:
    path: str
    headers: dict
    body: dict


def with_options(owner, method, **options):
    setattr(owner, method, partial(getattr(owner, method), **options))


def chat(client):
    picture = {"type": "image_url", "image_url": {"url": PICTURE, "detail": "low"}}
    client.history.insert(1, {"role": "user", "name": "ann", "content": [{"type": "text", "text": "See."}, picture]})  # fmt: skip
    output = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": ANSWER}}
    with_options(
        client.sdk.chat.completions,
        "create",
        temperature=0.5,
        top_p=1,
        n=1,
        stop=["END"],
        store=False,
        user="ann",
        metadata={"session": "3f9a1c07b2"},
        prompt_cache_key="ann",
        tool_choice={"type": "function", "function": {"name": "read"}},
        response_format=output,
        web_search_options={},
        extra_body={"provider": {"order": ["a", "b"]}},
    )


def responses(client):
    parts = [{"type": "input_text", "text": "See."}, {"type": "input_image", "image_url": PICTURE, "detail": "low"}]  # fmt: skip
    client.history.insert(0, {"role": "developer", "content": parts})
    output = {"type": "json_schema", "name": "answer", "strict": True, "schema": ANSWER}
    with_options(
        client.sdk.responses,
        "create",
        reasoning={"effort": "low", "summary": "auto"},
        text={"format": output, "verbosity": "medium"},
        truncation="auto",
        parallel_tool_calls=False,
        safety_identifier="ann",
    )


def anthropic(client):
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXELS}}
    client.history.insert(0, {"role": "user", "content": [{"type": "text", "text": "See.", **MARK}, picture]})
    with_options(
        client.sdk.messages,
        "create",
        thinking={"type": "disabled"},
        tool_choice={"type": "any", "disable_parallel_tool_use": True},
        metadata={"user_id": "ann"},
        output_config={"effort": "low", "format": {"type": "json_schema", "schema": ANSWER}},
        extra_body={"mcp_servers": [{"type": "url", "name": "docs", "url": "https://example.com/mcp"}]},
    )


def gemini(client):
    picture = {"inline_data": {"mime_type": "image/png", "data": b"pixels"}}
    client.history.insert(0, {"role": "user", "parts": [{"text": "See."}, picture]})
    options = {
        "temperature": 1,
        "thinking_config": {"thinking_budget": 0},
        "safety_settings": [{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "BLOCK_NONE"}],
        "tool_config": {"function_calling_config": {"mode": "ANY", "allowed_function_names": ["read"]}},
        "response_json_schema": ANSWER,
    }
    generate = client.sdk.models.generate_content
    client.sdk.models.generate_content = lambda config, **rest: generate(config=config | options, **rest)


def ollama(client):
    client.history.insert(1, {"role": "user", "content": "See.", "images": [b"pixels"]})
    with_options(client.sdk, "chat", think=True, keep_alive="1m", format=SCHEMA)


def interactions(client):
    parts = [{"type": "text", "text": "See."}, {"type": "image", "mime_type": "image/png", "data": PIXELS}]
    client.history.insert(0, {"type": "user_input", "content": parts})


def bedrock(client):
    picture = {"image": {"format": "png", "source": {"bytes": b"pixels"}}}
    blocks = [{"text": "See."}, picture, {"cachePoint": {"type": "default"}}]
    client.history.insert(0, {"role": "user", "content": blocks})
    with_options(
        client.sdk,
        "converse",
        guardrailConfig={"guardrailIdentifier": "g", "guardrailVersion": "1"},
        additionalModelRequestFields={"top_k": 5},
    )


OPTIONS = {
    each.__name__: each for each in (chat, responses, anthropic, gemini, ollama, interactions, bedrock)
}


@cache
def requests_of(kind):
    """Return the three requests of one run of an official client."""
    sent = []
    with serving(STEPS) as served:
        answer = served.player.answer

        def keep_and_answer(method, path, headers, data):
            sent.append(Sent(path, headers, json.loads(data)))
            return answer(method, path, headers, data)

        served.player.answer = keep_and_answer
        client = kind(served.url, stream=False)
        OPTIONS[kind.name](client)
        client.ask()
        client.answer("one", "two")
        client.ask()
        client.answer("three")
        client.ask()
    return sent
