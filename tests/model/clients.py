"""Each provider's official client behind one interface, used as an agent would use it."""

import json
import ssl
from dataclasses import dataclass, field
from functools import cache

import anthropic
import boto3
import botocore.config
import ollama
import openai
from google import genai
from google.genai import types as google
from openai.lib.streaming.chat import ChatCompletionStreamState

SYSTEM, PROMPT = "Be brief.", "What is in a.txt?"
READ = {"name": "read", "description": "Read a file."}
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
# Loading the system's certificates for each client would take most of the suite's time.
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
HTTP = {"verify": _TLS, "trust_env": False}


@dataclass
class Heard:
    text: str = ""
    reasoning: str = ""
    # (tool, arguments)
    calls: list = field(default_factory=list)
    # In the dialect's own word. None where the reply never said that it was over.
    finish: str | None = None
    usage: tuple | None = None


def openai_client(url, retries=0):
    http = openai.DefaultHttpxClient(**HTTP)
    return openai.OpenAI(base_url=f"{url}/v1", api_key="dummy", max_retries=retries, http_client=http)


def anthropic_client(url, retries=0):
    http = anthropic.DefaultHttpxClient(**HTTP)
    return anthropic.Anthropic(base_url=url, api_key="dummy", max_retries=retries, http_client=http)


def gemini_client(url, retries=0):
    options = google.HttpOptions(
        base_url=url,
        client_args=dict(HTTP),
        async_client_args={**HTTP, "ssl": _TLS},
        retry_options=google.HttpRetryOptions(attempts=retries + 1, initial_delay=0.001, max_delay=0.002),
    )
    return genai.Client(api_key="dummy", vertexai=False, http_options=options)


def ollama_client(url, retries=0):
    return ollama.Client(url, **HTTP)


@cache
def _aws():
    """One session, since each loads Amazon's API descriptions anew."""
    return boto3.Session("dummy", "dummy", region_name="us-east-1")


def bedrock_client(url, retries=0):
    config = botocore.config.Config(
        retries={"total_max_attempts": retries + 1}, proxies={}, parameter_validation=False
    )
    return _aws().client("bedrock-runtime", endpoint_url=url, config=config)


class Client:
    """`ask` adds the reply to the history, and `answer` adds a result for each of its calls."""

    def __init__(self, url, stream, retries=0):
        self.sdk = self.connect(url, retries)
        self.stream = stream
        self.history = self.opening()
        self.pending = []

    def opening(self):
        return [{"role": "system", "content": SYSTEM}, {"role": "user", "content": PROMPT}]


class Chat(Client):
    name, path, finishes = "chat", "/v1/chat/completions", ("stop", "tool_calls", "length")
    connect, errors = staticmethod(openai_client), openai

    def ask(self):
        tools = [{"type": "function", "function": {**READ, "parameters": SCHEMA}}]
        request = {"model": "m", "messages": self.history, "tools": tools, "max_completion_tokens": 99}
        if self.stream:
            state = ChatCompletionStreamState()
            options = {"include_usage": True}
            for chunk in self.sdk.chat.completions.create(**request, stream=True, stream_options=options):
                state.handle_chunk(chunk)
            reply = state.current_completion_snapshot
        else:
            reply = self.sdk.chat.completions.create(**request)
        message = reply.choices[0].message
        self.pending = message.tool_calls or []
        # OpenAI does not take its own null back.
        is_empty = message.content is None and not (self.pending or message.refusal)
        self.history.append(message.to_dict() | ({"content": ""} if is_empty else {}))
        return Heard(
            message.content or "",
            getattr(message, "reasoning_content", ""),
            [(call.function.name, _parsed(call.function.arguments)) for call in self.pending],
            reply.choices[0].finish_reason,
            reply.usage and (reply.usage.prompt_tokens, reply.usage.completion_tokens),
        )

    def answer(self, *results):
        for call, text in zip(self.pending, results, strict=True):
            self.history.append({"role": "tool", "tool_call_id": call.id, "content": text})


class Responses(Client):
    name, path, finishes = "responses", "/v1/responses", ("completed", "completed", "incomplete")
    connect, errors = staticmethod(openai_client), openai

    def opening(self):
        return [{"role": "user", "content": PROMPT}]

    def ask(self):
        request = {
            "model": "m",
            "instructions": SYSTEM,
            "input": self.history,
            "tools": [{"type": "function", **READ, "parameters": SCHEMA, "strict": False}],
            "max_output_tokens": 99,
            "store": False,
            "include": ["reasoning.encrypted_content"],
        }
        if self.stream:
            with self.sdk.responses.stream(**request) as events:
                reply = [event.response for event in events if hasattr(event, "response")][-1]
        else:
            reply = self.sdk.responses.create(**request)
        # The SDK's stream helper adds these fields, and OpenAI refuses them.
        added = {"parsed_arguments": True, "content": {"__all__": {"parsed"}}}
        for item in reply.output:
            self.history.append(
                item.model_dump(exclude=added, exclude_unset=True, by_alias=True, warnings=False)
            )
        self.pending = [item for item in reply.output if item.type == "function_call"]
        return Heard(
            reply.output_text,
            "".join(part.text for item in reply.output if item.type == "reasoning" for part in item.summary),
            [(call.name, _parsed(call.arguments)) for call in self.pending],
            None if reply.status == "in_progress" else reply.status,
            reply.usage and (reply.usage.input_tokens, reply.usage.output_tokens),
        )

    def answer(self, *results):
        for call, text in zip(self.pending, results, strict=True):
            self.history.append({"type": "function_call_output", "call_id": call.call_id, "output": text})


class Anthropic(Client):
    name, path, finishes = "anthropic", "/v1/messages", ("end_turn", "tool_use", "max_tokens")
    connect, errors = staticmethod(anthropic_client), anthropic

    def opening(self):
        return [{"role": "user", "content": PROMPT}]

    def ask(self):
        tools = [{**READ, "input_schema": SCHEMA}]
        request = {"model": "m", "system": SYSTEM, "messages": self.history, "tools": tools, "max_tokens": 99}
        if self.stream:
            with self.sdk.messages.stream(**request) as events:
                reply = events.get_final_message()
        else:
            reply = self.sdk.messages.create(**request)
        self.history.append({"role": "assistant", "content": reply.content})
        self.pending = [block for block in reply.content if block.type == "tool_use"]
        return Heard(
            "".join(block.text for block in reply.content if block.type == "text"),
            "".join(block.thinking for block in reply.content if block.type == "thinking"),
            [(call.name, call.input) for call in self.pending],
            reply.stop_reason,
            (reply.usage.input_tokens, reply.usage.output_tokens),
        )

    def answer(self, *results):
        pairs = zip(self.pending, results, strict=True)
        blocks = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in pairs]
        self.history.append({"role": "user", "content": blocks})


class Gemini(Client):
    name, path, finishes = "gemini", "/v1beta/models/m:generateContent", ("STOP", "STOP", "MAX_TOKENS")
    connect, model = staticmethod(gemini_client), "m"

    def opening(self):
        return [{"role": "user", "parts": [{"text": PROMPT}]}]

    def ask(self):
        config = {
            "system_instruction": SYSTEM,
            "tools": [{"function_declarations": [{**READ, "parameters": SCHEMA}]}],
            "max_output_tokens": 99,
            "automatic_function_calling": {"disable": True},
        }
        request = {"model": self.model, "contents": self.history, "config": config}
        models = self.sdk.models
        chunks = (
            [*models.generate_content_stream(**request)]
            if self.stream
            else [models.generate_content(**request)]
        )
        contents = [chunk.candidates[0].content for chunk in chunks]
        self.history += contents
        parts = [part for content in contents for part in content.parts or []]
        self.pending = [part.function_call for part in parts if part.function_call]
        usage = chunks[-1].usage_metadata
        return Heard(
            "".join(part.text or "" for part in parts if not part.thought),
            "".join(part.text for part in parts if part.thought),
            [(call.name, call.args) for call in self.pending],
            chunks[-1].candidates[0].finish_reason,
            (usage.prompt_token_count, usage.candidates_token_count),
        )

    def answer(self, *results):
        pairs = zip(self.pending, results, strict=True)
        parts = [
            google.Part.from_function_response(name=c.name, response={"output": text}) for c, text in pairs
        ]
        self.history.append(google.Content(role="user", parts=parts))


class Ollama(Client):
    name, path, finishes = "ollama", "/api/chat", ("stop", "stop", "length")
    connect = staticmethod(ollama_client)

    def ask(self):
        tools = [{"type": "function", "function": {**READ, "parameters": SCHEMA}}]
        reply = self.sdk.chat("m", self.history, tools=tools, stream=self.stream, options={"num_predict": 99})
        chunks = list(reply) if self.stream else [reply]
        text = "".join(chunk.message.content for chunk in chunks)
        thinking = "".join(chunk.message.thinking or "" for chunk in chunks)
        self.pending = [call for chunk in chunks for call in chunk.message.tool_calls or []]
        self.history.append(
            {"role": "assistant", "content": text, "thinking": thinking, "tool_calls": self.pending}
        )
        calls = [(call.function.name, call.function.arguments) for call in self.pending]
        last = chunks[-1]
        return Heard(text, thinking, calls, last.done_reason, (last.prompt_eval_count, last.eval_count))

    def answer(self, *results):
        for call, text in zip(self.pending, results, strict=True):
            self.history.append({"role": "tool", "tool_name": call.function.name, "content": text})


class Interactions(Client):
    name, path, finishes = (
        "interactions",
        "/v1beta/interactions",
        ("completed", "requires_action", "incomplete"),
    )
    connect = staticmethod(gemini_client)

    def opening(self):
        return [{"type": "user_input", "content": [{"type": "text", "text": PROMPT}]}]

    def ask(self):
        reply = self.sdk.interactions.create(
            model="m",
            system_instruction=SYSTEM,
            input=self.history,
            tools=[{"type": "function", **READ, "parameters": SCHEMA}],
            generation_config={"max_output_tokens": 99},
            store=False,
            stream=self.stream,
        )
        whole = self.joined(reply) if self.stream else _plain(reply)
        steps, usage = whole.get("steps", []), whole.get("usage")
        self.history += steps
        self.pending = [step for step in steps if step["type"] == "function_call"]
        return Heard(
            "".join(part["text"] for step in steps for part in step.get("content", [])),
            "".join(part["text"] for step in steps for part in step.get("summary", [])),
            [(call["name"], call["arguments"]) for call in self.pending],
            whole.get("status"),
            usage and (usage["total_input_tokens"], usage["total_output_tokens"]),
        )

    def joined(self, events):
        steps, ending = [], {}
        for event in map(_plain, events):
            match event:
                case {"event_type": "error"}:
                    raise RuntimeError(event["error"]["message"])
                case {"event_type": "interaction.completed"}:
                    ending = event["interaction"]
                case {"step": step}:
                    steps.append(step)
                    typed = ""
                case {"delta": {"type": "text"} as part}:
                    steps[-1].setdefault("content", []).append(part)
                case {"delta": {"annotations": notes}}:
                    steps[-1]["content"][-1]["annotations"] = notes
                case {"delta": {"content": part}}:
                    steps[-1].setdefault("summary", []).append(part)
                case {"delta": {"signature": signature}}:
                    steps[-1]["signature"] = signature
                case {"delta": {"arguments": piece}}:
                    typed += piece
                case {"event_type": "step.stop"} if typed:
                    steps[-1]["arguments"] = json.loads(typed)
        return ending | {"steps": steps}

    def answer(self, *results):
        for call, text in zip(self.pending, results, strict=True):
            result = {"type": "function_result", "call_id": call["id"], "name": call["name"]}
            self.history.append(result | {"result": text})


class Bedrock(Client):
    name, path, finishes = "bedrock", "/model/m/converse", ("end_turn", "tool_use", "max_tokens")
    connect = staticmethod(bedrock_client)

    def opening(self):
        return [{"role": "user", "content": [{"text": PROMPT}]}]

    def ask(self):
        request = {
            "modelId": "m",
            "system": [{"text": SYSTEM}],
            "messages": self.history,
            "toolConfig": {"tools": [{"toolSpec": {**READ, "inputSchema": {"json": SCHEMA}}}]},
            "inferenceConfig": {"maxTokens": 99},
        }
        reply = (
            self.joined(self.sdk.converse_stream(**request)["stream"])
            if self.stream
            else self.sdk.converse(**request)
        )
        blocks, usage = reply["output"]["message"]["content"], reply.get("usage")
        self.history.append({"role": "assistant", "content": blocks})
        self.pending = [block["toolUse"] for block in blocks if "toolUse" in block]
        texts = (
            part for block in blocks for part in block.get("citationsContent", {}).get("content", [block])
        )
        return Heard(
            "".join(part.get("text", "") for part in texts),
            "".join(
                block.get("reasoningContent", {}).get("reasoningText", {}).get("text", "") for block in blocks
            ),
            [(call["name"], call["input"]) for call in self.pending],
            reply.get("stopReason"),
            usage and (usage["inputTokens"], usage["outputTokens"]),
        )

    def joined(self, events):
        blocks, block, ending = [], {}, {}
        for event in events:
            [fields] = event.values()
            match fields:
                case {"start": {"toolUse": call}}:
                    block = {"toolUse": call | {"input": ""}}
                case {"delta": {"toolUse": {"input": piece}}}:
                    block["toolUse"]["input"] += piece
                case {"delta": {"text": piece}}:
                    block["text"] = block.get("text", "") + piece
                case {"delta": {"citation": citation}}:
                    block = {"citationsContent": {"content": [block], "citations": [citation]}}
                case {"delta": {"reasoningContent": {"redactedContent": _}}}:
                    block = fields["delta"]
                case {"delta": {"reasoningContent": piece}}:
                    thought = block.setdefault("reasoningContent", {"reasoningText": {"text": ""}})[
                        "reasoningText"
                    ]
                    thought |= piece | {"text": thought["text"] + piece.get("text", "")}
                case {"contentBlockIndex": _}:
                    if "toolUse" in block:
                        block["toolUse"]["input"] = _parsed(block["toolUse"]["input"] or "{}")
                    blocks, block = [*blocks, block], {}
                case _:
                    ending |= fields
        return ending | {"output": {"message": {"content": blocks}}}

    def answer(self, *results):
        pairs = zip(self.pending, results, strict=True)
        blocks = [{"toolResult": {"toolUseId": c["toolUseId"], "content": [{"text": t}]}} for c, t in pairs]
        self.history.append({"role": "user", "content": blocks})


CLIENTS = [Chat, Responses, Anthropic, Gemini, Ollama, Interactions, Bedrock]


def _plain(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def _parsed(arguments):
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def plain_request(kind, stream):
    """The path and body of the least that asks this client's dialect for a reply."""
    if kind.name == "gemini":
        path = (
            kind.path.replace(":generateContent", ":streamGenerateContent?alt=sse") if stream else kind.path
        )
        return path, {"contents": [{"parts": [{"text": PROMPT}]}]}
    if kind.name == "bedrock":
        return kind.path + "-stream" * stream, {"messages": [{"role": "user", "content": [{"text": PROMPT}]}]}
    if kind.name == "interactions":
        return kind.path, {"model": "m", "stream": stream, "input": PROMPT}
    key = "input" if kind.name == "responses" else "messages"
    return kind.path, {"model": "m", "stream": stream, key: [{"role": "user", "content": PROMPT}]}
