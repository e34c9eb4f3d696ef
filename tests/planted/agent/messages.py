"""Anthropic Messages, which signs reasoning and flags failed calls."""

import json
import os

from .switches import on

_FINISH = {"tool_use": "tool_calls", "max_tokens": "length"}


def endpoint():
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
    return f"{os.environ['ANTHROPIC_BASE_URL']}/v1/messages", headers


def request(system, history, tools, stream):
    messages = []
    for message in history:
        role = "assistant" if message["role"] == "assistant" else "user"
        if messages and messages[-1]["role"] == role and messages[-1]["content"][-1]["type"] == "tool_result":
            messages[-1]["content"] += _blocks(message)
        else:
            messages.append({"role": role, "content": _blocks(message)})
    offered = [
        {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
        for tool in tools
    ]
    return {"system": system, "messages": messages, "tools": offered}


def read_body(body, reply):
    for block in body["content"]:
        if block["type"] == "tool_use":
            reply.add_call(block["id"], block["name"], json.dumps(block["input"], ensure_ascii=False))
        else:
            _add_prose(block, reply)
    reply.input_tokens = body["usage"]["input_tokens"]
    reply.finish = _FINISH.get(body["stop_reason"], "stop")


def read_stream(events, reply):
    by_index = {}
    for event in events:
        match event:
            case {"type": "message_start"}:
                reply.input_tokens = event["message"]["usage"]["input_tokens"]
            case {"type": "content_block_start", "content_block": {"type": "tool_use"} as block}:
                by_index[event["index"]] = reply.add_call(block["id"], block["name"])
            case {"type": "content_block_delta", "delta": {"partial_json": fragment}} if (
                event["index"] in by_index
            ):
                by_index[event["index"]]["args"] += fragment
            case {"type": "content_block_delta", "delta": delta}:
                _add_prose(delta, reply)
            case {"type": "message_delta"}:
                reply.finish = _FINISH.get(event["delta"]["stop_reason"], "stop")


def _add_prose(part, reply):
    reply.add_text(part.get("text", ""))
    reply.add_reasoning(part.get("thinking", ""))
    if part.get("signature") and not on("signature-dropped"):
        reply.signatures.append([len(reply.reasoning), part["signature"]])


def _blocks(message):
    if message["role"] == "tool":
        return [_result(message)]
    blocks = []
    if message.get("reasoning"):
        start = 0
        for end, signature in message["signatures"] or [[None, ""]]:
            blocks.append(
                {"type": "thinking", "thinking": message["reasoning"][start:end], "signature": signature}
            )
            start = end
    if message["text"]:
        blocks.append({"type": "text", "text": message["text"]})
    for call in message.get("calls", []):
        blocks.append(
            {"type": "tool_use", "id": call["id"], "name": call["name"], "input": json.loads(call["args"])}
        )
    return blocks


def _result(message):
    content = [{"type": "text", "text": message["text"]}] if on("text-parts") else message["text"]
    block = {"type": "tool_result", "tool_use_id": message["call_id"], "content": content}
    is_error = message["is_error"] and not on("error-flag-dropped")
    return block | ({"is_error": is_error} if is_error or on("error-flag-false") else {})
