"""One search for all the causes of a run. Each version is installed once, and asked about every cause."""

from collections.abc import Callable
from dataclasses import dataclass, field

from parity.base.errors import ParityError
from parity.base.printable_text import counted
from parity.bisect.search import BinarySearch
from parity.bisect.version_range import VersionRange
from parity.compare.causes import Cause, Occurrence, find_causes
from parity.compare.evidence import reached_model
from parity.compare.facets.shared import Role
from parity.compare.judgement import PASSING, Judgement
from parity.store.cassettes.folder import CassetteFolder
from parity.suite.plan import Plan
from parity.suite.pool import Pool
from parity.suite.results import Results
from parity.suite.sides import Sides
from parity.suite.trial import Trial


@dataclass
class CauseSearch:
    """The search for one cause, which is looked for in the scenario of its example."""

    cause: Cause
    search: BinarySearch
    # Versions that lack the cause, but differ in that scenario in another way, which might hide it.
    doubtful: set[int] = field(default_factory=set)

    @property
    def scenario(self) -> str:
        return self.cause.example.scenario

    @property
    def may_be_hidden_before(self) -> bool:
        """Whether the last version without the cause may only have hidden it."""
        return self.search.last_good in self.doubtful


class Bisection:
    def __init__(self, versions: VersionRange, plan: Plan, results: Results) -> None:
        self.versions = versions
        newest = len(versions.pins) - 1
        self.cause_searches = [CauseSearch(cause, BinarySearch(0, newest)) for cause in results.causes]
        self.tried: list[int] = []
        # By version, why it could not tell.
        self.skip_reasons: dict[int, str] = {}
        self._scenarios = {entry.name: entry.scenario for entry in plan.entries}
        self._known_causes = {each.edit.cause for cause in results.causes for each in cause.occurrences}

    async def run(self, pool: Pool, on_step: Callable[[str, str], object]) -> None:
        """Search for every cause. `on_step` is given the outcome and the name of each version tried."""
        for target in self.cause_searches:
            while (index := target.search.next()) is not None:
                answers = await self._try_version(index, pool)
                if all(answer is None for answer in answers):
                    outcome = "cannot tell"
                else:
                    outcome = f"has {answers.count(True)} of the {counted(len(answers), 'cause')} looked for"
                on_step(outcome, self.versions.version(index))

    async def _try_version(self, index: int, pool: Pool) -> list[bool | None]:
        """Ask one version about every cause whose search it can narrow, and return its answers."""
        self.tried.append(index)
        targets = [target for target in self.cause_searches if target.search.needs(index)]
        scenarios = list(dict.fromkeys(target.scenario for target in targets))
        answers: list[bool | None] = []
        try:
            played = await self._play(index, scenarios, pool)
        except ParityError as error:
            self.skip_reasons[index] = str(error)
            answers = [None] * len(targets)
        else:
            for target in targets:
                trial, judgement = played[target.scenario]
                answers.append(self._shows_cause(target, index, trial, judgement))
        for target, shows in zip(targets, answers, strict=True):
            target.search.record(index, shows)
        return answers

    async def _play(self, index: int, names: list[str], pool: Pool) -> dict[str, tuple[Trial, Judgement]]:
        """Play these scenarios with one version as the candidate."""
        project = self.versions.project.with_agents(None, self.versions.agent(index))
        config = project.config
        reference = pool.runner(project, config.reference)
        candidate = pool.runner(project, config.candidate)
        sides = Sides(pool, config, reference, candidate, CassetteFolder(project))
        trials = [Trial(sides, name, self._scenarios[name]) for name in names]
        judgements = await pool.map(Trial.play, trials)
        return {
            name: (trial, judgement) for name, trial, judgement in zip(names, trials, judgements, strict=True)
        }

    def _shows_cause(
        self, target: CauseSearch, index: int, trial: Trial, judgement: Judgement
    ) -> bool | None:
        """Return whether a version shows a cause, or None if it cannot tell."""
        occurrences = []
        for cause in find_causes({target.scenario: judgement.findings}):
            occurrences += cause.occurrences
        has_cause = any(_has_same_cause(each, target.cause.example) for each in occurrences)
        if has_cause and judgement.verdict == "diverged":
            return True

        unknown = [each for each in occurrences if each.edit.cause not in self._known_causes]
        run = trial.shown(Role.CANDIDATE)
        if judgement.verdict not in (*PASSING, "diverged"):
            reason = f"{target.scenario} is {judgement.verdict} there"
        elif unknown and run and not reached_model(run.trace):
            reason = "it does not reach the model"
        elif any(each.is_in_ending for each in unknown):
            reason = f"it ends {target.scenario} in a way of its own"
        else:
            if unknown:
                target.doubtful.add(index)
            return False
        self.skip_reasons.setdefault(index, reason)
        return None


def _has_same_cause(one: Occurrence, other: Occurrence) -> bool:
    return one.edit.id == other.edit.id or one.edit.cause == other.edit.cause
