"""Looks up the scenario and the agent that a request names. A name is never used as a path."""

from dataclasses import dataclass
from pathlib import Path

from parity.base import Json, jsontext
from parity.base.errors import suggestion
from parity.base.storage import MB
from parity.base.validation import validate
from parity.config.agent import AgentConfig
from parity.config.project import FILE_NAME, ProjectFolder, Rules, load_project
from parity.scenario.loading import ScenarioFile, discover
from parity.scenario.model import Scenario
from parity.server.refusal import Refusal, refused_as

# Limits on a scenario that is sent in a request, since one costs far more to set up and to stream than to
# send. The project's own scenarios have no such limits.
_MAX_INLINE_CHARACTERS = MB
_MAX_INLINE_FILES = 1000
_MAX_INLINE_PATH = 255


@dataclass(frozen=True)
class ProjectLookup:
    """The project as one request sees it."""

    # None if the server was started outside a project.
    _project: ProjectFolder | None

    @classmethod
    def load(cls, config_path: Path | None) -> "ProjectLookup":
        """Read the config. Each request does so, and so no verdict goes by a config that has been edited."""
        with refused_as("project"):
            return cls(load_project(config_path) if config_path else None)

    @property
    def project(self) -> ProjectFolder:
        """The project. Raises Refusal if there is none."""
        if self._project is None:
            raise Refusal(
                "not_found",
                f"The service was started where there is no {FILE_NAME}, "
                "so it has no named scenarios, agents, baselines or report.",
            )
        return self._project

    @property
    def root(self) -> Path:
        return self._project.root if self._project else Path.cwd()

    @property
    def rules(self) -> Rules:
        return self._project.config if self._project else Rules()

    def scenarios(self) -> dict[str, Scenario]:
        if self._project is None:
            return {}
        with refused_as("project"):
            return {name: file.load() for name, file in self._scenario_files().items()}

    def scenario(self, name_or_document: Json) -> Scenario:
        """Return the project's scenario of that name, or the scenario that the request spells out."""
        if not isinstance(name_or_document, str):
            return _load_inline_scenario(name_or_document)
        name = name_or_document
        with refused_as("project"):
            files = self._scenario_files()
            if name not in files:
                raise _unknown_name("scenario", name, list(files))
            return files[name].load()

    def agent(self, name: str | None) -> AgentConfig | None:
        if name is None:
            return None
        agents = self.project.config.agents
        if name not in agents:
            raise _unknown_name("agent", name, list(agents))
        return agents[name]

    def _scenario_files(self) -> dict[str, ScenarioFile]:
        return {file.name: file for file in discover(self.project.config.scenarios, self.project.root)}


def _unknown_name(kind: str, name: str, known: list[str]) -> Refusal:
    name = name[:200]
    return Refusal("not_found", f'The project has no {kind} "{name}". {suggestion(name, known)}')


def _load_inline_scenario(document: Json) -> Scenario:
    if not isinstance(document, dict):
        raise Refusal("invalid", "scenario: expected the name of a scenario, or its keys and values.")
    # This comes first, because validation already compiles a probe's SQL.
    forbidden = _forbidden_inline_content(document)
    if forbidden:
        raise Refusal(
            "invalid", f"scenario: one sent in a request cannot have {forbidden}. Keep it in the project."
        )
    with refused_as("invalid"):
        return validate(Scenario, document, "scenario")


def _forbidden_inline_content(document: dict[str, Json]) -> str | None:
    """Describe the first thing in the scenario that only the project's scenarios may have, if any."""
    if document.get("probes"):
        return "probes, which run globs, queries and commands"
    if document.get("setup"):
        return "setup, which runs commands"
    if len(jsontext.dumps(document)) > _MAX_INLINE_CHARACTERS:
        return f"more than {_MAX_INLINE_CHARACTERS // MB} MB"
    files = document["files"] if isinstance(document.get("files"), dict) else {}
    if len(files) > _MAX_INLINE_FILES:
        return f"more than {_MAX_INLINE_FILES:,} files"
    if any(len(path) > _MAX_INLINE_PATH for path in files):
        return f"a path of more than {_MAX_INLINE_PATH} characters"
    return None
