"""Reads Harbor's Agent Trajectory Interchange Format (ATIF)."""

from collections.abc import Iterator
from pathlib import Path

from parity.base import Json
from parity.base.storage import display_path
from parity.base.validation import validate
from parity.config.profiles import profile_names
from parity.importers.formats.base import Importer
from parity.importers.formats.codex import unwrap_command_output
from parity.importers.message_parser import ATTACHMENT
from parity.importers.session import LoggedSession, LoggedTurn, SubAgent
from parity.importers.turn_builder import TurnBuilder
from parity.model.conversation import Item
from parity.trace.atif.files import Origin, load
from parity.trace.atif.format import Content, Trajectory


class Atif(Importer):
    name = "ATIF"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # The files that the current session has loaded. References may form a cycle.
        self._loaded: set[Path] = set()

    def accepts(self, document: Json) -> bool:
        return isinstance(document, dict) and str(document.get("schema_version")).startswith("ATIF")

    def read(self, document: Json) -> Iterator[LoggedSession]:
        trajectory = validate(Trajectory, document, display_path(self.path))
        self._loaded.clear()
        session = LoggedSession("", [])
        session.system, session.turns = self._read_trajectory(trajectory, session)
        agent = trajectory.agent
        if agent.name in profile_names():
            session.profile = agent.name
        if isinstance(agent.extra, dict) and isinstance(agent.extra.get("cwd"), str):
            session.folder = agent.extra["cwd"]
        if session.profile == "codex":
            for call in session.calls:
                unwrap_command_output(call)
        yield session

    def _read_trajectory(
        self, trajectory: Trajectory | None, session: LoggedSession
    ) -> tuple[str, list[LoggedTurn]]:
        """Return the instructions and turns of a trajectory and its continuations.

        Its sub-agents are added to the session.
        """
        builder = TurnBuilder()
        system = ""
        while trajectory:
            sub_trajectories = list(trajectory.subagent_trajectories or [])
            for step in trajectory.steps:
                if step.is_copied_context:
                    continue
                if step.source == "system":
                    system = system or _text_of(step.message)
                    continue
                builder.end_reply()
                builder.add([Item("user" if step.source == "user" else "assistant", _text_of(step.message))])
                builder.add(
                    Item("call", call.arguments, call_id=call.tool_call_id, name=call.function_name)
                    for call in step.tool_calls or []
                )
                results = step.observation.results if step.observation else []
                for result in results:
                    call_id = result.source_call_id or ""
                    builder.add_result(Item("result", _text_of(result.content), call_id=call_id))
                    for reference in result.subagent_trajectory_ref or []:
                        referenced = self._load_referenced(reference.trajectory_path, session)
                        if referenced:
                            sub_trajectories.append(referenced)
            for sub_trajectory in sub_trajectories:
                self._add_sub_agent(sub_trajectory, session)
            trajectory = self._load_referenced(trajectory.continued_trajectory_ref, session)
        return system, builder.finish()

    def _add_sub_agent(self, trajectory: Trajectory, session: LoggedSession) -> None:
        system, turns = self._read_trajectory(trajectory, session)
        session.sub_agents += [SubAgent(trajectory.agent.name, system, turn) for turn in turns]

    def _load_referenced(self, file_name: str | None, session: LoggedSession) -> Trajectory | None:
        """Return the trajectory in a file beside this one, or None if it is missing or already loaded."""
        if not file_name:
            return None
        path = Origin("", self.path.parent).find(file_name)
        if not path:
            session.gaps.append("Part of it is in a file that is not in its folder.")
            return None
        if path in self._loaded:
            return None
        self._loaded.add(path)
        return load(path)[0]


def _text_of(content: Content | None) -> str:
    texts = []
    for part in content or []:
        if part.source:
            texts.append(ATTACHMENT)
        elif part.text:
            texts.append(part.text)
    return "".join(texts)
