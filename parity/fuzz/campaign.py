"""A fuzz campaign: learn the tools, then try examples until the budget is spent."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random

from hypothesis.configuration import set_hypothesis_home_dir

from parity.base import jsontext
from parity.base.errors import ParityError, suggestion
from parity.base.printable_text import short_list
from parity.base.storage import display_path
from parity.base.validation import to_plain_data
from parity.compare.facets.shared import Role
from parity.config.policy import matches
from parity.config.project import ProjectFolder
from parity.coverage import summary
from parity.fuzz import corpus
from parity.fuzz.attempts import Attempt, Attempts
from parity.fuzz.causes import Causes
from parity.fuzz.evolution import ALL_EXAMPLES, Evolution
from parity.fuzz.search import Search
from parity.fuzz.steering import Lesson, Steering
from parity.generate.adaptation import DiscoveredApp
from parity.generate.code_words import CodeWords
from parity.generate.dictionary import UNKNOWN_TOOL
from parity.generate.draft import Channel, Move
from parity.generate.generator import Generator
from parity.generate.mutant import Material
from parity.scenario.adaptation import ANY_TOOL
from parity.scenario.enums import Family
from parity.scenario.loading import ScenarioFile, discover
from parity.scenario.model import InputLine, Scenario, Turn
from parity.store.state_folder import state_folder
from parity.suite.execute import result_of
from parity.suite.lines import SuiteLines
from parity.suite.pool import Pool
from parity.suite.results import AgentInfo, Result, Results

# The calls of the scenario on which a quick start is compared with a cold one.
_PROBE_CALLS = 6
# The shares of --max-time after which no example starts, and nothing is shrunk. The rest is for confirming.
_SEARCH_SHARE = 0.85
_SHRINK_SHARE = 0.92
# A campaign that ran out of time with fewer examples has hardly looked.
FEWEST_EXAMPLES = 20
# For each way to answer an agent's question, a turn that shows whether the drivers have that way.
_ANSWERING_TURNS: dict[Channel, Turn] = {
    "stdin": Turn(prompt="", model=[], stdin=[InputLine(line="y")]),
    "permissions": Turn(prompt="", model=[], permissions=["deny"]),
}


@dataclass(frozen=True)
class Options:
    seed: int
    out: Path
    examples: int | None = None
    max_time: float | None = None
    without: Sequence[Family] = ()
    allow: Sequence[str] = ()
    bases: Sequence[Scenario] = ()
    # Whether it goes on from the corpus of the last campaign.
    continues: bool = False


@dataclass
class Coverage:
    """What a campaign tried, which is the `fuzz` key of its JSON."""

    seed: int
    examples: int = 0
    # How many of them were not made of moves, but by a mutator or a sweep, or in an earlier campaign.
    mutated: int = 0
    # The size of the corpus that it went on from.
    earlier_examples: int = 0
    agent_runs: int = 0
    # The model's replies in all examples, to both agents.
    replies: int = 0
    # By the agent's name: how it was started while searching, and why not in a quicker way.
    starts: dict[str, dict[str, str | None]] = field(default_factory=dict)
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
        self._project = project
        self._options = options
        state = state_folder(project.root)
        # Hypothesis would otherwise leave its caches in the current folder.
        set_hypothesis_home_dir(state / "hypothesis")
        self._attempts = Attempts(project, pool, f"{options.out.name}/new")
        self._causes = Causes(self._attempts, options.out, state / "flaky")
        # Holds the greeting's result if the reference could not even play that.
        self._failed_greeting: list[Result] = []
        self._evolution: Evolution | None = None
        self._moves: dict[str, Move] = {}
        # The moves that both agents have got to.
        self._reached: set[str] = set()

    async def run(self, on_example: Callable[[str], None]) -> None:
        """Run the campaign. Its outcome is in `results` and `coverage`, also after an interrupt."""
        async with self._attempts.pool:
            try:
                async with asyncio.timeout(self._options.max_time):
                    await self._run(on_example)
            except TimeoutError:
                self.coverage.out_of_time = True
            finally:
                await self._attempts.close()

    async def _run(self, on_example: Callable[[str], None]) -> None:
        start = time.monotonic()
        seconds = self._options.max_time or math.inf
        deadline = start + seconds * _SEARCH_SHARE
        self._causes.deadline = start + seconds * _SHRINK_SHARE

        discovered, greeting = await self._attempts.greet(self._options.allow)
        failure = greeting.judge.judge_reference(greeting.evidence(Role.REFERENCE))
        if failure:
            self._failed_greeting.append(result_of(greeting, failure))
            return
        generator = await self._make_generator(discovered)
        probe = generator.plain_calls(_PROBE_CALLS)
        greeted = await self._attempts.start_workers(probe, self._options.examples)
        await self._learn_known_causes()

        corpus_file = self._corpus_file(discovered)
        evolution = self._evolution = self._make_evolution(generator, discovered, greeted, corpus_file)
        search = Search(self._attempts, self._causes, evolution, partial(self._count, on_example))
        self._moves = {move.name: move for move in generator.moves}
        self.coverage.moves = len(generator.moves)
        try:
            await search.run(self._options.examples, deadline)
        finally:
            is_unfinished = self.coverage.examples != self._options.examples
            self.coverage.out_of_time = is_unfinished and time.monotonic() >= deadline
            self.coverage.moves_not_reached = [name for name in self._moves if name not in self._reached]
            if evolution.to_store():
                corpus.store(corpus_file, evolution.to_store())

    def results(self, options: list[str]) -> Results:
        config = self._project.config
        self.coverage.agent_runs = self._attempts.runs
        self.coverage.starts = {name: vars(start) for name, start in self._attempts.starts.items()}
        self.coverage.passed_over = self._causes.passed_over
        return Results(
            results=[*self._failed_greeting, *self._causes.found, *self._causes.flaky],
            reference=AgentInfo(name=config.reference),
            candidate=AgentInfo(name=config.candidate),
            options=options,
            coverage=self._line_coverage(),
        )

    def _line_coverage(self) -> summary.Coverage | None:
        if not (self._evolution and self.coverage.examples):
            return None
        config = self._project.config
        table = self._evolution.lines.table()
        return summary.summarize(table, summary.Tools(), (config.reference, config.candidate), {})

    @property
    def exit_status(self) -> int:
        coverage = self.coverage
        if any(result.verdict == "diverged" for result in self._causes.found):
            return 1
        if coverage.interrupted:
            return 130
        proved_little = not coverage.examples or coverage.set_aside.total() > coverage.examples / 2
        if proved_little or coverage.is_too_short or self._causes.flaky:
            return 3
        return 0

    async def _make_generator(self, discovered: DiscoveredApp) -> Generator:
        """Return the generator for these agents. Raise where the options or the safety checks allow none."""
        limits = discovered.pair.limits
        offered = discovered.offers[0].declared
        unknown = sorted({*limits.allow, *limits.values} - {"*", *offered})
        if unknown:
            name = unknown[0]
            raise ParityError(f'fuzz: the reference offers no tool "{name}". {suggestion(name, offered)}')

        toolbox = discovered.toolbox
        self.coverage.tools = [tool.name for tool in toolbox.tools]
        self.coverage.left_out = toolbox.left_out
        generator = Generator(
            toolbox,
            without={*limits.without, *self._options.without},
            bases=_adapt_bases(self._options.bases, discovered),
            channels=[name for name, turn in _ANSWERING_TURNS.items() if self._attempts.can_drive(turn)],
            fit_answers=discovered.needs_fitted_answers,
            allow=self._options.allow,
        )
        reason = await self._attempts.why_unsafe(generator.scenario_with_every_tool())
        if reason:
            raise ParityError(f"Nothing is generated: {reason.text}.")
        return generator

    def _make_evolution(
        self, generator: Generator, discovered: DiscoveredApp, greeted: Attempt, corpus_file: Path
    ) -> Evolution:
        settings = [run.trace.request_params or {} for run in greeted.runs]
        dialects = {each.get("dialect") for each in settings}
        material = Material(
            Random(self._options.seed),
            generator.toolbox,
            generator.without,
            dialect=dialects.pop() if len(dialects) == 1 else None,
            streams=all(each.get("stream") for each in settings),
            words=CodeWords() if discovered.pair.can_change_nothing else None,
        )
        earlier = corpus.stored(corpus_file) if self._options.continues else []
        # A tool may have gone since.
        tools = {*generator.scenario_with_every_tool().tools, UNKNOWN_TOOL}
        playable = [scenario for scenario in earlier if scenario.tools <= tools]
        self.coverage.earlier_examples = len(playable)
        opening_lines, lines = (SuiteLines(self._project, [ALL_EXAMPLES]) for _ in range(2))
        return Evolution(Steering(generator, self._options.seed), material, (opening_lines, lines), playable)

    def _corpus_file(self, discovered: DiscoveredApp) -> Path:
        """An example is played again only under the limits under which it was made."""
        config = self._project.config
        pair = discovered.pair
        agents = [name.partition("@")[0] for name in (config.reference, config.candidate)]
        options = [sorted(self._options.without), to_plain_data(list(self._options.bases))]
        limits = [agents, to_plain_data(pair.limits), options, pair.is_sandboxed, pair.can_change_nothing]
        return state_folder(self._project.root) / "corpus" / f"{jsontext.digest(limits)}.json"

    async def _learn_known_causes(self) -> None:
        """Run what earlier campaigns saved and what waivers name, so as not to find it again."""
        files = self._known_scenarios()
        attempts = await self._attempts.pool.map(
            lambda file: self._attempts.run_cold(file.load(), file.name), files
        )
        for file, attempt in zip(files, attempts, strict=True):
            self._causes.learn(attempt, file.name, display_path(file.path) if file.loose else None)

    def _known_scenarios(self) -> list[ScenarioFile]:
        config = self._project.config
        root = self._project.root
        sources = [each for each in config.scenarios if each.startswith("pack:") or (root / each).exists()]
        suite = {file.path.resolve(): file for file in discover(sources, root)}

        known: dict[Path, ScenarioFile] = {}
        if self._options.out.is_dir():
            for file in discover([str(self._options.out)], Path.cwd()):
                path = file.path.resolve()
                # A scenario of the suite keeps its name there, which is the one that waivers use.
                known[path] = suite.get(path) or ScenarioFile(file.name, path, loose=True)
        patterns = [waiver.scenario for waiver in config.waivers if waiver.scenario != "*"]
        for path, file in suite.items():
            if any(matches(pattern, file.name) for pattern in patterns):
                known[path] = file
        return list(known.values())

    def _count(self, on_example: Callable[[str], None], attempt: Attempt, lesson: Lesson) -> None:
        """Add one example to `coverage`."""
        coverage = self.coverage
        coverage.examples += 1
        coverage.mutated += not (lesson.reached or lesson.not_reached)
        coverage.replies += sum(len(run.trace.requests or []) for run in attempt.runs)
        coverage.families.update({family for name in lesson.reached for family in self._moves[name].families})
        self._reached.update(lesson.reached)
        for run in attempt.runs:
            for refusal in run.trace.sandbox_refusals:
                coverage.refused.setdefault(str(refusal.tool), f"{refusal}. {refusal.remedy}")
        if attempt.judgement.verdict == "inconclusive":
            coverage.set_aside[str(attempt.judgement.reason_code)] += 1
        on_example(attempt.judgement.verdict)


def _adapt_bases(bases: Sequence[Scenario], discovered: DiscoveredApp) -> list[Scenario]:
    """Return the scenarios of `--from` with the calls that `parity run` would make on these agents.

    Those that still need a tool that the reference lacks are left out, since no example from them could
    prove anything.
    """
    playable = []
    lacking: set[str] = set()
    for base in bases:
        # Answers are fitted when an example is played, after the moves have added their own.
        adaptation = discovered.adapt(base.model_copy(update={"fit_answers": False}))
        adapted = base.adapted(adaptation)
        # A user's own calls may be to a tool that the agent offers only later in the run.
        is_as_the_user_wrote = adapted.origin == "user" and not adapted.own_tools
        missing = set() if is_as_the_user_wrote else discovered.lacking(adapted)
        if missing:
            lacking |= missing
        else:
            playable.append(adapted)
    if bases and not playable:
        names = sorted("one of its own" if name == ANY_TOOL else name for name in lacking)
        raise ParityError(
            f"fuzz: each scenario of --from needs a tool that the reference lacks or that may not be called:"
            f" {short_list(names)}. Name another scenario, map the tool in the config, or give --allow."
        )
    return playable
