"""The events of a response that race, which reruns of one agent show by sending them in another order."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

from parity.base import Json, jsontext
from parity.config.policy import matches
from parity.trace.model import Trace
from parity.trace.placeholders import unnumbered

# Of more events than this out of place, the order is not worked out.
_MAX_MOVED = 1000


def is_event_among(event: Json, patterns: Collection[str]) -> bool:
    return any(matches(pattern, name) for pattern in patterns for name in _names_of(event))


def with_pooled_event_races(runs: Sequence[Trace]) -> list[Trace]:
    """Return one agent's runs, each with the kinds of events that any two of them sent in another order."""
    races = {race for run in runs for race in run.aside.racing_events}
    for rerun in runs[1:]:
        for ours, theirs in _events_by_turn(runs[0], rerun):
            races |= _swapped_kinds(ours, _partners(ours, theirs))
    if not races:
        return list(runs)
    changes = {"racing_events": sorted(races)}
    return [run.model_copy(update={"aside": run.aside.model_copy(update=changes)}) for run in runs]


def has_events_in_another_order(reference: Trace, candidate: Trace) -> bool:
    turns = _events_by_turn(reference, candidate)
    return any(_swapped_kinds(ours, _partners(ours, theirs)) for ours, theirs in turns)


def order_by_race(ours: Json, theirs: Json, races: Collection[tuple[str, str]]) -> list[int] | None:
    """Return the index of each of our events among theirs, if only events that race have changed places."""
    our_events = _events_of(ours)
    partners = _partners(our_events, _events_of(theirs)) if races else []
    swapped = _swapped_kinds(our_events, partners)
    # An event that was seen to pass two others, such as a heartbeat, is taken to come at any time.
    floating = {
        kind for kind, count in Counter(kind for race in races for kind in set(race)).items() if count > 1
    }
    is_by_race = all(pair in races or not floating.isdisjoint(pair) for pair in swapped)
    return partners if swapped and is_by_race else None


def _events_by_turn(one: Trace, other: Trace) -> Iterator[tuple[list[Json], list[Json]]]:
    for ours, theirs in zip(one.http_replies or [], other.http_replies or [], strict=False):
        yield _events_of(ours), _events_of(theirs)


def _events_of(reply: Json) -> list[Json]:
    events = reply.get("events") if isinstance(reply, dict) else None
    return events if isinstance(events, list) else []


def _names_of(event: Json) -> list[str]:
    if not isinstance(event, dict):
        return []
    data = event.get("data")
    names = [event.get("event"), *(map(data.get, ("type", "event")) if isinstance(data, dict) else [])]
    return [name for name in names if isinstance(name, str)]


def _kind(event: Json) -> str:
    return " ".join(_names_of(event))


def _content(event: Json) -> str:
    return unnumbered(jsontext.canonical(event))


def _partners(ours: list[Json], theirs: list[Json]) -> list[int]:
    """Pair events by their content, and the rest by their kind. Return [] if the kinds do not add up."""
    if Counter(map(_kind, ours)) != Counter(map(_kind, theirs)):
        return []
    partners: dict[int, int] = {}
    for key in (_content, _kind):
        free = defaultdict(list)
        for index in sorted(set(range(len(theirs))) - set(partners.values()), reverse=True):
            free[key(theirs[index])].append(index)
        for index, event in enumerate(ours):
            if index not in partners and free[key(event)]:
                partners[index] = free[key(event)].pop()
    return [partners[index] for index in range(len(ours))]


def _swapped_kinds(events: list[Json], partners: list[int]) -> set[tuple[str, str]]:
    moved = [index for index, partner in enumerate(partners) if index != partner]
    if not moved or moved[-1] - moved[0] > _MAX_MOVED:
        return set()
    kinds = {index: _kind(events[index]) for index in range(moved[0], moved[-1] + 1)}
    swapped = [(kinds[i], kinds[j]) for i, j in combinations(kinds, 2) if partners[i] > partners[j]]
    return {(min(pair), max(pair)) for pair in swapped}
