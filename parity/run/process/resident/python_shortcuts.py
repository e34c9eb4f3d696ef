"""What a resident Python agent is spared: its back-off, and work that each launch would do alike.

`python_launches.py` runs this file in the agent's own Python, so it must suit Python 3.9.
"""

from __future__ import annotations

import asyncio
import functools
import os
import ssl
import time
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

# A shorter sleep may be a poll, which would spin.
_SHORTEST_SKIPPED = 0.05


class Shortcuts:
    def __init__(self) -> None:
        # The file exists while the model's last reply was a fault. Each skipped sleep is noted in it.
        self.waits_file = ""
        self._skip_back_offs()
        self._keep_compiled_code()
        self._keep_certificates()

    @staticmethod
    @functools.cache
    def compiled_script(path: str) -> CodeType:
        return compile(Path(path).read_bytes(), path, "exec", dont_inherit=True)

    def _skip_back_offs(self) -> None:
        blocking_sleep = time.sleep
        yielding_sleep = asyncio.sleep

        def sleep(seconds: Any, /) -> None:
            blocking_sleep(self._shortened(seconds))

        async def async_sleep(delay: Any, result: Any = None) -> Any:
            return await yielding_sleep(self._shortened(delay), result)

        time.sleep = sleep
        asyncio.sleep = async_sleep

    def _shortened(self, seconds: Any) -> Any:
        if isinstance(seconds, (int, float)) and _SHORTEST_SKIPPED <= seconds < float("inf"):
            with (
                suppress(OSError),
                os.fdopen(os.open(self.waits_file, os.O_WRONLY | os.O_APPEND), "w") as file,
            ):
                file.write(f"{seconds}\n")
                return 0.001
        return seconds

    def _keep_compiled_code(self) -> None:
        """Compile each of the agent's modules once, since the sandbox lets no bytecode be written."""
        get_code = SourceFileLoader.get_code
        # By path. Only the agent's own modules are loaded a second time, and then kept.
        codes: dict[str, CodeType | None] = {}
        run_folder = f"{Path.cwd().parent}/"

        def get_kept_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            code = codes.get(loader.path) or get_code(loader, name)
            if not loader.path.startswith(run_folder):
                codes[loader.path] = code if loader.path in codes else None
            return code

        SourceFileLoader.get_code = get_kept_code  # type: ignore[method-assign, assignment]

    def _keep_certificates(self) -> None:
        """Share each TLS context, since to load its certificates takes as long as the rest of a launch."""
        create = ssl.create_default_context
        contexts: dict[str, ssl.SSLContext] = {}

        def create_once(*arguments: Any, **keywords: Any) -> ssl.SSLContext:
            key = repr([arguments, keywords, os.environ.get("SSL_CERT_FILE")])
            if key not in contexts:
                contexts[key] = create(*arguments, **keywords)
            return contexts[key]

        ssl.create_default_context = create_once
