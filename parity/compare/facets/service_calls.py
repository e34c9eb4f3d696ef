"""The calls that an agent made to its HTTP services, its MCP servers and the model's embeddings."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import combinations, groupby
from typing import NamedTuple

from parity.base import Json, jsontext
from parity.compare.exceptions import Allowed
from parity.compare.facets.shared import Finding, FindingPath, Findings, ReportRow, Rewriter, Role, TracePair
from parity.compare.facets.shared.facet import FieldsFacet, Place
from parity.compare.facets.shared.fields import value_at
from parity.compare.facets.shared.pair import CONCURRENT, SEQUENTIAL
from parity.compare.facets.shared.pairing import pair_in_any_order
from parity.compare.facets.shared.paths import key_of
from parity.compare.facets.shared.readings import Entry, compare_readings
from parity.trace.model import ServiceCall, Trace
from parity.trace.placeholders import unnumbered

_MAX_LISTED = 200


class _NumberedCall(NamedTuple):
    call: ServiceCall
    # Its place among the calls to its service.
    number: int
    # What was sent, as canonical text without the numbers of ids.
    content: str
    # Its place among all calls.
    position: int

    @property
    def path(self) -> FindingPath:
        return FindingPath.of("services", self.call.service, self.number)

    @property
    def entry(self) -> Entry:
        return Entry(("service_calls", self.position, "sent"), self.call.sent)

    @property
    def label(self) -> str:
        return call_label(self.call)

    @property
    def route(self) -> str:
        """The label, with `*` for each part that has a digit and so may be an id of the scenario's."""
        parts = ["*" if any(map(str.isdigit, part)) else part for part in self.label.split("/")]
        return "/".join(parts)


# What makes two calls the same call, from strict to loose.
_PAIRING_KEYS: list[Callable[[_NumberedCall], Hashable]] = [
    lambda each: (each.call.service, each.call.turn, each.content),
    lambda each: (each.call.service, each.call.turn, unnumbered(each.label)),
    lambda each: (each.call.service, each.content),
    lambda each: (each.call.service, each.call.turn, jsontext.canonical(each.call.sent.get("method"))),
    lambda each: (each.call.service, each.call.turn, jsontext.canonical(each.call.sent.get("path"))),
]


class ServiceCallsFacet(FieldsFacet):
    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        for call in document.get(self.name) or []:
            call["sent"] = rewriter.value(call["sent"], self.name)

    def why_not_compared(self, pair: TracePair) -> str | None:
        if self.shows(pair.reference) and _would_show_calls(pair.candidate):
            return None
        if self.shows(pair.candidate) and _would_show_calls(pair.reference):
            return None
        return super().why_not_compared(pair)

    def compare(self, pair: TracePair) -> None:
        findings = pair.findings
        start = len(findings.found)
        ours = _numbered_calls(pair.reference)
        theirs = _numbered_calls(pair.candidate)
        partners = pair_in_any_order(ours, theirs, _PAIRING_KEYS)
        pairs = [(ours[i], theirs[j]) for i, j in sorted(partners.items())]
        for our_call, their_call in pairs:
            self._compare_call(our_call, their_call, findings)
            compare_readings(pair, self.name, our_call.path, our_call.entry, their_call.entry)
        self._report_unpaired(ours, set(partners), Role.REFERENCE, pair)
        self._report_unpaired(theirs, set(partners.values()), Role.CANDIDATE, pair)
        if len(findings.found) > start and _all_answered(ours) and not _all_answered(theirs):
            # The candidate's tool tells the model of the 404.
            findings.mark_derailing(findings.found[start], ["tool_results"])
        self._compare_order(pairs, findings)

    def unreadable_parts(self, trace: Trace) -> Iterator[str]:
        for call in trace.service_calls or []:
            if not call.is_answered:
                label = unnumbered(call_label(call))[:200]
                yield f"both called {label}, which no route answers. Add one under services.{call.service}"

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        _, service, number, *below = finding.path.parts
        is_extra_call = finding.kind == "extra" and not below
        trace = traces[1] if is_extra_call else traces[0]
        calls = [call for call in trace.service_calls or [] if call.service == service]
        call = value_at(calls, [number])
        tool = _route_without_ids(call) if isinstance(call, ServiceCall) else None
        return Place(service=str(service), tool=tool, key=key_of(below))

    def display_values(self, finding: Finding) -> tuple[Json, Json]:
        is_whole_call = len(finding.path.parts) == 3
        if is_whole_call:
            return _without_headers(finding.reference), _without_headers(finding.candidate)
        return finding.reference, finding.candidate

    def report_rows(self, trace: Trace) -> Iterator[ReportRow]:
        for each in _numbered_calls(trace)[:_MAX_LISTED]:
            label = f"{each.call.service}: {each.label}"
            if not each.call.is_answered:
                label += ", unanswered"
            sent = _nonempty_fields(each.call)
            details = {key: value for key, value in sent.items() if key not in ("method", "path", "tool")}
            yield ReportRow(label.removesuffix(": "), jsontext.dumps(details), each.path)

    def _compare_call(self, ours: _NumberedCall, theirs: _NumberedCall, findings: Findings) -> None:
        summary = ours.label
        if not theirs.call.is_answered:
            summary += "; no route answers the call of the candidate"
        # So that each of the rarer fields is a finding of its own, also where one side has none.
        our_fields = {"extra": {}, **ours.call.sent}
        their_fields = {"extra": {}, **theirs.call.sent}
        findings.compare(self.name, ours.path, our_fields, their_fields, summary, ours.route)
        if ours.call.turn != theirs.call.turn:
            summary = f"in which turn it called {ours.label}"
            findings.add(
                self.name, ours.path.below("turn"), ours.call.turn + 1, theirs.call.turn + 1, summary
            )

    def _report_unpaired(
        self, calls: list[_NumberedCall], paired: set[int], side: Role, pair: TracePair
    ) -> None:
        """Add one finding for each run of unpaired calls to one route. They share a cause, such as a loop."""
        findings = pair.findings
        paired_labels = {(calls[index].call.service, calls[index].label) for index in paired}
        unpaired = [each for index, each in enumerate(calls) if index not in paired]
        for _, group in groupby(unpaired, key=lambda each: (each.call.service, each.route)):
            run = list(group)
            first = run[0]
            summary = f"only the {side} called {first.label or 'it'}"
            if (first.call.service, first.label) in paired_labels:
                summary += " again"
            if len(run) > 1:
                summary += f", {len(run):,} times"
            if not first.call.is_answered:
                summary += ", which no route answers"
            sent = [_nonempty_fields(each.call) for each in run]
            value = sent if len(run) > 1 else sent[0]
            findings.add_one_sided(self.name, first.path, side, value, summary, first.route)
            if findings.levels[self.name] != "off":
                # A tool that had other answers from its service has other things to tell the model.
                findings.mark_restated(findings.found[-1], _findings_on_results(first.call.turn, pair))

    def _compare_order(self, pairs: list[tuple[_NumberedCall, _NumberedCall]], findings: Findings) -> None:
        """Report the first two calls that were swapped, and note the first two whose concurrency changed.

        Order counts only between two calls that both sides made one after the other.
        """
        timed = [(ours, theirs) for ours, theirs in pairs if None not in (ours.call.batch, theirs.call.batch)]
        has_reported_order = False
        has_noted_concurrency = False
        for (our_first, their_first), (our_second, their_second) in combinations(timed, 2):
            if our_first.call.turn != our_second.call.turn or their_first.call.turn != their_second.call.turn:
                continue
            ours = _direction(our_first.call, our_second.call)
            theirs = _direction(their_first.call, their_second.call)
            if ours == theirs:
                continue
            is_swapped = bool(ours and theirs)
            if is_swapped and not has_reported_order:
                has_reported_order = True
                labels = _full_labels(our_first, our_second)
                summary = "the same calls in another order"
                findings.add(
                    self.name, our_first.path, labels[::ours], labels[::theirs], summary, kind="order"
                )
            elif not is_swapped and not has_noted_concurrency:
                has_noted_concurrency = True
                distinct_labels = dict.fromkeys(_full_labels(our_first, our_second))
                summary = f"how it called {' and '.join(distinct_labels)}"
                our_way = SEQUENTIAL if ours else CONCURRENT
                their_way = SEQUENTIAL if theirs else CONCURRENT
                path = our_first.path.below("concurrency")
                findings.add(self.name, path, our_way, their_way, summary, allowed=Allowed.CONCURRENCY)


def call_label(call: ServiceCall) -> str:
    """Return an MCP call's tool, or an HTTP call's method and path."""
    sent = call.sent
    if sent.get("tool"):
        return str(sent["tool"])
    return " ".join(str(sent[key]) for key in ("method", "path") if key in sent)


def _would_show_calls(trace: Trace) -> bool:
    """Return whether a trace with no list of calls means that the agent made none."""
    # Calls were not traced under the first normalizing rules.
    return trace.is_run and trace.normalized != 1


def _numbered_calls(trace: Trace) -> list[_NumberedCall]:
    counts = Counter[str]()
    numbered: list[_NumberedCall] = []
    for call in trace.service_calls or []:
        content = unnumbered(jsontext.canonical(call.sent))
        numbered.append(_NumberedCall(call, counts[call.service], content, len(numbered)))
        counts[call.service] += 1
    return numbered


def _all_answered(calls: list[_NumberedCall]) -> bool:
    return all(each.call.is_answered for each in calls)


def _full_labels(*calls: _NumberedCall) -> list[str]:
    return [f"{each.call.service}: {each.label}" for each in calls]


def _route_without_ids(call: ServiceCall) -> str:
    """Return an MCP tool's name, or a method and path with `*` for each part that holds an id."""
    if "tool" in call.sent:
        return call_label(call)
    return re.sub(r"(?<=/)(?!v\d+(?:/|$))[^/]*\d[^/]*", "*", call_label(call))


def _findings_on_results(turn: int, pair: TracePair) -> list[Finding]:
    """Return the findings so far on the tool results of one turn."""
    paths = set()
    for request in pair.reference.requests or []:
        if request.turn != turn:
            continue
        for message in request.added:
            if message.call is not None:
                paths.add(FindingPath.of("tool_calls", message.call, "result"))
    return [each for each in pair.findings.found if each.facet == "tool_results" and each.path in paths]


def _direction(first: ServiceCall, second: ServiceCall) -> int:
    """Return 1 if `first` came before `second`, -1 if it came after, and 0 if the two overlapped."""
    return int(first.precedes(second)) - int(second.precedes(first))


def _nonempty_fields(call: ServiceCall) -> dict[str, Json]:
    return {key: value for key, value in call.sent.items() if value != {}}


def _without_headers(sent: Json) -> Json:
    """Return a call without its headers, method and path, which would leave no room for its body."""
    if not isinstance(sent, dict):
        return sent
    rest = {key: value for key, value in sent.items() if key not in ("headers", "method", "path")}
    return rest or sent
