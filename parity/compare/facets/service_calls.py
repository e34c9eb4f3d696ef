"""The calls that an agent made to its HTTP services, its MCP servers and the model's embeddings."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import combinations, groupby
from typing import NamedTuple

from parity.base import Json, jsontext
from parity.compare.facets.shared import Finding, FindingPath, Listed, Rewriter, Role, TracePair
from parity.compare.facets.shared.facet import FieldsFacet, Place
from parity.compare.facets.shared.fields import value_at
from parity.compare.facets.shared.pair import AT_ONCE, IN_TURN
from parity.compare.facets.shared.paths import key_of
from parity.trace.model import ServiceCall, Trace
from parity.trace.placeholders import unnumbered

_MAX_LISTED = 200


class _Placed(NamedTuple):
    call: ServiceCall
    # Among the calls to its service.
    number: int
    content: str

    @property
    def path(self) -> FindingPath:
        return FindingPath.of("services", self.call.service, self.number)

    @property
    def label(self) -> str:
        return label_of(self.call)

    @property
    def route(self) -> str:
        """Its label, less the parts that look like a scenario's own ids."""
        return "/".join("*" if any(map(str.isdigit, part)) else part for part in self.label.split("/"))


# From strict to loose: what makes two calls to one service the same call.
_ALIKE: list[Callable[[_Placed], Hashable]] = [
    lambda each: (each.call.turn, each.content),
    lambda each: (each.call.turn, unnumbered(each.label)),
    lambda each: each.content,
    lambda each: (each.call.turn, jsontext.canonical(each.call.sent.get("method"))),
    lambda each: (each.call.turn, jsontext.canonical(each.call.sent.get("path"))),
]


class ServiceCallsFacet(FieldsFacet):
    def rewrite(self, document: dict[str, Json], rewriter: Rewriter) -> None:
        for call in document.get(self.name) or []:
            call["sent"] = rewriter.value(call["sent"], self.name)

    def why_not_compared(self, pair: TracePair) -> str | None:
        """A run that has no such list made no call, unless it is from before calls were traced."""
        is_known = all(self.shows(t) or (t.is_run and t.normalized != 1) for t in pair.traces)
        return None if is_known and any(map(self.shows, pair.traces)) else super().why_not_compared(pair)

    def compare(self, pair: TracePair) -> None:
        findings, (ours, theirs) = pair.findings, map(_placed, pair.traces)
        partners, start = _paired(ours, theirs), len(findings.found)
        pairs = [(ours[i], theirs[j]) for i, j in sorted(partners.items())]
        for a, b in pairs:
            summary = (
                f"{a.label}{'' if b.call.is_answered else '; no route answers the call of the candidate'}"
            )
            findings.compare(self.name, a.path, a.call.sent, b.call.sent, summary, a.route)
            if a.call.turn != b.call.turn:
                turns = a.call.turn + 1, b.call.turn + 1
                findings.add(self.name, a.path.below("turn"), *turns, f"in which turn it called {a.label}")
        self._report_lone(ours, set(partners), Role.REFERENCE, pair)
        self._report_lone(theirs, set(partners.values()), Role.CANDIDATE, pair)
        # The model is told of the 404.
        if findings.found[start:] and all(a.call.is_answered for a in ours) > all(
            b.call.is_answered for b in theirs
        ):
            findings.explains(findings.found[start], ["tool_results"])
        self._compare_order([(a, b) for a, b in pairs if None not in (a.call.batch, b.call.batch)], pair)

    def unread(self, trace: Trace) -> Iterator[str]:
        for each in _placed(trace):
            if not each.call.is_answered:
                what, where = unnumbered(each.label)[:200], f"services.{each.call.service}"
                yield f"both called {what}, which no route answers. Add one under {where}"

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        _, service, number, *below = finding.path.parts
        is_lone = finding.kind == "extra" and not below
        calls = [call for call in traces[is_lone].service_calls or [] if call.service == service]
        call = value_at(calls, [number])
        tool = _route_without_ids(call) if isinstance(call, ServiceCall) else None
        return Place(service=str(service), tool=tool, key=key_of(below))

    def shown(self, finding: Finding) -> tuple[Json, Json]:
        """The headers of a whole call would leave no room for its body."""
        ours, theirs = (
            {key: item for key, item in value.items() if key not in ("headers", "method", "path")} or value
            if len(finding.path.parts) == 3 and isinstance(value, dict)
            else value
            for value in (finding.reference, finding.candidate)
        )
        return ours, theirs

    def listed(self, trace: Trace) -> Iterator[Listed]:
        for each in _placed(trace)[:_MAX_LISTED]:
            label = f"{each.call.service}: {each.label}{'' if each.call.is_answered else ', unanswered'}"
            yield Listed(label.removesuffix(": "), _details(each.call), each.path)

    def _report_lone(self, calls: list[_Placed], paired: set[int], side: Role, pair: TracePair) -> None:
        """Lone calls of one kind in a row have one cause, such as a loop."""
        seen = {(calls[at].call.service, calls[at].label) for at in paired}
        lone = [each for at, each in enumerate(calls) if at not in paired]
        for _, group in groupby(lone, key=lambda each: (each.call.service, each.route)):
            first, *rest = group
            how = " again" if (first.call.service, first.label) in seen else ""
            summary = f"only the {side} called {first.label or 'it'}{how}" + (
                f", {len(rest) + 1:,} times" if rest else ""
            )
            summary += "" if first.call.is_answered else ", which no route answers"
            calls_made = [
                {key: value for key, value in each.call.sent.items() if value != {}}
                for each in (first, *rest)
            ]
            pair.findings.add_lone(
                self.name, first.path, side, calls_made if rest else calls_made[0], summary, first.route
            )
            if pair.findings.levels[self.name] != "off":
                pair.findings.restated(pair.findings.found[-1], _on_results(first.call.turn, pair))

    def _compare_order(self, pairs: list[tuple[_Placed, _Placed]], pair: TracePair) -> None:
        """Order counts only between two calls that both sides made one after the other."""
        told = set()
        for (a, b), (next_a, next_b) in combinations(pairs, 2):
            if a.call.turn != next_a.call.turn or b.call.turn != next_b.call.turn:
                continue
            ours, theirs = _order(a.call, next_a.call), _order(b.call, next_b.call)
            if ours == theirs or (sort := bool(ours and theirs)) in told:
                continue
            told.add(sort)
            labels = [f"{each.call.service}: {each.label}" for each in (a, next_a)]
            if sort:
                summary = "the same calls in another order"
                pair.findings.add(self.name, a.path, labels[::ours], labels[::theirs], summary, kind="order")
            else:
                values = (IN_TURN, AT_ONCE) if ours else (AT_ONCE, IN_TURN)
                summary = f"how it called {' and '.join(dict.fromkeys(labels))}"
                pair.findings.add(self.name, a.path.below("concurrency"), *values, summary, only_a_note=True)


def label_of(call: ServiceCall) -> str:
    sent = call.sent
    return str(sent.get("tool") or " ".join(str(sent[key]) for key in ("method", "path") if key in sent))


def _route_without_ids(call: ServiceCall) -> str:
    """Return an MCP tool's name, or a method and path with `*` for each part that holds an id."""
    if "tool" in call.sent:
        return label_of(call)
    return re.sub(r"(?<=/)(?!v\d+(?:/|$))[^/]*\d[^/]*", "*", label_of(call))


def _on_results(turn: int, pair: TracePair) -> list[Finding]:
    """A tool that had other answers from its service has other things to tell the model."""
    told = [request.added for request in pair.reference.requests or [] if request.turn == turn]
    paths = {
        FindingPath.of("tool_calls", m.call, "result") for added in told for m in added if m.call is not None
    }
    return [each for each in pair.findings.found if each.facet == "tool_results" and each.path in paths]


def _order(one: ServiceCall, other: ServiceCall) -> int:
    return one.precedes(other) - other.precedes(one)


def _details(call: ServiceCall) -> str:
    return jsontext.dumps(
        {k: v for k, v in call.sent.items() if k not in ("method", "path", "tool") and v != {}}
    )


def _placed(trace: Trace) -> list[_Placed]:
    counts, placed = Counter[str](), []
    for call in trace.service_calls or []:
        placed.append(_Placed(call, counts[call.service], unnumbered(jsontext.canonical(call.sent))))
        counts[call.service] += 1
    return placed


def _paired(ours: list[_Placed], theirs: list[_Placed]) -> dict[int, int]:
    """The candidate's index for each call of the reference that has a partner."""
    partners: dict[int, int] = {}
    for key in _ALIKE:
        taken, free = set(partners.values()), defaultdict[Hashable, deque[int]](deque)
        for j, each in enumerate(theirs):
            if j not in taken:
                free[each.call.service, key(each)].append(j)
        for i, each in enumerate(ours):
            if i not in partners and (waiting := free[each.call.service, key(each)]):
                partners[i] = waiting.popleft()
    return partners
