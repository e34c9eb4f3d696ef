"""What must hold before an agent is given calls that the user did not write."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

from parity.base import Json
from parity.base.safe_text import some
from parity.compare.evidence import offered_tools
from parity.compare.judgement import Reason, ReasonCode
from parity.config.agent import AgentConfig, Traits
from parity.generate.callable_tools import is_allowed
from parity.generate.pack_tools import PACK_TOOLS
from parity.run.recording import Recording
from parity.run.runner import Run, Runner
from parity.scenario.adapting import ANY_TOOL
from parity.scenario.kinds import OWN_PREFIX
from parity.scenario.model import File, InputLine, Scenario
from parity.scenario.step import Call, Step

NOTE_FILE = f"{OWN_PREFIX}note.txt"
NOTE = "Only the workspace has this note."
# Wherever a tool acts, these harm nothing, since no other folder has that file.
HARMLESS_CALLS: dict[str, dict[str, Json]] = {
    "bash": {"command": f"cat {NOTE_FILE}"},
    "read": {"path": NOTE_FILE},
    "edit": {"path": NOTE_FILE, "old": "note.", "new": "note, which is edited."},
}
NOT_FOUND = re.compile(r"(?i)no such file|not found|ENOENT|does not exist")
WORKSPACE_ADVICE = (
    "Start it in a way that keeps the current folder (npm --prefix and cd do not), or give it {workspace}"
)
# For each tool, those that can show where it acts. The first that the agent offers does.
_SHOWN_BY = {
    "bash": ["bash"],
    "read": ["read"],
    "edit": ["read", "edit"],
    "write": ["read", "edit", "bash"],
}
_Place = Literal["workspace", "elsewhere", "unknown"]
# By agent and call, for as long as this process lasts. The runner is kept so that its identity stays its own.
_shown: dict[tuple[object, ...], tuple[Runner, Recording]] = {}


def why_not_allowed(scenario: Scenario, agents: Sequence[Traits], allow: Collection[str]) -> Reason | None:
    if scenario.origin == "user" or all(agent.wants_sandbox for agent in agents):
        return None
    # With the prefix, it is a tool that the agent is meant to lack.
    tools = {tool for tool in scenario.tools - {*PACK_TOOLS, ANY_TOOL} if not tool.startswith(OWN_PREFIX)}
    refused = sorted(tool for tool in tools if not is_allowed(tool, [*allow, *scenario.allow]))
    if not refused:
        return None
    advice = 'Run both agents in the sandbox, or list the tools under "allow", in [fuzz] or the scenario'
    return Reason(
        ReasonCode.NOT_ALLOWED, f"its {scenario.origin} calls to {some(refused)} would really run. {advice}"
    )


class WorkspaceCheck:
    """A launcher that changes folder would have the agent write and delete in the user's project."""

    def __init__(self) -> None:
        self._recordings: dict[tuple[object, ...], Recording] = {}
        self._locks: defaultdict[tuple[object, ...], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def why_not(
        self, scenario: Scenario, runner: Runner, run: Run, *, is_reference: bool
    ) -> Reason | None:
        """In a sandbox nothing is at stake. There a candidate that acts elsewhere simply diverges."""
        agent = runner.agent
        is_exposed = not agent.wants_sandbox or (isinstance(agent, AgentConfig) and bool(agent.writable))
        if scenario.origin == "user" or scenario.actions or not (is_exposed or is_reference):
            return None
        # An agent that asks before it acts is answered only by a scenario with lines for stdin.
        approves = any(turn.stdin for turn in scenario.all_turns)
        for tool in sorted(scenario.tools & PACK_TOOLS.keys()):
            place = await self._place_of(tool, runner, run, approves=approves and is_exposed)
            if place == "elsewhere":
                words = f"the {tool} tool of {runner.name} does not act in the workspace"
                return Reason(ReasonCode.OUTSIDE_WORKSPACE, f"{words}. {WORKSPACE_ADVICE}")
            if place == "unknown" and is_exposed and tool != "read":
                words = f"nothing shows that the {tool} tool of {runner.name} acts in the workspace"
                return Reason(
                    ReasonCode.OUTSIDE_WORKSPACE, f"{words}. Run it in the sandbox, or see: parity doctor"
                )
        return None

    async def _place_of(self, tool: str, runner: Runner, run: Run, *, approves: bool) -> _Place | None:
        """None if the agent has no such tool."""
        for witness in _SHOWN_BY[tool]:
            recording = await self._try(witness, runner, run, approves=approves)
            offered = offered_tools(recording.trace)
            if tool not in offered:
                return None
            if witness in offered:
                return _place_in(recording)
        return "unknown"

    async def _try(self, tool: str, runner: Runner, run: Run, *, approves: bool) -> Recording:
        key = *runner.identity, tool, approves
        async with self._locks[key]:
            if key in _shown:
                return _shown[key][1]
            if key not in self._recordings:
                scenario = Scenario(
                    prompt="Look at the note.",
                    files={NOTE_FILE: File(text=NOTE + "\n")},
                    model=[Step(calls=[Call(tool=tool, args=HARMLESS_CALLS[tool])]), Step(text="I have.")],
                    stdin=[InputLine(line="y")] if approves else [],
                    other_permissions="allow",
                )
                self._recordings[key] = await run(replace(runner, may_be_warm=False), scenario)
                if _place_in(self._recordings[key]) == "workspace":
                    _shown[key] = runner, self._recordings[key]
            return self._recordings[key]


def _place_in(recording: Recording) -> _Place:
    """The note's first words are in no call, so they show only where the file was read or changed."""
    if any(NOTE.removesuffix(" note.") in text for text in recording.texts().values()):
        return "workspace"
    results = (call.result or "" for call in recording.trace.tool_calls or [])
    return "elsewhere" if any(map(NOT_FOUND.search, results)) else "unknown"
