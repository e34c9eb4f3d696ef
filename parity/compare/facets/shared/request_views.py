"""Two traces' requests as lists of the messages that they added, and which requests belong together."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from itertools import groupby

from parity.base.align import Keys, Pair, align
from parity.compare.facets.shared import TracePair
from parity.compare.facets.shared.pair import message_text
from parity.compare.facets.shared.pairing import matched
from parity.trace.model import Message, Request, Trace
from parity.trace.placeholders import unnumbered

# These dialects cannot say where among its calls a reply's text stood.
_ONE_PLACE_FOR_TEXT = {"chat", "ollama"}
MODEL_ROLES = ("assistant", "reasoning")


@dataclass(frozen=True)
class Entry:
    """A message that a request added to the history."""

    message: Message
    # Its place among all the trace's messages, and among those that its request added.
    position: int
    index: int
    # The reference's index of the call that it belongs to.
    call: int | None
    text: str
    session: str | None

    @property
    def slot(self) -> Hashable:
        """What two entries must share to be compared with each other."""
        return self.message.role, self.call

    @property
    def key(self) -> Hashable:
        """What two entries share if they say the same."""
        text = self.message.text
        return self.slot, None if text is None else unnumbered(text)


@dataclass(frozen=True)
class RequestView:
    """A request without the calls and results that a finding on the calls already accounts for."""

    index: int
    request: Request
    entries: list[Entry]
    # Whether it was sent only to carry such calls.
    is_explained: bool


def views_of_both(pair: TracePair) -> tuple[list[RequestView], list[RequestView]]:
    paired_calls = matched(pair.calls)
    our_calls = pair.reference.tool_calls or []
    their_calls = pair.candidate.tool_calls or []
    one_sided_results = {
        i for i, j in paired_calls if (our_calls[i].result is None) != (their_calls[j].result is None)
    }
    ours = _views(pair.reference, {i: i for i, _ in paired_calls}, one_sided_results)
    theirs = _views(pair.candidate, {j: i for i, j in paired_calls}, one_sided_results)
    dialects = set(pair.dialects)
    if len(dialects) > 1 and dialects & _ONE_PLACE_FOR_TEXT:
        ours = [_with_text_first(view) for view in ours]
        theirs = [_with_text_first(view) for view in theirs]
    return ours, theirs


def _views(trace: Trace, reference_calls: dict[int, int], one_sided_results: set[int]) -> list[RequestView]:
    """Return a view of each request. `reference_calls` maps each paired call to the reference's index."""
    views = []
    position = 0
    for index, request in enumerate(trace.requests or []):
        entries = []
        has_unpaired_call = False
        for offset, message in enumerate(request.added):
            call = None if message.call is None else reference_calls.get(message.call)
            if message.call is not None and call is None:
                has_unpaired_call = True
            elif not (message.role == "result" and call in one_sided_results):
                text = message_text(message, trace.tool_calls or [])
                entries.append(Entry(message, position + offset, offset, call, text, request.session))
        position += len(request.added)
        is_explained = has_unpaired_call and all(entry.message.role in MODEL_ROLES for entry in entries)
        views.append(RequestView(index, request, entries, is_explained))
    return views


def _with_text_first(view: RequestView) -> RequestView:
    """Return the view with the text of each reply ahead of that reply's calls."""
    entries: list[Entry] = []
    for _, run in groupby(view.entries, lambda entry: entry.message.role in ("assistant", "call")):
        entries += sorted(run, key=lambda entry: entry.message.role == "call")
    return replace(view, entries=entries)


def pair_requests(ours: list[RequestView], theirs: list[RequestView]) -> list[Pair]:
    def keys(key: Callable[[RequestView], Hashable]) -> Keys:
        return [key(view) for view in ours], [key(view) for view in theirs]

    our_replies, their_replies = keys(lambda view: (view.request.turn, view.request.served))
    if our_replies == their_replies:
        # A script answers by position, so the same replies mean the same places.
        return [(index, index) for index in range(len(ours))]
    loose = keys(lambda view: (view.request.turn, view.is_explained))
    return align(keys(_exact_key), (our_replies, their_replies), loose)


def _exact_key(view: RequestView) -> Hashable:
    return view.request.turn, view.request.served, view.is_explained, *entry_keys(view.entries)


def entry_keys(entries: list[Entry]) -> list[Hashable]:
    return [entry.key for entry in entries]
