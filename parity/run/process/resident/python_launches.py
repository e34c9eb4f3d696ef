"""Runs a Python agent's program again and again in one process, over libraries that stay loaded.

It is a script that the agent's own Python runs, so it imports nothing of `parity` and must suit Python 3.9.
`resident_process.py` describes the orders and reports. Wherever a launch cannot be ended in place, the
process really ends, and `parity` starts another.
"""

from __future__ import annotations

import contextvars
import gc
import json
import os
import runpy
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from concurrent.futures import thread as thread_pools
from functools import partial
from pathlib import Path
from typing import Any

_HERE = Path(__file__).resolve().parent
# What is loaded by then is taken to be the libraries', and the collector looks at it no more.
_LAUNCHES_THAT_LOAD = (1, 2, 8, 32)
# The idle threads of some libraries linger for seconds. More than these are a leak.
_MAX_THREADS = 500


class Launches:
    def __init__(self) -> None:
        descriptor = int(os.environ.pop("PARITY_RESIDENT"))
        os.set_inheritable(descriptor, False)
        self._orders = os.fdopen(descriptor, "rb")
        self._process = os.getpid()
        self._count = 0
        self._has_run_ended = False
        # With -I or -P, Python puts no folder ahead of the libraries.
        has_first_path = sys.path[0] == str(_HERE)
        if has_first_path:
            del sys.path[0]
        run_program = runpy.run_path(str(_HERE.parent / "warm/agent_code.py"))["run_program"]
        self._run_program = partial(run_program, has_first_path=has_first_path)
        self._shortcuts = runpy.run_path(str(_HERE / "python_shortcuts.py"))["Shortcuts"]()
        self._state = runpy.run_path(str(_HERE / "python_state.py"))["InterpreterState"]()
        self._freeze = gc.freeze
        # The agent's own call would keep each launch's garbage for ever.
        gc.freeze = lambda: None

    def serve(self) -> None:
        for order in self._launch_orders():
            self._state.restore()
            os.environ.update(order["environment"])
            os.chdir(order["folder"])
            _open_stdin(order["stdin"] or os.devnull)
            self._begin(order)
            if order["is_server"]:
                threading.Thread(target=self._follow_runs, daemon=True).start()
                self._run_program(order["argv"])
                return
            # A context of its own gives the launch no values of the last one.
            self._end(contextvars.Context().run(self._exit_code_of, order["argv"]))

    def _launch_orders(self) -> Iterator[dict[str, Any]]:
        for order in map(json.loads, self._orders):
            if order:
                yield order
            else:
                # The tracer's log is always on disk.
                self._has_run_ended = True
                self._report("saved")

    def _begin(self, order: dict[str, Any]) -> None:
        self._shortcuts.waits_file = order["waits"]
        if self._has_run_ended and hasattr(sys, "parity_restart_tracing"):
            sys.parity_restart_tracing()
        self._has_run_ended = False
        self._count += 1
        self._report("started")

    def _follow_runs(self) -> None:
        """Answer the orders beside a server, which goes on from one run to the next."""
        for order in self._launch_orders():
            self._begin(order)

    def _exit_code_of(self, words: list[str]) -> int:
        try:
            self._run_program(words)
        except SystemExit as ending:
            if isinstance(ending.code, int):
                return ending.code % 256
            if ending.code is not None:
                print(ending.code, file=sys.stderr)
                return 1
        except BaseException as error:
            _print_error(error)
            return -signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1
        return 0

    def _end(self, code: int) -> None:
        """Do what Python does as it exits, as far as that concerns the agent's own code."""
        for thread in threading.enumerate():
            # The idle threads of a pool end only when Python does.
            is_in_pool = thread in thread_pools._threads_queues
            if not (thread.daemon or is_in_pool or thread is threading.current_thread()):
                thread.join()
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        self._state.unload_own_code()
        # This closes the files that the agent left open.
        gc.collect()
        self._state.restore_streams()
        if (
            os.getpid() != self._process
            or _has_started_processes()
            or threading.active_count() > _MAX_THREADS
        ):
            _exit_with(code)
        if self._count in _LAUNCHES_THAT_LOAD:
            self._freeze()
        self._report(str(code))

    def _report(self, line: str) -> None:
        os.write(self._orders.fileno(), f"{line}\n".encode())


def _open_stdin(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    if descriptor:
        os.dup2(descriptor, 0)
        os.close(descriptor)
    sys.stdin = os.fdopen(0, encoding="utf-8", errors="surrogateescape", closefd=False)


def _print_error(error: BaseException) -> None:
    if sys.excepthook is sys.__excepthook__:
        # Only the error's own line is compared, and to print a long stack takes longer than a launch.
        traceback.print_exception(type(error), error, error.__traceback__, limit=1)
    else:
        sys.excepthook(type(error), error, error.__traceback__)


def _has_started_processes() -> bool:
    """Return whether a process that the agent started is still there. The supervisor adopts the orphans."""
    supervisor = os.getppid()
    if len(Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split()) > 1:
        return True
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _exit_with(code: int) -> None:
    if code < 0:
        signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    sys.exit(code)


if __name__ == "__main__":
    Launches().serve()
