"""Finds the shell command in a logged call, and tells whether a call may reach outside the workspace."""

import re
import shlex

from parity.generate.pack_tools import PACK_TOOLS
from parity.importers.message_parser import first_value
from parity.importers.session import LoggedCall
from parity.scenario.step import Call

_PATH_OUTSIDE_WORKSPACE = re.compile(r"^[/~]|(^|/)\.\.(/|$)")
# The name of the program, after any `cd` and without its folder.
_PROGRAM = re.compile(r"(?:cd \S+ *(?:&&|;) *)?(?:\S*/)?([\w.-]{1,30})")


def command_of(call: LoggedCall) -> str | None:
    """Return the command line that the call ran, or None if it has none."""
    # This spares most calls the parsing of their arguments.
    if "command" not in call.args and "cmd" not in call.args:
        return None
    command = first_value(call.arguments, "command", "cmd")
    if isinstance(command, str):
        return command
    if not isinstance(command, list) or not all(isinstance(word, str) for word in command):
        return None
    words: list[str] = command
    is_shell_script = len(words) >= 3 and words[1] in ("-c", "-lc")
    return words[2] if is_shell_script else shlex.join(words)


def program_of(call: LoggedCall) -> str:
    """Return the name of the program that the call's command starts with, or "" if there is none."""
    match = _PROGRAM.match(command_of(call) or "")
    return match[1] if match else ""


def may_leave_workspace(call: Call) -> bool:
    """Return whether a call of one of the pack's tools could touch something outside the workspace.

    The pack's tools need no `allow`, but a logged command may do anything, and a logged path lie anywhere.
    """
    if call.tool not in PACK_TOOLS:
        return False
    if call.tool == "bash":
        return True
    path = (call.args or {}).get("path")
    return not isinstance(path, str) or bool(_PATH_OUTSIDE_WORKSPACE.search(path))
