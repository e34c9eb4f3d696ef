"""What a stored run was made from. With its traces, that is all that judging it again takes."""

from parity.base import jsontext
from parity.base.storage import MB, read_text
from parity.base.userfile import Strict
from parity.compare.facets.shared import Role
from parity.config.project import ProjectFolder
from parity.config.services import services_digest
from parity.scenario.adapting import Adaptation
from parity.scenario.model import Scenario
from parity.store.baselines import Baselines
from parity.store.cassettes.folder import Cassettes
from parity.suite.results import Used
from parity.trace.model import RunMetadata


class StoredRun(Strict):
    # That of its folder.
    name: str
    aside: RunMetadata = RunMetadata()
    void: str | None = None
    stderr: str = ""


class ScenarioOrigin(Strict):
    """Of one scenario's result."""

    inputs: str
    # Each side's runs, in the order in which they were judged.
    runs: dict[Role, list[StoredRun]] = {}
    unplayed: list[str] = []
    usage: Used = Used()
    seconds: float = 0
    adaptation: Adaptation | None = None


class Origins(Strict):
    # By agent.
    builds: dict[str, str] = {}
    ignore: list[str] = []
    scenarios: dict[str, ScenarioOrigin] = {}


def stored_inputs(project: ProjectFolder, name: str, *, baseline: bool) -> list[str]:
    """The scenario's cassette and baseline, as far as it has them."""
    paths = [Cassettes(project).path(name), *([Baselines(project).path(name)] if baseline else [])]
    return [read_text(path, max_bytes=256 * MB) for path in paths if path.is_file()]


def scenario_inputs(project: ProjectFolder, name: str, scenario: Scenario, *, baseline: bool) -> str:
    """A digest of all but the agents that bears on a run of it."""
    services = services_digest(project.config.services, project.root)
    stored = stored_inputs(project, name, baseline=baseline)
    return jsontext.digest([scenario.behaviour(), scenario.tier, services, stored])


def ignored(project: ProjectFolder) -> list[str]:
    return sorted({each for agent in project.config.pair for each in agent.ignore})
