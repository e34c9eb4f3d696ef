"""The line table of a suite, gathered as its scenarios finish."""

from collections.abc import Mapping
from dataclasses import replace

from parity.base.secret_masking import Secrets
from parity.compare.facets.shared import Role
from parity.config.project import ProjectFolder
from parity.coverage.aim import Aim
from parity.coverage.collector import LineCollector
from parity.coverage.table import LineTable
from parity.run.process.environment import given_secrets
from parity.run.process.tracers.hits import Hits
from parity.run.process.tracers.watch import watch_for
from parity.run.runner import Runner


def watching_the_change(reference: Runner, candidate: Runner) -> tuple[Runner, Runner]:
    """Return the runners, told to trace what may differ between the two."""
    watch = watch_for(reference.layout, candidate.layout)
    return replace(reference, watch=watch), replace(candidate, watch=watch)


class SuiteLines:
    def __init__(self, project: ProjectFolder, scenarios: list[str], *, baseline: bool = False) -> None:
        self._project = project
        self._from_baseline = baseline
        config = project.config
        is_one_agent = config.reference.partition("@")[0] == config.candidate.partition("@")[0]
        self._collector = LineCollector(scenarios, project.root, is_one_agent=is_one_agent)

    def add(self, scenario: str, role: Role, hits: Hits, sources: Mapping[str, bytes] | None = None) -> None:
        self._collector.add(scenario, role, hits, sources or {})

    def table(self) -> LineTable:
        agents = zip(Role, self._project.config.pair, strict=True)
        untraced = {role: "it has coverage = false" for role, agent in agents if not agent.coverage}
        if self._from_baseline:
            untraced[Role.REFERENCE] = "baselines stood in for it"
        return self._collector.table(untraced, self._secrets())

    def aim(self) -> Aim:
        return self._collector.aim(self._secrets())

    def _secrets(self) -> Secrets:
        project = self._project
        return Secrets(each for agent in project.config.pair for each in given_secrets(agent, project.root))
