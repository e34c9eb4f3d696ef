"""A fuzz campaign: learn the tools, try examples until the budget is spent, and play a few of them cold."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

from hypothesis.configuration import set_hypothesis_home_dir

from parity.base import jsontext
from parity.base.errors import ParityError, suggestion
from parity.base.event_loops import gather_or_cancel
from parity.base.printable_text import counted
from parity.base.storage import display_path
from parity.base.validation import to_plain_data
from parity.compare.facets.shared import Role
from parity.config.project import ProjectFolder
from parity.fuzz import corpus
from parity.fuzz.attempts import Attempt, Attempts
from parity.fuzz.backlog import Backlog
from parity.fuzz.causes import Causes
from parity.fuzz.cover import Cover
from parity.fuzz.erratic_tools import without_tools
from parity.fuzz.evolution import ALL_EXAMPLES, Drawn, Evolution
from parity.fuzz.overdue import play_overdue
from parity.fuzz.search import Search
from parity.fuzz.sources import known_scenarios, seed_scenarios
from parity.fuzz.stored_run import store_run
from parity.fuzz.tally import Tally
from parity.generate.adaptation import DiscoveredApp
from parity.generate.code_words import CodeWords
from parity.generate.generator import Generator
from parity.generate.material import Channel, Material
from parity.generate.seeds import adapted_bases, examples_from, suits
from parity.generate.toolboxes import Toolboxes
from parity.scenario.enums import Family
from parity.scenario.model import InputLine, Scenario, Turn
from parity.store.snapshot import Snapshot
from parity.store.state_folder import state_folder
from parity.suite.execute import result_of
from parity.suite.lines import SuiteLines
from parity.suite.pool import Pool
from parity.suite.results import AgentInfo, Result, Results
from parity.suite.throttle import usable_cores

# The calls of the scenario on which a quick start is compared with a cold one.
_PROBE_CALLS = 6
# The end of --max-time is kept for cold runs. It is as long as the cover should take, within these shares.
_LEAST_KEPT = 0.15
_MOST_KEPT = 0.3
# This much of it may go to shrinking.
_SHRINK_SHARE = 0.4
# The cover gets one example for so many that were tried, up to a limit.
_EXAMPLES_FOR_ONE_OF_THE_COVER = 25
_LARGEST_COVER = 12
# The estimate of its time counts on no more, however many cores there are.
_MOST_COLD_EXAMPLES_AT_ONCE = 4
# Examples that have not ended with the search are played cold, the oldest first.
_MOST_OVERDUE = 3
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
    # Whether it ends before its time, once nothing new comes.
    until_exhausted: bool = False
    # The folder for a cover of all branches, if the user wants that as a suite.
    suite_folder: Path | None = None


@dataclass(frozen=True)
class Outcome:
    # What is stored as the last run, the cover included.
    results: Results
    # One result for each cause, with its file.
    reported: list[Result]
    tally: Tally

    @property
    def exit_status(self) -> int:
        verdicts = {result.verdict for result in (*self.results.results, *self.reported)}
        if "diverged" in verdicts:
            return 1
        if self.tally.interrupted:
            return 130
        return 3 if self.tally.proved_little or "flaky" in verdicts or self.results.coverage_gap else 0


class Campaign:
    def __init__(self, project: ProjectFolder, options: Options, pool: Pool) -> None:
        self.tally = Tally(options.seed)
        self._project = project
        self._options = options
        state = state_folder(project.root)
        # Hypothesis would otherwise leave its caches in the current folder.
        set_hypothesis_home_dir(state / "hypothesis")
        self._attempts = Attempts(project, pool, f"{options.out.name}/new")
        self._snapshot = Snapshot(
            project, dict.fromkeys([project.config.reference, project.config.candidate])
        )
        self._causes = Causes(self._attempts, options.out, state / "flaky")
        self._backlog = Backlog(self._causes)
        self._cover = Cover(self._attempts, self._causes, options.suite_folder, state / "examples")
        self._start = time.monotonic()
        self._end_of_search = math.inf
        self._overdue: list[Scenario] = []
        # Holds the greeting's result if the reference could not even play that.
        self._failed_greeting: list[Result] = []
        # Words on how far it has got.
        self.status = "starting the agents"

    async def run(self, on_example: Callable[[str], None]) -> None:
        """Run the campaign. `finish` gives its outcome, also after an interrupt."""
        async with self._attempts.pool:
            try:
                async with asyncio.timeout(self._options.max_time) as time_limit:
                    await self._run(on_example, time_limit)
            except TimeoutError:
                self.tally.out_of_time = True
            finally:
                self._backlog.keep_as_it_is()
                await self._attempts.close()

    async def finish(self, options: list[str]) -> Outcome:
        """Store the cold runs as the last run. `options` are the words that a rerun needs."""
        tally = self.tally
        tally.agent_runs = self._attempts.runs
        tally.starts = {name: vars(start) for name, start in self._attempts.starts.items()}
        tally.passed_over = self._causes.passed_over
        tally.erratic_tools = sorted(self._causes.erratic_tools)
        tally.cover = sorted(display_path(each.path) for each in self._cover.saved)
        findings = [*self._causes.found, *self._causes.flaky]
        saved = [*findings, *self._cover.saved]
        if not saved:
            config = self._project.config
            reference, candidate = (AgentInfo(name=name) for name in (config.reference, config.candidate))
            results = Results(
                results=self._failed_greeting, reference=reference, candidate=candidate, options=options
            )
            return Outcome(results, self._failed_greeting, tally)
        results, in_order = await store_run(self._project, self._attempts, self._snapshot, saved, options)
        reported = [
            result.model_copy(update={"file": display_path(each.path)})
            for each, result in zip(findings, in_order, strict=False)
        ]
        return Outcome(results, reported, tally)

    async def _run(self, on_example: Callable[[str], None], time_limit: asyncio.Timeout) -> None:
        discovered, greeting = await self._attempts.greet(self._options.allow)
        self._plan_time(self._attempts.cold_seconds)
        failure = greeting.judge.judge_reference(greeting.evidence(Role.REFERENCE))
        if failure:
            self._failed_greeting.append(result_of(greeting, failure))
            return
        generator = await self._make_generator(discovered)
        probe = generator.plain_calls(_PROBE_CALLS)
        greeted = await self._attempts.start_workers(probe, self._options.examples)
        await self._learn_known_causes()

        corpus_file = self._corpus_file(discovered)
        evolution = self._make_evolution(generator, discovered, greeted, corpus_file)
        if self._options.suite_folder:
            # Half a suite would pass for a whole one. The search and the shrinking keep to their own times.
            time_limit.reschedule(None)

        await gather_or_cancel(
            self._search(evolution, corpus_file, on_example), self._backlog.examine_in_order()
        )
        # New differences have come first, since one that is not confirmed in time counts only as flaky.
        await gather_or_cancel(self._play_cover(evolution), *map(self._play_overdue, self._overdue))
        await self._backlog.examine_the_rest()

    async def _search(
        self, evolution: Evolution, corpus_file: Path, on_example: Callable[[str], None]
    ) -> None:
        options = self._options
        deadline = self._end_of_search
        search = Search(self._attempts, self._backlog, evolution, partial(self._count, evolution, on_example))
        try:
            await search.run(options.examples, deadline, until_exhausted=options.until_exhausted)
        finally:
            self.status = f"{counted(self.tally.examples, 'example')} tried, confirming with cold starts"
            self._overdue = search.overdue()[:_MOST_OVERDUE]
            self.tally.is_cover_whole = False
            self.tally.hangs_at_interrupts = search.hangs_at_interrupts
            self.tally.out_of_time = self.tally.examples != options.examples and time.monotonic() >= deadline
            if evolution.to_store():
                corpus.store(corpus_file, evolution.to_store())
        self.tally.found_nothing_new = options.until_exhausted and not self.tally.out_of_time

    async def _play_cover(self, evolution: Evolution) -> None:
        most = None
        if not self._options.suite_folder:
            most = min(1 + self.tally.examples // _EXAMPLES_FOR_ONE_OF_THE_COVER, _LARGEST_COVER)
        scenarios = [without_tools(each, self._causes.erratic_tools) for each in await evolution.cover(most)]
        await self._cover.play([each for each in scenarios if each], self._backlog.put_off)
        self.tally.is_cover_whole = True

    async def _play_overdue(self, scenario: Scenario) -> None:
        self._backlog.put_off(await play_overdue(scenario, self._attempts, self._causes))

    def _plan_time(self, cold_seconds: float) -> None:
        total = self._options.max_time
        if total:
            examples_at_once = min(usable_cores() / len(Role), _MOST_COLD_EXAMPLES_AT_ONCE)
            for_cover = _LARGEST_COVER * cold_seconds / examples_at_once
            kept = min(max(for_cover, _LEAST_KEPT * total), _MOST_KEPT * total)
            self._end_of_search = self._start + total - kept
            self._causes.deadline = self._end_of_search + _SHRINK_SHARE * kept

    async def _make_generator(self, discovered: DiscoveredApp) -> Generator:
        """Return the generator for these agents. Raise where the options or the safety checks allow none."""
        limits = discovered.pair.limits
        offered = discovered.offers[0].declared
        unknown = sorted({*limits.allow, *limits.values} - {"*", *offered})
        if unknown:
            name = unknown[0]
            raise ParityError(f'fuzz: the reference offers no tool "{name}". {suggestion(name, offered)}')

        toolbox = discovered.toolbox
        self.tally.tools = [tool.name for tool in toolbox.tools]
        self.tally.left_out = toolbox.left_out
        material = Material(
            Random(self._options.seed),
            toolbox,
            without={*limits.without, *self._options.without},
            words=CodeWords() if discovered.pair.can_change_nothing else None,
            channels=[name for name, turn in _ANSWERING_TURNS.items() if self._attempts.can_drive(turn)],
            output=discovered.answer_schema,
        )
        bases = adapted_bases(self._options.bases, discovered)
        generator = Generator(material, bases, discovered.needs_fitted_answers, self._options.allow)
        reason = await self._attempts.why_unplayable(generator.scenario_with_every_tool())
        if reason:
            raise ParityError(f"Nothing is generated: {reason.text}.")
        return generator

    def _make_evolution(
        self, generator: Generator, discovered: DiscoveredApp, greeted: Attempt, corpus_file: Path
    ) -> Evolution:
        settings = [run.trace.request_params or {} for run in greeted.runs]
        dialects = {each.get("dialect") for each in settings}
        material = replace(
            generator.material,
            dialect=next(iter(dialects)) if len(dialects) == 1 else None,
            has_two_dialects=len(dialects) != 1,
            streams=all(each.get("stream") for each in settings),
        )
        earlier = corpus.stored(corpus_file) if self._options.continues else []
        self.tally.earlier_examples = len(earlier)
        lines = SuiteLines(self._project, [ALL_EXAMPLES])
        toolboxes = Toolboxes(discovered.pair, material.toolbox, frozenset(discovered.offers[0].declared))
        return Evolution(
            replace(generator, material=material), toolboxes, lines, self._seeds(material), earlier
        )

    async def _seeds(self, material: Material) -> AsyncIterator[Scenario]:
        """Yield the examples that the suite, the pack and the map give, unless the user has named others."""
        allow = self._options.allow
        for seed in [] if self._options.bases else seed_scenarios(self._project):
            # A call that the user chose may do harm once it is repeated, reordered or given other values.
            if seed.origin != "built-in" and material.words is None:
                self.tally.unsafe_seeds += 1
            elif suits(seed, material):
                discovered = await self._attempts.discover_for(seed, allow)
                for example in examples_from(seed, discovered, material.without, allow):
                    if not await self._attempts.why_unplayable(example):
                        yield example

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
        files = known_scenarios(self._project, self._options.out)
        known = [(file, file.load()) for file in files]
        attempts = await self._attempts.pool.map(
            lambda each: self._attempts.run_cold(each[1], each[0].name), known
        )
        for (file, scenario), attempt in zip(known, attempts, strict=True):
            self._causes.learn(attempt, file.path, scenario)

    def _count(
        self, evolution: Evolution, on_example: Callable[[str], None], drawn: Drawn, attempt: Attempt
    ) -> None:
        tally = self.tally
        tally.count(attempt)
        tally.seeds += drawn.source == "seeds"
        tally.mutated += drawn.source == "corpus"

        rate = tally.examples / (time.monotonic() - self._start)
        branches, in_change = evolution.branch_counts
        words = [f"{counted(tally.examples, 'example')} at {rate:.1f} a second"]
        if branches:
            words.append(f"{branches:,} branches" + (f" ({in_change:,} in the change)" if in_change else ""))
        self.status = ", ".join([*words, counted(len(self._causes.found), "cause")])
        on_example(attempt.judgement.verdict)
