"""One version of an agent: what it resolves to, where it is installed, and installing it."""

import platform
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.files import content_digest, files_under
from parity.base.patterns import fill
from parity.base.safe_text import tell
from parity.base.storage import write_atomically
from parity.config.agent import AgentConfig
from parity.config.project import ProjectFolder
from parity.versions.cache import cached, reserved
from parity.versions.git import Git
from parity.versions.registries import Npm, Pip
from parity.versions.tools import ToolFailed, Tools

# It ends where a shell's word or a package's name would.
_UNDER_ROOT = re.compile(r"""\{root\}([^\s'";&|*\[]*)""")
_SETTINGS = (".npmrc", "uv.toml", ".python-version")
_NOT_SOURCES = ("node_modules", ".venv")
# The working trees that this process has built, by their stamp.
_built: set[str] = set()


@dataclass(frozen=True)
class Release:
    name: str
    agent: AgentConfig
    root: Path
    source: Git | Npm | Pip
    # A commit or an exact release. Without one, the agent is what lies in the user's own folder.
    pin: str | None
    # With a pin, a digest of all that the install is made from. Without one, it is new for each command.
    stamp: str

    @property
    def version(self) -> str | None:
        return self.pin[:12] if self.pin and isinstance(self.source, Git) else self.pin

    @property
    def folder(self) -> Path:
        """What `{install}` stands for."""
        if isinstance(self.source, Git) and (top := self._top):
            return top / self.source.inner
        return self._top or self.root

    @property
    def installation(self) -> str | None:
        """Another for each time that it is installed, since its dependencies may then be others."""
        return cached(f"{self.stamp}.whole").read_text() if self.pin else None

    @property
    def places(self) -> list[tuple[str, Path]]:
        """Placeholders, by which a file is called the same in every install and in the user's own folder."""
        if not (top := self._top):
            return []
        own = self.source.top if isinstance(self.source, Git) else None
        if own in (None, self.root):
            return [("ROOT", top)]
        inner = [("ROOT", top / self.root.relative_to(own))] if own and own in self.root.parents else []
        return [("REPO", top), *inner]

    def prepare(self) -> None:
        """Install it unless that is done. A working tree is built anew, since any file may have changed."""
        if self.pin:
            folder, whole = cached(self.stamp), cached(f"{self.stamp}.whole")
            with self._working_on(folder) as tools:
                if not (folder.is_dir() and whole.exists()):
                    whole.unlink(missing_ok=True)
                    # It is made in place, since a virtual environment cannot be moved.
                    shutil.rmtree(folder, ignore_errors=True)
                    folder.mkdir()
                    tell(f"Installing {self.name}" + ("" if self.pin in self.name else f" ({self.version})"))
                    self.source.install(self.pin, folder, tools)
                    self._build(tools)
                    write_atomically(whole, secrets.token_hex(8))
        elif self.agent.git and self.agent.build:
            with self._working_on(cached(f"tree-{jsontext.digest(str(self.folder))}")) as tools:
                if self.stamp not in _built:
                    tell(f"Building {self.name}")
                    self._build(tools)
                    _built.add(self.stamp)

    @property
    def _top(self) -> Path | None:
        if self.pin:
            return cached(self.stamp)
        return self.source.top if isinstance(self.source, Git) else None

    @contextmanager
    def _working_on(self, folder: Path) -> Iterator[Tools]:
        with reserved(folder) as lock:
            try:
                yield Tools(self.agent.pass_env, lock)
            except ToolFailed as error:
                raise ParityError(
                    f"{self.name} could not be installed: {error}\nMend that, or name another version."
                ) from None
            except ParityError as error:
                raise ParityError(f"{self.name}: {error}") from None

    def _build(self, tools: Tools) -> None:
        values = {"root": str(self.root), "install": str(self.folder), "version": self.pin or ""}
        for words in self.agent.build:
            tools.run([fill(word, values) for word in words], self.folder)


def release_in(project: ProjectFolder, name: str) -> Release | None:
    """Looked up once, so that a branch which moves does not change a command half way."""
    if name not in project.releases:
        project.releases[name] = release_of(name, project.config.agents[name], project.root)
    release: Release | None = project.releases[name]
    return release


def release_of(name: str, agent: AgentConfig, root: Path) -> Release | None:
    """None for an agent that says nothing of where its versions come from."""
    if not agent.has_source:
        return None
    version = name.partition("@")[2]
    try:
        if "@" in name and (problem := agent.why_not_at(version)):
            raise ParityError(f"{problem}.")
        source = _source(agent, root)
        pin = source.pin(version, Tools(agent.pass_env)) if version else None
    except ParityError as error:
        raise ParityError(f"{name}: {error}") from None
    release = Release(name, agent, root, source, pin, secrets.token_hex(8))
    return replace(release, stamp=_stamp(release)) if pin else release


def _source(agent: AgentConfig, root: Path) -> Git | Npm | Pip:
    if agent.git:
        return Git.at(fill(agent.git, {"root": str(root)}), root)
    packages = tuple(fill(each, {"root": str(root)}) for each in agent.npm or agent.pip or [])
    return Npm(packages, root) if agent.npm else Pip(packages, root)


def _stamp(release: Release) -> str:
    """The project's files that an install names are part of it, or it would go on with old copies of them."""
    agent, root = release.agent, release.root
    packages = agent.npm or agent.pip or []
    words = [*packages, *(word for each in agent.build for word in each)]
    named = [word.partition("{root}/")[2] for word in words if "{root}/" in word]
    named += [found.lstrip("/") for word in words for found in _UNDER_ROOT.findall(word)]
    # The package tools run in the project's folder.
    named += [*(each.partition("[")[0] for each in packages), *_SETTINGS] if packages else []
    paths = sorted({root / fill(each, {"version": release.pin or ""}) for each in named})
    files = [[str(f), content_digest(f)] for path in paths for f in files_under(path, _NOT_SOURCES)]
    where = (release.source.address, str(release.source.inner)) if isinstance(release.source, Git) else ()
    made_of = [*where, agent.npm, agent.pip, agent.build, release.pin, platform.machine()]
    return jsontext.digest([made_of, files])
