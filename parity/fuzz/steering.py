"""Choosing the moves of the next example."""

import random
from collections import Counter
from collections.abc import Hashable

from parity.base.word_diff import tokens
from parity.fuzz.attempts import Attempt
from parity.generate.draft import Example, Move, Position
from parity.trace.model import Trace

_MOVES_PER_EXAMPLE = {"manner": 1, "steps": 6, "ending": 1}
# A move at which a run stops hides every move after it, so it is put this many rounds back.
_STOPPED_PENALTY = 4
# A move that was never reached comes again soon, and one beside new behaviour a little sooner.
_NOT_REACHED_BONUS = 0.9
_NOVELTY_BONUS = 0.3


class Steering:
    """Chooses the moves that have been tried least, so that all are tried before any is tried again."""

    def __init__(self, moves: list[Move], seed: int) -> None:
        # How many examples got both agents to each move.
        self.reached: Counter[str] = Counter()
        self._moves = moves
        self._random = random.Random(seed)
        # How often each move was used, with penalties added and bonuses taken off.
        self._uses = dict.fromkeys((move.name for move in moves), 0.0)
        self._behaviours: set[Hashable] = set()

    def choose_moves(self) -> list[Move]:
        ranked = sorted(self._moves, key=self._rank)
        chosen: list[Move] = []
        for kind, count in _MOVES_PER_EXAMPLE.items():
            chosen += [move for move in ranked if move.kind == kind][:count]
        self._random.shuffle(chosen)
        return chosen

    def mark_used(self, example: Example) -> None:
        for name in example.moves:
            self._uses[name] += 1

    def learn(self, example: Example, attempt: Attempt) -> list[str]:
        """Adjust the ranks to how an example went, and return the moves that both agents reached."""
        behaviours: set[Hashable] = set()
        for run in attempt.runs:
            behaviours |= _behaviours(run.trace)
        is_novel = not behaviours <= self._behaviours
        self._behaviours |= behaviours

        served = attempt.served
        reached = []
        for name, (first, last) in example.moves.items():
            if first.step >= served[first.turn]:
                self._uses[name] -= _NOT_REACHED_BONUS
                continue
            reached.append(name)
            last_served = Position(first.turn, served[first.turn] - 1)
            steps_left = len(example.scenario.all_turns[first.turn].model) - served[first.turn]
            # Two agents that agree may leave out the last step, which follows a reply that can end a turn.
            tolerated = 1 if attempt.judgement.verdict == "match" else 0
            if steps_left > tolerated and last_served <= last:
                self._uses[name] += _STOPPED_PENALTY
            elif is_novel:
                self._uses[name] -= _NOVELTY_BONUS
        self.reached.update(reached)
        return reached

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
