"""What goes along with the conversation, in the first request and in each later one.

A loss or a change of meaning fails, and other wording is a note.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from parity.base import Json, jsontext
from parity.compare.facets.shared.facet import Facet, Place, Rewriter
from parity.compare.facets.shared.fields import ABSENT
from parity.compare.facets.shared.findings import Finding
from parity.compare.facets.shared.pair import TracePair
from parity.compare.facets.shared.paths import Part, key_of
from parity.trace.model import Trace


class Change(NamedTuple):
    """Either value may be ABSENT."""

    location: tuple[Part, ...]
    reference: Json
    candidate: Json
    is_loss: bool
    summary: str = ""
    # It goes with the last change that is not such a one.
    is_restated: bool = False


class SettingsFacet(Facet):
    level = "note"
    is_occasional = False

    def why_not_compared(self, pair: TracePair) -> str | None:
        is_lone = (pair.reference.requests == []) != (pair.candidate.requests == [])
        return super().why_not_compared(pair) or ("one side made no request" if is_lone else None)

    def changes(self, reference: Json, candidate: Json, pair: TracePair) -> Iterator[Change]:
        """Between its values in two requests. A change whose two values are the same is left out later."""
        raise NotImplementedError

    def compare(self, pair: TracePair) -> None:
        ours, theirs = (self._by_place(trace) for trace in pair.traces)
        requests = [(self.path, *(getattr(trace, self.name) for trace in pair.traces))]
        for place, (index, value) in ours.items():
            if place in theirs and (value is not requests[-1][1] or theirs[place][1] is not requests[-1][2]):
                requests.append((self.path.below("later", index), value, theirs[place][1]))
        told = set()
        for path, left, right in requests:
            # Taking them whole also pairs the ids in their keys.
            if pair.findings.same(left, right):
                continue
            news, cause = [], None
            for location, a, b, is_loss, summary, is_restated in self.changes(left, right, pair):
                # An instruction that moves up because another was dropped is still the same difference.
                keys = [part for part in location if isinstance(part, str)]
                what = jsontext.canonical([keys, *([] if each is ABSENT else [each] for each in (a, b))])
                start = len(pair.findings.found)
                if what not in told and not pair.findings.same(a, b):
                    news.append(what)
                    pair.findings.add(self.name, path.below(*location), a, b, summary, is_loss=is_loss)
                if not is_restated:
                    cause = next(iter(pair.findings.found[start:]), None)
                elif cause:
                    pair.findings.restated(cause, pair.findings.found[start:])
            told.update(news)
        # What is left is a change that changes nothing, or one in a request that only one side sent.
        left, right = (
            [[s.request, s.name, s.value] for s in t.later_settings if s.facet == self.name]
            for t in pair.traces
        )
        if not told and not pair.findings.same(left, right):
            pair.findings.add(
                self.name, self.path.below("later"), left, right, "changes after the first request"
            )

    def mask_key(self, finding: Finding) -> str:
        return finding.path.last_key

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        return Place(key=key_of(self.below_request(finding)))

    def below_request(self, finding: Finding) -> tuple[Part, ...]:
        """Return the parts of a finding's path within the settings of its request."""
        parts = finding.path.parts
        return parts[3:] if parts[1:2] == ("later",) and parts[2:] else parts[1:]

    def _by_place(self, trace: Trace) -> dict[Hashable, tuple[int, Json]]:
        """Its value in each request, by how far the script had come, so that a retry shifts nothing."""
        later = [each for each in trace.later_settings if each.facet == self.name]
        requests = trace.requests or []
        value, places = getattr(trace, self.name), dict[Hashable, tuple[int, Json]]()
        answers, attempts = Counter[int](), Counter[Hashable]()
        # A trace from elsewhere may note changes and no requests.
        for index in sorted({*range(len(requests)), *(each.request for each in later)}):
            for setting in (each for each in later if each.request == index):
                value = _changed(value, setting.name, setting.value)
            turn = requests[index].turn if 0 <= index < len(requests) else -1
            step = turn, answers[turn]
            places[step, attempts[step]] = index, value
            attempts[step] += 1
            answers[turn] += turn < 0 or requests[index].served.is_answer
        last = max((index for index, _ in places.values()), default=0)
        return places if requests else places | {"last": (last, value)}


def _changed(value: Json, name: str, new: Json) -> Json:
    if isinstance(value, list):
        return [*value, new] if name == "added" else [each for each in value if each != new]
    return {key: each for key, each in (value | {name: new}).items() if key != name or new is not None}


def by_key(reference: dict[str, Json], candidate: dict[str, Json]) -> Iterator[tuple[str, Json, Json]]:
    for key in sorted(reference.keys() | candidate.keys()):
        yield key, reference.get(key, ABSENT), candidate.get(key, ABSENT)


def rewrite_later_settings(document: dict[str, Json], rewriter: Rewriter) -> None:
    for setting in document.get("later_settings", []):
        setting["value"] = rewriter.value(setting.get("value"), setting["facet"], setting["name"])
