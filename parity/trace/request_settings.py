"""Tracking the instructions, tools and parameters of requests: the first values, and every later change."""

from collections.abc import Iterator

from parity.base import Json, jsontext


class SettingsTracker:
    """Collects the settings of one request after another. A facet that is never stated stays unknown."""

    def __init__(self) -> None:
        # The caller sets these two: the current request's index, and whether it is the first with settings.
        self.request = 0
        self.is_first = True
        self._first: dict[str, Json] = {}
        self._current: dict[str, Json] = {}
        self._later_changes: list[dict[str, Json]] = []

    def state(self, facet: str, new: list[str] | dict[str, Json]) -> None:
        """Record the whole value that the current request has for `facet`."""
        if self.is_first:
            self._first[facet] = new
            self._current[facet] = new
            return
        # A facet that only a later request states was empty in the first.
        first = self._first.setdefault(facet, type(new)())
        old = self._current.get(facet, first)
        self._current[facet] = new
        for name, value in _changes(old, new):
            self._note_change(facet, name, value)

    def add_instruction(self, text: str) -> None:
        first = self._first.setdefault("instructions", [])
        if self.is_first:
            first.append(text)
        else:
            self._note_change("instructions", "added", text)

    def fields(self) -> dict[str, Json]:
        """Return the fields of the trace that hold the settings."""
        return self._first | {"later_settings": self._later_changes}

    def _note_change(self, facet: str, name: str, value: Json) -> None:
        change = {"request": self.request, "facet": facet, "name": name, "value": value}
        self._later_changes.append(change)


def _changes(old: Json, new: Json) -> Iterator[tuple[str, Json]]:
    """Yield the name and the value of each `LaterSetting` that leads from `old` to `new`."""
    if isinstance(new, list):
        yield from (("dropped", text) for text in old if text not in new)
        yield from (("added", text) for text in new if text not in old)
    elif old is not new:
        for name in sorted(old.keys() | new.keys()):
            if jsontext.canonical(old.get(name)) != jsontext.canonical(new.get(name)):
                yield name, new.get(name)
