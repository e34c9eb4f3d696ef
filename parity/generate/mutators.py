"""Mutators, each of which takes a scenario and gives another, and the choice among them."""

import copy
import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from parity.generate import round_mutators as rounds
from parity.generate import value_mutators as values
from parity.generate.material import Material, NoPlace
from parity.generate.mutant import Mutant
from parity.generate.traits import traits
from parity.scenario.enums import Family
from parity.scenario.model import Scenario

_MOST_STEPS = 70
_MOST_TURNS = 4
_LENDABLE_KEYS = ("stream", "finish", "usage", "cut", "edits")


@dataclass(frozen=True)
class Mutator:
    change: Callable[[Mutant, Material], None]
    # It is left out if any of these is switched off.
    families: tuple[Family, ...] = ()
    weight: float = 1


class Mutators:
    def __init__(self, material: Material, donor: Callable[[], Mutant] | None = None) -> None:
        """`donor` gives another scenario, of which a mutator may take a part."""
        self._material = material
        self._donor = donor
        self._traits = traits(material)
        self.all = [each for each in self._that_apply() if material.allows(*each.families)]

    def mutate(self, mutant: Mutant, least: int = 1) -> Scenario | None:
        """Make a few changes, with half of the mutators left out. Return None if they give no scenario."""
        chance = self._material.chance
        chosen = chance.sample(self.all, (len(self.all) + 1) // 2)
        count = chance.randint(least, least + 1 + len(mutant.open_steps) // 4)
        for mutator in chance.choices(chosen, [each.weight for each in chosen], k=count):
            self.apply(mutator, mutant)
        if mutant.has_grown_past(_MOST_STEPS, _MOST_TURNS):
            return None
        if self._material.words is not None:
            mutant.settings["needs_sandbox"] = True
        return mutant.scenario()

    def apply(self, mutator: Mutator, mutant: Mutant) -> None:
        with suppress(NoPlace, ValidationError):
            mutator.change(mutant, self._material)

    def _that_apply(self) -> Iterator[Mutator]:
        material = self._material
        yield Mutator(self._add_two_traits, weight=6)
        yield Mutator(self._add_trait, weight=3)
        yield Mutator(self._add_trait_twice, ("loop",), weight=2)
        yield Mutator(rounds.add_error, ("http",), weight=2)
        yield Mutator(rounds.end_turn, ("turns",), weight=3)
        yield Mutator(rounds.add_unknown_tool, ("loop",), weight=0.5)
        yield Mutator(values.change_prompt, ("text",), weight=2 if material.words else 0.5)
        if material.toolbox.tools:
            yield Mutator(rounds.add_round, ("chains",), weight=3)
            yield Mutator(rounds.add_near_miss, ("near-misses",), weight=3)
        yield Mutator(rounds.widen_round, ("parallel",), weight=2)
        yield Mutator(rounds.repeat_round, ("chains",))
        yield Mutator(rounds.swap_rounds, weight=0.5)
        yield Mutator(rounds.drop_rounds, weight=0.5)
        yield Mutator(rounds.repeat_turn, ("turns", "chains"))
        # What these make takes long to play.
        yield Mutator(rounds.repeat_for_ever, ("loop", "chains"), weight=0.3)
        yield Mutator(rounds.interrupt, ("turns", "interrupts"), weight=0.3)
        if "stdin" in material.channels and material.toolbox.with_role("bash"):
            yield Mutator(rounds.add_deletions, ("approvals", "chains"))
        if "permissions" in material.channels:
            yield Mutator(rounds.refuse_permission, ("approvals",))
        if self._donor:
            yield Mutator(self._borrow_traits)
            yield Mutator(self._splice, ("chains",), weight=2)
        if material.words is not None:
            yield from self._that_need_a_sandbox()

    def _that_need_a_sandbox(self) -> Iterator[Mutator]:
        yield Mutator(values.change_argument, weight=5)
        yield Mutator(values.try_words, ("chains",), weight=6)
        yield Mutator(values.change_service_reply, weight=2)
        yield Mutator(values.change_file, ("files",))
        yield Mutator(values.rename_file, ("files",))
        yield Mutator(values.add_instructions, ("files",))
        if "stdin" in self._material.channels:
            yield Mutator(values.change_console_answers, ("approvals",), weight=2)
        if self._material.output:
            yield Mutator(values.change_structured_answer, ("loop",), weight=3)

    def _add_two_traits(self, mutant: Mutant, material: Material) -> None:
        step = material.pick(mutant.replies)
        for trait in material.deal(self, lambda: [*itertools.combinations(self._traits, 2)]):
            trait.put_on(step)

    def _add_trait(self, mutant: Mutant, material: Material) -> None:
        material.deal((self, 1), lambda: self._traits).put_on(material.pick(mutant.replies))

    def _add_trait_twice(self, mutant: Mutant, material: Material) -> None:
        """An agent may get over a bad reply once, by another way than its retries take."""
        step = material.pick(mutant.replies)
        spoilt = copy.deepcopy(step)
        faults = [
            each for each in self._traits if each.family in ("loop", "cuts") and not each.is_from_tables
        ]
        material.deal((self, 2), lambda: faults).put_on(spoilt)
        mutant.insert_before(step, [spoilt, copy.deepcopy(spoilt)])

    def _borrow_traits(self, mutant: Mutant, material: Material) -> None:
        assert self._donor is not None
        lender = material.pick([step for step in self._donor().replies if step.keys() & _LENDABLE_KEYS])
        material.pick(mutant.replies).update({key: lender[key] for key in _LENDABLE_KEYS if key in lender})

    def _splice(self, mutant: Mutant, material: Material) -> None:
        assert self._donor is not None
        donor = self._donor()
        # The calls of a scenario of the user's need its setup and its services.
        if _surroundings(donor) != _surroundings(mutant):
            raise NoPlace
        step = material.pick(mutant.open_steps)
        toolbox = mutant.toolbox_at(step) or material.toolbox
        # In an app with several agents, the stretch must start at the one that is asking.
        starts = [
            index
            for index, each in enumerate(donor.rounds)
            if (donor.toolbox_at(each) or material.toolbox) is toolbox
        ]
        start = material.pick(starts)
        mutant.insert_before(step, donor.rounds[start : start + material.chance.randint(1, 3)])
        mutant.files = donor.files | mutant.files


def _surroundings(mutant: Mutant) -> list[object]:
    return [mutant.settings.get(key) for key in ("setup", "services", "allow")]
