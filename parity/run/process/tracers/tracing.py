"""Putting the tracers into one run, and taking what they saw out of it."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from parity.run.folders import Folders, put_file
from parity.run.process.entry_point import EntryPoint
from parity.run.process.interpreters import PYTHON, shebang
from parity.run.process.tracers.hits import Hits, Layout, add_lcov, read_hits
from parity.run.process.tracers.watch import SCRIPT_SUFFIXES, Watch

_HERE = Path(__file__).parent
# These of our scripts run in the agent's Python.
_OWN_SCRIPTS = (f"{_HERE.parent.resolve()}/", f"{_HERE.parents[2].resolve()}/base/supervisor.py")
# Programs in Python or Node that only start the agent. They are not traced, and pass the variables on.
WRAPPERS = "npm npx yarn pnpm corepack nodemon cross-env cross-env-shell dotenv poetry pdm pipenv hatch pipx"
_RUNTIME = re.compile(
    r"\b(python[\d.]*|node|nodejs|npm|npx|yarn|pnpm|tsx|ts-node|uvx?|poetry|pdm|pipenv|hatch|pipx"
    r"|uvicorn|gunicorn|streamlit|chainlit)\b"
)
_OTHER_RUNTIME = re.compile(r"bunx?|deno")
_MAX_SCRIPT_BYTES = 64 * 1024
_NOT_PYTHON_OR_NODE = "it is not Python or Node, and left no LCOV file in $TMPDIR"
_NOT_LOADED = "its Python or Node did not load the tracer, or was stopped while it was busy"


@dataclass(frozen=True)
class Tracing:
    folders: Folders
    layout: Layout
    watch: Watch
    # Why the tracers are left out of the run.
    why_not: str | None

    def put_files(self) -> None:
        if self.why_not:
            return
        layout = self.layout
        watched = [*self.watch.packages, *layout.local_packages, layout.program_package or ""]
        throws = "throws" if self.watch.follows_throws else ""
        settings = "\0".join([str(_HERE), WRAPPERS, " ".join(watched), throws])
        put_file(self.folders.coverage, "settings", os.fsencode(settings))
        for name in ("sitecustomize.py", "tracer.cjs"):
            put_file(self.folders.coverage, name, (_HERE / name).read_bytes())

    def with_variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Return the environment in which Python and Node load the tracers, which then take these out."""
        result = dict(environment)
        if self.why_not:
            return result
        folder = self.folders.coverage
        for name, value in (
            ("PYTHONPATH", f"{folder}:"),
            ("NODE_OPTIONS", f'--require "{folder}/tracer.cjs" '),
        ):
            result[name] = value + result[name] if result.get(name) else value[:-1]
        return result

    def hits(self) -> Hits:
        hits = read_hits(self.folders.coverage, self._real_path)
        add_lcov(hits, self.folders.temp, self._real_path)
        hits.layout = self.layout
        if not hits.paths:
            hits.why_none = self.why_not or _NOT_LOADED
        return hits

    def _real_path(self, path: str) -> str | None:
        if not path.startswith("/"):
            # An LCOV file may name sources from the top of their project.
            found = [f"{home}/{path}" for home in self.layout.homes]
            path = next(filter(os.path.isfile, found), "")
        path = path.removeprefix(str(self.folders.code))
        if not path or not path.isprintable() or path.startswith(f"{self.folders.run}/"):
            return None
        real = _resolved(path)
        return None if real.startswith(_OWN_SCRIPTS) else real


def _resolved(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.realpath(path) if os.path.islink(path) else f"{_resolved_folder(folder)}/{name}"  # noqa: PTH114


@lru_cache(maxsize=4096)
def _resolved_folder(folder: str) -> str:
    return os.path.realpath(folder)


def why_untraceable(command: Sequence[str], entry: EntryPoint) -> str | None:
    """Return why the command gets no tracer. Any other program would pass its variables on to its tools."""
    words = [*(shebang(entry.file) if entry.file else []), *command]
    names = [Path(word).name for word in words]
    if any(map(_OTHER_RUNTIME.fullmatch, names)) or not _starts_python_or_node(words, entry):
        return _NOT_PYTHON_OR_NODE
    for name, later in zip(names, range(1, len(words)), strict=False):
        for word in words[later:] if PYTHON.fullmatch(name) else []:
            if not word.startswith("-") or word in ("-m", "-c"):
                break
            if re.fullmatch(r"-[a-zA-VYZ]*[IES][a-zA-Z]*", word):
                return f"Python with {word} loads no tracer"
    if any(re.fullmatch(r"--(experimental-)?permission", word) for word in words):
        return "Node with --permission lets no tracer write"
    return None


def _starts_python_or_node(words: Sequence[str], entry: EntryPoint) -> bool:
    if entry.python or entry.module or (entry.file and entry.file.suffix in SCRIPT_SUFFIXES):
        return True
    text = " ".join(word.rpartition("/")[2] if " " not in word else word for word in words)
    if entry.file and shebang(entry.file):
        with suppress(OSError), entry.file.open(errors="replace") as script:
            text += script.read(_MAX_SCRIPT_BYTES)
    return bool(_RUNTIME.search(text))
