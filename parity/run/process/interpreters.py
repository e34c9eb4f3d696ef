"""Which interpreter a command starts, and a cache for the code that it compiles."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.storage import write_atomically
from parity.versions.cache import cache_path

PYTHON = re.compile(r"python[\d.]*")
NODE = re.compile(r"node(js)?")
# Node before 22.8 has no such cache.
_NODE_PRELOAD = 'require("node:module").enableCompileCache?.(__dirname);\n'


def with_interpreter(argv: list[str], search_path: str) -> list[str]:
    """Return the command with Python or Node in front, if its script's `#!` line names one of them."""
    words = shebang(Path(argv[0]))
    if not words:
        return argv
    interpreter, *options = words
    name = Path(interpreter).name
    if not (PYTHON.fullmatch(name) or NODE.fullmatch(name)):
        return argv
    program = shutil.which(interpreter, path=search_path)
    return [program, *options, *argv] if program else argv


def python_program_index(argv: Sequence[str]) -> int | None:
    """Return the index in a Python command of the script or of `-m`. Return None for any other command."""
    index = 1
    while index < len(argv) and argv[index].startswith("-") and argv[index] not in ("-m", "-c"):
        index += 2 if argv[index] in ("-X", "-W") else 1
    has_program = index < len(argv) and argv[index] != "-c"
    return index if has_program and PYTHON.fullmatch(Path(argv[0]).name) else None


def shebang(path: Path) -> list[str]:
    """Return the command in a script's `#!` line, without a leading `env`."""
    words = []
    with suppress(OSError), path.open("rb") as script:
        if script.read(2) == b"#!":
            words = os.fsdecode(script.readline(256)).split()
    if words and Path(words[0]).name == "env":
        return words[2:] if words[1:2] == ["-S"] else words[1:]
    return words


def with_compile_cache(
    argv: list[str], owner: list[str], *, is_sandboxed: bool, is_traced: bool
) -> tuple[list[str], Path | None]:
    """Return the command, told to keep compiled code in a folder of the agent's own, and that folder.

    An option tells it so. A variable would reach the agent's tools, and change what they print or leave.
    """
    program = Path(argv[0])
    if is_traced and NODE.fullmatch(program.name):
        # V8 counts no lines in code from a cache.
        return argv, None
    # What a sandboxed agent wrote is never loaded outside the sandbox.
    folder = cache_path("compiled") / jsontext.digest([*owner, is_sandboxed])[:16]
    with suppress(OSError, ParityError):
        if NODE.fullmatch(program.name) and not any(word.endswith("-permission") for word in argv):
            return [argv[0], "--require", str(_node_preload(folder)), *argv[1:]], folder
        if PYTHON.fullmatch(program.name) and is_sandboxed and _lacks_bytecode(program.parent.parent):
            folder.mkdir(parents=True, exist_ok=True)
            return [argv[0], f"-Xpycache_prefix={folder}", *argv[1:]], folder
    return argv, None


def _node_preload(folder: Path) -> Path:
    path = folder / "preload.cjs"
    if not path.exists():
        write_atomically(path, _NODE_PRELOAD)
    return path


@cache
def _lacks_bytecode(environment: Path) -> bool:
    """Return whether the environment has packages with no bytecode, as uv leaves them.

    Only then does a cache help, since Python with a cache elsewhere ignores the bytecode that pip has made.
    """
    packages = environment.glob("lib/python*/site-packages/*/__init__.py")
    return any(not package.with_name("__pycache__").exists() for package in packages)
