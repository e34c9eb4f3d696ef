"""Versions that are commits."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.versions.cache import cached, reserved
from parity.versions.tools import ToolFailed, Tools

# A URL, or `host:path`. This is how git itself tells them from a folder.
_REMOTE = re.compile(r"[^/]+:")
_COMMIT = re.compile(r"[0-9a-f]{40,64}")


@dataclass(frozen=True)
class Git:
    address: str
    # For a repository on this machine: its top, and the folder in it that the config names.
    top: Path | None = None
    inner: Path = Path()

    @classmethod
    def at(cls, address: str, root: Path) -> "Git":
        if _REMOTE.match(address):
            return cls(address)
        if not (folder := (root / Path(address).expanduser()).resolve()).is_dir():
            raise ParityError(f'there is no folder {folder}. Mend "git".')
        up = Tools().git(folder, "rev-parse", "--show-cdup")
        top = (folder / up).resolve()
        return cls(str(top), top, folder.relative_to(top))

    def pin(self, version: str, tools: Tools) -> str:
        if self.top is None and not (_COMMIT.fullmatch(version) and self._find(version, tools)):
            self._fetch(tools)
        if commit := self._find(version, tools):
            return commit
        # A clone made for CI often has no branch of its own.
        has_twin = self._find(f"origin/{version}", tools)
        hint = f'Did you mean "origin/{version}"?' if has_twin else "A shallow clone may lack it."
        raise ParityError(f'{self.address} has no commit, branch or tag "{version}". {hint}')

    def install(self, pin: str, folder: Path, tools: Tools) -> None:
        # A worker of a cluster has not resolved the version itself.
        self.pin(pin, tools)
        tools.git(folder, "init", "-q")
        # Unlike a clone, a fetch also finds a commit that no branch leads to, or in a shallow repository.
        tools.git(folder, "fetch", "-q", "--update-shallow", "--tags", self._repository, pin)
        tools.git(folder, "checkout", "-q", "--detach", pin)
        if (folder / ".gitmodules").exists():
            # Their addresses may be relative to this one.
            origin = tools.git(self._repository, "config", "--default", self.address, "remote.origin.url")
            tools.git(folder, "remote", "add", "origin", origin)
            tools.git(folder, "submodule", "update", "-q", "--init", "--recursive")

    def between(self, old: str, new: str, tools: Tools) -> list[str]:
        """The versions after `old`, up to `new`. A merge stands for the branch that it brought in."""
        if (base := tools.git(self._repository, "merge-base", old, new)) != old:
            raise ParityError(
                f"{old[:12]} is not an ancestor of {new[:12]}. Their last common commit is {base[:12]}."
                " Name that as the older version."
            )
        line = tools.git(self._repository, "rev-list", "--reverse", "--first-parent", f"{old}..{new}").split()
        after = set(tools.git(self._repository, "rev-list", "--ancestry-path", f"{old}..{new}").split())
        return [commit for commit in line if commit in after]

    def title(self, pin: str, tools: Tools) -> str:
        return tools.git(self._repository, "log", "-1", "--no-show-signature", "--format=%s", pin)

    @property
    def _repository(self) -> Path:
        return self.top or cached(f"git-{jsontext.digest(self.address)}")

    def _find(self, version: str, tools: Tools) -> str | None:
        with suppress(ToolFailed):
            return tools.git(self._repository, "rev-parse", "--verify", "-q", f"{version}^{{commit}}")
        return None

    def _fetch(self, tools: Tools) -> None:
        with reserved(mirror := self._repository):
            mirror.mkdir(exist_ok=True)
            tools.git(mirror, "init", "-q", "--bare")
            refs = [
                "+refs/heads/*:refs/heads/*",
                "+refs/tags/*:refs/tags/*",
                "+HEAD:refs/remotes/origin/HEAD",
            ]
            tools.git(mirror, "fetch", "-q", "--prune", "--", self.address, *refs)
            tools.git(mirror, "symbolic-ref", "HEAD", "refs/remotes/origin/HEAD")
