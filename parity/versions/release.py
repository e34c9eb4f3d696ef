"""One version of an agent: what it resolves to, where it is installed, and installing it."""

import platform
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.base.files import content_digest, files_under
from parity.base.patterns import fill
from parity.base.printable_text import print_notice
from parity.base.storage import write_atomically
from parity.config.agent import AgentConfig
from parity.config.project import ProjectFolder
from parity.versions.cache import cache_path, lock_folder
from parity.versions.command_runner import CommandFailed, CommandRunner
from parity.versions.git import Git
from parity.versions.inventory import is_intact, save_inventory
from parity.versions.registries import Npm, Pip
from parity.versions.uv_settings import replaces_packages

# A path below `{root}`, which ends where a shell's word or a package's name would.
_UNDER_ROOT = re.compile(r"""\{root\}([^\s'";&|*\[]*)""")
_SETTINGS_FILES = (".npmrc", "uv.toml", ".python-version")
_NOT_SOURCES = ("node_modules", ".venv")
# The working trees that this process has built, by their stamp.
_built_stamps: set[str] = set()


@dataclass(frozen=True)
class Release:
    name: str
    agent: AgentConfig
    root: Path
    source: Git | Npm | Pip
    # A commit or an exact release. Without one, the agent is the user's working tree.
    pin: str | None
    # With a pin, a digest of all that the install is made from. Without one, it is new for each command.
    stamp: str

    @property
    def version(self) -> str | None:
        """The pin as it is shown, with a commit cut short."""
        if self.pin and isinstance(self.source, Git):
            return self.pin[:12]
        return self.pin

    @property
    def folder(self) -> Path:
        """The folder that `{install}` stands for."""
        top = self._top
        if top is None:
            return self.root
        if isinstance(self.source, Git):
            return top / self.source.inner
        return top

    @property
    def installation(self) -> str | None:
        """An id that is new each time the release is installed, since its dependencies may then be others."""
        return self._marker.read_text() if self.pin else None

    @property
    def places(self) -> list[tuple[str, Path]]:
        """The folders to mask, so that a file has the same name in every install and in the working tree."""
        top = self._top
        if top is None:
            return []
        repository = self.source.top if isinstance(self.source, Git) else None
        if repository is None or repository == self.root:
            return [("ROOT", top)]
        places = [("REPO", top)]
        if repository in self.root.parents:
            places.append(("ROOT", top / self.root.relative_to(repository)))
        return places

    @property
    def checkout_and_original(self) -> tuple[Path, Path] | None:
        """For a commit of a repository on this machine, the top of its checkout and of that repository."""
        if self.pin and isinstance(self.source, Git) and self.source.top:
            return cache_path(self.stamp).resolve(), self.source.top
        return None

    def prepare(self) -> None:
        """Install the release if needed. Build a working tree anew, since any file may have changed."""
        if self.pin:
            self._install(self.pin)
        elif self.agent.git and self.agent.build:
            self._build_working_tree()

    def _install(self, pin: str) -> None:
        folder = cache_path(self.stamp)
        with self._locked_tools(folder) as tools:
            inventory = cache_path(f"{self.stamp}.files")
            is_whole = folder.is_dir() and self._marker.exists() and is_intact(inventory)
            if is_whole and not self.source.why_not_installed(pin, folder, tools):
                return
            self._marker.unlink(missing_ok=True)
            # The install is made in place, since a virtual environment cannot be moved.
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            label = self.name if pin in self.name else f"{self.name} ({self.version})"
            print_notice(f"Installing {label}")
            self.source.install(pin, folder, tools)
            self._build(tools)
            problem = self.source.why_not_installed(pin, folder, tools)
            if problem:
                raise ParityError(
                    f"{problem}, so another version would be judged. Give the package exactly {{version}},"
                    ' and remove what replaces it in "build", "pass_env" or the other packages.'
                )
            save_inventory(folder, inventory)
            write_atomically(self._marker, secrets.token_hex(8))

    def _build_working_tree(self) -> None:
        lock_name = f"tree-{jsontext.digest(str(self.folder))}"
        with self._locked_tools(cache_path(lock_name)) as tools:
            if self.stamp not in _built_stamps:
                print_notice(f"Building {self.name}")
                self._build(tools)
                _built_stamps.add(self.stamp)

    @property
    def _marker(self) -> Path:
        """The file that is written once the install is complete. It holds the id of the installation."""
        return cache_path(f"{self.stamp}.whole")

    @property
    def _top(self) -> Path | None:
        """The top folder of the install or of the user's repository. None for a package without a version."""
        if self.pin:
            return cache_path(self.stamp)
        return self.source.top if isinstance(self.source, Git) else None

    @contextmanager
    def _locked_tools(self, folder: Path) -> Iterator[CommandRunner]:
        """Lock `folder`, yield the tools to work on it, and put the agent's name into any error."""
        with lock_folder(folder) as lock:
            try:
                yield CommandRunner(self.agent.pass_env, lock)
            except CommandFailed as error:
                raise ParityError(
                    f"{self.name} could not be installed: {error}\nFix that, or name another version."
                ) from None
            except ParityError as error:
                raise ParityError(f"{self.name}: {error}") from None

    def _build(self, tools: CommandRunner) -> None:
        values = {"root": str(self.root), "install": str(self.folder), "version": self.pin or ""}
        for words in self.agent.build:
            tools.run([fill(word, values) for word in words], self.folder)


def release_in(project: ProjectFolder, name: str) -> Release | None:
    """Return the release of a project's agent.

    It is resolved only once, so that a branch which moves does not change a command half way.
    """
    if name not in project.releases:
        project.releases[name] = release_of(name, project.config.agents[name], project.root)
    release: Release | None = project.releases[name]
    return release


def release_of(name: str, agent: AgentConfig, root: Path) -> Release | None:
    """Resolve the version in `name`. Return None if the agent does not say where its versions come from."""
    if not agent.has_source:
        return None
    version = name.partition("@")[2]
    try:
        problem = agent.why_not_at(version) if "@" in name else None
        if problem:
            raise ParityError(f"{problem}.")
        source = _source(agent, root)
        pin = source.pin(version, CommandRunner(agent.pass_env)) if version else None
    except ParityError as error:
        raise ParityError(f"{name}: {error}") from None
    release = Release(name, agent, root, source, pin, secrets.token_hex(8))
    return replace(release, stamp=_install_digest(release)) if pin else release


def _source(agent: AgentConfig, root: Path) -> Git | Npm | Pip:
    values = {"root": str(root)}
    if agent.git:
        return Git.at(fill(agent.git, values), root)
    packages = tuple(fill(package, values) for package in _packages(agent))
    return Npm(packages, root) if agent.npm else Pip(packages, root)


def _packages(agent: AgentConfig) -> list[str]:
    return agent.npm or agent.pip or []


def _install_digest(release: Release) -> str:
    """Return a digest of all that the install is made from.

    That includes the project's files which the install names, or it would go on with old copies of them.
    """
    agent = release.agent
    settings: list[Json] = []
    if isinstance(release.source, Git):
        settings += [release.source.address, str(release.source.inner)]
    settings += [agent.npm, agent.pip, agent.build, release.pin, platform.machine()]
    if agent.pip and replaces_packages(release.root):
        # An install that is kept under the plain digest may have been made with those settings.
        settings.append("without the user's overrides")
    files = []
    for path in _named_paths(release):
        for file in files_under(path, _NOT_SOURCES):
            files.append([str(file), content_digest(file)])
    return jsontext.digest([settings, files])


def _named_paths(release: Release) -> list[Path]:
    """Return the paths in the project that the packages and the build commands may name."""
    packages = _packages(release.agent)
    names = []
    for word in chain(packages, *release.agent.build):
        # The word may be one path with spaces in it, or a shell command with several paths.
        if "{root}/" in word:
            names.append(word.partition("{root}/")[2])
        names += [found.lstrip("/") for found in _UNDER_ROOT.findall(word)]
    if packages:
        # The package tools run in the project's folder, so a package may be a relative path with extras.
        names += [package.partition("[")[0] for package in packages]
        names += _SETTINGS_FILES
    values = {"version": release.pin or ""}
    return sorted({release.root / fill(name, values) for name in names})
