"""From the steps of a trajectory, its continuations and its subagents to the fields of one trace."""

from collections import defaultdict, deque
from pathlib import Path

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.trace.atif.files import Origin, load
from parity.trace.atif.format import AtifAgent, AtifCall, AtifResult, AtifStep, SubagentRef, Trajectory
from parity.trace.ids import without_collisions
from parity.trace.served import LOGGED
from parity.trace.settings import Settings

# Files can name each other without end, and Python's stack has one.
_MAX_NESTING = 30


class Log:
    """All that happened, in order. A subagent's steps stand where it was called."""

    def __init__(self) -> None:
        self.calls: list[dict[str, Json]] = []
        self.messages: list[dict[str, Json]] = []
        self.settings = Settings()
        self._agent: AtifAgent | None = None
        self._files_read: set[Path] = set()
        # The main agent's latest text, once it has replied.
        self.answer: dict[str, Json] | None = None

    def add(self, role: str, text: str | None = None, call: int | None = None) -> dict[str, Json]:
        self.messages.append({"role": role, "text": text, "call": call})
        return self.messages[-1]

    def mark(self, event: str) -> None:
        """Something that the agent did, other than call a tool."""
        self.add("call", f"[{event}]")

    def note_reply(self, agent: AtifAgent, step: AtifStep) -> None:
        if agent is not self._agent and agent.tool_definitions is not None:
            self.settings.state("tool_schemas", without_collisions(map(_tool, agent.tool_definitions)))
        params = {"model": step.model_name or agent.model_name, "reasoning_effort": step.reasoning_effort}
        if stated := {key: value for key, value in params.items() if value is not None}:
            self.settings.state("request_params", stated)
        self._agent, self.settings.is_first = agent, False
        self.settings.request += 1

    def load_once(self, path: Path) -> tuple[Trajectory, Origin] | None:
        if path in self._files_read:
            return None
        self._files_read.add(path)
        return load(path)

    def finish(self) -> dict[str, Json]:
        final_text = None
        if self.answer is not None:
            # It keeps its place among the messages but not its text, so that a difference is found once.
            final_text, self.answer["text"] = self.answer["text"].rstrip("\n"), None
        return self.settings.fields() | {
            "tool_calls": self.calls,
            "final_text": final_text,
            "settle_phase": None,
            "session_node_count": None,
            "requests": [] if self.answer is None else [{"served": LOGGED, "added": self.messages}],
        }


def read(trajectory: Trajectory, origin: Origin, log: Log, depth: int = 0) -> None:
    if depth > _MAX_NESTING:
        raise ParityError(
            f"{origin.source}: subagents nest deeper than {_MAX_NESTING} levels."
            " Remove the deepest references."
        )
    # By id, the calls that have no result yet. One may come in a later step, or a later file.
    waiting: defaultdict[str, deque[int]] = defaultdict(deque)
    while True:
        _Segment(trajectory, origin, log, depth, waiting).read()
        if not trajectory.continued_trajectory_ref:
            return
        path = origin.require("continued_trajectory_ref", trajectory.continued_trajectory_ref)
        if not (following := log.load_once(path)):
            raise ParityError(
                f"{origin.source}: continued_trajectory_ref leads back to an earlier file."
                " Remove it from the last file."
            )
        trajectory, origin = following


class _Segment:
    """One trajectory document."""

    def __init__(
        self, trajectory: Trajectory, origin: Origin, log: Log, depth: int, waiting: dict[str, deque[int]]
    ) -> None:
        self._trajectory, self._origin, self._log, self._depth = trajectory, origin, log, depth
        self._waiting = waiting
        self._answered: dict[str, int] = {}
        embedded = trajectory.subagent_trajectories or []
        self._unread = dict(enumerate(embedded))
        self._places = {each.trajectory_id: at for at, each in enumerate(embedded) if each.trajectory_id}

    def read(self) -> None:
        for step in self._trajectory.steps:
            self._say(step)
            results = step.observation.results if step.observation else []
            if step.is_copied_context:
                self._copy(step.tool_calls or [], results)
            else:
                self._act(step.tool_calls or [], results)
        for subagent in self._unread.values():
            self._subagent(subagent, self._origin)

    def _say(self, step: AtifStep) -> None:
        log, text = self._log, self._origin.text(step.message)
        if isinstance(change := (step.extra or {}).get("context_management"), dict):
            log.mark(f"context {change.get('type')}, boundary {change.get('boundary')}")
        if step.reasoning_content:
            log.add("reasoning", step.reasoning_content)
        if step.source == "user":
            log.add("user", text)
        elif step.source == "agent":
            self._reply(step, text)
        elif text:
            log.settings.add_instruction(text)

    def _reply(self, step: AtifStep, text: str) -> None:
        message = self._log.add("assistant", text) if text or not step.tool_calls else {"text": ""}
        if not step.is_copied_context:
            self._log.note_reply(self._trajectory.agent, step)
            if not self._depth:
                self._log.answer = message

    def _copy(self, calls: list[AtifCall], results: list[AtifResult]) -> None:
        """What was carried over is behaviour, but its calls were not made again."""
        for call in calls:
            self._log.add("call", f"{call.function_name} {jsontext.canonical_text(call.arguments)}")
        for result in results:
            self._log.add("result", self._origin.text(result.content))

    def _act(self, calls: list[AtifCall], results: list[AtifResult]) -> None:
        for call in calls:
            # An id that is used again now belongs to the new call.
            self._waiting[call.tool_call_id].clear()
        for call in calls:
            self._waiting[call.tool_call_id].append(len(self._log.calls))
            self._log.add("call", call=len(self._log.calls))
            self._log.calls.append({"name": call.function_name, "args": call.arguments})
        for result, call_id in zip(results, _owners(calls, results), strict=True):
            for ref in result.subagent_trajectory_ref or []:
                self._follow(ref)
            self._result(call_id, self._origin.text(result.content))

    def _result(self, call_id: str | None, text: str) -> None:
        if call_id is not None and self._waiting[call_id]:
            index = self._answered[call_id] = self._waiting[call_id].popleft()
            self._log.calls[index]["result"] = text
            self._log.add("result", call=index)
        else:
            self._log.add("result", text, None if call_id is None else self._answered.get(call_id))

    def _follow(self, ref: SubagentRef) -> None:
        if found := self._unread_subagent(ref):
            self._subagent(*found)
        else:
            self._log.mark("an earlier subagent again")

    def _unread_subagent(self, ref: SubagentRef) -> tuple[Trajectory, Origin] | None:
        if ref.trajectory_id and ref.trajectory_id in self._places:
            subagent = self._unread.pop(self._places[ref.trajectory_id], None)
            return (subagent, self._origin) if subagent else None
        if not ref.trajectory_path:
            raise ParityError(
                f"{self._origin.source}: subagent_trajectory_ref: it names no embedded trajectory and no "
                'file. To compare the rest, remove "subagent_trajectory_ref".'
            )
        path = self._origin.require("subagent_trajectory_ref", ref.trajectory_path)
        return self._log.load_once(path)

    def _subagent(self, trajectory: Trajectory, origin: Origin) -> None:
        self._log.mark(f"subagent {trajectory.agent.name} starts")
        read(trajectory, origin, self._log, self._depth + 1)
        self._log.mark("subagent ends")


def _owners(calls: list[AtifCall], results: list[AtifResult]) -> list[str | None]:
    """Each result's call id. Those with none go to the step's other calls, if there is one for each."""
    given = [result.source_call_id for result in results]
    named = set(given)
    free = [call.tool_call_id for call in calls if call.tool_call_id not in named]
    if len(free) != given.count(None):
        return given
    return [free.pop(0) if call_id is None else call_id for call_id in given]


def _tool(definition: dict[str, Json]) -> tuple[str, Json]:
    """A tool in the form that a run stores: by name, without what only spells a default."""
    inner = definition.get("function")
    flat = definition | inner | {"function": None} if isinstance(inner, dict) else definition
    unsaid = [("type", "function"), ("strict", False)]
    rest = {key: value for key, value in flat.items() if value is not None and (key, value) not in unsaid}
    return str(rest.pop("name", flat.get("type"))), {"description": "", "parameters": {}} | rest
