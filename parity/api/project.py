"""`Project` and `load_project`: a `parity.toml` and its scenarios, used from Python."""

import asyncio
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from parity.api.agent import Agent
from parity.api.agent_comparison import start_comparison
from parity.api.arguments import ScenarioLike, resolve_scenario
from parity.api.comparison import Comparison
from parity.base.errors import require_known
from parity.base.event_loops import BackgroundTask
from parity.config import project as config
from parity.run.runner import Runner
from parity.scenario.loading import ScenarioFile, discover
from parity.scenario.model import Scenario
from parity.store.baselines import Baselines
from parity.store.cassettes.folder import CassetteFolder


class Project:
    """A `parity.toml` with its agents, scenarios, levels, masks and waivers. Get one from `load_project`."""

    def __init__(self, project: config.ProjectFolder) -> None:
        self._project = project
        self._loaded_scenarios: dict[str, Scenario] = {}

    @property
    def root(self) -> Path:
        """The folder that holds the config."""
        return self._project.root

    @property
    def reference(self) -> Agent:
        """The agent that shows the right behaviour."""
        return self.agent(self._project.config.reference)

    @property
    def candidate(self) -> Agent:
        """The agent that is checked against the reference."""
        return self.agent(self._project.config.candidate)

    @property
    def scenario_names(self) -> list[str]:
        """The names that `scenario` and `compare` accept, such as `"files/edit-keeps-crlf"`."""
        return list(self._scenario_files)

    def agent(self, name: str) -> Agent:
        """Return the agent of that name. It runs with the project's masks and services.

        Raises:
            ParityError: The project has no such agent.
        """
        project = self._project.with_versions([name])
        # On its own, an agent is what a scenario is adapted to.
        return Agent._from_runner(Runner.of(project, name), project.with_agents(name, name).config)

    def scenario(self, name: str) -> Scenario:
        """Return the scenario of that name.

        Raises:
            ParityError: The project has no such scenario, or its file is invalid.
        """
        require_known("scenario", [name], self._scenario_files)
        if name not in self._loaded_scenarios:
            self._loaded_scenarios[name] = self._scenario_files[name].load()
        return self._loaded_scenarios[name]

    def compare(
        self, scenario: ScenarioLike, *, candidate: Agent | None = None, baseline: bool = False
    ) -> Comparison:
        """Compare the project's two agents on one scenario, as `parity run` does.

        The project's levels, masks and waivers apply, and nothing is stored. The call blocks, and also works
        inside a running event loop.

        Args:
            scenario: The name of one of the project's scenarios. A `Scenario`, a dict of its keys and the
                `Path` of a scenario file work too. A string is always a name.
            candidate: An agent to check in the place of the project's candidate.
            baseline: Compare with the reference's recorded trace, and do not run the reference.
        """
        return self._start_comparison(scenario, candidate, baseline, loop=None).result()

    async def compare_async(
        self, scenario: ScenarioLike, *, candidate: Agent | None = None, baseline: bool = False
    ) -> Comparison:
        """Do the same as `compare` without blocking. An async function runs on the caller's event loop."""
        loop = asyncio.get_running_loop()
        return await self._start_comparison(scenario, candidate, baseline, loop).result_async()

    @cached_property
    def _scenario_files(self) -> Mapping[str, ScenarioFile]:
        return {file.name: file for file in discover(self._project.config.scenarios, self.root)}

    def _resolve_scenario(self, scenario: ScenarioLike) -> tuple[str, Scenario]:
        if isinstance(scenario, str):
            return scenario, self.scenario(scenario)
        # Waivers, baselines and cassettes go by name, so a scenario that this project loaded keeps its name.
        for name, loaded in self._loaded_scenarios.items():
            if loaded is scenario:
                return name, loaded
        return resolve_scenario(scenario)

    def _start_comparison(
        self,
        scenario: ScenarioLike,
        candidate: Agent | None,
        baseline: bool,
        loop: asyncio.AbstractEventLoop | None,
    ) -> BackgroundTask[Comparison]:
        name, scenario = self._resolve_scenario(scenario)
        reference = Baselines(self._project) if baseline else self.reference
        candidate = candidate or self.candidate
        cassettes = CassetteFolder(self._project)
        return start_comparison(reference, candidate, name, scenario, self._project.config, loop, cassettes)


def load_project(
    path: str | os.PathLike[str] | None = None, *, reference: str | None = None, candidate: str | None = None
) -> Project:
    """Load a project from its `parity.toml`.

    Args:
        path: The config file or its folder. The default is the `parity.toml` in the current folder or above.
        reference: The name of an agent to use in the place of the config's reference.
        candidate: The name of an agent to use in the place of the config's candidate.

    Raises:
        ParityError: There is no config, it is invalid, or it has no agent of a given name.
    """
    project = config.load_project(None if path is None else Path(path))
    return Project(project.with_agents(reference, candidate))
