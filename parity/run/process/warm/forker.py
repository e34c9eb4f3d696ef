"""Imports an agent's libraries once, and then forks a supervisor and the agent for each launch.

It is a script that the agent's own Python runs, so it imports nothing of `parity` and must suit Python 3.9.
Its arguments are four descriptors (a socket, a file for notes, and two for what the imports print), the
run's folder, how many words of the agent's command are Python's own, those words and the program, `--`, and
modules. With no modules, it learns them: the agent notes each as `import NAME`. A launch that cannot be
forked notes `cold REASON`, and is started in the usual way.
"""

from __future__ import annotations

import atexit
import gc
import importlib
import os
import runpy
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_STANDARD_LIBRARY = str(Path(os.__file__).parent)
_LISTINGS = ("os.listdir", "os.scandir")
_ACCESSES = ("open", "os.mkdir", "os.remove", "os.rename", "sqlite3.connect", *_LISTINGS)


class _Forked(BaseException):
    """Takes the agent's process out of the supervisor's code. It holds the argv and the environment."""


class Imports:
    """What the imports read of the run's folder and environment. A launch in which that differs goes cold."""

    def __init__(self, folder: str) -> None:
        self._folder, self._is_watching = folder, False
        self._files: dict[tuple[str, bool], object] = {}
        self._variables: set[str | None] = set()
        self._given = dict(os.environ)

    def make(self, modules: list[str]) -> None:
        with self._watching():
            for name in modules:
                with suppress(ImportError):
                    importlib.import_module(name)

    def why_unlike(self, environment: dict[str, str]) -> str | None:
        changed = {name for name, _ in environment.items() ^ self._given.items()}
        if read := changed if None in self._variables else changed & self._variables:
            return f"its libraries read {min(map(str, read))} as they load, and that differs from run to run"
        for key, state in self._files.items():
            if _state(*key) != state:
                return f"its libraries use {os.path.relpath(key[0], self._folder)} as they load"
        if "threading" in sys.modules and sys.modules["threading"].active_count() > 1:
            return "its libraries start a thread as they load"
        return None

    def set_environment(self, environment: dict[str, str]) -> None:
        """Only what is other in this launch, so that what the imports have set stays."""
        for name in self._given.keys() - environment.keys():
            os.environ.pop(name, None)
        os.environ.update(environment.items() - self._given.items())

    @contextmanager
    def _watching(self) -> Iterator[None]:
        sys.addaudithook(self._audit)
        variables = type(os.environ)
        # These raise no audit event.
        watchers: list[tuple[Any, str, Callable[..., object]]] = [
            (variables, "__getitem__", lambda _, name: self._variables.add(name)),
            (variables, "__iter__", lambda _: self._variables.add(None)),
            *((os, name, lambda path=None, *_: self._touch(path)) for name in ("stat", "lstat", "access")),
        ]
        originals = [(owner, name, getattr(owner, name)) for owner, name, _ in watchers]
        for owner, name, watcher in watchers:
            setattr(owner, name, self._watched(getattr(owner, name), watcher))
        self._is_watching = True
        yield
        self._is_watching = False
        for original in originals:
            setattr(*original)

    def _watched(self, function: Callable[..., Any], watcher: Callable[..., object]) -> Callable[..., Any]:
        def watched(*arguments: object, **keywords: object) -> Any:
            if self._is_watching:
                watcher(*arguments)
            return function(*arguments, **keywords)

        # Libraries look a function up in these, to learn what the system can do.
        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            able.update([watched] if function in able else [])
        return watched

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._is_watching and event in _ACCESSES:
            self._touch(arguments[0] or ".", is_listed=event in _LISTINGS)

    def _touch(self, path: object, *, is_listed: bool = False) -> None:
        if isinstance(path, (str, bytes, os.PathLike)):
            key = os.path.abspath(os.fsdecode(path)), is_listed  # noqa: PTH100
            if key[0].startswith(self._folder) and key not in self._files:
                self._files[key] = None
                self._files[key] = _state(*key)


def _state(path: str, is_listed: bool) -> object:
    try:
        return sorted(os.listdir(path)) if is_listed else Path(path).read_bytes()  # noqa: PTH208
    except OSError as error:
        return error.errno


class Learner:
    """Notes the libraries that the agent imports, until it sets a variable or folder that they might read."""

    def __init__(self, note: Callable[[str], object]) -> None:
        self._note, self._is_over = note, False
        self._last = ""
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)
        atexit.register(self._note_last)

    def find_spec(self, name: str, *_: object) -> None:
        if not self._is_over and not _is_library_loading():
            self._note_last()
            self._last = name

    def _note_last(self) -> None:
        """Only later, since it may have been looked for and not loaded."""
        if _is_library(getattr(sys.modules.get(self._last), "__file__", None) or ""):
            self._note(f"import {self._last}")

    def _audit(self, event: str, _: object) -> None:
        if event in ("os.putenv", "os.unsetenv", "os.chdir") and not _is_library_loading():
            self._note_last()
            self._is_over = True


def _is_library(file: str) -> bool:
    return file.startswith(_STANDARD_LIBRARY) or "/site-packages/" in file or "/dist-packages/" in file


def _is_library_loading() -> bool:
    frame: Any = sys._getframe()
    while frame := frame.f_back:
        code = frame.f_code
        is_import = code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__"
        if is_import and _is_library(code.co_filename):
            return True
    return False


class Forker:
    def __init__(self, words: list[str]) -> None:
        door, self._notes, *self._printed = map(int, words[:4])
        self._door, self._folder, self._own_words = socket.socket(fileno=door), words[4], int(words[5])
        self._start, self._modules = words[6 : words.index("--")], words[words.index("--") + 1 :]
        self._supervisor = runpy.run_path(str(Path(__file__).parents[3] / "base/supervisor.py"))
        self._imports = Imports(self._folder)
        self._ours = {door, self._notes, *self._printed}
        # With -I or -P, Python puts no folder ahead of the libraries.
        self._has_first_path = sys.path[0] == str(Path(__file__).resolve().parent)
        del sys.path[: self._has_first_path]

    def load(self) -> None:
        for descriptor in self._ours:
            os.set_inheritable(descriptor, False)
        for stream, file in enumerate(self._printed, 1):
            os.dup2(file, stream)
        os.umask(0o022)
        sys.argv = self._start[-1:]
        self._imports.make(self._modules)
        # Otherwise each launch's collector would write to, and so copy, all that is loaded.
        gc.freeze()
        self._handlers = {number: signal.getsignal(number) for number in signal.valid_signals()}
        self._kept = _descriptors() - self._ours
        if reason := self._imports.why_unlike(self._imports._given):
            self._note(f"cold {reason}")
        self._door.send(b"\0")

    def serve(self) -> None:
        """One launch at a time, until `parity` goes."""
        while handed := socket.recv_fds(self._door, 1, 4)[1]:
            if not (child := os.fork()):
                self._supervise(handed)
            for descriptor in handed:
                os.close(descriptor)
            self._door.send(bytes([os.waitpid(child, 0)[1] != 0]))
        os._exit(0)

    def play(self, argv: list[str], environment: dict[str, str]) -> None:
        os.setsid()
        signal.set_wakeup_fd(-1)
        for number, handler in self._handlers.items():
            if handler is not None and handler != signal.getsignal(number):
                signal.signal(number, handler)
        for stream, file in enumerate(self._printed, 1):
            if printed := os.pread(file, os.fstat(file).st_size, 0):
                os.write(stream, printed)
        self._door.close()
        for descriptor in _descriptors() - self._kept - set([] if self._modules else [self._notes]):
            os.close(descriptor)
        self._imports.set_environment(environment)
        if not self._modules:
            Learner(self._note)
        sys.argv, sys.orig_argv = argv[len(self._start) - 1 :], argv
        sys.path[:0] = [str(self._first_path)] * self._has_first_path
        if self._is_module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(sys.argv[0], run_name="__main__")

    @property
    def _is_module(self) -> bool:
        return self._start[self._own_words] == "-m"

    @property
    def _first_path(self) -> Path:
        return Path.cwd() if self._is_module else Path(self._start[-1]).resolve().parent

    def _supervise(self, handed: list[int]) -> None:
        for stream, descriptor in enumerate(handed[:3]):
            os.dup2(descriptor, stream)
            os.close(descriptor)
        os.chdir(Path(self._folder, "workspace"))
        self._supervisor["main"](handed[3], self._spawn)
        os._exit(0)

    def _spawn(self, argv: list[str], environment: dict[str, str]) -> int:
        if reason := self._why_cold(argv, environment):
            self._note(f"cold {reason}")
            return int(self._supervisor["spawn"](argv, environment))
        if child := os.fork():
            return child
        raise _Forked(argv, environment)

    def _why_cold(self, argv: list[str], environment: dict[str, str]) -> str | None:
        if argv[: len(self._start)] != self._start:
            return "this launch starts another program"
        beside = [*self._first_path.glob("*.py"), *self._first_path.glob("*/__init__.py")]
        for file in beside if self._has_first_path else []:
            if (file.parent.name if file.stem == "__init__" else file.stem) in sys.modules.keys() - {
                "__main__"
            }:
                return f"{file} takes the place of a library"
        return self._imports.why_unlike(environment)

    def _note(self, line: str) -> None:
        with suppress(OSError):
            os.write(self._notes, os.fsencode(line + "\n"))


def _descriptors() -> set[int]:
    """One of those listed is the listing's own."""
    return {int(path.name) for path in [*Path("/proc/self/fd").iterdir()] if path.is_symlink()}


if __name__ == "__main__":
    forker = Forker(sys.argv[1:])
    forker.load()
    try:
        forker.serve()
    except _Forked as forked:
        order = forked.args
    # Outside the handler, or each error of the agent's would be shown as raised during it.
    forker.play(*order)
