"""A reply in neutral form, which a dialect turns into a response body or into the events of a stream."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import TypeAlias, TypeVar

from parity.base import Json
from parity.scenario.step import Finish, Search, Step, Stream, Usage, WebPage

# Real deltas are a few characters long. Long text gets longer ones, so that it stays quick to serve.
_FRAGMENT_LENGTH = 12
_MAX_FRAGMENTS = 64

_T = TypeVar("_T")
# Names a part of a reply that is streamed in fragments: "reasoning", "text", or the index of a call.
PartKey: TypeAlias = str | int | None


@dataclass(frozen=True)
class ReplyCall:
    id: str
    name: str
    # JSON text, or whatever `raw_args` held.
    args: str


@dataclass(frozen=True)
class Reply:
    """A step that is ready to serve: its calls have ids, and the agent's own tool names and arguments."""

    # Counts the run's replies from 1, so that ids are unique in a run and the same in every run.
    number: int
    text: str | None = None
    reasoning: str | None = None
    calls: tuple[ReplyCall, ...] = ()
    finish: Finish = "stop"
    usage: Usage = field(default_factory=Usage)
    stream: Stream = field(default_factory=Stream)
    # Where the text comes in several parts: the parts, which joined give `text`.
    parts: tuple[str, ...] = ()
    is_redacted: bool = False
    search: Search | None = None
    # The sources of the last part of the text.
    citations: tuple[WebPage, ...] = ()
    # How many of the calls come ahead of the text.
    text_after: int = 0

    @classmethod
    def from_step(cls, step: Step, number: int, calls: list[ReplyCall]) -> "Reply":
        """Return the reply that `step` describes. `calls` are the step's calls in the agent's terms."""
        return cls(
            number=number,
            text=step.said,
            reasoning=step.reasoning,
            calls=tuple(calls),
            finish=step.finish or ("tool_calls" if calls else "stop"),
            usage=step.usage,
            stream=step.stream,
            parts=tuple(step.text) if isinstance(step.text, list) else (),
            is_redacted=step.redacted,
            search=step.search,
            citations=tuple(step.citations),
            text_after=step.text_after,
        )

    @property
    def id_suffix(self) -> str:
        """The ending of every id that a dialect makes for this reply."""
        return f"parity{self.number:04}"

    @property
    def texts(self) -> tuple[str, ...]:
        """The parts of the text: none, one or several."""
        if self.parts:
            return self.parts
        return () if self.text is None else (self.text,)

    @property
    def visible_reasoning(self) -> str | None:
        return None if self.is_redacted else self.reasoning

    def fragments(self, text: str) -> list[str]:
        """Split `text` into deltas: at least two if it can be halved, so that a cut can fall inside it."""
        size = self.stream.fragment or _default_fragment_length(text)
        fragments = [text[start : start + size] for start in range(0, len(text), size)]
        if self.stream.split != "surrogates":
            return fragments
        pieces = []
        for fragment in fragments:
            pieces += _split_surrogate_pairs(fragment)
        return pieces

    def order_parts(self, text_parts: Iterable[_T], call_parts: Sequence[_T]) -> list[_T]:
        """Return the parts for the text and the calls as one list, with the text at `text_after`."""
        return [*call_parts[: self.text_after], *text_parts, *call_parts[self.text_after :]]

    def order_events(
        self, text_events: list[_T], events_by_call: list[list[_T]], *, may_interleave: bool = True
    ) -> list[_T]:
        """Return the events in the order to send them. If the step asks for it, calls take turns."""
        interleave = self.stream.interleave and may_interleave
        before_text = _merge_calls(events_by_call[: self.text_after], interleave)
        after_text = _merge_calls(events_by_call[self.text_after :], interleave)
        return before_text + text_events + after_text


@dataclass(frozen=True)
class Event:
    """One event of a stream."""

    # JSON, or text to send as it is (`[DONE]`).
    data: Json
    # The SSE event name, in dialects that have one.
    name: str | None = None
    # The part that the event carries a fragment of. A cut in the middle falls inside the last part.
    fragment_of: PartKey = None
    # True for the event that ends the reply, and for all after it. `cut: {at: end}` falls just before them.
    is_closing: bool = False
    # True for the events that come before any output of the model. Even an error at the start follows them.
    is_opening: bool = False
    # True for an event that is sent without the stream's framing.
    is_unframed: bool = False


def nth_call_id(number: int) -> str:
    return f"call_parity{number:04}"


def _default_fragment_length(text: str) -> int:
    usual = min(_FRAGMENT_LENGTH, len(text) // 2)
    return max(usual, len(text) // _MAX_FRAGMENTS, 1)


def _merge_calls(events_by_call: list[list[_T]], interleave: bool) -> list[_T]:
    if not interleave:
        return list(chain.from_iterable(events_by_call))
    rounds = zip_longest(*events_by_call)
    return [event for event in chain.from_iterable(rounds) if event is not None]


def _split_surrogate_pairs(text: str) -> list[str]:
    """Split `text` between the two UTF-16 surrogates of each character that needs two."""
    pieces = [""]
    for character in text:
        if ord(character) > 0xFFFF:
            high, low = divmod(ord(character) - 0x10000, 0x400)
            pieces[-1] += chr(0xD800 + high)
            pieces.append(chr(0xDC00 + low))
        else:
            pieces[-1] += character
    return pieces
