"""Server-sent events: network chunks in, JSON documents out."""

import codecs
import json
import re

from .switches import on


def events(chunks):
    data = []
    prefix = "data: " if on("data-needs-space") else "data:"
    for line in _lines(chunks):
        if line.startswith(prefix):
            data.append(line.removeprefix(prefix).removeprefix(" "))
        elif line.startswith(":") and on("comment-parsed-as-data"):
            data.append(line)
        elif not line and data:
            payload = "\n".join(data)
            data = []
            if payload == "[DONE]" or ("[DONE]" in payload and on("done-matched-anywhere")):
                return
            yield json.loads(payload)


def _lines(chunks):
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    line_end = "\n" if on("only-lf-ends-lines") else "\r?\n"
    if on("unicode-ends-lines"):
        line_end += "|[\x85\u2028\u2029]"
    pending = ""
    for chunk in chunks:
        pending += decoder.decode(chunk, final=on("chunks-decoded-alone"))
        *lines, pending = re.split(line_end, pending)
        yield from lines
