"""A step made ready for a dialect to spell: ids given, tools mapped, text cut into fragments."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TypeVar

from parity.base import Json, jsontext
from parity.scenario.step import Finish, Search, Stream, Usage, WebPage

# Real deltas are a few characters long. Long text gets longer ones, so that it stays quick to serve.
_FRAGMENT = 12
_MAX_FRAGMENTS = 64

_T = TypeVar("_T")


@dataclass(frozen=True)
class ReplyCall:
    id: str
    name: str
    # JSON text, or whatever `raw_args` held.
    args: str


@dataclass(frozen=True)
class Reply:
    # Counts the run's replies from 1, so that ids are unique in a run and the same in every run.
    number: int
    text: str | None = None
    reasoning: str | None = None
    calls: tuple[ReplyCall, ...] = ()
    finish: Finish = "stop"
    usage: Usage = field(default_factory=Usage)
    stream: Stream = field(default_factory=Stream)
    # Where the text comes in several parts: those, which joined give `text`.
    parts: tuple[str, ...] = ()
    is_redacted: bool = False
    search: Search | None = None
    # They belong to the last part of the text.
    citations: tuple[WebPage, ...] = ()
    # How many of the calls come ahead of the text.
    text_after: int = 0

    @property
    def texts(self) -> tuple[str, ...]:
        return self.parts or (() if self.text is None else (self.text,))

    @property
    def shown_reasoning(self) -> str | None:
        return None if self.is_redacted else self.reasoning

    def fragments(self, text: str) -> list[str]:
        """`text` as deltas: at least two where it can be halved, so that a cut can fall inside it."""
        size = self.stream.fragment or max(min(_FRAGMENT, len(text) // 2), len(text) // _MAX_FRAGMENTS, 1)
        pieces = [text[start : start + size] for start in range(0, len(text), size)]
        if self.stream.split == "surrogates":
            return [half for piece in pieces for half in _split_inside_pairs(piece)]
        return pieces

    def placed(self, said: Iterable[_T], calls: Sequence[_T]) -> list[_T]:
        """What spells the text, in its place among the calls."""
        return [*calls[: self.text_after], *said, *calls[self.text_after :]]

    def in_order(self, said: list[_T], calls: list[list[_T]], *, may_interleave: bool = True) -> list[_T]:
        """The events of the text and of each call, in the order to send them. Calls may take turns."""

        def sent(some: list[list[_T]]) -> list[_T]:
            groups = zip_longest(*some) if self.stream.interleave and may_interleave else some
            return [event for group in groups for event in group if event is not None]

        return [*sent(calls[: self.text_after]), *said, *sent(calls[self.text_after :])]


@dataclass(frozen=True)
class Event:
    """One event of a stream."""

    # JSON, or text to send as it is (`[DONE]`).
    data: Json
    # The SSE event name, in dialects that have one.
    name: str | None = None
    # What it is a fragment of: "reasoning", "text" or a call's index. A cut aims at the last of these.
    piece: str | int | None = None
    # True from the event that says the whole reply is over. `cut: {at: end}` falls just before it.
    closing: bool = False
    # It comes before the model has put out anything, so even an error at the start follows it.
    opening: bool = False
    # Sent with none of the stream's framing.
    is_bare: bool = False


def heard_reply(
    texts: list[str], thoughts: list[str], calls: list[ReplyCall], is_cut_short: bool, tokens: list[Json]
) -> Reply:
    """From the pieces of a real reply. `tokens` are its counts, in the order of the fields of `Usage`."""
    finish: Finish = "length" if is_cut_short else "tool_calls" if calls else "stop"
    counts = {name: count or 0 for name, count in zip(Usage.model_fields, tokens, strict=False)}
    try:
        usage = Usage(**counts)
    except ValueError:
        # Some providers count reasoning beside the output, and not within it.
        usage = Usage(input_tokens=counts["input_tokens"], output_tokens=counts["output_tokens"])
    text = "".join(texts) or (None if calls else "")
    return Reply(0, text, "".join(thoughts) or None, tuple(calls), finish, usage)


def nth_call_id(number: int) -> str:
    return f"call_parity{number:04}"


def sign(reasoning: str) -> str:
    """Stands in for a provider's signature: it shows whether reasoning comes back untouched."""
    return b64encode(hashlib.sha256(reasoning.encode("utf-8", "surrogatepass")).digest()).decode()


def _split_inside_pairs(text: str) -> list[str]:
    pieces = [""]
    for character in text:
        if ord(character) > 0xFFFF:
            high, low = divmod(ord(character) - 0x10000, 0x400)
            pieces[-1] += chr(0xD800 + high)
            pieces.append(chr(0xDC00 + low))
        else:
            pieces[-1] += character
    return pieces


def documents(raw: str) -> list[dict[str, Json]]:
    """The JSON objects in a provider's reply, whether it came whole, as SSE or as NDJSON."""
    text = re.sub("\r\n?", "\n", raw.removeprefix("\ufeff"))
    events = ["\n".join(re.findall("^data:(.*)", frame, re.MULTILINE)) for frame in text.split("\n\n")]
    for pieces in ([text], events, text.split("\n")):
        found = []
        for piece in pieces:
            with suppress(ValueError):
                value = jsontext.loads(piece)
                found += value if isinstance(value, list) else [value]
        if objects := [value for value in found if isinstance(value, dict)]:
            return objects
    return []
