"""Choosing the moves of the next example."""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from parity.fuzz.attempts import Attempt
from parity.fuzz.corpus import Entry
from parity.generate.draft import USUAL_STEPS, Example, Move, Position
from parity.generate.generator import Generator
from parity.scenario.model import Scenario

# The moves that add steps to an example of the usual length.
_STEP_MOVES = 6
_LONG_RUN_STEPS = 64
# An example's last move and its ending come after its limit on steps, and must still be played.
_STEPS_OF_AN_ENDING = 8
# A long example is there to spare starts, and each turn is one. Calls that race spoil all that follows them,
# and an agent gives up after a few faults.
_RARE_IN_A_LONG_EXAMPLE = ("turns", "parallel", "http", "cuts")
_CHANCE_OF_A_RARE_MOVE = 0.5
# A move at which a run stops hides every move after it, so it is put this many rounds back.
_STOPPED_PENALTY = 4
# A move that was never reached comes again soon, and one beside new behaviour a little sooner.
_NOT_REACHED_BONUS = 0.9
_NOVELTY_BONUS = 0.3


@dataclass(frozen=True)
class Lesson:
    """What steering takes from one example."""

    # The moves that both agents got to.
    reached: list[str] = field(default_factory=list)
    not_reached: list[str] = field(default_factory=list)
    # Of the reached moves, those at which a run stopped.
    stopping: list[str] = field(default_factory=list)
    # For the corpus, if the two agents were compared.
    entry: Entry | None = None
    # What the reference told the model, for the dictionary.
    told: list[str] = field(default_factory=list)
    # How long later examples may be.
    most_steps: int = USUAL_STEPS

    @classmethod
    def of_long_run(cls, attempt: Attempt) -> Self:
        """Return the lesson of `Steering.long_run`: examples may be as long as both agents go on."""
        if any(request.dropped for run in attempt.runs for request in run.trace.requests or []):
            # A tool starts another agent, which races for the replies. Each long example would call it.
            return cls()
        return cls(most_steps=attempt.served[0] - _STEPS_OF_AN_ENDING)

    @classmethod
    def of(cls, example: Example, attempt: Attempt) -> Self:
        lesson = cls()
        served = attempt.served
        # Two agents that agree may leave out the last step, which follows a reply that can end a turn.
        tolerated = 1 if attempt.judgement.verdict == "match" else 0
        for name, (first, last) in example.moves.items():
            if first.step >= served[first.turn]:
                lesson.not_reached.append(name)
                continue
            lesson.reached.append(name)
            last_served = Position(first.turn, served[first.turn] - 1)
            steps_left = len(example.scenario.all_turns[first.turn].model) - served[first.turn]
            if steps_left > tolerated and last_served <= last:
                lesson.stopping.append(name)
        return lesson


class Steering:
    """Chooses the moves that have been tried least, so that all are tried before any is tried again."""

    def __init__(self, generator: Generator, seed: int) -> None:
        self._generator = generator
        self._moves = generator.moves
        self._most_steps = USUAL_STEPS
        self._seed = seed
        self._random = random.Random(seed)
        # How often each move was used, with penalties added and bonuses taken off.
        self._uses = dict.fromkeys((move.name for move in self._moves), 0.0)
        # The moves at which a run stopped when they were last reached. They go after the others.
        self._stopping: set[str] = set()

    def examples(self) -> Iterator[Example]:
        """Yield examples without end, each by what has been learned until it is asked for."""
        for number in itertools.count():
            example = self._generator.draw(
                self._choose_moves(), self._seed * 1_000_003 + number, self._most_steps
            )
            for name in example.moves:
                self._uses[name] += 1
            yield example

    def long_run(self) -> Scenario:
        return self._generator.plain_calls(_LONG_RUN_STEPS)

    def learn(self, lesson: Lesson) -> None:
        """The lesson's entry has been offered to the corpus."""
        self._most_steps = max(self._most_steps, lesson.most_steps)
        is_novel = bool(lesson.entry and lesson.entry.found)
        self._stopping = self._stopping.difference(lesson.reached).union(lesson.stopping)
        for name in lesson.not_reached:
            self._uses[name] -= _NOT_REACHED_BONUS
        for name in lesson.reached:
            if name in lesson.stopping:
                self._uses[name] += _STOPPED_PENALTY
            elif is_novel:
                self._uses[name] -= _NOVELTY_BONUS

    def _choose_moves(self) -> list[Move]:
        ranked = sorted(self._moves, key=self._rank)
        manners, steps, endings = (
            [move for move in ranked if move.kind == kind] for kind in ("manner", "steps", "ending")
        )
        is_long = self._most_steps > USUAL_STEPS
        steps = self._steps_of_long_example(steps) if is_long else steps[:_STEP_MOVES]
        chosen = [*manners[: self._most_steps // USUAL_STEPS], *steps, *endings[:1]]
        self._random.shuffle(chosen)
        return sorted(chosen, key=lambda move: move.name in self._stopping)

    def _steps_of_long_example(self, ranked: list[Move]) -> list[Move]:
        """Return many moves after which a run goes on, some of them twice, and a few of the others."""
        groups = [[move for move in ranked if family in move.families] for family in _RARE_IN_A_LONG_EXAMPLE]
        groups.append([move for move in ranked if move.name in self._stopping])
        rare = [group[0] for group in groups if group and self._random.random() < _CHANCE_OF_A_RARE_MOVE]
        plain = [move for move in ranked if not any(move in group for group in groups)]
        count = self._most_steps * _STEP_MOVES // USUAL_STEPS - len(rare)
        return [*rare, *itertools.islice(itertools.cycle(plain), count)]

    def _rank(self, move: Move) -> float:
        uses = self._uses[move.name]
        # Untried moves keep their order, which has the best first. Later rounds are mixed anew.
        return uses + self._random.random() if uses else 0
