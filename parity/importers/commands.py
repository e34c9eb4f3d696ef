"""What a logged call does on the machine, as far as its name and arguments show."""

import re
import shlex

from parity.importers.messages import first
from parity.importers.session import LoggedCall

_RUNS = re.compile(
    r"(?i)bash|shell|terminal|exec|command|patch|web_?fetch|browser|"
    r"(^|[^a-z])(sh|zsh|cmd|run|eval|repl|python|js)($|[^a-z])"
)
_CODE_KEYS = {"command", "commands", "cmd", "code", "script"}
_PATH_KEY = re.compile(r"(?i)path|file|dir|folder|cwd")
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


def is_unsafe(call: LoggedCall) -> bool:
    """Whether it runs code, or may reach the web or a file outside the workspace, as any patch may."""
    args = call.arguments
    paths = (value for key, value in args.items() if isinstance(value, str) and _PATH_KEY.search(key))
    return bool(_RUNS.search(call.name) or _CODE_KEYS & args.keys() or any(map(_OUTSIDE.search, paths)))
