"""Mutators, each of which takes a scenario and gives another."""

import copy
import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from parity.generate import value_mutators
from parity.generate.draft import ANSWER
from parity.generate.mutant import Material, Mutant, NoPlace, PlainStep, calls_of, parts_of
from parity.generate.traits import Trait, traits
from parity.scenario.enums import Family
from parity.scenario.model import Scenario

_STATUSES = (400, 401, 403, 404, 408, 409, 413, 422, 429, 500, 502, 503, 504, 529)
# An agent's own back-off is about a second at first. A cold run really waits, so none is much longer.
_LONGEST_RETRY_AFTER = 10
_MOST_REPEATS = 30
_MOST_STEPS = 70
_MOST_TURNS = 4
_MOST_CALLS_AT_ONCE = 10
_LENDABLE_KEYS = ("stream", "finish", "usage", "cut", "edits")


@dataclass(frozen=True)
class _Mutator:
    change: Callable[[Mutant, Material], None]
    families: tuple[Family, ...] = ()
    # Whether it may be used only where no call can have a lasting effect.
    needs_sandbox: bool = False
    weight: int = 1


class Mutators:
    def __init__(self, material: Material, donor: Callable[[], Mutant]) -> None:
        """`donor` gives another scenario, of which a mutator may take a part."""
        self._material = material
        self._donor = donor
        self._traits = traits(material)
        self._pairs = self._pairs_of_traits()
        mutators = [
            _Mutator(self._add_two_traits, weight=5),
            _Mutator(self._add_trait, weight=2),
            _Mutator(self._borrow_traits),
            _Mutator(self._splice, ("chains",), weight=2),
            _Mutator(_repeat_round, ("chains",)),
            _Mutator(_swap_rounds),
            _Mutator(_drop_rounds),
            _Mutator(_join_calls, ("parallel",)),
            _Mutator(_add_error, ("http",)),
            _Mutator(_end_turn, ("turns",), weight=2),
            _Mutator(_repeat_turn, ("turns",)),
            _Mutator(value_mutators.change_argument, needs_sandbox=True, weight=7),
            _Mutator(value_mutators.change_service_reply, needs_sandbox=True, weight=2),
            _Mutator(value_mutators.change_file, ("files",), needs_sandbox=True),
            _Mutator(value_mutators.rename_file, ("files",), needs_sandbox=True),
            _Mutator(value_mutators.add_instructions, ("files",), needs_sandbox=True),
            _Mutator(value_mutators.change_prompt, ("text",), needs_sandbox=True, weight=2),
        ]
        if "stdin" in material.channels:
            mutators.append(
                _Mutator(value_mutators.change_console_answers, ("approvals",), needs_sandbox=True, weight=2)
            )
        if material.output:
            mutators.append(
                _Mutator(value_mutators.change_structured_answer, ("loop",), needs_sandbox=True, weight=3)
            )
        self._mutators = [
            each
            for each in mutators
            if not any(family in material.without for family in each.families)
            and (material.words is not None or not each.needs_sandbox)
        ]

    def mutate(self, mutant: Mutant) -> Scenario | None:
        """Make a few changes, with half of the mutators left out. Return None if they give no scenario."""
        chance = self._material.chance
        chosen = chance.sample(self._mutators, (len(self._mutators) + 1) // 2)
        count = chance.randint(1, 2 + len(mutant.steps) // 4)
        for mutator in chance.choices(chosen, [each.weight for each in chosen], k=count):
            with suppress(NoPlace, ValidationError):
                mutator.change(mutant, self._material)
        if len(mutant.steps) > _MOST_STEPS or len(mutant.turns) > _MOST_TURNS:
            return None
        if self._material.words is not None:
            mutant.settings["needs_sandbox"] = True
        return mutant.scenario()

    def _pairs_of_traits(self) -> Iterator[tuple[Trait, Trait]]:
        """Yield every pair before any comes again."""
        pairs = list(itertools.combinations(self._traits, 2))
        self._material.chance.shuffle(pairs)
        return itertools.cycle(pairs)

    def _add_two_traits(self, mutant: Mutant, material: Material) -> None:
        step = material.pick(mutant.replies)
        for trait in next(self._pairs, ()):
            trait.put_on(step)

    def _add_trait(self, mutant: Mutant, material: Material) -> None:
        material.pick(self._traits).put_on(material.pick(mutant.replies))

    def _borrow_traits(self, mutant: Mutant, material: Material) -> None:
        lender = material.pick([step for step in self._donor().replies if step.keys() & _LENDABLE_KEYS])
        material.pick(mutant.replies).update({key: lender[key] for key in _LENDABLE_KEYS if key in lender})

    def _splice(self, mutant: Mutant, material: Material) -> None:
        donor = self._donor()
        # The calls of a scenario of the user's need its setup and its services.
        if _surroundings(donor) != _surroundings(mutant):
            raise NoPlace
        mutant.insert_before(material.pick(mutant.steps), _stretch(donor.rounds, material))
        mutant.files = donor.files | mutant.files


def _surroundings(mutant: Mutant) -> list[object]:
    return [mutant.settings.get(key) for key in ("setup", "services", "allow")]


def _stretch(steps: list[PlainStep], material: Material) -> list[PlainStep]:
    start = material.pick(range(len(steps)))
    return steps[start : start + material.chance.randint(1, 3)]


def _repeat_round(mutant: Mutant, material: Material) -> None:
    step = material.pick(mutant.rounds)
    count = material.whole_number(2, _MOST_REPEATS, [1, 1, 2, 3])
    mutant.insert_before(step, [copy.deepcopy(step) for _ in range(count)])


def _swap_rounds(mutant: Mutant, material: Material) -> None:
    one, other = (material.pick(mutant.rounds) for _ in range(2))
    (steps, index), (other_steps, other_index) = mutant.place_of(one), mutant.place_of(other)
    steps[index], other_steps[other_index] = other, one


def _drop_rounds(mutant: Mutant, material: Material) -> None:
    for step in _stretch(mutant.rounds, material):
        steps, index = mutant.place_of(step)
        del steps[index]


def _join_calls(mutant: Mutant, material: Material) -> None:
    calling = [step for step in mutant.replies if calls_of(step)]
    step, other = (material.pick(calling) for _ in range(2))
    if len(calls_of(step)) < _MOST_CALLS_AT_ONCE:
        call = copy.deepcopy(material.pick(calls_of(other)))
        parts_of(step).append({"call": call})


def _add_error(mutant: Mutant, material: Material) -> None:
    error: PlainStep = {"status": material.whole_number(400, 599, _STATUSES)}
    if error["status"] in (429, 503, 529) and material.chance.random() < 0.5:
        seconds = material.whole_number(1, _LONGEST_RETRY_AFTER, [1, 3, 8])
        error["headers"] = {"retry-after": str(seconds)}
    else:
        error["headers"] = {"retry-after-ms": "10"}
    if material.words and material.dialect and material.chance.random() < 0.5:
        error["body"] = {"error": {key: material.text() for key in ("type", "code", "message")}}
    mutant.insert_before(material.pick(mutant.steps), [error])


def _end_turn(mutant: Mutant, material: Material) -> None:
    """Many a fault shows only in the history that the next turn sends."""
    steps, index = mutant.place_of(material.pick(mutant.replies))
    position = next(number for number, turn in enumerate(mutant.turns) if turn["model"] is steps)
    later = {"prompt": "Again.", "model": steps[index + 1 :] or [{"text": ANSWER}]}
    if "session" in mutant.turns[position]:
        later["session"] = mutant.turns[position]["session"]
    del steps[index + 1 :]
    mutant.turns.insert(position + 1, later)


def _repeat_turn(mutant: Mutant, material: Material) -> None:
    movable = {id(step) for step in (*mutant.replies, *mutant.rounds)}
    turn = material.pick([turn for turn in mutant.turns if movable.issuperset(map(id, turn["model"]))])
    mutant.turns.insert(material.chance.randint(0, len(mutant.turns)), copy.deepcopy(turn))
