"""Choosing the moves of the next example."""

import random
from collections import Counter
from collections.abc import Hashable

from parity.base.words import tokens
from parity.fuzz.attempts import Attempt
from parity.generate.draft import Example, Move
from parity.trace.model import Trace

_PER_EXAMPLE = {"manner": 1, "steps": 6, "ending": 1}
# A move at which a run stops hides every move after it, so it is put this many rounds back.
_STOPPED = 4
# One that was never reached comes again soon, and one beside new behaviour a little sooner.
_NOT_REACHED = 0.9
_NOVEL = 0.3


class Steering:
    """Deals the moves that have been tried least, so that all are tried before any is tried again."""

    def __init__(self, moves: list[Move], seed: int) -> None:
        self.reached: Counter[str] = Counter()
        self._moves = moves
        self._random = random.Random(seed)
        self._wear = dict.fromkeys((move.name for move in moves), 0.0)
        self._behaviours: set[Hashable] = set()

    def deal(self) -> list[Move]:
        def rank(move: Move) -> float:
            # Untried moves keep their order, which has the best first. Later rounds are mixed anew.
            wear = self._wear[move.name]
            return wear and wear + self._random.random()

        ranked = sorted(self._moves, key=rank)
        hand: list[Move] = []
        for kind, most in _PER_EXAMPLE.items():
            hand += [move for move in ranked if move.kind == kind][:most]
        self._random.shuffle(hand)
        return hand

    def dealt(self, example: Example) -> None:
        for name in example.moves:
            self._wear[name] += 1

    def learn(self, example: Example, attempt: Attempt) -> list[str]:
        """Returns the moves that both agents came to."""
        behaviours = {each for run in attempt.runs for each in _behaviours(run.trace)}
        is_new, self._behaviours = not behaviours <= self._behaviours, self._behaviours | behaviours
        served, turns, reached = attempt.served, example.scenario.all_turns, []
        for name, (first, last) in example.moves.items():
            turn = first[0]
            if first[1] >= served[turn]:
                self._wear[name] -= _NOT_REACHED
                continue
            reached.append(name)
            left = len(turns[turn].model) - served[turn]
            if (
                left
                and (turn, served[turn] - 1) <= last
                and (left > 1 or attempt.judgement.verdict != "match")
            ):
                self._wear[name] += _STOPPED
            elif is_new:
                self._wear[name] -= _NOVEL
        self.reached.update(reached)
        return reached


def _behaviours(trace: Trace) -> set[Hashable]:
    """Roughly what happened: how turns ended, and how each tool's results begin."""
    results = {
        (call.name, call.is_error, *tokens((call.result or "")[:20])[:3]) for call in trace.tool_calls or []
    }
    return {*results, *((ending.settle_phase, ending.exit_code) for ending in trace.endings)}
