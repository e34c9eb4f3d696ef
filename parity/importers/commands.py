"""What a logged call does on the machine, as far as its name and arguments show."""

import re
import shlex

from parity.generate.pack_tools import PACK_TOOLS
from parity.importers.messages import first
from parity.importers.session import LoggedCall
from parity.scenario.step import Call

_OUTSIDE = re.compile(r"^[/~]|(^|/)\.\.(/|$)")


def command_of(call: LoggedCall) -> str | None:
    command = (
        first(call.arguments, "command", "cmd") if "command" in call.args or "cmd" in call.args else None
    )
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        return command[2] if command[1:2] in (["-c"], ["-lc"]) and command[2:] else shlex.join(command)
    return command if isinstance(command, str) else None


def program_of(call: LoggedCall) -> str:
    found = re.match(r"(?:cd \S+ *(?:&&|;) *)?(?:\S*/)?([\w.-]{1,30})", command_of(call) or "")
    return found[1] if found else ""


def leaves_workspace(call: Call) -> bool:
    """The pack's tools need no `allow`, but a logged command may do anything, and a path lie anywhere."""
    if call.tool not in PACK_TOOLS:
        return False
    path = (call.args or {}).get("path")
    return call.tool == "bash" or not isinstance(path, str) or bool(_OUTSIDE.search(path))
