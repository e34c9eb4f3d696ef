"""What an agent that is a service answered in each turn: the status, and the body or its events."""

from collections.abc import Iterator

from parity.base import Json, jsontext
from parity.compare.facets.shared import Listed, TracePair
from parity.compare.facets.shared.facet import FieldsFacet
from parity.trace.model import Trace


class HttpRepliesFacet(FieldsFacet):
    def compare(self, pair: TracePair) -> None:
        findings, ended_apart = pair.findings, pair.ended_apart(self.name)
        replies = zip(pair.reference.http_replies or [], pair.candidate.http_replies or [], strict=False)
        for turn, (ours, theirs) in enumerate(replies):
            path, statuses = self.path.below(turn), (_status(ours), _status(theirs))
            if turn in ended_apart:
                continue
            if statuses[0] != statuses[1] and findings.covers(self.name, self.name):
                findings.add(self.name, path.below("status"), *statuses)
            else:
                findings.compare(self.name, path, ours, theirs)
        pair.note_lost_overlaps(self.name, lambda names: names.startswith("turns "))

    def unread(self, trace: Trace) -> Iterator[str]:
        for reply in trace.http_replies or []:
            if isinstance(reply, dict) and "unfinished" in reply and reply.keys() == {"status", "unfinished"}:
                yield f"nothing could be read of a response on either side: {reply['unfinished']}"

    def listed(self, trace: Trace) -> Iterator[Listed]:
        for turn, reply in enumerate(trace.http_replies or []):
            yield Listed(f"Response to turn {turn + 1}", jsontext.dumps(reply), self.path.below(turn))


def _status(reply: Json) -> Json:
    return reply.get("status") if isinstance(reply, dict) else None
