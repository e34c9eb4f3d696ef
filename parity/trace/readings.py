"""What the placeholders of durations and times stand for, in what an agent sends to other programs.

There `duration_ms: 500` may be the agent's choice, and a time may be an expiry. The trace holds a
placeholder, since a clock may have given the value too. The value is kept beside the trace, for the judge.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Self

from parity.base import Json, jsontext
from parity.base.validation import StrictModel
from parity.base.yamltext import Location
from parity.trace.placeholders import PLACEHOLDER, unnumbered

FACETS_WITH_READINGS = ("service_calls", "databases", "http_replies")
CLOCK_KINDS = ("DURATION", "TIMESTAMP", "TIME")
# In seconds, from the roundest.
_ROUND_OFFSETS = (3600, 900, 300, 60, 30, 15, 5, 1)
# A file says nothing of a time that may be this close to its sending.
_NOW_SECONDS = 12
_LEAST_SLACK_SECONDS = 10


class Reading(StrictModel):
    """The value behind one placeholder, in one run or in all the runs of an agent."""

    # A duration, such as `500ms`, for each run.
    durations: list[str] = []
    # For a time, the bounds of the seconds that the agent added to its clock. It read that clock at some
    # moment between the start of the run and the sending.
    least: float | None = None
    most: float | None = None
    # The agent may have cut the seconds off.
    is_whole_minute: bool = False
    # The bounds have been widened to round numbers, which are the same in every run.
    is_rounded: bool = False
    # Two runs gave times that no one offset explains.
    varies: bool = False

    @property
    def offset(self) -> int:
        """The roundest number of seconds within the bounds, which is likely the one that was added."""
        assert self.least is not None and self.most is not None
        if self.is_rounded:
            return round((self.least + self.most) / 2)
        for step in _ROUND_OFFSETS:
            multiple = math.ceil(self.least / step) * step
            if multiple <= self.most:
                return multiple
        return round(self.least)

    def steady_part(self) -> "Reading | None":
        """Return what a trace's file keeps of this: only what another run would give too."""
        if self.least is None or self.most is None:
            is_constant = len(self.durations) > 1 and len(set(self.durations)) == 1
            if is_constant:
                return Reading(durations=self.durations[:2])
            return self if self.varies else None
        if self.is_rounded:
            return self
        offset = self.offset
        is_now = self.least <= _NOW_SECONDS and self.most >= -_NOW_SECONDS
        if is_now or (self.is_whole_minute and offset % 60):
            return None
        slack = _LEAST_SLACK_SECONDS
        while offset - slack > self.least or offset + slack < self.most:
            slack *= 3
        return Reading(least=offset - slack, most=offset + slack, is_rounded=True)


def steady_readings(readings: Mapping[str, Reading]) -> dict[str, Reading]:
    parts = {place: reading.steady_part() for place, reading in sorted(readings.items())}
    return {place: part for place, part in parts.items() if part}


class TextWithReadings(str):
    """A masked text that knows the reading of each of its placeholders of a clock, in their order."""

    readings: Sequence[Reading] = ()

    @classmethod
    def of(cls, text: str, readings: Sequence[Reading]) -> Self | str:
        """Return the text with its readings, unless a user's mask has hidden some of the placeholders."""
        if not readings or len(readings) != len(_clock_placeholders(text)):
            return text
        result = cls(text)
        result.readings = readings
        return result


def placeholders_in(
    value: Json, location: Location = ()
) -> Iterator[tuple[Location, str, list[re.Match[str]]]]:
    """Yield each text in a JSON value that has placeholders of a clock, with its location and with those."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from placeholders_in(item, (*location, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from placeholders_in(item, (*location, index))
    elif isinstance(value, str) and ("<DURATION" in value or "<TIME" in value):
        yield location, value, _clock_placeholders(value)


def place_of(location: Sequence[object], number: int) -> str:
    """Return the key for the reading of a text's nth placeholder, such as `http_replies/0/json/took#0`."""
    return unnumbered("/".join(map(str, location))) + f"#{number}"


def readings_in(fields: Mapping[str, Json]) -> dict[str, Reading]:
    """Return the readings in the freshly masked fields of a trace, by their places."""
    readings: dict[str, Reading] = {}
    calls = [each if isinstance(each, dict) else vars(each) for each in fields.get("service_calls") or []]
    readings |= _readings_of_entries(("service_calls",), calls)
    for database, tables in (fields.get("databases") or {}).items():
        for table, rows in tables.items() if isinstance(tables, dict) else ():
            readings |= _readings_of_entries(("databases", database, table), rows)
    for location, text, _ in placeholders_in(fields.get("http_replies"), ("http_replies",)):
        readings |= _by_place(location, text)
    return readings


def _readings_of_entries(location: Location, entries: Json) -> dict[str, Reading]:
    """Return the readings of calls or rows. Among those that look alike, no race decides whose they are."""
    if not isinstance(entries, list):
        return {}
    found = [(index, list(placeholders_in(entry))) for index, entry in enumerate(entries)]
    found = [(index, texts) for index, texts in found if texts]
    readings: dict[str, Reading] = {}
    for _, group in groupby(found, key=lambda each: unnumbered(jsontext.canonical(entries[each[0]]))):
        indexes, alike = zip(*group, strict=True)
        for index, texts in zip(indexes, sorted(alike, key=_order_of_readings), strict=True):
            for inner, text, _ in texts:
                readings |= _by_place((*location, index, *inner), text)
    return readings


def _order_of_readings(texts: list[tuple[Location, str, list[re.Match[str]]]]) -> list[object]:
    readings = [reading for _, text, _ in texts for reading in getattr(text, "readings", ())]
    return [(reading.durations, reading.most or 0) for reading in readings]


def _by_place(location: Location, text: str) -> dict[str, Reading]:
    return {place_of(location, number): each for number, each in enumerate(getattr(text, "readings", ()))}


def _clock_placeholders(text: str) -> list[re.Match[str]]:
    return [match for match in PLACEHOLDER.finditer(text) if match["kind"] in CLOCK_KINDS]
