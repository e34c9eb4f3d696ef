"""Choosing the next example: new ones and seeds at first, and then mostly mutants of the corpus."""

from collections import deque
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from parity.base.event_loops import in_thread
from parity.compare.facets.shared import Role
from parity.compare.judgement import PASSING
from parity.coverage.aim import Aim
from parity.fuzz.attempts import Attempt
from parity.fuzz.corpus import Corpus, Entry
from parity.fuzz.signals import Signals, SignalTable
from parity.generate.code_words import CodeWords, Words
from parity.generate.generator import USUAL_ROUNDS, Generator
from parity.generate.mutators import Mutators
from parity.generate.sweeps import Sweeps
from parity.generate.toolboxes import Toolboxes
from parity.scenario.model import Scenario
from parity.suite.lines import SuiteLines
from parity.trace.model import Trace

# The name under which the line table has all examples.
ALL_EXAMPLES = "examples"
# So many are played before any is mutated. They fill the corpus, and show which code is loaded.
OPENING_EXAMPLES = 40
# Of the later examples that are no seeds, these shares are new ones, and taken from a sweep.
_NEW_SHARE = 0.15
_SWEEP_SHARE = 0.15
_MUTATION_TRIES = 5
_LONG_RUN_ROUNDS = 64
# What the mutators add to a long example must still be played.
_ROOM_FOR_CHANGES = 12
# The rest of a longer result gives no words.
_LONGEST_RESULT = 500
# The search is exhausted once so many examples in a row have shown nothing new, and as many as came before.
_FRUITLESS_EXAMPLES = 400


@dataclass(frozen=True)
class Drawn:
    scenario: Scenario
    source: Literal["new", "seeds", "corpus"]


@dataclass(frozen=True)
class Lesson:
    """What the search takes from one example."""

    # For the corpus, if the two agents were compared.
    entry: Entry | None = None
    # What the reference told the model, for the dictionary.
    told: Sequence[str] = ()
    # How many rounds a new example may have.
    rounds: int = USUAL_ROUNDS

    @classmethod
    def of_long_run(cls, attempt: Attempt) -> Self:
        """Return the lesson of `Evolution.long_run`: examples may be as long as both agents go on."""
        if any(request.dropped for run in attempt.runs for request in run.trace.requests or []):
            # A tool starts another agent, which races for the replies. Each long example would call it.
            return cls()
        return cls(rounds=attempt.served[0] - _ROOM_FOR_CHANGES)


class Evolution:
    def __init__(
        self,
        generator: Generator,
        toolboxes: Toolboxes,
        lines: SuiteLines,
        seeds: AsyncIterator[Scenario],
        earlier: Sequence[Scenario],
    ) -> None:
        """The `lines` are read once, after the opening. `earlier` is a stored corpus."""
        self._generator = generator
        self._toolboxes = toolboxes
        self._unread_lines: SuiteLines | None = lines
        self._material = generator.material
        self._mutators = Mutators(self._material)
        self._seeds = seeds
        self._earlier = deque(earlier)
        self._rounds = USUAL_ROUNDS
        self._drawn = 0
        self._learned = 0
        self._learned_at_last_news = 0
        self._signals = SignalTable()
        self._corpus = Corpus()
        self._aim = Aim()
        self._told: dict[str, None] = {}
        self._sweep: Iterator[Scenario] = iter(())

    @property
    def is_exhausted(self) -> bool:
        fruitless = self._learned - self._learned_at_last_news
        return fruitless >= max(_FRUITLESS_EXAMPLES, self._learned_at_last_news)

    @property
    def branch_counts(self) -> tuple[int, int]:
        """How many branches have been taken, and how many of those are in changed functions."""
        return self._signals.all_branches.bit_count(), self._in_change.bit_count()

    def long_run(self) -> Scenario:
        return self._generator.plain_calls(_LONG_RUN_ROUNDS)

    async def next_example(self) -> Drawn | None:
        """Return None if the changes that were drawn do not go together."""
        self._drawn += 1
        seed = None if self._drawn % 2 else await self._next_seed()
        if seed:
            return Drawn(seed, "seeds")
        if self._drawn > OPENING_EXAMPLES and self._corpus.entries:
            await self._take_aim()
            mutant = self._from_corpus()
            if mutant:
                return Drawn(mutant, "corpus")
        new = self._generator.example(self._mutators, self._rounds)
        return Drawn(new, "new") if new else None

    def lesson_of(self, scenario: Scenario, attempt: Attempt) -> Lesson:
        """Count the example's lines, and return what is to be learned from it when its turn comes."""
        verdict = attempt.judgement.verdict
        if verdict not in (*PASSING, "diverged"):
            return Lesson()
        for role, run in zip(Role, attempt.runs, strict=True):
            if self._unread_lines and run.hits:
                self._unread_lines.add(ALL_EXAMPLES, role, run.hits)
        trace = attempt.runs[0].trace
        toolboxes = self._toolboxes.in_run(trace)
        entry = Entry(scenario, attempt.served, self._signals.of(attempt), verdict in PASSING, toolboxes)
        told = _told_to_model(trace) if self._unread_lines else []
        return Lesson(entry, told)

    def learn(self, lesson: Lesson) -> None:
        self._learned += 1
        self._told.update(dict.fromkeys(lesson.told))
        if lesson.entry:
            self._corpus.offer(lesson.entry)
            if lesson.entry.found:
                self._learned_at_last_news = self._learned
        self._rounds = max(self._rounds, lesson.rounds)

    async def cover(self, most: int | None) -> list[Scenario]:
        """Return few examples that take the branches and call the tools that all did.

        `most` limits only those for other branches than the ones in the agents' own changed functions.
        """
        await self._take_aim()
        signals = self._signals
        entries = self._corpus.cover(signals.branches_where(self._aim.is_in_own_change) | signals.all_tools)
        # Of agents that are not traced, all outcomes are covered.
        for wanted in (self._in_change, signals.all_branches or ~0):
            entries = self._corpus.cover(wanted, entries, most)
        return [entry.scenario for entry in entries]

    def to_store(self) -> list[Scenario]:
        """Return the corpus for the next campaign, which is empty if this one has ended in its opening."""
        return self._corpus.best(self._in_change, self._earlier) if self._drawn > OPENING_EXAMPLES else []

    @property
    def _in_change(self) -> Signals:
        return self._signals.branches_where(self._aim.is_in_change)

    async def _next_seed(self) -> Scenario | None:
        """An earlier corpus takes turns with the other seeds, so that a short campaign gets to both."""
        is_turn_of_earlier = self._earlier and self._drawn % 4 == 0
        seed = None if is_turn_of_earlier else await anext(self._seeds, None)
        return self._earlier.popleft() if self._earlier and not seed else seed

    async def _take_aim(self) -> None:
        if self._unread_lines is None:
            return
        lines, self._unread_lines = self._unread_lines, None
        aim = self._aim = await in_thread(lines.aim)
        if self._material.words is not None:
            near, far = (Words.of(each.texts, each.numbers, each.patterns) for each in (aim.near, aim.far))
            names = frozenset([*aim.near.names, *aim.near.texts])
            words = CodeWords(near, far, names, Words.shown_in(self._told))
            self._material = replace(self._material, words=words)
        self._mutators = Mutators(self._material, lambda: self._choose().mutant())
        self._sweeps = Sweeps(self._material)

    def _choose(self) -> Entry:
        return self._corpus.choose(self._material.chance, self._in_change)

    def _from_corpus(self) -> Scenario | None:
        """Return None where the next example is to be a new one."""
        kind = self._material.chance.random()
        if kind < _NEW_SHARE:
            return None
        swept = self._next_of_sweep() if kind < _NEW_SHARE + _SWEEP_SHARE else None
        mutants = (self._mutators.mutate(self._choose().mutant()) for _ in range(_MUTATION_TRIES))
        return swept or next(filter(None, mutants), None)

    def _next_of_sweep(self) -> Scenario | None:
        scenario = next(self._sweep, None)
        if scenario is None:
            self._sweep = self._sweeps.of(self._choose().mutant)
        return scenario or next(self._sweep, None)


def _told_to_model(trace: Trace) -> list[str]:
    """Return the instructions, the tools' descriptions, and the results of the calls that worked."""
    descriptions = [str(tool.get("description", "")) for tool in (trace.tool_schemas or {}).values()]
    results = [call.result for call in trace.tool_calls or [] if call.result and not call.is_error]
    return [*(trace.instructions or []), *descriptions, *(result[:_LONGEST_RESULT] for result in results)]
