"""Loading an agent's libraries ahead of its launches, and giving each launch what their loading did.

The fork server runs this file in the agent's own Python, so it imports nothing of `parity` and must suit
Python 3.9.
"""

from __future__ import annotations

import errno
import importlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_LISTINGS = ("os.listdir", "os.scandir")
_ACCESSES = ("open", "os.mkdir", "os.remove", "os.rename", "sqlite3.connect", *_LISTINGS)
_AGENT_FOLDERS = ("workspace", "home", "tmp")
# An import that uses hardly any processor time for this long is waiting for a thread.
_STALL_SECONDS = 1


class HeldThreads:
    """A fork loses all threads but one. So the background threads of libraries start only in the launch."""

    def __init__(self) -> None:
        self._start = threading.Thread.start
        self._held: list[threading.Thread] = []
        self._libraries: dict[threading.Thread, str] = {}
        self._processor_time = 0.0

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Hold daemon threads back while the block runs, until it waits for one."""
        threads: Any = threading.Thread
        join = threads.join

        def start_or_hold(thread: threading.Thread) -> None:
            self._libraries[thread] = _running_library()
            if thread.daemon:
                self._held.append(thread)
            else:
                self._start(thread)

        def start_and_join(thread: threading.Thread, timeout: float | None = None) -> None:
            if thread in self._held:
                self._held.remove(thread)
                self._start(thread)
            join(thread, timeout)

        threads.start = start_or_hold
        threads.join = start_and_join
        handler = signal.signal(signal.SIGALRM, self._release_if_stalled)
        signal.setitimer(signal.ITIMER_REAL, _STALL_SECONDS, _STALL_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, handler)
            threads.start = self._start
            threads.join = join

    def release(self) -> None:
        while self._held:
            self._start(self._held.pop(0))

    def library_with_running_thread(self) -> str | None:
        return next((library for thread, library in self._libraries.items() if thread.is_alive()), None)

    def _release_if_stalled(self, *_: object) -> None:
        if time.process_time() - self._processor_time < _STALL_SECONDS / 100:
            self.release()
        self._processor_time = time.process_time()


class PreloadedImports:
    """Loads the libraries, and records what they read of the run's folder and environment.

    A launch in which any of that differs is started cold. Any other gets the files that they made and the
    threads that they started.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._is_watching = False
        # By path and whether it was listed: its state as the imports saw it, and the library that looked.
        self._files: dict[tuple[str, bool], tuple[object, str]] = {}
        # The library that read each variable. None stands for all, which it reads by iterating over them.
        self._variables: dict[str | None, str] = {}
        # The content and mode of each file that the imports made or changed. A folder has no content.
        self._made: dict[str, tuple[bytes | None, int]] = {}
        self._threads = HeldThreads()
        # As the process was given it, since the tracer has taken its variables out of `os.environ`.
        given = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")[:-1]
        self._initial_environment = dict(variable.split("=", 1) for variable in given)

    def load(self, modules: list[str]) -> str | None:
        """Import the modules. Return why no launch can be forked from this process, if none can."""
        before = self._contents()
        try:
            with self._watching(), self._threads.holding():
                for name in modules:
                    with suppress(ImportError):
                        importlib.import_module(name)
        except Exception as error:
            return f"{name} raises {type(error).__name__} when it is loaded ahead of the agent"
        library = self._threads.library_with_running_thread()
        if library:
            return f"{library} needs a running thread as it loads"
        after = self._contents()
        self._made = {path: state for path, state in after.items() if before.get(path) != state}
        for path in self._made.keys() - before.keys():
            # Native code makes files unseen.
            self._files.setdefault((path, False), (errno.ENOENT, "a library"))
        removed = before.keys() - after.keys()
        if removed:
            return self._about_file(min(removed), "removes {} as it loads")
        still_open = self._made.keys() & {os.path.realpath(each) for each in Path("/proc/self/fd").iterdir()}
        if still_open:
            return self._about_file(min(still_open), "keeps {} open from when it loads")
        return None

    @property
    def has_made_files(self) -> bool:
        return bool(self._made)

    def why_stale(self, environment: dict[str, str], *, may_find_made: bool) -> str | None:
        """Return why the loaded libraries do not suit a launch with this environment, if they do not.

        With `may_find_made`, they also suit one that finds their files as an earlier launch has left them.
        """
        for name, _ in sorted(environment.items() ^ self._initial_environment.items()):
            library = self._variables.get(name) or self._variables.get(None)
            if library:
                return f"{library} reads {name} as it loads, and that differs from run to run"
        for (path, is_listed), (state, _) in self._files.items():
            if is_listed and path in self._made:
                continue
            now = _path_state(path, is_listed)
            if may_find_made and self._is_as_made(path, now):
                continue
            if self._without_made(path, now) != self._without_made(path, state):
                return self._about_file(path, "uses {} as it loads, and that differs from run to run")
        return None

    def hand_over(self, environment: dict[str, str]) -> None:
        """In a forked launch, do again what the imports did outside the memory that it has inherited."""
        # Only the variables that differ in this launch, so that what the imports set stays.
        for name in self._initial_environment.keys() - environment.keys():
            os.environ.pop(name, None)
        os.environ.update(environment.items() - self._initial_environment.items())
        for name, (content, mode) in sorted(self._made.items()):
            path = Path(name)
            if content is None:
                path.mkdir(exist_ok=True)
            else:
                path.write_bytes(content)
            path.chmod(mode)
        self._threads.release()

    def _contents(self) -> dict[str, tuple[bytes | None, int]]:
        contents = {}
        for name in _AGENT_FOLDERS:
            for path in Path(self._folder, name).rglob("*"):
                if not path.is_symlink() and (path.is_file() or path.is_dir()):
                    contents[str(path)] = (path.read_bytes() if path.is_file() else None, path.stat().st_mode)
        return contents

    def _is_as_made(self, path: str, state: object) -> bool:
        if path not in self._made:
            return False
        content, _ = self._made[path]
        return state == (errno.EISDIR if content is None else content)

    def _without_made(self, folder: str, state: object) -> object:
        """Return a listing less what the imports made, which they may have listed before or after that."""
        if not isinstance(state, list):
            return state
        return [name for name in state if f"{folder}/{name}" not in self._made]

    def _about_file(self, path: str, words: str) -> str:
        _, library = self._files.get((path, False)) or self._files.get((path, True)) or (None, "a library")
        return f"{library} {words.format(os.path.relpath(path, self._folder))}"

    @contextmanager
    def _watching(self) -> Iterator[None]:
        sys.addaudithook(self._audit)
        variables = type(os.environ)
        # These raise no audit event.
        watchers: list[tuple[Any, str, Callable[..., object]]] = [
            (variables, "__getitem__", lambda _, name: self._note_variable(name)),
            (variables, "__iter__", lambda _: self._note_variable(None)),
            *(
                (os, name, lambda path=None, *_: self._note_access(path))
                for name in ("stat", "lstat", "access")
            ),
        ]
        originals = [(owner, name, getattr(owner, name)) for owner, name, _ in watchers]
        for owner, name, watcher in watchers:
            setattr(owner, name, self._watched(getattr(owner, name), watcher))
        self._is_watching = True
        try:
            yield
        finally:
            self._is_watching = False
            for original in originals:
                setattr(*original)

    def _watched(self, function: Callable[..., Any], watcher: Callable[..., object]) -> Callable[..., Any]:
        def watched(*arguments: object, **keywords: object) -> Any:
            if self._is_watching:
                watcher(*arguments)
            return function(*arguments, **keywords)

        # Libraries look a function up in these, to learn what the system can do.
        for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if function in supported:
                supported.add(watched)
        return watched

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._is_watching and event in _ACCESSES:
            self._note_access(arguments[0] or ".", is_listed=event in _LISTINGS)
            if event == "os.rename":
                self._note_access(arguments[1])

    def _note_variable(self, name: str | None) -> None:
        if name not in self._variables:
            self._variables[name] = _running_library()

    def _note_access(self, path: object, *, is_listed: bool = False) -> None:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return
        absolute = os.path.abspath(os.fsdecode(path))  # noqa: PTH100
        key = absolute, is_listed
        if absolute.startswith(self._folder) and key not in self._files:
            # Reading the state is an access too, which must find the key taken.
            self._files[key] = (None, "")
            self._files[key] = (_path_state(absolute, is_listed), _running_library())


def _path_state(path: str, is_listed: bool) -> object:
    try:
        return sorted(os.listdir(path)) if is_listed else Path(path).read_bytes()  # noqa: PTH208
    except OSError as error:
        return error.errno


def _running_library() -> str:
    """Return the name of the innermost installed package on the stack."""
    frame: Any = sys._getframe(1)
    while frame:
        _, marker, inner = frame.f_code.co_filename.rpartition("-packages/")
        if marker and frame.f_code.co_filename not in (__file__, sys.modules["__main__"].__file__):
            return str(inner.partition("/")[0].removesuffix(".py"))
        frame = frame.f_back
    return "a library"
