"""Which interpreter a command starts, and a cache for the code that it compiles."""

import os
import re
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.storage import write_atomically
from parity.versions.cache import cached

PYTHON = re.compile(r"python[\d.]*")
_NODE = re.compile(r"node(js)?")
# Node before 22.8 has no such cache.
_NODE_PRELOAD = 'require("node:module").enableCompileCache?.(__dirname);\n'


def spelled_out(argv: list[str], search: str) -> list[str]:
    """With Python or Node in front, where a script's first line names one. `search` is the agent's PATH."""
    words = []
    with suppress(OSError), Path(argv[0]).open("rb") as script:
        if script.read(2) == b"#!":
            words = os.fsdecode(script.readline(256)).split()
    if words and Path(words[0]).name == "env":
        words = words[2:] if words[1:2] == ["-S"] else words[1:]
    if words and (PYTHON.fullmatch(name := Path(words[0]).name) or _NODE.fullmatch(name)):
        program = shutil.which(words[0], path=search)
        return [program, *words[1:], *argv] if program else argv
    return argv


def with_cache(argv: list[str], owner: list[str], *, is_sandboxed: bool) -> tuple[list[str], Path | None]:
    """The command, told to keep compiled code in a folder of that agent's own, and the folder.

    It is told by an option. A variable would reach the agent's tools, and change what they print or leave.
    """
    program = Path(argv[0])
    # What a sandboxed agent wrote is never loaded outside the sandbox.
    folder = cached("compiled") / jsontext.digest([*owner, is_sandboxed])[:16]
    with suppress(OSError, ParityError):
        if _NODE.fullmatch(program.name) and not any(word.endswith("-permission") for word in argv):
            return [argv[0], "--require", str(_node_preload(folder)), *argv[1:]], folder
        if PYTHON.fullmatch(program.name) and is_sandboxed and _lacks_bytecode(program.parent.parent):
            folder.mkdir(parents=True, exist_ok=True)
            return [argv[0], f"-Xpycache_prefix={folder}", *argv[1:]], folder
    return argv, None


def _node_preload(folder: Path) -> Path:
    if not (path := folder / "preload.cjs").exists():
        write_atomically(path, _NODE_PRELOAD)
    return path


@cache
def _lacks_bytecode(environment: Path) -> bool:
    """As uv leaves it. Python with a cache elsewhere does not read the bytecode that pip has made."""
    packages = environment.glob("lib/python*/site-packages/*/__init__.py")
    return any(not package.with_name("__pycache__").exists() for package in packages)
