"""Builds the scenario that replays a logged session."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice

from parity.base import Json, jsontext
from parity.base.printable_text import short_list
from parity.base.validation import to_plain_data
from parity.base.value_extraction import parsed_if_json
from parity.config.agent import Tool
from parity.config.profiles import profile_keys
from parity.importers.message_parser import ATTACHMENT
from parity.importers.session import LoggedCall, LoggedReply, LoggedSession, LoggedTurn
from parity.importers.shell_commands import may_leave_workspace
from parity.importers.starting_files import starting_files
from parity.importers.sub_agents import sub_agent_conversations
from parity.model.infer_bindings import BindingInferrer, ObservedStep
from parity.model.tool_mapping import ToolMap
from parity.scenario.model import Scenario
from parity.scenario.step import Call, Step, Take

_REPLY_AFTER_CUT_OFF = "The session ends here."
# Clients retry these statuses, and every 5xx.
_RETRIED_STATUSES = (408, 409, 429)
_MATCHES_NOTHING = "(?!)"


@dataclass(frozen=True)
class TargetProject:
    """What is known of the project that the scenarios are for. A field is None if there is no project."""

    # The reference's tool mapping.
    tools: Mapping[str, Tool] | None = None
    # The tools of each declared MCP server, by the server's name.
    mcp: Mapping[str, Collection[str]] | None = None
    wants_sandbox: bool = True


@dataclass
class ScenarioDraft:
    """A scenario that was built from a session, with what is needed to check it against that session."""

    scenario: Scenario
    # The logged replies that the steps were made from, by a turn's index or a conversation's name.
    replies: dict[int | str, list[LoggedReply]]
    # The value that each `take` of the scenario had in the session, by name.
    bindings: dict[str, Json]
    gaps: list[str] = field(default_factory=list)


def build_scenario(
    session: LoggedSession, target: TargetProject, literal_values: Collection[str] = ()
) -> ScenarioDraft:
    """Build the scenario for a session. Raises ValueError if no scenario can hold the session.

    A value that the model copied from a tool's result becomes a `take`, unless it is in `literal_values`.
    """
    # The builder adds gaps, and may be run again on the same session.
    session = replace(session, gaps=list(session.gaps))
    return _ScenarioBuilder(session, target, literal_values).build()


class _ScenarioBuilder:
    def __init__(
        self, session: LoggedSession, target: TargetProject, literal_values: Collection[str]
    ) -> None:
        self._session = session
        self._target = target
        folder = (session.folder or "").rstrip("/")
        self._folder_pattern = _folder_pattern(folder)
        self._tool_map = ToolMap(_tool_mapping(session, target), {"workspace": folder} if folder else {})
        self._files = {
            path: self._with_relative_paths(text) for path, text in starting_files(session).items()
        }
        self._taker = BindingInferrer("\n".join([*self._files, *self._files.values()]), literal_values)
        uses_default_name = any("{workspace}" in call.args for call in session.calls)
        self._workspace_name = "workspace_folder" if uses_default_name else "workspace"
        # Reserve the name, so that no other `take` gets it.
        self._taker.values[self._workspace_name] = folder
        self._has_unsafe_call = False

    def build(self) -> ScenarioDraft:
        session = self._session
        replies: dict[int | str, list[LoggedReply]] = {}

        turns = []
        for index, steps in enumerate(self._steps_by_turn(session.turns)):
            turn = session.turns[index]
            turns.append({"prompt": self._with_relative_paths(turn.prompt), "model": steps})
            replies[index] = turn.replies

        conversations = {}
        for name, conversation in sub_agent_conversations(session).items():
            script: list[Step] = []
            replies[name] = []
            for turn, steps in zip(conversation.turns, self._steps_by_turn(conversation.turns), strict=True):
                script += steps
                replies[name] += turn.replies
            conversations[name] = {"when": conversation.when, "model": script}

        if any(ATTACHMENT in turn.prompt for turn in session.turns):
            session.gaps.append("Attachments are left out.")
        if any(turn.is_cut_off for turn in session.all_turns):
            session.gaps.append("A turn was cut off, and is given a last reply.")
        tags = ["imported"]
        if any(call.failed for call in session.calls):
            tags.append("failure")

        script_keys = turns[0] if len(turns) == 1 else {"turns": turns}
        document = {
            **script_keys,
            "tags": tags,
            "files": self._files,
            "services": self._mcp_replies(),
            "conversations": conversations,
            **_may_fail_keys(session),
            "needs_sandbox": self._has_unsafe_call and self._target.wants_sandbox,
        }
        del self._taker.values[self._workspace_name]
        gaps = list(dict.fromkeys(session.gaps))
        return ScenarioDraft(Scenario.model_validate(document), replies, self._taker.values, gaps)

    @property
    def _workspace_slot(self) -> str:
        return "{" + self._workspace_name + "}"

    def _with_relative_paths(self, text: str) -> str:
        """Rewrite the session's folder as "." and the paths below it as relative ones."""
        folder_and_slash = self._folder_pattern.pattern + r"(/(?=[\w.]))?"
        return re.sub(folder_and_slash, lambda match: "" if match[1] else ".", text)

    def _with_workspace_slot(self, text: str) -> str:
        """Replace the session's folder with the slot that a replay fills with its own workspace."""
        return self._folder_pattern.sub(self._workspace_slot, text)

    def _steps_by_turn(self, turns: list[LoggedTurn]) -> list[list[Step]]:
        """Return the steps for each turn of one conversation, with a `take` for each copied value."""
        occasions: list[ObservedStep] = []
        step_counts = []
        for turn in turns:
            occasions_of_turn = self._occasions(turn)
            occasions += occasions_of_turn
            step_counts.append(len(occasions_of_turn))
        steps = self._taker.steps(occasions)
        self._take_workspace_at_first_use(steps)
        remaining = iter(steps)
        return [list(islice(remaining, count)) for count in step_counts]

    def _occasions(self, turn: LoggedTurn) -> list[ObservedStep]:
        """Return each step of the turn with the tool results that the model had just been shown."""
        occasions = []
        results: list[str] = []
        for reply in turn.replies:
            step = self._step(reply, is_last=reply is turn.replies[-1])
            occasions.append(ObservedStep(step, results, turn.prompt))
            results = [call.result or "" for call in reply.calls]
        if turn.is_cut_off:
            occasions.append(ObservedStep(Step(text=_REPLY_AFTER_CUT_OFF)))
        return occasions

    def _take_workspace_at_first_use(self, steps: list[Step]) -> None:
        for index, step in enumerate(steps):
            if self._workspace_slot in jsontext.dumps(to_plain_data(step)):
                takes = {self._workspace_name: Take(folder="workspace")} | step.take
                steps[index] = step.model_copy(update={"take": takes})
                return

    def _step(self, reply: LoggedReply, *, is_last: bool) -> Step:
        if reply.status:
            # A client's own retries leave no mark in a log, so a turn's final error must outlast them.
            is_retried = reply.status >= 500 or reply.status in _RETRIED_STATUSES
            return Step(status=reply.status, repeat="forever" if is_last and is_retried else None)
        calls = [self._call(call) for call in reply.calls]
        if calls and not reply.text:
            return Step(text=None, calls=calls, finish=reply.finish)
        return Step(text=self._with_workspace_slot(reply.text), calls=calls, finish=reply.finish)

    def _call(self, logged: LoggedCall) -> Call:
        name, args_text = self._tool_map.to_scenario("", logged.name, logged.args)
        args_text = self._with_workspace_slot(args_text)
        args = parsed_if_json(args_text)
        if isinstance(args, dict):
            call = Call(tool=name, args=args or None)
        else:
            call = Call(tool=name, raw_args=args_text)
        if may_leave_workspace(call):
            self._has_unsafe_call = True
        return call

    def _mcp_replies(self) -> dict[str, dict[str, list[Json]]]:
        """Return the scenario's `services`: the logged results of MCP tools, by server and tool."""
        services: defaultdict[str, dict[str, list[Json]]] = defaultdict(dict)
        has_project = self._target.mcp is not None
        undeclared = []
        for call in self._session.calls:
            mcp_tool = self._mcp_tool_of(call)
            if mcp_tool and call.tool_output is not None:
                server, tool = mcp_tool
                reply: dict[str, Json] = {"text": self._with_relative_paths(call.tool_output)}
                if call.failed:
                    reply["is_error"] = True
                services[server].setdefault(tool, []).append(reply)
            if call.mcp and not (has_project and mcp_tool):
                undeclared.append(".".join(call.mcp))
        if undeclared:
            tools = short_list(list(dict.fromkeys(undeclared)))
            then = ", and import again" if has_project else ""
            self._session.gaps.append(f"It calls the MCP tools {tools}. Declare them under [services]{then}.")
        return services

    def _mcp_tool_of(self, call: LoggedCall) -> tuple[str, str] | None:
        """Return the declared server and tool that fit the call. With no project, the logged ones."""
        if self._target.mcp is None:
            return call.mcp
        called_name = call.name
        if call.mcp:
            logged_server, called_name = call.mcp
            if called_name in self._target.mcp.get(logged_server, ()):
                return call.mcp
        for server, tools in self._target.mcp.items():
            for tool in tools:
                if called_name in (tool, f"{server}_{tool}", f"{server}__{tool}"):
                    return server, tool
        return None


def _folder_pattern(folder: str) -> re.Pattern[str]:
    """Return a pattern for the folder as a whole path. `/app` also occurs in URLs and in longer paths."""
    if not folder:
        return re.compile(_MATCHES_NOTHING)
    return re.compile(rf"(?:(?<=\\[nrt])|(?<![\w.-])){re.escape(folder)}(?![\w-]|\.\w)")


def _tool_mapping(session: LoggedSession, target: TargetProject) -> dict[str, Tool]:
    """Return the mapping from the scenario's tool names to the logged agent's tools.

    A call gets the scenario's name only if the reference can map that name back to a tool of its own.
    """
    profile = profile_keys(session.profile) if session.profile else {}
    profile_tools = {name: Tool.model_validate(tool) for name, tool in profile.get("tools", {}).items()}
    if target.tools is None:
        return profile_tools
    mapping = {name: tool for name, tool in profile_tools.items() if name in target.tools}
    called_names = {call.name for call in session.calls}
    for name, tool in target.tools.items():
        if (tool.name or name) in called_names and not tool.text:
            mapping[name] = tool
    return mapping


def _may_fail_keys(session: LoggedSession) -> dict[str, Json]:
    """Return the scenario's keys for a session in which a turn ended on a failed call.

    An agent may then stop too, but only once it has sent as many tool results as the logged agent did.
    """
    results_sent = 0
    for turn in session.turns:
        # The model is never shown the result of a call that ends its turn.
        final_calls = [] if turn.is_cut_off else turn.replies[-1].calls
        results_sent += sum(len(reply.calls) for reply in turn.replies) - len(final_calls)
        if any(call.failed for call in final_calls):
            expected_results = [""] * results_sent if results_sent else None
            return {"may_fail": True, "expect": {"tool_results": expected_results}}
    return {}
