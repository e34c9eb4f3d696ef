"""Choosing the next example: made of moves at first, and then mostly from those that showed something new."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from parity.base.event_loops import in_thread
from parity.compare.facets.shared import Role
from parity.compare.judgement import PASSING
from parity.coverage.aim import Aim
from parity.fuzz.attempts import Attempt
from parity.fuzz.corpus import Corpus, Entry
from parity.fuzz.signals import Signals, SignalTable
from parity.fuzz.steering import Lesson, Steering
from parity.generate.code_words import CodeWords, Words
from parity.generate.draft import Example
from parity.generate.mutant import Material
from parity.generate.mutators import Mutators
from parity.generate.sweeps import Sweeps
from parity.scenario.model import Scenario
from parity.suite.lines import SuiteLines

# The name under which the line table has all examples.
ALL_EXAMPLES = "examples"
# So many are made of moves, which gives the corpus its first entries and shows which code is loaded.
OPENING_EXAMPLES = 40
# Of the later examples, these shares are made of moves, taken from a sweep, or from the last campaign.
_MOVES_SHARE = 0.2
_SWEEP_SHARE = 0.15
_STORED_SHARE = 0.3
_MUTATION_TRIES = 5


class Evolution:
    def __init__(
        self,
        steering: Steering,
        material: Material,
        lines: tuple[SuiteLines, SuiteLines],
        earlier: Sequence[Scenario],
    ) -> None:
        """Of the `lines`, one is read after the opening and one at the end. `earlier` is a stored corpus."""
        self.steering = steering
        self._opening_lines: SuiteLines | None
        self._opening_lines, self.lines = lines
        self._material = material
        self._earlier = deque(earlier)
        self._of_moves = steering.examples()
        self._drawn = 0
        self._signals = SignalTable()
        # The branches of the examples whose lines have been counted.
        self._counted: Signals = 0
        self._corpus = Corpus()
        self._aim = Aim()
        self._sweep: Iterator[Scenario] = iter(())

    async def next_example(self) -> Example:
        self._drawn += 1
        if self._drawn <= OPENING_EXAMPLES or not self._corpus.entries:
            return next(self._of_moves)
        if self._opening_lines:
            lines, self._opening_lines = self._opening_lines, None
            self._take_aim(await in_thread(lines.aim))
        scenario = self._from_corpus()
        return Example(scenario, {}) if scenario else next(self._of_moves)

    def lesson_of(self, example: Example, attempt: Attempt) -> Lesson:
        """Count the example's lines, and return what is to be learned from it when its turn comes."""
        lesson = Lesson.of(example, attempt)
        if attempt.judgement.verdict not in (*PASSING, "diverged"):
            return lesson
        branches = self._signals.branches(attempt)
        if branches & ~self._counted or not self._counted:
            self._counted |= branches
            for lines in filter(None, [self._opening_lines, self.lines]):
                for role, run in zip(Role, attempt.runs, strict=True):
                    if run.hits:
                        lines.add(ALL_EXAMPLES, role, run.hits)
        signals = branches | self._signals.outcomes(attempt)
        return replace(lesson, entry=Entry(example.scenario, attempt.served, signals))

    def learn(self, lesson: Lesson) -> None:
        if lesson.entry:
            self._corpus.offer(lesson.entry)
        self.steering.learn(lesson)

    def to_store(self) -> list[Scenario]:
        """Return the corpus for the next campaign, which is empty if this one has ended in its opening."""
        return [] if self._opening_lines else self._corpus.best(self._in_change, self._earlier)

    @property
    def _in_change(self) -> Signals:
        return self._signals.in_change(self._aim.is_in_change)

    def _take_aim(self, aim: Aim) -> None:
        self._aim = aim
        if self._material.words is not None:
            near, far = (Words.of(each.texts, each.numbers, each.patterns) for each in (aim.near, aim.far))
            words = CodeWords(near, far, frozenset([*aim.near.names, *aim.near.texts]))
            self._material = replace(self._material, words=words)
        self._mutators = Mutators(self._material, lambda: self._choose().mutant())
        self._sweeps = Sweeps(self._material)

    def _choose(self) -> Entry:
        return self._corpus.choose(self._material.chance, self._in_change)

    def _from_corpus(self) -> Scenario | None:
        """Return None where the next example is to be made of moves."""
        chance = self._material.chance
        if self._earlier and chance.random() < _STORED_SHARE:
            return self._earlier.popleft()
        kind = chance.random()
        if kind < _MOVES_SHARE:
            return None
        swept = self._next_of_sweep() if kind < _MOVES_SHARE + _SWEEP_SHARE else None
        mutants = (self._mutators.mutate(self._choose().mutant()) for _ in range(_MUTATION_TRIES))
        return swept or next(filter(None, mutants), None)

    def _next_of_sweep(self) -> Scenario | None:
        scenario = next(self._sweep, None)
        if scenario is None:
            self._sweep = self._sweeps.of(self._choose().mutant)
        return scenario or next(self._sweep, None)
