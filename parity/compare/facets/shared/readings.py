"""Telling a duration or a time that an agent chose from one that its clock gave."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from parity.base import Json
from parity.base.yamltext import Location
from parity.compare.facets.shared.pair import TracePair
from parity.compare.facets.shared.paths import FindingPath
from parity.trace.model import Trace
from parity.trace.readings import Reading, place_of, placeholders_in
from parity.trace.volatile_values import read_duration

# The context of a finding that a stopwatch could have caused by chance, so that more runs are worth making.
CHOSEN_DURATION = "a chosen duration"
# All in seconds. A stopwatch can be steady on each side, and still this far apart between them.
_STOPWATCH_ERROR = 0.025
_COARSEST_STOPWATCH = 0.1
# With a single run, whole milliseconds that are a multiple of this count as chosen.
_ROUND_DURATION = 0.05
# What a trace's file means by a time of which it says nothing.
_ABOUT_NOW = Reading(least=-30, most=30, is_rounded=True)
_FIRST_RULES_WITH_READINGS = 3


class Entry(NamedTuple):
    """A call, a row or a response, and where it is in its trace."""

    location: Location
    value: Json


def with_pooled_readings(runs: Sequence[Trace]) -> list[Trace]:
    """Return one agent's runs, each with the readings of all of them."""
    by_place = defaultdict[str, list[Reading]](list)
    for run in runs:
        for place, reading in run.aside.readings.items():
            by_place[place].append(reading)
    if len(runs) < 2 or not by_place:
        return list(runs)
    pooled = {place: _pooled(readings) for place, readings in by_place.items()}
    return [
        run.model_copy(update={"aside": run.aside.model_copy(update={"readings": pooled})}) for run in runs
    ]


def _pooled(readings: list[Reading]) -> Reading:
    durations = [each for reading in readings for each in reading.durations]
    if durations or len(readings) == 1:
        return Reading(durations=durations) if durations else readings[0]
    # One time in 60 is on a whole minute by chance.
    times = [each for each in readings if not each.is_whole_minute]
    bounds = [(each.least, each.most) for each in times if each.least is not None and each.most is not None]
    if not times or len(bounds) < len(times):
        return Reading(varies=True)
    least = max(low for low, _ in bounds)
    most = min(high for _, high in bounds)
    return Reading(least=least, most=most) if least <= most else Reading(varies=True)


def hinges_on_readings(reference: Trace, candidate: Trace) -> bool:
    """Return whether a second run of each side could show a difference in two runs that agree."""
    readings = [trace.aside.readings.values() for trace in (reference, candidate)]
    if any(each.is_whole_minute for side in readings for each in side):
        return True
    ours, theirs = ([each.durations[0] for each in side if each.durations] for side in readings)
    if not (ours and theirs):
        return False
    return len(ours) != len(theirs) or any(map(_are_apart, ours, theirs))


def compare_readings(pair: TracePair, facet: str, path: FindingPath, ours: Entry, theirs: Entry) -> None:
    """Add a finding for each duration or time that two entries mask alike, and that was chosen otherwise."""
    if not (pair.reference.aside.readings or pair.candidate.aside.readings):
        return
    their_placeholders = {
        place_of(location, 0): found for location, _, found in placeholders_in(theirs.value)
    }
    for location, _, found in placeholders_in(ours.value):
        partners = their_placeholders.get(place_of(location, 0), [])
        if len(partners) != len(found):
            continue
        for number, (left, right) in enumerate(zip(found, partners, strict=True)):
            if not pair.findings.same(left[0], right[0]):
                continue
            our_reading = _reading(pair.reference, (*ours.location, *location), number, left["offset"])
            their_reading = _reading(pair.candidate, (*theirs.location, *location), number, right["offset"])
            where = path.below(*location)
            if _durations_differ(our_reading.durations, their_reading.durations):
                our_value = _spelled_duration(our_reading.durations)
                their_value = _spelled_duration(their_reading.durations)
                summary = "a duration that was chosen, and not measured"
                pair.findings.add(facet, where, our_value, their_value, summary, context=CHOSEN_DURATION)
            elif _times_differ(our_reading, their_reading):
                summary = "how far the time is from when it was sent"
                pair.findings.add(
                    facet, where, _spelled_time(our_reading), _spelled_time(their_reading), summary
                )


def _reading(trace: Trace, location: Location, number: int, offset: str | None) -> Reading:
    reading = trace.aside.readings.get(place_of(location, number))
    if reading:
        return reading
    is_from_a_file = trace.is_run and trace.aside.seconds is None
    if is_from_a_file and not offset and (trace.normalized or 0) >= _FIRST_RULES_WITH_READINGS:
        return _ABOUT_NOW
    return Reading()


def _durations_differ(ours: list[str], theirs: list[str]) -> bool:
    if not (ours and theirs):
        return False
    if _is_chosen(ours) and _is_chosen(theirs):
        return _are_apart(ours[0], theirs[0])
    return _is_far_above(ours, theirs) or _is_far_above(theirs, ours)


def _is_chosen(durations: list[str]) -> bool:
    """Return whether a duration is the same in every run or, with only one run, is round."""
    if len(durations) > 1:
        return len(set(durations)) == 1
    seconds, step = read_duration(durations[0])
    multiples = round(seconds / _ROUND_DURATION, 9)
    return step <= 0.001 and multiples >= 2 and multiples.is_integer()


def _are_apart(first: str, second: str) -> bool:
    first_seconds, first_step = read_duration(first)
    second_seconds, second_step = read_duration(second)
    steps = [step for step in (first_step, second_step) if step <= _COARSEST_STOPWATCH]
    return round(abs(first_seconds - second_seconds), 9) > max([_STOPWATCH_ERROR, *steps])


def _is_far_above(chosen: list[str], measured: list[str]) -> bool:
    """Return whether one duration is chosen, and over twice all the others. A busy machine only adds time."""
    seconds, step = read_duration(chosen[0])
    longest = max(read_duration(each)[0] for each in measured)
    return _is_chosen(chosen) and seconds - step > 2 * longest + _STOPWATCH_ERROR


def _spelled_duration(durations: list[str]) -> str:
    return durations[0] if len(set(durations)) == 1 else "<DURATION>"


def _times_differ(ours: Reading, theirs: Reading) -> bool:
    return _is_before(ours, theirs) or _is_before(theirs, ours)


def _is_before(earlier: Reading, later: Reading) -> bool:
    if earlier.most is None or later.least is None:
        return False
    may_be_cut = earlier.is_whole_minute and (later.is_whole_minute or later.is_rounded)
    return earlier.most + 60 * may_be_cut < later.least


def _spelled_time(reading: Reading) -> str:
    return f"now {reading.offset:+d}s" if reading.offset else "now"
