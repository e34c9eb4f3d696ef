"""The data of a logged session, in the one form that every log format is read into."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from parity.base import Json
from parity.base.value_extraction import parsed_if_json
from parity.importers.finishes import Finish

COMPACTED_GAP = "Its history was compacted, which a replay will not do at the same place."


@dataclass(slots=True)
class LoggedCall:
    """A tool call that the model made, with its outcome."""

    id: str
    name: str
    # JSON text, or whatever else the model typed.
    args: str
    # The result as the model was shown it. None if the model never was.
    result: str | None = None
    # What the tool itself returned, for an agent that wraps it in text of its own.
    unwrapped_result: str | None = None
    failed: bool = False
    # The MCP server and that server's name for the tool, if the log gives them.
    mcp: tuple[str, str] | None = None

    @property
    def arguments(self) -> dict[str, Json]:
        """The parsed arguments. Empty if `args` is not a JSON object."""
        parsed = parsed_if_json(self.args)
        return parsed if isinstance(parsed, dict) else {}

    @property
    def tool_output(self) -> str | None:
        """What the tool returned, without the agent's wrapping if that is known."""
        return self.result if self.unwrapped_result is None else self.unwrapped_result


@dataclass(slots=True)
class LoggedReply:
    text: str = ""
    calls: list[LoggedCall] = field(default_factory=list)
    # The HTTP status, if the provider sent an error in place of a reply.
    status: int | None = None
    finish: Finish | None = None


@dataclass(slots=True)
class LoggedTurn:
    prompt: str
    replies: list[LoggedReply] = field(default_factory=list)
    # Whether the log ends while the agent is still at work.
    is_cut_off: bool = False


@dataclass(slots=True)
class SubAgent:
    name: str
    system: str
    turn: LoggedTurn


@dataclass(slots=True)
class LoggedSession:
    # The file's name, with a line number if the file may hold several sessions.
    source: str
    turns: list[LoggedTurn]
    sub_agents: list[SubAgent] = field(default_factory=list)
    system: str = ""
    # The agent's working folder.
    folder: str | None = None
    # The name of the profile that maps the agent's tools.
    profile: str | None = None
    # Notes for the user on what the log does not tell, or a scenario cannot express.
    gaps: list[str] = field(default_factory=list)
    # A short hash for the scenario's file name. Every import of the session gives the same one.
    digest: str = ""

    @property
    def all_turns(self) -> list[LoggedTurn]:
        """The turns of the main agent, followed by those of the sub-agents."""
        return self.turns + [sub_agent.turn for sub_agent in self.sub_agents]

    @property
    def calls(self) -> Iterator[LoggedCall]:
        for turn in self.all_turns:
            for reply in turn.replies:
                yield from reply.calls


def http_status_in(error: str) -> int:
    """Return the first 4xx or 5xx status in an error message, or 500 if there is none."""
    match = re.search(r"\b[45]\d\d\b", error)
    return int(match[0]) if match else 500
