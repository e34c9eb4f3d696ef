"""A fuzz campaign: learn the tools, then try examples until the budget is spent."""

import asyncio
import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from hypothesis.configuration import set_hypothesis_home_dir

from parity.base.errors import ParityError, suggestion
from parity.base.storage import shown
from parity.compare.facets.shared import Role
from parity.config.policy import matches
from parity.config.project import ProjectFolder
from parity.fuzz.attempts import Attempt, Attempts
from parity.fuzz.causes import Causes
from parity.fuzz.steering import Steering
from parity.generate.adaptation import answer_tools
from parity.generate.callable_tools import sort_tools
from parity.generate.draft import Channel, Example
from parity.generate.generator import Generator
from parity.scenario.kinds import Family
from parity.scenario.loading import ScenarioFile, discover
from parity.scenario.model import InputLine, Scenario, Turn
from parity.store.state_folder import state_folder
from parity.suite.execute import result_of
from parity.suite.pool import Pool
from parity.suite.results import AgentInfo, Result, Results
from parity.suite.tool_discovery import GREETING

# Fixed, so that a seed gives the same examples whatever `-j` is. Steering learns between batches.
_BATCH = 8
# With so few moves that nothing new can be made, the campaign ends early.
_MAX_REPEATS = 30
# The shares of --max-time after which no example starts, and nothing is shrunk. The rest is for confirming.
_SEARCHING, _SHRINKING = 0.85, 0.92
# A campaign that ran out of time with fewer examples has hardly looked.
FEWEST_EXAMPLES = 20
_HELLO = GREETING.model_copy(update={"may_fail": False, "fit_answers": True, "origin": "generated"})
_ANSWERING: dict[Channel, Turn] = {
    "stdin": Turn(prompt="", model=[], stdin=[InputLine(line="y")]),
    "permissions": Turn(prompt="", model=[], permissions=["deny"]),
}


@dataclass(frozen=True)
class Options:
    seed: int
    out: Path
    examples: int | None = None
    max_time: float | None = None
    off: Sequence[Family] = ()
    allow: Sequence[str] = ()
    bases: Sequence[Scenario] = ()


@dataclass
class Coverage:
    """What a campaign tried. It is the `fuzz` key of its JSON."""

    seed: int
    examples: int = 0
    agent_runs: int = 0
    interrupted: bool = False
    out_of_time: bool = False
    # Examples that proved nothing, by the reason code.
    set_aside: Counter[str] = field(default_factory=Counter)
    passed_over: int = 0
    tools: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    # What the sandbox kept a tool from, and the way out.
    refused: dict[str, str] = field(default_factory=dict)
    # How many examples reached a move of each family.
    families: Counter[str] = field(default_factory=Counter)
    moves: int = 0
    moves_not_reached: list[str] = field(default_factory=list)

    @property
    def is_too_short(self) -> bool:
        return self.out_of_time and self.examples < FEWEST_EXAMPLES


class Campaign:
    def __init__(self, project: ProjectFolder, options: Options, pool: Pool) -> None:
        self.coverage = Coverage(options.seed)
        self._project, self._options = project, options
        state = state_folder(project.root)
        # Hypothesis would otherwise leave its caches in the current folder.
        set_hypothesis_home_dir(state / "hypothesis")
        self._attempts = Attempts(project, pool, f"{options.out.name}/new")
        self._causes = Causes(self._attempts, options.out, state / "flaky")
        self._unfit: list[Result] = []

    async def run(self, on_example: Callable[[str], None]) -> None:
        """Its outcome is in `results` and `coverage`, also after an interrupt."""
        async with self._attempts.pool:
            try:
                async with asyncio.timeout(self._options.max_time):
                    await self._run(on_example)
            except TimeoutError:
                self.coverage.out_of_time = True

    async def _run(self, on_example: Callable[[str], None]) -> None:
        limit = self._options.max_time or math.inf
        deadline, self._causes.deadline = (
            time.monotonic() + limit * share for share in (_SEARCHING, _SHRINKING)
        )
        if generator := await self._learn_tools():
            await self._learn_causes()
            steering = Steering(generator.moves, self._options.seed)
            self.coverage.moves = len(generator.moves)
            try:
                await self._search(generator, steering, deadline, on_example)
            finally:
                self.coverage.out_of_time = (
                    time.monotonic() >= deadline and self.coverage.examples != self._options.examples
                )
                self.coverage.moves_not_reached = [
                    m.name for m in generator.moves if not steering.reached[m.name]
                ]

    def results(self, options: list[str]) -> Results:
        config = self._project.config
        self.coverage.agent_runs, self.coverage.passed_over = self._attempts.runs, self._causes.passed_over
        return Results(
            results=[*self._unfit, *self._causes.found, *self._causes.flaky],
            reference=AgentInfo(name=config.reference),
            candidate=AgentInfo(name=config.candidate),
            options=options,
        )

    @property
    def exit_status(self) -> int:
        coverage = self.coverage
        if any(result.verdict == "diverged" for result in self._causes.found):
            return 1
        if coverage.interrupted:
            return 130
        proved_little = 2 * coverage.set_aside.total() > coverage.examples or not coverage.examples
        return 3 if proved_little or coverage.is_too_short or self._causes.flaky else 0

    async def _learn_tools(self) -> Generator | None:
        options, config = self._options, self._project.config
        hello = (await self._attempts.run(_HELLO, "a plain greeting")).trial
        if unfit := hello.judge.judge_reference(hello.evidence(Role.REFERENCE)):
            self._unfit.append(result_of(hello, unfit))
            return None
        agents = self._project.config.pair
        sides = [
            (hello.runs[r][0].trace.tool_schemas or {}, a.tools) for r, a in zip(Role, agents, strict=True)
        ]
        allow = [*config.fuzz.allow, *options.allow]
        if name := min({*allow, *config.fuzz.values} - {"*", *sides[0][0]}, default=None):
            raise ParityError(f'fuzz: the reference offers no tool "{name}". {suggestion(name, sides[0][0])}')
        toolbox = sort_tools(
            sides, ["*"] if all(agent.wants_sandbox for agent in agents) else allow, config.fuzz.values
        )
        answers = answer_tools(hello.runs[Role.REFERENCE][0].trace, agents[0])
        toolbox = replace(toolbox, tools=[tool for tool in toolbox.tools if tool.name not in answers])
        self.coverage.tools, self.coverage.left_out = [tool.name for tool in toolbox.tools], toolbox.left_out
        channels = [key for key, turn in _ANSWERING.items() if self._attempts.can_drive(turn)]
        off = {*config.fuzz.without, *options.off}
        fit_answers = hello.adaptation is not None
        generator = Generator(toolbox, off, options.bases, channels, fit_answers, options.allow)
        if reason := await self._attempts.why_unsafe(generator.plain_example()):
            raise ParityError(f"Nothing is generated: {reason.text}.")
        return generator

    async def _learn_causes(self) -> None:
        """Run what earlier campaigns saved and what waivers name, so as not to find it again."""
        project, out = self._project, self._options.out
        patterns = [waiver.scenario for waiver in project.config.waivers if waiver.scenario != "*"]
        listed = project.config.scenarios
        sources = [s for s in listed if s.startswith("pack:") or (project.root / s).exists()]
        suite = {file.path.resolve(): file for file in discover(sources, project.root)}
        saved = (
            {file.path.resolve(): file for file in discover([str(out)], Path.cwd())} if out.is_dir() else {}
        )
        waived = {
            path: file for path, file in suite.items() if any(matches(each, file.name) for each in patterns)
        }
        files = [
            suite.get(path) or ScenarioFile(file.name, path, loose=True)
            for path, file in (saved | waived).items()
        ]
        attempts = await self._attempts.pool.map(
            lambda file: self._attempts.run(file.load(), file.name), files
        )
        for file, attempt in zip(files, attempts, strict=True):
            self._causes.learn(attempt, file.name, shown(file.path) if file.loose else None)

    async def _search(
        self, generator: Generator, steering: Steering, deadline: float, on_example: Callable[[str], None]
    ) -> None:
        fresh = itertools.islice(self._fresh_examples(generator, steering), self._options.examples)
        while time.monotonic() < deadline and (batch := list(itertools.islice(fresh, _BATCH))):
            attempts: dict[int, Attempt] = {}
            try:
                await self._try(batch, attempts, deadline, on_example)
                for _, attempt in sorted(attempts.items()):
                    await self._causes.examine(attempt)
            except asyncio.CancelledError:
                for _, attempt in sorted(attempts.items()):
                    self._causes.keep_as_it_is(attempt)
                raise
            finally:
                for index, attempt in sorted(attempts.items()):
                    self._count(attempt, steering.learn(batch[index], attempt), generator)

    async def _try(
        self,
        batch: list[Example],
        attempts: dict[int, Attempt],
        deadline: float,
        on_example: Callable[[str], None],
    ) -> None:
        """Fills `attempts` as it goes, so that those that ended are there after a timeout or an interrupt."""

        async def one(index: int) -> None:
            attempts[index] = await self._attempts.run(batch[index].scenario)
            on_example(attempts[index].judgement.verdict)

        with suppress(TimeoutError):
            async with asyncio.timeout(None if math.isinf(deadline) else deadline - time.monotonic()):
                await self._attempts.pool.map(one, range(len(batch)))

    def _count(self, attempt: Attempt, reached: list[str], generator: Generator) -> None:
        self.coverage.examples += 1
        self.coverage.families.update(
            {each for move in generator.moves if move.name in reached for each in move.families}
        )
        for refusal in (each for run in attempt.runs for each in run.trace.sandbox_refusals):
            self.coverage.refused.setdefault(str(refusal.tool), f"{refusal}. {refusal.way_out}")
        if attempt.judgement.verdict == "inconclusive":
            self.coverage.set_aside[str(attempt.judgement.reason_code)] += 1

    def _fresh_examples(self, generator: Generator, steering: Steering) -> Iterator[Example]:
        repeats = 0
        for number in itertools.count():
            example = generator.draw(steering.deal(), self._options.seed * 1_000_003 + number)
            steering.dealt(example)
            repeats = 0 if (is_new := self._attempts.claim(example.scenario)) else repeats + 1
            if is_new:
                yield example
            elif repeats > _MAX_REPEATS:
                return
