"""The files that an agent's config names, and the code that lies beside them."""

import glob
import os
import shutil
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from parity.base import jsontext
from parity.base.files import files_under
from parity.base.patterns import fill
from parity.config.agent import AgentConfig
from parity.trace.masking import scalars
from parity.versions.release import Release

_SOURCES = {".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".go", ".rs", ".rb", ".sh"}
_SOURCES |= {".java", ".kt", ".jar", ".cs", ".php", ".ex", ".swift", ".c", ".cpp", ".lock", ".jinja", ".j2"}
_SETTINGS = {".json", ".yaml", ".yml", ".toml", ".ini", ".md"}
_MANIFESTS = {"package.json", "package-lock.json", "pnpm-lock.yaml", "requirements.txt", "go.sum"}
_NOT_SOURCE_FOLDERS = {"node_modules", "__pycache__", "site-packages", "target"}
# A script may lie in a folder that holds far more than the agent, such as a home.
_MAX_SOURCES_IN_A_FOLDER = 20_000


class AgentFiles:
    """Finds one agent's files. It tests paths with `os.path`, which takes a word too long for a name."""

    def __init__(self, agent: AgentConfig, release: Release | None, root: Path) -> None:
        self._root = root
        self._is_pinned = bool(release and release.pin)
        # The folder that `{install}` stands for, where that is the user's own.
        self._working_tree = release.folder if release and not release.pin else None
        self._agent = agent.installed_at(self._working_tree) if self._working_tree else agent

    @cached_property
    def is_only_a_release(self) -> bool:
        """Whether the agent is a commit or a release that runs none of the user's own files."""
        agent = self._agent
        if not self._is_pinned or "{root}" in jsontext.dumps([self._words, agent.home_files]):
            return False
        return all(str(path) == agent.command[0] for path in self.named_paths)

    @cached_property
    def named_paths(self) -> list[Path]:
        """The files and folders in its commands, `env` and `capabilities`, also as in `--rules=FILE`."""
        pieces = []
        for word in self._words:
            pieces += [word, *word.replace("=", os.pathsep).split(os.pathsep)]
        paths = [self._path(piece) for piece in dict.fromkeys(pieces)]
        return [path for path in paths if path.is_absolute() and os.path.exists(path)]  # noqa: PTH110

    @cached_property
    def named_files(self) -> list[Path]:
        """The named paths that are files, and the program that `PATH` gives."""
        files = [path for path in self.named_paths if path.is_file()]
        program = shutil.which(self._agent.command[0])
        return [Path(program).absolute(), *files] if program else files

    @property
    def named_code(self) -> list[Path]:
        """The named sources and settings. Any other named file may be a log that the agent writes."""
        return [path for path in self.named_files if path.suffix in _SOURCES | _SETTINGS]

    @property
    def programs(self) -> list[Path]:
        """The named executables that are not source code, such as an interpreter."""
        code = self.named_code
        return [path for path in self.named_files if path not in code and os.access(path, os.X_OK)]

    @cached_property
    def code_folders(self) -> list[Path]:
        """The folders from which the agent may load more code."""
        folders = [path.parent for path in self.named_files if path.suffix in _SOURCES]
        import_path = self._agent.env.get("PYTHONPATH", "").split(os.pathsep)
        for word in [*self._words, *import_path]:
            path = self._path(word)
            is_code = "{root}" in word or word in import_path
            if is_code and path.is_absolute() and os.path.isdir(path):  # noqa: PTH112
                folders.append(path)
        if self._working_tree:
            folders.append(self._working_tree)
        return list(dict.fromkeys(folders))

    @cached_property
    def inputs(self) -> dict[str, list[Path]]:
        """The files that each pattern in `inputs` matches."""
        return {pattern: self._matching(pattern) for pattern in self._agent.inputs}

    @property
    def writable(self) -> list[Path]:
        """Each path in `writable`, both as it is spelled and with its links followed."""
        paths = []
        for word in self._agent.writable:
            path = Path(os.path.normpath(self._root / os.path.expanduser(self._path(word))))  # noqa: PTH111
            paths += [path, Path(os.path.realpath(path))]
        return paths

    @property
    def package_folders(self) -> list[Path]:
        """The folders in which its Python or Node libraries may be installed."""
        homes = list(dict.fromkeys([self._root, *self.code_folders]))
        environments = [path.parent.parent for path in self.named_files if path.parent.name == "bin"]
        environments += [home / ".venv" for home in homes]
        folders = [home / "node_modules" for home in homes]
        for environment in dict.fromkeys(environments):
            folders += sorted(environment.glob("lib/python*/site-packages"))
        return [folder for folder in folders if folder.is_dir()]

    @cached_property
    def _words(self) -> list[str]:
        agent = self._agent
        return [*chain(*agent.commands.values()), *agent.env.values(), *scalars(agent.capabilities, "")]

    def _path(self, word: str) -> Path:
        return Path(os.path.normpath(fill(word, {"root": str(self._root)})))

    def _matching(self, pattern: str) -> list[Path]:
        # A folder takes all that is in it.
        pattern = pattern.removeprefix("{root}/").removesuffix("/**")
        files: set[Path] = set()
        for match in glob.glob(pattern, root_dir=self._root, recursive=True):  # noqa: PTH207
            if "__pycache__" not in match:
                files.update(files_under(self._root / match))
        return sorted(files)


def is_source(name: str) -> bool:
    """Return whether a path from a folder of code names source code, a manifest or a prompt."""
    path = Path(name)
    return path.suffix in _SOURCES or path.name in _MANIFESTS or "prompt" in name.lower()


def sources_under(folder: Path) -> list[Path]:
    """Return the source files in a folder about which git says nothing.

    Logs and data are left out, since an agent or its user may write them beside the code at any time.
    """
    return list(islice(_walk_sources(folder), _MAX_SOURCES_IN_A_FOLDER))


def _walk_sources(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_SOURCE_FOLDERS)
        prefix = Path(parent).relative_to(folder)
        for name in sorted(names):
            if name[0] != "." and is_source(f"{prefix}/{name}"):
                yield Path(parent, name)
