"""Running an agent's program as Python would, and telling its own code from its libraries.

The agent's own Python runs this file, so it imports nothing of `parity` and must suit Python 3.9.
"""

from __future__ import annotations

import functools
import os
import runpy
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_STANDARD_LIBRARY = str(Path(os.__file__).parent)


def first_path(words: list[str]) -> Path:
    """Return the folder that Python puts ahead of the libraries. `words` begin with the program."""
    return Path.cwd() if words[0] == "-m" else Path(words[0]).resolve().parent


def run_program(words: list[str], *, has_first_path: bool) -> None:
    """Run a script, or `-m` and a module, with its arguments.

    Unlike with `runpy.run_path`, it stays `__main__` afterwards. Files that it left open are flushed only if
    that module is emptied in order.
    """
    is_module = words[0] == "-m"
    sys.argv = words[1:] if is_module else words
    if has_first_path:
        sys.path.insert(0, str(first_path(words)))
    main = sys.modules["__main__"] = ModuleType("__main__")
    if is_module:
        # This is what `python -m` calls.
        runpy._run_module_as_main(words[1])  # type: ignore[attr-defined]
    else:
        main.__file__ = str(Path(words[0]).absolute())
        main.__loader__ = SourceFileLoader("__main__", main.__file__)
        exec(_compiled(Path(words[0]).read_bytes(), main.__file__), vars(main))


@functools.lru_cache(maxsize=4)
def _compiled(source: bytes, path: str) -> CodeType:
    return compile(source, path, "exec", dont_inherit=True)


def is_library(file: str) -> bool:
    return file.startswith(_STANDARD_LIBRARY) or "/site-packages/" in file or "/dist-packages/" in file


def is_library_loading() -> bool:
    # `inspect.currentframe` would load modules that a cold agent may not have.
    frame: Any = sys._getframe(1)
    while frame:
        code = frame.f_code
        is_import = code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__"
        if is_import and is_library(code.co_filename):
            return True
        frame = frame.f_back
    return False
