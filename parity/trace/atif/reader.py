"""Building one trace from the steps of a trajectory, its continuations and its subagents."""

from collections import defaultdict, deque
from pathlib import Path

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.trace.atif.files import Origin, load
from parity.trace.atif.format import AtifAgent, AtifCall, AtifResult, AtifStep, SubagentRef, Trajectory
from parity.trace.id_numbering import without_collisions
from parity.trace.reply_labels import LOGGED
from parity.trace.request_settings import SettingsTracker

# Files can name each other without end, which would exhaust Python's stack.
_MAX_NESTING = 30


class TraceBuilder:
    """Collects all that happened, in order. A subagent's steps stand where the subagent was called."""

    def __init__(self) -> None:
        self.calls: list[dict[str, Json]] = []
        self.messages: list[dict[str, Json]] = []
        self.settings = SettingsTracker()
        self._agent: AtifAgent | None = None
        self._files_read: set[Path] = set()
        # The main agent's latest message, once it has replied.
        self.answer: dict[str, Json] | None = None

    def add(self, role: str, text: str | None = None, call: int | None = None) -> dict[str, Json]:
        self.messages.append({"role": role, "text": text, "call": call})
        return self.messages[-1]

    def add_event(self, event: str) -> None:
        """Note something that the agent did, other than call a tool."""
        self.add("call", f"[{event}]")

    def note_reply(self, agent: AtifAgent, step: AtifStep) -> None:
        """Note the tools and parameters of the request that `step` answers."""
        if agent is not self._agent and agent.tool_definitions is not None:
            tools = without_collisions(map(_tool_schema, agent.tool_definitions))
            self.settings.state("tool_schemas", tools)
        params = {"model": step.model_name or agent.model_name, "reasoning_effort": step.reasoning_effort}
        given_params = {key: value for key, value in params.items() if value is not None}
        if given_params:
            self.settings.state("request_params", given_params)
        self._agent = agent
        self.settings.is_first = False
        self.settings.request += 1

    def load_once(self, path: Path) -> tuple[Trajectory, Origin] | None:
        """Load a trajectory's file, or return None if it has been loaded before."""
        if path in self._files_read:
            return None
        self._files_read.add(path)
        return load(path)

    def finish(self) -> dict[str, Json]:
        """Return the trace as plain data."""
        final_text = None
        requests = []
        if self.answer is not None:
            final_text = self.answer["text"].rstrip("\n")
            # The answer keeps its place among the messages but not its text, so a difference is found once.
            self.answer["text"] = None
            requests.append({"served": LOGGED, "added": self.messages})
        return self.settings.fields() | {
            "tool_calls": self.calls,
            "final_text": final_text,
            "settle_phase": None,
            "session_node_count": None,
            "requests": requests,
        }


def read_trajectory(trajectory: Trajectory, origin: Origin, builder: TraceBuilder, depth: int = 0) -> None:
    """Add a trajectory and its continuations to `builder`. `depth` is 0 for the main agent."""
    if depth > _MAX_NESTING:
        raise ParityError(
            f"{origin.source}: subagents nest deeper than {_MAX_NESTING} levels."
            " Remove the deepest references."
        )
    # By call id, the indexes of the calls that have no result yet. It may come in a later step or file.
    waiting: defaultdict[str, deque[int]] = defaultdict(deque)
    while True:
        _DocumentReader(trajectory, origin, builder, depth, waiting).read()
        if not trajectory.continued_trajectory_ref:
            return
        path = origin.require("continued_trajectory_ref", trajectory.continued_trajectory_ref)
        continuation = builder.load_once(path)
        if not continuation:
            raise ParityError(
                f"{origin.source}: continued_trajectory_ref leads back to an earlier file."
                " Remove it from the last file."
            )
        trajectory, origin = continuation


class _DocumentReader:
    """Reads the steps of one trajectory document, and the subagents that it names or embeds."""

    def __init__(
        self,
        trajectory: Trajectory,
        origin: Origin,
        builder: TraceBuilder,
        depth: int,
        waiting: dict[str, deque[int]],
    ) -> None:
        self._trajectory = trajectory
        self._origin = origin
        self._builder = builder
        self._depth = depth
        self._waiting = waiting
        # By call id, the index of the latest call that got a result.
        self._answered: dict[str, int] = {}
        embedded = trajectory.subagent_trajectories or []
        self._unread_subagents = dict(enumerate(embedded))
        self._index_by_id = {subagent.trajectory_id: index for index, subagent in enumerate(embedded)}

    def read(self) -> None:
        for step in self._trajectory.steps:
            self._read_message(step)
            results = step.observation.results if step.observation else []
            if step.is_copied_context:
                self._read_copied_calls(step.tool_calls or [], results)
            else:
                self._read_calls(step.tool_calls or [], results)
        for subagent in self._unread_subagents.values():
            self._read_subagent(subagent, self._origin)

    def _read_message(self, step: AtifStep) -> None:
        builder = self._builder
        text = self._origin.text(step.message)
        change = (step.extra or {}).get("context_management")
        if isinstance(change, dict):
            builder.add_event(f"context {change.get('type')}, boundary {change.get('boundary')}")
        if step.reasoning_content:
            builder.add("reasoning", step.reasoning_content)
        if step.source == "user":
            builder.add("user", text)
        elif step.source == "agent":
            self._read_reply(step, text)
        elif text:
            builder.settings.add_instruction(text)

    def _read_reply(self, step: AtifStep, text: str) -> None:
        # A reply that only calls tools adds no message, and counts as an empty answer.
        has_only_calls = step.tool_calls and not text
        message = {"text": ""} if has_only_calls else self._builder.add("assistant", text)
        if not step.is_copied_context:
            self._builder.note_reply(self._trajectory.agent, step)
            if self._depth == 0:
                self._builder.answer = message

    def _read_copied_calls(self, calls: list[AtifCall], results: list[AtifResult]) -> None:
        """Add the calls copied from an earlier context as messages only, since they were not made again."""
        for call in calls:
            self._builder.add("call", f"{call.function_name} {jsontext.canonical_text(call.arguments)}")
        for result in results:
            self._builder.add("result", self._origin.text(result.content))

    def _read_calls(self, calls: list[AtifCall], results: list[AtifResult]) -> None:
        for call in calls:
            # An id that is used again now belongs to the new call.
            self._waiting[call.tool_call_id].clear()
        for call in calls:
            index = len(self._builder.calls)
            self._waiting[call.tool_call_id].append(index)
            self._builder.add("call", call=index)
            self._builder.calls.append({"name": call.function_name, "args": call.arguments})
        for result, call_id in zip(results, _call_ids_of_results(calls, results), strict=True):
            for ref in result.subagent_trajectory_ref or []:
                self._follow_reference(ref)
            self._read_result(call_id, self._origin.text(result.content))

    def _read_result(self, call_id: str | None, text: str) -> None:
        if call_id is None:
            self._builder.add("result", text)
        elif self._waiting[call_id]:
            index = self._waiting[call_id].popleft()
            self._answered[call_id] = index
            self._builder.calls[index]["result"] = text
            self._builder.add("result", call=index)
        else:
            # This is a second result of a call, or the result of an unknown one.
            self._builder.add("result", text, self._answered.get(call_id))

    def _follow_reference(self, ref: SubagentRef) -> None:
        found = self._take_subagent(ref)
        if found:
            self._read_subagent(*found)
        else:
            self._builder.add_event("an earlier subagent again")

    def _take_subagent(self, ref: SubagentRef) -> tuple[Trajectory, Origin] | None:
        """Return the subagent that `ref` names, or None if it has been read already."""
        if ref.trajectory_id and ref.trajectory_id in self._index_by_id:
            subagent = self._unread_subagents.pop(self._index_by_id[ref.trajectory_id], None)
            return (subagent, self._origin) if subagent else None
        if not ref.trajectory_path:
            raise ParityError(
                f"{self._origin.source}: subagent_trajectory_ref: it names no embedded trajectory and no "
                'file. To compare the rest, remove "subagent_trajectory_ref".'
            )
        path = self._origin.require("subagent_trajectory_ref", ref.trajectory_path)
        return self._builder.load_once(path)

    def _read_subagent(self, trajectory: Trajectory, origin: Origin) -> None:
        self._builder.add_event(f"subagent {trajectory.agent.name} starts")
        read_trajectory(trajectory, origin, self._builder, self._depth + 1)
        self._builder.add_event("subagent ends")


def _call_ids_of_results(calls: list[AtifCall], results: list[AtifResult]) -> list[str | None]:
    """Return each result's call id.

    The results that name no call go to the step's other calls, if there is exactly one for each.
    """
    given = [result.source_call_id for result in results]
    named = set(given)
    free = [call.tool_call_id for call in calls if call.tool_call_id not in named]
    if len(free) != given.count(None):
        return given
    return [free.pop(0) if call_id is None else call_id for call_id in given]


def _tool_schema(definition: dict[str, Json]) -> tuple[str, Json]:
    """Return a tool's name and its schema as a run stores it, without the keys that only spell a default."""
    function = definition.get("function")
    if isinstance(function, dict):
        definition = definition | function | {"function": None}
    defaults = [("type", "function"), ("strict", False)]
    schema = {}
    for key, value in definition.items():
        if value is not None and (key, value) not in defaults:
            schema[key] = value
    name = schema.pop("name", definition.get("type"))
    return str(name), {"description": "", "parameters": {}} | schema
