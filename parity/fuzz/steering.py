"""Choosing the moves of the next example."""

import itertools
import random
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Self

from parity.base.word_diff import tokens
from parity.fuzz.attempts import Attempt
from parity.generate.draft import MOST_STEPS, Example, Move, Position
from parity.generate.generator import Generator
from parity.trace.model import Trace

# The moves that add steps to an example of the usual length.
_STEP_MOVES = 6
# A long example is there to spare starts, and each turn is one. Calls that race spoil all that follows them.
_ONCE_IN_A_LONG_EXAMPLE = ("turns", "parallel")
# A move at which a run stops hides every move after it, so it is put this many rounds back.
_STOPPED_PENALTY = 4
# A move that was never reached comes again soon, and one beside new behaviour a little sooner.
_NOT_REACHED_BONUS = 0.9
_NOVELTY_BONUS = 0.3


@dataclass(frozen=True)
class Lesson:
    """What steering takes from one example."""

    # The moves that both agents got to.
    reached: list[str]
    not_reached: list[str]
    # Of the reached moves, those at which a run stopped.
    stopping: list[str]
    behaviours: set[Hashable]

    @classmethod
    def of(cls, example: Example, attempt: Attempt) -> Self:
        lesson = cls([], [], [], set())
        for run in attempt.runs:
            lesson.behaviours.update(_behaviours(run.trace))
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

    def __init__(self, generator: Generator, seed: int, most_steps: int) -> None:
        self._generator = generator
        self._moves = generator.moves
        self._most_steps = most_steps
        self._seed = seed
        self._random = random.Random(seed)
        # How often each move was used, with penalties added and bonuses taken off.
        self._uses = dict.fromkeys((move.name for move in self._moves), 0.0)
        self._behaviours: set[Hashable] = set()

    def examples(self) -> Iterator[Example]:
        """Yield examples without end, each by what has been learned until it is asked for."""
        for number in itertools.count():
            example = self._generator.draw(
                self._choose_moves(), self._seed * 1_000_003 + number, self._most_steps
            )
            for name in example.moves:
                self._uses[name] += 1
            yield example

    def learn(self, lesson: Lesson) -> None:
        is_novel = not lesson.behaviours <= self._behaviours
        self._behaviours |= lesson.behaviours
        for name in lesson.not_reached:
            self._uses[name] -= _NOT_REACHED_BONUS
        for name in lesson.reached:
            if name in lesson.stopping:
                self._uses[name] += _STOPPED_PENALTY
            elif is_novel:
                self._uses[name] -= _NOVELTY_BONUS

    def _choose_moves(self) -> list[Move]:
        ranked = sorted(self._moves, key=self._rank)
        length = self._most_steps / MOST_STEPS
        counts = {"manner": int(length), "steps": int(_STEP_MOVES * length), "ending": 1}
        for family in _ONCE_IN_A_LONG_EXAMPLE if length > 1 else ():
            others = [move for move in ranked if family in move.families and move.kind == "steps"][1:]
            ranked = [move for move in ranked if move not in others]
        chosen: list[Move] = []
        for kind, count in counts.items():
            chosen += [move for move in ranked if move.kind == kind][:count]
        self._random.shuffle(chosen)
        return chosen

    def _rank(self, move: Move) -> float:
        uses = self._uses[move.name]
        # Untried moves keep their order, which has the best first. Later rounds are mixed anew.
        return uses + self._random.random() if uses else 0


def _behaviours(trace: Trace) -> set[Hashable]:
    """Return roughly what happened in a run: how turns ended, and how each tool's results begin."""
    behaviours: set[Hashable] = {(ending.settle_phase, ending.exit_code) for ending in trace.endings}
    for call in trace.tool_calls or []:
        first_words = tokens((call.result or "")[:20])[:3]
        behaviours.add((call.name, call.is_error, *first_words))
    return behaviours
