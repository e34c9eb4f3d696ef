"""`traces/`: a reference's stored traces."""

from dataclasses import dataclass
from pathlib import Path

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.validation import parse_json, to_plain_data, validate
from parity.compare.judgement import Reason, ReasonCode
from parity.compare.migrations.baselines import as_recorded
from parity.compare.migrations.traces import with_secrets_hidden
from parity.config.agent import AgentConfig
from parity.config.project import ProjectFolder
from parity.generate.adaptation import is_out_of_date
from parity.run.process.environment import given_secrets
from parity.scenario.adaptation import Adaptation
from parity.scenario.model import Scenario
from parity.store.fingerprint import baseline_parts, changed_parts
from parity.trace.model import Trace

# The keys of `recorded_from` that are not parts of the fingerprint.
_VERSION = "agent version"
_ADAPTATION = "adapted steps"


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
    def secrets(self) -> list[str]:
        """The credentials that the reference is given."""
        return list(given_secrets(self.agent, self.project.root))

    @property
    def _folder_name(self) -> str:
        # A version may be a branch with a slash in its name.
        return self.name.replace("/", "%2F")

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def load(self, name: str) -> Trace | None:
        path = self.path(name)
        if not path.exists():
            return None
        try:
            return Trace.from_file(path)
        except ParityError as error:
            raise ParityError(
                f"{error}\nRestore that baseline, or delete it and run: parity record"
            ) from None

    def stamp(
        self, trace: Trace, scenario: Scenario, version: str | None, adaptation: Adaptation | None
    ) -> Trace:
        """Return the trace with a note of what it was recorded from."""
        recorded_from = baseline_parts(self.project, scenario)
        if version:
            recorded_from[_VERSION] = version
        if adaptation:
            recorded_from[_ADAPTATION] = jsontext.dumps(to_plain_data(adaptation))
        return trace.model_copy(update={"recorded_from": recorded_from})

    def why_stale(self, trace: Trace, scenario: Scenario) -> str | None:
        if trace.recorded_from is None or None in (trace.requests, trace.files):
            return "the baseline was not made by parity record"
        scenario = as_recorded(scenario, trace)
        parts = baseline_parts(self.project, scenario)
        differing = changed_parts(trace.recorded_from, parts)
        changed = [name for name in parts if name in differing]
        if not changed and is_out_of_date(recorded_adaptation(trace), scenario, self.project.config):
            changed = ['way the scenario adapts ("own_tools", "fit_answers", [fuzz] or "sandbox")']
        if not changed:
            return None
        return f"the {' and the '.join(changed)} changed since the baseline was recorded"

    def usable(self, name: str, scenario: Scenario) -> Trace | Reason:
        """Return the baseline, or why there is none to compare with."""
        trace = self.load(name)
        if trace is None:
            path = self._relative_path(name)
            return Reason(ReasonCode.NO_BASELINE, f"there is no baseline {path}. Make it with: parity record")
        why_stale = self.why_stale(trace, scenario)
        if why_stale:
            return Reason(
                ReasonCode.NO_BASELINE, f"{why_stale}. Renew it with: parity record, then parity review"
            )
        return with_secrets_hidden(trace, scenario.behaviour(), given_secrets(self.agent, self.project.root))

    def orphans(self, suite: set[str]) -> list[str]:
        """Return the paths of the baselines whose scenario is gone."""
        return [self._relative_path(name) for name in trace_names(self.folder) if name not in suite]

    def _relative_path(self, name: str) -> str:
        # Results are shared between machines, so their paths start at the project.
        return self.path(name).relative_to(self.project.root).as_posix()


def recorded_version(trace: Trace) -> str | None:
    return (trace.recorded_from or {}).get(_VERSION)


def recorded_adaptation(trace: Trace) -> Adaptation | None:
    text = (trace.recorded_from or {}).get(_ADAPTATION)
    if not text:
        return None
    source = f'"{_ADAPTATION}" in a baseline'
    return validate(Adaptation, parse_json(text, source), source)


def trace_names(folder: Path) -> list[str]:
    """Return the names of the scenarios that have a trace in the folder."""
    paths = [path.relative_to(folder) for path in folder.rglob("*.json") if not path.name.startswith(".")]
    return sorted(path.as_posix().removesuffix(".json") for path in paths)
