"""Telling an agent's libraries from its own code. The agent's own Python runs this, which may be 3.9."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

_STANDARD_LIBRARY = str(Path(os.__file__).parent)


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
