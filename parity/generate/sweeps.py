"""Sweeps, which put each fault in turn at one reply of a scenario."""

from collections.abc import Callable, Iterator
from functools import partial

from parity.base import Json
from parity.generate.material import Material
from parity.generate.mutant import ANSWER, NEXT_PROMPT, Mutant, PlainStep, calls_of
from parity.generate.traits import traits
from parity.scenario.model import Scenario

# A short reply has about this many events in the dialects that send most.
_MOST_EVENTS = 12
_Fault = Callable[[PlainStep], object]


class Sweeps:
    def __init__(self, material: Material) -> None:
        self._material = material
        self._faults = list(_faults(material))
        # The shapes of the replies that have had their sweep.
        self._swept: set[tuple[Json, ...]] = set()

    def of(self, make: Callable[[], Mutant]) -> Iterator[Scenario]:
        """Yield a sweep of the first reply of a shape that has had none. `make` gives a fresh copy."""
        shapes = [_shape(step) for step in make().replies]
        index = next((index for index, shape in enumerate(shapes) if shape not in self._swept), None)
        if index is None:
            return
        self._swept.add(shapes[index])
        for fault in self._faults:
            mutant = make()
            step = mutant.replies[index]
            self._end_after(mutant, step)
            fault(step)
            scenario = mutant.scenario()
            if scenario:
                yield scenario

    def _end_after(self, mutant: Mutant, step: PlainStep) -> None:
        """Leave out all that follows, and add a turn that shows what the agent has kept."""
        steps, index = mutant.place_of(step)
        del steps[index + 1 :]
        while mutant.turns[-1]["model"] is not steps:
            mutant.turns.pop()
        if self._material.allows("turns"):
            mutant.turns.append({"prompt": NEXT_PROMPT, "model": [{"text": ANSWER}]})


def _shape(step: PlainStep) -> tuple[Json, ...]:
    kinds = [
        key for part in step.get("parts", [step]) for key in ("reasoning", "search", "text") if key in part
    ]
    return *kinds, min(len(calls_of(step)), 2)


def _faults(material: Material) -> Iterator[_Fault]:
    yield from (trait.put_on for trait in traits(material) if trait.is_from_tables or trait.family == "cuts")
    if material.streams and material.dialect and material.allows("cuts"):
        for events in range(1, _MOST_EVENTS + 1):
            for how in ("close", "error"):
                yield partial(_cut, {"how": how, "after_events": events})
    if material.allows("interrupts", "turns"):
        yield _interrupt


def _cut(cut: Json, step: PlainStep) -> None:
    step["cut"] = cut


def _interrupt(step: PlainStep) -> None:
    """The signal takes the reply's place, since beside its calls it would race with them."""
    step.clear()
    step["interrupt"] = "sigint"
