"""Resolving and installing the versions of an agent that are git commits."""

import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.versions.cache import cache_path, lock_folder
from parity.versions.command_runner import CommandFailed, CommandRunner

# A URL, or `host:path`. This is how git itself tells them from a folder.
_REMOTE = re.compile(r"[^/]+:")
_COMMIT = re.compile(r"[0-9a-f]{40,64}")


@dataclass(frozen=True)
class Git:
    address: str
    # For a repository on this machine: its top folder, and the folder in it that the config names.
    top: Path | None = None
    inner: Path = Path()

    @classmethod
    def at(cls, address: str, root: Path) -> "Git":
        """Return the repository at `address`, which is remote or a folder relative to `root`."""
        if _REMOTE.match(address):
            return cls(address)
        folder = (root / Path(address).expanduser()).resolve()
        if not folder.is_dir():
            raise ParityError(f'there is no folder {folder}. Fix "git".')
        way_up = CommandRunner().git(folder, "rev-parse", "--show-cdup")
        top = (folder / way_up).resolve()
        return cls(str(top), top, folder.relative_to(top))

    def pin(self, version: str, tools: CommandRunner) -> str:
        """Resolve a branch, a tag or a commit to a full commit hash."""
        is_remote = self.top is None
        if is_remote:
            # A branch or a tag may have moved, but a commit that the mirror has needs no fetch.
            is_known_commit = _COMMIT.fullmatch(version) and self._find_commit(version, tools)
            if not is_known_commit:
                self._fetch(tools)
        commit = self._find_commit(version, tools)
        if commit:
            return commit
        # A clone made for CI often has no branch of its own.
        is_on_origin = self._find_commit(f"origin/{version}", tools)
        hint = f'Did you mean "origin/{version}"?' if is_on_origin else "A shallow clone may lack it."
        raise ParityError(f'{self.address} has no commit, branch or tag "{version}". {hint}')

    def install(self, pin: str, folder: Path, tools: CommandRunner) -> None:
        # A worker of a cluster has not resolved the version itself, so its mirror may lack the commit.
        self.pin(pin, tools)
        tools.git(folder, "init", "-q")
        if self._is_partial_clone(tools):
            self._lend_objects(pin, folder, tools)
        # Unlike a clone, a fetch also finds a commit that no branch leads to, or in a shallow repository.
        tools.git(folder, "fetch", "-q", "--update-shallow", "--tags", self._repository, pin)
        # LFS downloads from the origin, and the addresses of submodules may be relative to it.
        origin = tools.git(self._repository, "config", "--default", self.address, "remote.origin.url")
        tools.git(folder, "config", "remote.origin.url", origin)
        try:
            lfs_options = self._prepare_lfs(pin, folder, origin, tools)
            tools.git(folder, *lfs_options, "checkout", "-q", "--detach", pin)
            if (folder / ".gitmodules").exists():
                tools.git(folder, "submodule", "update", "-q", "--init", "--recursive")
        finally:
            # The address may hold a token, which must not stay in the cache.
            tools.git(folder, "config", "--unset", "remote.origin.url")

    def _is_partial_clone(self, tools: CommandRunner) -> bool:
        return any(self._git_path("objects/pack", tools).glob("*.promisor"))

    def _lend_objects(self, pin: str, folder: Path, tools: CommandRunner) -> None:
        """Have the checkout read the objects of a partial clone, which cannot send what it lacks."""
        # A diff gets all of the commit's files in one request, with the clone's own credentials.
        empty_tree = tools.git(self._repository, "hash-object", "-t", "tree", "--stdin")
        tools.git(self._repository, "diff", "--shortstat", "--no-ext-diff", "--no-textconv", empty_tree, pin)
        (folder / ".git/objects/info/alternates").write_bytes(bytes(self._git_path("objects", tools)) + b"\n")
        with suppress(FileNotFoundError):
            shutil.copy(self._git_path("shallow", tools), folder / ".git")
        tools.git(folder, "config", "remote.origin.promisor", "true")

    def _prepare_lfs(self, pin: str, folder: Path, origin: str, tools: CommandRunner) -> list[str]:
        """Return the options with which a checkout gets the files of Git LFS.

        Without that program they stay pointers, as they do in the user's own checkout.
        """
        try:
            tools.git(folder, "grep", "-q", "filter=lfs", pin, "--", ":(glob)**/.gitattributes")
            tools.git(folder, "lfs", "install", "--local", "--skip-repo")
        except CommandFailed:
            return []
        # The user's repository may have files that were never pushed, and credentials of its own.
        with suppress(CommandFailed):
            tools.git(self._repository, "-c", f"remote.origin.url={origin}", "lfs", "fetch", "origin", pin)
        return ["-c", f"lfs.storage={self._git_path('lfs', tools)}"]

    def _git_path(self, name: str, tools: CommandRunner) -> Path:
        """Return a path in the repository's own folder, which its worktrees share."""
        return self._repository / tools.git(self._repository, "rev-parse", "--git-common-dir") / name

    def why_not_installed(self, pin: str, folder: Path, tools: CommandRunner) -> str | None:
        """Return which other commit of the repository a build has checked out, or None if it has not.

        A commit that the build made itself, as by applying a patch, is not in the repository.
        """
        head_file = folder / ".git/HEAD"
        if not head_file.is_file() or head_file.read_text().strip() == pin:
            return None
        head = tools.git(folder, "rev-parse", "HEAD")
        if head == pin or not self._find_commit(head, tools):
            return None
        return f"its checkout is at {head[:12]}, and not at {pin[:12]}"

    def between(self, old: str, new: str, tools: CommandRunner) -> list[str]:
        """Return the commits after `old`, up to `new`. A merge stands for the branch that it brought in."""
        try:
            base = tools.git(self._repository, "merge-base", old, new)
        except CommandFailed:
            why = "They have no history in common."
            if self._git_path("shallow", tools).exists():
                why = "This clone is shallow. Get its history with: git fetch --unshallow"
            raise ParityError(f"No commits lead from {old[:12]} to {new[:12]}. {why}") from None
        if base != old:
            raise ParityError(
                f"{old[:12]} is not an ancestor of {new[:12]}. Their last common commit is {base[:12]}."
                " Name that as the older version."
            )
        span = f"{old}..{new}"
        main_line = tools.git(self._repository, "rev-list", "--reverse", "--first-parent", span).split()
        descendants = set(tools.git(self._repository, "rev-list", "--ancestry-path", span).split())
        return [commit for commit in main_line if commit in descendants]

    def title(self, pin: str, tools: CommandRunner) -> str:
        return tools.git(self._repository, "log", "-1", "--no-show-signature", "--format=%s", pin)

    @property
    def _repository(self) -> Path:
        """The local repository, or the cache's mirror of a remote one."""
        return self.top or cache_path(f"git-{jsontext.digest(self.address)}")

    def _find_commit(self, version: str, tools: CommandRunner) -> str | None:
        with suppress(CommandFailed):
            return tools.git(self._repository, "rev-parse", "--verify", "-q", f"{version}^{{commit}}")
        return None

    def _fetch(self, tools: CommandRunner) -> None:
        mirror = self._repository
        with lock_folder(mirror):
            mirror.mkdir(exist_ok=True)
            tools.git(mirror, "init", "-q", "--bare")
            refs = [
                "+refs/heads/*:refs/heads/*",
                "+refs/tags/*:refs/tags/*",
                "+HEAD:refs/remotes/origin/HEAD",
            ]
            tools.git(mirror, "fetch", "-q", "--prune", "--", self.address, *refs)
            tools.git(mirror, "symbolic-ref", "HEAD", "refs/remotes/origin/HEAD")
