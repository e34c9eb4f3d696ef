"""Comparing two paired requests: how each was answered, and the messages that it dropped and added."""

from collections import Counter
from collections.abc import Hashable

from parity.base import Json
from parity.base.align import align
from parity.base.printable_text import counted
from parity.compare.exceptions import Allowed
from parity.compare.facets.shared import FindingPath, Role, TracePair
from parity.compare.facets.shared.extra_fields import comparable_fields
from parity.compare.facets.shared.findings import OFF_SCRIPT_FACETS
from parity.compare.facets.shared.pairing import out_of_order
from parity.compare.facets.shared.request_views import (
    MODEL_ROLES,
    Entry,
    RequestView,
    entry_keys,
)
from parity.trace.model import Message, Request
from parity.trace.placeholders import unnumbered
from parity.trace.reply_labels import ReplyLabel

# A shorter text could be in any message.
_SHORTEST_QUOTE = 8
_NOUNS = {
    "user": "user message",
    "assistant": "model text",
    "reasoning": "reasoning",
    "call": "call",
    "result": "result",
}


class RequestComparison:
    """Compares paired requests in order, and remembers which of their messages were paired."""

    def __init__(self, pair: TracePair, ours: list[RequestView]) -> None:
        self._pair = pair
        self._findings = pair.findings
        self._our_entries = {entry.position: entry for view in ours for entry in view.entries}
        # The reference's position for each message of the candidate that has a partner.
        self._partners: dict[int, int] = {}
        # The positions of the reference's messages that have a partner.
        self._our_paired: set[int] = set()
        self._has_unpaired_message = False
        # By position, the labels that each side's paired messages have by now.
        self._our_labels: dict[str, Json] = {}
        self._their_labels: dict[str, Json] = {}
        # How many more empty replies the reference's last request held than the candidate's.
        self._empty_replies_gap = 0
        self._turn = 0
        # Calls in another order are already a finding, and each would show here again.
        calls_moved = bool(out_of_order(pair.calls))
        self._skips_calls = calls_moved and pair.findings.can_stand_in("tool_calls", "requests")

    def compare(self, ours: RequestView, theirs: RequestView) -> None:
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
        self._compare_relabelled(path, ours.request, theirs.request)
        if on_dropped and starts_turn:
            # The last reply of the turn before was lost along with the rest.
            nouns = [_NOUNS[role] for role in MODEL_ROLES]
            on_replies = [finding for finding in findings.found[start:] if finding.context in nouns]
            findings.mark_restated(on_dropped[0], on_replies)

    def report_unpaired(self, view: RequestView, side: Role) -> None:
        """Report what the agent itself put into a request that only `side` sent."""
        for entry in view.entries:
            if entry.message.text is not None and entry.message.role not in MODEL_ROLES:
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
        allowed = Allowed.ONE_SIDED_EVIDENCE if is_untimed else None
        path = path.below("waited")
        summary = "whether it kept Retry-After"
        self._findings.add("requests", path, ours.waited, theirs.waited, summary, allowed=allowed)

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

    def _entries_to_compare(self, view: RequestView, dropped_slots: set[Hashable]) -> list[Entry]:
        entries = view.entries
        if self._findings.is_unwaived("requests"):
            # Putting back a call or result that was reported as dropped is the same difference.
            entries = [entry for entry in entries if entry.slot not in dropped_slots]
        if self._skips_calls:
            entries = [entry for entry in entries if entry.call is None]
        return entries

    def _compare_added(self, path: FindingPath, ours: list[Entry], theirs: list[Entry]) -> None:
        findings = self._findings
        our_keys = entry_keys(ours)
        their_keys = entry_keys(theirs)
        if our_keys != their_keys and Counter(our_keys) == Counter(their_keys):
            self._report_order(path, ours, theirs)
            ours = sorted(ours, key=lambda entry: repr(entry.key))
            theirs = sorted(theirs, key=lambda entry: repr(entry.key))
            our_keys = entry_keys(ours)
            their_keys = entry_keys(theirs)
        slots = ([entry.slot for entry in ours], [entry.slot for entry in theirs])
        pairs = align((our_keys, their_keys), slots)

        has_earlier_finding = any(findings.is_unwaived(finding.facet) for finding in findings.found)
        only_theirs = [theirs[j] for i, j in pairs if i is None and j is not None]
        has_leak = self._report_leak(path, only_theirs)
        for i, j in pairs:
            if i is not None and j is not None:
                self._partners[theirs[j].position] = ours[i].position
                self._our_paired.add(ours[i].position)
                self._our_labels[str(ours[i].position)] = _labels_of(ours[i].message)
                self._their_labels[str(theirs[j].position)] = _labels_of(theirs[j].message)
                message_path = path.below("added", ours[i].index)
                self._compare_message(message_path, ours[i], theirs[j], has_earlier_finding)
            elif i is not None:
                self._handle_unpaired_message(path, ours[i], Role.REFERENCE)
            elif j is not None and not has_leak:
                self._handle_unpaired_message(path, theirs[j], Role.CANDIDATE)

    def _report_leak(self, path: FindingPath, only_theirs: list[Entry]) -> bool:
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

    def _leaked_entry(self, texts: list[str], session: str) -> Entry | None:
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

    def _handle_unpaired_message(self, path: FindingPath, entry: Entry, side: Role) -> None:
        if self._findings.can_stand_in(facet_of(entry.message.role), "requests"):
            self._has_unpaired_message = True
        self._report_unpaired_message(path, entry, side)

    def _report_unpaired_message(self, path: FindingPath, entry: Entry, side: Role) -> None:
        role = entry.message.role
        noun = "result for no call" if entry.slot == ("result", None) else _NOUNS[role]
        path = path.below("added", entry.index)
        summary = f"only the {side} sent this {noun}"
        self._findings.add_one_sided(facet_of(role), path, side, entry.text, summary, noun)

    def _compare_message(
        self, path: FindingPath, our_entry: Entry, their_entry: Entry, has_earlier_finding: bool
    ) -> None:
        findings = self._findings
        ours = our_entry.message
        theirs = their_entry.message
        noun = _NOUNS[ours.role]
        start = len(findings.found)
        if not findings.same(ours.text, theirs.text):
            findings.add(facet_of(ours.role), path, our_entry.text, their_entry.text, f"the {noun} as sent")

        for field in ("name", "phase"):
            old = getattr(ours, field)
            new = getattr(theirs, field)
            if old != new:
                summary = f"the {field} of the {noun}"
                findings.add("requests", path.below(field), old, new, summary)

        on_text = findings.found[start : start + 1]
        start = len(findings.found)
        our_extra = comparable_fields(ours.extra, self._pair)
        their_extra = comparable_fields(theirs.extra, self._pair)
        findings.compare("requests", path.below("extra"), our_extra, their_extra, f"a field of the {noun}")
        if on_text and ours.role in MODEL_ROLES:
            # A text that has lost its citations has lost their fields too.
            findings.mark_restated(on_text[0], findings.found[start:])

        if ours.flaw != theirs.flaw and not self._is_flaw_explained(our_entry, their_entry):
            summary = f"what is wrong with the {noun}"
            findings.add("requests", path.below("flaw"), ours.flaw, theirs.flaw, summary)

        # After another finding the count may include messages that one side lacks, so only zero tells.
        is_count_reliable = not has_earlier_finding or 0 in (ours.before, theirs.before)
        if ours.before != theirs.before and is_count_reliable and not self._has_unpaired_message:
            summary = f"how many older messages come after the {noun}"
            findings.add("requests", path.below("before"), ours.before, theirs.before, summary)

    def _compare_relabelled(self, path: FindingPath, ours: Request, theirs: Request) -> None:
        """Report each earlier message to which the two sides gave different new labels."""
        self._our_labels |= ours.relabelled
        self._their_labels |= theirs.relabelled
        if not (ours.relabelled or theirs.relabelled):
            return
        for their_position, our_position in self._partners.items():
            if str(our_position) not in ours.relabelled and str(their_position) not in theirs.relabelled:
                continue
            old = self._comparable(self._our_labels[str(our_position)])
            new = self._comparable(self._their_labels[str(their_position)])
            noun = _NOUNS[self._our_entries[our_position].message.role]
            self._findings.compare(
                "requests", path.below("relabelled"), old, new, f"a field of an earlier {noun}"
            )

    def _comparable(self, labels: Json) -> Json:
        if not isinstance(labels, dict):
            return labels
        return labels | {"extra": comparable_fields(labels.get("extra", {}), self._pair)}

    def _is_flaw_explained(self, ours: Entry, theirs: Entry) -> bool:
        """Return whether a signature fails only because its reasoning changed, which is reported already."""
        if {ours.message.flaw, theirs.message.flaw} != {None, "signature altered"}:
            return False
        return self._findings.is_unwaived("requests") and unnumbered(ours.text) != unnumbered(theirs.text)

    def _report_order(self, path: FindingPath, ours: list[Entry], theirs: list[Entry]) -> None:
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


def _labels_of(message: Message) -> dict[str, Json]:
    return message.model_dump(include={"name", "phase", "extra"}, exclude_defaults=True)


def _label(entry: Entry) -> str:
    if entry.call is None:
        return entry.message.role
    return f"{entry.message.role} {entry.call}"


def _describe_dropped(entries: list[Entry]) -> str:
    if not entries:
        return "kept"
    return "; ".join(f"dropped {_NOUNS[entry.message.role]}: {entry.text}" for entry in entries)


def facet_of(role: str) -> str:
    return "tool_results" if role == "result" else "requests"
