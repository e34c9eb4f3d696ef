"""The fingerprint: a digest of each thing that runs are made from, under a name that a message can show.

Whatever asks "has this changed?" takes its parts from here. `snapshot.py` reads the agents' parts from disk.

| Who asks | Which parts |
|---|---|
| `judge`, and the gate on its results | `Fingerprint.changes`, `scenario_parts`, `suite_parts` |
| Shards | the same, less what belongs to one machine |
| A stopped run that is continued | `Fingerprint.changes`, `Snapshot.reuse_key` |
| Reuse for a release, or an agent with `inputs` | `Snapshot.reuse_key` |
| A baseline | `baseline_parts` |
"""

from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path

from parity.base import Json, jsontext
from parity.base.storage import MB, read_text
from parity.base.validation import StrictModel, to_plain_data
from parity.config.project import ProjectFolder
from parity.scenario.model import Scenario
from parity.store.file_digests import EMPTY, STREAM, file_name, is_output
from parity.trace.masking import masks_stamp

# Digests by the name of what each is of.
Parts = dict[str, str]

# The keys that decide how a run is read into a trace. A change in the command is a change in the agent.
_READING_KEYS: tuple[str, ...] = (
    "side_calls",
    "final_text",
    "tool_error",
    "session",
    "probes",
    "ignore",
    "request",
    "answer",
)
_READING_KEYS += ("requests", "keep", "ignore_events")


class AgentParts(StrictModel):
    """What one agent is made of, beyond the project's files."""

    config: Parts = {}
    # Its `inputs`, and the code that its config names, where git ignores those or they lie elsewhere.
    files: Parts = {}
    # Its interpreter, its libraries and its install, which differ from one machine to the next.
    machine: Parts = {}
    uses_project: bool = True


class Fingerprint(StrictModel):
    # Every file that git does not ignore, less parity's own and those that agents write.
    project: Parts = {}
    agents: dict[str, AgentParts] = {}
    # The config and the scenarios, in results that the gate is to decide on later.
    suite: Parts = {}

    def changes(self, now: "Fingerprint", agent: str | None = None) -> list[str]:
        """Return the names of the parts that differ in `now`, for one agent or for all."""
        changed = []
        for name in [agent] if agent else self.agents:
            changed += changed_parts(self._parts(name), now._parts(name))
        return list(dict.fromkeys(changed))

    def digest(self, agent: str) -> str:
        """Return one digest of all that the agent is made of."""
        parts = self._parts(agent)
        return jsontext.digest({name: digest for name, digest in parts.items() if not is_output(digest)})

    def portable(self) -> "Fingerprint":
        """Return the parts that are the same on every machine with this checkout."""
        agents = {name: parts.model_copy(update={"machine": {}}) for name, parts in self.agents.items()}
        return self.model_copy(update={"agents": agents})

    def content_files(self, agent: str) -> list[str]:
        """Return the names of the agent's parts, less the files that may be or become parity's output."""
        parts = self._parts(agent)
        return [name for name, digest in parts.items() if digest != EMPTY and not is_output(digest)]

    def _parts(self, agent: str) -> Parts:
        own = self.agents.get(agent, AgentParts())
        project = self.project if own.uses_project else {}
        return own.config | project | own.files | own.machine


def changed_parts(before: Parts, now: Parts) -> list[str]:
    """Return the names of the parts that were edited, added or removed."""
    names = {name for name, _ in before.items() ^ now.items()}
    return sorted(name for name in names if not _is_redirected_output(before.get(name), now.get(name)))


def _is_redirected_output(before: str | None, now: str | None) -> bool:
    """Return whether a file differs only because the user sent parity's output there."""
    if before == STREAM or is_output(now):
        return True
    # `tee` empties the file before parity starts.
    return is_output(before) and now in (None, EMPTY)


def scenario_parts(project: ProjectFolder, scenario: Scenario, stored_files: Iterable[Path]) -> Parts:
    """Return all but the agents that bears on a run. `stored_files` are the cassette and the baseline."""
    parts = {
        "the scenario": jsontext.digest([scenario.behaviour(), scenario.tier]),
        "the services": services_digest(project),
    }
    return parts | _stored_parts(project, stored_files)


def suite_parts(
    project: ProjectFolder, scenarios: Mapping[str, Scenario], stored_files: Iterable[Path]
) -> Parts:
    """Return all but the agents that decides the verdicts. It holds nothing of the machine."""
    config = project.config
    waivers = [to_plain_data(waiver) | {"expires": str(waiver.expires)} for waiver in config.waivers]
    parts = {
        "the version of parity": version("agent-parity"),
        "the config": jsontext.digest(to_plain_data(config) | {"waivers": waivers}),
        "the services": services_digest(project),
    }
    for name, scenario in scenarios.items():
        parts[f"the scenario {name}"] = jsontext.digest(to_plain_data(scenario))
    return parts | _stored_parts(project, stored_files)


def baseline_parts(project: ProjectFolder, scenario: Scenario) -> Parts:
    """Return what a baseline is recorded from. Users' baselines hold these names and digests."""
    config = project.config
    agent = to_plain_data(config.agents[config.reference])
    parts = {"services": services_digest(project)} if config.services else {}
    return parts | {
        "scenario": jsontext.digest(scenario.behaviour()),
        **masks_stamp(config.masks),
        "tool mapping": jsontext.digest(agent.get("tools")),
        "reading of the agent": jsontext.digest({key: agent[key] for key in _READING_KEYS if key in agent}),
    }


def _stored_parts(project: ProjectFolder, paths: Iterable[Path]) -> Parts:
    """Digest the files as text, so that a checkout's line endings do not count."""
    return {
        file_name(project.root, path): jsontext.digest(read_text(path, max_bytes=256 * MB))
        for path in paths
        if path.is_file()
    }


def services_digest(project: ProjectFolder) -> str:
    """Digest the services. Which server holds a database does not bear on a run, nor does the real one."""
    described: dict[str, Json] = {}
    for name, service in project.config.services.items():
        keys = to_plain_data(service.model_copy(update={"upstream": None})) | {"url": None}
        described[name] = [keys, service.read_file(project.root).replace("\r\n", "\n")]
    return jsontext.digest(described)
