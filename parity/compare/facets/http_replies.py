"""What an agent that is a service answered in each turn: the status, and the body or its events."""

from collections.abc import Iterator

from parity.base import Json, jsontext
from parity.compare.facets.shared import Finding, ReportRow, TracePair
from parity.compare.facets.shared.event_order import order_by_race
from parity.compare.facets.shared.facet import FieldsFacet
from parity.compare.facets.shared.readings import Entry, compare_readings
from parity.trace.model import Trace


class HttpRepliesFacet(FieldsFacet):
    def compare(self, pair: TracePair) -> None:
        findings = pair.findings
        explained_turns = pair.turns_explained_by_phase(self.name)
        replies = zip(pair.reference.http_replies or [], pair.candidate.http_replies or [], strict=False)
        for turn, (ours, theirs) in enumerate(replies):
            if turn in explained_turns:
                continue
            path = self.path.below(turn)
            if _status(ours) != _status(theirs) and findings.is_unwaived(self.name):
                findings.add(self.name, path.below("status"), _status(ours), _status(theirs))
            else:
                self._compare_reply(pair, turn, ours, theirs)
        pair.note_lost_concurrency(self.name, lambda names: names.startswith("turns "))

    def _compare_reply(self, pair: TracePair, turn: int, ours: Json, theirs: Json) -> None:
        path = self.path.below(turn)
        place = (self.name, turn)
        order = order_by_race(ours, theirs, pair.reference.aside.racing_events)
        if order is None:
            pair.findings.compare(self.name, path, ours, theirs)
            compare_readings(pair, self.name, path, Entry(place, ours), Entry(place, theirs))
            return
        events = [theirs["events"][index] for index in order]
        pair.findings.compare(self.name, path, ours, theirs | {"events": events})
        for index, partner in enumerate(order):
            our_event = Entry((*place, "events", index), ours["events"][index])
            their_event = Entry((*place, "events", partner), events[index])
            compare_readings(pair, self.name, path.below("events", index), our_event, their_event)

    def mask_key(self, finding: Finding) -> str | None:
        """A mask on what names an event would hide every kind of event."""
        key = super().mask_key(finding)
        return None if "events" in finding.path.parts and key in ("event", "type") else key

    def unreadable_parts(self, trace: Trace) -> Iterator[str]:
        for reply in trace.http_replies or []:
            if isinstance(reply, dict) and reply.keys() == {"status", "unfinished"}:
                yield f"nothing could be read of a response on either side: {reply['unfinished']}"

    def report_rows(self, trace: Trace) -> Iterator[ReportRow]:
        for turn, reply in enumerate(trace.http_replies or []):
            yield ReportRow(f"Response to turn {turn + 1}", jsontext.dumps(reply), self.path.below(turn))


def _status(reply: Json) -> Json:
    return reply.get("status") if isinstance(reply, dict) else None
