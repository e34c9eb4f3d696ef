"""What must hold before an agent is given calls that the user did not write."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

from parity.base import Json
from parity.base.printable_text import short_list
from parity.compare.evidence import offered_tools
from parity.compare.judgement import Reason, ReasonCode
from parity.config.agent import AgentConfig, AgentTraits
from parity.generate.pack_tools import PACK_TOOLS
from parity.generate.toolbox import is_allowed
from parity.run.recording import Recording
from parity.run.runner import Run, Runner
from parity.scenario.adaptation import ANY_TOOL
from parity.scenario.enums import OWN_PREFIX
from parity.scenario.model import File, InputLine, Scenario
from parity.scenario.step import Call, Step

NOTE = "Only the workspace has this note."
_NOTE_FILE = f"{OWN_PREFIX}note.txt"
NOTE_FILES = {_NOTE_FILE: File(text=NOTE + "\n")}
# Wherever a tool acts, these calls harm nothing, since no other folder has that file.
_HARMLESS_ARGUMENTS: dict[str, dict[str, Json]] = {
    "bash": {"command": f"cat {_NOTE_FILE}"},
    "read": {"path": _NOTE_FILE},
    "edit": {"path": _NOTE_FILE, "old": "note.", "new": "note, which is edited."},
}
NOT_FOUND = re.compile(r"(?i)no such file|not found|ENOENT|does not exist")
WORKSPACE_ADVICE = (
    "Start it in a way that keeps the current folder (npm --prefix and cd do not), or give it {workspace}"
)
# For each tool, the tools that can show where it acts. The first that the agent offers is tried.
_PROBE_TOOLS = {
    "bash": ["bash"],
    "read": ["read"],
    "edit": ["read", "edit"],
    "write": ["read", "edit", "bash"],
}
_Place = Literal["workspace", "elsewhere", "unknown"]
# An agent's identity, the tool that is tried, and whether the call is approved on stdin.
_ProbeKey = tuple[object, ...]
# The probes that found the note, for as long as this process lasts. The runner is kept alive, since its
# identity may hold the `id` of a function.
_passed_probes: dict[_ProbeKey, tuple[Runner, Recording]] = {}


def why_not_allowed(
    scenario: Scenario, agents: Sequence[AgentTraits], allow: Collection[str]
) -> Reason | None:
    """Return a reason if, outside the sandbox, the scenario calls a tool that the user has not allowed."""
    if scenario.origin == "user" or all(agent.wants_sandbox for agent in agents):
        return None
    # A name with the prefix stands for a tool that the agent is meant to lack.
    tools = {tool for tool in scenario.tools - {*PACK_TOOLS, ANY_TOOL} if not tool.startswith(OWN_PREFIX)}
    refused = sorted(tool for tool in tools if not is_allowed(tool, [*allow, *scenario.allow]))
    if not refused:
        return None
    advice = 'Run both agents in the sandbox, or list the tools under "allow", in [fuzz] or the scenario'
    return Reason(
        ReasonCode.NOT_ALLOWED,
        f"its {scenario.origin} calls to {short_list(refused)} would really run. {advice}",
    )


def note_step(tool: str) -> Step:
    """Return a step in which `tool` looks at the note of `NOTE_FILES`."""
    return Step(calls=[Call(tool=tool, args=_HARMLESS_ARGUMENTS[tool])])


class WorkspaceCheck:
    """Checks that an agent's tools act in the workspace, by having them read a note that only it holds.

    A launcher that changes folder would have the agent write and delete in the user's project.
    """

    def __init__(self) -> None:
        self._probes: dict[_ProbeKey, Recording] = {}
        self._locks: defaultdict[_ProbeKey, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def why_not(
        self, scenario: Scenario, runner: Runner, run: Run, *, is_reference: bool
    ) -> Reason | None:
        """Return a reason if a tool that the scenario calls acts elsewhere, or may do so and do harm."""
        if scenario.origin == "user" or scenario.actions:
            return None
        agent = runner.agent
        can_harm = not agent.wants_sandbox or (isinstance(agent, AgentConfig) and bool(agent.writable))
        # In a sandbox nothing is at stake, and a candidate that acts elsewhere simply diverges.
        if not can_harm and not is_reference:
            return None
        # An agent that asks before it acts is answered only by a scenario with lines for stdin.
        approves = can_harm and any(turn.stdin for turn in scenario.all_turns)
        for tool in sorted(scenario.tools & PACK_TOOLS.keys()):
            place = await self._where_tool_acts(tool, runner, run, approves=approves)
            if place == "elsewhere":
                problem = f"the {tool} tool of {runner.name} does not act in the workspace"
                return Reason(ReasonCode.OUTSIDE_WORKSPACE, f"{problem}. {WORKSPACE_ADVICE}")
            if place == "unknown" and can_harm and tool != "read":
                problem = f"nothing shows that the {tool} tool of {runner.name} acts in the workspace"
                return Reason(
                    ReasonCode.OUTSIDE_WORKSPACE, f"{problem}. Run it in the sandbox, or see: parity doctor"
                )
        return None

    async def _where_tool_acts(self, tool: str, runner: Runner, run: Run, *, approves: bool) -> _Place | None:
        """Return None if the agent has no such tool."""
        for probe_tool in _PROBE_TOOLS[tool]:
            recording = await self._probe(probe_tool, runner, run, approves=approves)
            offered = offered_tools(recording.trace)
            if tool not in offered:
                return None
            if probe_tool in offered:
                return _place_shown_by(recording)
        return "unknown"

    async def _probe(self, tool: str, runner: Runner, run: Run, *, approves: bool) -> Recording:
        """Return a run in which `tool` looks for the note. Each such run is made once."""
        key = (*runner.identity, tool, approves)
        async with self._locks[key]:
            if key in _passed_probes:
                _, recording = _passed_probes[key]
                return recording
            if key in self._probes:
                return self._probes[key]
            scenario = Scenario(
                prompt="Look at the note.",
                files=NOTE_FILES,
                model=[note_step(tool), Step(text="I have.")],
                stdin=[InputLine(line="y")] if approves else [],
                other_permissions="allow",
            )
            recording = await run(replace(runner, may_be_warm=False), scenario)
            self._probes[key] = recording
            if _place_shown_by(recording) == "workspace":
                _passed_probes[key] = (runner, recording)
            return recording


def _place_shown_by(probe: Recording) -> _Place:
    # The note's first words are in no call, so they show only where the file was read or changed.
    first_words = NOTE.removesuffix(" note.")
    if any(first_words in text for text in probe.texts().values()):
        return "workspace"
    if any(NOT_FOUND.search(call.result or "") for call in probe.trace.tool_calls or []):
        return "elsewhere"
    return "unknown"
