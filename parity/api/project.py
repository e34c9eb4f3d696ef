"""`Project` and `load_project`."""

import asyncio
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from parity.api import pairs
from parity.api.agent import Agent
from parity.api.arguments import ScenarioLike, named_scenario
from parity.api.comparison import Comparison
from parity.base.errors import require_known
from parity.base.event_loops import Background
from parity.config import project as config
from parity.run.runner import Runner
from parity.scenario.loading import ScenarioFile, discover
from parity.scenario.model import Scenario
from parity.store.baselines import Baselines
from parity.store.cassettes.folder import Cassettes


class Project:
    """A `parity.toml` with its agents, scenarios, levels, masks and waivers. Get one from `load_project`."""

    def __init__(self, project: config.ProjectFolder) -> None:
        self._project = project
        self._loaded: dict[str, Scenario] = {}

    @property
    def root(self) -> Path:
        return self._project.root

    @property
    def reference(self) -> Agent:
        return self.agent(self._project.config.reference)

    @property
    def candidate(self) -> Agent:
        return self.agent(self._project.config.candidate)

    @property
    def scenario_names(self) -> list[str]:
        return list(self._files)

    def agent(self, name: str) -> Agent:
        return Agent._of(Runner.of(self._project.knowing([name]), name))

    def scenario(self, name: str) -> Scenario:
        require_known("scenario", [name], self._files)
        if name not in self._loaded:
            self._loaded[name] = self._files[name].load()
        return self._loaded[name]

    def compare(
        self, scenario: ScenarioLike, *, candidate: Agent | None = None, baseline: bool = False
    ) -> Comparison:
        """Judge one scenario, given by its name here, as `parity run` does. Nothing is stored."""
        return self._start(scenario, candidate, baseline, None).result()

    async def compare_async(
        self, scenario: ScenarioLike, *, candidate: Agent | None = None, baseline: bool = False
    ) -> Comparison:
        return await self._start(scenario, candidate, baseline, asyncio.get_running_loop()).result_async()

    @cached_property
    def _files(self) -> Mapping[str, ScenarioFile]:
        return {file.name: file for file in discover(self._project.config.scenarios, self.root)}

    def _start(
        self,
        scenario: ScenarioLike,
        candidate: Agent | None,
        baseline: bool,
        loop: asyncio.AbstractEventLoop | None,
    ) -> Background[Comparison]:
        # Waivers, baselines and cassettes go by the name.
        scenario = next((name for name, own in self._loaded.items() if own is scenario), scenario)
        named = (scenario, self.scenario(scenario)) if isinstance(scenario, str) else named_scenario(scenario)
        reference = Baselines(self._project) if baseline else self.reference
        rules, cassettes = self._project.config, Cassettes(self._project)
        return pairs.start(reference, candidate or self.candidate, *named, rules, loop, cassettes)


def load_project(
    path: str | os.PathLike[str] | None = None, *, reference: str | None = None, candidate: str | None = None
) -> Project:
    """`path` is a config or its folder; by default the `parity.toml` here or above."""
    return Project(
        config.load_project(None if path is None else Path(path)).with_agents(reference, candidate)
    )
