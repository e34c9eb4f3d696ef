"""What a request's scenario and agent stand for. A name is looked up, and is never used as a path."""

from dataclasses import dataclass
from pathlib import Path

from parity.base import Json, jsontext
from parity.base.errors import suggestion
from parity.base.storage import MB
from parity.base.userfile import validate
from parity.config.agent import AgentConfig
from parity.config.project import FILE_NAME, ProjectFolder, Rules, load_project
from parity.scenario.loading import ScenarioFile, discover
from parity.scenario.model import Scenario
from parity.server.refusal import Refusal, refused_as

# A scenario costs far more to set up and to stream than to send. The project's own have no such limits.
_MAX_INLINE_CHARACTERS = MB
_MAX_INLINE_FILES = 1000
_MAX_INLINE_PATH = 255


@dataclass(frozen=True)
class Catalog:
    """The project as one request sees it."""

    found: ProjectFolder | None

    @classmethod
    def load(cls, config: Path | None) -> "Catalog":
        """Read anew for each request, so that no verdict goes by a config that has since been edited."""
        with refused_as("project"):
            return cls(load_project(config) if config else None)

    @property
    def project(self) -> ProjectFolder:
        if self.found is None:
            raise Refusal(
                "not_found",
                f"The service was started where there is no {FILE_NAME}, "
                "so it has no named scenarios, agents, baselines or report.",
            )
        return self.found

    @property
    def root(self) -> Path:
        return self.found.root if self.found else Path.cwd()

    @property
    def rules(self) -> Rules:
        return self.found.config if self.found else Rules()

    def scenarios(self) -> dict[str, Scenario]:
        with refused_as("project"):
            return {name: file.load() for name, file in self._files().items()} if self.found else {}

    def scenario(self, given: Json) -> Scenario:
        if not isinstance(given, str):
            return _inline(given)
        with refused_as("project"):
            files = self._files()
            if given not in files:
                raise _unknown("scenario", given, list(files))
            return files[given].load()

    def agent(self, name: str | None) -> AgentConfig | None:
        if name is None:
            return None
        agents = self.project.config.agents
        if name not in agents:
            raise _unknown("agent", name, list(agents))
        return agents[name]

    def _files(self) -> dict[str, ScenarioFile]:
        return {file.name: file for file in discover(self.project.config.scenarios, self.project.root)}


def _unknown(kind: str, name: str, known: list[str]) -> Refusal:
    return Refusal("not_found", f'The project has no {kind} "{name[:200]}". {suggestion(name[:200], known)}')


def _inline(document: Json) -> Scenario:
    if not isinstance(document, dict):
        raise Refusal("invalid", "scenario: expected the name of a scenario, or its keys and values.")
    # Before it is validated, which already compiles a probe's SQL.
    if excess := _excess(document):
        raise Refusal(
            "invalid", f"scenario: one sent in a request cannot have {excess}. Keep it in the project."
        )
    with refused_as("invalid"):
        return validate(Scenario, document, "scenario")


def _excess(document: dict[str, Json]) -> str | None:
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
