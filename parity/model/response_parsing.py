"""What every dialect needs to read a real provider's response back into a `Reply`."""

import re
from contextlib import suppress

from parity.base import Json, jsontext
from parity.model.reply import Reasoning, Reply, ReplyCall, ReplyPart, Text, usual_finish
from parity.scenario.step import Usage


def json_objects_in(raw: str) -> list[dict[str, Json]]:
    """Return the JSON objects in a provider's response, whether it came whole, as SSE or as NDJSON."""
    text = re.sub("\r\n?", "\n", raw.removeprefix("\ufeff"))
    sse_payloads = [_sse_payload(frame) for frame in text.split("\n\n")]
    lines = text.split("\n")
    return _parse_objects([text]) or _parse_objects(sse_payloads) or _parse_objects(lines)


def reported_usage(
    *,
    input_tokens: Json,
    output_tokens: Json,
    cached_tokens: Json = None,
    cache_write_tokens: Json = None,
    reasoning_tokens: Json = None,
) -> Usage:
    """Return a provider's token counts as `Usage`. A count that the provider left out is zero."""
    try:
        return Usage(
            input_tokens=input_tokens or 0,
            output_tokens=output_tokens or 0,
            cached_tokens=cached_tokens or 0,
            cache_write_tokens=cache_write_tokens or 0,
            reasoning_tokens=reasoning_tokens or 0,
        )
    except ValueError:
        # Some providers count reasoning beside the output, and not within it.
        return Usage(input_tokens=input_tokens or 0, output_tokens=output_tokens or 0)


def assemble_reply(
    *, texts: list[str], thoughts: list[str], calls: list[ReplyCall], is_cut_short: bool, usage: Usage
) -> Reply:
    """Return the reply that the pieces of a real response make up."""
    parts: list[ReplyPart] = []
    reasoning = "".join(thoughts)
    if reasoning:
        parts.append(Reasoning(reasoning))
    text = "".join(texts)
    if text or not calls:
        parts.append(Text((text,)))
    parts += calls
    finish = "length" if is_cut_short else usual_finish(parts)
    return Reply(0, tuple(parts), finish, usage)


def _sse_payload(frame: str) -> str:
    return "\n".join(re.findall("^data:(.*)", frame, re.MULTILINE))


def _parse_objects(texts: list[str]) -> list[dict[str, Json]]:
    values = []
    for text in texts:
        with suppress(ValueError):
            value = jsontext.loads(text)
            values += value if isinstance(value, list) else [value]
    return [value for value in values if isinstance(value, dict)]
