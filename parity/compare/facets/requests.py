"""The requests to the model: how many, when, and what each did to the history."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from parity.base import Json
from parity.base.align import Pair, align
from parity.base.safe_text import counted
from parity.compare.facets.shared import Facet, FindingPath, Findings, Rewriter, Role, TracePair
from parity.compare.facets.shared.facet import Place
from parity.compare.facets.shared.findings import OFF_SCRIPT, Finding
from parity.compare.facets.shared.pair import call_of, message_of, message_text, out_of_order
from parity.compare.facets.shared.paths import key_of
from parity.model.conversation import TOO_LARGE
from parity.trace.model import Message, Request, Trace
from parity.trace.placeholders import unnumbered
from parity.trace.served import REPLY, Served

# A shorter text could be in any message.
_SHORTEST_QUOTE = 8
# These dialects cannot say where among its calls a reply's text stood.
_ONE_PLACE_FOR_TEXT = {"chat", "ollama"}
_NOUNS = {"user": "user message", "assistant": "model text"} | {n: n for n in ("reasoning", "call", "result")}


@dataclass(frozen=True)
class _Added:
    message: Message
    # Among all the trace's messages, and among those that its request added.
    position: int
    index: int
    # The reference's index of the call that it belongs to.
    call: int | None
    shown: str
    session: str | None

    @property
    def slot(self) -> Hashable:
        return self.message.role, self.call

    @property
    def key(self) -> Hashable:
        return self.slot, self.message.text and unnumbered(self.message.text)


@dataclass(frozen=True)
class _View:
    """A request without the calls and results that a finding on the calls already accounts for."""

    index: int
    request: Request
    entries: list[_Added]
    # It was sent only to carry such calls.
    explained: bool


class RequestsFacet(Facet):
    is_occasional = False
    also_finds = ("tool_results",)

    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        for request in document.get(self.name, []):
            for message in request.get("added", []):
                if message.get("text") is not None:
                    message["text"] = rewriter.text(message["text"], _facet(message["role"]))

    def compare(self, pair: TracePair) -> None:
        _compare_requests(pair.reference, pair.candidate, pair.calls, pair.findings)

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        parts = finding.path.parts
        message = message_of(finding, traces)
        if message is None:
            return Place(key=key_of([part for part in parts[2:] if isinstance(part, str)]))
        call = call_of(finding, traces)
        return Place(tool=call.name if call else None, key=key_of([message.role, *parts[4:]]))

    def unread(self, trace: Trace) -> Iterator[str]:
        if any(request.served == Served.refused(TOO_LARGE) for request in trace.requests or []):
            yield "both sent a request that is too large to be read"


def _compare_requests(reference: Trace, candidate: Trace, calls: list[Pair], findings: Findings) -> None:
    paired = [(i, j) for i, j in calls if i is not None and j is not None]
    ours, theirs = reference.tool_calls or [], candidate.tool_calls or []
    lone_results = {i for i, j in paired if (ours[i].result is None) != (theirs[j].result is None)}
    left = _views(reference, {i: i for i, _ in paired}, lone_results)
    right = _views(candidate, {j: i for i, j in paired}, lone_results)
    dialects = {(trace.request_params or {}).get("dialect") for trace in (reference, candidate)}
    if len(dialects) > 1 and dialects & _ONE_PLACE_FOR_TEXT:
        left, right = ([*map(_with_text_first, side)] for side in (left, right))
    comparison = _RequestDiff(findings, left, right, reordered=bool(out_of_order(calls)))
    unpaired = []
    for a, b in _pair_requests(left, right):
        if a is not None and b is not None:
            comparison.compare(left[a], right[b])
            continue
        side, index = (right, b or 0) if a is None else (left, a)
        if not (side[index].explained and findings.covers("tool_calls", "requests")):
            unpaired.append(side[index - 1].request.served if index else Served())
            if not findings.covers("requests", "requests"):
                comparison.report_lone(side[index], Role.CANDIDATE if a is None else Role.REFERENCE)
    if unpaired:
        after = "" if unpaired[0] in ("", REPLY) else f", parting after {unpaired[0].in_words}"
        turns = sorted({view.request.turn for view in left + right})
        counts = _counts(left, turns), _counts(right, turns)
        summary = f"how many were sent{' in each turn' if len(turns) > 1 else ''}{after}"
        findings.add(
            "requests", FindingPath.of("requests"), *counts, summary, kind="count", context=unpaired[0]
        )


def _views(trace: Trace, shared: dict[int, int], lone_results: set[int]) -> list[_View]:
    views, position = [], 0
    for index, request in enumerate(trace.requests or []):
        entries, lone_call = [], False
        for offset, message in enumerate(request.added):
            call = None if message.call is None else shared.get(message.call)
            if message.call is not None and call is None:
                lone_call = True
            elif not (message.role == "result" and call in lone_results):
                shown = message_text(message, trace.tool_calls or [])
                entries.append(_Added(message, position + offset, offset, call, shown, request.session))
        position += len(request.added)
        only_replies = all(entry.message.role in ("assistant", "reasoning") for entry in entries)
        views.append(_View(index, request, entries, lone_call and only_replies))
    return views


def _with_text_first(view: _View) -> _View:
    runs = groupby(view.entries, lambda entry: entry.message.role in ("assistant", "call"))
    entries = [each for _, run in runs for each in sorted(run, key=lambda e: e.message.role == "call")]
    return replace(view, entries=entries)


def _pair_requests(left: list[_View], right: list[_View]) -> list[Pair]:
    places = [[(view.request.turn, view.request.served) for view in side] for side in (left, right)]
    if places[0] == places[1]:
        # A script answers by position, so the same answers mean the same places.
        return [(index, index) for index in range(len(left))]
    exact = [
        [(v.request.turn, v.request.served, v.explained, *(e.key for e in v.entries)) for v in side]
        for side in (left, right)
    ]
    loose = [[(view.request.turn, view.explained) for view in side] for side in (left, right)]
    return align((exact[0], exact[1]), (places[0], places[1]), (loose[0], loose[1]))


def _counts(views: list[_View], turns: list[int]) -> Json:
    per_turn = Counter(view.request.turn for view in views)
    return [per_turn[turn] for turn in turns] if len(turns) > 1 else len(views)


class _RequestDiff:
    def __init__(self, findings: Findings, left: list[_View], right: list[_View], *, reordered: bool) -> None:
        self._findings = findings
        self._entries = [{e.position: e for view in side for e in view.entries} for side in (left, right)]
        # The reference's position for each message of the candidate that has a partner.
        self._partners: dict[int, int] = {}
        self._partnered: set[int] = set()
        self._has_lone_message = False
        self._empty_apart = 0
        self._turn = 0
        # Calls in another order are already a finding, and each would show here again.
        self._skip_calls = reordered and findings.covers("tool_calls", "requests")

    def compare(self, a: _View, b: _View) -> None:
        path, add = FindingPath.of("requests", a.index), self._findings.add
        is_restated = self._findings.covers("requests", "requests")
        if a.request.served != b.request.served:
            served = str(a.request.served), str(b.request.served)
            if (name := b.request.served.lacked) and self._findings.levels["requests"] != "off":
                summary = f'"take" found nothing for {name} in the candidate\'s latest tool result'
                add("requests", path.below("served"), *served, summary)
                self._findings.explains(self._findings.found[-1], OFF_SCRIPT)
            else:
                add("requests", path.below("served"), *served, "how the model answered it")
            if is_restated:
                return
        empty = a.request.empty_replies, b.request.empty_replies
        # Each is sent again with every later request.
        if empty[0] - empty[1] not in (0, self._empty_apart):
            add(
                "requests",
                path.below("empty_replies"),
                *empty,
                "how many empty messages of the model it holds",
            )
        self._empty_apart = empty[0] - empty[1]
        if (waited := (a.request.waited, b.request.waited))[0] != waited[1]:
            # An old baseline may hold one that was too short to time.
            add(
                "requests",
                path.below("waited"),
                *waited,
                "whether it kept Retry-After",
                only_a_note=None in waited,
            )
        starts_turn, self._turn = a.request.turn != self._turn, a.request.turn
        start = len(self._findings.found)
        rewritten = self._compare_dropped(path, a.request, b.request, starts_turn=starts_turn)
        dropping = self._findings.found[start:]
        left, right = (
            [e for e in view.entries if not (is_restated and e.slot in rewritten)] for view in (a, b)
        )
        if self._skip_calls:
            left, right = ([e for e in side if e.call is None] for side in (left, right))
        self._compare_added(path, left, right)
        if dropping and starts_turn:
            # The last reply of the turn before was lost along with the rest.
            replies = _NOUNS["assistant"], _NOUNS["reasoning"]
            lone = [each for each in self._findings.found[start:] if each.context in replies]
            self._findings.restated(dropping[0], lone)

    def report_lone(self, view: _View, side: Role) -> None:
        """What the agent itself put into a request that only it sent."""
        for entry in view.entries:
            if entry.message.text is not None and entry.message.role not in ("assistant", "reasoning"):
                self._report_message(FindingPath.of("requests", view.index), entry, side)

    def _compare_dropped(
        self, path: FindingPath, a: Request, b: Request, *, starts_turn: bool
    ) -> set[Hashable]:
        """Returns the calls and results that only one side took out, since putting them back is no news."""
        ours = self._partnered.intersection(a.dropped)
        theirs = {self._partners[at] for at in b.dropped if at in self._partners}
        if ours == theirs:
            return set()
        lost = [[self._entries[0][at] for at in sorted(side)] for side in (ours - theirs, theirs - ours)]
        values = [
            "; ".join(f"dropped {_NOUNS[e.message.role]}: {e.shown}" for e in side) or "kept" for side in lost
        ]
        who = "each side" if all(lost) else "the reference" if lost[0] else "the candidate"
        summary = (
            f"{who} dropped or rewrote {counted(max(map(len, lost)), 'earlier message')} that the other kept"
        )
        if starts_turn and not all(lost):
            summary += f", from the history with which it began turn {b.turn + 1}"
            summary += f' of the session "{b.session}"' if b.session else ""
        self._findings.add(
            "requests", path.below("dropped"), values[0], values[1], summary, kind="count", context=who
        )
        return {entry.slot for side in lost for entry in side if entry.call is not None}

    def _compare_added(self, path: FindingPath, left: list[_Added], right: list[_Added]) -> None:
        keys = [entry.key for entry in left], [entry.key for entry in right]
        if keys[0] != keys[1] and Counter(keys[0]) == Counter(keys[1]):
            self._report_order(path, left, right)
            left, right = (sorted(side, key=lambda entry: repr(entry.key)) for side in (left, right))
            keys = [entry.key for entry in left], [entry.key for entry in right]
        pairs = align(keys, ([entry.slot for entry in left], [entry.slot for entry in right]))
        undisturbed = not any(self._findings.covers(each.facet, each.facet) for each in self._findings.found)
        if self._report_leak(path, [right[j] for i, j in pairs if i is None and j is not None]):
            pairs = [(i, j) for i, j in pairs if i is not None]
        for i, j in pairs:
            if i is not None and j is not None:
                self._partners[right[j].position] = left[i].position
                self._partnered.add(left[i].position)
                self._compare_message(path.below("added", left[i].index), left[i], right[j], undisturbed)
                continue
            entry = right[j or 0] if i is None else left[i]
            self._has_lone_message |= self._findings.covers(_facet(entry.message.role), "requests")
            self._report_message(path, entry, Role.CANDIDATE if i is None else Role.REFERENCE)

    def _report_leak(self, path: FindingPath, lone: list[_Added]) -> bool:
        """Whether the candidate's own messages hold what the reference keeps to another session."""
        if not lone or not (session := lone[0].session) or not self._findings.covers("requests", "requests"):
            return False
        known = self._entries[0].values()
        own, shown = {e.shown for e in known if e.session == session}, [entry.shown for entry in lone]
        for each in (e for e in known if e.shown not in own):
            if each.shown in (" ".join(shown) if len(each.shown) >= _SHORTEST_QUOTE else shown):
                summary = (
                    f'in the session "{session}", the candidate showed the model messages of "{each.session}"'
                )
                at = path.below("added", lone[0].index)
                self._findings.add_lone("requests", at, Role.CANDIDATE, "\n".join(shown), summary, "leak")
                self._has_lone_message = True
                return True
        return False

    def _report_message(self, path: FindingPath, entry: _Added, side: Role) -> None:
        noun = "result for no call" if entry.slot == ("result", None) else _NOUNS[entry.message.role]
        at, summary = path.below("added", entry.index), f"only the {side} sent this {noun}"
        self._findings.add_lone(_facet(entry.message.role), at, side, entry.shown, summary, noun)

    def _compare_message(self, path: FindingPath, a: _Added, b: _Added, undisturbed: bool) -> None:
        noun, add = _NOUNS[a.message.role], self._findings.add
        if not self._findings.same(a.message.text, b.message.text):
            add(_facet(a.message.role), path, a.shown, b.shown, f"the {noun} as sent")
        for label in ("name", "phase"):
            ours, theirs = getattr(a.message, label), getattr(b.message, label)
            if ours != theirs:
                summary = f"the {label} of the {noun}"
                add("requests", path.below(label), ours, theirs, summary, only_a_note=ours is None)
        # Altered reasoning no longer fits its signature, which is the same news.
        flaws = a.message.flaw, b.message.flaw
        restated = set(flaws) == {None, "signature altered"} and self._findings.covers("requests", "requests")
        if flaws[0] != flaws[1] and not (restated and unnumbered(a.shown) != unnumbered(b.shown)):
            add("requests", path.below("flaw"), *flaws, f"what is wrong with the {noun}")
        # After another finding the count may include messages that one side lacks, so only zero tells.
        if (
            a.message.before != b.message.before
            and not self._has_lone_message
            and (undisturbed or 0 in (a.message.before, b.message.before))
        ):
            summary = f"how many older messages come after the {noun}"
            add("requests", path.below("before"), a.message.before, b.message.before, summary)

    def _report_order(self, path: FindingPath, left: list[_Added], right: list[_Added]) -> None:
        results = [[entry for entry in side if entry.message.role == "result"] for side in (left, right)]
        moved = next((a for a, b in zip(results[0], results[1], strict=True) if a.key != b.key), None)
        is_told = False
        if moved is not None and moved.call is not None:
            is_told = self._findings.covers("tool_results", "requests")
            # Also where a waiver covers it, so that the waiver is seen to be in use.
            if is_told or self._findings.levels["tool_results"] == "fail":
                order = [[f"tool_calls[{entry.call}]" for entry in side] for side in results]
                summary = "the results were sent in another order"
                at = FindingPath.of("tool_calls", moved.call, "result")
                self._findings.add("tool_results", at, order[0], order[1], summary, kind="order")
        if not is_told:
            order = [
                [e.message.role + ("" if e.call is None else f" {e.call}") for e in side]
                for side in (left, right)
            ]
            summary = "the same messages in another order"
            self._findings.add("requests", path.below("added"), order[0], order[1], summary, kind="order")


def _facet(role: str) -> str:
    return "tool_results" if role == "result" else "requests"
