"""Harbor's Agent Trajectory Interchange Format."""

from collections.abc import Iterator
from pathlib import Path

from parity.base import Json
from parity.base.storage import shown
from parity.base.userfile import validate
from parity.config.profiles import profile_names
from parity.importers.formats.base import Importer
from parity.importers.formats.codex import unwrap
from parity.importers.messages import ATTACHMENT
from parity.importers.session import Dialogue, LoggedSession, SubAgent
from parity.model.conversation import Item
from parity.trace.atif.files import Origin, load
from parity.trace.atif.format import Content, Trajectory


class Atif(Importer):
    name = "ATIF"

    def claims(self, document: Json) -> bool:
        return isinstance(document, dict) and str(document.get("schema_version")).startswith("ATIF")

    def read(self, document: Json) -> Iterator[LoggedSession]:
        trajectory = validate(Trajectory, document, shown(self.path))
        session, agent = LoggedSession("", []), trajectory.agent
        self._seen: set[Path] = set()
        session.system, dialogue = self._dialogue(trajectory, session)
        session.turns = dialogue.finished()
        session.profile = agent.name if agent.name in profile_names() else None
        folder = agent.extra.get("cwd") if isinstance(agent.extra, dict) else None
        session.folder = folder if isinstance(folder, str) else None
        for call in session.calls if session.profile == "codex" else ():
            unwrap(call)
        yield session

    def _dialogue(self, trajectory: Trajectory | None, session: LoggedSession) -> tuple[str, Dialogue]:
        dialogue, system = Dialogue(), ""
        while trajectory:
            helpers: list[Trajectory | None] = [*(trajectory.subagent_trajectories or [])]
            for step in (step for step in trajectory.steps if not step.is_copied_context):
                if step.source == "system":
                    system = system or _text(step.message)
                    continue
                dialogue.end_reply()
                dialogue.add([Item("user" if step.source == "user" else "assistant", _text(step.message))])
                for call in step.tool_calls or []:
                    dialogue.add(
                        [Item("call", call.arguments, call_id=call.tool_call_id, name=call.function_name)]
                    )
                for result in step.observation.results if step.observation else []:
                    dialogue.note_result(
                        Item("result", _text(result.content), call_id=result.source_call_id or "")
                    )
                    refs = result.subagent_trajectory_ref or []
                    helpers += [self._named(ref.trajectory_path, session) for ref in refs]
            for helper in filter(None, helpers):
                own, theirs = self._dialogue(helper, session)
                session.sub_agents += [SubAgent(helper.agent.name, own, turn) for turn in theirs.finished()]
            trajectory = self._named(trajectory.continued_trajectory_ref, session)
        return system, dialogue

    def _named(self, name: str | None, session: LoggedSession) -> Trajectory | None:
        path = Origin("", self.path.parent).find(name) if name else None
        if name and not path:
            session.gaps.append("Part of it is in a file that is not in its folder.")
        if not path or path in self._seen:
            return None
        self._seen.add(path)
        return load(path)[0]


def _text(content: Content | None) -> str:
    return "".join(ATTACHMENT if part.source else part.text or "" for part in content or [])
