"""The examples that have shown something new. Mutators start from them, and the next campaign does too."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random

from pydantic import ValidationError

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.storage import MB, read_text, write_atomically
from parity.base.validation import to_plain_data
from parity.fuzz.signals import Signals
from parity.generate.mutant import Mutant
from parity.generate.toolbox import Toolbox
from parity.scenario.model import Scenario

# The weights of an entry that was the first to take a branch in changed code, and of one that takes any.
_WEIGHT_OF_NEW_IN_CHANGE = 20
_WEIGHT_OF_CHANGE = 5
# A launch takes as long as so many steps. After an interrupt, a resident agent may have to start anew.
_STEPS_OF_A_TURN = 3
_STEPS_OF_AN_INTERRUPT = 100
_MOST_STORED = 200
_MAX_STORED_BYTES = 64 * MB


@dataclass
class Entry:
    scenario: Scenario
    # For each turn, how many steps both agents were served.
    served: list[int]
    signals: Signals
    is_match: bool = True
    toolboxes: Sequence[Sequence[Toolbox]] = ()
    # The signals that no earlier example had.
    found: Signals = 0
    # How often it was chosen, or another example has shown any of what it found.
    wear: int = 0

    def mutant(self) -> Mutant:
        return Mutant(self.scenario, self.served, self.toolboxes)

    def worth(self, in_change: Signals) -> float:
        if self.found & in_change:
            return _WEIGHT_OF_NEW_IN_CHANGE
        return _WEIGHT_OF_CHANGE if self.signals & in_change else 1

    def gain(self, missing: Signals) -> int:
        """A match counts twice, since only matches clear a line of suspicion."""
        return (self.signals & missing).bit_count() * (1 + self.is_match)

    @cached_property
    def cost(self) -> int:
        interrupts = sum(bool(step.interrupt) for step in self.scenario.steps)
        return sum(self.served) + _STEPS_OF_A_TURN * len(self.served) + _STEPS_OF_AN_INTERRUPT * interrupts


class Corpus:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._seen: Signals = 0

    def offer(self, entry: Entry) -> None:
        """Keep the entry if it shows something new."""
        for each in self.entries:
            each.wear += bool(each.found & entry.signals)
        entry.found = entry.signals & ~self._seen
        if entry.found:
            self._seen |= entry.found
            self.entries.append(entry)

    def choose(self, chance: Random, in_change: Signals) -> Entry:
        """Prefer what reaches changed code, what few others have shown, and what is short."""
        weights = [each.worth(in_change) / (each.cost * (each.wear + 1) ** 0.5) for each in self.entries]
        [entry] = chance.choices(self.entries, weights)
        entry.wear += 1
        return entry

    def cover(self, wanted: Signals, chosen: Sequence[Entry] = (), most: int | None = None) -> list[Entry]:
        """Return the chosen entries, and few more with which they show the wanted signals, up to `most`."""
        cover = list(chosen)
        missing = wanted & self._seen
        for entry in cover:
            missing &= ~entry.signals
        while missing and (most is None or len(cover) < most):
            best = max(self.entries, key=lambda each: (each.gain(missing), -each.cost))
            cover.append(best)
            missing &= ~best.signals
        return cover

    def best(self, in_change: Signals, unplayed: Sequence[Scenario]) -> list[Scenario]:
        """Return what is worth storing. The `unplayed` of an earlier campaign fill the room that is left."""
        ranked = sorted(self.entries, key=lambda each: (-each.worth(in_change), each.wear))
        return [*(entry.scenario for entry in ranked), *unplayed][:_MOST_STORED]


def store(path: Path, scenarios: Sequence[Scenario]) -> None:
    write_atomically(path, jsontext.dumps(to_plain_data(list(scenarios))))


def stored(path: Path) -> list[Scenario]:
    """The file is a cache, so one that cannot be read counts as empty."""
    with suppress(ParityError, ValidationError, ValueError, TypeError):
        documents = jsontext.loads(read_text(path, max_bytes=_MAX_STORED_BYTES))
        return [Scenario.model_validate(each) for each in documents]
    return []
