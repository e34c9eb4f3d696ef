"""Logs the lines that run in an agent's own Python, which may be 3.9.

It imports nothing of `parity`, and little else, since it starts with every launch. The log is a mapped file,
so it is whole even when the process is killed. Each fact is written once, as a line of text:

    package PATH       a package was loaded from a folder of packages
    file ID PATH       a file was loaded that is the agent's own, or in a watched package
    enter ID LINE      the function that starts at the line was called; a lambda's line is negative
    line ID LINE       the line ran
    arc ID LINE LINE   the second line ran after the first; 0 stands for the function's end
"""

from __future__ import annotations

import mmap
import os
import sys

# Importing `typing` would take longer than all else here.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

_LOG_BYTES = 16 * 1024 * 1024
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
_IS_FUNCTION = 1  # CO_OPTIMIZED
_RETURN_VALUE = 83
# A tool id that neither debuggers, coverage.py nor profilers use.
_TOOL = 4
# A frame that runs this many lines with nothing new, or a function that is called this often, is in a hot
# loop. `sys.settrace` would slow that many times, and the agent could time out.
_PATIENCE = 100_000


class Log:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        # A fork closes none, since the agent may have closed its descriptor, and reused the number.
        self._maps: list[mmap.mmap] = []
        self._open(b"")
        os.register_at_fork(after_in_child=self._copy_for_child)

    def write(self, *words: object) -> None:
        try:  # noqa: SIM105
            self._maps[-1].write(os.fsencode(" ".join(map(str, words))) + b"\n")
        except ValueError:
            pass  # The log is full.

    def restart(self) -> None:
        """Go on in a new and empty log, since the folder has been emptied for another run."""
        self._open(b"")
        self._maps.pop(-2).close()

    def _copy_for_child(self) -> None:
        """Give a forked process a log of its own. A fork server's file has gone by then, so copy that."""
        inherited = self._maps[-1]
        try:
            self._open(inherited[: inherited.tell()])
        except OSError:
            self._maps.append(mmap.mmap(-1, 1))

    def _open(self, content: bytes) -> None:
        with open(f"{self._folder}/{os.urandom(8).hex()}.python", "xb+", buffering=0) as file:
            file.truncate(_LOG_BYTES)
            self._maps.append(mmap.mmap(file.fileno(), _LOG_BYTES))
        self._maps[-1].write(content)


class File:
    """A file whose lines are logged."""

    def __init__(self, log: Log, number: int, path: str, is_in_package: bool) -> None:
        self.is_in_package = is_in_package
        self.arcs: set[tuple[int, int]] = set()
        # By a function's first line.
        self.calls: dict[int, int] = {}
        self._log = log
        self._number = number
        self._path = path
        self._facts: set[tuple[object, ...]] = set()
        self.restart()

    def restart(self) -> None:
        for seen in (self.arcs, self.calls, self._facts):
            seen.clear()
        self._log.write("file", self._number, self._path)

    def note(self, kind: str, *lines: int) -> None:
        if (kind, lines) not in self._facts:
            self._facts.add((kind, lines))
            self._log.write(kind, self._number, *lines)

    def has_run(self, line: int) -> bool:
        return ("line", (line,)) in self._facts

    def note_start(self, code: CodeType) -> None:
        if code.co_name == "<lambda>":
            self.note("enter", -code.co_firstlineno)
        elif code.co_flags & _IS_FUNCTION and not code.co_name.startswith("<"):
            self.note("enter", code.co_firstlineno)


class Files(dict):  # type: ignore[type-arg]
    """Gives the `File` for a path, or None if its lines are not logged."""

    def __init__(self, log: Log, watched: list[str]) -> None:
        self._log = log
        self._watched = set(watched)
        self._packages: set[str] = set()
        self._numbers = iter(range(sys.maxsize))

    def __missing__(self, path: str) -> File | None:
        file = self[path] = self._file_at(path)
        return file

    def _file_at(self, path: str) -> File | None:
        is_source = path.endswith(".py") or "." not in os.path.basename(path)
        if not is_source or not path.startswith("/") or "\n" in path or path == __file__:
            return None
        folder, marker, inner = path.rpartition("/site-packages/")
        if not marker:
            folder, marker, inner = path.rpartition("/dist-packages/")
        if marker:
            name = inner.partition("/")[0]
            if name not in self._packages:
                self._packages.add(name)
                self._log.write("package", folder + marker + name)
            if name not in self._watched:
                return None
        elif path.startswith(_STANDARD_LIBRARY):
            return None
        return File(self._log, next(self._numbers), path, is_in_package=bool(marker))

    def restart(self) -> None:
        self._log.restart()
        for file in filter(None, [*self.values()]):
            file.restart()


def monitor(files: Files) -> Callable[[], None]:
    """Log with `sys.monitoring`, which Python 3.12 has. Each event is switched off once it has been seen.

    Return the function that switches them on again.
    """
    import opcode

    monitoring = sys.monitoring  # type: ignore[attr-defined]
    events = monitoring.events
    targets: dict[tuple[int, int], set[int]] = {}
    # By a code's id. The code is kept, so that its id is not reused.
    line_tables: dict[int, tuple[CodeType, list[int | None]]] = {}

    # By its id, the code in which an event has been switched off.
    has_run: dict[int, CodeType] = {}

    def restart() -> None:
        targets.clear()
        while has_run:
            _, code = has_run.popitem()
            # Unlike `restart_events`, this does not slow the libraries.
            monitoring.set_local_events(_TOOL, code, 0)
            monitoring.set_local_events(_TOOL, code, events.LINE | events.BRANCH)

    def on_start(code: CodeType, _: int) -> object:
        file = files[code.co_filename]
        if file and (code.co_flags & _IS_FUNCTION or not file.is_in_package):
            file.note_start(code)
            monitoring.set_local_events(_TOOL, code, events.LINE | events.BRANCH)
        return monitoring.DISABLE

    def on_line(code: CodeType, line: int) -> object:
        file = files[code.co_filename]
        if id(code) not in has_run:
            has_run[id(code)] = code
            file.note_start(code)
        file.note("line", line)
        return monitoring.DISABLE

    def on_branch(code: CodeType, source: int, target: int) -> object:
        seen = targets.setdefault((id(code), source), set())
        if target not in seen:
            seen.add(target)
            if id(code) not in line_tables:
                line_tables[id(code)] = code, [position[0] for position in code.co_positions()]
            lines = line_tables[id(code)][1]
            start = lines[source // 2]
            end = next_line(code, lines, start, target)
            if start and end is not None:
                files[code.co_filename].note("arc", start, end)
        # Before Python 3.14 this switches off both ways of the branch.
        return monitoring.DISABLE if len(seen) > 1 else None

    def next_line(code: CodeType, lines: list[int | None], start: int | None, offset: int) -> int | None:
        """Return the next other line after a branch, or None if a branch or a `raise` comes first."""
        for index in range(offset // 2, len(lines)):
            if lines[index] not in (start, None):
                return lines[index]
            name = opcode.opname[code.co_code[2 * index]]
            if name.startswith(("POP_JUMP", "RAISE")):
                return None
            if name.startswith(("RETURN", "JUMP")):
                break
        return 0

    monitoring.use_tool_id(_TOOL, "parity")
    monitoring.register_callback(_TOOL, events.PY_START, on_start)
    monitoring.register_callback(_TOOL, events.LINE, on_line)
    monitoring.register_callback(_TOOL, events.BRANCH, on_branch)
    monitoring.set_events(_TOOL, events.PY_START)
    return restart


def trace(files: Files) -> Callable[[], None]:
    """Log with `sys.settrace`. That slows all code, so it is off while a library is imported.

    Return the function that switches it on again, which is needed after an interrupt.
    """
    # The frames in hot loops, whose lines are not traced for now.
    muted: dict[FrameType, File] = {}
    # The paths of the loaded modules whose lines are not logged.
    other_modules: set[object] = set()

    def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
        if muted and frame.f_back in muted:
            wake(frame.f_back)
        # Nearly all calls end here. Reading `f_code` costs more, since it raises an audit event.
        module = frame.f_globals.get("__file__")
        if module in other_modules:
            return None
        code = frame.f_code
        file = files[code.co_filename]
        if code.co_name == "<module>" and (file is None or file.is_in_package) and _is_import(frame):
            sys.settrace(None)
            return None
        if file is None:
            if module == code.co_filename:
                other_modules.add(module)
            return None
        if frame.f_trace:
            # It is a generator or a coroutine that goes on.
            return frame.f_trace
        calls = file.calls[code.co_firstlineno] = file.calls.get(code.co_firstlineno, 0) + 1
        if calls > _PATIENCE:
            return None
        file.note_start(code)
        return line_tracer(file)

    def wake(frame: Any) -> None:
        """Trace a muted frame again if it has left its loop, which a call from a new line shows."""
        file = muted[frame]
        if not file.has_run(frame.f_lineno):
            file.note("line", frame.f_lineno)
            frame.f_trace_lines = True
            del muted[frame]

    def line_tracer(file: File) -> Callable[..., object]:
        arcs = file.arcs
        last = 0
        patience = _PATIENCE

        def on_event(frame: FrameType, event: str, _argument: object) -> None:
            nonlocal last, patience
            line = frame.f_lineno
            if event == "exception":
                last = 0
                return
            if event == "return":
                if muted.pop(frame, None):
                    file.note("line", line)
                    frame.f_trace_lines = True
                if frame.f_code.co_code[frame.f_lasti] != _RETURN_VALUE:
                    return
                line = 0
            if (last, line) not in arcs:
                arcs.add((last, line))
                file.note("line", line)
                file.note("arc", last, line)
                patience = _PATIENCE
            last = line
            patience -= 1
            if not patience and line:
                frame.f_trace_lines = False
                muted[frame] = file
                last = 0
                patience = _PATIENCE

        return on_event

    # No public hook runs after an import without adding a frame to tracebacks and warnings. This private
    # class is entered around each import, and is the same in every Python that lacks `sys.monitoring`.
    bootstrap: Any = sys.modules["_frozen_importlib"]

    class ImportScope(bootstrap._ModuleLockManager):  # type: ignore[misc]
        def __init__(self, name: str) -> None:
            self._name = name
            self._was_tracing = sys.gettrace() is on_call

        def __exit__(self, *error: object) -> None:
            super().__exit__(*error)
            module: Any = sys.modules.get(self._name)
            # A lazy module would be loaded by a look at its attributes.
            path = type(module) is type(sys) and module.__dict__.get("__file__")
            if isinstance(path, str):
                files[path]
            if self._name == "threading" and module:
                module.settrace(on_call)
            if self._was_tracing and not sys.gettrace():
                sys.settrace(on_call)

    bootstrap._ModuleLockManager = ImportScope
    if "threading" in sys.modules:
        sys.modules["threading"].settrace(on_call)
    sys.settrace(on_call)
    return lambda: sys.settrace(on_call)


def _is_import(frame: Any) -> bool:
    """Return whether a module runs for an import, and not as the program or by `exec`."""
    for _ in range(3):
        frame = frame and frame.f_back
    return bool(frame) and frame.f_code.co_name == "_load_unlocked"


def follow_children(additions: dict[bytes, bytes]) -> None:
    """Give the variables to each Python or Node that is started directly, such as a worker or a server."""
    import _posixsubprocess

    def with_additions(argv: Any, environment: Any) -> dict[bytes, bytes] | None:
        words = [os.fsencode(word) for word in argv or [""]]
        is_traceable = os.path.basename(words[0]).rstrip(b"0123456789.") in (b"python", b"node")
        if not is_traceable or {b"-I", b"-E", b"-S", b"--permission"}.intersection(words):
            return None
        variables = {os.fsencode(name): os.fsencode(value) for name, value in environment.items()}
        for name, value in additions.items():
            variables[name] = value + variables[name] if name in variables else value[:-1]
        return variables

    def fork_exec(*arguments: Any) -> int:
        listed = arguments[5]
        given = os.environb if listed is None else dict(each.split(b"=", 1) for each in listed)
        variables = with_additions(arguments[0], given)
        if variables:
            listed = [name + b"=" + value for name, value in variables.items()]
        return int(real_fork_exec(*arguments[:5], listed, *arguments[6:]))

    def posix_spawn(path: Any, argv: Any, environment: Any, /, **options: Any) -> int:
        variables = with_additions(argv, os.environb if environment is None else environment)
        try:
            return int(real_posix_spawn(path, argv, variables or environment, **options))
        except OSError as error:
            # This frame must not show in the agent's traceback.
            error.__traceback__ = None
            raise

    real_fork_exec: Any = _posixsubprocess.fork_exec
    real_posix_spawn = os.posix_spawn
    _posixsubprocess.fork_exec = fork_exec
    os.posix_spawn = posix_spawn


def start(folder: str, wrappers: list[str], watched: list[str]) -> None:
    """Start to log, unless this process is one of the `wrappers`, which only start the agent."""
    del sys.modules[__name__]
    if os.path.basename(sys.argv[0]) in wrappers:
        return
    # Each value ends with its separator. They are taken out, or the agent's tools would see them.
    additions = {"PYTHONPATH": f"{folder}:", "NODE_OPTIONS": f'--require "{folder}/tracer.cjs" '}
    for name, value in additions.items():
        rest = (os.environ.pop(name, "") + value[-1]).replace(value, "")[:-1]
        if rest:
            os.environ[name] = rest
    follow_children({os.fsencode(name): os.fsencode(value) for name, value in additions.items()})
    files = Files(Log(folder), watched)
    switch_on = monitor(files) if hasattr(sys, "monitoring") else trace(files)

    def restart() -> None:
        files.restart()
        switch_on()

    # For a resident agent, whose process outlasts its runs.
    sys.parity_restart_tracing = restart  # type: ignore[attr-defined]
