"""A reply in neutral form, which a dialect turns into a response body or into the events of a stream."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, zip_longest
from typing import NamedTuple, TypeAlias, TypeVar

from parity.base import Json
from parity.scenario.reply_edits import Spelling
from parity.scenario.step import Part, Search, Step, Stream, Usage, WebPage

# Real deltas are a few characters long. Long text gets longer ones, so that it stays quick to serve.
_FRAGMENT_LENGTH = 12
_MAX_FRAGMENTS = 64

_T = TypeVar("_T")
# Names a part of a reply that is streamed in fragments. A call has a number, and any other part a text.
PartKey: TypeAlias = str | int | None


@dataclass(frozen=True)
class Reasoning:
    text: str
    is_redacted: bool = False

    @property
    def visible(self) -> str:
        return "" if self.is_redacted else self.text


@dataclass(frozen=True)
class Text:
    """One message of the model's."""

    pieces: tuple[str, ...]
    # The sources of the last piece.
    citations: tuple[WebPage, ...] = ()

    @property
    def joined(self) -> str:
        return "".join(self.pieces)


@dataclass(frozen=True)
class ReplyCall:
    id: str
    name: str
    # JSON text, or whatever `raw_args` held.
    args: str


@dataclass(frozen=True)
class Compaction:
    summary: str


@dataclass(frozen=True)
class ProviderItem:
    """An item, block or part in one provider's own terms."""

    type: str
    fields: dict[str, Json] = field(default_factory=dict)


ReplyPart: TypeAlias = Reasoning | Search | Text | ReplyCall | Compaction | ProviderItem


class PlacedPart(NamedTuple):
    part: ReplyPart
    # How many parts of the same kind come before it.
    nth: int
    key: PartKey
    # The ending of its id.
    id_suffix: str


class Citation(NamedTuple):
    """The pages that one piece of text cites."""

    text_before: str
    text: str
    pages: tuple[WebPage, ...]


@dataclass(frozen=True)
class Reply:
    """A step that is ready to serve: its calls have ids, and the agent's own tool names and arguments."""

    # Counts the run's replies from 1, so that ids are unique in a run and the same in every run.
    number: int
    parts: tuple[ReplyPart, ...] = ()
    # One of the common finishes, or a reason of the provider's own.
    finish: str = "stop"
    usage: Usage = field(default_factory=Usage)
    stream: Stream = field(default_factory=Stream)
    # Why the prompt was blocked.
    blocked: str | None = None

    @classmethod
    def from_step(cls, step: Step, number: int, calls: list[ReplyCall]) -> "Reply":
        """Return the reply that `step` describes. `calls` are the step's calls in the agent's terms."""
        unplaced_calls = iter(calls)
        parts = tuple(_reply_part(part, unplaced_calls) for part in step.all_parts)
        return cls(number, parts, step.finish or usual_finish(parts), step.usage, step.stream, step.blocked)

    @property
    def id_suffix(self) -> str:
        """The ending of every id that a dialect makes for this reply."""
        return f"parity{self.number:04}"

    def placed_parts(self) -> Iterator[PlacedPart]:
        """Yield each part in order, with what tells it from the others."""
        counts: Counter[type] = Counter()
        for position, part in enumerate(self.parts):
            nth = counts[type(part)]
            counts[type(part)] += 1
            if isinstance(part, ReplyCall):
                yield PlacedPart(part, nth, nth, f"{self.id_suffix}_{nth}")
            else:
                id_suffix = f"{self.id_suffix}_{nth}" if nth else self.id_suffix
                yield PlacedPart(part, nth, f"part {position}", id_suffix)

    def parts_of(self, kind: type[_T]) -> list[_T]:
        return [part for part in self.parts if isinstance(part, kind)]

    @property
    def calls(self) -> list[ReplyCall]:
        return self.parts_of(ReplyCall)

    @property
    def texts(self) -> list[str]:
        """The pieces of all the text: none, one or several."""
        return [piece for part in self.parts_of(Text) for piece in part.pieces]

    @property
    def text(self) -> str | None:
        texts = self.texts
        return "".join(texts) if texts else None

    @property
    def reasoning(self) -> str | None:
        """All the reasoning, joined."""
        thoughts = [part.text for part in self.parts_of(Reasoning)]
        return "".join(thoughts) if thoughts else None

    @property
    def visible_reasoning(self) -> str | None:
        thoughts = [part.text for part in self.parts_of(Reasoning) if not part.is_redacted]
        return "".join(thoughts) if thoughts else None

    @property
    def summary(self) -> str | None:
        """What the reply gives a request that asks for a compaction: its last summary, or else its text."""
        compactions = self.parts_of(Compaction)
        return compactions[-1].summary if compactions else self.text

    @property
    def citations(self) -> list[WebPage]:
        return [page for part in self.parts_of(Text) for page in part.citations]

    def cited_texts(self) -> dict[int, Citation]:
        """Return what each message cites, by the number of messages before it."""
        cited = {}
        before = ""
        for nth, part in enumerate(self.parts_of(Text)):
            if part.citations:
                cited[nth] = Citation(before + "".join(part.pieces[:-1]), part.pieces[-1], part.citations)
            before += part.joined
        return cited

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

    def order_events(self, events_by_part: Sequence[list[_T]], *, may_interleave: bool = True) -> list[_T]:
        """Return the events of all parts in one list. If the step asks for it, adjacent calls take turns."""
        interleave = self.stream.interleave and may_interleave
        events: list[_T] = []
        pairs = zip(self.parts, events_by_part, strict=True)
        for are_calls, run in groupby(pairs, lambda pair: isinstance(pair[0], ReplyCall)):
            events += _merge([part_events for _, part_events in run], interleave and are_calls)
        return events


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
    # What a step's edits add in SSE: blocks before the event, lines in its own block, and its spellings.
    blocks_before: tuple[str, ...] = ()
    added_lines: tuple[str, ...] = ()
    spellings: frozenset[Spelling] = frozenset()

    def is_named(self, name: str) -> bool:
        """Return whether the event has this name. One that is only text, as `[DONE]` is, goes by that too."""
        return name in (self.name, self.data)


def index_at(place: str, events: list[Event]) -> int:
    """Return the index of the event at the `start`, `middle` or `end`, which is alike in every dialect."""
    if place == "start":
        return 0
    end = next((index for index, event in enumerate(events) if event.is_closing), len(events))
    parts = [event.fragment_of for event in events if event.fragment_of is not None]
    if place == "end" or not parts:
        return end
    last_part_indexes = [index for index, event in enumerate(events) if event.fragment_of == parts[-1]]
    middle = last_part_indexes[len(last_part_indexes) // 2]
    return min(middle, end)


def usual_finish(parts: Sequence[ReplyPart]) -> str:
    """Return the finish of a reply whose step names none."""
    return "tool_calls" if any(isinstance(part, ReplyCall) for part in parts) else "stop"


def nth_call_id(number: int) -> str:
    return f"call_parity{number:04}"


def _reply_part(part: Part, calls: Iterator[ReplyCall]) -> ReplyPart:
    if part.call:
        return next(calls)
    if part.reasoning is not None:
        return Reasoning(part.reasoning, part.redacted)
    if part.search:
        return part.search
    if part.compaction is not None:
        return Compaction(part.compaction)
    if part.item is not None:
        return ProviderItem(part.item, part.fields)
    return Text(tuple(part.pieces), tuple(part.citations))


def _default_fragment_length(text: str) -> int:
    usual = min(_FRAGMENT_LENGTH, len(text) // 2)
    return max(usual, len(text) // _MAX_FRAGMENTS, 1)


def _merge(events_by_part: list[list[_T]], interleave: bool) -> list[_T]:
    if not interleave:
        return list(chain.from_iterable(events_by_part))
    rounds = zip_longest(*events_by_part)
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
