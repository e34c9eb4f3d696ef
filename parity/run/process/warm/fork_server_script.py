"""Imports an agent's libraries once, and then forks a supervisor and the agent for each launch.

It is a script that the agent's own Python runs, so it imports nothing of `parity` and must suit Python 3.9.
Its arguments are four descriptors (a socket, a file for notes, and two for what the imports print), the
run's folder, whether a launch may find the files that the imports make, how many words of the agent's command
are Python's own, those words and the program, `--`, and modules.

With no modules, it learns them: the agent notes each as `import NAME`. Imports that make files note
`made files`. A launch that cannot be forked notes `cold REASON`, and is started in the usual way.
"""

from __future__ import annotations

import atexit
import gc
import os
import runpy
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_agent_code = runpy.run_path(str(Path(__file__).with_name("agent_code.py")))
_is_library = _agent_code["is_library"]
_is_library_loading = _agent_code["is_library_loading"]


class _Forked(BaseException):
    """Unwinds the agent's process out of the supervisor's code. Holds the argv and the environment."""


class ImportRecorder:
    """Notes the libraries that the agent imports, except while it has changed a variable or its folder."""

    def __init__(self, note: Callable[[str], object]) -> None:
        self._note = note
        # The variables and the folder as they were before such a change, which a library might read.
        self._before_change: tuple[dict[str, str], str] | None = None
        self._last_module = ""
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)
        atexit.register(self._note_last)

    def find_spec(self, name: str, *_: object) -> None:
        if _is_library_loading():
            return
        if self._before_change and self._before_change == _surroundings():
            self._before_change = None
        if not self._before_change:
            self._note_last()
            self._last_module = name

    def _note_last(self) -> None:
        """Note the module last looked for. That is done late, since it may never have been loaded."""
        file = getattr(sys.modules.get(self._last_module), "__file__", None)
        if _is_library(file or ""):
            self._note(f"import {self._last_module}")

    def _audit(self, event: str, _: object) -> None:
        if event in ("os.putenv", "os.unsetenv", "os.chdir") and not _is_library_loading():
            self._note_last()
            self._before_change = self._before_change or _surroundings()


def _surroundings() -> tuple[dict[str, str], str]:
    return dict(os.environ), os.path.realpath("/proc/self/cwd")


class ForkServerProcess:
    def __init__(self, arguments: list[str]) -> None:
        socket_descriptor, self._notes, *self._output_files = map(int, arguments[:4])
        self._socket = socket.socket(fileno=socket_descriptor)
        self._folder = arguments[4]
        self._may_find_made = arguments[5] == "True"
        self._program_index = int(arguments[6])
        separator = arguments.index("--")
        # The agent's command, up to and including its script or module.
        self._command_start = arguments[7:separator]
        self._modules = arguments[separator + 1 :]
        self._supervisor = runpy.run_path(str(Path(__file__).parents[3] / "base/supervisor.py"))
        preloading = runpy.run_path(str(Path(__file__).with_name("preloaded_imports.py")))
        self._imports = preloading["PreloadedImports"](self._folder)
        self._own_descriptors = {socket_descriptor, self._notes, *self._output_files}
        # With -I or -P, Python puts no folder ahead of the libraries.
        self._has_first_path = sys.path[0] == str(Path(__file__).resolve().parent)
        if self._has_first_path:
            del sys.path[0]

    def load(self) -> None:
        for descriptor in self._own_descriptors:
            os.set_inheritable(descriptor, False)
        for stream, file in enumerate(self._output_files, 1):
            os.dup2(file, stream)
        os.umask(0o022)
        sys.argv = self._command_start[-1:]
        reason = self._imports.load(self._modules)
        # Otherwise each launch's collector would write to, and so copy, all that is loaded.
        gc.freeze()
        self._handlers = {number: signal.getsignal(number) for number in signal.valid_signals()}
        self._inherited_descriptors = _open_descriptors() - self._own_descriptors
        if reason:
            self._note(f"cold {reason}")
        if self._imports.has_made_files:
            self._note("made files")
        self._socket.send(b"\0")

    def serve(self) -> None:
        """Fork one launch at a time, until `parity` closes the socket."""
        while received := socket.recv_fds(self._socket, 1, 4)[1]:
            child = os.fork()
            if not child:
                self._supervise(received)
            for descriptor in received:
                os.close(descriptor)
            _, status = os.waitpid(child, 0)
            self._socket.send(b"\1" if status else b"\0")
        os._exit(0)

    def run_agent(self, argv: list[str], environment: dict[str, str]) -> None:
        """In the forked process, restore the state of a fresh Python and run the agent's program."""
        os.setsid()
        signal.set_wakeup_fd(-1)
        for number, handler in self._handlers.items():
            if handler is not None and handler != signal.getsignal(number):
                signal.signal(number, handler)
        for stream, file in enumerate(self._output_files, 1):
            printed = os.pread(file, os.fstat(file).st_size, 0)
            if printed:
                os.write(stream, printed)
        self._socket.close()
        to_close = _open_descriptors() - self._inherited_descriptors
        if not self._modules:
            to_close.discard(self._notes)
        for descriptor in to_close:
            os.close(descriptor)
        self._imports.hand_over(environment)
        if not self._modules:
            ImportRecorder(self._note)
        sys.orig_argv = argv
        _agent_code["run_program"](argv[self._program_index :], has_first_path=self._has_first_path)

    def _supervise(self, received: list[int]) -> None:
        for stream, descriptor in enumerate(received[:3]):
            os.dup2(descriptor, stream)
            os.close(descriptor)
        os.chdir(Path(self._folder, "workspace"))
        self._supervisor["main"](received[3], self._spawn)
        os._exit(0)

    def _spawn(self, argv: list[str], environment: dict[str, str]) -> int:
        reason = self._why_cold(argv, environment)
        if reason:
            self._note(f"cold {reason}")
            return int(self._supervisor["spawn"](argv, environment))
        child = os.fork()
        if child:
            return child
        raise _Forked(argv, environment)

    def _why_cold(self, argv: list[str], environment: dict[str, str]) -> str | None:
        if argv[: len(self._command_start)] != self._command_start:
            return "this launch starts another program"
        if self._has_first_path:
            folder = _agent_code["first_path"](argv[self._program_index :])
            for file in [*folder.glob("*.py"), *folder.glob("*/__init__.py")]:
                module = file.parent.name if file.stem == "__init__" else file.stem
                if module != "__main__" and module in sys.modules:
                    return f"{file} takes the place of a library"
        reason: str | None = self._imports.why_stale(environment, may_find_made=self._may_find_made)
        return reason

    def _note(self, line: str) -> None:
        with suppress(OSError):
            os.write(self._notes, os.fsencode(line + "\n"))


def _open_descriptors() -> set[int]:
    """Return the open descriptors, less the listing's own, which is closed before they are checked."""
    return {int(path.name) for path in [*Path("/proc/self/fd").iterdir()] if path.is_symlink()}


if __name__ == "__main__":
    server = ForkServerProcess(sys.argv[1:])
    server.load()
    try:
        server.serve()
    except _Forked as forked:
        launch = forked.args
    # Outside the handler, or each error of the agent's would be shown as raised during it.
    server.run_agent(*launch)
