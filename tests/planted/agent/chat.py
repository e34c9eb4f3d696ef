"""OpenAI Chat Completions."""

import json
import os

from .switches import on


def endpoint():
    headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    return f"{os.environ['OPENAI_BASE_URL']}/chat/completions", headers


def request(system, history, tools, stream):
    role = "developer" if on("developer-role") else "system"
    body = {
        "messages": [{"role": role, "content": _content(system)}, *map(_message, history)],
        "tools": [{"type": "function", "function": tool} for tool in tools],
    }
    return body | ({"stream_options": {"include_usage": True}} if stream else {})


def read_body(body, reply):
    choice = body["choices"][0]
    calls = [call | {"index": index} for index, call in enumerate(choice["message"].get("tool_calls") or [])]
    delta = choice["message"] | {"tool_calls": calls}
    read_stream([body | {"choices": [choice | {"delta": delta}]}], reply)


def read_stream(events, reply):
    by_index = {}
    for event in events:
        if "error" in event:
            # With no finish, the reply counts as cut short.
            return
        if event.get("usage"):
            reply.input_tokens = event["usage"]["prompt_tokens"]
        if not event["choices"]:
            if on("empty-choices-resets-finish"):
                reply.finish = None
            continue
        choice = event["choices"][0]
        delta = choice["delta"]
        reply.add_reasoning(delta.get("reasoning_content") or delta.get("reasoning") or "")
        reply.add_text(delta.get("content") or delta.get("refusal") or "")
        for fragment in delta.get("tool_calls") or []:
            _add_fragment(fragment, by_index, reply)
        reply.finish = choice.get("finish_reason") or reply.finish


def _add_fragment(fragment, by_index, reply):
    call = by_index.get(fragment["index"])
    call_id = fragment.get("id") or ""
    # Some providers give every call index 0, so a new id starts a new call too.
    if call is None or (call_id not in ("", call["id"]) and not on("calls-merged-by-index")):
        call = by_index[fragment["index"]] = reply.add_call(call_id)
    if on("fragments-go-to-last-call"):
        call = reply.calls[-1]
    function = fragment.get("function") or {}
    if not call["name"] or on("name-fragments-joined"):
        call["name"] += function.get("name") or ""
    call["args"] += function.get("arguments") or ""


def _message(message):
    spelled = {"role": message["role"], "content": _content(message["text"])}
    if message["role"] == "tool":
        spelled["tool_call_id"] = message["call_id"]
    if message.get("reasoning"):
        spelled["reasoning_content"] = message["reasoning"]
    if message.get("calls"):
        spelled["tool_calls"] = [
            {"id": call["id"], "type": "function", "function": _function(call)} for call in message["calls"]
        ]
        if not message["text"]:
            spelled["content"] = "" if on("empty-content") else None
            if on("absent-content"):
                del spelled["content"]
    return spelled


def _function(call):
    args = call["args"]
    if on("arguments-respaced"):
        args = json.dumps(json.loads(args), indent=2, ensure_ascii=False)
    if on("arguments-reordered"):
        args = json.dumps(dict(reversed(json.loads(args).items())), separators=(",", ":"))
    return {"name": call["name"], "arguments": args}


def _content(text):
    return [{"type": "text", "text": text}] if on("text-parts") else text
