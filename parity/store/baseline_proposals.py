"""Changes to baselines that wait for review."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from parity.base.storage import write_atomically
from parity.scenario.loading import ScenarioFile, select
from parity.store.baselines import Baselines, trace_names
from parity.store.state_folder import state_folder
from parity.trace.model import Trace


@dataclass(frozen=True)
class Proposals:
    baselines: Baselines

    def names(self, wanted: Sequence[str] = ()) -> list[str]:
        """Return the scenarios that have a proposal and that `wanted` picks out. With no `wanted`, all."""
        files = [ScenarioFile(name, self._path(name)) for name in trace_names(self.baselines.proposed)]
        if not files:
            return []
        return [file.name for file in select(files, wanted) if not file.loose]

    def propose(self, name: str, trace: Trace) -> None:
        state_folder(self.baselines.project.root)
        write_atomically(self._path(name), trace.to_json())

    def load(self, name: str) -> Trace:
        return Trace.from_file(self._path(name))

    def accept(self, name: str, trace: Trace | None = None) -> None:
        """Make `trace`, or else the proposal, the scenario's baseline."""
        accepted = trace or self.load(name)
        write_atomically(self.baselines.path(name), accepted.to_json())
        self.reject(name)

    def reject(self, name: str) -> None:
        self._path(name).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        return self.baselines.proposed / f"{name}.json"
