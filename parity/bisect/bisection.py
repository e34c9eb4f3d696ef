"""One search for all the causes of a run. Each version is installed once, and asked about every cause."""

from collections.abc import Callable
from dataclasses import dataclass, field

from parity.base.errors import ParityError
from parity.base.safe_text import counted
from parity.bisect.line import Line
from parity.bisect.search import Narrowing
from parity.compare.causes import Cause, Occurrence, find_causes
from parity.compare.evidence import reached_model
from parity.compare.facets.shared import Role
from parity.compare.facets.shared.facet import Harm
from parity.compare.judgement import PASSING, Judgement
from parity.store.cassettes.folder import Cassettes
from parity.suite.plan import Plan
from parity.suite.pool import Pool
from parity.suite.results import Results
from parity.suite.trial import Sides, Trial


@dataclass
class Trail:
    """What is known of one cause. It is looked for in the scenario of its example."""

    cause: Cause
    search: Narrowing
    # Versions that lack it, but differ there in a way of their own, which might hide it.
    doubtful: set[int] = field(default_factory=set)

    @property
    def scenario(self) -> str:
        return self.cause.example.scenario


class Bisection:
    def __init__(self, line: Line, plan: Plan, results: Results) -> None:
        self.line = line
        self.trails = [Trail(cause, Narrowing(0, len(line.pins) - 1)) for cause in results.causes]
        self.tried: list[int] = []
        # Why a version could not tell.
        self.passed_over: dict[int, str] = {}
        self._scenarios = {entry.name: entry.scenario for entry in plan.entries}
        self._known = {each.edit.cause for cause in results.causes for each in cause.occurrences}

    async def run(self, pool: Pool, on_step: Callable[[str, str], object]) -> None:
        for trail in self.trails:
            while (index := trail.search.next()) is not None:
                asked = [each for each in self.trails if each.search.needs(index)]
                self.tried.append(index)
                try:
                    trials = await self._play(index, [*dict.fromkeys(each.scenario for each in asked)], pool)
                except ParityError as error:
                    self.passed_over[index], trials = str(error), {}
                answers = [
                    self._shows(each, index, *trials[each.scenario]) if trials else None for each in asked
                ]
                for each, shows in zip(asked, answers, strict=True):
                    each.search.learn(index, shows)
                words = f"has {answers.count(True)} of the {counted(len(answers), 'cause')} looked for"
                on_step(words if {*answers} != {None} else "cannot tell", self.line.version(index))

    async def _play(self, index: int, names: list[str], pool: Pool) -> dict[str, tuple[Trial, Judgement]]:
        project = self.line.project.with_agents(None, self.line.agent(index))
        config = project.config
        runners = [pool.runner(project, name) for name in (config.reference, config.candidate)]
        sides = Sides(pool, config, runners[0], runners[1], Cassettes(project))
        trials = [Trial(sides, name, self._scenarios[name]) for name in names]
        return dict(zip(names, zip(trials, await pool.map(Trial.play, trials), strict=True), strict=True))

    def _shows(self, trail: Trail, index: int, trial: Trial, judgement: Judgement) -> bool | None:
        seen = [
            each for cause in find_causes({trail.scenario: judgement.findings}) for each in cause.occurrences
        ]
        if judgement.verdict == "diverged" and any(_is_same(each, trail.cause.example) for each in seen):
            return True
        strange = [each for each in seen if each.edit.cause not in self._known]
        run = trial.shown(Role.CANDIDATE)
        if judgement.verdict not in (*PASSING, "diverged"):
            why = f"{trail.scenario} is {judgement.verdict} there"
        elif strange and run and not reached_model(run.trace):
            why = "it does not reach the model"
        elif any(each.harm is Harm.ENDING for each in strange):
            why = f"it ends {trail.scenario} in a way of its own"
        else:
            if strange:
                trail.doubtful.add(index)
            return False
        self.passed_over.setdefault(index, why)
        return None


def _is_same(one: Occurrence, other: Occurrence) -> bool:
    return one.edit.id == other.edit.id or one.edit.cause == other.edit.cause
