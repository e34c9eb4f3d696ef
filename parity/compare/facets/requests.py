"""The requests to the model: how many, when, and what each did to the history."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from parity.base import Json
from parity.base.align import Keys, Pair, align
from parity.base.printable_text import counted
from parity.compare.facets.shared import Facet, FindingPath, Findings, Rewriter, Role, TracePair
from parity.compare.facets.shared.facet import Place
from parity.compare.facets.shared.findings import OFF_SCRIPT_FACETS, Finding
from parity.compare.facets.shared.pair import call_of, message_of, message_text
from parity.compare.facets.shared.pairing import matched, out_of_order
from parity.compare.facets.shared.paths import key_of
from parity.model.conversation import TOO_LARGE
from parity.trace.model import Message, Request, Trace
from parity.trace.placeholders import unnumbered
from parity.trace.reply_labels import REPLY, ReplyLabel

# A shorter text could be in any message.
_SHORTEST_QUOTE = 8
# These dialects cannot say where among its calls a reply's text stood.
_ONE_PLACE_FOR_TEXT = {"chat", "ollama"}
_MODEL_ROLES = ("assistant", "reasoning")
_NOUNS = {
    "user": "user message",
    "assistant": "model text",
    "reasoning": "reasoning",
    "call": "call",
    "result": "result",
}


@dataclass(frozen=True)
class _Entry:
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
class _RequestView:
    """A request without the calls and results that a finding on the calls already accounts for."""

    index: int
    request: Request
    entries: list[_Entry]
    # Whether it was sent only to carry such calls.
    is_explained: bool


class RequestsFacet(Facet):
    is_occasional = False
    also_finds = ("tool_results",)

    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        for request in document.get(self.name, []):
            for message in request.get("added", []):
                if message.get("text") is not None:
                    message["text"] = rewriter.text(message["text"], _facet_of(message["role"]))

    def compare(self, pair: TracePair) -> None:
        _compare_requests(pair)

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        parts = finding.path.parts
        message = message_of(finding, traces)
        if message is None:
            keys = [part for part in parts[2:] if isinstance(part, str)]
            return Place(key=key_of(keys))
        call = call_of(finding, traces)
        return Place(tool=call.name if call else None, key=key_of([message.role, *parts[4:]]))

    def unreadable_parts(self, trace: Trace) -> Iterator[str]:
        if any(request.served == ReplyLabel.refused(TOO_LARGE) for request in trace.requests or []):
            yield "both sent a request that is too large to be read"


def _compare_requests(pair: TracePair) -> None:
    findings = pair.findings
    ours, theirs = _views_of_both(pair)
    comparison = _RequestComparison(findings, ours, theirs, calls_moved=bool(out_of_order(pair.calls)))
    # For each request that only one side sent, the reply that came before it.
    replies_before_unpaired = []
    for i, j in _pair_requests(ours, theirs):
        if i is not None and j is not None:
            comparison.compare(ours[i], theirs[j])
            continue
        side = Role.CANDIDATE if i is None else Role.REFERENCE
        views = theirs if i is None else ours
        index = j if i is None else i
        assert index is not None
        if views[index].is_explained and findings.can_stand_in("tool_calls", "requests"):
            continue
        replies_before_unpaired.append(views[index - 1].request.served if index else ReplyLabel())
        if not findings.is_unwaived("requests"):
            comparison.report_unpaired(views[index], side)
    if replies_before_unpaired:
        _report_counts(ours, theirs, replies_before_unpaired[0], findings)


def _report_counts(
    ours: list[_RequestView], theirs: list[_RequestView], last_reply: ReplyLabel, findings: Findings
) -> None:
    """Report that the sides sent different numbers of requests, and diverged after `last_reply`."""
    turns = sorted({view.request.turn for view in ours + theirs})
    summary = "how many were sent"
    if len(turns) > 1:
        summary += " in each turn"
    if last_reply not in ("", REPLY):
        summary += f", parting after {last_reply.in_words}"
    our_counts = _request_counts(ours, turns)
    their_counts = _request_counts(theirs, turns)
    path = FindingPath.of("requests")
    findings.add("requests", path, our_counts, their_counts, summary, kind="count", context=last_reply)


def _request_counts(views: list[_RequestView], turns: list[int]) -> Json:
    if len(turns) <= 1:
        return len(views)
    per_turn = Counter(view.request.turn for view in views)
    return [per_turn[turn] for turn in turns]


def _views_of_both(pair: TracePair) -> tuple[list[_RequestView], list[_RequestView]]:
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


def _views(trace: Trace, reference_calls: dict[int, int], one_sided_results: set[int]) -> list[_RequestView]:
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
                entries.append(_Entry(message, position + offset, offset, call, text, request.session))
        position += len(request.added)
        is_explained = has_unpaired_call and all(entry.message.role in _MODEL_ROLES for entry in entries)
        views.append(_RequestView(index, request, entries, is_explained))
    return views


def _with_text_first(view: _RequestView) -> _RequestView:
    """Return the view with the text of each reply ahead of that reply's calls."""
    entries: list[_Entry] = []
    for _, run in groupby(view.entries, lambda entry: entry.message.role in ("assistant", "call")):
        entries += sorted(run, key=lambda entry: entry.message.role == "call")
    return replace(view, entries=entries)


def _pair_requests(ours: list[_RequestView], theirs: list[_RequestView]) -> list[Pair]:
    def keys(key: Callable[[_RequestView], Hashable]) -> Keys:
        return [key(view) for view in ours], [key(view) for view in theirs]

    our_replies, their_replies = keys(lambda view: (view.request.turn, view.request.served))
    if our_replies == their_replies:
        # A script answers by position, so the same replies mean the same places.
        return [(index, index) for index in range(len(ours))]
    loose = keys(lambda view: (view.request.turn, view.is_explained))
    return align(keys(_exact_key), (our_replies, their_replies), loose)


def _exact_key(view: _RequestView) -> Hashable:
    return view.request.turn, view.request.served, view.is_explained, *_keys(view.entries)


class _RequestComparison:
    """Compares paired requests in order, and remembers which of their messages were paired."""

    def __init__(
        self, findings: Findings, ours: list[_RequestView], theirs: list[_RequestView], *, calls_moved: bool
    ) -> None:
        self._findings = findings
        self._our_entries = {entry.position: entry for view in ours for entry in view.entries}
        # The reference's position for each message of the candidate that has a partner.
        self._partners: dict[int, int] = {}
        # The positions of the reference's messages that have a partner.
        self._our_paired: set[int] = set()
        self._has_unpaired_message = False
        # How many more empty replies the reference's last request held than the candidate's.
        self._empty_replies_gap = 0
        self._turn = 0
        # Calls in another order are already a finding, and each would show here again.
        self._skips_calls = calls_moved and findings.can_stand_in("tool_calls", "requests")

    def compare(self, ours: _RequestView, theirs: _RequestView) -> None:
        findings = self._findings
        path = FindingPath.of("requests", ours.index)
        if ours.request.served != theirs.request.served:
            self._report_served(path.below("served"), ours.request.served, theirs.request.served)
            if findings.is_unwaived("requests"):
                return
        self._compare_empty_replies(path, ours.request, theirs.request)
        self._compare_waited(path, ours.request, theirs.request)

        starts_turn = ours.request.turn != self._turn
        self._turn = ours.request.turn
        start = len(findings.found)
        dropped_slots = self._compare_dropped(path, ours.request, theirs.request, starts_turn=starts_turn)
        on_dropped = findings.found[start:]
        our_entries = self._entries_to_compare(ours, dropped_slots)
        their_entries = self._entries_to_compare(theirs, dropped_slots)
        self._compare_added(path, our_entries, their_entries)
        if on_dropped and starts_turn:
            # The last reply of the turn before was lost along with the rest.
            nouns = [_NOUNS[role] for role in _MODEL_ROLES]
            on_replies = [finding for finding in findings.found[start:] if finding.context in nouns]
            findings.mark_restated(on_dropped[0], on_replies)

    def report_unpaired(self, view: _RequestView, side: Role) -> None:
        """Report what the agent itself put into a request that only `side` sent."""
        for entry in view.entries:
            if entry.message.text is not None and entry.message.role not in _MODEL_ROLES:
                self._report_unpaired_message(FindingPath.of("requests", view.index), entry, side)

    def _report_served(self, path: FindingPath, ours: ReplyLabel, theirs: ReplyLabel) -> None:
        findings = self._findings
        if theirs.lacked and findings.levels["requests"] != "off":
            summary = f'"take" found nothing for {theirs.lacked} in the candidate\'s latest tool result'
            findings.add("requests", path, str(ours), str(theirs), summary)
            findings.mark_derailing(findings.found[-1], OFF_SCRIPT_FACETS)
        else:
            findings.add("requests", path, str(ours), str(theirs), "how the model answered it")

    def _compare_empty_replies(self, path: FindingPath, ours: Request, theirs: Request) -> None:
        # An empty reply is sent again with every later request, so only a new gap is reported.
        gap = ours.empty_replies - theirs.empty_replies
        if gap not in (0, self._empty_replies_gap):
            path = path.below("empty_replies")
            summary = "how many empty messages of the model it holds"
            self._findings.add("requests", path, ours.empty_replies, theirs.empty_replies, summary)
        self._empty_replies_gap = gap

    def _compare_waited(self, path: FindingPath, ours: Request, theirs: Request) -> None:
        if ours.waited == theirs.waited:
            return
        # An old baseline may hold a wait that was too short to time.
        is_untimed = ours.waited is None or theirs.waited is None
        path = path.below("waited")
        summary = "whether it kept Retry-After"
        self._findings.add("requests", path, ours.waited, theirs.waited, summary, only_a_note=is_untimed)

    def _compare_dropped(
        self, path: FindingPath, ours: Request, theirs: Request, *, starts_turn: bool
    ) -> set[Hashable]:
        """Report the messages that only one side dropped. Return the slots of the calls and results there."""
        our_drops = self._our_paired.intersection(ours.dropped)
        their_drops = {self._partners[position] for position in theirs.dropped if position in self._partners}
        if our_drops == their_drops:
            return set()
        only_ours = [self._our_entries[position] for position in sorted(our_drops - their_drops)]
        only_theirs = [self._our_entries[position] for position in sorted(their_drops - our_drops)]
        both_dropped = bool(only_ours and only_theirs)
        if both_dropped:
            who = "each side"
        elif only_ours:
            who = "the reference"
        else:
            who = "the candidate"
        messages = counted(max(len(only_ours), len(only_theirs)), "earlier message")
        summary = f"{who} dropped or rewrote {messages} that the other kept"
        if starts_turn and not both_dropped:
            summary += f", from the history with which it began turn {theirs.turn + 1}"
            if theirs.session:
                summary += f' of the session "{theirs.session}"'
        self._findings.add(
            "requests",
            path.below("dropped"),
            _describe_dropped(only_ours),
            _describe_dropped(only_theirs),
            summary,
            kind="count",
            context=who,
        )
        return {entry.slot for entry in only_ours + only_theirs if entry.call is not None}

    def _entries_to_compare(self, view: _RequestView, dropped_slots: set[Hashable]) -> list[_Entry]:
        entries = view.entries
        if self._findings.is_unwaived("requests"):
            # Putting back a call or result that was reported as dropped is the same difference.
            entries = [entry for entry in entries if entry.slot not in dropped_slots]
        if self._skips_calls:
            entries = [entry for entry in entries if entry.call is None]
        return entries

    def _compare_added(self, path: FindingPath, ours: list[_Entry], theirs: list[_Entry]) -> None:
        findings = self._findings
        our_keys = _keys(ours)
        their_keys = _keys(theirs)
        if our_keys != their_keys and Counter(our_keys) == Counter(their_keys):
            self._report_order(path, ours, theirs)
            ours = sorted(ours, key=lambda entry: repr(entry.key))
            theirs = sorted(theirs, key=lambda entry: repr(entry.key))
            our_keys = _keys(ours)
            their_keys = _keys(theirs)
        slots = ([entry.slot for entry in ours], [entry.slot for entry in theirs])
        pairs = align((our_keys, their_keys), slots)

        has_earlier_finding = any(findings.is_unwaived(finding.facet) for finding in findings.found)
        only_theirs = [theirs[j] for i, j in pairs if i is None and j is not None]
        has_leak = self._report_leak(path, only_theirs)
        for i, j in pairs:
            if i is not None and j is not None:
                self._partners[theirs[j].position] = ours[i].position
                self._our_paired.add(ours[i].position)
                message_path = path.below("added", ours[i].index)
                self._compare_message(message_path, ours[i], theirs[j], has_earlier_finding)
            elif i is not None:
                self._handle_unpaired_message(path, ours[i], Role.REFERENCE)
            elif j is not None and not has_leak:
                self._handle_unpaired_message(path, theirs[j], Role.CANDIDATE)

    def _report_leak(self, path: FindingPath, only_theirs: list[_Entry]) -> bool:
        """Report the candidate's extra messages if they hold those of another session. Return whether so."""
        if not only_theirs or not self._findings.is_unwaived("requests"):
            return False
        first = only_theirs[0]
        if not first.session:
            return False
        texts = [entry.text for entry in only_theirs]
        source = self._leaked_entry(texts, first.session)
        if source is None:
            return False
        summary = (
            f'in the session "{first.session}", the candidate showed the model messages of "{source.session}"'
        )
        path = path.below("added", first.index)
        self._findings.add_one_sided("requests", path, Role.CANDIDATE, "\n".join(texts), summary, "leak")
        self._has_unpaired_message = True
        return True

    def _leaked_entry(self, texts: list[str], session: str) -> _Entry | None:
        """Return the first message that `texts` hold and that the reference keeps out of `session`."""
        entries = self._our_entries.values()
        in_session = {entry.text for entry in entries if entry.session == session}
        joined = " ".join(texts)
        for entry in entries:
            if entry.text in in_session:
                continue
            if entry.text in texts or (len(entry.text) >= _SHORTEST_QUOTE and entry.text in joined):
                return entry
        return None

    def _handle_unpaired_message(self, path: FindingPath, entry: _Entry, side: Role) -> None:
        if self._findings.can_stand_in(_facet_of(entry.message.role), "requests"):
            self._has_unpaired_message = True
        self._report_unpaired_message(path, entry, side)

    def _report_unpaired_message(self, path: FindingPath, entry: _Entry, side: Role) -> None:
        role = entry.message.role
        noun = "result for no call" if entry.slot == ("result", None) else _NOUNS[role]
        path = path.below("added", entry.index)
        summary = f"only the {side} sent this {noun}"
        self._findings.add_one_sided(_facet_of(role), path, side, entry.text, summary, noun)

    def _compare_message(
        self, path: FindingPath, our_entry: _Entry, their_entry: _Entry, has_earlier_finding: bool
    ) -> None:
        findings = self._findings
        ours = our_entry.message
        theirs = their_entry.message
        noun = _NOUNS[ours.role]
        if not findings.same(ours.text, theirs.text):
            findings.add(_facet_of(ours.role), path, our_entry.text, their_entry.text, f"the {noun} as sent")

        for field in ("name", "phase"):
            old = getattr(ours, field)
            new = getattr(theirs, field)
            if old != new:
                summary = f"the {field} of the {noun}"
                findings.add("requests", path.below(field), old, new, summary, only_a_note=old is None)

        if ours.flaw != theirs.flaw and not self._is_flaw_explained(our_entry, their_entry):
            summary = f"what is wrong with the {noun}"
            findings.add("requests", path.below("flaw"), ours.flaw, theirs.flaw, summary)

        # After another finding the count may include messages that one side lacks, so only zero tells.
        is_count_reliable = not has_earlier_finding or 0 in (ours.before, theirs.before)
        if ours.before != theirs.before and is_count_reliable and not self._has_unpaired_message:
            summary = f"how many older messages come after the {noun}"
            findings.add("requests", path.below("before"), ours.before, theirs.before, summary)

    def _is_flaw_explained(self, ours: _Entry, theirs: _Entry) -> bool:
        """Return whether a signature fails only because its reasoning changed, which is reported already."""
        if {ours.message.flaw, theirs.message.flaw} != {None, "signature altered"}:
            return False
        return self._findings.is_unwaived("requests") and unnumbered(ours.text) != unnumbered(theirs.text)

    def _report_order(self, path: FindingPath, ours: list[_Entry], theirs: list[_Entry]) -> None:
        """Report the same messages in another order: under `tool_results` if results moved."""
        findings = self._findings
        our_results = [entry for entry in ours if entry.message.role == "result"]
        their_results = [entry for entry in theirs if entry.message.role == "result"]
        moved = [old for old, new in zip(our_results, their_results, strict=True) if old.key != new.key]
        if moved and moved[0].call is not None:
            results_stand_in = findings.can_stand_in("tool_results", "requests")
            # It is also reported where a waiver covers it, so that the waiver is seen to be in use.
            if results_stand_in or findings.levels["tool_results"] == "fail":
                our_order = [f"tool_calls[{entry.call}]" for entry in our_results]
                their_order = [f"tool_calls[{entry.call}]" for entry in their_results]
                result_path = FindingPath.of("tool_calls", moved[0].call, "result")
                summary = "the results were sent in another order"
                findings.add("tool_results", result_path, our_order, their_order, summary, kind="order")
            if results_stand_in:
                return
        our_order = [_label(entry) for entry in ours]
        their_order = [_label(entry) for entry in theirs]
        summary = "the same messages in another order"
        findings.add("requests", path.below("added"), our_order, their_order, summary, kind="order")


def _keys(entries: list[_Entry]) -> list[Hashable]:
    return [entry.key for entry in entries]


def _label(entry: _Entry) -> str:
    if entry.call is None:
        return entry.message.role
    return f"{entry.message.role} {entry.call}"


def _describe_dropped(entries: list[_Entry]) -> str:
    if not entries:
        return "kept"
    return "; ".join(f"dropped {_NOUNS[entry.message.role]}: {entry.text}" for entry in entries)


def _facet_of(role: str) -> str:
    return "tool_results" if role == "result" else "requests"
