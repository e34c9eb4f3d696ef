"""Reads the messages back out of an SSE response, for the transports that frame them in another way."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LINE_END = rb"(?:\r\n|\n|\r(?!\n))"
_BLOCK_END = re.compile(_LINE_END + b"{2,}")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# OpenAI's mark for the end of an SSE stream, which is no event.
_DONE = b"[DONE]"


class SseMessage(NamedTuple):
    name: str
    data: bytes


def messages_by_write(writes: list[bytes]) -> Iterator[list[SseMessage]]:
    """Yield, for each write, the messages that it completes. Comments and blocks without data give none."""
    pending = b""
    for index, data in enumerate(writes):
        *blocks, pending = _BLOCK_END.split(pending + data)
        if index == len(writes) - 1:
            blocks.append(pending)
        messages = [_read_block(block) for block in blocks]
        yield [message for message in messages if message.data not in (b"", _DONE)]


def _read_block(block: bytes) -> SseMessage:
    block = block.removeprefix(_BYTE_ORDER_MARK).strip(b"\r\n")
    if block.lstrip().startswith((b"{", b"[")):
        # A `raw` step may give a whole JSON body where a stream was asked for.
        return SseMessage("", block)
    name = b""
    data_lines = []
    for line in re.split(_LINE_END, block):
        field, _, value = line.partition(b":")
        if field == b"event":
            name = value.removeprefix(b" ")
        elif field == b"data":
            data_lines.append(value.removeprefix(b" "))
    return SseMessage(name.decode(errors="replace"), b"\n".join(data_lines))
