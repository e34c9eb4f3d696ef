"""What one launch of a Python agent leaves in its interpreter, and taking that away for the next.

`python_launches.py` runs this file in the agent's own Python, so it must suit Python 3.9.
"""

from __future__ import annotations

import asyncio
import atexit
import gc
import logging
import os
import runpy
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

_agent_code = runpy.run_path(str(Path(__file__).parents[1] / "warm/agent_code.py"))
_is_library = _agent_code["is_library"]
_is_library_loading = _agent_code["is_library_loading"]


class InterpreterState:
    def __init__(self) -> None:
        self._environment = dict(os.environ)
        self._path = list(sys.path)
        self._excepthook = sys.excepthook
        self._streams: dict[str, Any] = {"stdout": sys.stdout, "stderr": sys.stderr}
        self._handlers = {number: signal.getsignal(number) for number in signal.valid_signals()}
        self._staying_modules = {*sys.modules}
        # What is to be done when the launch ends, the last first.
        self._endings: list[Callable[[], object]] = []
        self._follow_exit_handlers()
        self._follow_log_handlers()
        self._follow_event_loops()

    def restore(self) -> None:
        """Make the interpreter as a new one is, apart from the libraries."""
        for name in os.environ.keys() - self._environment.keys():
            del os.environ[name]
        os.environ.update(self._environment.items() - os.environ.items())
        sys.path[:] = self._path
        sys.excepthook = self._excepthook
        signal.alarm(0)
        signal.set_wakeup_fd(-1)
        for number, handler in self._handlers.items():
            if handler is not None and handler != signal.getsignal(number):
                signal.signal(number, handler)
        # The policy holds the current loop. The public call that drops it is deprecated.
        events: Any = asyncio.events
        events._event_loop_policy = None
        gc.enable()

    def unload_own_code(self) -> None:
        while self._endings:
            try:
                self._endings.pop()()
            except Exception:
                traceback.print_exc()
        own = [sys.modules["__main__"]]
        for name in sys.modules.keys() - self._staying_modules:
            if _is_own_module(sys.modules[name]):
                own.append(sys.modules.pop(name))
            else:
                self._staying_modules.add(name)
        # The collector could close a file that was left open before its buffer is flushed.
        for module in own:
            vars(module).clear()

    def restore_streams(self) -> None:
        """Flush stdout and stderr, and put them back if the agent has replaced or closed them."""
        for descriptor, (name, stream) in enumerate(self._streams.items(), 1):
            with suppress(ValueError, AttributeError):
                getattr(sys, name).flush()
            setattr(sys, name, stream)
            try:
                stream.flush()
            except ValueError:
                self._streams[name] = os.fdopen(descriptor, "w", encoding="utf-8", closefd=False)
                setattr(sys, name, self._streams[name])

    def _follow_exit_handlers(self) -> None:
        """Run the agent's own handlers when its launch ends. Those of libraries stay for the real exit."""
        register = atexit.register

        def register_for_launch(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
            if _is_library(sys._getframe(1).f_code.co_filename):
                return register(function, *arguments, **keywords)
            self._endings.append(partial(function, *arguments, **keywords))
            return function

        atexit.register = register_for_launch

    def _follow_log_handlers(self) -> None:
        add_handler = logging.Logger.addHandler

        def add_for_launch(logger: logging.Logger, handler: logging.Handler) -> None:
            if not _is_library_loading():
                self._endings += [handler.close, partial(logger.removeHandler, handler)]
            add_handler(logger, handler)

        logging.Logger.addHandler = add_for_launch  # type: ignore[method-assign, assignment]

    def _follow_event_loops(self) -> None:
        initialize = asyncio.BaseEventLoop.__init__

        def initialize_for_launch(loop: asyncio.BaseEventLoop) -> None:
            initialize(loop)
            if not _is_library_loading():
                self._endings.insert(0, partial(_retire, loop))

        asyncio.BaseEventLoop.__init__ = initialize_for_launch  # type: ignore[method-assign, assignment]


def _retire(loop: Any) -> None:
    """Close a launch's loop. A library's pool may close its old connections later, which must not raise."""
    if not loop.is_running():
        loop.close()
        loop.call_soon = lambda *_, **__: None


def _is_own_module(module: object) -> bool:
    # A lazy module would be loaded by a look at its attributes.
    if type(module) is not type(sys):
        return False
    file = vars(module).get("__file__")
    if isinstance(file, str):
        return file.endswith(".py") and not _is_library(file)
    # A package with no `__init__.py` holds its modules as attributes.
    folders = list(vars(module).get("__path__") or [])
    return bool(folders) and not any(_is_library(f"{folder}/") for folder in folders)
