"""What an agent that is a service answered in each turn: the status, and the body or its events."""

from collections.abc import Iterator

from parity.base import Json, jsontext
from parity.compare.facets.shared import ReportRow, TracePair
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
                findings.compare(self.name, path, ours, theirs)
                compare_readings(
                    pair, self.name, path, Entry((self.name, turn), ours), Entry((self.name, turn), theirs)
                )
        pair.note_lost_concurrency(self.name, lambda names: names.startswith("turns "))

    def unreadable_parts(self, trace: Trace) -> Iterator[str]:
        for reply in trace.http_replies or []:
            if isinstance(reply, dict) and reply.keys() == {"status", "unfinished"}:
                yield f"nothing could be read of a response on either side: {reply['unfinished']}"

    def report_rows(self, trace: Trace) -> Iterator[ReportRow]:
        for turn, reply in enumerate(trace.http_replies or []):
            yield ReportRow(f"Response to turn {turn + 1}", jsontext.dumps(reply), self.path.below(turn))


def _status(reply: Json) -> Json:
    return reply.get("status") if isinstance(reply, dict) else None
