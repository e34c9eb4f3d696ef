"""The requests to the model: how many, when, and what each did to the history."""

from collections import Counter
from collections.abc import Iterator, Sequence

from parity.base import Json
from parity.compare.facets.shared import Facet, FindingPath, Findings, Rewriter, Role, TracePair
from parity.compare.facets.shared.facet import Place
from parity.compare.facets.shared.findings import Finding
from parity.compare.facets.shared.pair import call_of, message_of
from parity.compare.facets.shared.paths import key_of
from parity.compare.facets.shared.request_comparison import RequestComparison, facet_of
from parity.compare.facets.shared.request_views import (
    RequestView,
    pair_requests,
    views_of_both,
)
from parity.model.conversation import TOO_LARGE
from parity.trace.model import Trace
from parity.trace.reply_labels import REPLY, ReplyLabel


class RequestsFacet(Facet):
    is_occasional = False
    also_finds = ("tool_results",)

    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        for request in document.get(self.name, []):
            for message in request.get("added", []):
                if message.get("text") is not None:
                    message["text"] = rewriter.text(message["text"], facet_of(message["role"]))
                if "extra" in message:
                    message["extra"] = rewriter.value(message["extra"], self.name)
            for position, labels in request.get("relabelled", {}).items():
                request["relabelled"][position] = rewriter.value(labels, self.name)
            for entry in request.get("instruction_layout", []):
                if "extra" in entry:
                    entry["extra"] = rewriter.value(entry["extra"], "instructions")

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
    ours, theirs = views_of_both(pair)
    comparison = RequestComparison(pair, ours)
    # For each request that only one side sent, the reply that came before it.
    replies_before_unpaired = []
    for i, j in pair_requests(ours, theirs):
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
    ours: list[RequestView], theirs: list[RequestView], last_reply: ReplyLabel, findings: Findings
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


def _request_counts(views: list[RequestView], turns: list[int]) -> Json:
    if len(turns) <= 1:
        return len(views)
    per_turn = Counter(view.request.turn for view in views)
    return [per_turn[turn] for turn in turns]
