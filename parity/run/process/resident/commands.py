"""The command under which an agent takes orders for launches, where its own command allows one."""

import re
from pathlib import Path

from parity.run.process.interpreters import NODE, python_program_index
from parity.run.process.tracers.tracing import WRAPPERS

_HERE = Path(__file__).parent
# Left to itself, V8 takes 100 MB and more for new objects in a busy process.
_NODE_OPTIONS = ("--max-semi-space-size=8", "--require", str(_HERE / "node_launches.cjs"))


def split(argv: list[str]) -> tuple[list[str], list[str]]:
    """Return the interpreter's words and the rest. Node knows best which of the rest are its own options."""
    index = python_program_index(argv) or 1
    return argv[:index], argv[index:]


def with_launch_script(argv: list[str]) -> list[str] | None:
    """Return None if the command does not start Python or Node on the agent itself."""
    interpreter, rest = split(argv)
    program = next((word for word in rest if not word.startswith("-")), "")
    if re.sub(r"(-cli)?\.[cm]?js$", "", Path(program).name) in WRAPPERS.split():
        return None
    if NODE.fullmatch(Path(argv[0]).name):
        return [*interpreter, *_NODE_OPTIONS, *rest]
    if python_program_index(argv):
        return [*interpreter, str(_HERE / "python_launches.py")]
    return None


def without_tsx_process(argv: list[str]) -> list[str]:
    """Return the command that `tsx SCRIPT` would start as a second process, or else the command as it is."""
    if (
        len(argv) < 3
        or not NODE.fullmatch(Path(argv[0]).name)
        or argv[2].startswith("-")
        or argv[2] == "watch"
    ):
        return argv
    program = Path(argv[1]).resolve()
    if not program.match("node_modules/tsx/dist/cli.mjs"):
        return argv
    return [argv[0], "--import", str(program.with_name("loader.mjs")), *argv[2:]]
