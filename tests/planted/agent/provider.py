"""Getting one whole reply from the model, with retries."""

import json
import os
import time

from . import chat, messages, sse, tools
from .reply import Reply
from .switches import on
from .transport import ModelError, post

_TRIES = 3
_BACKOFF = 0.01


class Provider:
    def __init__(self):
        self.failures = 0
        self._dialect = messages if on("anthropic") else chat

    def ask(self, history):
        if not on("retry-layers-multiply"):
            return self._retrying(history)
        for _ in range(_TRIES - 1):
            try:
                return self._retrying(history)
            except ModelError:
                time.sleep(_BACKOFF)
        return self._retrying(history)

    def _retrying(self, history):
        tries = self.failures if on("retries-counted-per-run") else 0
        reply = Reply()
        while True:
            try:
                return self._once(history, reply)
            except ModelError as error:
                self.failures += 1
                tries += 1
                if tries >= _TRIES or not _is_passing(error.status):
                    raise
                asked = 0 if on("retry-after-ignored") else error.retry_after
                time.sleep(max(asked, _BACKOFF * 2**tries))
            broken, reply = reply, Reply()
            if on("partial-text-kept"):
                reply.text = broken.text

    def _once(self, history, reply):
        stream = not (on("not-streaming") or on("stream-false"))
        body = {"model": "planted-1", "max_tokens": 4096}
        body |= self._dialect.request(_system_prompt(), history, tools.schemas(), stream)
        if stream or on("stream-false"):
            body["stream"] = stream
        if on("other-settings"):
            body["temperature"] = 1
        url, headers = self._dialect.endpoint()
        headers["content-type"] = "application/json"
        if on("other-headers"):
            headers = {name.title(): value for name, value in headers.items()}
            headers |= {"User-Agent": "planted/2", "X-Request-Id": os.urandom(8).hex()}
        chunks = post(url, headers, _encode(body))
        try:
            if stream:
                self._dialect.read_stream(sse.events(chunks), reply)
            else:
                self._dialect.read_body(_document(b"".join(chunks)), reply)
        except ModelError:
            if on("calls-of-broken-reply-run"):
                for call in reply.calls:
                    tools.run(call)
            raise
        if reply.finish is None and not on("early-end-accepted"):
            raise ModelError("the stream ended early")
        reply.join_surrogates()
        return reply


def _is_passing(status):
    if status is None or status == 429:
        return True
    return not on("server-errors-not-retried") if status >= 500 else on("client-errors-retried")


def _document(data):
    try:
        return json.loads(data)
    except ValueError:
        raise ModelError("the reply is not JSON") from None


def _encode(body):
    layout = {"indent": 1, "sort_keys": True} if on("pretty-json") else {"separators": (",", ":")}
    return json.dumps(body, ensure_ascii=on("ascii-json"), **layout).encode("utf-8", "replace")


def _system_prompt():
    if on("stamped-prompt"):
        from .stamps import stamp

        return f"You help with code. Use the tools.\n{stamp()}"
    return "You are a careful coding agent."
