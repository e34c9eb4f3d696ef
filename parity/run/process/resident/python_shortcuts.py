"""What a resident Python agent is spared: its back-off, and work that each launch would do alike.

`python_launches.py` runs this file in the agent's own Python, so it must suit Python 3.9.
"""

from __future__ import annotations

import asyncio
import os
import ssl
import threading
import time
from collections.abc import Callable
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
        self._put_off_certificates()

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

    def _put_off_certificates(self) -> None:
        """Load a TLS context's certificates only for a connection. That takes as long as a whole launch."""
        contexts = ssl.SSLContext

        def put_off(load: Callable[..., object]) -> Callable[..., None]:
            def load_later(context: ssl.SSLContext, *arguments: object, **keywords: object) -> None:
                loads = vars(context).setdefault("_loads_put_off", [])
                loads.append(lambda loaded: load(loaded, *arguments, **keywords))

            return load_later

        def after_loading(use: Callable[..., object]) -> Callable[..., object]:
            def load_and_use(context: ssl.SSLContext, *arguments: object, **keywords: object) -> object:
                with lock:
                    for load in vars(context).pop("_loads_put_off", []):
                        load(context)
                return use(context, *arguments, **keywords)

            return load_and_use

        lock = threading.Lock()
        for name in ("load_verify_locations", "set_default_verify_paths"):
            setattr(contexts, name, put_off(getattr(contexts, name)))
        for name in ("wrap_socket", "wrap_bio", "get_ca_certs", "cert_store_stats"):
            setattr(contexts, name, after_loading(getattr(contexts, name)))
