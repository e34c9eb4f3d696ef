"""Telling one build of an agent from another, without starting it."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from parity.base import jsontext
from parity.base.patterns import fill
from parity.base.storage import MB
from parity.base.userfile import plain
from parity.config.project import ProjectFolder
from parity.versions.release import release_in

# Logs and data are left out, since an agent or its user may write them beside the code at any time.
_SOURCES = {".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".go", ".rs", ".rb", ".sh"}
_SOURCES |= {".java", ".kt", ".jar", ".cs", ".php", ".ex", ".swift", ".c", ".cpp", ".lock", ".jinja", ".j2"}
_SETTINGS = {".json", ".yaml", ".yml", ".toml", ".ini", ".md"}
_MANIFESTS = {"package.json", "package-lock.json", "pnpm-lock.yaml", "requirements.txt", "go.sum"}
_NOT_SOURCES = {"node_modules", "__pycache__", "site-packages", "target"}
_OWN_FOLDERS = ("reports", "traces", "cassettes")
_MAX_FILES = 20_000


def build_of(project: ProjectFolder, name: str) -> str:
    """A digest of the agent's config, the files that it names, and the code beside those and the project."""
    agent, root, release = project.config.agents[name], project.root, release_in(project, name)
    # `ignore` is a rule of judging, which stored runs can be held to.
    keys, installed = plain(agent) | {"ignore": []}, [release.stamp] if release and release.pin else []
    if installed and "{root}" not in jsontext.dumps([agent.commands, agent.env, agent.home_files]):
        return jsontext.digest([keys, installed])
    if release and not installed:
        agent = agent.installed_at(release.folder)
    words = [shutil.which(agent.command[0]) or "", *chain(*agent.commands.values()), *agent.env.values()]
    paths = {word: Path(os.path.normpath(fill(word, {"root": str(root)}))) for word in words}
    # Unlike those of Path, these tests take a word that is too long for a name.
    named = [path for path in paths.values() if path.is_absolute() and os.path.isfile(path)]  # noqa: PTH113
    files = [path for path in named if path.suffix in _SOURCES | _SETTINGS or os.access(path, os.X_OK)]
    beside = [path.parent for path in files if path.suffix in _SOURCES]
    beside += [
        path for word, path in paths.items() if "{root}" in word or word == agent.env.get("PYTHONPATH")
    ]
    beside = [path for path in beside if path.is_absolute() and not path.is_relative_to(root)]
    beside += [release.folder] if release and not installed else []
    skipped = {root / each for each in [*_OWN_FOLDERS, *project.config.scenarios]}
    for folder in dict.fromkeys([root, *beside]):
        files += islice(_sources(folder, skipped), _MAX_FILES)
    return jsontext.digest([keys, [*map(_content, dict.fromkeys(files))], *installed])


def _sources(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if name[0] != "." and name not in _NOT_SOURCES and Path(parent, name) not in skipped
        )
        holds_prompts = "prompt" in Path(parent).relative_to(folder).as_posix().lower()
        for path in (Path(parent, name) for name in sorted(names) if name[0] != "."):
            is_prompt = holds_prompts or "prompt" in path.name.lower()
            if (path.suffix in _SOURCES or path.name in _MANIFESTS or is_prompt) and path not in skipped:
                yield path


def _content(path: Path) -> str:
    with suppress(OSError):
        if (stat := path.stat()).st_size > MB or not path.is_file():
            return f"{stat.st_size} {stat.st_mtime_ns}"
        return hashlib.sha256(path.read_bytes()).hexdigest()
    return ""
