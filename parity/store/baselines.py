"""`traces/`: a reference's stored traces."""

from dataclasses import dataclass
from pathlib import Path

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.userfile import parse_json, plain, validate
from parity.compare.judgement import Reason, ReasonCode
from parity.compare.normalize import with_secrets_hidden
from parity.config.agent import AgentConfig
from parity.config.project import ProjectFolder
from parity.config.services import services_digest
from parity.generate.adaptation import is_out_of_date
from parity.run.process.environment import given_secrets
from parity.scenario.adapting import Adaptation
from parity.scenario.kinds import OWN_PREFIX
from parity.scenario.model import Scenario
from parity.trace.masking import masks_stamp
from parity.trace.model import Trace

_VERSION = "agent version"
_ADAPTATION = "adapted steps"
# What decides how a run is read into a trace. A change in the command is a change in the agent instead.
_READING = ("side_calls", "final_text", "tool_error", "session", "probes", "ignore", "request", "answer")


@dataclass(frozen=True)
class Baselines:
    project: ProjectFolder

    @property
    def name(self) -> str:
        return self.project.config.reference

    @property
    def agent(self) -> AgentConfig:
        return self.project.config.agents[self.name]

    @property
    def folder(self) -> Path:
        return self.project.root / "traces" / self._folder_name

    @property
    def proposed(self) -> Path:
        """The folder of changes that wait for review."""
        return self.project.root / ".parity" / "proposed" / self._folder_name

    @property
    def _folder_name(self) -> str:
        """A version may be a branch with a slash in its name."""
        return self.name.replace("/", "%2F")

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def load(self, name: str) -> Trace | None:
        try:
            return Trace.from_file(self.path(name)) if self.path(name).exists() else None
        except ParityError as error:
            raise ParityError(
                f"{error}\nRestore that baseline, or delete it and run: parity record"
            ) from None

    def stamp(
        self, trace: Trace, scenario: Scenario, version: str | None, adaptation: Adaptation | None
    ) -> Trace:
        more = {_VERSION: version, _ADAPTATION: adaptation and jsontext.dumps(plain(adaptation))}
        stamp = self._inputs(scenario) | {key: value for key, value in more.items() if value}
        return trace.model_copy(update={"recorded_from": stamp})

    def why_stale(self, trace: Trace, scenario: Scenario) -> str | None:
        if trace.recorded_from is None or None in (trace.requests, trace.files):
            return "the baseline was not made by parity record"
        scenario = as_recorded(scenario, trace)
        changed = [
            name for name, digest in self._inputs(scenario).items() if trace.recorded_from.get(name) != digest
        ]
        if not changed and is_out_of_date(recorded_adaptation(trace), scenario, self.project.config):
            changed = ['way the scenario adapts ("own_tools", "fit_answers", [fuzz] or "sandbox")']
        return f"the {' and the '.join(changed)} changed since the baseline was recorded" if changed else None

    def usable(self, name: str, scenario: Scenario) -> Trace | Reason:
        """The baseline, or why there is none to compare with."""
        trace = self.load(name)
        if trace is None:
            path = self._shown(name)
            return Reason(ReasonCode.NO_BASELINE, f"there is no baseline {path}. Make it with: parity record")
        if stale := self.why_stale(trace, scenario):
            return Reason(
                ReasonCode.NO_BASELINE, f"{stale}. Renew it with: parity record, then parity review"
            )
        return with_secrets_hidden(trace, scenario.behaviour(), given_secrets(self.agent, self.project.root))

    def orphans(self, suite: set[str]) -> list[str]:
        """Baselines whose scenario is gone."""
        return [self._shown(name) for name in trace_names(self.folder) if name not in suite]

    def _shown(self, name: str) -> str:
        """Results are shared between machines, so their paths start at the project."""
        return self.path(name).relative_to(self.project.root).as_posix()

    def _inputs(self, scenario: Scenario) -> dict[str, str]:
        agent, services = plain(self.agent), self.project.config.services
        return ({"services": services_digest(services, self.project.root)} if services else {}) | {
            "scenario": jsontext.digest(scenario.behaviour()),
            **masks_stamp(self.project.config.masks),
            "tool mapping": jsontext.digest(agent.get("tools")),
            "reading of the agent": jsontext.digest({key: agent[key] for key in _READING if key in agent}),
        }


def as_recorded(scenario: Scenario, baseline: Trace) -> Scenario:
    """The first baselines of built-in scenarios were recorded with no prefix to the files' names."""
    digest = (baseline.recorded_from or {}).get("scenario")
    if scenario.origin != "built-in" or digest == jsontext.digest(scenario.behaviour()):
        return scenario
    first = Scenario.model_validate(jsontext.loads(jsontext.dumps(plain(scenario)).replace(OWN_PREFIX, "")))
    return first if digest == jsontext.digest(first.behaviour()) else scenario


def recorded_version(trace: Trace) -> str | None:
    return (trace.recorded_from or {}).get(_VERSION)


def recorded_adaptation(trace: Trace) -> Adaptation | None:
    text, source = (trace.recorded_from or {}).get(_ADAPTATION), f'"{_ADAPTATION}" in a baseline'
    return validate(Adaptation, parse_json(text, source), source) if text else None


def trace_names(folder: Path) -> list[str]:
    paths = (path.relative_to(folder) for path in folder.rglob("*.json") if not path.name.startswith("."))
    return sorted(path.as_posix().removesuffix(".json") for path in paths)
